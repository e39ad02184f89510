"""Changes: a wrong piece of code and the right one, written as patterns.

`$a` stands for any expression, the same one on both sides. On the right side, `...` stands for any
code; such a change can be recognised in a repair, but not applied.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal

from passcast.repairs.edits import Edit, copy_token, new_token, replacement
from passcast.repairs.program import CLOSE, LOOPS, OPEN, START, Node, ParsedProgram, Token
from passcast.syntax import Language

Place = Literal[
    "loop", "loop-start", "loop-step", "condition", "index", "print", "return", "statement"
]

ANYTHING = "..."
LONGEST_LEARNED = 24
"""The most tokens on either side of a change that is learned from a repair."""
PRINTERS = {"print", "println", "printf", "puts", "putchar", "cout", "fputs", "fprintf"}

_WORD = re.compile(
    r"""(\s*)(\$\w+|\.\.\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\d*\.?\d+[eE][-+]\d+|\d+\.\w*|\w+"""
    r"|\+\+|--|&&|\|\||->|::|(?:<<|>>|\*\*|//|[-+*/%<>=!&|^])=?|\S)"
)
_IN_PYTHON = {"&&": "and", "||": "or", "!": "not", "true": "True", "false": "False", "null": "None"}
_LEVELS_ABOVE_ANCHOR = 4
_PLACE_OF_FIELD: dict[str | None, Place] = {
    **dict.fromkeys(["condition", "right"], "loop"),
    **dict.fromkeys(["init", "initializer"], "loop-start"),
    "update": "loop-step",
}

Bindings = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class Match:
    node: Node
    first: int
    last: int
    bindings: Bindings


@dataclass(frozen=True)
class Change:
    wrong: str
    right: str
    language: Language
    place: Place | None = None
    """Where the wrong code must stand."""

    @cached_property
    def wrong_tokens(self) -> list[Token]:
        return tokens_of(self.wrong, self.language)

    @cached_property
    def right_tokens(self) -> list[Token]:
        return tokens_of(self.right, self.language)

    @cached_property
    def anchor(self) -> str | None:
        """The symbol of a token that every match holds, as telling a one as there is."""
        literal = [token for token in self.wrong_tokens if not _is_hole(token)]
        telling = max(literal, key=lambda t: len(t.text) - (t.text in "().,;"), default=None)
        return telling.symbol if telling else None

    @cached_property
    def needs(self) -> frozenset[str]:
        """The symbols without which nothing can match."""
        return frozenset(token.symbol for token in self.wrong_tokens if not _is_hole(token))

    @cached_property
    def _runs(self) -> list[str]:
        """The symbols between the holes of the wrong side, the longest run first."""
        runs = (run for is_hole, run in groupby(self.wrong_tokens, _is_hole) if not is_hole)
        return sorted(("".join(token.symbol for token in run) for run in runs), key=len)[::-1]

    def may_match(self, program: ParsedProgram) -> bool:
        """A quick test that rules out most programs."""
        return all(map(program.symbols.__contains__, self._runs))

    @cached_property
    def brings(self) -> frozenset[str]:
        return frozenset(token.symbol for token in self.right_tokens if not _is_hole(token))

    @cached_property
    def can_apply(self) -> bool:
        bound = {token.text for token in self.wrong_tokens}
        holes = [token for token in self.right_tokens if _is_hole(token)]
        return self.anchor is not None and all(hole.text in bound for hole in holes)

    def reversed(self) -> "Change":
        """The change that makes the mistake."""
        return Change(self.right, self.wrong, self.language, self.place)

    def matches(self, program: ParsedProgram, within: Node | None = None) -> Iterator[Match]:
        """Where the wrong side stands: each match is a node, or a run of a node's children."""
        if not self.may_match(program):
            return
        within = within or program.root
        seen = set()
        opening = self.wrong_tokens[0]
        for node in self._starts(program, within):
            if program.symbols[node.first] != opening.symbol and not _is_hole(opening):
                continue
            ends = [sibling.last for sibling in node.parent.children] if node.parent else []
            for last, bindings in _match(program, self.wrong_tokens, node.first, {}):
                if last >= node.last and last in ends and (node.first, last) not in seen:
                    seen.add((node.first, last))
                    if self.place is None or self.place in places_of(program, node):
                        holder = node if last == node.last else node.parent
                        yield Match(holder or node, node.first, last, bindings)

    def edits(self, program: ParsedProgram) -> Iterator[Edit]:
        for match in self.matches(program) if self.can_apply else ():
            new: list[Token] = []
            for token in self.right_tokens:
                if _is_hole(token):
                    first, last = match.bindings[token.text]
                    bound = [copy_token(old) for old in program.tokens[first:last]]
                    bound[0].gap = token.gap
                    new += bound
                else:
                    new.append(token)
            edit = replacement(program, match.node, match.first, match.last, new)
            if edit.splices:
                yield edit

    def explains(self, program: ParsedProgram, within: Node, result: str) -> bool:
        """Whether making this change once, within the node, can give these symbols."""
        for match in self.matches(program, within):
            before, after = program.symbols[: match.first], program.symbols[match.last :]
            if result.startswith(before) and result.endswith(after):
                parts = [
                    re.escape(program.symbols[slice(*match.bindings[token.text])])
                    if token.text in match.bindings
                    else (".+" if _is_hole(token) else re.escape(token.symbol))
                    for token in self.right_tokens
                ]
                if re.fullmatch("".join(parts), result[len(before) : len(result) - len(after)]):
                    return True
        return False

    def _starts(self, program: ParsedProgram, within: Node) -> Iterator[Node]:
        if self.anchor is None:
            yield from within.walk()
            return
        index = program.symbols.find(self.anchor, within.first, within.last)
        while index >= 0:
            levels = range(1 if len(self.wrong_tokens) == 1 else _LEVELS_ABOVE_ANCHOR)
            yield from (n for _, n in zip(levels, program.leaves[index].ancestors(), strict=False))
            index = program.symbols.find(self.anchor, index + 1, within.last)


def learned_change(program: ParsedProgram, edits: Sequence[Edit]) -> Change | None:
    """The change that edits within one line make, with the variables as holes."""
    first, last = min(edit.first for edit in edits), max(edit.last for edit in edits)
    holders = (n for n in edits[0].node.ancestors() if n.first <= first and last <= n.last)
    node = next((node for node in holders if node.size > 1), program.root)
    old = program.tokens[node.first : node.last]
    new = list(old)
    splices = sorted((s for edit in edits for s in edit.splices), key=lambda s: (*s[:2], s.order))
    for start, end, tokens, _ in reversed(splices):
        new[start - node.first : end - node.first] = tokens
    if any(len(side) > LONGEST_LEARNED for side in (old, new)) or any(
        token.symbol in (START, OPEN, CLOSE) for token in (*old, *new)
    ):
        return None
    variables = dict.fromkeys(token.text for token in (*old, *new) if token.variable)
    holes = {name: f"${chr(ord('a') + n)}" for n, name in enumerate(variables)}
    return Change(_written(old, holes), _written(new, holes), program.language)


def places_of(program: ParsedProgram, node: Node) -> set[Place]:
    """The parts of its statement that the node stands in."""
    places: set[Place] = set()
    if node.parent and node.parent.kind == "expression_statement":
        places.add("statement")
    for part in node.ancestors():
        parent = part.parent
        if parent is None or part.kind in ("statement", "block"):
            break
        if parent.kind in LOOPS and part.role in _PLACE_OF_FIELD:
            places.add(_PLACE_OF_FIELD[part.role])
        elif part.role == "condition":
            places.add("condition")
        elif part.role in ("index", "subscript", "indices"):
            places.add("index")
        elif "return_statement" in (part.kind, parent.kind):
            places.add("return")
        elif parent.kind == "expression_statement" and prints(program, parent):
            places.add("print")
    return places


def prints(program: ParsedProgram, node: Node) -> bool:
    return any(token.text in PRINTERS for token in program.tokens[node.first : node.last][:6])


def tokens_of(pattern: str, language: Language) -> list[Token]:
    spellings = _IN_PYTHON if language == "python" else {}
    return [
        new_token(spellings.get(word, word), " " if gap else "")
        for gap, word in _WORD.findall(pattern)
    ]


def _is_hole(token: Token) -> bool:
    return token.text == ANYTHING or (token.text[:1] == "$" and len(token.text) > 1)


def _match(
    program: ParsedProgram, pattern: Sequence[Token], index: int, bindings: Bindings
) -> Iterator[tuple[int, Bindings]]:
    """Each way in which the pattern matches from this token on: where it ends, and its holes."""
    symbols = program.symbols
    for position, token in enumerate(pattern):
        if index >= len(symbols):
            return
        if token.text in bindings:
            bound = symbols[slice(*bindings[token.text])]
            if not symbols.startswith(bound, index):
                return
            index += len(bound)
        elif _is_hole(token):
            for last in _expression_ends(program, index):
                rest = pattern[position + 1 :]
                yield from _match(program, rest, last, {**bindings, token.text: (index, last)})
            return
        elif symbols[index] == token.symbol:
            index += 1
        else:
            return
    yield index, bindings


def _expression_ends(program: ParsedProgram, index: int) -> Iterator[int]:
    done = index
    for node in program.leaves[index].ancestors():
        if node.first != index or node.kind.endswith(("statement", "block")):
            return
        is_sign = not node.children and not node.kind[0].isalpha()
        if node.last > done and not is_sign:
            done = node.last
            yield done


def _written(tokens: Iterable[Token], holes: dict[str, str]) -> str:
    """The tokens with the usual spaces, whatever their author's were."""
    text = " ".join(holes[token.text] if token.variable else token.text for token in tokens)
    pieces = re.split(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""", text)
    unwanted = r" (?=[.,;:)\]])|(?<=[.(\[!]) |(?<=[\w)\]]) (?=[(\[]|\+\+|--)"
    pieces[::2] = [re.sub(unwanted, "", piece) for piece in pieces[::2]]
    return "".join(pieces)
