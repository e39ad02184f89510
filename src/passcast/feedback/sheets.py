"""A student's sheet. It holds nothing of a rank, a forecast, a classmate or a hidden test."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from passcast.feedback.mistakes import FailedAttempt, Row, habits, mistakes
from passcast.feedback.practice import Planner, Practice
from passcast.insights.past_work import tried
from passcast.insights.practice import practice_problems
from passcast.situation import Situation

MOST_ASSIGNMENTS = 12


@dataclass(frozen=True)
class Progress:
    assignment: str
    problems: int
    tried: int
    solved: int


@dataclass(frozen=True)
class Sheet:
    student: str
    name: str | None
    email: str | None
    tried: int
    solved: int
    progress: list[Progress]
    """On the latest assignments."""
    mistakes: list[FailedAttempt]
    habits: list[Row]
    practice: Practice


def sheets(situation: Situation, students: list[str]) -> Iterator[Sheet]:
    """Work on an assignment that the class has not done yet is left out."""
    course = situation.course
    is_open = pl.col("problem").is_in(practice_problems(course, situation.cohort))
    is_theirs = is_open & pl.col("student").is_in(students)
    assigned = course.problems.filter(pl.col("assignment").is_in(situation.done))
    assignments = assigned.group_by("assignment", maintain_order=True).agg("problem")
    latest = assignments.tail(MOST_ASSIGNMENTS).rows()
    planner = Planner(course, assigned["problem"].to_list(), _optional_problems(situation))
    work = tried(course).filter(is_theirs).rows_by_key("student", named=True)
    failing = mistakes(course, course.attempts.filter(is_theirs))
    repeated = habits(course, course.attempts.filter(is_theirs))
    roster = course.students.filter(pl.col("student").is_in(students))
    for student, name, email in roster.select("student", "name", "email").iter_rows():
        own, wrong = work.get(student, []), failing.get(student, [])
        yield Sheet(
            student=student,
            name=name,
            email=email,
            tried=len(own),
            solved=sum(row["solved"] for row in own),
            progress=[_progress(title, problems, own) for title, problems in latest],
            mistakes=wrong,
            habits=repeated.get(student, []),
            practice=planner.practice(own, wrong),
        )


def _progress(assignment: str, problems: list[str], work: list[Row]) -> Progress:
    outcomes = [row["solved"] for row in work if row["problem"] in problems]
    return Progress(assignment, len(problems), len(outcomes), sum(outcomes))


def _optional_problems(situation: Situation) -> list[str]:
    """Those in no assignment, the most solved first.

    In a course without assignments, any that is coming or that nobody has solved may be graded.
    """
    course = situation.course
    solvers = course.steps.filter("solved").group_by("problem").agg(pl.n_unique("student"))
    optional = course.problems.filter(pl.col("assignment").is_null()).join(
        solvers, on="problem", how="left", maintain_order="left"
    )
    if not course.assignments:
        optional = optional.drop_nulls("student").filter(
            ~pl.col("problem").is_in(situation.problems)
        )
    ordered = optional.sort("student", descending=True, nulls_last=True, maintain_order=True)
    return ordered["problem"].to_list()
