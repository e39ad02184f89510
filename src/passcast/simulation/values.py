"""Mistakes in what is computed: a wrong number, variable or answer, or a part left out."""

from collections.abc import Iterator
from itertools import islice, pairwise

from passcast.repairs.descriptions import describe, shape_of
from passcast.repairs.edits import Edit, copy_token, new_token, replacement, substitution
from passcast.repairs.mutations import nearby_numbers, other_variables
from passcast.repairs.program import FUNCTIONS, Node, ParsedProgram
from passcast.repairs.signs import CALLS
from passcast.simulation.sites import CHANGE, Site, only, word_at

MOST_WRONG_VARIABLES = 500
"""Their number grows with the square of a function's length."""
ARITHMETIC = {"+", "-", "*", "/", "//", "%"}
LOST_CALL = {
    **dict.fromkeys(["toLowerCase", "toUpperCase", "lower", "upper", "casefold"], "letter-case"),
    **dict.fromkeys(["tolower", "toupper"], "letter-case"),
    **dict.fromkeys(["abs", "fabs"], "absolute-value"),
    "sorted": "unordered-input",
    **dict.fromkeys(["trim", "strip", "round", "reversed", "set", "list", "max", "min"], ""),
}
"""Functions and methods that give a value of the type that they take, and the mistake of leaving
one out, where it has a name."""


def value_sites(program: ParsedProgram) -> Iterator[Site]:
    for edit in nearby_numbers(program):
        key = shape_of(program, [edit])  # the same for the edit and for its reverse
        yield Site(key, edit) if key else _unnamed(program, edit)
    for edit in islice(other_variables(program), MOST_WRONG_VARIABLES):
        if edit.added[0].text not in program.functions:  # nobody writes `a + main`
            yield Site("wrong-variable", edit)
    for node in program.nodes:
        if node.kind in CALLS:
            yield from _of_call(program, node)
        elif word_at(program, node.child("operator")) in ARITHMETIC:
            if left := node.child("left"):
                yield _unnamed(program, only(program, node, left))
        elif node.kind in FUNCTIONS:
            yield from (_unnamed(program, edit) for edit in _other_answers(program, node))


def _of_call(program: ParsedProgram, call: Node) -> Iterator[Site]:
    arguments = call.child("arguments")
    if arguments is None:
        return
    name = program.leaves[arguments.first - 1]
    word = word_at(program, name)
    if word == "contains":
        yield Site("only-at-the-ends", substitution(program, name, new_token("startsWith")))
    elif word in LOST_CALL:
        given = [node for node in arguments.children[1:-1] if node.kind != ","]
        receiver = (call.child("function") or call).child("object")
        for part in given or filter(None, [receiver]):
            edit = only(program, call, part)
            yield Site(LOST_CALL[word], edit) if LOST_CALL[word] else _unnamed(program, edit)


def _other_answers(program: ParsedProgram, function: Node) -> Iterator[Edit]:
    """Each `return` of the function, with the value of the one before or after it."""
    returns = [node for node in function.walk() if node.kind == "return_statement"]
    for one, two in pairwise(returns):
        for old, new in ((one, two), (two, one)):
            tokens = [copy_token(token) for token in program.tokens[new.first : new.last]]
            edit = replacement(program, old, old.first, old.last, tokens)
            if edit.splices:
                yield edit


def _unnamed(program: ParsedProgram, edit: Edit) -> Site:
    """A site that is known by its place alone, as in "a condition is wrong"."""
    _, kind = describe(program, [edit])
    return Site(CHANGE + kind, edit)
