"""Groups of a repair's edits that may be undone, or exchanged, together."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from passcast.repairs.edits import Edit, by_statement
from passcast.repairs.program import Node, ParsedProgram

Groups = list[list[Edit]]


def inside(node: Node, edits: Iterable[Edit]) -> list[Edit]:
    return [edit for edit in edits if node in edit.node.ancestors()]


def by_function(program: ParsedProgram, edits: Sequence[Edit]) -> Groups:
    groups = [inside(function, edits) for function in program.functions.values()]
    return [group for group in groups if len(group) > 1]


def by_word(program: ParsedProgram, edits: Sequence[Edit]) -> Groups:
    """The edits that put one word for another in several places, as for a method's name."""
    groups: dict[tuple[str, str], list[Edit]] = {}
    for edit in edits:
        old, new = edit.removed(program), edit.added
        if len(old) == len(new) == 1 and old[0].text.isidentifier():
            groups.setdefault((old[0].text, new[0].text), []).append(edit)
    return [group for group in groups.values() if len(group) > 1]


def by_passage(edits: Sequence[Edit]) -> Groups:
    """By statement, but with those joined that are inserted or deleted right beside another."""
    passages: Groups = []
    for group in by_statement(edits):
        before = passages[-1][-1] if passages else None
        if before and _are_neighbours(before, group[0]):
            passages[-1] += group
        else:
            passages.append(group)
    return passages


def singly(edits: Sequence[Edit]) -> Groups:
    return [[edit] for edit in edits]


def in_pairs(edits: Sequence[Edit]) -> Groups:
    """Neighbouring statements, and all the edits that bring in one new variable."""
    by_variable: dict[str, list[Edit]] = {}
    for edit in edits:
        for name in dict.fromkeys(token.text for token in edit.added if token.variable):
            by_variable.setdefault(name, []).append(edit)
    declared = {token.text for edit in edits for token in edit.added if token.declares}
    neighbours = [one + two for one, two in pairwise(by_statement(edits))]
    return neighbours + [group for name, group in by_variable.items() if name in declared]


def _are_neighbours(one: Edit, two: Edit) -> bool:
    is_whole = {one.node.kind, two.node.kind} & {"block", "statement"}
    return bool(is_whole) and _span(one)[1] >= _span(two)[0]


def _span(edit: Edit) -> tuple[int, int]:
    """The tokens of the statement that it changes, or the place where it inserts one."""
    statement = edit.node.enclosing("statement", "block")
    if statement is None or statement.kind == "block":
        return edit.first, edit.last
    bodies = (child.first for child in statement.inner.children if child.kind == "block")
    return statement.first, max(next(bodies, statement.last), edit.last)
