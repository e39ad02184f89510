"""Naming a mistake by what the program does on the tests and probes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from rapidfuzz.distance import Indel

from passcast.grading import Result
from passcast.repairs.cases import Case, cases_of, failing_cases
from passcast.repairs.findings import Finding
from passcast.repairs.judge import Judge
from passcast.repairs.mistakes import Mistakes
from passcast.repairs.program import ParsedProgram

FEWEST_ALIKE = 3
"""How many answers must be wrong in one way, or right, before anything is said of them all."""
CHARACTERS_COMPARED = 2000
CASE_KIND = "handles one kind of input wrongly"
"""A hint says only this of a case of one problem, whose values may be those of hidden tests."""

_LINE = re.compile(r"\(line (\d+)\)")
_ITEM = re.compile(r"""\([^()]*\)|"[^"]*"|'[^']*'|[^\s,()\[\]{}]+""")
_TRUTHS = {"true", "false"}


class Behaviour:
    """What the failures of a program on one problem say about its mistakes."""

    def __init__(self, judge: Judge, mistakes: Mistakes, accepted: Sequence[ParsedProgram]) -> None:
        self.judge, self.mistakes, self.accepted = judge, mistakes, accepted

    @cached_property
    def cases(self) -> list[Case]:
        judge = self.judge
        return cases_of(judge.inputs, judge.is_code, judge.entry, self.accepted)

    def is_on_empty_input(self, failure: Result | None) -> bool:
        return failure is not None and any(failure.test in case.members for case in self._empty)

    def of_empty_input(self, failures: Sequence[Result]) -> Finding | None:
        """The mistake of a program with these failures, if their inputs are all empty."""
        failed = {failure.test for failure in failures}
        for case in self._empty:
            if (
                failed
                and failed <= case.members
                and len(self._tried - case.members) >= FEWEST_ALIKE
            ):
                return self._of_case(case)
        return None

    def crashes(self, failures: Sequence[Result]) -> list[Finding]:
        """A finding for each way in which the program fails to give an answer."""
        by_key: dict[str, list[Result]] = {}
        for failure in failures:
            if key := self._crash_key(failure):
                by_key.setdefault(key, []).append(failure)
        found = []
        for key, own in by_key.items():
            lines = _LINE.findall(own[0].message or "")[-1:]
            crash = Finding.of(self.mistakes[key], [], map(int, lines))
            found.append(self.of_empty_input(own) or crash)
        return found

    def wrong_answers(self, failures: Sequence[Result]) -> list[Finding]:
        """What the wrong answers have in common, or else the inputs that get them."""
        wrong = [f for f in failures if f.verdict == "wrong" and not self._crash_key(f)]
        failed = {failure.test for failure in wrong}
        answered = self._tried - {failure.test for failure in failures} | failed
        pairs = [(f.actual or "", self.judge.expected.get(f.test) or "") for f in wrong]
        if not wrong:
            return []
        if empty := self.of_empty_input(wrong):
            return [empty]
        if keys := self.spacing(wrong) or self._likeness(pairs, answered - failed):
            return [Finding.of(self.mistakes[key], []) for key in keys]
        if self.judge.sorted_tests and self.judge.sorted_tests <= answered - failed:
            return [Finding.of(self.mistakes["unordered-input"], [])]
        return [self._of_case(case) for case in failing_cases(self.cases, failed, answered)]

    def spacing(self, failures: Sequence[Result]) -> list[str]:
        """The keys of the slips in the output, if all of it is right but for its white space."""
        pairs = [(f.actual or "", self.judge.expected.get(f.test) or "") for f in failures]
        is_alike = all("".join(one.split()) == "".join(two.split()) != "" for one, two in pairs)
        if self.judge.is_code or not is_alike or any(f.verdict != "wrong" for f in failures):
            return []
        slips = Counter(slip for pair in pairs for slip in _spacing_slips(*pair))
        return [slip for slip, count in slips.items() if 2 * count >= len(pairs)] or [*slips][:1]

    def is_better(self, new: Sequence[Result], old: Sequence[Result], by_output: bool) -> bool:
        """Whether a change breaks no test, and mends some, ends a crash, or mends some output."""
        if not {failure.test for failure in new} <= {failure.test for failure in old}:
            return False
        if any(failure.verdict == "compile_error" for failure in (*new, *old)):
            return False
        if len(new) < len(old) or self._crash_count(new) < self._crash_count(old):
            return True
        return by_output and self._distance(new) < self._distance(old)

    @cached_property
    def _tried(self) -> set[str]:
        return set(self.judge.positions)

    @cached_property
    def _empty(self) -> list[Case]:
        return [case for case in self.cases if (case.key or "").startswith("empty")]

    def _of_case(self, case: Case) -> Finding:
        if case.key:
            return Finding.of(self.mistakes[case.key], [])
        conditions = " and ".join(case.conditions)
        heading = f"mishandles the case where {conditions}"
        return Finding([], f"case: {conditions}", heading, "case", CASE_KIND)

    def _crash_key(self, failure: Result) -> str | None:
        if failure.verdict == "timeout":
            return "endless-loop"
        if failure.verdict == "wrong":
            return "missing-return" if self.judge.is_code and failure.actual == "None" else None
        mistake = failure.verdict == "error" and self.mistakes.for_crash(failure.message or "")
        return mistake.key if mistake else None

    def _crash_count(self, failures: Sequence[Result]) -> int:
        return sum(failure.verdict != "wrong" or failure.actual == "None" for failure in failures)

    def _distance(self, failures: Sequence[Result]) -> int:
        return sum(
            Indel.distance(
                (failure.actual or "")[:CHARACTERS_COMPARED],
                (self.judge.expected.get(failure.test) or "")[:CHARACTERS_COMPARED],
            )
            for failure in failures
        )

    def _likeness(self, pairs: list[tuple[str, str]], passed: set[str]) -> list[str]:
        """The key of what holds between every wrong answer and the right one."""
        if len(pairs) < FEWEST_ALIKE or not all(expected for _, expected in pairs):
            return []
        given = {actual.strip() for actual, _ in pairs}
        given |= {(self.judge.expected.get(test) or "").strip() for test in passed}
        if given == {""}:
            return [] if self.judge.is_code else ["no-output"]
        if len(given) == 1:
            return ["constant-answer"]
        if not passed and {answer.lower() for answer in given} == _TRUTHS:
            return ["opposite-answer"]
        items = [(_ITEM.findall(actual), _ITEM.findall(expected)) for actual, expected in pairs]
        if all(own != right and sorted(own) == sorted(right) for own, right in items):
            is_reversed = all(own == right[::-1] for own, right in items)
            return ["reversed-result" if is_reversed else "wrong-order"]
        return []


def _spacing_slips(actual: str, expected: str) -> Iterator[str]:
    """The keys of the ways in which two texts differ that have the same visible characters."""
    line_end = re.compile(r"[ \t]+$", re.MULTILINE)
    if line_end.search(actual) and not line_end.search(expected):
        yield "format-trailing-space"
        actual = line_end.sub("", actual)
    if actual.count("\n") != expected.count("\n"):
        is_short = actual.count("\n") < expected.count("\n")
        yield "format-line-break" if is_short else "format-extra-break"
    elif ("\t" in actual) != ("\t" in expected):
        yield "format-tabs"
    elif actual != expected:
        yield "format-spacing"
