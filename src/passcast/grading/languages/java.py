"""Java, by the machine's JDK.

One warm JVM compiles a batch at a time and never runs it. A second runs the programs that use
only self-contained parts of the library. Any other program gets a new JVM for each test.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import cast

from passcast.errors import UserError
from passcast.grading.cache import digest
from passcast.grading.languages.interface import (
    BUILD_SECONDS,
    LONGEST_SECONDS,
    Case,
    Execution,
    Language,
    Task,
    execution_of,
    split_call,
)
from passcast.grading.sandbox.environment import Confined, Environment
from passcast.grading.sandbox.processes import HARNESS, Supervisor, supervisor
from passcast.grading.sandbox.worker import Worker, borrow
from passcast.grading.suite import Limit, Program
from passcast.grading.toolchains import built_harness
from passcast.terms import Verdict

START_SECONDS = 0.5  # allowed for starting a JVM
BRIEF_SECONDS = 1.0
"""In less time, an endless recursion could not fill a deep stack, nor optimising code pay off."""

JVM = (
    *("-XX:+UseSerialGC", "-XX:ActiveProcessorCount=2"),  # few threads
    "-XX:-UsePerfData",  # no files
    *("-XX:+DisplayVMOutputToStderr", "-Xlog:disable"),  # standard output is not the JVM's to use
    *("-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"),
)
RUNNING = ("-Xms32m", "-Xmx256m", "-Xss8m", "-XX:-OmitStackTraceInFastThrow")
COMPILING = ("-Xms128m", "-Xmx768m", "-Xss8m", "-XX:TieredStopAtLevel=1")
_JAVAC_INTERNALS = tuple(
    f"--add-exports=jdk.compiler/com.sun.tools.javac.{package}=ALL-UNNAMED"
    for package in ("api", "util")
)
# Only for the JVM that loads nothing but javac's own classes and the harness.
_UNVERIFIED = ("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote")

# Java's spelling of a value, piece by piece, and Python's. Strings and characters stay as they are.
_SPELLINGS = {
    r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""": r"\1",
    r"new\s+[\w.]+\s*\[\s*0\s*\](?:\s*\[\s*\d*\s*\])*": "[]",
    r"new\s+(?:int|long|double)\s*\[\s*(\d+)\s*\]": r"zeros(\1)",
    r"new\s+[\w.]+(?:\s*\[\s*\])+|\bnew\s|<[\w\s,<>\[\]?]*>|\bjava\.\w+\.": "",
    r"\((?:byte|short|int|long|float|double)\)": "",
    r"\b(0[xX][\da-fA-F_]+|\d[\d_]*\.?\d*(?:[eE][-+]?\d+)?)[lLfFdD]?\b": r"\1",
    r"\{": "[",
    r"\}": "]",
}
_PIECE = re.compile("|".join(f"(?P<p{n}>{pattern})" for n, pattern in enumerate(_SPELLINGS)))


class Java(Language):
    batch_size = 128
    least = Limit(0.1, 10_000)  # in a warm JVM, and without the time spent loading classes
    most = Limit(LONGEST_SECONDS, 1_000_000_000)
    trivial_program = "public static void main(String[] arguments) {}"

    def tool(self, environment: Environment) -> PurePosixPath:
        return environment.tool("javac", "default-jdk")

    def run(self, programs: Sequence[Program], task: Task) -> Iterator[Iterable[Execution]]:
        environment = task.environment
        java, jar = self.tool(environment).with_name("java"), harness_jar(environment)
        class_path = ":".join([f"/harness/{jar.name}", *map(str, environment.jars)])
        jvm = (str(java), *JVM, "-cp", class_path)
        running = (*jvm, *RUNNING, *_tuning(task))

        def confined(*command: str) -> Confined:
            return Confined(command, (java,), (jar,), environment)

        with (
            borrow(
                confined(*jvm, *COMPILING, *_JAVAC_INTERNALS, *_UNVERIFIED, "passcast.Compiler")
            ) as compiler,
            borrow(confined(*running, "passcast.Shared")) as shared,
            supervisor(environment, java, harness=[jar]) as sandbox,
        ):
            alone = (*running, "passcast.Alone")
            for program, built in zip(programs, _compile(compiler, programs, task), strict=True):
                yield _run_tests(program, built, task, shared, sandbox, alone)

    def setup_fault(self, task: Task) -> str | None:
        """It may use a program's classes, so only its syntax can be judged alone."""
        absent = "$absent"  # the compiler stops after parsing a program that lacks the entry
        trial = Task((Case(call=f"{absent}()"),), entry=absent, environment=task.environment)
        [[execution]] = map(list, self.run([Program(task.setup)], trial))
        return None if absent in execution.message else execution.message

    def as_python(self, literal: str) -> str:
        def respell(piece: re.Match[str]) -> str:
            pattern, spelling = list(_SPELLINGS.items())[int(str(piece.lastgroup)[1:])]
            return re.sub(pattern, spelling, piece[0], count=1)

        return _PIECE.sub(respell, literal)


def harness_jar(
    environment: Environment, more_files: Sequence[Path] = (), class_path: Sequence[str] = ()
) -> Path:
    """The harness, built with any further sources, and the jars that those need."""
    javac = LANGUAGE.tool(environment)
    quick = "-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -J-XX:-UsePerfData"
    name = f"harness-{digest([file.name for file in more_files], class_path)}.jar"
    script = (
        f"'{javac}' {quick} -proc:none -XDstringConcat=inline -d . /harness/*.java"
        f" {' '.join(_JAVAC_INTERNALS)} -cp {shlex.quote(':'.join(['.', *class_path]))}"
        f" && '{environment.python}' -S -m zipfile -c {name} passcast"
    )
    sources = [*sorted(HARNESS.glob("*.java")), *more_files]
    try:
        return built_harness(environment, javac, name, script, sources)
    except UserError as error:
        needs = "JDK 17 or later" + (", and a recent JUnit 4 or 5" if more_files else "")
        raise UserError(f"Java needs {needs}. {javac}: {str(error)[:400]}") from None


def _tuning(task: Task) -> list[str]:
    # Reflection would otherwise generate a class for each program, to call its constructor.
    options = [f"-Xmx{task.memory // 2 >> 20}m", "-Dsun.reflect.inflationThreshold=1000000"]
    if task.limit.seconds >= BRIEF_SECONDS:
        options.append("-Xss64m")
    elif task.limit.steps:
        options.append("-XX:TieredStopAtLevel=1")
    return options


def _compile(compiler: Worker, programs: Sequence[Program], task: Task) -> list[list[bytes]]:
    """For each program: its classes, whether it may share a JVM, and each test's compile error."""
    fields = [str(BUILD_SECONDS), task.entry or "", task.setup, str(len(task.cases))]
    for case in task.cases:
        kind = "VALUE" if case.needs_value else "EFFECT" if case.call else "MAIN"
        fields += [kind, *split_call(case.call or "")]
    for program in programs:
        sources = {
            path: text.removeprefix("\ufeff")
            for path, text in program.sources("Main.java").items()
            if path.lower().endswith(".java") and not path.endswith("-info.java")
        } or {"Main.java": ""}
        fields += [str(len(sources)), *(field for source in sources.items() for field in source)]
    compiler.send(*(field.encode() for field in fields))
    if compiler.receive() == [b"done"]:
        return [compiler.receive() for _ in programs]
    # Some program exhausted the compiler. Halving the batch finds it.
    compiler.stop()
    if not (half := len(programs) // 2):
        return [[b"", b"", *[b"The compiler ran out of time or memory."] * len(task.cases)]]
    return _compile(compiler, programs[:half], task) + _compile(compiler, programs[half:], task)


def _run_tests(
    program: Program,
    built: list[bytes],
    task: Task,
    shared: Worker,
    sandbox: Supervisor,
    alone: Sequence[str],
) -> Iterator[Execution]:
    classes, may_share, *errors = built
    shareable = {n: case for n, case in enumerate(task.cases) if not (errors[n] or case.arguments)}
    found: dict[int, Execution | None] = {}
    for number, (case, error) in enumerate(zip(task.cases, errors, strict=True)):
        if error:
            yield Execution("compile_error", error.decode())
            continue
        if may_share and number in shareable and number not in found:
            left = {n: later for n, later in shareable.items() if n >= number}
            found = _run_shared(shared, classes, left, task)
        if execution := found.get(number):
            yield execution
            continue
        kind, steps = "call" if case.call else "main", task.limit.steps or 0
        run = sandbox.run(
            [*alone, kind, str(number), str(steps), *case.arguments],
            classes,
            task.limit.seconds + START_SECONDS,
            case.stdin.encode(),
            files=program.data() | dict(case.files),
            memory=task.memory,
            returns=not case.needs_printed,
            reserves_memory=True,
        )
        yield execution_of(run, case)


def _run_shared(
    shared: Worker, classes: bytes, cases: dict[int, Case], task: Task
) -> dict[int, Execution | None]:
    """The cases that the shared JVM got through, by number. None is one to run again alone."""
    fields = [str(task.limit.seconds), str(task.limit.steps or 0), "1" * task.until_failure]
    for number, case in cases.items():
        fields += [str(number), "1" * case.needs_printed, case.stdin]
    shared.send(classes, *(field.encode() for field in fields))
    found: dict[int, Execution | None] = {}
    for number in cases:
        report, printed, value, raised, message = (
            field.decode(errors="replace") for field in shared.receive()
        )
        ending, seconds, steps = report.split()
        if ending in ("stuck", "unsure"):
            shared.stop()
            return found | {number: Execution("timeout") if ending == "stuck" else None}
        failure = None if ending == "finished" else cast(Verdict, ending)
        found[number] = Execution(
            failure, message, printed, value or None, raised.split(), float(seconds), int(steps)
        )
        if failure and task.until_failure:
            break
    return found


LANGUAGE = Java()
