"""Many C or C++ programs in one run of the compiler, and one executable.

This is for the variants that a search makes of a program (see `Program.owner`), and is several
times quicker than building each. C's global names get a suffix, and C++'s a namespace. A program
takes part only if it is so plain that it cannot affect the others. Its verdicts are nearly always
those that it would get alone, but the compiler's message is cut short.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from passcast.grading.languages.c_sources import (
    COMPILER_MEMORY_BYTES,
    SYSTEM_HEADER,
    main_of_calls,
    opening_headers,
)
from passcast.grading.languages.interface import (
    BUILD_SECONDS,
    Execution,
    Task,
    execution_of,
    not_compiled,
)
from passcast.grading.sandbox.processes import PROGRAM, Supervisor
from passcast.grading.suite import Program
from passcast.syntax import Language, parse
from passcast.syntax.trees import text_of, walk

FEWEST_TOGETHER = 2
FIRST_TESTS = 2
"""How many tests a program's first run has. Most programs fail one of them."""
TESTS_GROWTH = 4
"""A later run has so many times the tests that have been run."""
LONGEST_INPUT = 4000
"""In bytes. It must fit in the smallest pipe."""

_TAG = "passcast_variant_"
_BETWEEN_TESTS = b"\0passcast: next test\0"
_NOT_PLAIN = re.compile(
    r"passcast|__|_Pragma|##|%:|<:|\?\?|\[\[|\\\r?\n"  # ways around the checks of this module
    r"|\b(?:asm|extern|\w*open|\w*fstream|\w*thread|filesystem)\b"
)
_LITERAL = r"""\d[\w.]*|'(?:\\.|[^'\\])+'|"(?:\\.|[^"\\])*\""""
_CONSTANT = re.compile(rf"(?:{_LITERAL}|[A-Z][A-Z\d_]*\b|//.*|[-+*/()<> \t\r])*+")
_TYPES = {"struct_specifier", "union_specifier", "enum_specifier", "class_specifier"}
_DEFINITIONS = {"function_definition", "declaration", "type_definition", *_TYPES}
_HARMLESS = {"comment", ";", "using_declaration", "alias_declaration", "template_declaration"}
_NUMBER_TYPES = {"primitive_type", "sized_type_specifier"}
_OVERLOADED = {"abs", "count", "find", "max", "min", "pow", "reverse", "round", "sort", "swap"}
"""In a namespace, a program's own function of such a name would hide the library's."""

_OPENING = """
#if defined __cplusplus || __STDC_VERSION__ >= 199901L
#define PASSCAST_END_OF_MAIN return 0;
#else
#define PASSCAST_END_OF_MAIN
#endif
"""
_CLOSING = """
#ifdef __cplusplus
extern "C" {{
#endif
extern void (*const passcast_mains[])(void);
void (*const passcast_mains[])(void) = {{{mains}}};
extern const int passcast_has_calls;
const int passcast_has_calls = {has_calls:d};
void passcast_start_streams(void) {{
#ifdef _GLIBCXX_IOSTREAM
    static std::ios_base::Init streams;
#endif
}}
#ifdef __cplusplus
}}
#endif
"""


class _Plain(NamedTuple):
    """A program that can be built beside others."""

    code: str
    """With `PASSCAST_END_OF_MAIN`, as a renamed `main` no longer returns 0 by itself."""
    headers: tuple[str, ...]
    names: frozenset[str]
    """Those that it defines outside its functions."""
    macros: tuple[str, ...]


class Built(NamedTuple):
    executable: bytes
    number: int
    """Which of the programs in it this one is."""


@dataclass(frozen=True)
class Variants:
    sandbox: Supervisor
    command: Sequence[str]
    """The compiler and its options, for a file named `variants` with the language's ending."""
    language: Language
    task: Task

    def build(self, programs: Sequence[Program]) -> dict[Program, Built | str]:
        """For those of the programs that can be built together, the result or else the error."""
        by_headers: dict[tuple[str, ...], dict[Program, _Plain]] = defaultdict(dict)
        for program in programs if self._has_plain_tests else ():
            is_alone = len(program.sources("")) == 1 and not program.data_files
            if program.owner is not None and is_alone and (plain := self._plain(program.code)):
                by_headers[plain.headers][program] = plain
        found: dict[Program, Built | str] = {}
        for alike in by_headers.values():
            if len(alike) >= FEWEST_TOGETHER:
                found |= self._build_alike(alike)
        return found

    @property
    def _has_calls(self) -> bool:
        return bool(self.task.cases[0].call)

    @property
    def _has_plain_tests(self) -> bool:
        return not self.task.setup and all(
            bool(case.call) == self._has_calls
            and not (case.arguments or case.files or "\0" in case.stdin)
            and len(case.stdin.encode()) <= LONGEST_INPUT
            for case in self.task.cases
        )

    def _plain(self, code: str) -> _Plain | None:
        if _NOT_PLAIN.search(code) or (root := parse(code, self.language)).has_error:
            return None
        headers, names, macros, main = opening_headers(code), set(), [], None
        for node in root.children:
            if node.type == "preproc_def":
                value = node.child_by_field_name("value")
                if value and not _is_constant(text_of(value)):
                    return None
                macros.append(text_of(node.children[1]))
            elif node.type in _DEFINITIONS:
                if self.language == "cpp" and _needs_initialiser(node):
                    return None
                names |= (own := set(_defined_names(node)))
                main = node if "main" in own and node.type == "function_definition" else main
            elif node.type not in _HARMLESS and not SYSTEM_HEADER.match(text_of(node)):
                return None
        directives = len(re.findall(r"(?m)(?:^|\*/)\s*#", code))
        hides = names & _OVERLOADED if self.language == "cpp" else set()
        if directives != len(headers) + len(macros) or hides or names.intersection(macros):
            return None
        if main and text_of(main.children[0]) == "int":
            source, brace = code.encode(), main.end_byte - 1
            code = (source[:brace] + b" PASSCAST_END_OF_MAIN " + source[brace:]).decode()
        elif main or not self._has_calls:
            return None
        return _Plain(code, tuple(headers), frozenset(names), tuple(macros))

    def _build_alike(self, programs: dict[Program, _Plain]) -> dict[Program, Built | str]:
        """One error stops the compiler from making anything, so go round again without it."""
        left = list(programs)
        found: dict[Program, Built | str] = {}
        while left:
            executable, errors = self._compile([programs[program] for program in left])
            for number, program in enumerate(left):
                if number in errors:
                    found[program] = errors[number]
                elif executable:
                    found[program] = Built(executable, number)
            if executable or not errors:
                break
            left = [program for program in left if program not in found]
        return found

    def _compile(self, programs: Sequence[_Plain]) -> tuple[bytes, dict[int, str]]:
        """The executable, if one was made, and the first error of each program that has any."""
        is_strict = "-Werror" in self.command
        command = [word for word in self.command if word != "-Werror"]
        options = ["-fmax-errors=0", "-fno-diagnostics-show-caret", "-ftrack-macro-expansion=0"]
        run = self.sandbox.run(
            ["sh", "-c", '"$@" -o /dev/fd/4 2>&1', "sh", *command, *options],
            b"",
            BUILD_SECONDS,
            files={name: text.encode() for name, text in self._files(programs).items()},
            memory=COMPILER_MEMORY_BYTES,
        )
        signs = ["error:", "required from", "undefined reference", *["warning:"] * is_strict]
        errors: dict[int, str] = {}
        for line in run.output.decode(errors="replace").splitlines():
            if (tag := re.search(rf"{_TAG}(\d+)", line)) and any(sign in line for sign in signs):
                errors.setdefault(int(tag[1]), line.replace(tag[0], "main"))
        return b"" if run.failure else run.result, errors

    def _files(self, programs: Sequence[_Plain]) -> dict[str, str]:
        files: dict[str, str] = {}
        mains = []
        lines = [*programs[0].headers, _OPENING]
        if self._has_calls:
            lines.append('#include "/harness/c_calls.h"')
        entry = "__wrap_main" if self._has_calls else "main"
        for number, program in enumerate(programs):
            tag = f"{_TAG}{number}"
            own = {f"{tag}.{self.language}": program.code}
            if self._has_calls:
                own[f"{tag}.inc"] = main_of_calls(self.task)
            files |= own
            body = [f'#include "{name}"' for name in own]
            if self.language == "cpp":
                renamed, main = [], f"{tag}::{entry}"
                body = [f"namespace {tag} {{", *body, "}"]
            else:
                renamed, main = sorted({entry, *program.names}), f"{entry}_{tag}"
            macros = [*renamed, *program.macros]
            lines += [f'#pragma push_macro("{name}")' for name in macros]
            lines += [f"#define {name} {name}_{tag}" for name in renamed]
            lines += [*body, *(f'#pragma pop_macro("{name}")' for name in macros)]
            mains.append(f"(void (*)(void)) {main}")
        lines.append(_CLOSING.format(mains=", ".join(mains), has_calls=self._has_calls))
        return files | {f"variants.{self.language}": "\n".join(lines)}

    def executions(self, built: Built | str) -> Iterator[Execution]:
        """A few tests are run at first and then more, as the caller may stop at any."""
        task, done = self.task, 0
        if isinstance(built, str):
            yield from not_compiled(built, task)
            return
        while cases := task.cases[done : done + max(FIRST_TESTS, TESTS_GROWTH * done)]:
            run = self.sandbox.run(
                [PROGRAM, str(built.number), *map(str, range(done, done + len(cases)))],
                built.executable,
                task.limit.seconds,
                b"".join(case.stdin.encode() + b"\0" for case in cases),
                variables={"STEP_LIMIT": str(task.limit.steps)} if task.limit.steps else None,
                memory=task.memory,
                laps=len(cases),
            )
            outputs, results = run.output.split(_BETWEEN_TESTS), run.result.split(_BETWEEN_TESTS)
            count = min(len(cases), len(outputs), len(results))
            for number, case in enumerate(cases[:count]):
                own = run._replace(output=outputs[number], result=results[number])
                if number + 1 < len(results):  # it ran to its end
                    own = own._replace(failure=None, message="", status=0)
                yield execution_of(own._replace(seconds=run.seconds / count), case)
            done += count


def _is_constant(macro: str) -> bool:
    return bool(_CONSTANT.fullmatch(macro)) and macro.count("(") == macro.count(")")


def _defined_names(definition: Node) -> Iterator[str]:
    """Of the functions, variables, types and constants of one definition outside any function."""
    for declarator in definition.children_by_field_name("declarator"):
        names = (node for node in walk(declarator) if node.type.endswith("identifier"))
        yield from (text_of(name) for name in [next(names, None)] if name)
    type_ = definition if definition.type in _TYPES else definition.child_by_field_name("type")
    for node in walk(type_) if type_ else ():
        has_body = node.type in _TYPES and node.child_by_field_name("body")
        if (has_body or node.type == "enumerator") and (name := node.child_by_field_name("name")):
            yield text_of(name)


def _needs_initialiser(definition: Node) -> bool:
    """Whether C++ may have to run code for it before `main`, which `c_variants.c` leaves out."""
    if definition.type in _TYPES:
        return re.search(r"\binline\b", text_of(definition)) is not None
    if definition.type != "declaration":
        return False
    declarators = definition.children_by_field_name("declarator")
    if all(declarator.type == "function_declarator" for declarator in declarators):
        return False
    type_ = definition.child_by_field_name("type")
    calls = any(node.type in ("call_expression", "new_expression") for node in walk(definition))
    return calls or not type_ or type_.type not in _NUMBER_TYPES
