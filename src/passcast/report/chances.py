"""Both chances, passing first time and solving at all, beside what happened."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

import polars as pl

from passcast.course import Course
from passcast.methods import Model, fit, method_class
from passcast.methods.queries import upcoming
from passcast.methods.registry import BUILT_IN
from passcast.terms import Target

Models = dict[Target, Model]

KEY = ["student", "problem", "test"]
IS_WHOLE = pl.col("test").is_null()


@dataclass(frozen=True)
class Forecaster:
    """Where the model for each target comes from: it is the given one, or a fit of the method."""

    method: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)
    given: Model | None = None

    @classmethod
    def around(cls, given: Model | None, seed: int) -> "Forecaster":
        """Only the base install's methods are sure to fit quickly; `auto` stands in for others."""
        quick = [name for name, (_, extra) in BUILT_IN.items() if extra is None]
        if given is None or given.name not in quick:
            return cls(settings={"seed": seed}, given=given)
        return cls(given.name, given.method.config.model_dump(exclude={"code"}), given)

    def fit(self, course: Course, code: bool = False) -> Models:
        """Both models, or none where the course has nothing to fit them to."""
        models: Models = {}
        for target in get_args(Target):
            fitted = self.given or models.get("first")
            if fitted and (model := fitted.for_target(target)):
                models[target] = model
            elif course.steps.is_empty():
                return {}
            else:
                writes = code and target == "first" and method_class(self.method).writes_code
                models[target] = fit(
                    course, self.method, target, code=writes, settings=self.settings, grade=False
                )
        return models


def forecast_both(models: Models, course: Course, queries: pl.DataFrame) -> pl.DataFrame:
    """The queries with `probability`, of passing first time, and on whole problems `solving`.

    Whoever passes first time has solved the problem, so `solving` is never the lower.
    """
    solving = models["solved"].forecast(course, queries.filter(IS_WHOLE))
    return (
        models["first"]
        .forecast(course, queries)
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
