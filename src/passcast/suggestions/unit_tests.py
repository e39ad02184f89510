"""Suggested tests as functions for pytest, unittest or JUnit, in the manner of a problem's own."""

import re
from collections.abc import Iterator
from textwrap import indent
from typing import NamedTuple

from passcast.grading.languages.interface import split_call
from passcast.suggestions.trees import Group, Leaf, Node, read_code

TOLERANCE = "1e-6"
_UNBOXED = {"Integer": "int", "Long": "long", "Character": "char", "Boolean": "boolean"}
_FUNCTION = re.compile(r"(\w+)\(")


class CallTest(NamedTuple):
    name: str
    call: str
    expected: str


def for_python(test: CallTest, test_files: str) -> str:
    """A method where the test files use unittest, and otherwise a function for pytest."""
    *statements, last = test.call.splitlines()
    before, value = split_call(last)
    if function := _FUNCTION.match(value):
        module = re.search(rf"([\w.]*)\b{function[1]}\(", test_files)
        value = f"{module[1]}{value}" if module else value
    if not re.fullmatch(r"[\w.]+\(.*\)", value):
        value = f"({value})"
    expected = read_code(test.expected)
    is_rounded = "decimal" in _kinds(expected)
    if is_method := "TestCase" in test_files:
        method = "assertAlmostEqual" if is_rounded and _depth(expected) == 0 else "assertEqual"
        check = f"self.{method}({value}, {test.expected})"
    elif is_rounded and _depth(expected) <= 1:  # pytest refuses to compare deeper ones roughly
        check = f"assert {value} == pytest.approx({test.expected})"
    else:
        check = f"assert {value} {'is' if test.expected == 'None' else '=='} {test.expected}"
    body = "\n".join(filter(None, [*statements, before.rstrip("; "), check]))
    text = f"def test_{test.name}({'self' * is_method}):\n{indent(body, '    ')}\n"
    return indent(text, "    ") if is_method else f"\n{text}"


def for_junit(test: CallTest, program: str) -> str:
    """A method for JUnit 4 or 5. A right `program` tells the class and the return type."""
    before, value = split_call(test.call)
    returned = ""
    if (function := _FUNCTION.match(value)) and (method := _declaration(function[1], program)):
        returned = method["type"]
        if classes := re.findall(r"(?m)^(?:\w+ +)*class +(\w+)", program[: method.start()]):
            owner = classes[-1] if "static" in method["modifiers"] else f"new {classes[-1]}()"
            value = f"{owner}.{value}"
    if returned in _UNBOXED:  # or JUnit 4 cannot tell which assertEquals is meant
        value = f"({_UNBOXED[returned]}) {value}"
    expected = _typed(read_code(test.expected), returned.lower())
    is_array = re.match(r"new \w+\[", test.expected)
    is_rounded = re.fullmatch(r"(double|float)(\[\])?|Double|Float", returned)
    arguments = [str(expected), value, *([f"{TOLERANCE}f"] if is_rounded else [])]
    check = f"{'assertArrayEquals' if is_array else 'assertEquals'}({', '.join(arguments)});"
    body = "\n".join(filter(None, [before, check]))
    return f"@Test\npublic void {test.name}() {{\n{indent(body, '    ')}\n}}\n"


def _declaration(method: str, program: str) -> re.Match[str] | None:
    return re.search(
        r"(?P<modifiers>(?:\b(?:public|protected|private|static|final)\s+)*)"
        rf"(?P<type>[\w.]+(?:<[^(){{}};]*>)?(?:\[\])*)\s+{method}\s*\([^()]*\)[\w\s,.]*\{{",
        program,
    )


def _typed(node: Node, type_name: str) -> Node:
    """The value, with the endings that Java wants on a long and on a float."""
    if isinstance(node, Group):
        return node._replace(items=tuple(_typed(item, type_name) for item in node.items))
    if node.kind == "integer" and "long" in type_name:
        return node._replace(after="L")
    if node.kind == "decimal" and "float" in type_name:
        return node._replace(after="f")
    return node


def _kinds(node: Node) -> Iterator[str]:
    if isinstance(node, Leaf):
        yield node.kind
    else:
        for item in node.items:
            yield from _kinds(item)


def _depth(node: Node) -> int:
    """How many brackets lie within each other."""
    if isinstance(node, Leaf):
        return 0
    return bool(node.opening) + max(map(_depth, node.items), default=0)
