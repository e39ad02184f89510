"""Submissions without times, in a course where others have them.

They keep the place in which they were imported, by taking the time of the latest work before them.
The column `assumed_time` repeats that time, so that the next import can tell it from a real one.
"""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from passcast.course.times import times
from passcast.importers.extract import MADE_IN, Extract
from passcast.terms import counted, named

ASSUMED = "assumed_time"


def forget_assumed_times(extract: Extract) -> None:
    """Make a course's rows again as their sources have them. A time corrected by hand stays."""
    rows = extract.submissions
    if extract.is_course and ASSUMED in rows:
        is_real = pl.col("time").ne_missing(times(rows[ASSUMED], day_first=True))
        real_time = pl.when(is_real).then("time")
        extract.tables["submissions"] = rows.with_columns(time=real_time).drop(ASSUMED)


def with_assumed_times(rows: pl.DataFrame) -> pl.DataFrame:
    """The guide is a student's own work on the problem, else the cohort's, else the course's.

    A download or a mark is a student's last word on a problem, so it follows their timed attempts.
    """
    if rows["time"].count() in (0, rows.height):
        return rows
    time, moment = pl.col("time"), timedelta(seconds=1)
    after_own_attempts = time.max().over("student", "problem") + moment
    after_earlier_rows = time.cum_max().forward_fill()
    before_all = time.min() - moment
    nearest = pl.coalesce(after_earlier_rows, before_all)
    guesses = (after_own_attempts, nearest.over(MADE_IN), nearest)
    assumed = pl.when(time.is_null()).then(pl.coalesce(guesses))
    return rows.with_columns(
        time.fill_null(assumed), assumed.dt.to_string("iso:strict").alias(ASSUMED)
    )


def assumed_times_note(sources: Sequence[Extract], rows: pl.DataFrame) -> list[str]:
    """Said by each import that brings submissions to a course with such rows."""
    if ASSUMED not in rows or not any(source.submissions.height for source in sources):
        return []
    problems = rows.drop_nulls(ASSUMED)["problem"]
    return [
        "Without a time, and so placed in the order of importing: "
        f"{counted(problems.len(), 'submission')} to {named(problems, 'problem')}. If the work "
        "was done in another order, import it in that order into a new folder."
    ]
