"""A student's passing program in the place of a teacher's solution, for measuring."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random

import polars as pl

from passcast.course import Course


def with_stand_in_solutions(course: Course, students: Iterable[str], seed: int = 0) -> Course:
    """The course, where each problem without a solution has a passing program of these students.

    The program is drawn by lot from those that passed in the fewest attempts. One that took many
    has been patched to fit the tests, and would give away which of them are hard.
    """
    lacking = course.problems.filter(pl.col("solution").is_null())
    passing = (
        course.attempts.with_columns(earlier=pl.int_range(pl.len()).over("student", "problem"))
        .filter("passed", pl.col("code").is_not_null(), pl.col("student").is_in(list(students)))
        .join(lacking.select("problem", usual="language"), on="problem", maintain_order="left")
    )
    if passing.is_empty():
        return course
    lots = [Random(f"{seed} {s} {p}").random() for s, p in passing["student", "problem"].rows()]
    in_other_language = (pl.col("language") != pl.col("usual")).fill_null(False)
    chosen = (
        passing.with_columns(lot=pl.Series(lots))
        .sort(in_other_language, "earlier", "lot", maintain_order=True)
        .unique("problem", keep="first")
        .select("problem", solution="code", language=pl.coalesce("usual", "language"))
    )
    return replace(course, problems=course.problems.update(chosen, on="problem"))
