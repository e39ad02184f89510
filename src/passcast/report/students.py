"""The class: who to offer help first, and the past work that each student's page shows."""

import polars as pl

from passcast.course import Course
from passcast.course.test_names import with_labels
from passcast.insights.past_work import tried
from passcast.report.models import IS_WHOLE
from passcast.report.problems import titles
from passcast.situation import Situation
from passcast.terms import Target
from passcast.warning import EarlyWarning

MOST_HISTORIES = 2000
"""Further down the list, a student's page does not list their attempts."""
MOST_STEPS, MOST_STEPS_EACH = 60_000, 100
"""Past steps on all the students' pages together, and on one of them."""
MOST_SUBMISSIONS = 3000
"""Programs that can be opened from the page."""

WARNING_COLUMNS = {
    "behind": pl.Float64,
    "share": pl.Float64,
    "kind": pl.String,
    "named": pl.Boolean,
    "new": pl.Boolean,
    "recovered": pl.Boolean,
    "fell_behind": pl.Boolean,
}
"""See `EarlyWarning.students`; `recovered` comes from `EarlyWarning.changes`."""


def class_table(situation: Situation, forecasts: pl.DataFrame) -> pl.DataFrame:
    """student, name and email, with their chances and their work on the report's problems.

    `first` and `solved` are chances, and not outcomes: the means over the `left` problems.
    `tried` counts those that they have begun, and `outcome` says how that went.
    """
    chances = (
        forecasts.filter(IS_WHOLE)
        .drop_nulls("probability")
        .group_by("student")
        .agg(first=pl.mean("probability"), solved=pl.mean("solving"), left=pl.len())
    )
    outcome = pl.format(
        "Tried {} of {}, solved {}.", pl.len(), len(situation.problems), pl.sum("solved")
    )
    so_far = (
        tried(situation.course)
        .filter(pl.col("problem").is_in(situation.problems))
        .group_by("student")
        .agg(tried=pl.len(), outcome=outcome)
    )
    return (
        situation.course.students.filter(pl.col("student").is_in(situation.students))
        .select("student", pl.col("name").fill_null(pl.col("student")), "email")
        .join(chances, on="student", how="left", maintain_order="left")
        .join(so_far, on="student", how="left", maintain_order="left")
        .with_columns(
            pl.col("left", "tried").fill_null(0), pl.col("outcome").fill_null("Not begun.")
        )
    )


def ranked_by_warning(
    students: pl.DataFrame, warning: EarlyWarning, reasons: pl.DataFrame
) -> pl.DataFrame:
    """The class in the early warning's order, with `rank`, `reasons` and `WARNING_COLUMNS`.

    Students who cannot be told apart share a rank.
    """
    recovered = warning.changes.recovered if warning.changes else []
    return (
        warning.students.with_columns(recovered=pl.col("student").is_in(recovered))
        .select("student", "place", *WARNING_COLUMNS, first_reasons="reasons")
        .join(students, on="student", maintain_order="left")
        .join(reasons, on="student", maintain_order="left")
        .select(
            *students.columns,
            *WARNING_COLUMNS,
            rank=pl.col("place").rank("min").cast(pl.Int64),
            reasons=pl.when(kind="absent")
            .then("first_reasons")
            .otherwise(pl.concat_list("first_reasons", "reasons")),
        )
    )


def ranked_by_chance(
    students: pl.DataFrame, forecasts: pl.DataFrame, target: Target, reasons: pl.DataFrame
) -> pl.DataFrame:
    """The same columns, the lowest chance first. A student without a forecast has no rank.

    Each student is compared with the class on the problems that they have left. Otherwise
    whoever has only the hardest problem left would top the list.
    """
    chance = pl.col("probability" if target == "first" else "solving")
    # A student's lead is how far their chances lie above the class's mean on the same problems.
    leads = (
        forecasts.filter(IS_WHOLE)
        .with_columns(lead=chance - chance.mean().over("problem"))
        .group_by("student")
        .agg(pl.mean("lead").round(9))
    )
    tells_apart = pl.col("lead").drop_nulls().n_unique() > 1
    rank = pl.when(pl.col("lead").is_not_null() & tells_apart).then(pl.int_range(1, pl.len() + 1))
    return (
        students.join(leads, on="student", how="left")
        .join(reasons, on="student")
        .sort("lead", "student", nulls_last=True)
        .select(
            *students.columns,
            *(pl.lit(None, kind).alias(name) for name, kind in WARNING_COLUMNS.items()),
            rank.alias("rank"),
            "reasons",
        )
    )


def histories(situation: Situation, students: pl.Series) -> pl.DataFrame:
    """The latest steps of each student: student, step, title and whether each attempt `passed`.

    A step is `later` if it came after the forecast, so that the student's reasons leave it out.
    `step` is numbered afresh, through the earlier and then the later ones.
    """
    shown = students.head(MOST_HISTORIES).to_list()
    is_shown = pl.col("student").is_in(shown)
    steps = _steps(situation.before.attempts.filter(is_shown)).with_columns(later=False)
    if situation.looking_back:
        key = ["student", "step", "attempt"]
        since = situation.course.attempts.filter(is_shown).join(
            situation.past.attempts.select(key), on=key, how="anti", maintain_order="left"
        )
        steps = pl.concat([steps, _steps(since).with_columns(later=True)])
    most = min(MOST_STEPS // len(shown), MOST_STEPS_EACH)
    return (
        steps.with_columns(step=pl.int_range(pl.len()).over("student"))
        .filter(pl.col("step") + most >= pl.len().over("student"))
        .join(titles(situation.course), on="problem", maintain_order="left")
    )


def _steps(attempts: pl.DataFrame) -> pl.DataFrame:
    return attempts.group_by("student", "step", "problem", maintain_order=True).agg("passed")


def submissions(course: Course, rows: list[int]) -> pl.DataFrame:
    """The first of these rows of `course.submissions`, with their `failed` tests' labels."""
    wanted = list(dict.fromkeys(rows))[:MOST_SUBMISSIONS]
    attempts = course.attempts.filter(pl.col("row").is_in(wanted)).drop_nulls("code")
    failed = (
        course.results.filter(pl.col("verdict") != "pass")
        .join(attempts.select("submission", "problem"), on="submission", maintain_order="left")
        .join(with_labels(course.tests), on=["problem", "test"], maintain_order="left")
        .group_by("submission")
        .agg(failed="label")
    )
    return (
        attempts.select("row", "submission", "student", "problem", "code", "verdict")
        .join(failed, on="submission", how="left", maintain_order="left")
        .with_columns(pl.col("failed").fill_null([]))
    )
