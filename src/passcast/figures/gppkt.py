"""GPPKT's Figures 6 to 8, as tables and as a page of heatmaps."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import polars as pl

from passcast.concepts import graph_of
from passcast.course import Course
from passcast.course.ids import known
from passcast.errors import UserError
from passcast.grading import with_outcomes
from passcast.insights.concept_mastery import mastery_at
from passcast.methods import Model
from passcast.pages import PageKind, templates_of

PAGE = PageKind("a page of GPPKT's figures", "GPPKT's figures")
CONCEPTS, STEPS = 6, 32  # Figure 6
PROBLEMS, MOMENTS = 6, 12  # Figure 7
LEVELS = {"strong": 0.9, "middling": 0.5, "weak": 0.1}
SEQUENCES = 8  # Figure 8


@runtime_checkable
class ExplainsSteps(Protocol):
    def explain_steps(self, course: Course) -> pl.DataFrame: ...


@dataclass(frozen=True)
class Figures:
    """Each heatmap is a table whose first column names its rows. None names a student."""

    heatmaps: dict[str, pl.DataFrame]
    """By the paper's numbers: 6, 7a, 7b, 8a, 8b latent and 8b reconstruction."""
    concept: str | None

    def html(self) -> str:
        template = templates_of("passcast.figures").get_template("gppkt.html")
        return template.render(heatmaps=self.heatmaps, concept=self.concept)


def draw_figures(
    model: Model, course: Course, student: str | None = None, concept: str | None = None
) -> Figures:
    """Figures 6 and 8 follow `student`, by default whoever took the most steps on `concept`.

    Figure 6 needs concepts, and Figure 8 a model with its VAE; otherwise they are left out.
    """
    if not isinstance(model.method, ExplainsSteps):
        raise UserError(f"These figures need a fitted gppkt, and this model is '{model.name}'.")
    course = with_outcomes(course)
    steps = model.method.explain_steps(course).with_columns(
        passed=course.steps["passed" if model.target == "first" else "solved"]
    )
    chosen = (
        steps if student is None else steps.filter(student=known(course, "student", student)[0])
    )
    tagged = chosen.join(course.concepts, on="problem", maintain_order="left")
    if chosen.is_empty():
        raise UserError("There is no submission with an outcome to draw.")
    heatmaps = {}
    if concept is not None or tagged.height:
        concept = concept or _best_connected(course, tagged["concept"])
        chosen = tagged.filter(concept=concept)
        if chosen.is_empty():
            tried = ", ".join(_commonest(tagged["concept"])[:20]) or "none"
            raise UserError(f"No step is on the concept '{concept}'. Those with steps: {tried}.")
    follows = pl.col("student") == _commonest(chosen["student"])[0]
    if concept is not None:
        heatmaps["6"] = _mastery(model, course, chosen.filter(follows).head(STEPS), concept)
    heatmaps |= _abilities(model, course, steps)
    if "latent" in steps:
        heatmaps |= _sequences(steps.filter(follows))
    return Figures(heatmaps, concept)


def _mastery(model: Model, course: Course, steps: pl.DataFrame, concept: str) -> pl.DataFrame:
    shown = [concept, *_related(course, concept)][:CONCEPTS]
    problems = course.concepts.filter(pl.col("concept").is_in(shown))
    after = steps.select("student", pl.col("step") + 1, "passed")
    mark = pl.when("passed").then(pl.lit("✓")).otherwise(pl.lit("✗"))
    return (
        mastery_at(model, course, after.drop("passed"), problems)
        .join(after, on="step", maintain_order="left")
        .with_columns(column=pl.format("{} {}", pl.col("step") - 1, mark))
        .pivot("column", index="concept", values="mastery")
        .sort(pl.col("concept").cast(pl.Enum(shown)))
    )


def _related(course: Course, concept: str) -> list[str]:
    """The course's concepts that are next to this one in the graph, then the rest of its topic."""
    graph = graph_of(course)
    node = graph.node(concept) or concept
    near = {end for edge in graph.edges if node in edge for end in edge}
    topic = {name for name, its in graph.topics.items() if its == graph.topics[node]}
    others = [name for name in _commonest(course.concepts["concept"]) if name != concept]
    return [name for ring in (near, topic - near) for name in others if graph.node(name) in ring]


def _best_connected(course: Course, concepts: pl.Series) -> str:
    """The commonest concept that fills Figure 6 as far as any does."""
    candidates = _commonest(concepts)[:50]
    return max(candidates, key=lambda name: min(len(_related(course, name)), CONCEPTS - 1))


def _abilities(model: Model, course: Course, steps: pl.DataFrame) -> dict[str, pl.DataFrame]:
    first_tries = steps.unique(["student", "problem"], keep="first", maintain_order=True)
    problems = _commonest(first_tries["problem"])[:PROBLEMS]
    tries = first_tries.filter(pl.col("problem").is_in(problems))
    ranked = (
        first_tries.group_by("student")
        .agg(pl.mean("ability"), tried=pl.col("problem").is_in(problems).sum())
        .filter(pl.col("tried") >= pl.col("tried").top_k(len(LEVELS)).min())
        .sort("ability", "student")["student"]
    )
    students = pl.DataFrame(
        {"level": list(LEVELS), "student": [ranked[int(q * len(ranked))] for q in LEVELS.values()]}
    ).unique("student", keep="first", maintain_order=True)
    abilities = students.join(tries, on="student", maintain_order="left_right").with_columns(
        ability=1 / (1 + (-pl.col("ability")).exp()), problem=pl.format("problem {}", "problem")
    )
    shortest = steps.join(students, on="student")["student"].unique_counts().sort()[0]
    moments = sorted({shortest * index // (MOMENTS - 1) for index in range(MOMENTS)})
    queries = (
        pl.DataFrame({"problem": problems[:2]})
        .join(students, how="cross", maintain_order="left_right")
        .join(pl.DataFrame({"seen": moments}), how="cross", maintain_order="left_right")
        .with_columns(test=pl.lit(None, pl.String), row=pl.format("{}, {}", "problem", "level"))
    )
    forecasts = model.forecast(course.of_students(students["student"]), queries)
    return {
        "7a": abilities.pivot("problem", index="level", values="ability"),
        "7b": forecasts.pivot("seen", index="row", values="probability"),
    }


def _sequences(steps: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The student's first steps that differ in their attempts."""
    steps = steps.unique("sequence", keep="first", maintain_order=True).head(SEQUENCES)
    parts = {"8a": "sequence", "8b latent": "latent", "8b reconstruction": "reconstruction"}
    return {
        name: steps.select(
            pl.format("step {}", "step"),
            *(pl.col(column).arr.get(i).alias(str(i + 1)) for i in range(len(steps[column][0]))),
        )
        for name, column in parts.items()
    }


def _commonest(values: pl.Series) -> list[str]:
    counts = values.value_counts().sort("count", values.name, descending=[True, False])
    return counts[values.name].to_list()
