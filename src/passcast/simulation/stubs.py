"""Attempts that were handed in before they were written: a constant answer, or only a beginning."""

from collections.abc import Iterator

from passcast.repairs.edits import Splice, make_edit
from passcast.repairs.program import Node, ParsedProgram
from passcast.repairs.signs import parameters_of
from passcast.simulation.sites import Site, new_statement, removal, word_at

NOTHING_OF_TYPE = {
    **dict.fromkeys(["int", "long", "short", "float", "double", "char"], "0"),
    **dict.fromkeys(["boolean", "bool"], "false"),
    "String": '""',
}
FEWEST_STATEMENTS = 3
"""A function with fewer has no beginning that its author would hand in."""


def stub_sites(program: ParsedProgram) -> Iterator[Site]:
    for function in program.functions.values():
        body = function.child("body")
        if body is None or not body.statements:
            continue
        for answer in _stub_answers(program, function):
            stub = Splice(body.first + 1, body.last - 1, new_statement(program, f"return {answer}"))
            yield Site("stub", make_edit(program, body, stub))
        statements = body.statements
        if len(statements) >= FEWEST_STATEMENTS:
            ends_in_return = statements[-1].inner.kind == "return_statement"
            later = statements[len(statements) // 2 : len(statements) - ends_in_return]
            yield Site("unfinished", removal(program, body, (later[0].first, later[-1].last)))


def _stub_answers(program: ParsedProgram, function: Node) -> list[str]:
    """What a function returns before it is written: nothing much, or its first parameter."""
    parameters = [token.text for token in parameters_of(program, function) if token.text != "self"]
    if program.language == "python":
        return ["None", *parameters[:1]]
    nothing = NOTHING_OF_TYPE.get(word_at(program, function.child("type")))
    if nothing == "false":
        return ["false", "true"]
    return [nothing, *parameters[:1]] if nothing else parameters[:1]
