"""Syntax trees. Nothing here recurses, so no depth of nesting can overflow the stack."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import AnyStr, Literal

import tree_sitter
from tree_sitter import Node

Language = Literal["python", "java", "c", "cpp"]

STRINGS = {"string", "string_literal", "raw_string_literal", "char_literal", "character_literal"}


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(import_module(f"tree_sitter_{language}").language())


def parse(code: str, language: Language) -> Node:
    """The root of the tree. Bare methods are fine; what does not parse becomes ERROR nodes."""
    return tree_sitter.Parser(_grammar(language)).parse(code.encode(errors="replace")).root_node


def parses(code: str, language: Language) -> bool:
    return not parse(code, language).has_error


def walk(root: Node) -> Iterator[Node]:
    """Every node, each before its children."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if node.child_count:
            waiting += reversed(node.children)


def leaves(root: Node) -> list[Node]:
    """The nodes of the tokens, without comments. A string is one token."""
    found, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if node.child_count and node.type not in STRINGS:
            waiting += reversed(node.children)
        elif not is_comment(node) and (node.text or b"").strip():
            found.append(node)
    return found


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def splice(text: AnyStr, edits: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """The text with each (start, end, replacement) applied. Edits must not overlap."""
    parts: list[AnyStr] = []
    done = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        parts.extend((text[done:start], replacement))
        done = end
    return text[:0].join(parts) + text[done:]
