"""C, by the machine's gcc."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from passcast.grading.languages.interface import (
    BUILD_SECONDS,
    Language,
    Task,
    find_tool,
    not_compiled,
)
from passcast.grading.sandbox.processes import PROGRAM, RESULT, Run, supervisor

_QUICK_LINKING = ("-fuse-ld=gold", "-fno-use-linker-plugin", "-Wl,--no-map-whole-files")


class C(Language):
    compiler, dialect, file_name = "gcc", "c", "main.c"
    trivial_program = "#include <stdio.h>\nint main(void) { return 0; }\n"

    def tool(self) -> Path:
        return find_tool(self.compiler, "build-essential")

    def run(self, programs: Sequence[str], task: Task) -> Iterator[Iterable[Run]]:
        compiler = self.tool()
        command = [str(compiler), "-fmax-errors=5", "-x", self.dialect, PROGRAM]
        if shutil.which("ld.gold", path=compiler.parent):
            command += _QUICK_LINKING
        command += ["-x", "none", *task.flags, "-lm", "-o", RESULT]
        sanitized = any(flag.startswith("-fsanitize") for flag in task.flags)
        with supervisor(compiler) as sandbox:
            for program in programs:
                built = sandbox.run(command, program.encode(), BUILD_SECONDS, returns=True)
                if built.failure:
                    yield not_compiled(built.message.replace(PROGRAM, self.file_name), task)
                    continue
                binary = built.output
                yield (
                    sandbox.run(
                        [PROGRAM], binary, task.seconds, text.encode(), reserves_memory=sanitized
                    )
                    for text in task.inputs
                )


LANGUAGE = C()
