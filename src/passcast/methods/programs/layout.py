"""Indentation."""

import re
from itertools import pairwise

from tree_sitter import Node

from passcast.methods.programs.choices import BLOCKS, Edit, is_body
from passcast.syntax import leaves, walk

SCOPES = BLOCKS | {
    *("class_body", "constructor_body", "interface_body", "enum_body", "switch_block"),
    *("field_declaration_list", "declaration_list"),
}
CASES = {"switch_block_statement_group", "case_statement"}
RESUMING = {"{", "}", "else", "elif", "except", "catch", "finally", "while"}


def indent_unit(code: str) -> str | None:
    """The white space of one level: that of the first indented line."""
    first = re.search(r"^[ \t]+(?=\S)", code, re.MULTILINE)
    return first and ("\t" if "\t" in first[0] else first[0][:8])


def indent(root: Node, unit: str) -> list[Edit]:
    """Edits that indent each line by its depth, and leave no two empty lines in a row."""
    depths = {root.id: 0}
    fresh = set()  # where a statement starts; any other line continues one
    for node in walk(root):
        for child in node.children:
            nested = child.is_named and (
                node.type in SCOPES
                or (node.type in CASES and child.start_byte > node.start_byte)
                or (is_body(child) and child.type not in BLOCKS and not _is_else_if(child))
            )
            depths[child.id] = depths[node.id] + nested
            if nested or node == root or node.type.startswith(("preproc", "decorated")):
                fresh.add(child.start_byte)
    edits = []
    for left, right in pairwise(leaves(root)):
        if breaks := right.start_point.row - left.end_point.row:
            begins = right.start_byte in fresh or right.type in RESUMING or left.type == "else"
            depth = depths[right.id] + (not begins)
            edits.append((left.end_byte, right.start_byte, "\n" * min(breaks, 2) + unit * depth))
    return edits


def _is_else_if(node: Node) -> bool:
    return node.type == "if_statement" and getattr(node.prev_sibling, "type", None) == "else"
