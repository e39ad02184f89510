"""Hints in steps, from the repair of the student's own program.

The steps are a failing visible test, where to look, and the kind of mistake. The change itself is
given only on request. Nothing of a hidden test or of a classmate shows.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from passcast.course import Course
from passcast.course.ids import known
from passcast.course.schema import IS_VISIBLE, TEST_VALUES
from passcast.course.test_names import with_labels
from passcast.errors import UserError
from passcast.grading import grade_missing
from passcast.grading.grades import with_ids
from passcast.insights.bugs import UNWRITTEN, diff_of, simplest_first
from passcast.insights.diagnoses import repairs_of
from passcast.insights.evidence import failures_of, rerun_results
from passcast.insights.symptoms import advice_on
from passcast.syntax.names import Names

STEPS = 3
MOST_BUGS = 3
MOST_LINES = 6
ONE_INPUT = ("empty-list", "empty-string", "empty-input", "zero-input")
"""Mistakes whose names would spell out the input of a hidden test."""
EDGE_CASE = "does not handle an edge case of the input"
_QUOTED = re.compile(r"`([^`]*)`|(\d+)")
_VALUE = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+")
_LITERAL = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\b\d+(?:\.\d+)?""")
_EQUALITY = re.compile(r"==|\b(?:equals|strcmp|case)\b")
_EVERYDAY_VALUES = {"0", "1", "2"}

Row = dict[str, Any]


@dataclass(frozen=True)
class Hint:
    problem: str
    tests: list[dict[str, str | None]]
    """Step 1: the failed tests that may be shown, the simplest first, with what the program did."""
    hidden_tests: int
    """How many failed tests are left out."""
    lines: dict[int, str]
    """Step 2: the lines to look at, by their numbers from 1."""
    mistakes: list[str]
    """Step 3: the kinds of mistake that a repair has confirmed."""
    advice: str | None
    """Step 3 without a repair: what the failure's message suggests. Nothing was run for it."""
    was_run: bool
    """Whether a repair was looked for. That takes tests that can be run, and a sandbox."""
    diff: str | None = None
    """On request: the change that makes the program pass, if it can be shown."""
    patched: str | None = None
    """The program with that change."""


class HintBook:
    """Hints for one course, which is graded once. Keep it to ask for many."""

    def __init__(self, course: Course) -> None:
        self.course = grade_missing(course)

    def hints(
        self,
        attempts: pl.DataFrame,
        results: pl.DataFrame | None,
        *,
        steps: int = STEPS,
        show_change: bool = False,
        show_hidden: bool = False,
    ) -> list[Hint]:
        """For failing rows like those of `Course.attempts`, which the course need not hold.

        Without `results`, the programs are run.
        """
        if not 1 <= steps <= STEPS:
            raise UserError(f"A hint has 1 to {STEPS} steps.")
        needs_repair = steps > 1 or show_change
        programs = attempts.with_columns(code=pl.when(needs_repair).then("code"))
        found = repairs_of(self.course, programs).iter_rows(named=True)
        if results is None:
            results = rerun_results(self.course, attempts)
        failures = failures_of(self.course, attempts, results)
        hints = []
        for attempt, repair in zip(attempts.iter_rows(named=True), found, strict=True):
            own = failures.filter(pl.col("submission").is_in([attempt["submission"]]))
            whole = self._hint(attempt, own, repair, show_hidden)
            if show_change and self._may_show_change(attempt, repair, show_hidden):
                diff = diff_of(attempt["code"], repair["code"])
                whole = replace(whole, diff=diff, patched=repair["code"])
            if steps < 3:
                whole = replace(whole, mistakes=[], advice=None)
            hints.append(replace(whole, lines={}) if steps < 2 else whole)
        return hints

    def _hint(self, attempt: Row, failures: pl.DataFrame, repair: Row, show_hidden: bool) -> Hint:
        tests = simplest_first(with_labels(self.course.tests.filter(problem=attempt["problem"])))
        shown = (
            tests.filter(IS_VISIBLE | show_hidden)
            .select("test", "label", *TEST_VALUES)
            .join(
                failures["test", "verdict", "actual", "message"], on="test", maintain_order="left"
            )
            .to_dicts()
        )
        bugs = (repair["bugs"] or [])[:MOST_BUGS]
        text = (attempt["code"] or "").split("\n")
        numbers = {n for bug in bugs if bug["category"] not in UNWRITTEN for n in bug["lines"]}
        lines = {n: text[n - 1].rstrip() for n in sorted(numbers)[:MOST_LINES] if n <= len(text)}
        hidden_tests = failures.height - len(shown)
        public = self._public_values(attempt)
        kinds = [_kind(bug, public, fails_hidden=hidden_tests > 0) for bug in bugs]
        return Hint(
            problem=attempt["problem"],
            tests=shown,
            hidden_tests=hidden_tests,
            lines=lines,
            mistakes=list(dict.fromkeys(kinds)),
            advice=None if bugs else advice_on(attempt["verdict"], shown),
            was_run=repair["bugs"] is not None,
        )

    def _public_values(self, attempt: Row) -> set[str]:
        """The numbers and words that the student has seen or written."""
        tests = self.course.tests.filter(IS_VISIBLE, problem=attempt["problem"])
        statement = self.course.problems.filter(problem=attempt["problem"])["statement"]
        return _values(attempt["code"], *statement, *_texts(tests))

    def _may_show_change(self, attempt: Row, repair: Row, show_hidden: bool) -> bool:
        """A change may not bring in a classmate's name, or a value that only hidden tests have."""
        if not (repair["code"] and repair["bugs"]):
            return False
        if any(bug["rewrites"] for bug in repair["bugs"]):
            return False
        tests = self.course.tests.filter(problem=attempt["problem"])
        public = self._public_values(attempt)
        brought_in = _values(*_LITERAL.findall(repair["code"])) - public - _EVERYDAY_VALUES
        hidden = tests.clear() if show_hidden else tests.filter(~IS_VISIBLE)
        if _spells_out_a_test(diff_of(attempt["code"], repair["code"]), hidden):
            return False
        mentions = self._names.find(" ".join(sorted(brought_in)))
        is_named = any(mention.students != {attempt["student"]} for mention in mentions)
        return not is_named and brought_in.isdisjoint(_values(*_texts(hidden)))

    @cached_property
    def _names(self) -> Names:
        return Names(self.course.students)


def hint(
    course: Course,
    submission: str | None = None,
    *,
    student: str | None = None,
    problem: str | None = None,
    steps: int = STEPS,
    show_change: bool = False,
    show_hidden: bool = False,
) -> Hint:
    """A hint for the named submission, or for a student's latest failing program."""
    if submission is None and student is None:
        raise UserError("Name a submission, or a student.")
    asked = {} if submission is None else {"submission": submission}
    if student is not None:
        [asked["student"]] = known(course, "student", student)
    if problem is not None:
        [asked["problem"]] = known(course, "problem", problem)
    course = with_ids(course)
    problems = course.submissions.filter(**asked)["problem"]
    book = HintBook(course.where(pl.col("problem").is_in(problems.implode())))
    failing = book.course.attempts.filter(~pl.col("passed"), **asked).drop_nulls("code")
    if failing.is_empty():
        named = " and ".join(f"{column} '{value}'" for column, value in asked.items())
        raise UserError(f"The course has no failing program with {named}.")
    [found] = book.hints(
        failing.tail(1),
        book.course.results,
        steps=steps,
        show_change=show_change,
        show_hidden=show_hidden,
    )
    return found


def _kind(bug: Row, public: set[str], fails_hidden: bool) -> str:
    """As much of the bug's heading as tells nothing of the right code or of a hidden test."""
    if bug["key"] in ONE_INPUT and fails_hidden:
        return EDGE_CASE
    quoted = _values(*(text or number for text, number in _QUOTED.findall(bug["heading"])))
    names_case = bug["category"] == "case" and not fails_hidden and quoted <= public
    return str(bug["heading" if names_case else "kind"])


def _spells_out_a_test(diff: str, tests: pl.DataFrame) -> bool:
    """As `if n == 2: return 1` does, though each of its values alone would tell nothing."""
    added = [line for line in diff.split("\n") if line.startswith("+")]
    if not any(map(_EQUALITY.search, added)):
        return False
    written = _values(*added)
    return any(
        _values(given) and _values(given, answer) <= written
        for given, answer in tests.select(pl.coalesce("input", "call"), "expected").iter_rows()
    )


def _texts(tests: pl.DataFrame) -> list[str | None]:
    return [text for column in TEST_VALUES for text in tests[column]]


def _values(*texts: str | None) -> set[str]:
    """The numbers and words in the texts, without escapes or the formats of `printf`."""
    plain = re.sub(r"\\[a-z]|%[-+#0-9.]*[a-z]+", " ", "\n".join(filter(None, texts)).casefold())
    return {value.removesuffix(".0") for value in _VALUE.findall(plain)}
