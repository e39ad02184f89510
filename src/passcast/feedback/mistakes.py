"""What went wrong in a student's latest try at an unsolved problem, from visible tests alone."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import polars as pl

from passcast.course import Course
from passcast.course.schema import IS_VISIBLE
from passcast.insights import Hint, HintBook
from passcast.insights.bugs import own_mistakes
from passcast.insights.diagnoses import affordable, bugs_in, first_programs
from passcast.insights.hints import ONE_INPUT
from passcast.syntax import with_languages

MOST_PROBLEMS = 3
MOST_TESTS = 3
"""A sheet shows so many failed tests of each of so many problems, the latest first."""
MOST_HABITS = 2
LONGEST_TEXT = 400

Row = dict[str, Any]


@dataclass(frozen=True)
class FailedAttempt:
    """A student's latest attempt at a problem that they have not solved."""

    attempt: Row
    """The row of `Course.attempts`."""
    visible: int
    """How many visible tests have a result."""
    shown: list[Row]
    """The few of the hint's failed tests that the sheet spells out."""
    hint: Hint


def mistakes(course: Course, work: pl.DataFrame) -> dict[str, list[FailedAttempt]]:
    """By student, from their rows of `Course.attempts`."""
    latest = (
        work.filter(~pl.col("passed").any().over("student", "problem"))
        .unique(["student", "problem"], keep="last", maintain_order=True)
        .reverse()
        .filter(pl.int_range(pl.len()).over("student") < MOST_PROBLEMS)
    )
    visible = (
        latest.select("submission", "problem")
        .join(course.results.select("submission", "test"), on="submission")
        .join(course.tests.filter(IS_VISIBLE), on=["problem", "test"], how="semi")
    )
    counts = Counter(visible["submission"])
    found = defaultdict(list)
    hints = HintBook(course).hints(latest, course.results)
    for attempt, hint in zip(with_languages(latest, course).to_dicts(), hints, strict=True):
        shown = [
            {name: _shortened(text) for name, text in test.items()}
            for test in _first_distinct(hint.tests)
        ]
        found[attempt["student"]].append(
            FailedAttempt(attempt, counts[attempt["submission"]], shown, hint)
        )
    return found


def habits(course: Course, work: pl.DataFrame) -> dict[str, list[Row]]:
    """By student: the heading and problems of each mistake that they made on several problems."""
    tried = course.problems.join(work, on="problem", how="semi", maintain_order="left")
    latest = pl.col("problem").is_in(affordable(course, [], tried["problem"].to_list()))
    bugs = bugs_in(course, first_programs(work.filter(latest)))
    repeated = own_mistakes(_without_hidden_inputs(course, bugs))
    return repeated.filter(pl.int_range(pl.len()).over("student") < MOST_HABITS).rows_by_key(
        "student", named=True
    )


def _without_hidden_inputs(course: Course, bugs: pl.DataFrame) -> pl.DataFrame:
    """Leaves out the bugs whose headings might spell out a hidden test that the program fails."""
    telling = (
        bugs.filter(pl.col("key").is_in(ONE_INPUT))
        .select("row", "key", "problem", test="failed")
        .explode("test")
        .join(course.tests.filter(~IS_VISIBLE), on=["problem", "test"], how="semi")
    )
    return bugs.join(telling, on=["row", "key"], how="anti", maintain_order="left")


def _first_distinct(failures: list[Row]) -> list[Row]:
    """Where a crash fails many tests with one message, it stands once."""
    distinct: dict[str, Row] = {}
    for failure in failures:
        is_crash = failure["verdict"] != "wrong" and failure["message"]
        distinct.setdefault(failure["message"] if is_crash else failure["test"], failure)
    return list(distinct.values())[:MOST_TESTS]


def _shortened(text: str | None) -> str | None:
    """A long text without its middle, as an error's cause may stand at either end."""
    half = LONGEST_TEXT // 2
    return f"{text[:half]}\n[...]\n{text[-half:]}" if text and len(text) > LONGEST_TEXT else text
