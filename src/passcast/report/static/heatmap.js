// Students by tests.

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const PRINTED_WIDTH = 880; // in screen pixels, at the size of type that is printed

function drawHeatmap(place) {
  const options = problems.map((problem) => html("option", {}, problem.title));
  const picker = html(
    "select",
    { "aria-label": "Problem", change },
    html("option", {}, "All problems"),
    options,
  );
  function change() {
    const chosen = problems[picker.selectedIndex - 1];
    drawGrid(place, chosen ? [chosen] : problems, picker);
    picker.focus();
  }
  drawGrid(place, problems, problems.length > 1 && data.items.length > problems.length && picker);
}

function drawGrid(place, shown, picker) {
  const columns = shown.flatMap((problem) => problem.items);
  const hasTests = columns.length > shown.length;
  const upright = hasTests || columns.length > 10;
  const classOf = (item) => (item.test === null && hasTests ? "whole first" : "");
  const label = (item) => (item.test === null ? item.title : `${item.title}: ${item.test}`);

  const heading = (item) =>
    html(
      "th",
      { class: `${classOf(item)} ${upright ? "upright" : ""}`, title: describe(item) },
      html("span", {}, item.test ?? (hasTests ? "All tests" : item.title)),
    );
  const span = (problem) =>
    html("th", { scope: "colgroup", colspan: problem.items.length }, problem.title);
  const head = html(
    "thead",
    {},
    hasTests && html("tr", {}, html("th"), shown.map(span)),
    html(
      "tr",
      {},
      html("th", {}, "Student"),
      columns.map((at) => heading(data.items[at])),
    ),
  );
  const rows = data.students.map((student, index) => ({
    values: [student.name, ...columns.map((at) => asShare(student.chances[at]))],
    also: student.student,
    draw: () =>
      html(
        "tr",
        { "data-student": index },
        html("th", { scope: "row" }, studentLink(index)),
        columns.map((at) =>
          heatCell(student.chances[at], student.outcomes[at], classOf(data.items[at])),
        ),
      ),
  }));

  const readout = html(
    "p",
    { class: "readout", "aria-live": "polite" },
    html(
      "span",
      { class: "quiet" },
      "Point at a cell to read it, or use the arrow keys from a name.",
    ),
  );
  function read(event) {
    const cell = event.target.closest("td");
    if (!cell) return;
    const student = data.students[cell.parentElement.dataset.student];
    const at = columns[cell.cellIndex - 1];
    const chance = student.chances[at] === null ? "" : `${student.chances[at]}% chance`;
    const facts = [chance, OUTCOMES[student.outcomes[at]]].filter(Boolean).join(", ");
    readout.replaceChildren(
      html("b", {}, html("bdi", {}, student.name), `: ${facts}`),
      ` · ${describe(data.items[at])}`,
    );
  }

  const body = html("tbody", { mouseover: read, focusin: read, keydown: move });
  const table = html(
    "table",
    { class: `heat ${upright ? "" : "wide"}`, "data-name": "heatmap" },
    head,
    body,
  );
  place.replaceChildren(table);
  enhance(table, rows, {
    labels: ["Student", ...columns.map((at) => label(data.items[at]))],
    tool: picker,
  });
  table.parentElement.before(readout);
  table.style.setProperty("--fit", Math.min(1, PRINTED_WIDTH / table.offsetWidth));
}

function describe(item) {
  if (item.test === null) return `${item.title}, as a whole`;
  const values =
    item.input === null
      ? ""
      : `: ${item.input}${item.expected === null ? "" : ` → ${item.expected}`}`;
  return `${item.title}, ${item.hidden ? "hidden " : ""}test ${item.test}${values}`;
}

/** The arrow keys lead from a student's name into the cells, and among them. */
function move(event) {
  if (!(event.key in ARROWS)) return;
  const [down, right] = ARROWS[event.key];
  const cell = event.target.closest("th, td");
  const next =
    event.currentTarget.rows[cell.parentElement.sectionRowIndex + down]?.cells[
      cell.cellIndex + right
    ];
  if (!next) return;
  event.preventDefault();
  (next.querySelector("a") ?? fill(next, { tabindex: -1 }, [])).focus();
}
