"""The tests that a report suggests. A search takes seconds, so only a few problems get one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading.grades import with_ids
from passcast.insights.diagnoses import runnable_problems
from passcast.progress import track
from passcast.report.problems import titles
from passcast.simulation import ClassMistakes
from passcast.situation import Situation
from passcast.suggestions import (
    Findings,
    Pasting,
    Suggestion,
    TestStore,
    find_tests,
    ready_to_paste,
)
from passcast.syntax import with_languages

WORK_BY_LANGUAGE = {"python": 2, "java": 4, "c": 6, "cpp": 12}
"""Roughly the CPU seconds of one search. It is half that where nobody has passed the problem."""
MOST_WORK = 12
MOST_WORK_WITH_OTHERS = 8
"""Other problems than the report's own are searched only while the total stays within this."""
_CAUGHT = {"submission": pl.String, "student": pl.String, "row": pl.Int64}


@dataclass(frozen=True)
class NewTests:
    findings: dict[str, Findings] = field(default_factory=dict)
    """By problem, for those that were searched."""
    pastings: dict[str, Pasting] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    of_class: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_CAUGHT))
    """The class's own submissions that a new test catches, with their rows in the course."""
    refusals: list[str] = field(default_factory=list)
    """Why some problems could not be searched."""
    passed_over: int = 0
    """How many were left out to save time."""

    def authors_of(self, test: Suggestion) -> pl.DataFrame:
        """The rows of `of_class` that the test catches, the latest of each student."""
        caught = self.of_class.filter(pl.col("submission").is_in(test.submissions))
        return caught.unique("student", keep="last", maintain_order=True)


def find_new_tests(
    situation: Situation, mistakes: Mapping[str, ClassMistakes], store: TestStore, seed: int
) -> NewTests:
    """For the report's own problems, and then for the others from the last back.

    `mistakes` has the class's for each problem that must go by simulated attempts.
    """
    work = _work_by_problem(situation.course)
    if not work:
        return NewTests()
    course = with_ids(situation.course)
    in_turn = dict.fromkeys([*situation.problems, *reversed(course.problems["problem"].to_list())])
    chosen, total = [], 0.0
    for problem in filter(work.__contains__, in_turn):
        total += work[problem]
        if total <= (MOST_WORK if problem in situation.problems else MOST_WORK_WITH_OTHERS):
            chosen.append(problem)

    findings, refusals = {}, []
    for problem in track(chosen, "Searching for tests to add"):
        try:
            findings[problem] = find_tests(course, problem, mistakes.get(problem), seed=seed)
        except UserError as error:
            refusals.append(str(error))
    pastings = {
        problem: ready_to_paste(found.tests, course, store)
        for problem, found in findings.items()
        if found.suggestions
    }
    caught = course.attempts.filter(
        pl.col("submission").is_in(
            [it for own in findings.values() for it in own.caught_submissions]
        ),
        pl.col("student").is_in(situation.students),
    )
    return NewTests(
        findings=findings,
        pastings=pastings,
        titles=dict(titles(course).filter(pl.col("problem").is_in(chosen)).rows()),
        of_class=caught.select(*_CAUGHT),
        refusals=refusals,
        passed_over=len(work) - len(chosen),
    )


def _work_by_problem(course: Course) -> dict[str, float]:
    """For the problems that have a right program, and tests that can be run here."""
    tested = runnable_problems(course)
    accepted = course.attempts.filter("passed").select("problem", "language", "code", share=1.0)
    solutions = course.problems.select("problem", "language", code="solution", share=0.5)
    right = (
        pl.concat([accepted, solutions])
        .filter(pl.col("code").is_not_null(), pl.col("problem").is_in(tested))
        .unique("problem", keep="first")
    )
    programs = with_languages(right, course).drop_nulls("language")["problem", "language", "share"]
    return {
        problem: WORK_BY_LANGUAGE[language] * share for problem, language, share in programs.rows()
    }
