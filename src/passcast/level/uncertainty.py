"""How far a model may be wrong about a problem's log odds of passing, for all students alike."""

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtrit

from passcast.course import Course
from passcast.methods import Model

COVERAGE = 0.8
"""How often a range is meant to hold the real rate."""
STANDARD_MARGIN = float(ndtri((1 + COVERAGE) / 2))
"""Half the width of such a range, in standard deviations."""

# The variances here and in `class_effect` are in log odds, where 0.4 is about 10 points in 100.
# They are round judgements, of which some were revised after the first measurements of coverage.
NEW_PROBLEM_VARIANCE = 0.6**2
"""The prior for a problem that nobody has tried."""
NEW_ASSIGNMENT_VARIANCE = 0.4**2
"""What the problems of an assignment share, on top of that, while nobody has tried any of them."""
PRIOR_PROBLEMS = 4
"""A prior variance counts as much as this many problems of the course's own."""
ASSUMED_INFORMATION = 6.0
"""For a problem whose takers neither the model nor the course can count: that of about 30."""


def level_errors(model: Model, course: Course) -> pl.DataFrame:
    """For each problem and its assignment: whether it `is_new` to the model, and two variances.

    The error in a problem's log odds is the sum of its `own` and of one that is `shared` by all
    new problems. With V the variance of the model's misses on n problems, had they been new:

        own    = 1 / (information + 1 / V), which is V for a new problem
        shared = V / (n + 1), the doubt about the course's mean, plus that of a new assignment
    """
    fitted = model.method.fitted_levels()
    if fitted is None:
        fitted = _levels_from_course(model, course)
    measured = fitted.drop_nulls("miss")
    of_misses = true_variance(measured["miss"], 1 / measured["information"], NEW_PROBLEM_VARIANCE)

    is_new = pl.col("information").is_null()
    is_untried_assignment = is_new.all().over("assignment") & bool(course.assignments)
    shared = of_misses / (measured.height + 1) + is_untried_assignment * NEW_ASSIGNMENT_VARIANCE
    return (
        course.problems.select("problem", "assignment")
        .join(fitted, on="problem", how="left", maintain_order="left")
        .select(
            "problem",
            "assignment",
            is_new=is_new,
            own=1 / (pl.col("information").fill_null(0) + 1 / of_misses),
            shared=is_new * shared,
        )
    )


def true_variance(misses: pl.Series, noise: pl.Series, prior: float) -> float:
    """The variance of some misses beyond their `noise`, which is the variance due to luck.

    It is a weighted mean of miss^2 - noise and of the prior, in which noisy misses count for less.
    Since it is only an estimate, it is then widened from a normal range to Student's t.
    """
    weights = (prior / (prior + noise.to_numpy())) ** 2
    excess = max(weights @ (np.square(misses.to_numpy()) - noise.to_numpy()), 0)
    count = PRIOR_PROBLEMS + weights.sum()
    widening = stdtrit(count, (1 + COVERAGE) / 2) / STANDARD_MARGIN
    return float((PRIOR_PROBLEMS * prior + excess) / count * widening**2)


def _levels_from_course(model: Model, course: Course) -> pl.DataFrame:
    """For a method without `fitted_levels`: each problem's pass rate against the others' mean.

    Only a course that the model was fitted on can say how much it knows.
    """
    rate = (pl.sum("passed") + 0.5) / (pl.len() + 1)
    steps = course.steps if model.students_in_fit(course) else course.steps.clear()
    levels = (
        steps.filter(~pl.col("revisit"))
        .group_by("problem", maintain_order=True)
        .agg(information=pl.len() * rate * (1 - rate), log_odds=(rate / (1 - rate)).log())
    )
    if model.problems is not None:
        in_fit = pl.DataFrame({"problem": model.problems}, {"problem": pl.String})
        levels = in_fit.join(levels, on="problem", how="left", maintain_order="left")
    log_odds = pl.col("log_odds")
    of_others = (log_odds.sum() - log_odds) / (log_odds.count() - 1)
    return levels.select(
        "problem",
        pl.col("information").fill_null(ASSUMED_INFORMATION),
        miss=(log_odds - of_others).fill_nan(None),
    )
