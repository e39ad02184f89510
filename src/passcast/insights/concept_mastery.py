"""Mastery: a concept's mastery is the mean forecast over its problems."""

from collections.abc import Iterable, Iterator

import polars as pl

from passcast.course import Course
from passcast.course.ids import known
from passcast.errors import UserError
from passcast.grading import with_outcomes
from passcast.insights.past_work import tried
from passcast.insights.syllabus import Syllabus, prerequisites
from passcast.methods import Model, Probabilities
from passcast.methods.queries import every_pair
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
    grade: bool = True,
) -> pl.DataFrame:
    """student, step, concept and mastery, where `step` counts the steps taken so far.

    It is for the present, or with `history` for every step from 0. `sample` limits the problems
    that stand for a concept, which makes a large catalogue quick. `grade` is as in `predict`.
    """
    course = with_outcomes(course) if grade else course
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
    syllabus, parts = Syllabus.of(concepts), [pl.DataFrame(schema=SCHEMA)]
    for batch, chances in forecast_all(model, course, moments, syllabus.problems):
        rows = batch.join(syllabus.concepts.to_frame(), how="cross", maintain_order="left_right")
        parts.append(rows.with_columns(mastery=syllabus.means(chances).ravel()))
    return pl.concat(parts)


def forecast_all(
    model: Model, course: Course, moments: pl.DataFrame, problems: pl.Series
) -> Iterator[tuple[pl.DataFrame, Probabilities]]:
    """Slices of the rows of student and step, each with its chances by row and problem."""
    batches = list(moments.iter_slices(QUERIES_AT_ONCE // (problems.len() + 1) + 1))
    for batch in track(batches, "Forecasting every problem"):
        students = batch["student"].unique()
        theirs = (
            course if students.len() == course.students.height else course.of_students(students)
        )
        queries = every_pair(batch["student"], batch["step"], problems)
        chances = model.forecast(theirs, queries)["probability"].to_numpy()
        yield batch, chances.reshape(batch.height, problems.len())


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
        .agg(pl.col("mastery").mean())
        .join(record, on="concept", how="left")
        .with_columns(
            pl.col("tries").fill_null(0),
            met=pl.col("met").fill_null(0) * 2 >= levels["student"].n_unique(),
            needed=pl.col("concept").is_in(pl.concat([used["concept"], below]).implode()),
        )
        .sort(~pl.col("met"), ~pl.col("needed"), "mastery", "concept")
    )
