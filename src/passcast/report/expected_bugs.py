"""The bugs that a student's page expects, should their first submission fail.

They are the student's own only where a backtest on this course finds that better. Otherwise
everyone gets the class's ranking.
"""

from dataclasses import dataclass, field

import polars as pl

from passcast.insights.bug_forecast import (
    TOP,
    Failures,
    backtest,
    beats_the_class,
    class_chances,
    likeliest,
    personal_chances,
    simulated_bugs,
)
from passcast.report.forecasts import untried_queries
from passcast.report.models import IS_WHOLE
from passcast.situation import Situation

SMALLEST_CHANCE = 0.02
"""A bug that is less likely than this is not worth a line."""


@dataclass(frozen=True)
class BugBacktest:
    """How often one of the bugs shown was a failing program's own."""

    failures: int
    personal: float | None
    for_class: float | None
    is_personal: bool
    """Whether the personal forecast did clearly better, and so is the one shown."""


@dataclass(frozen=True)
class LikelyBug:
    heading: str
    chance: float
    """Given that the submission fails."""
    made: int = 0
    """On how many earlier problems the student made it."""


@dataclass(frozen=True)
class LikelyBugs:
    """The likeliest bugs of one problem."""

    is_new: bool
    is_simulated: bool
    backtest: BugBacktest
    for_class: list[LikelyBug]
    personal: dict[str, list[LikelyBug]] = field(default_factory=dict)
    """By student. One who has never failed has the class's."""


def expected_bugs(situation: Situation, diagnoses: pl.DataFrame) -> dict[str, LikelyBugs]:
    """For each of the report's problems that has any, from what was known before it."""
    before, problems = situation.before, situation.problems
    failures = Failures.of(before, diagnoses)
    simulated = simulated_bugs(before, failures, problems)
    chances = class_chances(failures, [*problems, *failures.programs["problem"]], simulated)
    with_record = sorted(set(situation.students).intersection(failures.programs["student"]))
    queries = untried_queries(before, with_record, problems).filter(IS_WHOLE)

    backtests: dict[bool, BugBacktest] = {}
    found = {}
    for problem in problems:
        ranked = likeliest(chances.filter(problem=problem), "chance", TOP, ["problem"])
        if not (for_class := _worth_showing(ranked["heading", "chance"])):
            continue
        is_new = failures.are_few(problem)
        if is_new not in backtests:
            backtests[is_new] = _backtest(failures, is_new)
        personal = {}
        if backtests[is_new].is_personal:
            personal = _personal(chances, failures, queries.filter(problem=problem))
        is_simulated = problem in simulated["problem"]
        found[problem] = LikelyBugs(is_new, is_simulated, backtests[is_new], for_class, personal)
    return found


def _backtest(failures: Failures, as_new: bool) -> BugBacktest:
    hits = backtest(failures, as_new)
    personal, for_class = hits.select("personal", "for_class").mean().row(0)
    return BugBacktest(hits.height, personal, for_class, beats_the_class(hits))


def _personal(
    chances: pl.DataFrame, failures: Failures, queries: pl.DataFrame
) -> dict[str, list[LikelyBug]]:
    ranked = likeliest(personal_chances(chances, failures, queries), "personal", TOP, ["student"])
    return {
        student: _worth_showing(bugs.select("heading", chance="personal", made="made"))
        for (student,), bugs in ranked.group_by("student")
    }


def _worth_showing(bugs: pl.DataFrame) -> list[LikelyBug]:
    return [LikelyBug(**bug) for bug in bugs.to_dicts() if bug["chance"] >= SMALLEST_CHANCE]
