"""The bug forecast for a course."""

from collections.abc import Iterable

import polars as pl

from passcast.course import Course
from passcast.course.ids import known
from passcast.errors import UserError
from passcast.grading import grade_missing, sandbox_problem
from passcast.insights.bug_forecast.backtest import backtest, beats_the_class
from passcast.insights.bug_forecast.chances import (
    class_chances,
    likeliest,
    personal_chances,
    simulated_bugs,
)
from passcast.insights.bug_forecast.failures import Failures
from passcast.insights.diagnoses import bugs_in, first_programs
from passcast.methods import Model, fit
from passcast.methods.queries import MOST_PAIRS, upcoming
from passcast.progress import log
from passcast.terms import counted

PAIR = ["student", "problem"]


def likely_bugs(
    course: Course,
    problems: Iterable[str] | None = None,
    *,
    students: Iterable[str] | None = None,
    model: Model | None = None,
    most: int | None = None,
) -> pl.DataFrame:
    """The chance of each named bug, for each student and each problem that they have not begun.

    Returns student, problem, key, heading and these columns, with the likeliest bugs first:

    - `probability`: that their first submission has the bug, given that it fails;
    - `class_probability`: the same for a student of whom nothing is known;
    - `overall`: `probability` times their chance of failing, by `model` or else a fit of `auto`;
    - `made_before`: on how many problems their first program had the bug;
    - `personal`: whether their own past counts, as it does only where a backtest finds it better;
    - `simulated`: whether the problem's chances draw on simulated attempts.

    `most` keeps so many bugs for each student and problem. It needs a sandbox.
    """
    asked = known(course, "problem", problems)
    chosen = known(course, "student", students)
    if most is not None and most < 1:
        raise UserError("Ask for at least 1 bug for each student and problem.")
    if model and not (model := model.for_target("first")):
        raise UserError("The model must forecast first submissions; fit it with --target first.")
    if obstacle := sandbox_problem():
        raise UserError(obstacle)
    course = grade_missing(course)
    pairs = upcoming(course, chosen, asked, per_test=False)
    queries = pairs.join(course.steps, on=PAIR, how="anti", maintain_order="left")
    if problems is not None and (begun := pairs.height - queries.height):
        log.info("Left out %s already made.", counted(begun, "first submission"))
    if queries.is_empty():
        raise UserError("These students have begun all these problems, so nothing is to come.")

    failures = Failures.of(course, bugs_in(course, first_programs(course.attempts)))
    coming = queries["problem"].unique(maintain_order=True)
    simulated = simulated_bugs(course, failures, coming)
    chances = class_chances(failures, [*coming, *failures.programs["problem"]], simulated)
    _check_size(queries, chances)
    queries = _with_chance_of_failing(course, queries, model).with_row_index("query")
    is_personal = pl.col("problem").is_in(_where_the_past_helps(failures, coming))
    bugs = personal_chances(chances, failures, queries).with_columns(
        probability=pl.when(is_personal).then("personal").otherwise("chance")
    )
    return likeliest(bugs, "probability", most or bugs.height, ["query"]).select(
        *PAIR,
        "key",
        "heading",
        "probability",
        class_probability="chance",
        overall=pl.col("probability") * pl.col("fails"),
        made_before=pl.col("made").cast(pl.Int64),
        personal=is_personal,
        simulated=pl.col("problem").is_in(simulated["problem"].implode()),
    )


def _where_the_past_helps(failures: Failures, problems: pl.Series) -> list[str]:
    """New problems share one backtest, and tried ones another."""
    is_new = {problem: failures.are_few(problem) for problem in problems}
    helps = {new: beats_the_class(backtest(failures, new)) for new in set(is_new.values())}
    return [problem for problem, new in is_new.items() if helps[new]]


def _with_chance_of_failing(
    course: Course, queries: pl.DataFrame, model: Model | None
) -> pl.DataFrame:
    """Adds `fails`, which is null without a model or any submission to fit one to."""
    if not model and course.steps.is_empty():
        return queries.with_columns(fails=pl.lit(None, pl.Float64))
    passing = (model or fit(course, grade=False)).forecast(course, queries)["probability"]
    return queries.with_columns(fails=1 - passing)


def _check_size(queries: pl.DataFrame, chances: pl.DataFrame) -> None:
    rows = queries.join(chances.group_by("problem").len(), on="problem")["len"].cast(pl.Int64).sum()
    if not rows:
        raise UserError(
            "There are no named bugs to forecast. That takes tests that passcast can run, and "
            "either the code of failing submissions or the problem's solution."
        )
    if rows > MOST_PAIRS:
        raise UserError(
            f"That is more than {MOST_PAIRS:,} forecasts. Choose some with --student or --problem."
        )
