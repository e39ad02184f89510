"""Everything that a report says, as data."""

from dataclasses import dataclass

import polars as pl

from passcast.level import Level
from passcast.report.advice import Advice
from passcast.report.bug_cards import Bugs
from passcast.report.mastery import ClassMastery
from passcast.report.new_tests import NewTests
from passcast.report.notes import Note
from passcast.report.scores import Backtest
from passcast.report.simulated_mistakes import SimulatedMistake
from passcast.situation import spoken_name
from passcast.terms import Chance


@dataclass(frozen=True)
class Heading:
    """What the report is about. It names no student."""

    title: str | None
    cohort: str | None
    assignment: str | None
    looking_back: bool
    """Whether most of the class has begun the problems, which are then forecast from before."""
    list_looks_ahead: bool
    """Whether the list is for the assignment after these problems, which the course lacks."""
    ranked_by: Chance
    simulated: bool
    given_method: str | None
    """The method of the user's model, if the forecasts come from one."""

    @property
    def subject(self) -> str:
        """The report's problems, as they are named in a sentence."""
        return "these problems" if self.assignment is None else spoken_name(self.assignment)


@dataclass(frozen=True)
class ListSummary:
    """What the early warning says of its list as a whole. It names no student."""

    question: str
    """What falling behind means here."""
    by_count: bool
    """Whether a plain count of solved problems orders the list, having done better."""
    record: pl.DataFrame
    """See `EarlyWarning.judged`."""
    changes: list[str]
    """How the list before the last assignment turned out; empty if there was none."""
    findings: list[str]
    """What the record says, in sentences."""
    exam: str | None


@dataclass(frozen=True, repr=False)
class Contents:
    heading: Heading
    shareable: bool
    notes: list[Note]
    students: pl.DataFrame
    """The class, in the order in which to offer help; see `students.py` for the columns."""
    list_summary: ListSummary | None
    """None where one of the two chances ranks the list."""
    advice: list[Advice]
    backtests: list[Backtest]
    problems: pl.DataFrame
    """See `problems.examined_problems`."""
    items: pl.DataFrame
    """The report's problems and tests: `forecasts.class_means`, with the tests' values."""
    level: Level | None
    """The class's pass rates with their ranges; None where nothing is forecast."""
    forecasts: pl.DataFrame
    """See `forecasts.forecast_class`."""
    bugs: Bugs
    simulated_mistakes: dict[str, list[SimulatedMistake]]
    """For those of the report's problems that hardly anyone has tried."""
    new_tests: NewTests
    submissions: pl.DataFrame
    """The programs that the bug cards and the new tests link to; see `students.submissions`."""
    audit: pl.DataFrame
    """`insights.audit`, with the tests' values."""
    unaudited: int
    """How many of the course's problems the audit does not cover."""
    mastery: ClassMastery
    history: pl.DataFrame
    """See `students.histories`."""
