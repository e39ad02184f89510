"""Each problem's `Fragility`, kept in memory, and found in the background if need be."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from threading import Condition, Thread

import polars as pl

from passcast.course import Course
from passcast.grading import sandbox_problem
from passcast.grading.cache import digest
from passcast.progress import log, track
from passcast.simulation.attempts import simulated_attempts
from passcast.simulation.fragility import Fragility, fragility
from passcast.simulation.frequencies import ClassMistakes
from passcast.workers import cores, spread

MOST_KEPT = 20_000
"""How many problems' summaries one process keeps. The oldest go first."""

_kept: dict[str, Fragility | None] = {}
_waiting: dict[str, Callable[[], None]] = {}
"""The background's jobs by problem, so that a problem that changes again replaces its job."""
_changed = Condition()
"""Guards both of these."""


class Simulator:
    """For some problems of one catalogue. Models, folds and threads share what has been found."""

    def __init__(self, course: Course, problems: Iterable[str], mistakes: ClassMistakes) -> None:
        # A forecast depends on the model and the tables alone, so not on a file beside them.
        self._course = replace(course.where(pl.lit(False)), mistakes_file=None)
        self._mistakes = mistakes
        is_chosen = pl.col("problem").is_in([] if sandbox_problem() else list(problems))
        tests = course.tests.filter(is_chosen).rows_by_key("problem")
        rows = course.problems.filter(is_chosen).rows_by_key("problem")
        self._keys = {
            problem: digest(problem, repr((row, tests[problem], mistakes)))
            for problem, row in rows.items()
        }

    def fragilities(
        self, problems: Iterable[str], patience: float | None = None
    ) -> dict[str, Fragility | None]:
        """Those that are known within `patience` seconds, if that is given.

        The others are then simulated in the background, for a later call.
        """
        keys = {problem: self._keys[problem] for problem in problems if problem in self._keys}
        missing = [problem for problem, key in keys.items() if key not in _kept]
        if missing and patience is None:
            finished = spread(self._simulate, missing, threads=cores(), ordered=False)
            list(track(finished, "Simulating attempts at new problems", len(missing)))
        elif missing:
            with _changed:
                if not _waiting:
                    Thread(target=_work, name="simulation", daemon=True).start()
                for problem in missing:
                    _waiting[problem] = partial(self._simulate_or_give_up, problem)
                _changed.wait_for(lambda: not _waiting, patience)
        with _changed:
            return {problem: _kept[key] for problem, key in keys.items() if key in _kept}

    def _simulate(self, problem: str) -> None:
        if self._keys[problem] not in _kept:
            attempts = simulated_attempts(self._course, problem, self._mistakes)
            tests = len(self._course.catalogue.tests_of[problem])
            _keep(self._keys[problem], fragility(attempts, tests))

    def _simulate_or_give_up(self, problem: str) -> None:
        """In the background nobody could catch a fault, and each request would meet it again."""
        try:
            self._simulate(problem)
        except Exception as error:
            log.warning("Attempts at problem '%s' could not be simulated: %s", problem, error)
            _keep(self._keys[problem], None)


def _keep(key: str, found: Fragility | None) -> None:
    with _changed:
        _kept[key] = found
        if len(_kept) > MOST_KEPT:
            del _kept[next(iter(_kept))]


def _work() -> None:
    """Do the waiting jobs. Each stays listed until it is done, so that one thread does them all."""
    while True:
        with _changed:
            problem, job = next(iter(_waiting.items()))
        job()
        with _changed:
            if _waiting[problem] is job:
                del _waiting[problem]
            if not _waiting:
                _changed.notify_all()
                return
