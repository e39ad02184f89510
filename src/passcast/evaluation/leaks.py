"""Checking that a method obeys the causal rule, and the rest of what `Method` promises."""

import tempfile
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.evaluation.splits import Protocol
from passcast.grading import mention_ungraded
from passcast.methods import Method, Probabilities, make_method
from passcast.terms import Horizon, Target

TOLERANCE = 1e-5
"""Batches of other sizes round differently."""
STUDENTS = 8
"""Whose forecasts are compared. They range from the shortest history to the longest."""
CUTS = 24
"""At how many steps, at most, their histories are cut."""
ASSIGNMENT_STEPS = 4
"""Where the course has no assignments, each run of this many steps is taken for one."""
QUERY = ["student", "problem", "test", "seen"]


def check_method(
    method: str | type[Method[Any]],
    course: Course,
    target: Target = "first",
    settings: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """A row for each `check`, with its `fault`, which is null if it passed.

    `method` is a name or a class. It is fitted twice, on four fifths of the students.
    """
    mention_ungraded(course)
    (fold,) = Protocol(target, holdout=0.2).make_folds(course)
    by_length = fold.history.steps.group_by("student").len().sort("len", "student")
    held_out = fold.history.of_students(_spread(by_length["student"], STUDENTS))
    queries = held_out.outcomes(target).select(QUERY)

    def unfitted() -> Method[Any]:
        if isinstance(method, str):
            return make_method(method, target, settings or {})
        return method(method.config_class.model_validate(settings or {}), target)

    def new_fit() -> Method[Any]:
        fresh = unfitted()
        fresh.fit(fold.train)
        return fresh

    def reloaded() -> Method[Any]:
        fresh = unfitted()
        with tempfile.TemporaryDirectory() as folder:
            fitted.save(Path(folder))
            fresh.load(Path(folder))
        return fresh

    def gap_between(one: Method[Any], other: Method[Any]) -> str | None:
        return _gap(queries, one.forecast(held_out, queries), other.forecast(held_out, queries))

    def memory_fault() -> str | None:
        """What a method remembers of a student would hide a leak from the other checks."""
        used = reloaded()
        used.forecast(_altered_from(held_out, 0), queries)
        return gap_between(reloaded(), used)

    fitted = new_fit()
    checks: dict[str, Callable[[], str | None]] = {
        "gives a probability for each query": lambda: _range_fault(fitted, held_out, queries),
        "ignores the asked step and all later ones": lambda: find_leak(fitted, held_out, "step"),
        "obeys the assignment horizon": lambda: find_leak(fitted, held_out, "assignment"),
        "ignores other students and other queries": lambda: find_crosstalk(fitted, held_out),
        "remembers nothing from an earlier forecast": memory_fault,
        "forecasts new students and problems": lambda: _new_ids_fault(fitted, held_out, queries),
        "repeats with the same seed": lambda: gap_between(fitted, new_fit()),
        "reloads unchanged": lambda: gap_between(fitted, reloaded()),
    }
    faults = [(name, _fault_of(check)) for name, check in checks.items()]
    return pl.DataFrame(faults, {"check": pl.String, "fault": pl.String}, orient="row")


def find_leak(
    method: Method[Any], course: Course, horizon: Horizon, cuts: int = CUTS
) -> str | None:
    """Describe a forecast that changes when steps that it may not see are removed or altered."""
    rows = course.outcomes(method.target, horizon)
    if horizon == "assignment" and (rows["seen"] == rows["step"]).all():
        rows = rows.with_columns(seen=pl.col("step") // ASSIGNMENT_STEPS * ASSIGNMENT_STEPS)
    for cut in _spread(rows["seen"].unique().sort(), cuts):
        queries = rows.filter(seen=cut).select(QUERY)
        expected = method.forecast(course, queries)
        programs = _programs(method, course, queries)
        changed = {
            "removed": course.where(~_among(course.attempts.filter(pl.col("step") >= cut))),
            "altered": _altered_from(course, cut),
        }
        for change, other in changed.items():
            fault = _gap(queries, expected, method.forecast(other, queries))
            if not fault and _programs(method, other, queries) != programs:
                fault = "a forecast program changed"
            if fault:
                return f"{fault} when the steps from {cut} on were {change}"
    return None


def find_crosstalk(method: Method[Any], course: Course, cuts: int = CUTS) -> str | None:
    """Describe a forecast that changes with the order of the queries, or when it is asked alone."""
    queries = course.outcomes(method.target).select(QUERY)
    queries = queries.with_columns(together=method.forecast(course, queries))

    def gap_in(part: pl.DataFrame, history: Course) -> str | None:
        return _gap(part, part["together"].to_numpy(), method.forecast(history, part.select(QUERY)))

    if fault := gap_in(queries.reverse(), course):
        return f"{fault} when the queries were reversed"
    steps = queries.select(pl.struct("student", "seen").unique(maintain_order=True)).to_series()
    for step in _spread(steps, cuts):
        if fault := gap_in(queries.filter(**step), course.of_students([step["student"]])):
            return f"{fault} when it was asked alone"
    return None


def _fault_of(check: Callable[[], str | None]) -> str | None:
    """An error in one check is its fault, and does not stop the others."""
    try:
        return check()
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"it raised {error!r} in {place.filename}, line {place.lineno}"


def _spread(values: pl.Series, count: int) -> pl.Series:
    """At most `count` of the values, evenly spaced from the first to the last."""
    return values.gather(np.unique(np.linspace(0, values.len() - 1, count).round().astype(int)))


def _among(attempts: pl.DataFrame) -> pl.Expr:
    """Which rows of the submissions are these attempts."""
    return pl.int_range(pl.len()).is_in(attempts["row"].implode())


def _programs(method: Method[Any], course: Course, queries: pl.DataFrame) -> list[tuple[Any, ...]]:
    whole = queries.filter(pl.col("test").is_null())
    return method.forecast_programs(course, whole).rows() if method.config.code else []


def _altered_from(course: Course, step: int) -> Course:
    """From this step on, every submission has the other outcome, other code and a later time."""
    late = course.attempts.filter(pl.col("step") >= step)
    is_late, failed = _among(late), _among(late.filter(~pl.col("passed")))
    changes = {
        "verdict": pl.when(failed).then(pl.lit("pass")).otherwise(pl.lit("error")),
        "score": failed.cast(pl.Float64),
        "code": pl.col("code").str.reverse(),
        "time": pl.col("time") + timedelta(days=9),
    }
    submissions = course.submissions.with_columns(
        pl.when(is_late).then(value).otherwise(name).alias(name) for name, value in changes.items()
    )
    verdicts = submissions.filter(is_late).select("submission", altered="verdict")
    results = (
        course.results.join(verdicts, on="submission", how="left", maintain_order="left")
        .with_columns(verdict=pl.coalesce("altered", "verdict"))
        .drop("altered")
    )
    return replace(course, submissions=submissions, results=results)


def _new_ids_fault(method: Method[Any], course: Course, queries: pl.DataFrame) -> str | None:
    last, new = queries.tail(1), pl.lit("a new id")
    asked = [
        last.with_columns(student=new, seen=pl.lit(0, pl.Int64)),
        last.with_columns(problem=new),
        last.with_columns(test=new),
    ]
    return _range_fault(method, course, pl.concat(asked))


def _range_fault(method: Method[Any], course: Course, queries: pl.DataFrame) -> str | None:
    chances = np.asarray(method.forecast(course, queries))
    if chances.shape != (queries.height,):
        return f"it gave an array of the shape {chances.shape} for {queries.height} queries"
    others = chances[~((chances >= 0) & (chances <= 1))]
    return f"it forecast {others[0]:.5f}, which is not from 0 to 1" if len(others) else None


def _gap(queries: pl.DataFrame, expected: Probabilities, found: Probabilities) -> str | None:
    """Describe the first forecast that differs."""
    differs = ~np.isclose(found, expected, rtol=0, atol=TOLERANCE)
    if not differs.any():
        return None
    row = int(differs.argmax())
    student, problem = queries.select("student", "problem").row(row)
    change = f"from {expected[row]:.5f} to {found[row]:.5f}"
    return f"the forecast for {student} on {problem} went {change}"
