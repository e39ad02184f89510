// The scripts are joined into one module. Data reaches the page only as text nodes, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** An element. A function among the attributes listens for the event of that name. */
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const shade = (percent) => `shade-${Math.floor(percent / 10)}`;

const MARKS = { 1: "✓", 0: "✗", " ": "" };
const OUTCOMES = { 1: "passed", 0: "failed", " ": "" };

function studentLink(index, text = data.students[index].name) {
  return html("a", { href: `#student/${index}` }, html("bdi", {}, text));
}

/** A cell coloured by a chance, with a mark for what happened. */
function heatCell(percent, outcome, classes = "", unit = "") {
  const text = MARKS[outcome] + (percent === null ? "" : percent + unit);
  return html("td", { class: `${percent === null ? "known" : shade(percent)} ${classes}` }, text);
}

/** The items of each problem: their indices, the whole problem's first. */
const problems = [];
data.items.forEach((item, index) => {
  if (item.test === null) problems.push({ title: item.title, items: [] });
  problems.at(-1).items.push(index);
});
