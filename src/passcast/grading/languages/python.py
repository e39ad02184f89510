"""Python, in forks of a warm interpreter.

Each program gets a process of its own. Its tests share that process, each with a new module, if
it uses nothing that could carry over from one test to the next. Otherwise each test gets one.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, groupby
from pathlib import PurePosixPath

from passcast.grading.languages.interface import (
    BUILD_SECONDS,
    LONGEST_SECONDS,
    Case,
    Execution,
    Language,
    Task,
)
from passcast.grading.sandbox.environment import Environment
from passcast.grading.sandbox.processes import HARNESS, OUT_OF_MEMORY, Run, Supervisor, supervisor
from passcast.grading.suite import Limit, Program

LONE_NAME = "main.py"
SLOW_IMPORTS = ("numpy", "pandas")
"""Loaded once for a batch of programs that use them, and so not once a test."""

_RUNNER = ("fork", "python_runner")
_STATELESS = (
    "math|collections|itertools|functools|heapq|bisect|operator|string|re|copy|random|typing"
)
_CARRIES_OVER = re.compile(
    rf"""\bfrom\s+(?!(?:{_STATELESS})\b)[\w.]+\s+import\b
    | (?:^|[;:])[ \t]*import\s+(?!(?:{_STATELESS})[ \t]*(?:\#.*)?\r?$)
    | \b(?:{_STATELESS}|Counter|OrderedDict)\.\w+\s*=(?!=)
    | \b(?:open|exec|eval|setattr|delattr|vars|globals)\s*\(
    | __(?:import|builtins|dict|class|globals|subclasses|del)__""",
    re.VERBOSE | re.MULTILINE,
)
_DEFINITION = re.compile(r"^(?:def|class)\s+(\w+)|^(\w+)\s*=", re.MULTILINE)
_IMPORT = re.compile(r"^\s*(?:from|import)\s.*", re.MULTILINE)

_Work = list[tuple[str, list[int]]]  # source files, each with the numbers of its cases


class Python(Language):
    batch_size = 64
    groups_variants = True
    least = Limit(0.25, 50_000)
    most = Limit(LONGEST_SECONDS, 20_000_000)
    trivial_program = "pass"

    def tool(self, environment: Environment) -> PurePosixPath:
        return environment.python

    def run(self, programs: Sequence[Program], task: Task) -> Iterator[Iterable[Execution]]:
        texts = [task.setup, *(program.code for program in programs)]
        slow = [name for name in SLOW_IMPORTS if any(name in text for text in texts)]
        runner = [HARNESS / "python_runner.py"]
        tests = "\n".join([task.setup, *(case.call or "" for case in task.cases)])
        may_share = not _CARRIES_OVER.search(tests) and not any(case.files for case in task.cases)
        shares = [may_share and is_self_contained(program) for program in programs]
        with supervisor(task.environment, harness=runner, preload=["python_runner", *slow]) as box:
            groups = _by_owner(compress(programs, shares))
            shared = (found for group in groups for found in _run_together(box, group, task))
            for program, it_shares in zip(programs, shares, strict=True):
                yield next(shared) if it_shares else _run_apart(box, program, task)

    def setup_fault(self, task: Task) -> str | None:
        return self.trivial_fault(task, task.setup)


def _by_owner(programs: Iterable[Program]) -> Iterator[list[str]]:
    """The code of each run of programs that have one owner."""
    for owner, group in groupby(programs, lambda program: program.owner):
        codes = [program.code for program in group]
        yield from ([code] for code in codes) if owner is None else [codes]


def is_self_contained(program: Program) -> bool:
    """Whether one of its tests cannot disturb the next. Other programs never depend on this."""
    alone = not program.data_files and len(program.sources(LONE_NAME)) == 1
    return alone and not _CARRIES_OVER.search(program.code)


def _run_together(
    sandbox: Supervisor, sources: Sequence[str], task: Task
) -> list[Iterable[Execution]]:
    """All the tests in one process. If that dies, a new one goes on after the test that did it."""
    count = len(task.cases)
    lines: list[bytes | Execution] = []
    while (done := len(lines)) < len(sources) * count:
        first, case = divmod(done, count)
        work = [(source, list(range(count))) for source in sources[first:]]
        work[0] = (sources[first], list(range(case, count)))
        waiting = len(sources) * count - done
        request = _request(work, task.cases, task, LONE_NAME, alone=False)
        run = sandbox.run(
            _RUNNER, request, task.limit.seconds, memory=task.memory, laps=waiting, returns=True
        )
        finished = run.result.split(b"\n")[:-1][:waiting]
        lines += finished
        # Only a test that dies in a new process has itself to blame for the memory or the output.
        if len(finished) < waiting and (not finished or run.failure == "timeout"):
            lines.append(_died(run))
            if task.until_failure:
                lines += [b"null"] * (-len(lines) % count)
    return [
        (line if isinstance(line, Execution) else _read(line) for line in lines[n : n + count])
        for n in range(0, len(lines), count)
    ]


def _run_apart(sandbox: Supervisor, program: Program, task: Task) -> Iterator[Execution]:
    sources = program.sources(LONE_NAME)
    files = program.files(LONE_NAME) if len(sources) > 1 else program.data()
    for case in task.cases:
        path = _main_file(sources, case.call)
        run = sandbox.run(
            _RUNNER,
            _request([(sources[path], [0])], [case._replace(stdin="")], task, path, alone=True),
            task.limit.seconds,
            case.stdin.encode(),
            files=files | dict(case.files),
            memory=task.memory,
            returns=bool(case.call),
        )
        printed = b"" if case.call else run.output
        if run.result and not run.failure:
            yield _read(run.result, printed)._replace(seconds=run.seconds)
        elif run.failure or case.call:
            yield _died(run)._replace(printed=printed.decode(errors="replace"))
        else:  # it left through os._exit(0)
            yield Execution(printed=printed.decode(errors="replace"), seconds=run.seconds)


def _main_file(sources: Mapping[str, str], call: str | None) -> str:
    """The file that defines most of what a call names, else the one that starts the program."""
    named = set(re.findall(r"\w+", call or ""))

    def rank(path: str) -> tuple[object, ...]:
        stem, code = PurePosixPath(path).stem, sources[path]
        defined = {name for names in _DEFINITION.findall(code) for name in names}
        others = "\n".join(text for other, text in sources.items() if other != path)
        imported = stem == "__init__" or stem in re.findall(
            r"\w+", " ".join(_IMPORT.findall(others))
        )
        is_test = stem.startswith("test") or stem.endswith("_test")
        return (
            path.endswith(".py"),
            len(named & defined),
            stem in ("main", "__main__"),
            not is_test,
            not imported,
            "__main__" in code,
            "input(" in code or "stdin" in code,
        )

    return max(sources, key=rank)


def _request(work: _Work, cases: Sequence[Case], task: Task, path: str, *, alone: bool) -> bytes:
    request = {
        "work": work,
        "cases": [(case.stdin, case.call, case.needs_printed, case.arguments) for case in cases],
        "path": path,
        "alone": alone,
        "entry": task.entry,
        "setup": task.setup,
        "until_failure": task.until_failure,
        "memory": task.memory,
        "steps": task.limit.steps,
    }
    return json.dumps(request).encode()


def _died(run: Run) -> Execution:
    message = run.message or "The program exited without a result."
    return Execution(run.failure or "error", message, seconds=run.seconds, status=run.status)


def _read(line: bytes, printed: bytes = b"") -> Execution:
    """One of the runner's reports. The program could have written it, so nothing is trusted."""
    try:
        report = json.loads(line.decode())
        printed = report["printed"].encode() if "printed" in report else printed
        failure = report.get("failure")
        if failure not in (None, "error", "timeout", "memory", "compile_error"):
            raise ValueError(failure)
        return Execution(
            failure,
            OUT_OF_MEMORY if failure == "memory" else _text(report.get("message", "")),
            printed.decode(errors="replace"),
            _text(report["value"]) if "value" in report else None,
            [_text(name) for name in report.get("raised", ())],
            min(abs(float(report.get("seconds", 0))), BUILD_SECONDS),
            min(int(report.get("steps", 0)), 1 << 62),
            int(report.get("status", 0)),
            _without(report["prompts"], printed) if report.get("prompts") else None,
        )
    except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError):
        return Execution("error", "The program overwrote its own result.")


def _text(value: str) -> str:
    return value.encode(errors="backslashreplace").decode()  # lone surrogates cannot be stored


def _without(spans: Sequence[tuple[int, int]], printed: bytes) -> str:
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(printed)]
    kept = b"".join(printed[start:end] for start, end in zip(starts, ends, strict=True))
    return kept.decode(errors="replace")


LANGUAGE = Python()
