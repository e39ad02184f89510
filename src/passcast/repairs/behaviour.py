"""Naming a mistake by what the program does on the tests and probes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from rapidfuzz.distance import Indel

from passcast.grading import Result
from passcast.repairs.cases import InputCase, cases_of, failing_cases
from passcast.repairs.findings import Finding
from passcast.repairs.inputs import literals
from passcast.repairs.judge import PROBE, Judge
from passcast.repairs.mistakes import Mistake, Mistakes
from passcast.repairs.program import ParsedProgram

FEWEST_ALIKE = 3
"""How many answers must be wrong in one way, or right, before anything is said of them all."""
FEWEST_MENDED = 3
"""Any change may mend a test or two by luck, unless those are half of all that fail."""
CHARACTERS_COMPARED = 2000
CASE_KIND = "handles one kind of input wrongly"
"""A hint says only this of a case of one problem, whose values may be those of hidden tests."""
CONSTANT_KIND = "gives the same answer, whatever the input"

_QUOTABLE = re.compile(r"[^`\n]{1,12}")
_LINE = re.compile(r"\(line (\d+)\)")
_ITEM = re.compile(r"""\([^()]*\)|"[^"]*"|'[^']*'|[^\s,()\[\]{}]+""")
_WORD = re.compile(r"(?<![%\\\w])[^\W\d]{3,}")
_TRUTHS = {"true", "false"}


class Behaviour:
    """What the failures of a program on one problem say about its mistakes."""

    def __init__(self, judge: Judge, mistakes: Mistakes, accepted: Sequence[ParsedProgram]) -> None:
        self.judge, self.mistakes, self.accepted = judge, mistakes, accepted

    @cached_property
    def cases(self) -> list[InputCase]:
        judge = self.judge
        return cases_of(judge.inputs, judge.is_code, judge.entry, self.accepted)

    def is_on_empty_input(self, failure: Result | None) -> bool:
        return failure is not None and any(failure.test in case.members for case in self._empty)

    def of_empty_input(self, failures: Sequence[Result]) -> Finding | None:
        """The mistake of a program with these failures, if their inputs are all empty."""
        failed = {failure.test for failure in failures}
        for case in self._empty if failed else ():
            if failed <= case.members and len(self._tried(failed) - case.members) >= FEWEST_ALIKE:
                return self._with_test(self._of_case(case, failures), failures)
        return None

    def crashes(self, failures: Sequence[Result]) -> list[Finding]:
        """A finding for each way in which the program fails to give an answer."""
        crashed = [failure for failure in failures if not self._answers(failure)]
        if any(map(_is_test, crashed)) and (empty := self.of_empty_input(crashed)):
            return [empty]
        by_cause: dict[str, list[Result]] = {}
        for failure in filter(_is_test, crashed):
            if mistake := self._cause(failure):
                by_cause.setdefault(mistake.key, []).append(failure)
        found = []
        for key, own in by_cause.items():
            lines = map(int, _LINE.findall(own[0].message or "")[-1:])
            found.append(self._with_test(Finding.of(self.mistakes[key], [], lines), own))
        return found

    def wrong_answers(self, failures: Sequence[Result]) -> list[Finding]:
        """What the wrong answers have in common, or else the inputs that get them."""
        wrong = [failure for failure in failures if self._answers(failure)]
        if not any(map(_is_test, wrong)):
            return []
        failed = {failure.test for failure in wrong}
        answered = self._tried(failed) - {failure.test for failure in failures} | failed
        if constant := self._constant_answer(wrong, answered - failed):
            return [constant]
        if keys := self.spacing(wrong) or self._likeness(wrong, answered != failed):
            return [Finding.of(self.mistakes[key], []) for key in keys]
        if cases := failing_cases(self.cases, failed, answered):
            found = []
            for case in cases:
                own = [failure for failure in wrong if failure.test in case.members]
                found.append(self._with_test(self._of_case(case, own), own))
            return [finding for finding in found if finding.test]
        if self.judge.sorted_tests and self.judge.sorted_tests <= answered - failed:
            return [Finding.of(self.mistakes["unordered-input"], [])]
        return []

    def spacing(self, failures: Sequence[Result]) -> list[str]:
        """The keys of the slips in the output, if all of it is right but for its white space."""
        pairs = self._answer_pairs(failures)
        is_alike = all("".join(one.split()) == "".join(two.split()) != "" for one, two in pairs)
        if self.judge.is_code or not is_alike or any(f.verdict != "wrong" for f in failures):
            return []
        slips = Counter(slip for pair in pairs for slip in _spacing_slips(*pair))
        return [slip for slip, count in slips.items() if 2 * count >= len(pairs)] or [*slips][:1]

    def is_better(self, new: Sequence[Result], old: Sequence[Result], by_output: bool) -> bool:
        """Whether a change breaks no test, and mends some, ends a crash, or mends some output."""
        if not {failure.test for failure in new} <= {failure.test for failure in old}:
            return False
        crashed, had_crashed = ({f.test for f in own if not self._answers(f)} for own in (new, old))
        if not crashed <= had_crashed:
            return False
        mended = len(old) - len(new)
        if mended >= min(FEWEST_MENDED, len(old) / 2) or crashed < had_crashed:
            return True
        still_prints = all(failure.actual for failure in new)
        return by_output and still_prints and self._distance(new) < self._distance(old)

    def has_unexpected_words(self, text: str) -> bool:
        """Whether the text has a word that is in no expected answer, where those are known."""
        expected = " ".join(filter(None, self.judge.expected.values())).casefold()
        words = _WORD.findall(text.casefold())
        return bool(expected) and any(word not in expected for word in words)

    def _tried(self, failed: set[str]) -> set[str]:
        """The tests and probes of the functions that the failed ones call."""
        if self.judge.column != "call":
            return set(self.judge.positions)
        called = {t: self.judge.inputs.get(t, "").partition("(")[0] for t in self.judge.positions}
        failing = {called.get(test) for test in failed}
        return {test for test, function in called.items() if function in failing} | failed

    @cached_property
    def _empty(self) -> list[InputCase]:
        return [case for case in self.cases if case.is_empty]

    def _with_test(self, finding: Finding, failures: Sequence[Result]) -> Finding:
        tests = [failure.test for failure in failures if _is_test(failure)]
        simplest = min(tests, key=lambda test: len(self.judge.inputs.get(test, "")), default=None)
        return replace(finding, test=simplest)

    def _of_case(self, case: InputCase, failures: Sequence[Result]) -> Finding:
        if case.key:
            return Finding.of(self.mistakes[case.key], [])
        *others, last = case.conditions
        conditions = f"{', '.join(others)} and {last}" if others else last
        answer = _only_answer(failure.actual for failure in failures)
        if answer and answer.lower() in _TRUTHS:
            return _of_problem(f"wrongly returns `{answer}` where {conditions}", CASE_KIND)
        return _of_problem(f"mishandles the case where {conditions}", CASE_KIND)

    def _constant_answer(self, wrong: Sequence[Result], passed: set[str]) -> Finding | None:
        answers = [*(f.actual for f in wrong), *map(self.judge.expected.get, passed)]
        if len(wrong) < FEWEST_ALIKE or not all(self.judge.expected.get(f.test) for f in wrong):
            return None
        if not self.judge.is_code and not any((answer or "").strip() for answer in answers):
            return Finding.of(self.mistakes["no-output"], [])
        if answer := _only_answer(answers):
            verb = "returns" if self.judge.is_code else "prints"
            return _of_problem(f"{verb} `{answer}` for every input that was tried", CONSTANT_KIND)
        return None

    def _answers(self, failure: Result) -> bool:
        return failure.verdict == "wrong" and not (self.judge.is_code and failure.actual == "None")

    def _cause(self, failure: Result) -> Mistake | None:
        """The mistake that ends a test without an answer, where the way it ends tells."""
        if failure.verdict == "error":
            return self.mistakes.for_crash(failure.message or "")
        key = {"timeout": "endless-loop", "wrong": "missing-return"}.get(failure.verdict)
        return self.mistakes[key] if key else None

    def _likeness(self, wrong: Sequence[Result], has_passed: bool) -> list[str]:
        """The key of what holds between every wrong answer and the right one."""
        pairs = self._answer_pairs(wrong)
        if len(pairs) < FEWEST_ALIKE:
            return []
        is_output = not self.judge.is_code and all(actual.strip() for actual, _ in pairs)
        if is_output and all(_stops_early(*pair) for pair in pairs):
            return ["output-incomplete"]
        if not has_passed and all({*map(str.lower, pair)} == _TRUTHS for pair in pairs):
            return ["opposite-answer"]
        items = [(_ITEM.findall(actual), _ITEM.findall(expected)) for actual, expected in pairs]
        if not all(own != right and sorted(own) == sorted(right) for own, right in items):
            return []
        if all(own == right[::-1] for own, right in items):
            return ["reversed-result"]
        return [] if self._is_about_order else ["wrong-order"]

    @cached_property
    def _is_about_order(self) -> bool:
        """Whether each answer has as many values as its input, so that order is the whole task."""
        judge = self.judge
        return all(
            len(literals(text, judge.is_code))
            == len(literals(judge.expected[test] or "", judge.is_code))
            for test, text in judge.inputs.items()
        )

    def _answer_pairs(self, failures: Sequence[Result]) -> list[tuple[str, str]]:
        """For each, what the program gave and what was expected."""
        return [(f.actual or "", self.judge.expected.get(f.test) or "") for f in failures]

    def _distance(self, failures: Sequence[Result]) -> int:
        return sum(
            Indel.distance(actual[:CHARACTERS_COMPARED], expected[:CHARACTERS_COMPARED])
            for actual, expected in self._answer_pairs(failures)
        )


def _is_test(failure: Result) -> bool:
    """A probe alone names no bug: it may lie outside the problem, and no one can be shown it."""
    return not failure.test.startswith(PROBE)


def _of_problem(heading: str, kind: str) -> Finding:
    return Finding([], f"case: {heading}", heading, "case", kind)


def _only_answer(answers: Iterable[str | None]) -> str | None:
    """The answer, if they are all the same, and it is short enough for a heading."""
    first, *others = {(answer or "").strip() for answer in answers}
    return first if not others and _QUOTABLE.fullmatch(first) else None


def _stops_early(actual: str, expected: str) -> bool:
    own, right = actual.split(), expected.split()
    return len(own) < len(right) and own == right[: len(own)]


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
