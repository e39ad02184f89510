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
from passcast.live.store import Store
from passcast.situation import cohorts_of
from passcast.warning import EarlyWarning, early_warning

SECONDS_KEPT = 60
LARGE = 100_000
"""In a course with more submissions, an answer outlasts any new post for `SECONDS_KEPT`."""
WARNINGS_KEPT = 8


class _Kept(NamedTuple):
    warning: EarlyWarning
    post: int
    expires: float


class _Practice(NamedTuple):
    problems: list[str]
    catalogue: Catalogue
    begun: pl.DataFrame | None
    """student and problem, for each step when they were chosen. None in a large course."""
    post: int
    """The latest that is known to leave them as they are."""
    expires: float


class Classroom:
    """`current` gives the whole course as it stands, and `listed` the students before any post."""

    def __init__(self, store: Store, current: Callable[[], Course], listed: pl.Series) -> None:
        self._store, self._current, self._listed = store, current, listed
        self._lock = threading.Lock()
        self._warnings: dict[tuple[str | None, str | None], _Kept] = {}
        self._practice: _Practice | None = None

    def warning(self, assignment: str | None, cohort: str | None) -> EarlyWarning:
        post, key = self._latest_post(), (assignment, cohort)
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
        kept, post = self._practice, self._latest_post()
        if kept is None or kept.catalogue is not catalogue or self._is_stale(kept):
            course = self._course().with_catalogue(catalogue)
            problems, expires = practice_problems(course), time.monotonic() + SECONDS_KEPT
            is_large = course.submissions.height > LARGE
            begun = None if is_large else course.steps["student", "problem"]
            kept = _Practice(problems, catalogue, begun, post, expires)
        self._practice = kept._replace(post=post)
        return kept.problems

    def _is_stale(self, kept: _Practice) -> bool:
        """With age, or when a student begins a closed problem, which may open its assignment."""
        if time.monotonic() > kept.expires:
            return True
        if kept.begun is None:
            return False
        with self._store.transaction():
            posted = self._store.since(kept.post).get("submissions")
        if posted is None:
            return False
        closed = posted.filter(~pl.col("problem").is_in(kept.problems))
        return closed.join(kept.begun, on=["student", "problem"], how="anti").height > 0

    def _latest_post(self) -> int:
        with self._store.transaction():
            return self._store.latest()

    def _course(self) -> Course:
        """Students who are known only from posts count as members of the last cohort."""
        course = self._current()
        if not (cohorts := cohorts_of(course)):
            return course
        is_listed = pl.col("student").is_in(self._listed.implode())
        cohort = pl.when(is_listed).then("cohort").otherwise(pl.lit(cohorts[-1]))
        students = course.students.with_columns(cohort=cohort)
        return replace(course, students=students, inherited=course.catalogue)
