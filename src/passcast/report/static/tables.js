// Sorting, search, paging and CSV for every table.

const PAGE = 50;
const collator = new Intl.Collator(undefined, { numeric: true });
const textOf = (element) => element.textContent.trim().replace(/\s+/g, " ");

/** Makes a table interactive. A row is {values, draw, also}: `also` is further text to search. */
function enhance(table, rows, { labels, tool } = {}) {
  const headings = [...table.tHead.lastElementChild.cells];
  labels ??= headings.map(textOf);
  const search = html("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search this table",
  });
  const count = html("span", { role: "status" });
  const more = html("button", { click: () => show(Infinity) }, "Show all");
  const save = () => download(table.dataset.name, [labels, ...found().map((row) => row.values)]);

  function found() {
    const wanted = search.value.trim().toLowerCase();
    const has = (value) => typeof value === "string" && value.toLowerCase().includes(wanted);
    return wanted ? rows.filter((row) => row.values.some(has) || has(row.also)) : rows;
  }

  function show(limit = PAGE) {
    const matches = found();
    const shown = matches
      .slice(0, limit)
      .map((row) => (row.element ??= labelled(row.draw(), labels)));
    table.tBodies[0].replaceChildren(...shown);
    count.textContent = shown.length < rows.length ? `${shown.length} of ${rows.length} rows` : "";
    more.hidden = shown.length === matches.length;
  }

  function sort(heading, column) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows.sort((a, b) => compare(a.values[column], b.values[column], sign));
    show();
  }

  headings.forEach((heading, column) =>
    heading.append(html("button", { click: () => sort(heading, column) }, [...heading.childNodes])),
  );
  search.addEventListener("input", () => show());
  table.addEventListener("printing", () => show(Infinity));
  const frame = html("div", { class: "scrolls" });
  table.replaceWith(frame);
  frame.append(table);
  if (rows.length > 12 || tool) frame.before(html("p", { class: "tools" }, search, tool));
  frame.after(
    html("p", { class: "tools below" }, count, more, html("button", { click: save }, "Export CSV")),
  );
  show();
}

/** The same for a table that is already written out. */
function enhanceWritten(table) {
  const valueOf = (cell) => {
    const { value } = cell.dataset;
    return value === undefined
      ? cell.textContent.trim().replace(/\n +/g, " ")
      : value
        ? Number(value)
        : null;
  };
  const rows = [...table.tBodies[0].rows];
  if (table.dataset.name)
    enhance(
      table,
      rows.map((row) => ({ values: [...row.cells].map(valueOf), draw: () => row })),
    );
  else rows.forEach((row) => labelled(row, [...table.rows[0].cells].map(textOf)));
}

/** At phone width each cell of a card shows its column's name. */
function labelled(row, labels) {
  [...row.cells].forEach((cell, column) => textOf(cell) && (cell.dataset.label = labels[column]));
  return row;
}

/** Missing values come last in both directions. */
function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
}

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^\s*[=+\-@]|^[\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

function download(name, rows) {
  const lines = rows.map((row) => `${row.map(csvField).join(",")}\r\n`);
  const file = new Blob(["\ufeff", ...lines], { type: "text/csv" }); // the mark tells Excel it is UTF-8
  html("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
}
