"""Faults in an edited program's variables that can be seen without running it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from passcast.repairs.edits import Edit, splices_of
from passcast.repairs.program import CLOSE, OPEN, START, ParsedProgram, Token


class VariableFaults(NamedTuple):
    """The names of the variables that have each fault."""

    undeclared: frozenset[str] = frozenset()
    redeclared: frozenset[str] = frozenset()
    unused: frozenset[str] = frozenset()

    def besides(self, known: "VariableFaults") -> "VariableFaults":
        return VariableFaults(*(own - other for own, other in zip(self, known, strict=True)))

    def joined(self, more: "VariableFaults") -> "VariableFaults":
        return VariableFaults(*(own | other for own, other in zip(self, more, strict=True)))


def variable_faults(program: ParsedProgram, edits: Iterable[Edit]) -> VariableFaults:
    tokens: list[Token] = []
    done = 0
    for first, last, new, _ in splices_of(edits):
        tokens += program.tokens[done:first]
        tokens += new
        done = last
    tokens += program.tokens[done:]
    everywhere = {t.text for t in tokens if t.declares and t.variable and not t.variable[0]}
    find = _in_python if program.language == "python" else _in_blocks
    faults = find(tokens)
    return faults._replace(undeclared=faults.undeclared - everywhere)


def _in_python(tokens: Sequence[Token]) -> VariableFaults:
    """A name is known in all of the outermost statement that assigns to it."""
    used: set[tuple[int, str]] = set()
    assigned: set[tuple[int, str]] = set()
    depth = statement = 0
    for token in tokens:
        if token.variable:
            (assigned if token.declares else used).add((statement, token.text))
        elif token.symbol == START:
            statement += not depth
        else:
            depth += (token.symbol == OPEN) - (token.symbol == CLOSE)
    return VariableFaults(frozenset(name for _, name in used - assigned))


def _in_blocks(tokens: Sequence[Token]) -> VariableFaults:
    """A name is known from its declaration to the end of the block."""
    undeclared, redeclared, unused = set(), set(), set()
    blocks: list[dict[str, bool]] = [{}]  # for each name, whether it has been used
    in_header: dict[str, bool] = {}  # of a function or a loop, and so of the block to come
    parentheses = 0
    for token in tokens:
        name, symbol = token.text, token.symbol
        if token.variable and not token.declares:
            holders = (block for block in (in_header, *reversed(blocks)) if name in block)
            if holder := next(holders, None):
                holder[name] = True
            else:
                undeclared.add(name)
        elif token.variable and token.variable[0] and parentheses:
            in_header[name] = True
        elif token.variable and token.variable[0]:
            if name in blocks[-1]:
                redeclared.add(name)
            blocks[-1][name] = False
        elif symbol in "()":
            parentheses += 1 if symbol == "(" else -1
        elif symbol == OPEN and not parentheses:
            blocks += [in_header, {}]
            in_header = {}
        elif symbol == CLOSE and not parentheses and len(blocks) > 1:
            unused |= {name for name, is_used in blocks[-1].items() if not is_used}
            del blocks[-2:]
        elif symbol == START and not parentheses:
            in_header = {}
    return VariableFaults(frozenset(undeclared), frozenset(redeclared), frozenset(unused))
