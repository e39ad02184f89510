"""What both ways of building C and C++ programs read from a source, and add to it."""

import re

from passcast.grading.languages.interface import Task, split_call

COMPILER_MEMORY_BYTES = 1 << 30

SYSTEM_HEADER = re.compile(r"#[ \t]*include[ \t]*<[\w./+]+>")
_OPENING = re.compile(
    rf"(?:\s+|/\*.*?\*/|//[^\n\\]*\n|{SYSTEM_HEADER.pattern})*+", re.DOTALL
)  # white space, comments and system headers
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def opening_headers(code: str) -> list[str]:
    """The system headers that a program includes before it says anything of its own."""
    opening = _OPENING.match(code)
    assert opening
    found = SYSTEM_HEADER.findall(_COMMENT.sub("", opening[0]))
    return ["".join(line.split()) for line in found]


def main_of_calls(task: Task) -> str:
    """A `main` that makes the call whose number is its argument. No warning applies to it."""
    lines = [
        "#pragma GCC system_header",
        '#include "/harness/c_calls.h"',
        "int __wrap_main(int passcast_count, char **passcast_arguments) {",
        'sscanf(passcast_arguments[1], "%d", &passcast_count);',
        "PASSCAST_TRY { switch (passcast_count) {",
    ]
    for number, case in enumerate(task.cases):
        if case.call:
            statements, last = split_call(case.call)
            shown = (
                f"PASSCAST_VALUE({last})"
                if case.needs_value
                else f'{last}; passcast_field("value")'
            )
            lines.append(f"case {number}: {{ {statements} {shown}; break; }}")
    return "\n".join([*lines, "} } PASSCAST_CATCH", "return passcast_end(0); }\n"])
