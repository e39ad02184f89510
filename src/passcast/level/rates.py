"""A class's pass rates, and the ranges that they will probably lie in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import with_outcomes
from passcast.level.class_effect import CLASS_ASSIGNMENT_VARIANCE, class_effects, unlearned
from passcast.level.turnout import with_turnout
from passcast.level.uncertainty import STANDARD_MARGIN, level_errors
from passcast.methods import Model
from passcast.methods.queries import upcoming
from passcast.situation import situation_of

STUDENT_VARIANCE = 1.0
"""Of what a student's forecasts miss on all problems alike, in log odds. It makes their outcomes
go together, so that five problems each are not five times the evidence."""
CHANCE_RANGE = (0.001, 0.999)
RATES = pl.Schema({"problem": pl.String, **dict.fromkeys(["pass_rate", "low", "high"], pl.Float64)})


class PassRate(NamedTuple):
    pass_rate: float
    low: float
    high: float


@dataclass(frozen=True)
class Level:
    problems: pl.DataFrame
    """The `RATES`: each problem with its `PassRate`."""
    overall: PassRate
    """Over the first submissions to all the problems."""
    shift: float
    """How far the class's earlier results have moved the overall rate."""
    known: list[str]
    """The problems that had been tried in the model's fit."""


def pass_rates(
    model: Model, course: Course, problems: Iterable[str], *, cohort: str | None = None
) -> pl.DataFrame:
    """problem, `pass_rate`, `low` and `high`: the share of first submissions that will pass.

    The class is the last cohort, unless another is named. The real rate should lie between `low`
    and `high` four times in five. A student who has begun a problem is forecast from before it.
    """
    if not (chosen := list(problems)):
        raise UserError("Name at least one problem.")
    if not (first := model.for_target("first")):
        raise UserError("This model does not forecast first attempts; fit it with --target first.")
    situation = situation_of(with_outcomes(course), problems=chosen, cohort=cohort)
    before, students = situation.before, situation.students
    queries = upcoming(before, students, situation.problems, per_test=False)
    begun = before.steps.filter(~pl.col("revisit")).select("student", "problem", seen="step")
    chances = first.forecast(before, queries.update(begun, on=["student", "problem"]))
    return class_level(first, before, students, with_turnout(chances, before, students)).problems


def class_level(model: Model, course: Course, students: list[str], chances: pl.DataFrame) -> Level:
    """The level of some first submissions of a class, whose earlier work is in the course.

    `chances` has a row for each: student, problem, seen, the model's `probability`, and `turnout`.
    """
    problems = chances["problem"].unique(maintain_order=True).to_list()
    errors = level_errors(model, course)
    on_known, on_new = class_effects(model, course, students, problems, errors)
    effects = pl.DataFrame([on_known, on_new]).with_columns(is_new=pl.Series([False, True]))

    chance = pl.col("probability").clip(*CHANCE_RANGE)
    odds = chance / (1 - chance) * (pl.col("mean") * unlearned(model)).exp()
    rows = (
        chances.select("student", "problem", "seen", "probability", "turnout")
        .join(errors, on="problem", maintain_order="left")
        .join(effects, on="is_new", maintain_order="left")
        .with_columns(shifted=odds / (1 + odds), unlearned=unlearned(model))
    )
    overall = PassRate(*_rates(rows.with_columns(all=True), "all").row(0)[1:])
    unshifted = np.average(rows["probability"], weights=rows["turnout"])
    shift = float(overall.pass_rate - unshifted)
    known = rows.filter(~pl.col("is_new"))["problem"].unique(maintain_order=True).to_list()
    return Level(_rates(rows, "problem"), overall, shift, known)


def _rates(rows: pl.DataFrame, key: str) -> pl.DataFrame:
    """For each value of the key: the mean of the `shifted` chances, and its range.

    An error e in some rows' log odds moves the rate by e times the sum of their `slope`.
    """
    chance, slope, takers = pl.col("shifted"), pl.col("slope"), pl.sum("turnout").over(key)
    share = pl.col("turnout") / takers

    def common_to(variance: pl.Expr | float, *groups: str) -> pl.Expr:
        """A row's part in the effect of an error that is the same within each of some groups."""
        move = slope * variance**0.5
        return move * move.sum().over(key, *(name for name in groups if name != key))

    variance = (
        slope / takers  # the luck of each submission
        + common_to(STUDENT_VARIANCE, "student")
        - STUDENT_VARIANCE * slope**2  # which that luck has counted already
        + common_to(pl.col("own") + pl.col("problem_variance"), "problem")
        + common_to(pl.col("shared"))
        + common_to(pl.col("variance") * pl.col("unlearned") ** 2)
        + common_to(CLASS_ASSIGNMENT_VARIANCE)
    )
    # A range of the angle arcsin(sqrt(rate)) is lopsided as rates are, and can reach 0 and 1.
    rate = pl.col("pass_rate")
    angle = rate.sqrt().arcsin()
    margin = STANDARD_MARGIN * (pl.col("variance") / (4 * rate * (1 - rate))).sqrt()
    return (
        rows.with_columns(slope=share * chance * (1 - chance))
        .select(key, pass_rate=share * chance, variance=variance)
        .group_by(key, maintain_order=True)
        .sum()
        .select(
            key,
            rate,
            low=(angle - margin).clip(0).sin() ** 2,
            high=(angle + margin).clip(upper_bound=np.pi / 2).sin() ** 2,
        )
    )
