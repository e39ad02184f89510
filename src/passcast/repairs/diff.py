"""The edits that turn one program into another, in the first one's names.

All of them together give a program that means the same as the other. Each one alone leaves the
syntax whole, so that the search can try any subset.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from rapidfuzz.distance import Indel

from passcast.repairs.edits import Edit, Splice, copy_token, make_edit, move
from passcast.repairs.equivalence import Meanings
from passcast.repairs.program import (
    BLANK_LINE,
    DEFINITIONS,
    FUNCTIONS,
    LOCAL,
    LOOPS,
    START,
    Node,
    ParsedProgram,
    Token,
    Variable,
    symbol_of,
)

DEEPEST_WRAP = 4
"""How many levels of new code may be put around a node, or taken from around it."""
LONGEST_VOTE = 6
"""A run of equal tokens counts towards matching its variables by its length, up to this."""
LEAST_WRAPPED = 12
"""The saving for which several statements are put into a loop or `if`, or taken out of one."""

_END = "end"
"""The kind of a node for what comes before or after the body of a loop or `if`."""
_RETURN = symbol_of("return")
_LAST_ELSE = re.compile(rf"{START}?{symbol_of('else')}:?\{{({START}{_RETURN}[^{START}]*)\}}")


def differences(
    program: ParsedProgram, other: ParsedProgram, function: str | None = None, renames: bool = True
) -> list[Edit]:
    """The edits, in the program's order: to the whole program, or to a function that both have."""
    ours = program.functions[function] if function else program.root
    theirs = other.functions[function] if function else other.root
    own_names = {token.variable: token.text for token in other.tokens if token.variable}
    names = match_variables(program, ours, other, theirs) if renames else own_names
    differ = _Differ(program, other, names)
    edits = _without_style(program, [e for e in differ.compare(ours, theirs) if e.splices])
    return sorted(_with_moves(program, edits), key=lambda edit: edit.first)


def match_variables(
    program: ParsedProgram, ours: Node, other: ParsedProgram, theirs: Node
) -> dict[Variable, str]:
    """For each variable of the other program, the name of ours that plays its part, or a new one.

    Variables play the same part where they stand in the same places once the tokens are lined up.
    """
    votes: Counter[tuple[Variable, str]] = Counter()
    for one, two in _counterparts(program, ours, other, theirs):
        our_masks, their_masks = (
            program.masks[one.first : one.last],
            other.masks[two.first : two.last],
        )
        for start, their_start, length in Indel.opcodes(
            our_masks, their_masks
        ).as_matching_blocks():
            for n in range(length):
                token = other.tokens[two.first + their_start + n]
                if token.variable:
                    name = program.tokens[one.first + start + n].text
                    is_parameter = token.mask != LOCAL
                    weight = min(length, LONGEST_VOTE) + (name == token.text) + 20 * is_parameter
                    votes[token.variable, name] += weight
    names: dict[Variable, str] = {}
    their_words = {t.text for t in other.tokens if not t.variable and _is_bare(other, t.index)}

    def is_free(variable: Variable, name: str) -> bool:
        """Whether the name would hide nothing that the variable's own name does not."""
        scope, own = variable
        rivals = (rival for rival, given in names.items() if given == name and rival[1] != own)
        is_hidden = any(not scope or rival[0] in (0, scope) for rival in rivals)
        return not is_hidden and (name == own or name not in their_words)

    our_globals = {t.text for t in program.tokens if t.variable and not t.variable[0]}
    may_be_script = program.language == "python" and not ours.parent

    def is_alike(variable: Variable, name: str) -> bool:
        """A function takes only a function's name, and a global only a global's."""
        if (not variable[0] and variable[1] in other.functions) != (name in program.functions):
            return False
        return bool(variable[0]) or name in our_globals or may_be_script

    for (variable, name), _ in votes.most_common():
        if variable not in names and is_alike(variable, name) and is_free(variable, name):
            names[variable] = name
    for variable in [token.variable for token in other.tokens if token.variable]:
        if variable not in names:
            spellings = (f"{variable[1]}{n}" if n > 1 else variable[1] for n in count(1))
            names[variable] = next(name for name in spellings if is_free(variable, name))
    return names


def _is_bare(program: ParsedProgram, index: int) -> bool:
    """Whether a token is no member's name, so that a variable of that name would hide it."""
    return program.symbols[index - 1] != "."


def _without_style(program: ParsedProgram, edits: list[Edit]) -> list[Edit]:
    """The edits, less the pairs that only put a last `return` into an `else`, or take it out."""
    elses, returns = {}, {}
    for edit in edits:
        old, new = program.symbols[edit.first : edit.last], "".join(t.symbol for t in edit.added)
        if len(edit.splices) == 1 and not (old and new):
            function = edit.node.enclosing(*FUNCTIONS)
            if inner := _LAST_ELSE.fullmatch(old or new):
                elses[function, bool(old), inner[1]] = edit
            elif (old or new).startswith(START + _RETURN):
                returns[function, not old, old or new] = edit
    pairs = [(edit, returns[key]) for key, edit in elses.items() if key in returns]
    idle = [edit for pair in pairs if _meet(program, *pair) for edit in pair]
    return [edit for edit in edits if edit not in idle]


def _meet(program: ParsedProgram, branch: Edit, statement: Edit) -> bool:
    """Whether only the ends of an `if` that returns lie between its `else` and the statement."""
    around = (node for node in branch.node.ancestors() if node.kind == "statement")
    chain = next((node for node in around if node.last == statement.first), None)
    if chain is None or chain.inner.kind != "if_statement":
        return False
    bodies = [node for node in chain.walk() if node.role == "consequence" and node.statements]
    return all(body.statements[-1].inner.kind == "return_statement" for body in bodies)


def _with_moves(program: ParsedProgram, edits: list[Edit]) -> list[Edit]:
    """The edits, with a move in place of each statement that is deleted and inserted again."""
    deleted = {
        program.symbols_of(edit.node): edit
        for edit in edits
        if edit.splices == (Splice(edit.node.first, edit.node.last),)
        and edit.node.kind == "statement"
    }
    for insertion in [edit for edit in edits if edit.node.kind == "block"]:
        if deletion := deleted.pop("".join([token.symbol for token in insertion.added]), None):
            place = insertion.first, insertion.splices[0].order
            edits = [edit for edit in edits if edit not in (insertion, deletion)]
            edits.append(move(program, deletion.first, deletion.last, *place))
    return edits


def _counterparts(
    program: ParsedProgram, ours: Node, other: ParsedProgram, theirs: Node
) -> list[tuple[Node, Node]]:
    """The two nodes, and also the functions of one name in them, which may stand in any order."""
    pairs = [(ours, theirs)]
    if not ours.parent and len(program.functions) > 1:
        shared = [name for name in program.functions if name in other.functions]
        pairs += [(program.functions[name], other.functions[name]) for name in shared]
    return pairs


class _Lineup(NamedTuple):
    """The statements of two blocks, and the pairs of them that correspond."""

    ours: list[Node]
    theirs: list[Node]
    pairs: list[tuple[Node, Node]]
    saving: int


class _Differ:
    def __init__(
        self, program: ParsedProgram, other: ParsedProgram, names: dict[Variable, str]
    ) -> None:
        self.program, self.other, self.names = program, other, names
        self.ours = program.symbols
        self.theirs = "".join(
            [symbol_of(t.renamed(names)) if _has_names(t) else t.symbol for t in other.tokens]
        )
        self.our_meanings, self.their_meanings = Meanings(self.ours), Meanings(self.theirs)
        self.order = count()

    def compare(self, ours: Node, theirs: Node) -> list[Edit]:
        if self.ours[ours.first : ours.last] == self.theirs[theirs.first : theirs.last]:
            return []
        if ours.kind == theirs.kind == "block":
            return self._compare_blocks(ours, theirs)
        is_plain = ours.kind != "statement" and not _has_body(ours) and not _has_body(theirs)
        if is_plain and self.our_meanings[ours] == self.their_meanings[theirs]:
            return []
        whole = ours.size + theirs.size
        pairs = self._pair_children(ours, theirs)
        least = whole if pairs is None else whole - sum(self._saving(*pair) for pair in pairs)
        inner: tuple[Node, Node] | None = None
        for pair in self._wrappings(ours, theirs):
            if (cost := whole - self._saving(*pair)) < least:
                least, inner = cost, pair
        if inner:
            opening = self._splice(ours.first, inner[0].first, theirs.first, inner[1].first)
            edits = self.compare(*inner)
            closing = self._splice(inner[0].last, ours.last, inner[1].last, theirs.last)
            return [make_edit(self.program, ours, opening, closing), *edits]
        if pairs is None or (least == whole and ours.kind != "statement"):
            splice = self._splice(ours.first, ours.last, theirs.first, theirs.last)
            return [make_edit(self.program, ours, splice)]
        return self._compare_children(ours, theirs, pairs)

    def _saving(self, ours: Node, theirs: Node) -> int:
        """How many tokens need not be deleted or inserted if one node is changed into the other."""
        one, two = self.ours[ours.first : ours.last], self.theirs[theirs.first : theirs.last]
        return Indel.similarity(one, two)

    def _wrappings(self, ours: Node, theirs: Node) -> Iterator[tuple[Node, Node]]:
        """Pairs of one of the nodes with a like node inside the other."""
        if ours.kind == "statement":
            if ours.inner.kind.endswith("_clause"):
                return
        elif ours.parent and ours.parent.kind == "statement" and _has_body(ours):
            return
        for inner in _inside(theirs, ours) if theirs.size > ours.size else ():
            yield ours, inner
        for inner in _inside(ours, theirs) if ours.size > theirs.size else ():
            yield inner, theirs

    def _pair_children(self, ours: Node, theirs: Node) -> list[tuple[Node, Node]] | None:
        """The children that correspond, or None where the nodes have nothing in common."""
        if not ours.children or not theirs.children:
            return None
        if ours.kind != theirs.kind and not (_has_body(ours) and _has_body(theirs)):
            return None
        pairs = list(zip(ours.children, theirs.children, strict=False))
        if len(ours.children) == len(theirs.children) and all(_alike(*pair) for pair in pairs):
            return pairs
        return self._align(ours.children, theirs.children)

    def _align(self, ours: list[Node], theirs: list[Node]) -> list[tuple[Node, Node]]:
        """The pairs, in order, that save the most."""
        best = [[0.0] * (len(theirs) + 1) for _ in range(len(ours) + 1)]
        for i in reversed(range(len(ours))):
            for j in reversed(range(len(theirs))):
                paired = self._worth(ours[i], theirs[j]) + best[i + 1][j + 1]
                best[i][j] = max(paired, best[i + 1][j], best[i][j + 1])
        pairs, i, j = [], 0, 0
        while i < len(ours) and j < len(theirs):
            worth = self._worth(ours[i], theirs[j])
            if worth > 0 and best[i][j] == worth + best[i + 1][j + 1]:
                pairs.append((ours[i], theirs[j]))
                i, j = i + 1, j + 1
            elif best[i][j] == best[i + 1][j]:
                i += 1
            else:
                j += 1
        return pairs

    def _worth(self, ours: Node, theirs: Node) -> float:
        if not _alike(ours, theirs):
            return -1
        saving = self._saving(ours, theirs)
        if ours.kind != "statement":
            return saving + (0.5 if ours.role and ours.role == theirs.role else 0)
        if (self.ours[ours.first + 1] == ";") != (self.theirs[theirs.first + 1] == ";"):
            return -1  # a stray semicolon is not on a line of its own
        if ours.inner.kind in FUNCTIONS and theirs.inner.kind in FUNCTIONS:
            our_name = self.program.function_name(ours.inner)
            their_name = self.other.function_name(theirs.inner)
            if our_name != their_name and (
                our_name in self.other.functions or their_name in self.program.functions
            ):
                return -1
        if ours.inner.kind == theirs.inner.kind:
            return saving
        # Of statements of two kinds, most of the shorter one must be found in the other.
        return saving - 1 if saving > 1.4 * min(ours.size, theirs.size) else -1

    def _compare_children(
        self, ours: Node, theirs: Node, pairs: list[tuple[Node, Node]]
    ) -> list[Edit]:
        """The edits inside each pair, and one edit for all that lies between the pairs."""
        edits, between = [], []
        our_done, their_done = ours.first, theirs.first
        for one, two in pairs:
            between.append(self._splice(our_done, one.first, their_done, two.first))
            edits += self.compare(one, two)
            our_done, their_done = one.last, two.last
        between.append(self._splice(our_done, ours.last, their_done, theirs.last))
        between = [splice for splice in between if splice.tokens or splice.first < splice.last]
        if ours.kind == theirs.kind:
            return edits + [make_edit(self.program, ours, splice) for splice in between]
        header = [edit for edit in edits if edit.node.enclosing("block") is ours.enclosing("block")]
        between += [splice for edit in header for splice in edit.splices]
        merged = [make_edit(self.program, ours, *between)] if between else []
        return merged + [edit for edit in edits if edit not in header]

    def _compare_blocks(self, ours: Node, theirs: Node) -> list[Edit]:
        lineup = self._best_lineup(ours, theirs)
        end = ours.last - bool(ours.parent and self.ours[ours.last - 1] == "}")
        edits: list[Edit] = []
        unwrapping: list[Splice] = []
        wrapping: list[Splice] = []
        deleted, inserted = iter(lineup.ours), iter(lineup.theirs)
        for one, two in [*lineup.pairs, (None, None)]:
            for old in deleted:
                if old is one:
                    break
                if old.kind == _END:
                    unwrapping.append(Splice(old.first, old.last))
                else:
                    edits.append(make_edit(self.program, old, Splice(old.first, old.last)))
            place = one.first if one else end
            for new in inserted:
                if new is two:
                    break
                splice = self._splice(place, place, new.first, new.last)
                if new.kind == _END:
                    wrapping.append(splice)
                    continue
                if new.inner.kind in DEFINITIONS:
                    splice.tokens[0].gap = BLANK_LINE
                edits.append(make_edit(self.program, ours, splice))
            if one and two:
                edits += self.compare(one, two)
        if unwrapping:
            wrapper = self.program.leaves[unwrapping[0].first].parent
            edits.append(make_edit(self.program, wrapper or ours, *unwrapping))
        return [*edits, make_edit(self.program, ours, *wrapping)] if wrapping else edits

    def _best_lineup(self, ours: Node, theirs: Node) -> _Lineup:
        """As they stand; or with one loop or `if` opened up, if the other block has its body."""
        our_statements = [s for s in ours.statements if not is_docstring(s)]
        best = self._lineup(our_statements, theirs.statements)
        least = best.saving + LEAST_WRAPPED
        if self._saving(ours, theirs) <= least:
            return best
        others = [self._lineup(opened, theirs.statements) for opened in _opened(our_statements)]
        others += [self._lineup(our_statements, opened) for opened in _opened(theirs.statements)]
        better = (lineup for lineup in others if lineup.saving >= least)
        return max(better, key=lambda lineup: lineup.saving, default=best)

    def _lineup(self, ours: list[Node], theirs: list[Node]) -> _Lineup:
        pairs = self._align(ours, theirs)
        return _Lineup(ours, theirs, pairs, sum(self._saving(*pair) for pair in pairs))

    def _splice(self, first: int, last: int, their_first: int, their_last: int) -> Splice:
        tokens = [
            copy_token(token, token.renamed(self.names) if _has_names(token) else None)
            for token in self.other.tokens[their_first:their_last]
        ]
        return Splice(first, last, tokens, next(self.order))


def _opened(statements: list[Node]) -> Iterator[list[Node]]:
    """The statements, with each loop or `if` in turn as its two ends and its body's statements."""
    for n, statement in enumerate(statements):
        body = statement.inner.child("body") or statement.inner.child("consequence")
        if statement.inner.kind in (*LOOPS, "if_statement") and body and len(body.statements) > 1:
            opening = Node(_END, None, statement, statement.first, body.first + 1)
            closing = Node(_END, None, statement, body.last - 1, statement.last)
            yield [*statements[:n], opening, *body.statements, closing, *statements[n + 1 :]]


def _has_names(token: Token) -> bool:
    return bool(token.variable or token.embedded)


def _alike(ours: Node, theirs: Node) -> bool:
    """Whether one can be edited into the other: a block or a statement only into its like."""
    structural = ("block", "statement")
    return ours.kind == theirs.kind or not (ours.kind in structural or theirs.kind in structural)


def _has_body(node: Node) -> bool:
    return any(child.kind == "block" for child in node.children)


def is_docstring(statement: Node) -> bool:
    inner = statement.inner
    return [child.kind for child in inner.children] == ["string"]


def _inside(outer: Node, like: Node) -> Iterator[Node]:
    """The nodes a few levels inside `outer` that could stand where `like` does."""
    level = [outer]
    for _ in range(DEEPEST_WRAP + (like.kind == "statement")):
        level = [child for node in level for child in node.children]
        for node in level:
            if node.kind == like.kind and (
                like.kind != "statement" or node.inner.kind == like.inner.kind
            ):
                yield node
        if like.kind != "statement":
            level = [node for node in level if node.kind not in ("block", "statement")]
