"""Small edits that need no passing program."""

from collections.abc import Iterator

from rapidfuzz.distance import Indel

from passcast.repairs.diff import is_docstring
from passcast.repairs.edits import (
    COST_OF_MOVE,
    Edit,
    Splice,
    copy_token,
    make_edit,
    move,
    new_token,
    substitution,
)
from passcast.repairs.program import DEFINITIONS, FUNCTIONS, LOOPS, START, Node, ParsedProgram

NUMBERS = {"integer", "decimal_integer_literal", "number_literal"}
LONGEST_MOVE = 3
"""In statements."""
_NEVER_DELETED = {*DEFINITIONS, "heading"}


def nearby_numbers(program: ParsedProgram) -> Iterator[Edit]:
    for leaf in program.leaves:
        text = program.tokens[leaf.first].text
        if leaf.kind in NUMBERS and text.isdecimal() and len(text) < 10:
            for value in (int(text) + 1, int(text) - 1):
                yield substitution(program, leaf, new_token(str(value)))


def other_variables(program: ParsedProgram) -> Iterator[Edit]:
    """Each use of a variable, as each other variable of its function."""
    for function in list(program.functions.values()) or [program.root]:
        tokens = program.tokens[function.first : function.last]
        declared = {token.text: token for token in tokens if token.declares}
        for token in tokens:
            if token.variable and not token.declares:
                for other in declared.values():
                    if other.text != token.text and other.offset < token.offset:
                        yield substitution(program, program.leaves[token.index], copy_token(other))


def renamings(program: ParsedProgram, name: str) -> Iterator[Edit]:
    """A name that is not defined, as each name that is."""
    uses = [t for t in program.tokens if t.text == name and not t.variable]
    if not uses:
        return
    scope = program.leaves[uses[0].index].enclosing(*FUNCTIONS) or program.root
    declared = {t.text: t for t in program.tokens[scope.first : scope.last] if t.declares}
    for other in sorted(declared.values(), key=lambda t: Indel.distance(t.text, name)):
        inside = [use.index for use in uses if scope.first <= use.index < scope.last]
        splices = [Splice(index, index + 1, [copy_token(other)]) for index in inside]
        yield make_edit(program, program.leaves[inside[0]], *splices)


def deletions(program: ParsedProgram) -> Iterator[Edit]:
    for node in program.nodes:
        if node.kind == "statement" and node.inner.kind not in _NEVER_DELETED:
            is_declaration = node.inner.kind.endswith("declaration") or "preproc" in node.inner.kind
            if not is_declaration and not is_docstring(node):
                yield deletion(program, node)


def deletion(program: ParsedProgram, statement: Node) -> Edit:
    return make_edit(program, statement, Splice(statement.first, statement.last))


def moves(program: ParsedProgram) -> Iterator[Edit]:
    """Statements moved across the end of a body, as when they were indented wrongly."""
    for statement in program.nodes:
        if statement.kind != "statement" or statement.inner.kind not in (*LOOPS, "if_statement"):
            continue
        body = statement.inner.child("body") or statement.inner.child("consequence")
        if body is None or not body.statements or statement.parent is None:
            continue
        first, last = body.statements[0], body.statements[-1]
        for inner in body.statements[1:][-LONGEST_MOVE:]:
            yield move(program, inner.first, last.last, statement.last)
        if first is not last:
            yield move(program, first.first, first.last, statement.first)
        siblings = statement.parent.statements
        for following in siblings[siblings.index(statement) + 1 :][:LONGEST_MOVE]:
            yield move(program, statement.last, following.last, body.last - 1)
        if statement.inner.kind in LOOPS and last.inner.kind == "if_statement":
            yield from _else_after_loop(program, statement, last.inner)


def _else_after_loop(program: ParsedProgram, loop: Node, branch: Node) -> Iterator[Edit]:
    """The last `else` of a loop's last statement taken out, and its body put after the loop."""
    keywords = [t for t in program.tokens[branch.first : branch.last] if t.text == "else"]
    if keywords:
        start = keywords[-1].index - (program.language == "python")
        body = next((n for n in branch.walk() if n.kind == "block" and n.first > start), None)
        if body and body.last == branch.last:
            removal = Splice(start, branch.last)
            insertion = Splice(loop.last, loop.last, program.tokens[body.first + 1 : body.last - 1])
            yield make_edit(program, loop, removal, insertion, most=COST_OF_MOVE)
            yield make_edit(program, branch, removal, most=COST_OF_MOVE)


def final_returns(program: ParsedProgram) -> Iterator[Edit]:
    """A `return` of each variable at the end of a Python function that has none there."""
    for function in program.functions.values() if program.language == "python" else ():
        body = function.child("body")
        if body and body.statements and body.statements[-1].inner.kind != "return_statement":
            tokens = program.tokens[function.first : function.last]
            for variable in {t.text: t for t in tokens if t.declares and t.variable}.values():
                value = copy_token(variable)
                new = [new_token(START), new_token("return"), value]
                yield make_edit(program, body, Splice(body.last - 1, body.last - 1, new))


def insertion(
    program: ParsedProgram, function: Node, donor: ParsedProgram, statement: Node
) -> Edit | None:
    """A donor's guard at the start of the function, or its `return` at the end."""
    body = function.child("body")
    if body is None:
        return None
    header = program.tokens[function.first : body.first]
    parameters = {token.mask: token.text for token in header if token.variable}
    tokens = donor.tokens[statement.first : statement.last]
    if any(t.embedded or (t.variable and t.mask not in parameters) for t in tokens):
        return None
    new = [copy_token(t, parameters[t.mask] if t.variable else None) for t in tokens]
    place = body.last - 1
    if statement.inner.kind != "return_statement":
        place = next((s.first for s in body.statements if not is_docstring(s)), place)
    return make_edit(program, body, Splice(place, place, new))
