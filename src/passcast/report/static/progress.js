// The lower half of a student's page: ability, mastery and attempts.

const MOST_SQUARES = 24;

/** The first of `data.concepts` is all problems together. */
function abilityOf(student) {
  const levels = student.mastery[0];
  const x = (step) => (400 * step) / student.steps.at(-1);
  const y = (percent) => 120 - 1.2 * percent;
  const text = (left, top, anchor, words) =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  return [
    html("h2", {}, "Ability over time"),
    html(
      "p",
      { class: "quiet" },
      "The mean forecast over the course's problems, as the student's history grew.",
    ),
    svg(
      "svg",
      {
        class: "plot ability",
        viewBox: "-38 -10 530 152",
        role: "img",
        "aria-label": `From ${levels[0]}% to ${levels.at(-1)}%`,
      },
      [0, 50, 100].map((tick) => [
        svg("path", { class: "grid", d: `M0 ${y(tick)}h400` }),
        text(-8, y(tick) + 4, "end", `${tick}%`),
      ]),
      data.median && [
        svg("path", { class: "guide", d: `M0 ${y(data.median)}h400` }),
        text(410, y(data.median) + 4, "start", "class median"),
      ],
      svg("path", {
        d: `M${student.steps.map((step, at) => `${x(step)} ${y(levels[at])}`).join("L")}`,
      }),
      student.steps.map((step, at) =>
        svg(
          "circle",
          { cx: x(step), cy: y(levels[at]), r: 3.5 },
          svg("title", {}, `${levels[at]}% after ${step} steps`),
        ),
      ),
      text(0, 136, "start", "at the start"),
      text(400, 136, "end", `after ${student.steps.at(-1)} steps`),
    ),
  ];
}

function masteryOf(student) {
  const concepts = data.concepts
    .map((name, at) => ({ name, levels: student.mastery[at] }))
    .slice(1);
  concepts.sort((a, b) => a.levels.at(-1) - b.levels.at(-1));
  const row = ({ name, levels }) =>
    html(
      "tr",
      {},
      html("th", {}, name),
      levels.map((level) => heatCell(level, " ")),
    );
  const head = html(
    "tr",
    {},
    html("th", {}, "After step"),
    student.steps.map((step) => html("th", {}, step)),
  );
  return (
    concepts.length > 0 && [
      html("h2", {}, "Concept mastery over time"),
      html(
        "p",
        { class: "quiet" },
        "In percent, the weakest first. A step is a run of submissions to one problem.",
      ),
      html(
        "div",
        { class: "scrolls", tabindex: 0 },
        html(
          "table",
          { class: "heat" },
          html("thead", {}, head),
          html("tbody", {}, concepts.map(row)),
        ),
      ),
    ]
  );
}

function attemptsOf(student) {
  const square = (passed) => html("i", { class: passed === "1" ? "solves" : false }, MARKS[passed]);
  const rows = student.attempts.map((outcomes, at) => {
    const left = outcomes.length - MOST_SQUARES;
    const squares = html(
      "span",
      { class: "squares" },
      left > 0 && `${left} more, then `,
      [...outcomes.slice(-MOST_SQUARES)].map(square),
    );
    const values = [
      data.titles[student.titles[at]],
      outcomes.length,
      [...outcomes].map((passed) => OUTCOMES[passed]).join(" "),
    ];
    return {
      values,
      draw: () =>
        html(
          "tr",
          {},
          html("th", {}, values[0]),
          html("td", {}, values[1]),
          html("td", {}, squares),
        ),
    };
  });
  const head = html(
    "tr",
    {},
    ["Problem", "Submissions", "In order"].map((label) => html("th", {}, label)),
  );
  const table = html(
    "table",
    { class: "attempts", "data-name": "attempts" },
    html("thead", {}, head),
    html("tbody"),
  );
  const part = html(
    "div",
    {},
    html("h2", {}, "Attempts per problem"),
    html("p", { class: "quiet" }, `The latest ${rows.length} steps, in order.`),
    table,
  );
  enhance(table, rows);
  return part;
}
