"""Answers that need the whole class, and so are kept for a while."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from passcast.course import Course
from passcast.course.catalogue import Catalogue
from passcast.insights.practice import practice_problems
from passcast.situation import cohorts_of
from passcast.warning import EarlyWarning, early_warning

SECONDS_KEPT = 60
LARGE = 100_000
"""In a course with more submissions, an early warning outlasts new posts for `SECONDS_KEPT`."""
WARNINGS_KEPT = 8


class _Kept(NamedTuple):
    warning: EarlyWarning
    post: int
    expires: float


class Classroom:
    """`current` gives the whole course as it stands, and `listed` the students before any post."""

    def __init__(self, current: Callable[[], Course], listed: pl.Series) -> None:
        self._current, self._listed = current, listed
        self._lock = threading.Lock()
        self._warnings: dict[tuple[str | None, str | None], _Kept] = {}
        self._practice: tuple[list[str], Catalogue | None, float] = [], None, 0.0

    def warning(self, post: int, assignment: str | None, cohort: str | None) -> EarlyWarning:
        """`post` is the number of the latest post."""
        key = assignment, cohort
        with self._lock:
            kept = self._warnings.pop(key, None)
            if kept is None or (kept.post != post and time.monotonic() > kept.expires):
                course = self._course()
                found = early_warning(course, assignment=assignment, cohort=cohort, grade=False)
                is_large = course.submissions.height > LARGE
                kept = _Kept(found, post, time.monotonic() + SECONDS_KEPT if is_large else 0)
            self._warnings[key] = kept
            if len(self._warnings) > WARNINGS_KEPT:
                del self._warnings[next(iter(self._warnings))]
        return kept.warning

    def practice_problems(self, catalogue: Catalogue) -> list[str] | None:
        """None where every problem is open for practice."""
        if not catalogue.assignments:
            return None
        problems, chosen_from, expires = self._practice
        if chosen_from is not catalogue or time.monotonic() > expires:
            problems = practice_problems(self._course().with_catalogue(catalogue))
            self._practice = problems, catalogue, time.monotonic() + SECONDS_KEPT
        return problems

    def _course(self) -> Course:
        """Students who are known only from posts count as members of the last cohort."""
        course = self._current()
        if not (cohorts := cohorts_of(course)):
            return course
        is_listed = pl.col("student").is_in(self._listed.implode())
        cohort = pl.when(is_listed).then("cohort").otherwise(pl.lit(cohorts[-1]))
        students = course.students.with_columns(cohort=cohort)
        return replace(course, students=students, inherited=course.catalogue)
