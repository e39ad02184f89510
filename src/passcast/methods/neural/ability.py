"""The ability that a finished step shows, by inverting the Rasch model (GPPKT's Eq. 8 and 9)."""

import polars as pl

from passcast.course import Course
from passcast.methods.extra_inputs import DifficultyScale

OGIVE = 1.702
"""d in Eq. 8, which makes the logistic curve follow the normal one."""

# Half a pass and half a failure are added, so that the odds stay finite.
LOG_ODDS = ((pl.col("passes") + 0.5) / (pl.col("attempts") - pl.col("passes") + 0.5)).log()


class Difficulties(DifficultyScale):
    """b in Eq. 8, in standard deviations: the course's own, else from pass rates, else 0."""

    estimated: dict[str, float]

    @classmethod
    def estimate(cls, problems: pl.DataFrame, steps: pl.DataFrame) -> "Difficulties":
        estimated = (
            steps.group_by("problem", maintain_order=True)
            .agg(pl.col("passes", "attempts").sum())
            .select("problem", (LOG_ODDS.mean() - LOG_ODDS) / LOG_ODDS.std(ddof=0).clip(1e-6))
        )
        scale = DifficultyScale.of(problems)
        return cls(mean=scale.mean, spread=scale.spread, estimated=dict(estimated.iter_rows()))

    def best(self) -> pl.Expr:
        estimated = pl.col("problem").replace_strict(self.estimated, default=0.0)
        return self.stated().fill_null(estimated)


def ability(course: Course, difficulties: Difficulties) -> pl.Series:
    """Theta, for each row of `course.steps`."""
    problems = course.problems.select("problem", difficulty=difficulties.best())
    steps = course.steps.select("problem", "passes", "attempts")
    steps = steps.join(problems, on="problem", maintain_order="left")
    return steps.select(pl.col("difficulty") + LOG_ODDS / OGIVE).to_series()
