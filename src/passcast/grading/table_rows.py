"""Reading a problem's row and the rows of its tests into a suite."""

import re
import shlex
from collections.abc import Sequence

import polars as pl

from passcast.course import cells
from passcast.errors import UserError
from passcast.grading.checkers import Checker
from passcast.grading.comparison import Comparison, read_comparison
from passcast.grading.judge import Expectation
from passcast.grading.languages.interface import Task
from passcast.grading.sandbox.environment import Environment
from passcast.grading.sandbox.processes import FILES_BYTES, MEMORY_BYTES
from passcast.grading.table_suite import Row, TableSuite, case_of

LEAST_MEMORY_MB = 64
INPUT_BYTES = FILES_BYTES * 3 // 4
"""Of one test. It leaves room for the program."""


def table_suite(problem: Row, tests: Sequence[Row], language: str) -> TableSuite | None:
    """The problem's rows of `tests` that can be run, if there are any."""
    where = f"problems, problem '{problem['problem']}'"
    entry = problem["entry"] and problem["entry"].strip()
    has_checker = bool((problem["checker"] or "").strip())
    outputs_are_known = has_checker or any(test["expected"] is not None for test in tests)
    expectations = {test["test"]: _expectation(test, entry, outputs_are_known) for test in tests}
    tests = [test for test in tests if expectations[test["test"]] is not None]
    if not tests:
        return None
    if entry and not entry.isidentifier():
        raise UserError(f"{where}: entry '{entry}' is not a function's name.")
    for test in tests:
        if len((test["input"] or "").encode()) > INPUT_BYTES:
            raise UserError(
                f"{where}, test '{test['test']}': the input is larger than {INPUT_BYTES >> 20} MB."
            )
    task = Task(
        tuple(case_of(test, entry) for test in tests),
        entry=entry,
        setup=(problem["setup"] or "").replace("\r\n", "\n"),
        flags=_words(problem["compile_flags"] or "", f"{where}: compile_flags"),
        memory=_memory(problem.get("memory_limit"), where),
        environment=Environment(problem["libraries"], problem["image"]),
    )
    expected = tuple(found for found in expectations.values() if found is not None)
    rule = _rule(problem, task.environment, where)
    if isinstance(rule, Comparison) and rule.match == "regex":
        _check_patterns(tests, where)
    names = tuple(test["test"] for test in tests)
    return TableSuite(problem["problem"], language, task, names, expected, rule)


def _expectation(test: Row, entry: str | None, outputs_are_known: bool) -> Expectation | None:
    """None for a test that cannot be run, such as one that is only a name.

    A table cannot tell an empty output from an unknown one. An input without an output expects
    nothing to be printed, if another test of the problem shows that outputs were recorded.
    """
    call, expected, prints = (test["call"] or "").strip(), test["expected"], test["prints"]
    raises = (test["raises"] or "").strip() or None
    if call or entry:
        found = Expectation(None if raises else expected and expected.strip(), prints, raises)
        return found if found != Expectation() or re.search(r"\bassert\b", call) else None
    printed = prints if expected is None else expected
    if printed is None and not raises:
        return Expectation(printed="") if outputs_are_known and test["input"] is not None else None
    return Expectation(None, printed, raises)


def _rule(problem: Row, environment: Environment, where: str) -> Comparison | Checker | None:
    text, code = (problem["comparison"] or "").strip(), problem["checker"] or ""
    if not text.lower().startswith("checker") and (text or not code.strip()):
        return read_comparison(text, where) if text else None
    if not code.strip():
        raise UserError(f"{where}: comparison asks for a checker, but the column checker is empty.")
    flags = _words(text, f"{where}: comparison")[1:]
    return Checker(problem["problem"], code, flags, environment)


def _check_patterns(tests: Sequence[Row], where: str) -> None:
    for test in tests:
        try:
            re.compile(test["prints"] or test["expected"] or "")
        except re.error as error:
            raise UserError(f"{where}, test '{test['test']}': not a regex ({error}).") from None


def _words(text: str, where: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text.replace("\0", " ")))
    except ValueError as error:
        raise UserError(f"{where} cannot be read. {error}.") from None


def _memory(cell: object, where: str) -> int:
    if cell is None or not str(cell).strip():
        return MEMORY_BYTES
    megabytes = cells.numbers(pl.Series([cell])).item()
    if megabytes is None or megabytes < LEAST_MEMORY_MB:
        raise UserError(f"{where}: memory_limit '{cell}' must be {LEAST_MEMORY_MB} (MB) or more.")
    return int(megabytes) << 20
