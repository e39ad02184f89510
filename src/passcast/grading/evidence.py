"""What a course knows about the programs of each problem, in each language."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from passcast.course import Course
from passcast.grading.suite import Program
from passcast.grading.suite_lookup import programs_to_run
from passcast.terms import Verdict


class Recorded(NamedTuple):
    """What the course's own grader made of a program."""

    verdict: Verdict
    credit: float
    passed_tests: dict[str, bool]  # empty where only the whole is on record


@dataclass(frozen=True)
class Evidence:
    record: dict[Program, Recorded] = field(default_factory=dict)
    """A program that was submitted more than once has its best outcome."""
    correct: list[Program] = field(default_factory=list)
    """The solution, then the programs on record as passing."""
    unrecorded: list[Program] = field(default_factory=list)


def evidence_in(course: Course) -> defaultdict[tuple[str, str], Evidence]:
    found: defaultdict[tuple[str, str], Evidence] = defaultdict(Evidence)
    solutions = programs_to_run(course, course.problems.select("problem", code="solution"))
    for _, problem, language, *cells in solutions.rows():
        found[problem, language].correct.append(Program(*cells))
    outcomes = _outcomes_by_row(course)
    for row, problem, language, *cells in programs_to_run(course, course.submissions).rows():
        evidence, program, outcome = found[problem, language], Program(*cells), outcomes.get(row)
        if not outcome:
            evidence.unrecorded.append(program)
        elif program not in evidence.record or outcome.credit > evidence.record[program].credit:
            evidence.record[program] = outcome
            if outcome.verdict == "pass":
                evidence.correct.append(program)
    return found


def _outcomes_by_row(course: Course) -> dict[int, Recorded]:
    by_test: dict[str, dict[str, bool]] = {}
    for submission, test, verdict in course.results.select("submission", "test", "verdict").rows():
        by_test.setdefault(submission, {})[test] = verdict == "pass"
    attempts = course.attempts.select("row", "submission", "verdict", "credit")
    return {
        row: Recorded(verdict, credit, by_test.get(submission, {}))
        for row, submission, verdict, credit in attempts.rows()
    }
