"""Running one untrusted process to its end, under the supervisor in `harness/`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

from passcast.grading.sandbox.environment import Confined, Environment
from passcast.grading.sandbox.interface import SCRATCH_BYTES
from passcast.grading.sandbox.worker import Worker, borrow
from passcast.terms import Verdict

HARNESS = Path(__file__).parents[1] / "harness"
MEMORY_BYTES = 512 << 20
FILES_BYTES = SCRATCH_BYTES // 2
"""Of a program, its files and a test's input together."""

PROGRAM = "/dev/fd/3"
"""A supervised process finds its program open as file 3, and file 4 open for a result."""

OUT_OF_MEMORY = "The program ran out of memory."
_SIGNS_OF_NO_MEMORY = ("MemoryError", "std::bad_alloc")


class Run(NamedTuple):
    """What a process did. Whether that was right is decided outside the sandbox."""

    failure: Verdict | None
    output: bytes = b""
    message: str = ""
    seconds: float = 0.0
    result: bytes = b""  # what it wrote to file 4
    status: int | None = None  # where it exited by itself


@dataclass(frozen=True)
class Supervisor:
    worker: Worker

    def run(
        self,
        command: Sequence[str],
        program: bytes,
        seconds: float,
        stdin: bytes = b"",
        *,
        files: Mapping[str, bytes] | None = None,
        variables: Mapping[str, str] | None = None,
        memory: int = MEMORY_BYTES,
        returns: bool = False,
        reserves_memory: bool = False,
        laps: int = 0,
        start_seconds: float = 0.0,
    ) -> Run:
        """Run a command for at most `seconds` of CPU time, with `files` in its working folder.

        With `returns`, the output is the result, and what it prints is dropped.
        With `reserves_memory`, only the memory that it touches is capped.
        With `laps`, it gets its time afresh, up to that often, whenever its result has grown; and
        `start_seconds` more until that first happens.
        """
        files = files or {}
        if len(program) + len(stdin) + sum(map(len, files.values())) > FILES_BYTES:
            return Run("error", message=f"The files are larger than {FILES_BYTES >> 20} MB.")
        settings = {
            "command": command,
            "variables": variables or {},
            "paths": list(files),
            "seconds": seconds,
            "laps": laps,
            "start_seconds": start_seconds,
            "memory": memory,
            "reserves_memory": reserves_memory,
            "keeps_printed": not returns,
        }
        self.worker.send(json.dumps(settings).encode(), program, stdin, *files.values())
        report, printed, errors, result = self.worker.receive()
        used, left_files, ending = report.decode().split(" ", 2)
        if int(left_files):
            self.worker.stop()  # a new sandbox is cleaner than any cleaning
        failure, message = _explain(ending, errors.decode(errors="replace").strip())
        if returns and not failure and not result:
            failure, message = "error", message or "The program exited without a result."
        status = int(ending) if ending.isdigit() else None
        return Run(failure, result if returns else printed, message, float(used), result, status)


@contextmanager
def supervisor(
    environment: Environment,
    *tools: PurePath,
    harness: Sequence[Path] = (),
    preload: Sequence[str] = (),
) -> Iterator[Supervisor]:
    """A supervisor whose processes can use these executables, and these files in /harness.

    It imports the modules in `preload` once, for commands of the form `fork MODULE ARGUMENT...`.
    """
    python = environment.python
    command = (str(python), "-S", "-B", "-X", "utf8", "/harness/supervisor.py", *preload)
    files = (HARNESS / "supervisor.py", HARNESS / "python_steps.py", *harness)
    with borrow(Confined(command, (*tools, python), files, environment)) as worker:
        yield Supervisor(worker)


def _explain(ending: str, errors: str) -> tuple[Verdict | None, str]:
    if ending == "0":
        return None, ""
    if ending == "timeout":
        return "timeout", ""
    if ending == "memory" or any(sign in errors[-300:] for sign in _SIGNS_OF_NO_MEMORY):
        return "memory", OUT_OF_MEMORY
    return "error", errors or (f"Exit status {ending}." if ending.isdigit() else ending)
