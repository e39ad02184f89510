"""Students' past work, in the shapes that several insights read."""

import polars as pl

from passcast.course import Course
from passcast.syntax import with_languages


def tried(course: Course) -> pl.DataFrame:
    """One row per student and problem: first `step`, `passed` first time, `solved`, `attempts`."""
    return course.steps.group_by("student", "problem", maintain_order=True).agg(
        pl.col("step", "passed").first(), pl.col("solved").any(), pl.col("attempts").sum()
    )


def programs(course: Course, problem: str) -> pl.DataFrame:
    """A problem's attempts, by student and in order. `first` marks each student's first."""
    attempts = with_failures(course, course.attempts.filter(problem=problem))
    return attempts.with_columns(first=pl.col("student").is_first_distinct())


def with_failures(course: Course, attempts: pl.DataFrame) -> pl.DataFrame:
    """The attempts with their `language` and the columns of `failures`."""
    failed = failures(course.results.join(attempts, on="submission", how="semi"), "submission")
    attempts = attempts.join(failed, on="submission", how="left", maintain_order="left")
    return with_languages(attempts, course).with_columns(
        pl.col("failed", "how", "gave").fill_null([])
    )


def failures(results: pl.DataFrame, key: str) -> pl.DataFrame:
    """For each value of `key`, the tests that `failed`, `how`, and the values that they `gave`."""
    fails = pl.col("verdict") != "pass"
    lists = {"failed": "test", "how": "verdict", "gave": "actual"}
    return results.group_by(key).agg(pl.col(c).filter(fails).alias(n) for n, c in lists.items())
