"""How a class differs from the students that a model was fitted on.

A model meets each student as an average one, and learns their ability only from their own steps.
If the whole class is weaker, every forecast stays too high for a while, though the class's results
together show it at once. For a student with n steps behind them, on problem p:

    true log odds = forecast log odds + c unlearned(n) + u_p + v_p + w_a

c is the class effect, and `unlearned` the share of it that the student's own steps have not yet
shown. u_p is the model's error on the problem (see `uncertainty`). v_p is how this class differs on
that problem alone, and w_a on its assignment. Earlier results give c and the variance of v_p.
"""

from typing import NamedTuple

import polars as pl

from passcast.course import Course
from passcast.level.uncertainty import true_variance
from passcast.methods import Model
from passcast.situation import positions, problems_of

CLASS_VARIANCE = 0.4**2
"""The prior of c."""
CLASS_PROBLEM_VARIANCE = 0.2**2
"""The prior of v_p, as when one year's lecture comes closer to a problem than another's did."""
CLASS_ASSIGNMENT_VARIANCE = 0.2**2
"""That of w_a, as when an assignment falls in a busy week."""
HALF_LEARNED_STEPS = 12
"""When a model has learned half of an ability: `auto`'s precision of 2.5, at about 0.2 a step."""
MOST_STEPS, MOST_STUDENTS = 60, 400
"""Of a student, and of a group. More would add little to the estimate."""
LEAST_INFORMATION = 0.02
"""A floor on p (1 - p), so that one surprise does not make a huge miss."""


class ClassEffect(NamedTuple):
    mean: float
    variance: float
    problem_variance: float
    """That of v_p."""


def class_effects(
    model: Model, course: Course, students: list[str], problems: list[str], errors: pl.DataFrame
) -> tuple[ClassEffect, ClassEffect]:
    """The effect that applies to problems that the model knows, and the one for new problems.

    A known problem's level came from its takers alone, whereas the earlier problems may have been
    fitted on this class too. So there the class is set against those takers, if they are at hand.
    `errors` is the table of `level_errors`.
    """
    takers = course.steps.filter(pl.col("problem").is_in(problems))["student"].unique().to_list()
    fitted_takers = takers if 2 * model.students.count_among(takers) > len(takers) else []
    groups = [_sample(students), _sample(fitted_takers)]
    replayed = model.forecast(course, _earlier_steps(course, groups[0] + groups[1], problems))
    of_class, of_takers = (_misses(model, replayed, group) for group in groups)

    rows = of_class.join(errors, on="problem").join(
        of_takers, on="problem", how="left", suffix="_of_takers"
    )
    against_model = rows.with_columns(noise=pl.col("noise") + pl.col("own"))
    against_takers = rows.with_columns(
        miss=pl.col("miss") - pl.col("miss_of_takers").fill_null(0),
        noise=pl.col("noise") + pl.coalesce("noise_of_takers", "own"),
    )
    return _estimate(against_takers), _estimate(against_model)


def unlearned(model: Model) -> pl.Expr:
    """The share of a student's ability that a forecast from `seen` steps does not know."""
    seen = pl.col("seen") * model.method.uses_outcomes
    return HALF_LEARNED_STEPS / (HALF_LEARNED_STEPS + seen)


def _sample(students: list[str]) -> list[str]:
    return sorted(students)[:: len(students) // (MOST_STUDENTS + 1) + 1]


def _earlier_steps(course: Course, students: list[str], problems: list[str]) -> pl.DataFrame:
    """Queries for the students' first attempts before they began the problems' assignments.

    Like the forecast that they are to correct, each sees only the steps before its assignment.
    """
    assignments = [course.assignments[index] for index in positions(course, problems)]
    is_forecast = pl.col("problem").is_in(problems + problems_of(course, assignments))
    earlier = course.steps.filter(
        pl.col("student").is_in(students), pl.col("step") < MOST_STEPS
    ).filter(~is_forecast.cum_max().over("student"))
    firsts = earlier.filter(~pl.col("revisit")).select("student", "step", "passed")
    every_step = course.outcomes("solved", "assignment").drop("passed")
    return firsts.join(every_step, on=["student", "step"], maintain_order="left")


def _misses(model: Model, replayed: pl.DataFrame, students: list[str]) -> pl.DataFrame:
    """For each problem: the students' `miss` in log odds, its `noise`, and their `unlearned`."""
    surprise = pl.col("passed") - pl.col("probability")
    # One Newton step, with the slope taken half way so that it holds for a large miss too.
    half_way = pl.col("probability") + surprise.mean() / 2
    information = (half_way * (1 - half_way)).clip(LEAST_INFORMATION)
    return (
        replayed.filter(pl.col("student").is_in(students))
        .group_by("problem", maintain_order=True)
        .agg(
            miss=surprise.sum() / information.sum(),
            noise=1 / information.sum(),
            unlearned=(unlearned(model) * information).sum() / information.sum(),
        )
    )


def _estimate(rows: pl.DataFrame) -> ClassEffect:
    """A regression of `miss` on `unlearned`, in which each assignment is one observation."""
    miss, share = pl.col("miss"), pl.col("unlearned")
    precision = 1 / (pl.col("noise") + CLASS_PROBLEM_VARIANCE)
    assignments = rows.group_by(pl.coalesce("assignment", "problem"), maintain_order=True).agg(
        miss=miss.dot(precision) / precision.sum(),
        unlearned=share.dot(precision) / precision.sum(),
        noise=1 / precision.sum() + pl.mean("shared") + CLASS_ASSIGNMENT_VARIANCE,
    )
    weight = share / pl.col("noise")
    variance = 1 / (assignments.select(weight.dot(share)).item() + 1 / CLASS_VARIANCE)
    mean = variance * assignments.select(weight.dot(miss)).item()

    left_over = rows["miss"] - mean * rows["unlearned"]
    explained = rows["noise"] + rows["shared"] + CLASS_ASSIGNMENT_VARIANCE
    return ClassEffect(mean, variance, true_variance(left_over, explained, CLASS_PROBLEM_VARIANCE))
