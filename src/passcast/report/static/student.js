// One student's page.

function drawStudent(view, index) {
  const student = data.students[index];
  const contact = [student.student !== student.name && student.student, student.email];
  const reasonsAreOlder = data.lookingBack && !data.listLooksAhead;
  const brief =
    data.items.length === problems.length &&
    [...student.programs, ...data.likelyBugs].every((part) => part === null);
  redraw(
    view,
    neighboursOf(index),
    headline(student.name),
    aside([...new Set(contact)].filter(Boolean).join(" · ")),
    warningFor(student),
    student.reasons?.length > 0 && [
      html("h2", {}, reasonsAreOlder ? `The record before ${data.subject}` : "The record so far"),
      html(
        "ul",
        { class: "findings" },
        student.reasons.map((reason) => html("li", {}, reason)),
      ),
    ],
    student.habits && habitsOf(student),
    data.listLooksAhead && student.first !== null && nextChancesOf(student),
    html("h2", {}, `The forecast ${data.lookingBack ? "that was made " : ""}for ${data.subject}`),
    html("p", {}, meanChancesOf(student), " ", student.tried > 0 && student.outcome),
    html(
      "div",
      { class: `forecasts ${brief ? "brief" : ""}` },
      problems.map((problem, place) => forecastOf(index, problem, place)),
    ),
    student.steps && html("div", { class: "beside" }, abilityOf(student), masteryOf(student)),
    student.attempts ? attemptsOf(student) : leftOut(student),
  );
  view.querySelector(".timeline")?.scrollTo(view.querySelector(".timeline").scrollWidth, 0);
}

/** A student who has steps but no attempts is too far down a long list; see students.py. */
const leftOut = (student) =>
  student.steps?.at(-1) > 0 && aside("Attempts are listed only for students higher on the list.");

/** Previous and Next follow the table that the reader came from, as it was sorted and searched. */
function neighboursOf(index) {
  const trail = memory.trail?.includes(index) ? memory.trail : [...data.students.keys()];
  const place = trail.indexOf(index);
  const link = (at, text) => (at in trail ? studentLink(trail[at], text) : html("span"));
  return html(
    "p",
    { class: "tools turn" },
    link(place - 1, "← Previous"),
    `${place + 1} of ${trail.length}`,
    link(place + 1, "Next →"),
  );
}

function warningFor(student) {
  if (student.behind === null) return null;
  const outcome = { true: " In the event, they did.", false: " In the event, they did not." };
  return [
    html(
      "p",
      { class: "lead" },
      html("b", {}, `${percent(student.behind)}%`),
      ` chance of falling behind, which means ${data.question}.`,
      outcome[student.fell_behind],
    ),
    student.kind &&
      html(
        "p",
        { class: "callout" },
        html("b", {}, `${kindOf(student).label}. `),
        kindOf(student).help,
      ),
  ];
}

function habitsOf(student) {
  const item = ({ heading, problems }) =>
    html("li", {}, bugHeading(heading), `: ${problems.join(", ")}.`);
  return [
    html("h2", {}, "Mistakes that they have made more than once"),
    html("ul", { class: "findings" }, student.habits.map(item)),
  ];
}

function nextChancesOf({ first, solved }) {
  return [
    html("h2", {}, "The forecast for a new problem"),
    html("p", {}, twoChances(first, solved)),
  ];
}

/** The mean of the forecasts for the report's problems, and of nothing else. */
function meanChancesOf({ chances, solving, left }) {
  if (!left) return "There is no forecast to make.";
  const mean = (values) => values.reduce((sum, value) => sum + (value ?? 0), 0) / left;
  const first = mean(problems.map((problem) => chances[problem.items[0]]));
  const some = left < problems.length ? " not yet begun" : "";
  const scope =
    problems.length > 1 ? `, on average over the ${counted(left, "problem")}${some}` : "";
  return twoChances(first, mean(solving), scope);
}

function twoChances(first, solved, scope = "") {
  return [
    html("b", {}, `${percent(first)}%`),
    " chance of passing first time and ",
    html("b", {}, `${percent(solved)}%`),
    ` of solving before moving on${scope}, if they try.`,
  ];
}

function forecastOf(index, problem, place) {
  const student = data.students[index];
  const [whole, ...tests] = problem.items;
  const program = programFigure(student.programs[place], "The forecast program: a guess, not their work");
  const chance = student.chances[whole];
  const outcome = OUTCOMES[student.outcomes[whole]];
  return html(
    "article",
    { class: "forecast" },
    html("h3", {}, html("bdi", {}, problem.title)),
    aside(
      chance !== null &&
        `${percent(chance)}% chance of passing first time, ${percent(student.solving[place])}% of solving before moving on. `,
      outcome && `The first submission ${outcome}.`,
    ),
    (tests.length > 0 || program) &&
      html(
        "div",
        { class: "beside" },
        tests.length > 0 && html("div", { class: "scrolls" }, testsOf(student, tests)),
        program,
      ),
    chance !== null && failureOf(index, place),
  );
}

function testsOf(student, tests) {
  const hasValues = tests.some((at) => (data.items[at].given ?? data.items[at].wanted) !== null);
  const value = (text) => html("td", {}, html("code", { class: "value" }, text?.trimEnd()));
  const row = (at) => {
    const { label, hidden, given, wanted } = data.items[at];
    return html(
      "tr",
      {},
      heatCell(student.chances[at], student.outcomes[at], "heat-cell", "%"),
      html("th", {}, label, hidden && [" ", tag("hidden")]),
      hasValues && [value(given), value(wanted)],
    );
  };
  const table = emptyTable({}, ["Passes", "Test", ...(hasValues ? ["Input", "Expected"] : [])]);
  table.tBodies[0].append(...tests.map(row));
  return table;
}
