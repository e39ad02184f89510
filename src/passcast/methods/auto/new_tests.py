"""Tests that few students or none have tried, and how often simulated attempts fail them.

`passcast.simulation` loads the grader and the parsers, so it is imported only when it is needed.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.methods.auto.arrays import Floats
from passcast.methods.auto.config import AutoConfig
from passcast.methods.auto.per_test_model import PerTestModel, keys_of_tests

if TYPE_CHECKING:
    from passcast.simulation import SimulatedRates


@dataclass(frozen=True)
class Experience:
    """What a fit keeps for simulating attempts later."""

    tried: list[str] = field(default_factory=list)
    """The tests whose real results are enough."""
    mistakes: dict[str, int] = field(default_factory=dict)
    """How many of the class's own fixes mended each kind of mistake. It holds no code."""

    @staticmethod
    def of(course: Course, config: AutoConfig) -> "Experience":
        """The fixes are read only where the course lists a problem that they will serve."""
        enough = min(config.tried_by_students, course.steps["student"].n_unique() / 2)
        takers = course.step_results.group_by("problem", "test").agg(pl.n_unique("student"))
        tried = keys_of_tests(takers.filter(pl.col("student") >= enough)).sort().to_list()
        if _new_tests(course, tried, config).is_empty():
            return Experience(tried)
        from passcast.simulation import ClassMistakes

        return Experience(tried, ClassMistakes.of_fixes(course).counts)


class TestLogOdds:
    """`PerTestModel.test_log_odds` for one catalogue. Threads may share it.

    A problem is simulated when one of its tests is first asked about.
    """

    __test__ = False  # not a class of tests, whatever pytest makes of its name

    def __init__(
        self, course: Course, model: PerTestModel, experience: Experience, config: AutoConfig
    ) -> None:
        self._course, self._model = course.where(pl.lit(False)), model
        self._mistakes, self._weight = experience.mistakes, config.simulation_weight
        self._new = _new_tests(course, experience.tried, config)
        self._new_problems = frozenset(self._new["problem"])
        self._latest: tuple[dict[str, dict[str, float]], Floats] = {}, self._log_odds({})
        """The simulated rates so far, and the log odds that follow from them."""

    def of(self, problems: pl.Series, patience: float | None) -> Floats:
        """An entry for each test, of which those of these problems are up to date."""
        rates, log_odds = self._latest
        if len(rates) < len(self._new_problems):
            missing = self._new_problems.intersection(problems.unique()).difference(rates)
            if missing and (found := self._simulated.of(sorted(missing), patience)):
                rates = rates | found
                log_odds = self._log_odds(rates)
                self._latest = rates, log_odds
        return log_odds

    @cached_property
    def _simulated(self) -> "SimulatedRates":
        from passcast.simulation import ClassMistakes, SimulatedRates

        return SimulatedRates(self._course, self._new_problems, ClassMistakes(self._mistakes))

    def _log_odds(self, rates: dict[str, dict[str, float]]) -> Floats:
        simulated = np.full(self._course.tests.height + 1, np.nan)
        for row, problem, test in self._new.rows():
            if own := rates.get(problem):
                mean = sum(own.values()) / len(self._course.catalogue.tests_of[problem])
                simulated[row] = own.get(test, 0) - mean
        return self._model.test_log_odds(self._course, simulated, self._weight)


def _new_tests(course: Course, tried: list[str], config: AutoConfig) -> pl.DataFrame:
    """row (in `Course.tests`), problem and test of those that are to be simulated."""
    with_solution = course.problems.drop_nulls("solution")["problem"].implode()
    is_new = ~keys_of_tests(course.tests).is_in(tried) & (config.simulation_weight > 0)
    tests = course.tests.select("problem", "test").with_row_index("row")
    return tests.filter(is_new, pl.col("problem").is_in(with_solution))
