"""Grading all of a course's submissions afresh."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading.agreement import Grading
from passcast.grading.languages import LANGUAGES
from passcast.grading.notes import notes_on
from passcast.grading.programs import outcomes_of
from passcast.grading.record import as_recorded, with_results
from passcast.grading.suite_lookup import programs_to_run, with_suites
from passcast.terms import named


def grade(course: Course, *, cluster: str | None = None) -> Grading:
    """Run every submission that can be run, and compare the results with what was recorded."""
    recorded = with_ids(as_recorded(course))
    fresh, notes = fresh_results(recorded, recorded.submissions, cluster)
    if fresh.is_empty() and notes:
        raise UserError(" ".join(["Nothing could be graded.", *notes]))
    if fresh.is_empty():
        raise UserError(
            f"Nothing can be graded. That takes submissions with code, a language "
            f"({', '.join(LANGUAGES)}) in submissions or problems, and tests with `expected` "
            "or test files."
        )
    return Grading(with_results(recorded, fresh), recorded, fresh, tuple(notes))


def fresh_results(
    course: Course, submissions: pl.DataFrame, cluster: str | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """Results and notes for `course.submissions`, given with the code of those that are to run.

    A problem that this machine cannot grade is named in the notes, and does not stop the rest.
    """
    programs = programs_to_run(course, submissions)
    with suppress(UserError):
        return _results(course, programs, cluster)
    found, notes, stopped = [_results(course, programs.clear(), None)[0]], [], defaultdict(list)
    for (problem, _), own in programs.partition_by("problem", "language", as_dict=True).items():
        try:
            results, more = _results(course, own, cluster)
        except UserError as error:
            stopped[str(error)].append(str(problem))
        else:
            found.append(results)
            notes += more
    return pl.concat(found), notes + [
        f"The submissions to {named(own, 'problem')} were not graded. {cause}"
        for cause, own in stopped.items()
    ]


def _results(
    course: Course, programs: pl.DataFrame, cluster: str | None
) -> tuple[pl.DataFrame, list[str]]:
    outcomes = outcomes_of(course, with_suites(course, programs), cluster)
    ids = course.submissions["submission"].gather(outcomes.results["program"])
    return outcomes.results.select(ids, "test", "verdict", "actual", "message"), notes_on(outcomes)


def with_ids(course: Course) -> Course:
    """Results refer to submissions by id, which a log without results need not have."""
    ids = course.submissions["submission"]
    if not ids.has_nulls():
        return course
    numbered = pl.format("row-{}", pl.int_range(1, pl.len() + 1))
    return replace(course, submissions=course.submissions.with_columns(ids.fill_null(numbered)))
