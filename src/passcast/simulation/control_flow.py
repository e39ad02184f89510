"""Mistakes in which statements run: a case, a check or a step that is left out or misplaced."""

from collections.abc import Iterator
from itertools import islice

from passcast.repairs.diff import is_docstring
from passcast.repairs.edits import Edit, Splice, copy_token, make_edit, move
from passcast.repairs.program import LOOPS, Node, ParsedProgram, Token
from passcast.simulation.sites import CHANGE, Site, new_statement, only, removal, word_at

JUMPS = {"return_statement", "break_statement", "continue_statement"}
FURTHEST_SWAP = 3
"""In cases."""
LOST_OPERAND = {
    **dict.fromkeys(["&&", "and"], "condition-too-wide"),
    **dict.fromkeys(["||", "or"], "condition-too-narrow"),
}


def control_flow_sites(program: ParsedProgram) -> Iterator[Site]:
    for node in program.nodes:
        if key := LOST_OPERAND.get(word_at(program, node.child("operator"))):
            for operand in filter(None, [node.child("left"), node.child("right")]):
                yield Site(key, only(program, node, operand))
        elif node.kind == "if_statement":
            yield from _cases_out_of_order(program, node)
        elif node.kind != "statement":
            continue
        elif node.inner.kind == "if_statement":
            yield from _of_if(program, node)
        elif node.inner.kind in ("elif_clause", "else_clause"):
            yield Site("missing-case", removal(program, node))
        elif node.inner.kind in LOOPS:
            yield from _of_loop(program, node)
        elif _is_step(node):
            yield Site(f"{CHANGE}a statement is missing", removal(program, node))


def _of_if(program: ParsedProgram, statement: Node) -> Iterator[Site]:
    branch = statement.inner
    body, other = branch.child("consequence"), branch.child("alternative")
    if body is None:
        return
    clause = next((s.inner for s in branch.statements), other)
    if clause is None:
        yield Site("missing-case", removal(program, statement))
        yield Site("missing-check", _unwrapped(program, statement, body))
        return
    yield Site("missing-case", _unwrapped(program, statement, body))
    if clause.kind == "elif_clause":
        yield Site(
            "missing-case", removal(program, statement, (branch.first + 1, clause.first + 1))
        )
        return
    otherwise = next(node for node in clause.walk() if node.kind == "block")
    yield Site("missing-case", _unwrapped(program, statement, otherwise))
    if not _ends_in_jump(body):
        if program.language != "python":
            yield Site("missing-case", removal(program, statement, (body.last, branch.last)))
        spans = (body.last, otherwise.first + 1), (otherwise.last - 1, otherwise.last)
        yield Site("missing-else", removal(program, statement, *spans))


def _cases_out_of_order(program: ParsedProgram, branch: Node) -> Iterator[Site]:
    """A case changes places with a later one, which matters where both hold."""

    def span(case: Node) -> tuple[int, int]:
        return (case.child("condition") or case).first, (case.child("consequence") or case).last

    def copy(case: Node) -> list[Token]:
        return [copy_token(token) for token in program.tokens[slice(*span(case))]]

    for later in islice(_later_cases(branch), FURTHEST_SWAP):
        splices = Splice(*span(branch), copy(later)), Splice(*span(later), copy(branch))
        yield Site("misplaced", make_edit(program, branch, *splices))


def _later_cases(branch: Node) -> Iterator[Node]:
    """The `elif`s and `if`s that are tried next, where this one's condition does not hold."""
    yield from (s.inner for s in branch.statements if s.inner.kind == "elif_clause")
    body, statement = branch.child("consequence"), branch.parent
    following: list[Node] = []
    if other := branch.child("alternative"):
        following = next((n for n in other.walk() if n.kind == "block"), other).statements
    elif body and _ends_in_jump(body) and statement and statement.parent:
        following = [s for s in statement.parent.statements if s.first >= statement.last]
    if following and following[0].inner.kind == "if_statement":
        yield following[0].inner
        yield from _later_cases(following[0].inner)


def _of_loop(program: ParsedProgram, loop: Node) -> Iterator[Site]:
    body = loop.inner.child("body")
    if body is None or not body.statements or loop.parent is None:
        return
    end, last = body.last - 1, body.statements[-1]
    if _ends_in_jump(body):
        return
    once = Splice(end, end, new_statement(program, "break"))
    yield Site("missing-loop", make_edit(program, body, once))
    if len(body.statements) > 1:
        yield Site("outside-loop", move(program, last.first, last.last, loop.last))
    siblings = loop.parent.statements
    position = siblings.index(loop)
    for before in siblings[:position][-1:]:
        if _is_step(before):
            yield Site("inside-loop", move(program, before.first, before.last, body.first + 1))
    for after in siblings[position + 1 :][:1]:
        if after.inner.kind == "return_statement":
            copy = [copy_token(token) for token in program.tokens[after.first : after.last]]
            yield Site("returns-in-loop", make_edit(program, body, Splice(end, end, copy)))
            if program.language == "python":
                yield Site("missing-return", removal(program, after))
        elif _is_step(after):
            yield Site("inside-loop", move(program, after.first, after.last, end))


def _unwrapped(program: ParsedProgram, statement: Node, body: Node) -> Edit:
    """An edit that leaves one body in the place of its `if`, and drops what then cannot run."""
    last = statement.last
    if _ends_in_jump(body) and statement.parent:
        last = statement.parent.statements[-1].last
    return removal(program, statement, (statement.first, body.first + 1), (body.last - 1, last))


def _ends_in_jump(body: Node) -> bool:
    """Whether no way through the body reaches its end."""
    if not body.statements:
        return False
    last = body.statements[-1].inner
    if last.kind != "if_statement":
        return last.kind in JUMPS
    bodies = [n for n in last.walk() if n.kind == "block" and _holder(n) is last]
    has_else = len(bodies) > 1 and last.children[-1].inner.kind != "elif_clause"
    return has_else and all(map(_ends_in_jump, bodies))


def _holder(body: Node) -> Node | None:
    """The `if` or the block that a body belongs to."""
    return body.parent.enclosing("if_statement", "block") if body.parent else None


def _is_step(statement: Node) -> bool:
    """Whether a statement does one thing that its author could forget."""
    if statement.inner.kind == "expression_statement":
        return not is_docstring(statement)
    return statement.inner.kind in JUMPS and statement.enclosing(*LOOPS) is not None
