"""A class's pass rates, and the ranges that they will probably lie in."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy.special import ndtri

from passcast.course import Course
from passcast.methods import Model
from passcast.methods.queries import upcoming
from passcast.situation import situation_of

COVERAGE = 0.8
"""How often a range is meant to hold the real rate."""
NEW_PROBLEM_VARIANCE = 0.5
"""Of the error in the log odds of a problem that nobody has tried."""


def pass_rates(
    model: Model, course: Course, problems: Iterable[str], *, cohort: str | None = None
) -> pl.DataFrame:
    """problem, `pass_rate`, `low` and `high`: the share of first submissions that will pass.

    The class is the last cohort, unless another is named. The real rate should lie between `low`
    and `high` four times in five.
    """
    situation = situation_of(course, problems=list(problems), cohort=cohort)
    queries = upcoming(situation.before, situation.students, situation.problems, per_test=False)
    chances = (model.for_target("first") or model).forecast(situation.before, queries)
    rates = chances.group_by("problem", maintain_order=True).agg(pass_rate=pl.mean("probability"))
    rate = rates["pass_rate"].to_numpy()
    is_new = np.array([not model.problems_in_fit([problem]) for problem in rates["problem"]])
    # The angle arcsin(sqrt(rate)) has a sampling variance that does not depend on the rate.
    variance = (1 / len(situation.students) + is_new * NEW_PROBLEM_VARIANCE * rate * (1 - rate)) / 4
    margin = ndtri((1 + COVERAGE) / 2) * np.sqrt(variance)
    angle = np.arcsin(np.sqrt(rate))
    low, high = np.sin(np.clip([angle - margin, angle + margin], 0, np.pi / 2)) ** 2
    return rates.with_columns(low=low, high=high)
