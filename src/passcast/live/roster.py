"""Quick look-ups in a large course, so that one request never scans it."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from passcast.course import Course
from passcast.course.spellings import folded


class Roster:
    def __init__(self, course: Course) -> None:
        self.course = course
        owners = course.submissions.select("submission", "student")
        self._owners = owners.drop_nulls().sort("submission")
        results = course.results.select("submission").join(
            self._owners, on="submission", how="left", maintain_order="left"
        )
        self._submissions = _rows_by_student(owners)
        self._results = _rows_by_student(results)
        self._students = _rows_by_student(course.students)

    def course_of(self, student: str) -> Course:
        """As `Course.of_students`, but a new student is listed too."""
        course = self.course
        listed = course.students[self._students.get(student, slice(0))]
        if listed.is_empty():
            listed = listed.clear(1).with_columns(student=pl.lit(student))
        return replace(
            course,
            submissions=course.submissions[self._submissions.get(student, slice(0))],
            results=course.results[self._results.get(student, slice(0))],
            students=listed,
            inherited=course.catalogue,
        )

    def owner_of(self, submission: str) -> str | None:
        place = self._owners["submission"].search_sorted(submission)
        if place < self._owners.height and self._owners.item(place, "submission") == submission:
            return str(self._owners.item(place, "student"))
        return None


class Spellings:
    """Known ids, to which another spelling leads: `ADA` is `ada`, unless `Ada` is known too."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._known: set[str] = set()
        self._by_folded: dict[str, list[str]] = {}
        self.add(ids)

    def __contains__(self, spelling: str) -> bool:
        return spelling in self._known

    def add(self, ids: Iterable[str]) -> None:
        new = [one for one in dict.fromkeys(ids) if one not in self._known]
        self._known.update(new)
        for spelling, key in zip(new, folded(pl.Series(new, dtype=pl.String)), strict=True):
            self._by_folded.setdefault(key, []).append(spelling)

    def as_known(self, typed: str) -> str:
        if typed in self._known:
            return typed
        spellings = self._by_folded.get(folded(pl.Series([typed])).item(), [])
        return spellings[0] if len(spellings) == 1 else typed


def _rows_by_student(table: pl.DataFrame) -> dict[str, pl.Series]:
    groups = table.select("student").with_row_index().group_by("student").agg("index")
    return dict(zip(groups["student"], groups["index"], strict=True))
