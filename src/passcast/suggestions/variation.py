"""Making new inputs from known ones: other ones at random, and smaller ones in turn."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from passcast.suggestions.grammar import ITEM, Grammar, Subtree
from passcast.suggestions.trees import Group, Leaf, Node, kind_of, replaced
from passcast.syntax import Language, tokens

MOST_CONSTANTS = 16
LARGEST_CONSTANT = 1000
"""A larger number in a program is a limit or a modulus, and no boundary between cases."""
SMALL = 10
"""Numbers up to this are always worth a try, and lists may always grow to this length."""
REUSE = 0.08
"""How often a part is replaced by what some test has in its place."""

_QUOTED = re.compile(r"""(?<!\w)(["'])([^"'\\\n%]{1,12})\1(?!\w)""")
_WHOLE = re.compile(r"(?<![\w.])\d{1,9}(?!\w|\.\d)", re.ASCII)


class Constants(NamedTuple):
    """Numbers and texts at which programs are likely to tell cases apart."""

    numbers: list[int]
    texts: list[str]


def constants_in(statement: str, programs: Sequence[tuple[str, Language]]) -> Constants:
    """Those that the statement names, or a fifth of the programs."""
    numbers: Counter[int] = Counter()
    texts: Counter[str] = Counter()
    sources = [(" ".join(tokens(code, language)), 1) for code, language in programs]
    for source, weight in [*sources, (statement, max(1, len(programs)))]:
        numbers.update(dict.fromkeys(map(int, _WHOLE.findall(source)), weight))
        texts.update(dict.fromkeys((text for _, text in _QUOTED.findall(source)), weight))
    fewest = len(programs) / 5
    return Constants(
        [
            n
            for n, k in numbers.most_common(MOST_CONSTANTS)
            if k >= fewest and n <= LARGEST_CONSTANT
        ],
        [text for text, uses in texts.most_common(MOST_CONSTANTS) if uses >= fewest],
    )


class Variation:
    def __init__(self, grammar: Grammar, constants: Constants, random: Random) -> None:
        self._grammar, self._constants, self._random = grammar, constants, random

    def varied(self, tree: Node, changes: int) -> Node:
        for _ in range(changes):
            parts = list(self._grammar.parts(tree))
            # A list changes about as often as its items do, however many they are.
            by_slot: dict[object, list[Subtree]] = {}
            for part in filter(self._can_vary, parts):
                by_slot.setdefault(part.slot, []).append(part)
            if by_slot:
                part = self._random.choice(self._random.choice(list(by_slot.values())))
                tree = replaced(tree, part.path, self._other(part, parts))
        return self._grammar.recounted(tree)

    def smaller(self, tree: Node) -> Iterator[Node]:
        """The input with a piece left out, or with a number nearer to zero."""
        for part in filter(self._can_vary, self._grammar.parts(tree)):
            node = part.node
            options: list[Node] = []
            if isinstance(node, Group):
                options += [
                    node._replace(items=node.items[:a] + node.items[b:])
                    for a, b in _cuts(len(node.items))
                ]
            elif node.kind == "text" and part.slot not in self._grammar.labels:
                texts = [node.value[:a] + node.value[b:] for a, b in _cuts(len(node.value))]
                options += [node._replace(value=text) for text in texts if text or node.before]
            elif node.kind == "integer" and abs(value := int(node.value)) >= SMALL:
                nearer = (1, 2, int(value / 10), int(value / 2))
                options += [node._replace(value=str(number)) for number in nearer]
            for option in options:
                yield self._grammar.recounted(replaced(tree, part.path, option))

    def reversed(self, tree: Node) -> Node:
        """The input with its lists of plain values back to front."""
        for part in filter(self._grammar.is_list, self._grammar.parts(tree)):
            group = part.node
            if isinstance(group, Group) and all(isinstance(item, Leaf) for item in group.items):
                tree = replaced(tree, part.path, group._replace(items=group.items[::-1]))
        return tree

    def _can_vary(self, part: Subtree) -> bool:
        if isinstance(part.node, Group):
            return self._grammar.is_list(part)
        return part.node.kind != "other" and part.slot not in self._grammar.counts

    def _other(self, part: Subtree, parts: Sequence[Subtree]) -> Node:
        _, slot, node = part
        seen = self._grammar.seen.get(slot, [node])
        if slot in self._grammar.labels:
            return self._random.choice(self._grammar.labels[slot])
        if kind_of(node) == "label" or self._random.random() < REUSE:
            return self._random.choice(seen)
        if isinstance(node, Group):
            return node._replace(items=tuple(self._items(part, node, parts)))
        if node.kind == "truth":
            opposite = "false" if node.value.lower() == "true" else "true"
            return node._replace(value=opposite.title() if node.value.istitle() else opposite)
        like, beside = (
            [n.value for n in (*nodes, node) if isinstance(n, Leaf) and kind_of(n) == kind_of(node)]
            for nodes in (seen, (other.node for other in parts))
        )
        if node.kind == "integer":
            return node._replace(value=str(self._integer(int(node.value), like, beside)))
        if node.kind == "decimal":
            return node._replace(value=self._decimal(node.value, beside))
        return node._replace(value=self._text(node, like, beside))

    def _items(self, part: Subtree, group: Group, parts: Sequence[Subtree]) -> list[Node]:
        random, slot = self._random, (*part.slot, ITEM)
        items = list(group.items)
        known = self._grammar.seen.get(slot, []) + items
        if not known:
            return items

        def new_item() -> Node:
            item = random.choice(known)
            inner = list(filter(self._can_vary, self._grammar.parts(item, slot)))
            if not inner or random.random() < 0.3:
                return item
            changed = random.choice(inner)
            return replaced(item, changed.path, self._other(changed, parts))

        place = random.randint(0, len(items))
        match random.choice(["cut", "cut", "add", "repeat", "repeat", "swap", "new", "few"]):
            case "cut":
                del items[place : place + random.choice((1, 2, len(items)))]
            case "add":
                items.insert(place, new_item())
            case "repeat" if items:
                index = random.randrange(len(items))
                items.insert(random.choice((index, place)), items[index])
            case "swap":
                items = random.choice((items[::-1], random.sample(items, len(items))))
            case "new":
                items = [new_item() for _ in range(random.choice((0, 1, 1, 2, 2, 3, 4, 6)))]
            case _:
                few = [new_item() for _ in range(random.randint(1, 4))]
                items = random.choices(few, k=random.randint(2, SMALL - 2))
        if set(map(kind_of, items)) == {"number"} and random.random() < 0.3:
            items.sort(key=lambda item: float(item.value) if isinstance(item, Leaf) else 0)
        return items

    def _integer(self, value: int, like: Sequence[str], beside: Sequence[str]) -> int:
        random = self._random
        seen, near = ([int(text.partition(".")[0]) for text in texts] for texts in (like, beside))
        constant = random.choice(self._constants.numbers or seen)
        one, two = random.choice(near), random.choice(near)
        step = random.choice((-1, 0, 0, 1))
        options = [
            *(constant + step, constant + random.choice((-2, -1, 0, 1, 2))),
            *(one, one + step, value + random.choice((-2, -1, 1, 2))),
            *(random.randint(0, SMALL), random.randint(min(seen), max(seen))),
            random.choice((0, 1, -1, -value)),
            random.choice((constant - one + step, constant + one, 2 * one - two, one + two)),
        ]
        limit = max(map(abs, [*seen, *self._constants.numbers]))
        number = random.choice(options)
        return number if abs(number) <= limit + SMALL else value

    def _decimal(self, text: str, beside: Sequence[str]) -> str:
        """New ones are halves, which `float` and `double` hold alike."""
        random = self._random
        base = random.choice([round(float(text)), 0, *self._constants.numbers])
        half = base + random.choice((-1, -0.5, 0, 0, 0.5, 1))
        opposite = text[1:] if text[0] == "-" else f"-{text}"
        number = random.choice([f"{half:.1f}", f"{half:.1f}", opposite, random.choice(beside)])
        return f"{float(number):.1f}" if "." not in number or not float(number) else number

    def _text(self, leaf: Leaf, like: Sequence[str], beside: Sequence[str]) -> str:
        random, text = self._random, leaf.value
        is_quoted = bool(leaf.before)
        # The longer texts of a program that reads standard input are mostly what it prints.
        constants = [c for c in self._constants.texts if is_quoted or len(c.strip()) == len(c) == 1]

        def piece() -> str:
            source = random.choice(random.choice([like, beside, constants or like]))
            start = random.randrange(len(source) or 1)
            return random.choice((source[start : start + 1], source[start : start + 3], source))

        start, end = sorted(random.randint(0, len(text)) for _ in range(2))
        options = [
            text[:start] + text[end:],
            text[:start] + text[start + 1 :],
            text[:start] + piece() + text[start:],
            text[:start] + piece() + text[start + 1 :],
            text[:end] + text[start:],
            text[:start] + text[start:end].swapcase() + text[end:],
            *(text[start:], text[:end], text + piece(), piece() + text),
            random.choice(("", text[::-1], text[:end] + text[:end][::-1], random.choice(beside))),
            *("".join(piece() for _ in range(random.randint(1, 5))) for _ in range(2)),
        ]
        new = random.choice(options)
        if leaf.kind == "character":
            new = piece()[:1] or text
        is_valid = leaf.before not in new if is_quoted else bool(new)
        return new if is_valid and len(new) <= max(map(len, like)) + SMALL else text


def _cuts(length: int) -> Iterator[tuple[int, int]]:
    """Ranges to leave out: halves, then quarters, and so on down to single items."""
    width = length
    while width:
        yield from ((start, start + width) for start in range(0, length, width))
        width //= 2
