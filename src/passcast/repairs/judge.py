"""Judging candidates: on the problem's tests, and then on probes.

A probe is another input, whose answer the solution and the accepted programs agree on. A repair
that passes the tests by luck seldom passes the probes too.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import polars as pl

from passcast.course import Course
from passcast.grading import Result, Tester
from passcast.repairs import inputs

MOST_PROBES = 36
"""Whole programs get half as many, as each probe starts a process."""
VOTERS = 12
"""How many accepted programs are asked for the answers to probes."""
AGREEMENT = 0.8
"""The share of them that must give one answer."""
FEWEST_FOR_CONSENSUS = 4
NO_ANSWER = (None, "", "None")
PROBE = "probe\t"
"""The start of a probe's id."""

Owners = Mapping[str, int | None]
"""Programs, each with its owner for `Tester`: the number of its search, or None."""


class Outcome(NamedTuple):
    progress: int
    """How many tests passed before the first failure."""
    failure: Result | None
    failures: tuple[Result, ...] = ()
    """All of them, where every test was run."""

    @property
    def agrees(self) -> bool:
        return self.failure is None

    @property
    def passes(self) -> bool:
        return self.failure is None or self.failure.test.startswith(PROBE)

    @property
    def answers(self) -> bool:
        """Whether the program came to an answer, right or wrong."""
        failure = self.failure
        return failure is None or (failure.verdict == "wrong" and failure.actual not in NO_ANSWER)

    @property
    def compiles(self) -> bool:
        return self.failure is None or self.failure.verdict != "compile_error"


class Judge:
    def __init__(
        self, course: Course, tester: Tester, voters: Sequence[str], most_probes: int
    ) -> None:
        """`course` has one problem. `voters` are the accepted programs that answer the probes."""
        problem = course.problems.row(0, named=True)
        rows = course.tests.filter(pl.col("expected").is_not_null())
        column = "call" if rows["call"].is_not_null().any() else "input"
        self.tester, self.column = tester, column
        self.is_code = column == "call" or bool(problem["entry"])
        """Whether an input is code, and not standard input."""
        self.entry = problem["entry"].strip() if column == "input" and self.is_code else None
        self.inputs: dict[str, str] = dict(rows.drop_nulls(column).select("test", column).rows())
        self.expected: dict[str, str | None] = dict(course.tests.select("test", "expected").rows())
        self.has_consensus = len(voters) >= FEWEST_FOR_CONSENSUS
        self._wanted = min(most_probes, MOST_PROBES) // (1 if self.is_code else 2)

        probes: dict[str, str] = {}
        ordered: dict[str, str] = {}
        if self.inputs and voters and not problem["checker"]:
            probes, ordered = self._find_probes(list(self.inputs.values()), voters)
        added = {f"{PROBE}{n}": pair for n, pair in enumerate((probes | ordered).items())}
        if added:
            self.tester = tester.with_tests(added)
        self.inputs |= {test: text for test, (text, _) in added.items()}
        self.expected |= {test: answer for test, (_, answer) in added.items()}
        self.sorted_tests = {test for test, (text, _) in added.items() if text in ordered}
        """The tests with their values sorted, in a problem where their order does not matter."""
        self.positions = {test: position for position, test in enumerate(self.tester.tests)}
        self.has_probes = bool(probes)

    def outcomes(self, owners: Owners, data_files: str | None) -> list[Outcome]:
        """The outcome of each program, up to its first failure."""
        failures = self.tester.first_failures(
            list(owners), None, data_files, owners=list(owners.values())
        )
        return [Outcome(self._progress(failure), failure) for failure in failures]

    def whole_outcomes(self, owners: Owners, data_files: str | None) -> list[Outcome]:
        """The same, with every failure."""
        outcomes = []
        for results in self.tester.results(list(owners), data_files, owners=list(owners.values())):
            failures = tuple(result for result in results if result.verdict != "pass")
            first = failures[0] if failures else None
            outcomes.append(Outcome(self._progress(first), first, failures))
        return outcomes

    def _progress(self, failure: Result | None) -> int:
        return self.positions.get(failure.test, 0) if failure else len(self.positions)

    def _find_probes(
        self, given: list[str], voters: Sequence[str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Varied inputs with their answers; and, where order does not matter, sorted inputs."""
        varied = inputs.varied_inputs(given, self.is_code, 2 * self._wanted)
        ordered = [inputs.with_sorted_values(text, self.is_code) or "" for text in given]
        if not all(ordered) or max(len(inputs.literals(t, self.is_code)) for t in given) < 3:
            ordered = []
        asked = list(dict.fromkeys([*varied, *(given if ordered else ()), *ordered]))
        if not asked:
            return {}, {}
        by_input = zip(*self.tester.outputs(voters, asked, owners=range(len(voters))), strict=True)
        answers = {
            text: answer
            for text, results in zip(asked, by_input, strict=True)
            if (answer := _agreed_answer(results)) is not None
        }
        by_answer: dict[str, list[str]] = {}
        for text in varied:
            if text in answers:
                by_answer.setdefault(answers[text], []).append(text)
        in_turn = [text for text in chain(*zip_longest(*by_answer.values())) if text is not None]
        pairs = list(zip(given, ordered, strict=False))
        is_symmetric = sum(one != two for one, two in pairs) >= 2 and all(
            one in answers and answers[one] == answers.get(two) for one, two in pairs
        )
        return (
            {text: answers[text] for text in in_turn[: self._wanted]},
            {text: answers[text] for text in ordered} if is_symmetric else {},
        )


def _agreed_answer(results: Sequence[Result]) -> str | None:
    """The answer that enough of the programs give."""
    answers = [result.actual or "" if result.verdict == "pass" else None for result in results]
    answer, votes = Counter(answers).most_common(1)[0]
    return answer if votes >= AGREEMENT * len(answers) else None
