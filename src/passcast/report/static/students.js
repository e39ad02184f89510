// The list of the whole class.

const asShare = (percent) => (percent === null ? null : percent / 100);

function barCell(percent) {
  const bar = svg(
    "svg",
    { class: "bar", "aria-hidden": "true" },
    svg("rect", { width: `${percent ?? 0}%`, height: "100%" }),
  );
  return html("td", { class: "figure" }, percent === null ? "n/a" : [bar, `${percent}%`]);
}

function drawStudents(place) {
  const rank = (student, index) => index + 1;
  const columns = [
    {
      label: "Student",
      value: (s) => s.name,
      cell: (s, index) => html("th", {}, studentLink(index)),
    },
    { label: "Id", value: (s) => s.student, when: (s) => s.student !== s.name },
    { label: "Rank", value: rank },
    { label: "Passes first time", value: (s) => asShare(s.first), cell: (s) => barCell(s.first) },
    { label: "Solves at all", value: (s) => asShare(s.solved), cell: (s) => barCell(s.solved) },
    { label: "On these problems", value: (s) => s.outcome, when: (s) => s.tried },
    {
      label: "Why",
      value: (s) => s.reasons.join(" "),
      when: (s) => s.reasons.length,
      class: "why",
    },
  ].filter((column) => !column.when || data.students.some(column.when));

  const rows = data.students.map((student, index) => {
    const values = columns.map((column) => column.value(student, index));
    const cell = (column, at) =>
      column.cell?.(student, index) ?? html("td", { class: column.class ?? "short" }, values[at]);
    return { values, draw: () => html("tr", {}, columns.map(cell)) };
  });
  const head = html(
    "tr",
    {},
    columns.map((column) => html("th", {}, column.label)),
  );
  const table = html(
    "table",
    { class: "cards", "data-name": "students" },
    html("thead", {}, head),
    html("tbody"),
  );
  place.append(table);
  enhance(table, rows);
}
