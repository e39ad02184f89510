// Shows the view that the address names, as in #bugs/2 or #student/14. Each is made ready on first use.

const DRAWN = { students: drawStudents, heatmap: drawHeatmap };
const views = new Map(
  [...document.querySelectorAll("[data-view]")].map((view) => [view.dataset.view, view]),
);
const ready = new Set();

function prepare(name, view) {
  view.querySelectorAll("table").forEach(enhanceWritten);
  DRAWN[name]?.(view.querySelector("[data-drawn]"));
  view.querySelector("[data-filter]")?.addEventListener("input", ({ target }) => {
    for (const part of view.querySelectorAll(target.dataset.filter)) {
      part.hidden = !part.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
    }
  });
  ready.add(name);
}

function route(event) {
  let [, name, index] = location.hash.match(/^#(\w+)(?:\/(\d+))?$/) ?? [];
  if (!views.has(name) || (name === "student" && !data.students[index])) name = "overview";
  const view = views.get(name);
  views.forEach((other) => (other.hidden = other !== view));
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name === "student" ? "students" : name}` ? "page" : null;
  }
  if (name === "student") drawStudent(view, Number(index));
  else if (!ready.has(name)) prepare(name, view);

  const part = view.querySelector(`[data-part="${index}"]`);
  if (part) Object.assign(part, { open: true, hidden: false });
  if (event) (part?.firstElementChild ?? view.querySelector("h1")).focus({ preventScroll: true });
  if (part) part.scrollIntoView();
  else scrollTo(0, 0);
}

addEventListener("hashchange", route);
addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll("[data-view]:not([hidden]) table"))
    table.dispatchEvent(new Event("printing"));
});
route();
