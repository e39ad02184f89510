// One student's page.

function drawStudent(view, index) {
  const student = data.students[index];
  const neighbour = (at, text) => (data.students[at] ? studentLink(at, text) : html("span"));
  const chances = [
    "A mean chance of ",
    html("b", {}, `${student.first}%`),
    " of passing first time, and ",
    html("b", {}, `${student.solved}%`),
    " of solving at all.",
  ];
  const brief =
    data.items.length === problems.length && student.programs.every((program) => program === null);
  view.replaceChildren();
  fill(view, {}, [
    html(
      "p",
      { class: "tools turn" },
      neighbour(index - 1, "← Previous"),
      `${index + 1} of ${data.students.length}`,
      neighbour(index + 1, "Next →"),
    ),
    html("h1", { tabindex: -1 }, html("bdi", {}, student.name)),
    student.student !== student.name && html("p", { class: "quiet" }, student.student),
    html(
      "p",
      { class: "lead" },
      student.first === null ? "There is no forecast to make." : chances,
    ),
    student.tried > 0 && html("p", {}, student.outcome),
    student.reasons.length > 0 && [
      html("h2", {}, "What the history shows"),
      html(
        "ul",
        { class: "findings" },
        student.reasons.map((reason) => html("li", {}, reason)),
      ),
    ],
    html("h2", {}, "Forecast for the first submission"),
    html(
      "div",
      { class: `forecasts ${brief ? "brief" : ""}` },
      problems.map((problem, place) => forecastOf(student, problem, place)),
    ),
    student.steps?.length > 1 &&
      html(
        "div",
        { class: "beside" },
        [abilityOf, masteryOf].map((draw) => html("div", {}, draw(student))),
      ),
    student.attempts && attemptsOf(student),
  ]);
}

function forecastOf(student, problem, place) {
  const [whole, ...tests] = problem.items;
  const value = (text) => html("td", {}, html("code", { class: "value" }, text?.trimEnd()));
  const row = (at) => {
    const item = data.items[at];
    return html(
      "tr",
      {},
      heatCell(student.chances[at], student.outcomes[at], "heat-cell", "%"),
      html("th", {}, item.test, item.hidden && [" ", html("span", { class: "tag" }, "hidden")]),
      value(item.input),
      value(item.expected),
    );
  };
  const head = html(
    "tr",
    {},
    ["Passes", "Test", "Input", "Expected"].map((label) => html("th", {}, label)),
  );
  const program = document
    .getElementById(`program-${student.programs[place]}`)
    ?.content.cloneNode(true);
  const outcome = OUTCOMES[student.outcomes[whole]];
  return html(
    "article",
    { class: "forecast" },
    html("h3", {}, html("bdi", {}, problem.title)),
    html(
      "p",
      { class: "quiet" },
      student.chances[whole] !== null &&
        `${student.chances[whole]}% chance of passing first time, ${student.solving[place]}% of solving at all. `,
      outcome && `The first submission ${outcome}.`,
    ),
    (tests.length > 0 || program) &&
      html(
        "div",
        { class: "beside" },
        tests.length > 0 &&
          html(
            "div",
            { class: "scrolls" },
            html("table", {}, html("thead", {}, head), html("tbody", {}, tests.map(row))),
          ),
        program &&
          html(
            "figure",
            {},
            html("figcaption", {}, "The forecast program: a guess, not their work"),
            program,
          ),
      ),
  );
}
