"""First-course concepts for problems that have none, from the syntax of right programs."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl
from tree_sitter import Node

from passcast.concepts import signs
from passcast.course import Course
from passcast.syntax import Language, parse, text_of, with_languages

PROGRAMS_READ = 40
"""At most this many students' programs vote on a problem's concepts."""
LOOPS = {"for loops", "while loops", "comprehensions"}
FUNCTIONS = {"function_definition", "method_declaration"}
CALLS = {"call", "call_expression", "method_invocation"}
OPERATIONS = {"binary_expression", "binary_operator", "unary_expression"}
ASSIGNMENTS = {"assignment_expression", "augmented_assignment"}


def derive_concepts(course: Course) -> Course:
    """Give concepts to the problems without any, and mark those in `concepts_derived`.

    They are the solution's or, without one, those of at least half of the passing programs.
    """
    bare = course.problems.join(course.concepts, on="problem", how="anti")
    solutions = bare.select("problem", "language", code="solution").drop_nulls("code")
    passing = (
        course.attempts.filter(pl.col("passed") & pl.col("code").is_not_null())
        .join(bare.filter(pl.col("solution").is_null()), on="problem", how="semi")
        .sort("student", "row")
        .unique(["student", "problem"], keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("problem") < PROGRAMS_READ)
    )
    programs = with_languages(pl.concat([solutions, passing.select(solutions.columns)]), course)
    derived = {}
    for (problem,), rows in programs.drop_nulls("language").group_by("problem"):
        votes = Counter(c for row in rows["code", "language"].rows() for c in concepts_in(*row))
        if chosen := sorted(name for name, count in votes.items() if 2 * count >= rows.height):
            derived[problem] = ";".join(chosen)
    if not derived:
        return course
    found = pl.col("problem").replace_strict(derived, default=None)
    problems = course.problems.with_columns(
        concepts=pl.coalesce(found, "concepts"),
        concepts_derived=found.is_not_null() | pl.col("concepts_derived").fill_null(False),
    )
    return replace(course, problems=problems)


class _Context(NamedTuple):
    function: str | None = None
    in_loop: bool = False
    in_branch: bool = False


def concepts_in(code: str, language: Language) -> set[str]:
    """The concepts that a program's syntax shows, as the built-in graph names them."""
    strings = signs.string_variables(code)
    found: set[str] = set()
    functions: set[str | None] = {None}
    waiting = [(parse(code, language), _Context())]
    while waiting:
        node, context = waiting.pop()
        shown = set(_shown_by(node, context, strings)) if node.is_named else set()
        found |= shown
        functions.add(context.function)
        waiting += _children(node, context, shown)
    return found | ({"helper functions"} if len(functions) > 2 else set())


def _children(node: Node, context: _Context, shown: set[str]) -> list[tuple[Node, _Context]]:
    children = node.named_children
    if node.type in FUNCTIONS:
        name = node.child_by_field_name("name") or node.child_by_field_name("declarator")
        context = _Context(_last_word(text_of(name).partition("(")[0]) if name else None)
        if context.function == "main":  # its parameters are a formality
            children = node.children_by_field_name("body")
    elif shown & LOOPS:
        context = context._replace(in_loop=True)
        if node.type == "for_statement":  # its header's i < n and i += 1 are part of the loop
            children = node.children_by_field_name("body")
    elif node.type == "if_statement":
        inside = context._replace(in_branch=True)
        return [(child, context if _is_else_if(node, child) else inside) for child in children]
    return [(child, context) for child in children]


def _is_else_if(statement: Node, child: Node) -> bool:
    if child.type == "else_clause":
        return [inner.type for inner in child.named_children] == ["if_statement"]
    return child.type == "if_statement" and child == statement.child_by_field_name("alternative")


def _shown_by(node: Node, context: _Context, strings: set[str]) -> Iterator[str]:
    kind = node.type
    if concept := signs.NODES.get(kind):
        if concept == "array indexing" and _is_text(node.children[0], strings):
            concept = "string indexing"
        yield concept
        if concept in LOOPS and context.in_loop:
            yield "nested loops"
        if concept == "conditions" and context.in_branch:
            yield "nested conditions"
        if concept == "array indexing" and node.children[0].type == kind:
            yield "two-dimensional arrays"
    elif kind in OPERATIONS | ASSIGNMENTS:
        if concept := _of_operation(node, strings):
            yield concept
    elif kind in CALLS:
        callee = node.child_by_field_name("name") or node.children[0]
        name = _last_word(text_of(callee.children[-1] if callee.child_count else callee))
        owner = node.child_by_field_name("object") or next(iter(callee.children), None)
        if name == context.function and (owner is None or owner.text in (b"this", b"self")):
            yield "recursion"
        elif name in signs.CALLS:
            yield signs.CALLS[name]
    elif kind.endswith("identifier") and text_of(node) in signs.NAMES:
        yield signs.NAMES[text_of(node)]


def _of_operation(node: Node, strings: set[str]) -> str | None:
    operator = node.child_by_field_name("operator")
    concept = signs.OPERATORS.get(operator.type) if operator else None
    if operator is None or (node.type == "unary_expression" and concept == "arithmetic"):
        return None
    operands = node.named_children
    if operator.type in ("+", "+=") and any(_is_text(operand, strings) for operand in operands):
        return "string concatenation"
    if concept == "comparisons" and any(o.type.startswith("char") for o in operands):
        return "character comparison"
    return concept


def _is_text(node: Node, strings: set[str]) -> bool:
    return node.type.startswith("string") or (not node.child_count and text_of(node) in strings)


def _last_word(text: str) -> str:
    return "".join(re.findall(r"\w+", text)[-1:])
