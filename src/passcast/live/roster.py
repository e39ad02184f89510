"""Quick look-ups in a large course, so that one request never scans it."""

from dataclasses import replace

import polars as pl

from passcast.course import Course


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
        return replace(
            course,
            submissions=course.submissions[self._submissions.get(student, slice(0))],
            results=course.results[self._results.get(student, slice(0))],
            students=listed
            if listed.height
            else listed.clear(1).with_columns(student=pl.lit(student)),
        )

    def owner_of(self, submission: str) -> str | None:
        place = self._owners["submission"].search_sorted(submission)
        if place < self._owners.height and self._owners.item(place, "submission") == submission:
            return str(self._owners.item(place, "student"))
        return None


def _rows_by_student(table: pl.DataFrame) -> dict[str, pl.Series]:
    groups = table.select("student").with_row_index().group_by("student").agg("index")
    return dict(zip(groups["student"], groups["index"], strict=True))
