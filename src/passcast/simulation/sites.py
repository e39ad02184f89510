"""A site is one way to put a mistake into a solution."""

from typing import NamedTuple

from passcast.repairs.changes import tokens_of
from passcast.repairs.edits import Edit, Splice, make_edit
from passcast.repairs.program import START, Node, ParsedProgram, Token

CHANGE = "change: "
"""The start of the key of a bug that the catalogue does not name. Its kind follows."""


class Site(NamedTuple):
    key: str
    """The key that a repair gives this bug."""
    edit: Edit


def removal(program: ParsedProgram, node: Node, *spans: tuple[int, int]) -> Edit:
    """An edit that takes out these runs of the node's tokens, or else the whole node."""
    splices = [Splice(first, last) for first, last in spans or [(node.first, node.last)]]
    return make_edit(program, node, *splices)


def only(program: ParsedProgram, whole: Node, part: Node) -> Edit:
    """An edit that leaves one part of an expression in the place of the whole."""
    return removal(program, whole, (whole.first, part.first), (part.last, whole.last))


def new_statement(program: ParsedProgram, code: str) -> list[Token]:
    ending = "" if program.language == "python" else ";"
    return tokens_of(START + code + ending, program.language)


def word_at(program: ParsedProgram, node: Node | None) -> str:
    """The text of the node's first token."""
    return program.tokens[node.first].text if node else ""
