"""The bugs that a report shows: a card for each group, and the mistakes that recur."""

from dataclasses import dataclass, field

import polars as pl

from passcast.insights import BugGroup, bug_chances, exposures
from passcast.insights.bugs import grouped, own_mistakes, recurring_mistakes
from passcast.insights.diagnoses import affordable, diagnose
from passcast.report.expected_bugs import LikelyBugs, expected_bugs
from passcast.report.problems import with_test_values
from passcast.situation import Situation

CARDS_A_PROBLEM = 5
MOST_RECURRING = 6


@dataclass(frozen=True)
class BugCard:
    bug: BugGroup
    size: int
    tests: pl.DataFrame
    """See `insights.exposures` and `problems.with_test_values`."""
    students: list[str]
    """Those of the class who are in the group."""
    submissions: list[int]
    """Their programs' rows in `course.submissions`, which the page can open."""
    expected: float | None
    """How many of those who have yet to begin are expected to make it."""


@dataclass(frozen=True)
class Bugs:
    cards: list[BugCard]
    recurring: pl.DataFrame
    """The class's own: see `insights.bugs.recurring_mistakes`, here with the number who make it."""
    habits: pl.DataFrame
    """See `insights.bugs.own_mistakes`."""
    passed_over: int
    """How many earlier problems were left out to save time."""
    likely: dict[str, LikelyBugs] = field(default_factory=dict)
    """By problem, for the students' pages. The copy for sharing has none."""


def find_bugs(situation: Situation, problems: list[str], forecasts: pl.DataFrame) -> Bugs:
    """The cards group every cohort's programs. What recurs is the class's alone."""
    course, in_class = situation.course, set(situation.students)
    chosen = affordable(course, situation.problems, problems)
    diagnoses = diagnose(course, chosen)
    groups = grouped(course, diagnoses, CARDS_A_PROBLEM)
    ahead = forecasts.clear() if situation.looking_back else forecasts.drop_nulls("probability")
    cards = []
    for bug, tests in zip(groups, exposures(course, groups), strict=True):
        members = [pair for pair in zip(bug.students, bug.rows, strict=True) if pair[0] in in_class]
        chances = bug_chances([bug], ahead.filter(problem=bug.problem))["chance"]
        is_forecast = chances.len() > 0 and bug.category != "symptom"
        tests = tests.drop("input", "expected", "hidden").with_columns(problem=pl.lit(bug.problem))
        cards.append(
            BugCard(
                bug=bug,
                size=len(bug.students),
                tests=with_test_values(tests, course),
                students=[student for student, _ in members],
                submissions=[row for _, row in members],
                expected=float(chances.sum()) if is_forecast else None,
            )
        )
    own = diagnoses.filter(pl.col("student").is_in(situation.students))
    recurring = recurring_mistakes(own).with_columns(size=pl.col("students").list.len())
    recurring = recurring.filter(pl.col("size") > 1).head(MOST_RECURRING)
    passed_over = len(problems) - len(chosen)
    return Bugs(
        cards, recurring, own_mistakes(own), passed_over, expected_bugs(situation, diagnoses)
    )
