"""Calls to start a search from, where the tests table has few or none.

They come from the statement and from test files. Only a call whose arguments are written out, such
as `median([3, 1, 2])`, can be varied.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from passcast.course import Course
from passcast.course.files import is_test_file, unpack_files
from passcast.course.text import decode
from passcast.grading import Tester
from passcast.suggestions.python_tests import calls_with_values
from passcast.suggestions.trees import Group, Leaf, Node, read_code
from passcast.syntax import Language

LONGEST_EXAMPLE = 2000
"""In characters. A longer input is no start for a small one."""
MOST_EXAMPLES = 60

_ASSIGNMENT = re.compile(r"^(\w+)\s*=\s*(?=[(\[{])", re.MULTILINE)
_PYTHON_FUNCTION = re.compile(r"^def (\w+)\(([^)]*)\)", re.MULTILINE)
_FUNCTION_IN_BRACES = re.compile(r"[\w>\]*] +\**(?!main\b|if\b)(\w+)\s*\(([^()]*)\)[\w\s,.]*\{")


def with_example_tests(course: Course, problem: str, code: str, language: Language) -> Course:
    """The course with a test for each call in the problem's test files, or else its statement.

    `code` is a right program, and gives the answers. A call to which it gives none is left out.
    """
    row = course.problems.filter(problem=problem).row(0, named=True)
    files = sources_of_tests(row)
    texts = [
        "\n".join(calls_with_values(path, text)) if language == "python" else text
        for path, text in files.items()
    ]
    text = "\n".join(texts) if files else row["statement"] or ""
    found = calls_in(text, functions_of(code, language))
    with_arguments = dict.fromkeys(str(call) for call in found if not str(call).endswith("()"))
    calls = sorted(with_arguments, key=len)[:MOST_EXAMPLES]
    if not calls:
        return course

    def tester_of(tests: pl.DataFrame) -> Tester:
        problems = course.problems.with_columns(entry=None, test_files=None, solution=None)
        bare = replace(course.where(pl.lit(False)), problems=problems.cast(course.problems.schema))
        tests = pl.concat([course.tests.clear(), tests], how="diagonal")
        return Tester(replace(bare, tests=tests), problem, language)

    tests = pl.DataFrame({"problem": problem, "call": calls, "expected": ""})
    tests = tests.with_columns(test=pl.format("example-{}", pl.row_index() + 1))
    [results] = tester_of(tests).outputs([code], calls)
    answers = [result.actual if result.verdict == "pass" else None for result in results]
    tests = tests.with_columns(expected=pl.Series(answers, dtype=pl.String))
    tests = tests.filter(~pl.col("expected").is_in(["None", "null", ""]))
    # An answer such as an object's address cannot be written as a test.
    while tests.height and (failure := tester_of(tests).first_failures([code])[0]):
        function = tests.filter(test=failure.test)["call"][0].partition("(")[0]
        tests = tests.filter(~pl.col("call").str.starts_with(f"{function}("))
    return replace(course, tests=pl.concat([course.tests, tests], how="diagonal"))


def sources_of_tests(problem: dict[str, Any]) -> dict[str, str]:
    """The text of each test file, for a row of `problems`."""
    where = f"problems, problem '{problem['problem']}', test_files"
    files = unpack_files(problem["test_files"], where).items()
    return {path: decode(content) for path, content in files if is_test_file(path, content)}


def functions_of(code: str, language: Language) -> dict[str, str]:
    """The functions that a program defines, each with its parameters."""
    pattern = _PYTHON_FUNCTION if language == "python" else _FUNCTION_IN_BRACES
    return dict(pattern.findall(code))


def calls_in(text: str, functions: Collection[str]) -> list[Node]:
    """The calls of these functions that have nothing but literals."""
    starts = [match.start() for match in re.finditer(r"\b(\w+)\(", text) if match[1] in functions]
    calls = [_group_at(text, start) for start in starts]
    return [read_code(str(call)) for call in calls if call and _is_literal(call)]


def borrowed_calls(examples: Sequence[Node], parameters: dict[str, str]) -> list[Node]:
    """For a function that nothing calls, the arguments of one with the same parameters."""
    calls = [tree.items[0] for tree in examples if isinstance(tree, Group) and tree.items]
    named = [(call.opening[:-1], call) for call in calls if isinstance(call, Group)]
    return [
        Group((call._replace(opening=f"{untested}("),), separator=", ")
        for untested in sorted(parameters.keys() - dict(named).keys())
        for function, call in named
        if parameters.get(function) == parameters[untested]
    ]


def spelled_out(examples: Sequence[Node], setup: str) -> list[Node]:
    """The inputs with a Python setup's lists in place of their names, so that they can vary too."""
    found = {match[1]: _group_at(setup, match.end()) for match in _ASSIGNMENT.finditer(setup)}
    values = {name: value for name, value in found.items() if value and _is_literal(value)}

    def with_values(node: Node) -> Node:
        if isinstance(node, Leaf):
            return values.get(node.value, node) if node.kind == "other" else node
        return node._replace(items=tuple(map(with_values, node.items)))

    return list(map(with_values, examples))


def _group_at(text: str, start: int) -> Node | None:
    """The call or the list that begins there, if its bracket closes."""
    found = read_code(text[start : start + LONGEST_EXAMPLE])
    while isinstance(found, Group) and found.items and not found.opening:
        found = found.items[0]
    return found if isinstance(found, Group) and found.opening and found.closing else None


def _is_literal(node: Node) -> bool:
    if isinstance(node, Group):
        return all(map(_is_literal, node.items))
    return node.kind != "other" or node.value in ("None", ":", " ")
