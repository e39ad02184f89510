"""OKT (Liu et al., 2022) as OKT-TC: write the student's program, then run the tests on it."""

from pathlib import Path

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import run_programs, sandbox_problem
from passcast.methods.baselines import ItemMean
from passcast.methods.generative.code_generator import (
    GeneratorMethod,
    GeneratorNetwork,
    require_programs,
)
from passcast.methods.generative.config import GeneratorConfig
from passcast.methods.generative.examples import KEY
from passcast.methods.interface import Probabilities
from passcast.terms import Target


class OktConfig(GeneratorConfig):
    graded: bool = True
    """Without it, probabilities are item means and no sandbox is needed: OKT as a writer alone."""


class Okt(GeneratorMethod[OktConfig, GeneratorNetwork]):
    """A probability is 1 or 0. Where a problem has no test that can be run, it is the item mean."""

    config_class = OktConfig
    network_class = GeneratorNetwork

    def __init__(self, config: OktConfig, target: Target) -> None:
        super().__init__(config, target)
        self.means = ItemMean(config, target)
        self._latest: tuple[Course, dict[tuple[str, int, str], str]] | None = None

    def fit(self, course: Course) -> None:
        require_programs(course)
        if self.config.graded and (reason := sandbox_problem()):
            raise UserError(f"'okt' runs its programs, unless graded=false is set. {reason}")
        self.means.fit(course)
        super().fit(course)

    def forecast(self, course: Course, queries: pl.DataFrame) -> Probabilities:
        means = self.means.forecast(course, queries)
        if not self.config.graded:
            return means
        written = queries.with_columns(code=pl.Series(self.forecast_code(course, queries)))
        return outcomes_of(course, written).fill_null(pl.Series(means)).to_numpy()

    def forecast_code(self, course: Course, queries: pl.DataFrame) -> list[str]:
        """Decoding is the slow part, and a forecast with code asks twice, so the latest is kept."""
        keys = queries.select(KEY).rows()
        latest = self._latest  # which another thread may replace
        if not (latest and latest[0] is course and latest[1].keys() >= {*keys}):
            programs = super().forecast_code(course, queries)
            self._latest = latest = course, dict(zip(keys, programs, strict=True))
        return [latest[1][key] for key in keys]

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.means.save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.means.load(folder)


def outcomes_of(course: Course, rows: pl.DataFrame) -> pl.Series:
    """1 where a row's `code` passes its test (or all, for a null test); null if none can be run."""
    programs = rows.select("problem", "code").unique(maintain_order=True)
    tests = run_programs(course, programs).select(
        "problem",
        "test",
        code=pl.lit(programs["code"]).gather("program"),
        outcome=(pl.col("verdict") == "pass").cast(pl.Float64),
    )
    whole = tests.group_by("problem", "code").agg(pl.col("outcome").min())
    return rows.join(
        pl.concat([tests, whole], how="diagonal"),
        on=["problem", "code", "test"],
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )["outcome"]
