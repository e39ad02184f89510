// The list of the whole class.

const EXPORTED = ["behind", "share", "named", "new", "recovered", "kind", "first", "solved"];

/** A column shows if it has a value for anyone, or else if its `when` holds for anyone. */
const CLASS_COLUMNS = [
  {
    label: "Student",
    value: (s) => s.name,
    cell: (s, index) => html("th", {}, studentLink(index), s.new && [" ", tag("new")]),
  },
  {
    label: "Id",
    value: (s) => s.student,
    when: (s) => s.student !== s.name,
    cell: (s) => html("td", { class: "id" }, s.student),
  },
  { label: "Rank", value: (s) => s.rank },
  { label: "Falls behind", value: (s) => s.behind, cell: (s) => barCell(s.behind, "warm") },
  { label: "Passes first time", value: (s) => s.first, cell: (s) => chanceCell(s.first) },
  { label: "Solves before moving on", value: (s) => s.solved, cell: (s) => chanceCell(s.solved) },
  { label: `On ${data.subject}`, value: (s) => s.outcome, when: (s) => s.tried },
  {
    label: "Why",
    value: (s) => kindOf(s)?.label ?? null,
    when: (s) => s.reasons?.length,
    cell: (s) =>
      html(
        "td",
        { class: "why" },
        s.kind && html("b", {}, `${kindOf(s).label}. `),
        s.reasons.slice(0, 2).join(" "),
      ),
  },
];

const tag = (text) => html("span", { class: "tag" }, text);
const kindOf = (student) => data.kinds[student.kind];

function drawClass(place) {
  const columns = CLASS_COLUMNS.filter((column) =>
    data.students.some(column.when ?? ((student) => column.value(student) !== null)),
  );
  const rows = data.students.map((student, index) => {
    const values = columns.map((column) => column.value(student));
    const cell = (column, at) => column.cell?.(student, index) ?? html("td", {}, values[at]);
    const facts = EXPORTED.map((column) => student[column]);
    return {
      values,
      words: personOf(student),
      records: () => [[student.rank, ...personOf(student), ...facts, student.reasons?.join(" ")]],
      draw: () => html("tr", {}, columns.map(cell)),
      groups: groupsOf(student),
      student: index,
    };
  });
  const filter = rows.some((row) => row.groups.length) && "The whole class";
  const table = emptyTable(
    { class: "cards", "data-name": "students", "data-filter": filter },
    columns.map((column) => column.label),
  );
  place.append(table);
  enhance(table, rows, ["rank", ...PERSON, ...EXPORTED, "reasons"]);
}

function groupsOf(student) {
  return [
    student.named && "On the list",
    student.new && "New on the list",
    student.recovered && "Recovered",
    kindOf(student)?.label,
  ].filter(Boolean);
}
