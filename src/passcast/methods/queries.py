"""Building the queries that methods answer."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from passcast.course import Course
from passcast.course.ids import not_listed, problem_rows, spelled_as_listed
from passcast.errors import UserError
from passcast.progress import log

MOST_PAIRS = 30_000_000


def upcoming(
    course: Course,
    students: Iterable[str] | None = None,
    problems: Iterable[str] | None = None,
    per_test: bool = True,
) -> pl.DataFrame:
    """Queries from each student's whole history: for the named problems, or all untried ones."""
    who = _chosen(course.students["student"], students)
    what = _chosen(course.problems["problem"], problems)
    if who.len() * what.len() > MOST_PAIRS:
        raise UserError(
            f"{who.len():,} students by {what.len():,} problems is more than {MOST_PAIRS:,} "
            "forecasts. Choose some with --student or --problem."
        )
    start, stop = course.spans(who)
    pairs = every_pair(who, stop - start, what)
    if problems is None:
        pairs = pairs.join(
            course.steps, on=["student", "problem"], how="anti", maintain_order="left"
        )
    return with_tests(course, pairs) if per_test and course.tests.height else pairs


def every_pair(students: pl.Series, seen: ArrayLike, problems: pl.Series) -> pl.DataFrame:
    """Whole-problem queries: each student, after `seen` of their steps, on each problem."""
    student, problem = np.indices((students.len(), problems.len()), np.uint32).reshape(2, -1)
    columns = {
        "student": students[student],
        "problem": problems[problem],
        "test": pl.Series([None], dtype=pl.String).new_from_index(0, len(student)),
        "seen": np.asarray(seen, dtype=np.int64)[student],
    }
    return pl.DataFrame(columns)


def with_tests(course: Course, pairs: pl.DataFrame) -> pl.DataFrame:
    """Each row of student, problem and seen: first as a whole, then once for each test."""
    items = course.catalogue.items[problem_rows(course, pairs["problem"])]
    columns = [pairs["student"], pairs["problem"], items, pairs["seen"]]
    return pl.DataFrame(columns).explode("test")


def _chosen(listed: pl.Series, ids: Iterable[str] | None) -> pl.Series:
    if ids is None:
        return listed
    chosen, unknown = spelled_as_listed(ids, listed)
    for typed in unknown[:5]:
        log.warning("%s It is forecast as a new one.", not_listed(listed.name, typed, listed))
    return chosen
