// What a student's page expects of a first submission that fails. See expected_bugs.py.

/** The rates of a smaller backtest are too uncertain to show. */
const FEWEST_FAILURES = 30;

/** A heading as a sentence, with what stands between backticks set as code. */
const bugHeading = (heading) =>
  (heading[0].toUpperCase() + heading.slice(1))
    .split("`")
    .map((part, n) => (n % 2 ? html("code", {}, part) : part));

function programFigure(index, caption) {
  const program = document.getElementById(`program-${index}`);
  return program && html("figure", {}, html("figcaption", {}, caption), program.content.cloneNode(true));
}

function failureOf(index, place) {
  const student = data.students[index];
  const likely = data.likelyBugs[place];
  const source = likely?.isSimulated ? "simulated or adapted" : "a guess";
  const program =
    student.failing[place] !== student.programs[place] &&
    programFigure(student.failing[place], `A program that fails: ${source}, not their work`);
  const bugs = likely && (likely.personal[index] ?? likely.forClass);
  if (!bugs?.length && !program) return null;
  return html(
    "div",
    { class: "failure" },
    html("h4", {}, "If their first submission fails"),
    html(
      "div",
      { class: "beside" },
      bugs?.length > 0 && html("div", {}, bugTable(bugs), aside(basisOf(likely, index in likely.personal))),
      program,
    ),
  );
}

function bugTable(bugs) {
  const row = ([heading, chance, made]) =>
    html(
      "tr",
      {},
      chanceCell(chance),
      html(
        "td",
        {},
        bugHeading(data.bugHeadings[heading]),
        made > 0 && [" ", tag(`made on ${counted(made, "earlier problem")}`)],
      ),
    );
  const table = emptyTable({}, ["Chance", "Likeliest bugs"]);
  table.tBodies[0].append(...bugs.map(row));
  return table;
}

/** Whose ranking this is, and how it did on this course's past failures. */
function basisOf({ isNew, isSimulated, backtest }, isOwn) {
  const share = (rate) => `${Math.round(100 * rate)}%`;
  const { failures, personal, for_class: forClass, is_personal: isPersonal } = backtest;
  const sources = isSimulated ? "simulated attempts and other problems" : "other problems";
  return [
    isOwn ? "This ranking is personal. " : "This is the class's ranking, not a personal one. ",
    isNew && `Few or none have failed this problem, so it draws on ${sources}. `,
    !isPersonal && "A student's own past has not been shown to improve it in this course. ",
    isPersonal && !isOwn && "This student has no failed program to learn from. ",
    failures >= FEWEST_FAILURES && [
      `Checked on ${failures} past failures${isNew ? ", as if their problems were new" : ""}: `,
      `the three likeliest bugs held the real one in ${share(isOwn ? personal : forClass)} of them`,
      isOwn ? `, against ${share(forClass)} for the class's ranking.` : ".",
    ],
  ];
}
