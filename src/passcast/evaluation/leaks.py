"""Checking that a method obeys the causal rule, and the rest of what `Method` promises."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.course.past import without_steps
from passcast.evaluation.splits import Protocol
from passcast.methods import Method, Probabilities, make_method
from passcast.terms import Horizon, Target

TOLERANCE = 1e-5
"""Batches of other sizes round differently."""
STUDENTS = 8
"""Whose forecasts are compared."""
CUTS = 3
"""At how many steps their histories are cut."""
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

    def unfitted() -> Method[Any]:
        if isinstance(method, str):
            return make_method(method, target, settings or {})
        return method(method.config_class.model_validate(settings or {}), target)

    (fold,) = Protocol(target, holdout=0.2).make_folds(course)
    longest = fold.history.steps.group_by("student").len().sort("len", "student").tail(STUDENTS)
    held_out = fold.history.of_students(longest["student"])
    fitted, refitted, reloaded = unfitted(), unfitted(), unfitted()
    fitted.fit(fold.train)
    refitted.fit(fold.train)
    with tempfile.TemporaryDirectory() as folder:
        fitted.save(Path(folder))
        reloaded.load(Path(folder))
    queries = held_out.outcomes(target).select(QUERY)
    expected = fitted.forecast(held_out, queries)
    faults = {
        "ignores the asked step and all later ones": find_leak(fitted, held_out, "step"),
        "obeys the assignment horizon": find_leak(fitted, held_out, "assignment"),
        "ignores other students and other queries": find_crosstalk(fitted, held_out),
        "forecasts new students and problems": _new_ids_fault(fitted, held_out, queries),
        "repeats with the same seed": _gap(queries, expected, refitted.forecast(held_out, queries)),
        "reloads unchanged": _gap(queries, expected, reloaded.forecast(held_out, queries)),
    }
    return pl.DataFrame(
        list(faults.items()), {"check": pl.String, "fault": pl.String}, orient="row"
    )


def find_leak(method: Method[Any], course: Course, horizon: Horizon) -> str | None:
    """Describe a forecast that changes when steps that it may not see are removed or altered."""
    rows = course.outcomes(method.target, horizon)
    seen = rows["seen"].unique().sort()
    cuts = seen.gather(np.linspace(0, seen.len() - 1, CUTS).astype(int)).unique(maintain_order=True)
    for cut in cuts:
        queries = rows.filter(seen=cut).select(QUERY)
        expected = method.forecast(course, queries)
        changed = {
            "removed": without_steps(course, course.steps.filter(step=cut)),
            "altered": _altered_from(course, cut),
        }
        for change, other in changed.items():
            fault = _gap(queries, expected, method.forecast(other, queries))
            if not fault and method.config.code:
                whole = queries.filter(pl.col("test").is_null())
                programs = method.forecast_programs(course, whole)
                if not programs.equals(method.forecast_programs(other, whole)):
                    fault = "a forecast program changed"
            if fault:
                return f"{fault} when the steps from {cut} on were {change}"
    return None


def find_crosstalk(method: Method[Any], course: Course) -> str | None:
    """Describe a forecast that changes when its student and step are asked about alone."""
    queries = course.outcomes(method.target).select(QUERY)
    queries = queries.with_columns(together=method.forecast(course, queries))
    middle = queries.row(queries.height // 2, named=True)
    own = queries.filter(student=middle["student"], seen=middle["seen"]).reverse()
    alone = method.forecast(course.of_students([middle["student"]]), own.select(QUERY))
    return _gap(own, own["together"].to_numpy(), alone)


def _altered_from(course: Course, step: int) -> Course:
    """From this step on, every submission has the other outcome, other code and a later time."""
    late = course.attempts.filter(pl.col("step") >= step)
    is_late = pl.int_range(pl.len()).is_in(late["row"].implode())
    failed = pl.int_range(pl.len()).is_in(late.filter(~pl.col("passed"))["row"].implode())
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
    asked = pl.concat(
        queries.tail(1).with_columns(pl.lit(f"a new {column}").alias(column))
        for column in ("student", "problem", "test")
    )
    chances = method.forecast(course, asked)
    return None if ((chances >= 0) & (chances <= 1)).all() else f"it forecast {chances.tolist()}"


def _gap(queries: pl.DataFrame, expected: Probabilities, found: Probabilities) -> str | None:
    """Describe the first forecast that differs."""
    for row in np.flatnonzero(~np.isclose(found, expected, rtol=0, atol=TOLERANCE))[:1]:
        student, problem = queries.select("student", "problem").row(int(row))
        change = f"from {expected[row]:.5f} to {found[row]:.5f}"
        return f"the forecast for {student} on {problem} went {change}"
    return None
