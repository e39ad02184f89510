"""Mastery: a concept's mastery is the mean forecast over its problems."""

from collections.abc import Iterable

import polars as pl

from passcast.concepts import Graph, graph_of
from passcast.course import Course
from passcast.errors import UserError
from passcast.insights.work import known, tried
from passcast.methods import Model
from passcast.progress import track

QUERIES_AT_ONCE = 500_000
SCHEMA = {
    "student": pl.String(),
    "step": pl.Int64(),
    "concept": pl.String(),
    "mastery": pl.Float64(),
}


def mastery(
    model: Model,
    course: Course,
    students: Iterable[str] | None = None,
    *,
    history: bool = False,
    sample: int | None = None,
) -> pl.DataFrame:
    """student, step, concept and mastery, where `step` counts the steps taken so far.

    It is for the present, or with `history` for every step from 0. `sample` limits the problems
    that stand for a concept, which makes a large catalogue quick.
    """
    moments = present(course, students)
    if history:
        moments = moments.with_columns(step=pl.int_ranges(pl.col("step") + 1)).explode("step")
    return mastery_at(model, course, moments, panel(course, course.concepts, sample))


def present(course: Course, students: Iterable[str] | None) -> pl.DataFrame:
    """Each student, and the number of steps that they have taken."""
    lengths = course.steps.group_by("student").agg(step=pl.len().cast(pl.Int64))
    chosen = pl.Series("student", known(course, "student", students), dtype=pl.String).to_frame()
    return chosen.join(lengths, on="student", how="left", maintain_order="left").fill_null(0)


def panel(course: Course, concepts: pl.DataFrame, sample: int | None) -> pl.DataFrame:
    """At most `sample` rows of problem and concept for each concept, even over difficulty."""
    if sample is None:
        return concepts
    if sample < 1:
        raise UserError("The sample must hold at least one problem for each concept.")
    ranked = concepts.with_row_index().join(
        course.problems.select("problem", "difficulty"), on="problem"
    )
    middles = (2 * pl.int_range(sample) + 1) * pl.len() // (2 * sample)
    chosen = pl.int_range(pl.len()).is_in(middles.implode()).over("concept")
    return ranked.sort("difficulty", "index").filter(chosen).sort("index").select(concepts.columns)


def mastery_at(
    model: Model, course: Course, moments: pl.DataFrame, concepts: pl.DataFrame
) -> pl.DataFrame:
    """Mastery at each row of student and step, over the given rows of problem and concept."""
    parts = [
        mean_by_concept(forecast_all(model, course, batch, concepts["problem"]), concepts)
        for batch in batches(moments, concepts.height, "Mastery")
    ]
    return pl.concat([pl.DataFrame(schema=SCHEMA), *parts])


def batches(moments: pl.DataFrame, problems: int, label: str) -> Iterable[pl.DataFrame]:
    """Slices of the moments, small enough that a forecast of every problem fits in memory."""
    return track(list(moments.iter_slices(QUERIES_AT_ONCE // (problems + 1) + 1)), label)


def forecast_all(
    model: Model, course: Course, moments: pl.DataFrame, problems: pl.Series
) -> pl.DataFrame:
    """Each problem as a whole, at each row of student and step."""
    queries = moments.select("student", seen="step", test=pl.lit(None, pl.String)).join(
        problems.unique(maintain_order=True).to_frame(), how="cross", maintain_order="left_right"
    )
    return model.forecast(course.of_students(moments["student"].unique()), queries)


def mean_by_concept(forecasts: pl.DataFrame, concepts: pl.DataFrame) -> pl.DataFrame:
    return (
        forecasts.join(concepts, on="problem", maintain_order="left_right")
        .group_by("student", pl.col("seen").alias("step"), "concept", maintain_order=True)
        .agg(mastery=pl.col("probability").mean())
    )


def prerequisites(course: Course, graph: Graph | None = None) -> pl.DataFrame:
    """concept and prerequisite, both in the course's own names.

    A prerequisite that the course has no problem on is replaced by its own prerequisites.
    """
    graph = graph or graph_of(course)
    names: dict[str | None, list[str]] = {}
    for name in course.concepts["concept"].unique(maintain_order=True):
        names.setdefault(graph.node(name), []).append(name)
    edges = []
    for node in filter(None, names):
        waiting = list(graph.prerequisites(node))
        for earlier in waiting:
            if earlier in names:
                edges += [(name, needed) for name in names[node] for needed in names[earlier]]
            else:
                waiting += [p for p in graph.prerequisites(earlier) if p not in waiting]
    return pl.DataFrame(edges, dict.fromkeys(["concept", "prerequisite"], pl.String), orient="row")


def reteach(course: Course, levels: pl.DataFrame, coming: Iterable[str] = ()) -> pl.DataFrame:
    """The concepts for a class, the one most worth teaching again first.

    `levels` is the class's present `mastery`. `tries` counts its first submissions on the concept
    and `pass_rate` the share that passed. A concept is `needed` if the coming problems use it or
    build directly on it. Those that the class has met come first, then the needed, then the weak.
    """
    used = course.concepts.filter(pl.col("problem").is_in(list(coming)))
    below = prerequisites(course).join(used, on="concept", how="semi")["prerequisite"]
    record = (
        tried(course)
        .join(levels, on="student", how="semi")
        .join(course.concepts, on="problem")
        .group_by("concept")
        .agg(tries=pl.len(), pass_rate=pl.col("passed").mean(), met=pl.col("student").n_unique())
    )
    return (
        levels.group_by("concept")
        .agg(pl.col("mastery").mean(), students=pl.len())
        .join(record, on="concept", how="left")
        .with_columns(
            pl.col("tries").fill_null(0),
            met=pl.col("met").fill_null(0) * 2 >= pl.col("students"),
            needed=pl.col("concept").is_in(pl.concat([used["concept"], below]).implode()),
        )
        .sort(~pl.col("met"), ~pl.col("needed"), "mastery", "concept")
        .drop("students")
    )
