"""What the grader asks of a language."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from passcast.grading.sandbox.environment import Environment
from passcast.grading.sandbox.processes import MEMORY_BYTES, Run
from passcast.grading.suite import Limit, Program
from passcast.terms import Verdict

BUILD_SECONDS = 20.0
LONGEST_SECONDS = 5.0
"""Ends what passes no step, such as a library's own loop, where a problem has no time limit."""

_TOKEN = re.compile(r"""\"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[][(){};]""")


class Case(NamedTuple):
    """All that a sandbox is told about a test. What is expected of it is no part of that."""

    stdin: str = ""
    call: str | None = None  # without one, the program runs from its start
    needs_value: bool = False
    needs_printed: bool = True
    arguments: tuple[str, ...] = ()  # on the command line
    files: tuple[tuple[str, bytes], ...] = ()  # in the working folder, beside the program's own


@dataclass(frozen=True)
class Task:
    """All that a sandbox is told about a problem."""

    cases: tuple[Case, ...]
    limit: Limit = Limit(LONGEST_SECONDS)  # noqa: RUF009 (it is a tuple)
    entry: str | None = None
    setup: str = ""
    flags: tuple[str, ...] = ()
    memory: int = MEMORY_BYTES
    environment: Environment = Environment()  # noqa: RUF009 (it is frozen)
    until_failure: bool = False
    """Whether to stop at a program's first test that does not run to its end."""


class Execution(NamedTuple):
    """What a program did on one test."""

    failure: Verdict | None = None
    message: str = ""
    printed: str = ""
    value: str | None = None  # of the call, as a literal of the language
    raised: Sequence[str] = ()  # the class of an uncaught exception, and those that it extends
    seconds: float = 0.0
    steps: int = 0
    status: int | None = None  # of a program that exited with one
    unprompted: str | None = None  # `printed` without the prompts of Python's `input`


class Language(ABC):
    """A module in this package with a `LANGUAGE` adds the language of the module's name."""

    batch_size: int  # programs that make about a second's work
    builds_quickly = True  # whether to build a program twice, if that spares most of them tests
    groups_variants = False  # whether programs that have an owner run otherwise than alone
    least: Limit  # no derived limit is shorter
    most: Limit  # enough for a slow but correct program
    trivial_program: str  # if this fails, the fault is not the students'

    @abstractmethod
    def tool(self, environment: Environment) -> PurePosixPath:
        """The compiler or interpreter. Raises UserError if it is missing."""

    @abstractmethod
    def run(self, programs: Sequence[Program], task: Task) -> Iterator[Iterable[Execution]]:
        """For each program, an execution for each case. The caller may stop reading those."""

    @abstractmethod
    def setup_fault(self, task: Task) -> str | None:
        """Why the task's setup would fail with any program, where that is certain."""

    def trivial_fault(self, task: Task, setup: str = "") -> str | None:
        """Why the trivial program fails with the task's flags and this setup, if it does."""
        trial = Task((Case(),), setup=setup, flags=task.flags, environment=task.environment)
        [[execution]] = map(list, self.run([Program(self.trivial_program)], trial))
        return execution.failure and (execution.message or execution.failure)

    def as_python(self, literal: str) -> str:
        """A value of this language, respelled for `values.read_value`."""
        return literal


def not_compiled(message: str, task: Task) -> list[Execution]:
    execution = Execution("compile_error", message or "The compiler ran out of time.")
    return [execution] * len(task.cases)


def execution_of(run: Run, case: Case) -> Execution:
    """Reads the result that the C and Java harnesses write: names and texts, each ended by NUL."""
    fields = run.result.decode(errors="replace").split("\0")
    report = dict(zip(fields[::2], fields[1::2], strict=False))
    failure, message = run.failure, run.message
    if case.call and not failure and "value" not in report:
        failure, message = "error", "The program exited without a result."
    steps = report.get("steps", "")
    return Execution(
        "timeout" if "exhausted" in report else failure,
        message,
        run.output.decode(errors="replace") if case.needs_printed else "",
        report.get("value"),
        report.get("raised", "").split(),
        run.seconds,
        int(steps) if re.fullmatch(r"[0-9]{1,18}", steps) else 0,
        run.status,
    )


def split_call(call: str) -> tuple[str, str]:
    """A call in a language with semicolons, as its statements and the expression at its end."""
    call = call.strip().rstrip(";")
    depth = end = 0
    for token in _TOKEN.finditer(call):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        ends_block = token[0] == "}" and re.match(r"\s*\w", call[token.end() :])
        if depth == 0 and (token[0] == ";" or ends_block):
            end = token.end()
    return call[:end], call[end:].strip()
