"""Both chances, passing first time and solving at all, beside what happened."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import polars as pl

from passcast.course import Course
from passcast.methods import Model, fit
from passcast.methods.queries import upcoming
from passcast.terms import Target

Fitters = dict[Target, Callable[[Course], Model]]
"""For each target, how a course becomes a model."""

KEY = ["student", "problem", "test"]
IS_WHOLE = pl.col("test").is_null()


def fitters(method: str, seed: int) -> Fitters:
    return {t: partial(fit, method=method, target=t, seed=seed) for t in get_args(Target)}


def fit_both(how: Fitters, course: Course) -> dict[Target, Model]:
    return {target: fitter(course) for target, fitter in how.items()}


def forecast_both(
    models: dict[Target, Model], course: Course, queries: pl.DataFrame, code: bool = False
) -> pl.DataFrame:
    """The queries with `probability`, of passing first time, and on whole problems `solving`.

    Whoever passes first time has solved the problem, so `solving` is never the lower.
    """
    solving = models["solved"].forecast(course, queries.filter(IS_WHOLE))
    return (
        models["first"]
        .forecast(course, queries, code)
        .join(
            solving.select(*KEY, solving="probability"),
            on=KEY,
            how="left",
            nulls_equal=True,
            maintain_order="left",
        )
        .with_columns(solving=pl.when(IS_WHOLE).then(pl.max_horizontal("solving", "probability")))
    )


def untried(course: Course, students: list[str], problems: list[str]) -> pl.DataFrame:
    """Queries from all that the course knows, for the problems that each student has left."""
    return upcoming(course, students, problems).join(
        course.steps, on=["student", "problem"], how="anti", maintain_order="left"
    )


def happened(course: Course, problems: list[str]) -> pl.DataFrame:
    """student, problem, test and passed, and whether that first step ended `solved`."""
    outcomes = course.outcomes("first").filter(pl.col("problem").is_in(problems))
    solved = course.steps.select("student", "step", "solved")
    return outcomes.join(solved, on=["student", "step"]).select(*KEY, "passed", "solved")
