"""The ability that a finished step shows, by inverting the Rasch model (GPPKT's Eq. 8 and 9)."""

import polars as pl
from pydantic import BaseModel

from passcast.course import Course

OGIVE = 1.702
"""d in Eq. 8, which makes the logistic curve follow the normal one."""

# Half a pass and half a failure are added, so that the odds stay finite.
LOG_ODDS = ((pl.col("passes") + 0.5) / (pl.col("attempts") - pl.col("passes") + 0.5)).log()


class Difficulties(BaseModel):
    """b in Eq. 8, in standard deviations: the course's own, else from pass rates, else 0."""

    mean: float
    spread: float | None
    """Of the stated difficulties in the fit; None if they told no problems apart."""
    estimated: dict[str, float]

    @classmethod
    def of(cls, problems: pl.DataFrame, steps: pl.DataFrame) -> "Difficulties":
        stated = pl.col("difficulty")
        mean, spread = problems.select(mean=stated.mean(), spread=stated.std(ddof=0)).row(0)
        estimated = (
            steps.group_by("problem", maintain_order=True)
            .agg(pl.col("passes", "attempts").sum())
            .select("problem", (LOG_ODDS.mean() - LOG_ODDS) / LOG_ODDS.std(ddof=0).clip(1e-6))
        )
        return cls(mean=mean or 0, spread=spread or None, estimated=dict(estimated.iter_rows()))

    def stated(self) -> pl.Expr:
        """Over the table of problems; null where there is none."""
        return (pl.col("difficulty") - self.mean) / pl.lit(self.spread, pl.Float64)

    def best(self) -> pl.Expr:
        estimated = pl.col("problem").replace_strict(self.estimated, default=0.0)
        return self.stated().fill_null(estimated)


def ability(course: Course, difficulties: Difficulties) -> pl.Series:
    """Theta, for each row of `course.steps`."""
    problems = course.problems.select("problem", difficulty=difficulties.best())
    steps = course.steps.select("problem", "passes", "attempts")
    steps = steps.join(problems, on="problem", maintain_order="left")
    return steps.select(pl.col("difficulty") + LOG_ODDS / OGIVE).to_series()
