"""C, by gcc.

Programs of one file are built a batch at a time by `harness/c_builder.py`. Any other program, and
any that the builder is unsure of, gets an ordinary run of gcc. The variants that a search tries
are quicker still; see `c_variants`.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from passcast import syntax
from passcast.grading.languages.c_sources import (
    COMPILER_MEMORY_BYTES,
    main_of_calls,
    opening_headers,
)
from passcast.grading.languages.c_variants import Variants
from passcast.grading.languages.interface import (
    BUILD_SECONDS,
    LONGEST_SECONDS,
    Execution,
    Language,
    Task,
    execution_of,
    not_compiled,
)
from passcast.grading.sandbox.environment import Environment
from passcast.grading.sandbox.processes import HARNESS, PROGRAM, Run, Supervisor, supervisor
from passcast.grading.suite import Limit, Program
from passcast.grading.toolchains import built_harness

FEWEST_FOR_PRECOMPILING = 5  # programs with the same headers

_HARNESS_PARTS = {
    "c_runtime.o": "-O2 -fPIC -c /harness/c_runtime.c",
    "c_variants.o": "-O1 -fPIC -c /harness/c_variants.c",
    "c_fork_server.so": "-O1 -fPIC -shared /harness/c_fork_server.c",
}
_OWN_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"(?:[^"\n]*/)?([^"/\n]+)"', re.MULTILINE)
_INCLUDED_FROM = re.compile(r"^(?:In file included| +) from \S+\n", re.MULTILINE)
_VOID_MAIN = re.compile(r"\bvoid\s+main\s*\(")

_PIECE = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
    r"|\b(?P<number>0[xX][\da-fA-F]+|\d+\.?\d*(?:[eE][-+]?\d+)?)[uUlLfF]*\b"
    r"|(?:std::)?\w+\s*<[\w\s,:<>]*>(?=\s*\{)"  # the type before a list
    r"|(?P<word>\b\w+\b|[{}])"
)
_WORDS = {"true": "True", "false": "False", "NULL": "None", "nullptr": "None", "{": "[", "}": "]"}
_WORDS |= {"INT_MAX": "Integer.MAX_VALUE", "INT_MIN": "Integer.MIN_VALUE", "INFINITY": "inf"}

_Known = dict[tuple[bytes, str | None, int], Run]
"""Runs by executable, data files and case. Many programs build to the same executable."""


class C(Language):
    name: syntax.Language = "c"
    compiler, lone_name = "gcc", "main.c"
    batch_size = 128
    builds_quickly = False
    groups_variants = True
    precompiles = False  # the opening headers, for a batch of programs
    shared_headers = 1
    """How many opening headers are read once a batch. C's cost less than starting a compiler."""
    least = Limit(0.25, 100_000)  # a step is a basic block
    most = Limit(LONGEST_SECONDS, 2_000_000_000)
    trivial_program = "#include <stdio.h>\nint main(void) { return 0; }\n"

    def tool(self, environment: Environment) -> PurePosixPath:
        return environment.tool(self.compiler, "build-essential")

    def run(self, programs: Sequence[Program], task: Task) -> Iterator[Iterable[Execution]]:
        environment = task.environment
        compiler, gcc = self.tool(environment), environment.tool("gcc", "build-essential")
        harness = [HARNESS / "c_builder.py", HARNESS / "c_calls.h"] + [
            built_harness(
                environment, gcc, name, f"{gcc} {options} -o {name}", sorted(HARNESS.glob("*.c"))
            )
            for name, options in _HARNESS_PARTS.items()
        ]
        with supervisor(environment, compiler, harness=harness, preload=["c_builder"]) as sandbox:
            variants = self._variants(sandbox, compiler, task)
            together = variants.build(programs)
            apart = [program for program in programs if program not in together]
            # A program is built once for its calls, and once for the tests that run its `main`.
            executables = {
                for_calls: _Builder(sandbox, compiler, self, task, for_calls).build(apart)
                for for_calls in {bool(case.call) for case in task.cases}
            }
            known: _Known = {}
            for program in programs:
                if program in together:
                    yield variants.executions(together[program])
                else:
                    own = {for_calls: built[program] for for_calls, built in executables.items()}
                    yield _run_tests(sandbox, program, own, task, known)

    def _variants(self, sandbox: Supervisor, compiler: PurePosixPath, task: Task) -> Variants:
        inputs = [f"variants.{self.name}", "/harness/c_variants.o"]
        command = _Builder(sandbox, compiler, self, task, for_calls=False).command(inputs)
        return Variants(sandbox, command, self.name, task)

    def setup_fault(self, task: Task) -> str | None:
        """It may include a program's headers and call its functions, so it is never linked."""
        compiler = self.tool(task.environment)
        name = f"setup{PurePosixPath(self.lone_name).suffix}"
        with supervisor(task.environment, compiler) as sandbox:
            run = sandbox.run(
                [str(compiler), "-fsyntax-only", "-fmax-errors=5", name, *task.flags, "-w"],
                b"",
                BUILD_SECONDS,
                files={name: f"{task.setup}\n".encode()},
                memory=COMPILER_MEMORY_BYTES,
            )
        return run.message if run.failure == "error" and "No such file" not in run.message else None

    def as_python(self, literal: str) -> str:
        def respell(piece: re.Match[str]) -> str:
            word = piece["word"] or ""
            return piece["text"] or piece["number"] or _WORDS.get(word, word)

        return _PIECE.sub(respell, literal)


def _run_tests(
    sandbox: Supervisor,
    program: Program,
    executables: dict[bool, bytes | str],
    task: Task,
    known: _Known,
) -> Iterator[Execution]:
    data = program.data()
    # Sanitizers and the stacks of threads take address space that they never touch.
    reserves = "thread" in program.code or any("-fsanitize" in flag for flag in task.flags)
    for number, case in enumerate(task.cases):
        executable = executables[bool(case.call)]
        if isinstance(executable, str):
            yield not_compiled(executable, task)[0]
            continue
        key = executable, program.data_files, number
        run = known[key] = known.get(key) or sandbox.run(
            [PROGRAM, *([str(number)] if case.call else case.arguments)],
            executable,
            task.limit.seconds,
            case.stdin.encode(),
            files=data | dict(case.files),
            variables={"STEP_LIMIT": str(task.limit.steps)} if task.limit.steps else None,
            memory=task.memory,
            returns=not case.needs_printed,
            reserves_memory=reserves,
        )
        if run.status and not case.call and _VOID_MAIN.search(program.code):
            run = run._replace(failure=None, message="")  # its status is whatever a register held
        yield execution_of(run, case)


@dataclass(frozen=True)
class _Builder:
    sandbox: Supervisor
    compiler: PurePosixPath
    language: C
    task: Task
    for_calls: bool

    def build(self, programs: Sequence[Program]) -> dict[Program, bytes | str]:
        """Each program's executable, or why it does not compile."""
        by_headers = defaultdict(list)
        for program in programs:
            if len(program.sources(self.language.lone_name)) == 1 and not program.data_files:
                opening = opening_headers(f"{self.task.setup}\n{program.code}")
                by_headers["\n".join(opening[: self.language.shared_headers])].append(program)
        built: dict[Program, bytes | str] = {}
        for headers, alike in by_headers.items():
            built |= dict(zip(alike, self._build_together(headers, alike), strict=False))
        return {program: built.get(program) or self._build_alone(program) for program in programs}

    def _build_together(self, headers: str, programs: Sequence[Program]) -> Iterator[bytes | str]:
        """As `build`, but an answer is empty where the builder is unsure, and the last may lack."""
        before, after, files = self._surroundings()
        request = {
            "command": self.command([self.language.lone_name]),
            "linker": str(self._gold or "ld"),
            "name": self.language.lone_name,
            "headers": headers,
            "precompiles": self.language.precompiles and len(programs) >= FEWEST_FOR_PRECOMPILING,
            "before": before,
            "after": after,
            "sources": [program.code for program in programs],
        }
        result = self.sandbox.run(
            ["fork", "c_builder"],
            json.dumps(request).encode(),
            BUILD_SECONDS + len(programs),
            files=files,
            memory=COMPILER_MEMORY_BYTES,
            returns=True,
        ).output
        start = 0
        while (end := start + 5 + int.from_bytes(result[start + 1 : start + 5])) <= len(result):
            kind, data, start = result[start : start + 1], result[start + 5 : end], end
            if kind == b"r":
                yield _INCLUDED_FROM.sub("", data.decode(errors="replace")).strip()
            else:
                yield data

    def _build_alone(self, program: Program) -> bytes | str:
        before, after, files = self._surroundings()
        sources = program.sources(self.language.lone_name)
        included = {name for code in sources.values() for name in _OWN_INCLUDE.findall(code)}
        units = [
            path
            for path in sources
            if not path.lower().endswith((".h", ".hpp"))
            and PurePosixPath(path).name not in included  # as in #include "list.cpp"
        ]
        folders = sorted({f"-I./{PurePosixPath(path).parent}" for path in sources})
        if before or after:  # which must see the program's declarations
            whole = "".join(f'\n#include "{path}"' for path in units)
            files[units_name := f"all-{self.language.lone_name}"] = (
                f"{before}{whole}\n{after}\n".encode()
            )
            units = [units_name]
        paths = [f"./{path}" if path.startswith(("-", "@")) else path for path in units]
        run = self.sandbox.run(
            [*self.command([*folders, *paths]), "-o", "/dev/fd/4"],
            b"",
            BUILD_SECONDS,
            files=program.files(self.language.lone_name) | files,
            memory=COMPILER_MEMORY_BYTES,
            returns=True,
        )
        return _INCLUDED_FROM.sub("", run.message) if run.failure else run.output

    @property
    def _gold(self) -> PurePosixPath | None:
        """A quicker linker."""
        return self.task.environment.find("ld.gold")

    def command(self, inputs: Sequence[str]) -> list[str]:
        command = [str(self.compiler), "-fmax-errors=5", "-fno-use-linker-plugin", *inputs]
        if self._gold:
            command += ["-fuse-ld=gold", "-Wl,--no-map-whole-files"]
        if self.task.limit.steps:
            command.append("-fsanitize-coverage=trace-pc")
        if self.for_calls:
            command.append("-Wl,--wrap=main")
        return [*command, "/harness/c_runtime.o", *self.task.flags, "-lm"]

    def _surroundings(self) -> tuple[str, str, dict[str, bytes]]:
        """The code that goes before a program and after it, and the files which that needs."""
        before = after = ""
        files = {}
        if self.task.setup:
            before, files["setup.inc"] = '#include "setup.inc"', f"{self.task.setup}\n".encode()
        if self.for_calls:
            after, files["calls.inc"] = '#include "calls.inc"', main_of_calls(self.task).encode()
        return before, after, files


LANGUAGE = C()
