"""Tests that are rows of the `tests` table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, cast

from passcast.errors import UserError
from passcast.grading.checkers import Checker
from passcast.grading.comparison import STRICTEST, Comparison
from passcast.grading.judge import Expectation, clip, judge
from passcast.grading.languages import LANGUAGES
from passcast.grading.languages.interface import Case, Execution, Task
from passcast.grading.suite import Limit, Program, Result, Suite
from passcast.grading.toolchains import toolchain_digest
from passcast.syntax import Language, parses

# Where only the first failure is wanted, this many tests are tried first, on a batch of this size.
# Most programs fail one of them, and the rest of their tests need not even be compiled.
SCREENING_TESTS = 4
FEWEST_SCREENED = 10

Row = dict[str, Any]


@dataclass(frozen=True)
class TableSuite(Suite):
    task: Task
    names: tuple[str, ...]
    expected: tuple[Expectation, ...]
    rule: Comparison | Checker | None
    """None leaves it to be chosen from the course's record."""
    keeps_output: bool = False
    """Whether a pass has an `actual` too: the value or the output, whole."""

    @property
    def batch_size(self) -> int:
        return LANGUAGES[self.language].batch_size

    def tools(self) -> str:
        environment = self.task.environment
        names = [self.language, *([self.rule.language] if isinstance(self.rule, Checker) else [])]
        tools = [LANGUAGES[name].tool(environment) for name in names]
        return " ".join(toolchain_digest(environment, tool) for tool in tools)

    def with_inputs(self, inputs: Sequence[str]) -> "TableSuite":
        """A suite that expects nothing, and keeps the outputs, of inputs like this one's."""
        like = self.task.cases[0]
        column = "call" if like.call and not self.task.entry else "input"
        shown = "expected" if like.needs_value or not like.call else "prints"
        blank = dict.fromkeys(["input", "call", "expected", "prints"])
        cases = [case_of(blank | {column: text, shown: ""}, self.task.entry) for text in inputs]
        return replace(
            self,
            task=replace(self.task, cases=tuple(cases)),
            names=tuple(map(str, range(len(cases)))),
            expected=(Expectation(),) * len(cases),
            rule=self.rule if isinstance(self.rule, Comparison) else STRICTEST,
            keeps_output=True,
        )

    def run(
        self,
        programs: Sequence[Program],
        limit: Limit,
        tests: Sequence[str] | None = None,
        until_failure: bool = False,
    ) -> Iterable[list[Result]]:
        numbers = {name: number for number, name in enumerate(self.names)}
        chosen = [
            numbers[name] for name in (self.names if tests is None else tests) if name in numbers
        ]
        if not chosen:
            return [[] for _ in programs]
        is_worth_screening = len(chosen) > 2 * SCREENING_TESTS and len(programs) >= FEWEST_SCREENED
        if until_failure and is_worth_screening and LANGUAGES[self.language].builds_quickly:
            found = self._run(programs, limit, chosen[:SCREENING_TESTS], until_failure)
            left = [n for n, results in enumerate(found) if results[-1].may_pass]
            rest = [programs[n] for n in left]
            later = self._run(rest, limit, chosen[SCREENING_TESTS:], until_failure) if rest else []
            for n, results in zip(left, later, strict=True):
                found[n] += results
            return found
        return self._run(programs, limit, chosen, until_failure)

    def _run(
        self, programs: Sequence[Program], limit: Limit, chosen: list[int], until_failure: bool
    ) -> list[list[Result]]:
        # An exception that a test expects is no reason for the sandbox to stop.
        may_stop = until_failure and not any(self.expected[n].may_raise for n in chosen)
        cases = tuple(self.task.cases[n] for n in chosen)
        task = replace(self.task, cases=cases, limit=limit, until_failure=may_stop)
        found = [
            list(self._judged(zip(chosen, executions, strict=True), limit, until_failure))
            for executions in LANGUAGES[self.language].run(programs, task)
        ]
        if all(result.verdict in ("error", "compile_error") for own in found for result in own):
            _check_toolchain(self.problem, self.language, self.task)
        if not self.keeps_output:
            self._check_calls(chosen, found)
        return self._checked(found, self.rule) if isinstance(self.rule, Checker) else found

    def _check_calls(self, chosen: list[int], found: list[list[Result]]) -> None:
        """A test that is mistyped must not pass for the students' mistake."""
        for place, number in enumerate(chosen):
            call = self.task.cases[number].call
            results = [own[place] for own in found if place < len(own)]
            if call and results and all(map(_is_rejected, results)) and not self._parses(call):
                raise UserError(
                    f"tests, problem '{self.problem}', test '{self.names[number]}': its input or "
                    "call has a syntax error, such as a missing bracket or quote."
                )

    def _parses(self, call: str) -> bool:
        code = call if self.language == "python" else f"void test() {{\n{call}\n; }}"
        return parses(code, cast(Language, self.language))

    def _judged(
        self, executions: Iterable[tuple[int, Execution]], limit: Limit, until_failure: bool
    ) -> Iterator[Result]:
        language = LANGUAGES[self.language]
        for number, execution in executions:
            expected, rule = self.expected[number], self.rule
            is_checked = isinstance(rule, Checker)
            if isinstance(rule, Checker):
                expected, rule = Expectation(raises=expected.raises), STRICTEST
            result = judge(self.names[number], execution, expected, rule, language)
            if result.verdict == "timeout":
                result = result._replace(message=_overrun(result, limit))
            elif result.verdict == "pass" and (is_checked or self.keeps_output):
                printed = execution.printed
                if rule and rule.ignores_prompts and execution.unprompted is not None:
                    printed = execution.unprompted
                is_value = self.task.cases[number].needs_value
                result = result._replace(actual=execution.value if is_value else printed)
            yield result
            if until_failure and not result.may_pass:
                return

    def _checked(self, found: list[list[Result]], checker: Checker) -> list[list[Result]]:
        """Put the checker's verdict on each test that ran to its end."""
        questions = {
            (result.test, result.actual): None
            for results in found
            for result in results
            if result.verdict == "pass"
        }
        tests = dict(zip(self.names, zip(self.task.cases, self.expected, strict=True), strict=True))
        outputs = []
        for test, actual in questions:
            case, expected = tests[test]
            answer = expected.value or expected.printed or ""
            outputs.append((case.call or case.stdin, answer, actual or ""))
        rejections = dict(
            zip(questions, checker.rejections(outputs) if outputs else [], strict=True)
        )

        def decided(result: Result) -> Result:
            if result.verdict != "pass":
                return result
            if rejection := rejections[result.test, result.actual]:
                return result._replace(
                    verdict="wrong", actual=clip(result.actual or ""), message=rejection
                )
            return result._replace(actual=None)

        return [list(map(decided, results)) for results in found]


def _is_rejected(result: Result) -> bool:
    return result.verdict == "compile_error" or "SyntaxError" in (result.message or "")


@lru_cache(maxsize=256)
def _check_toolchain(problem: str, name: str, task: Task) -> None:
    """A mistake in the flags or the setup must not pass for the students' mistake."""
    language = LANGUAGES[name]
    opening = f"problems, problem '{problem}': not even an empty program runs."
    if fault := language.trivial_fault(task):
        tool = language.tool(task.environment)
        raise UserError(f"{opening} Check compile_flags and {tool}, which said:\n{fault}")
    if task.setup and (fault := language.setup_fault(task)):
        raise UserError(f"{opening} Check its setup, which ended with:\n{fault}")


def case_of(test: Row, entry: str | None) -> Case:
    given, call = ((test[name] or "").replace("\r\n", "\n") for name in ("input", "call"))
    if not call.strip() and not entry:
        return Case(given)
    if not call.strip():
        given, call = "", f"{entry}({given}\n)"
    return Case(given, call.strip(), test["expected"] is not None, test["prints"] is not None)


def _overrun(result: Result, limit: Limit) -> str:
    if limit.steps and result.steps > limit.steps:
        return f"The test ran past its limit of {limit.steps:,} steps."
    return f"The test ran past its limit of {limit.seconds:g} s."
