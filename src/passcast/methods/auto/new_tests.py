"""Tests that few students or none have tried, and how often simulated attempts fail them.

`passcast.simulation` loads the grader and the parsers, so it is imported only when it is needed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.methods.auto.arrays import Floats
from passcast.methods.auto.config import AutoConfig
from passcast.methods.auto.per_test_model import PerTestModel, SimulatedTerms, keys_of_tests

if TYPE_CHECKING:
    from passcast.simulation import Fragility, Simulator

MISTAKES_PER_ATTEMPT = 1.3
"""A real near miss fails about as many tests as so many simulated mistakes together."""
SEVERITY_WEIGHT = 0.7
"""How far a new problem's severity moves from the class's mean towards the simulated one."""

Simulated = dict[str, "Fragility | None"]
"""By problem."""


@dataclass(frozen=True)
class Experience:
    """What a fit keeps for simulating attempts later."""

    tried: list[str]
    """The tests whose real results are enough."""
    near_miss_share: float
    """The share of failing first attempts that passed some tests."""
    mistakes: dict[str, int]
    """How many of the class's own fixes mended each kind of mistake. It holds no code."""

    @staticmethod
    def of(course: Course, config: AutoConfig) -> "Experience":
        """The fixes are read only where the course lists a problem that they will serve."""
        enough = min(config.tried_by_students, course.steps["student"].n_unique() / 2)
        takers = course.step_results.group_by("problem", "test").agg(pl.n_unique("student"))
        tried = keys_of_tests(takers.filter(pl.col("student") >= enough)).sort().to_list()
        credit = course.steps.filter(~pl.col("passed"))["credit"]
        near_miss_share = (int((credit > 0).sum()) + 1) / (credit.len() + 1)
        if _new_tests(course, tried, config).is_empty():
            return Experience(tried, near_miss_share, {})
        from passcast.simulation import ClassMistakes

        return Experience(tried, near_miss_share, ClassMistakes.of_fixes(course).counts)


class TestLogOdds:
    """`PerTestModel.test_log_odds` for one catalogue. Threads may share it.

    A problem is simulated when one of its tests is first asked about.
    """

    __test__ = False  # not a class of tests, whatever pytest makes of its name

    def __init__(
        self, course: Course, model: PerTestModel, experience: Experience, config: AutoConfig
    ) -> None:
        self._course, self._model = course.where(pl.lit(False)), model
        self._experience, self._weight = experience, config.simulation_weight
        self._new = _new_tests(course, experience.tried, config)
        self._new_problems = frozenset(self._new["problem"])
        self._latest: tuple[Simulated, Floats] = {}, self._log_odds({})

    def of(self, problems: pl.Series, patience: float | None) -> Floats:
        """An entry for each test, of which those of these problems are up to date."""
        simulated, log_odds = self._latest
        if len(simulated) < len(self._new_problems):
            missing = self._new_problems.intersection(problems.unique()).difference(simulated)
            if missing and (found := self._simulator.fragilities(sorted(missing), patience)):
                simulated = simulated | found
                log_odds = self._log_odds(simulated)
                self._latest = simulated, log_odds
        return log_odds

    @cached_property
    def _simulator(self) -> "Simulator":
        from passcast.simulation import ClassMistakes, Simulator

        return Simulator(self._course, self._new_problems, ClassMistakes(self._experience.mistakes))

    def _log_odds(self, simulated: Simulated) -> Floats:
        """A simulated test's traits count (1 - trust) times, and its log odds gain

            trust x `simulation_weight` x (its simulated failure rate - the mean for its problem)

        Simulated attempts are mostly near misses, so they say less of a class whose failing
        programs mostly fail every test: trust = sqrt(1 - the class's mean severity).
        """
        size, mean_severity = self._course.tests.height + 1, self._model.mean_severity
        terms = SimulatedTerms(np.full(size, mean_severity), np.zeros(size), np.ones(size))
        trust = np.sqrt(1 - mean_severity)
        for row, problem, test in self._new.rows():
            if found := simulated.get(problem):
                rates = found.failure_rates
                mean_rate = sum(rates.values()) / len(self._course.catalogue.tests_of[problem])
                terms.log_odds[row] = trust * self._weight * (rates.get(test, 0) - mean_rate)
                terms.trait_share[row] = 1 - trust
                if found.severity is not None:
                    terms.severity[row] = self._severity(found.severity)
        return self._model.test_log_odds(self._course, terms)

    def _severity(self, simulated: float) -> float:
        """That of real failing attempts, where a simulated near miss has this one."""
        of_near_miss = 1 - (1 - simulated) ** MISTAKES_PER_ATTEMPT
        expected = 1 - self._experience.near_miss_share * (1 - of_near_miss)
        mean = self._model.mean_severity
        return float(mean + SEVERITY_WEIGHT * (expected - mean))


def _new_tests(course: Course, tried: list[str], config: AutoConfig) -> pl.DataFrame:
    """row (in `Course.tests`), problem and test of those that are to be simulated."""
    with_solution = course.problems.drop_nulls("solution")["problem"].implode()
    is_new = ~keys_of_tests(course.tests).is_in(tried) & (config.simulation_weight > 0)
    tests = course.tests.select("problem", "test").with_row_index("row")
    return tests.filter(is_new, pl.col("problem").is_in(with_solution))
