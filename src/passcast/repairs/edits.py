"""Edits: changes to a program's tokens, any set of which can be applied."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from passcast.repairs.program import START, Node, ParsedProgram, Token, outline, symbol_of

COST_OF_MOVE = 4
SHARE_OF_SUM = 0.15
"""Where a distance lies between its two measures; see `distance`."""
DISTANCE_OF_EDIT = 0.5
"""What each edit adds to a distance, so that fewer edits are preferred."""


class Splice(NamedTuple):
    """Put `tokens` in place of the program's tokens from `first` up to `last`."""

    first: int
    last: int
    tokens: Sequence[Token] = ()
    order: int = 0
    """Settles which of two insertions at one place comes first."""


@dataclass(frozen=True, eq=False)
class Edit:
    """Splices that make sense only together, such as both ends of a pair of brackets."""

    node: Node
    """The smallest node that holds the change."""
    splices: tuple[Splice, ...]
    cost: int
    """About how many tokens it changes."""
    nodes: int
    """About how many nodes of the syntax tree it changes."""
    result: str
    """The symbols of the program with this edit alone."""

    @property
    def first(self) -> int:
        return self.splices[0].first

    @property
    def last(self) -> int:
        return self.splices[-1].last

    @property
    def added(self) -> list[Token]:
        return [token for splice in self.splices for token in splice.tokens]

    def removed(self, program: ParsedProgram) -> list[Token]:
        return [token for first, last, *_ in self.splices for token in program.tokens[first:last]]

    def overlaps(self, other: "Edit") -> bool:
        return any(
            (one.first < two.last and two.first < one.last) or one[:2] == two[:2]
            for one in self.splices
            for two in other.splices
        )


Edits = tuple[Edit, ...]


def make_edit(
    program: ParsedProgram, node: Node, *splices: Splice, most: int | None = None
) -> Edit:
    """An edit of the splices. `most` caps the cost of one that is simpler than its size says."""
    kept = tuple(sorted((s for s in splices if s.tokens or s.first < s.last), key=_position))
    cost = nodes = 0
    for first, last, tokens, _ in kept:
        old, new = program.symbols[first:last], "".join([token.symbol for token in tokens])
        cost += Levenshtein.distance(old.replace(START, ""), new.replace(START, ""))
        nodes += Levenshtein.distance(outline(old), outline(new))
    if most:
        cost, nodes = min(cost, most), min(nodes, most)
    return Edit(node, kept, cost, max(1, nodes), _symbols_after(program, kept))


def replacement(
    program: ParsedProgram, node: Node, first: int, last: int, new: list[Token]
) -> Edit:
    """An edit that makes the tokens from `first` to `last` read as `new`, and keeps what it can."""
    start, end = 0, len(new)
    while first < last and start < end and program.symbols[first] == new[start].symbol:
        first, start = first + 1, start + 1
    while first < last and start < end and program.symbols[last - 1] == new[end - 1].symbol:
        last, end = last - 1, end - 1
    return make_edit(program, node, Splice(first, last, new[start:end]))


def substitution(program: ParsedProgram, leaf: Node, token: Token) -> Edit:
    return make_edit(program, leaf, Splice(leaf.first, leaf.last, [token]))


def move(program: ParsedProgram, first: int, last: int, place: int, order: int = 0) -> Edit:
    """An edit that takes whole statements to another place, with their comments."""
    node = program.leaves[first].parent or program.root
    insertion = Splice(place, place, program.tokens[first:last], order)
    return make_edit(program, node, Splice(first, last), insertion, most=COST_OF_MOVE)


def are_apart(edits: Sequence[Edit]) -> bool:
    return not any(edit.overlaps(other) for n, edit in enumerate(edits) for other in edits[:n])


def by_statement(edits: Iterable[Edit]) -> list[list[Edit]]:
    """Edits in the program's order, in runs that change one statement. A new one is on its own."""

    def statement(edit: Edit) -> object:
        return edit if edit.node.kind == "block" else edit.node.enclosing("statement")

    return [list(group) for _, group in groupby(edits, key=statement)]


def splices_of(edits: Iterable[Edit]) -> list[Splice]:
    return sorted((splice for edit in edits for splice in edit.splices), key=_position)


def symbols_after(program: ParsedProgram, edits: Iterable[Edit]) -> str:
    return _symbols_after(program, splices_of(edits))


def cost_of(edits: Iterable[Edit]) -> int:
    """The size of a repair. Each edit counts one more, so that fewer edits are preferred."""
    return sum(edit.cost + 1 for edit in edits)


def distance(program: ParsedProgram, edits: Sequence[Edit]) -> float:
    """About how many nodes of the syntax tree change. It says which of two repairs is smaller.

    The tree edit distance lies between two quicker measures. The distance between the outlines is
    the nearer, but it also matches nodes in different parts of the tree. The sum over the edits
    counts twice what one deletes and the next brings back.
    """
    apart = together = sum(edit.nodes for edit in edits)
    if sum(len(edit.splices) for edit in edits) > 1:
        after = outline(symbols_after(program, edits))
        together = min(apart, Levenshtein.distance(program.outline, after))
    return together + SHARE_OF_SUM * (apart - together) + DISTANCE_OF_EDIT * len(edits)


def new_token(text: str, gap: str = "") -> Token:
    symbol = symbol_of(text)
    return Token("" if text == START else text, symbol, symbol, gap)


def copy_token(token: Token, text: str | None = None) -> Token:
    """The token as an edit brings it in: perhaps renamed, and without any comment."""
    gap = "\n" if "\n" in token.gap else " " if token.gap else ""
    symbol = token.symbol if text in (None, token.text) else symbol_of(text or "")
    return Token(
        text or token.text,
        symbol,
        token.mask,
        gap,
        variable=token.variable,
        declares=token.declares,
    )


def _position(splice: Splice) -> tuple[int, int, int]:
    return splice.first, splice.last, splice.order


def _symbols_after(program: ParsedProgram, splices: Sequence[Splice]) -> str:
    parts, done = [], 0
    for first, last, tokens, _ in splices:
        parts.append(program.symbols[done:first])
        parts += [token.symbol for token in tokens]
        done = last
    return "".join(parts) + program.symbols[done:]
