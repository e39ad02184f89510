"""Answers that need the whole class, and so are kept for a while."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import polars as pl

from passcast.course import Course
from passcast.course.catalogue import Catalogue
from passcast.insights.practice import practice_problems
from passcast.situation import cohorts_of
from passcast.warning import EarlyWarning, early_warning

SECONDS_KEPT = 60
LARGE = 100_000
"""In a course with more submissions, an answer outlasts new posts for `SECONDS_KEPT`."""
WARNINGS_KEPT = 8

Answer = TypeVar("Answer")


class _Kept(NamedTuple, Generic[Answer]):
    answer: Answer
    post: int
    expires: float

    def holds_at(self, post: int) -> bool:
        return self.post == post or time.monotonic() < self.expires


def _keep(answer: Answer, post: int, course: Course) -> _Kept[Answer]:
    is_large = course.submissions.height > LARGE
    return _Kept(answer, post, time.monotonic() + SECONDS_KEPT if is_large else 0)


class Classroom:
    """`current` gives the whole course as it stands, and `listed` the students before any post.

    In each method, `post` is the number of the latest post.
    """

    def __init__(self, current: Callable[[], Course], listed: pl.Series) -> None:
        self._current, self._listed = current, listed
        self._lock = threading.Lock()
        self._warnings: dict[tuple[str | None, str | None], _Kept[EarlyWarning]] = {}
        self._practice: WeakKeyDictionary[Catalogue, _Kept[list[str]]] = WeakKeyDictionary()

    def warning(self, post: int, assignment: str | None, cohort: str | None) -> EarlyWarning:
        key = assignment, cohort
        with self._lock:
            kept = self._warnings.pop(key, None)
            if kept is None or not kept.holds_at(post):
                course = self._course()
                found = early_warning(course, assignment=assignment, cohort=cohort, grade=False)
                kept = _keep(found, post, course)
            self._warnings[key] = kept
            if len(self._warnings) > WARNINGS_KEPT:
                del self._warnings[next(iter(self._warnings))]
        return kept.answer

    def practice_problems(self, post: int, catalogue: Catalogue) -> list[str] | None:
        """None where every problem is open for practice."""
        if not catalogue.assignments:
            return None
        kept = self._practice.get(catalogue)
        if kept is None or not kept.holds_at(post):
            course = self._course().with_catalogue(catalogue)
            kept = self._practice[catalogue] = _keep(practice_problems(course), post, course)
        return kept.answer

    def _course(self) -> Course:
        """Students who are known only from posts count as members of the last cohort."""
        course = self._current()
        if not (cohorts := cohorts_of(course)):
            return course
        is_listed = pl.col("student").is_in(self._listed.implode())
        cohort = pl.when(is_listed).then("cohort").otherwise(pl.lit(cohorts[-1]))
        students = course.students.with_columns(cohort=cohort)
        return replace(course, students=students, inherited=course.catalogue)
