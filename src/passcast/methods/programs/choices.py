"""The places in a program where its author chose between forms that mean the same."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from passcast.syntax import leaves, text_of, variables, walk

Edit = tuple[int, int, str]

BLOCKS = {"block", "compound_statement"}
FUNCTIONS = {"method_declaration", "function_definition"}
CONTROLS = {
    "if_statement",
    "else_clause",
    "for_statement",
    "enhanced_for_statement",
    "while_statement",
}
BEFORE_BODY = {")", "else", "parenthesized_expression", "condition_clause"}
SIMPLE = {"expression_statement", "return_statement", "break_statement", "continue_statement"}
OPERATIONS = {
    *("binary_expression", "assignment_expression", "variable_declarator", "init_declarator"),
    *("binary_operator", "comparison_operator", "assignment", "augmented_assignment"),
}
OPERATORS = {
    **dict.fromkeys(["&&", "||"], "logic"),
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], "comparison"),
    **dict.fromkeys(["+", "-", "*", "/", "//", "%"], "arithmetic"),
    **dict.fromkeys(["=", "+=", "-=", "*=", "/="], "assignment"),
}
LINE_HABITS = ("brace", "else", "bare body")
"""The habits of spacing in which a line may break."""


class Choice(NamedTuple):
    habit: str
    """The kind of place. A student tends to choose one form in all places of a kind."""
    form: str
    edits: Callable[[str], list[Edit]]
    """What gives this place another form. Offsets count bytes."""


def braces(root: Node) -> Iterator[Choice]:
    """Whether a body of one simple statement has braces."""
    for body in filter(is_body, walk(root)):
        if body.type in SIMPLE:
            yield Choice("braces", "none", partial(_wrap, body))
        elif body.type in BLOCKS and body.child_count == 3 and body.children[1].type in SIMPLE:
            yield Choice("braces", "always", partial(_unwrap, body))


def _wrap(body: Node, _: str) -> list[Edit]:
    return [(*body.byte_range, f"{{\n{text_of(body)}\n}}")]


def _unwrap(body: Node, _: str) -> list[Edit]:
    return [(*body.byte_range, f" {text_of(body.children[1])}")]


def is_body(node: Node) -> bool:
    """Whether this is what an `if`, an `else` or a loop governs, in a language with braces."""
    if not node.type.endswith(("statement", "block")) or _above(node) not in CONTROLS:
        return False
    before = node.prev_sibling
    return before is not None and before.type in BEFORE_BODY


def spacing(root: Node) -> Iterator[Choice]:
    """Whether two tokens touch, have a space between them or stand on two lines."""
    for left, right in pairwise(leaves(root)):
        if habit := _gap_habit(left, right):
            breaks = left.end_point.row != right.start_point.row
            if not breaks or habit.startswith(LINE_HABITS):
                gap = left.end_byte, right.start_byte
                form = "\n" if breaks else " " * (gap[0] < gap[1])
                yield Choice(habit, form, partial(_fill, *gap))


def _fill(start: int, end: int, form: str) -> list[Edit]:
    return [(start, end, form)]


def _gap_habit(left: Node, right: Node) -> str | None:
    before, after = left.type, right.type
    if after == "{" and _above(right) in BLOCKS and before in (")", "else"):
        return "brace of function" if _above(right, 2) in FUNCTIONS else f"brace after {before}"
    if (before, after) == ("}", "else") and _above(left) in BLOCKS:
        return "else"
    if before in (")", "else") and _starts_bare_body(right):
        return f"bare body after {before}"
    if after == "(" and before in ("if", "elif", "for", "while", "switch", "return"):
        return f"parenthesis after {before}"
    if after == "(" and _above(right) == "argument_list":
        return "call"
    if before == "(" or after == ")":
        return None if after == ")" and before in ("(", ";") else "inside parentheses"
    if before == "," or (before == ";" and "for_statement" in (_above(left), _above(left, 2))):
        return f"after {before}"
    for sign in (left, right):
        if sign.type in OPERATORS and _above(sign) in OPERATIONS:
            merges = sign == left and not re.match(r"""[\w("'\[]""", text_of(right))  # a - -b
            return None if merges else f"{OPERATORS[sign.type]} in {_setting(sign)}"
    return None


def _starts_bare_body(leaf: Node) -> bool:
    node: Node | None = leaf
    while node and node.start_byte == leaf.start_byte and node.type not in SIMPLE:
        node = node.parent
    return bool(node and node.start_byte == leaf.start_byte and is_body(node))


def _setting(sign: Node) -> str:
    above = {_above(sign, 2), _above(sign, 3)}
    if above & {"argument_list", "array_access", "subscript", "subscript_expression"}:
        return "argument"
    return "header" if "for_statement" in above and not above & (BLOCKS | SIMPLE) else "statement"


def _above(node: Node, levels: int = 1) -> str:
    """The type of an ancestor."""
    for _ in range(levels):
        node = node.parent or node
    return node.type


def names(root: Node) -> Iterator[Choice]:
    """What the counter of a loop is called, and the variable that holds the result."""
    mentions: dict[str, list[Node]] = {}
    for node in variables(root):
        mentions.setdefault(text_of(node), []).append(node)
    for name, nodes in mentions.items():
        is_parameter = any("parameter" in _above(node) + _above(node, 2) for node in nodes)
        if is_parameter or _occurrences(name, root) != len(nodes):
            continue  # the problem, a macro or a field may rely on the name
        if any(map(_is_counter, nodes)):
            yield Choice("name of counter", name, partial(_rename, root, nodes))
        elif any(_above(node) == "return_statement" for node in nodes):
            yield Choice("name of result", name, partial(_rename, root, nodes))


def _is_counter(node: Node) -> bool:
    before = node.prev_sibling
    if before and before.type == "for":
        return "in range(" in text_of(node.parent or node).partition("\n")[0]
    return _above(node) == "update_expression" and _above(node, 2) == "for_statement"


def _rename(root: Node, mentions: list[Node], name: str) -> list[Edit]:
    return [] if _occurrences(name, root) else [(*node.byte_range, name) for node in mentions]


def _occurrences(word: str, root: Node) -> int:
    return len(re.findall(rf"(?<!\w){re.escape(word)}(?!\w)", text_of(root)))
