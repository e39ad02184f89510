"""Grading on the way to other work. The grader is slow to load, so it is imported when needed."""

from dataclasses import replace

import polars as pl

from passcast.course import Course
from passcast.progress import log
from passcast.terms import counted, named


def grade_missing(course: Course) -> Course:
    """The course of `regrade`, whose notes go to the log."""
    from passcast.grading.regrades import regrade

    found = regrade(course)
    for note in found.notes:
        log.warning("%s", note)
    mention_ungraded(found.course)
    return found.course


def with_outcomes(course: Course) -> Course:
    """Add results for the programs that have no outcome at all, and for no others."""
    if _ungraded(course).is_empty():
        return course
    from passcast.grading.grades import with_ids

    course = with_ids(course)
    waiting = _ungraded(course)
    # The other programs for these problems show whether the tests agree with the record.
    graded = grade_missing(course.where(pl.col("problem").is_in(waiting["problem"].implode())))
    found = graded.results.join(waiting, on="submission", how="semi", maintain_order="left")
    return replace(course, results=pl.concat([course.results, found], how="diagonal"))


def mention_ungraded(course: Course) -> None:
    if (programs := _ungraded(course)).height:
        log.warning(
            "This leaves out %s without an outcome, for %s. 'passcast grade' can find an outcome "
            "if it has the problem's tests, the program's language and a sandbox.",
            counted(programs.height, "program"),
            named(programs["problem"], "problem"),
        )


def _ungraded(course: Course) -> pl.DataFrame:
    """The submissions that have code, but no verdict, score or results."""
    if course.submissions.height == course.attempts.height:
        return course.submissions.clear()
    has_outcome = pl.int_range(pl.len()).is_in(course.attempts["row"].implode())
    return course.submissions.filter(~has_outcome).drop_nulls("code")
