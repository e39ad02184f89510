"""Which inputs a problem allows, as far as its tests and its statement tell.

A novelty is something that an input has and no test has in that place, such as a negative number.
It may be the very case that the tests forgot, or something that the problem rules out. The more
tests have avoided it, the likelier is the second.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, permutations
from typing import NamedTuple

from passcast.suggestions.grammar import ITEM, Grammar, Slot, Subtree
from passcast.suggestions.trees import Group, Leaf, Node, kind_of, size_of

DELIBERATE = 0.05
"""Tests avoid a novelty on purpose, if they would do so by accident less often than this."""
USES_OF_A_CODE = 3


class Trait(NamedTuple):
    words: str
    accident: float
    """The chance that one example lacks it although the problem allows it. Set by judgement."""
    ruled_out_by: str = ""
    """A pattern for a statement that forbids it."""


_POSITIVE = r"(?<!non-)\bpositive (?:int|number|whole|value)|s (?:greater|larger) than (?:0|zero)\b"
NEGATIVE = Trait("a negative number", 0.8, rf"non-? ?negative|natural number|{_POSITIVE}")
ZERO = Trait("a zero", 0.95, rf"non-? ?zero|{_POSITIVE}")
LARGER = Trait("a larger number", 0.85)
EMPTY = Trait("an empty list or text", 0.95, r"non-? ?empty|(?:not|never) (?:be )?empty")
OTHER_LENGTH = Trait("another length", 0.4)
UNSORTED = Trait("a list out of order", 0.6, r"\b(?:a|an|two|given) (?:sorted|ordered)\b")
_DISTINCT = (
    r"\bno two\b|\bno (?:duplicate|repeat)|\b(?:all|are) (?:distinct|different|unique)"
    r"|\b(?:distinct|different) (?:int|number|value|element)"
)
REPEATS = Trait("a repeated item", 0.85, _DISTINCT)
TIES = Trait("two items with the same number", 0.6, _DISTINCT)
RAGGED = Trait("rows of different lengths", 0.2)
OBLONG = Trait("a table that is not square", 0.4, r"square (?:matrix|grid)")
OTHER_ORDER = Trait("sizes or numbers in another order", 0.55)
UNEQUAL = Trait("lists or texts of different lengths", 0.3, r"(?:same|equal) (?:length|size)")
CHARACTERS = {
    re.compile(r"[a-z]"): Trait("a small letter", 0.5),
    re.compile(r"[A-Z]"): Trait("a capital letter", 0.75),
    re.compile(r"\d"): Trait("a digit", 0.7),
    re.compile(r"\s"): Trait("a space", 0.7),
    re.compile(r"[^a-zA-Z\d\s]"): Trait("a sign", 0.7),
}

Feature = tuple[Trait, Slot, Slot]
"""A trait, with its slot. A relation has two slots; any other trait has the same one twice."""


class Novelty(NamedTuple):
    trait: Trait
    is_avoided: bool
    is_forbidden: bool


class Domain:
    def __init__(self, grammar: Grammar, statement: str, largest_constant: float) -> None:
        self._grammar = grammar
        self._statement = " ".join(statement.lower().split())
        numbers = {
            slot: values
            for slot, nodes in grammar.seen.items()
            if (values := [_value(node) for node in nodes if kind_of(node) == "number"])
        }
        self._codes = {slot for slot, values in numbers.items() if _are_codes(slot, values)}
        self._largest = {
            slot: max(values) if slot in self._codes else max(largest_constant + 1, *values)
            for slot, values in numbers.items()
        }
        self._lengths = {slot: set(map(size_of, nodes)) for slot, nodes in grammar.seen.items()}
        self._usual = {feature for tree in grammar.examples for feature in self._features(tree)}
        self._forbidden: set[Trait] = set()
        self._known: dict[Feature, Novelty | None] = {}

    def novelties(self, tree: Node) -> frozenset[Novelty]:
        features = set(self._features(tree)) - self._usual
        for feature in features - self._known.keys():
            self._known[feature] = self._novelty(*feature)
        return frozenset(filter(None, map(self._known.get, features)))

    def forbid(self, trait: Trait) -> None:
        """Rule it out wherever the tests avoid it on purpose."""
        self._forbidden.add(trait)
        self._known.clear()

    def _novelty(self, trait: Trait, slot: Slot, other: Slot) -> Novelty | None:
        """None where a few tests are bound to lack the trait, and that says nothing."""
        seen = [self._grammar.seen.get(each, []) for each in (slot, other)]
        examples = min(map(len, seen))
        if trait in (UNSORTED, REPEATS, TIES):
            examples = sum(max(size_of(node) - 1, 0) for node in seen[0])
        if trait == OTHER_ORDER and ITEM in slot and slot[-1] != ITEM:
            examples = len(seen[0])  # such as the ends of edges, and the number of vertices
        is_avoided = trait.accident**examples < DELIBERATE
        is_forbidden = bool(trait.ruled_out_by and re.search(trait.ruled_out_by, self._statement))
        is_forbidden |= is_avoided and trait in self._forbidden
        is_forbidden |= trait in (LARGER, NEGATIVE, ZERO) and slot in self._codes
        if trait == NEGATIVE and not self._has_negatives():
            # A number that is no item of a list is most often a count, a size or a position.
            alone = [each for each in self._largest if each[-1] != ITEM]
            is_avoided |= slot in alone
            is_forbidden |= alone == [slot]
        if trait in (OTHER_ORDER, OTHER_LENGTH, UNEQUAL) and not (is_avoided or is_forbidden):
            return None
        return Novelty(trait, is_avoided, is_forbidden)

    def _has_negatives(self) -> bool:
        return "negative" in self._statement or any(f[0] == NEGATIVE for f in self._usual)

    def _features(self, tree: Node) -> Iterator[Feature]:
        numbers: dict[Slot, list[float]] = defaultdict(list)
        sizes: dict[Slot, list[float]] = {}
        for part in self._grammar.parts(tree):
            yield from ((trait, part.slot, part.slot) for trait in self._traits(part))
            if kind_of(part.node) == "number":
                numbers[part.slot].append(_value(part.node))
            elif ITEM not in part.slot and self._has_length(part):
                sizes[part.slot] = [size_of(part.node)]
        for one, other in permutations(sizes, 2):
            if sizes[one] != sizes[other]:
                yield UNEQUAL, one, other
        amounts = numbers | sizes
        for one, other in permutations(amounts, 2):
            if ITEM in other or (one in sizes and other not in sizes):
                continue
            if max(amounts[one]) > amounts[other][0]:
                yield OTHER_ORDER, one, other
            if other in sizes and one not in sizes and max(amounts[one]) >= sizes[other][0]:
                yield OTHER_ORDER, other, one  # an index past the end

    def _has_length(self, part: Subtree) -> bool:
        return kind_of(part.node) == "text" or self._grammar.is_list(part)

    def _traits(self, part: Subtree) -> Iterator[Trait]:
        _, slot, node = part
        if self._has_length(part):
            lengths = self._lengths.get(slot, set())
            if not size_of(node):
                yield EMPTY
            if len(lengths) == 1 and size_of(node) not in lengths:
                yield OTHER_LENGTH
        if isinstance(node, Group):
            yield from _traits_of_list(node) if self._grammar.is_list(part) else ()
        elif kind_of(node) == "number":
            value = _value(node)
            found = {
                NEGATIVE: value < 0,
                ZERO: value == 0,
                LARGER: value > self._largest.get(slot, value),
            }
            yield from (trait for trait, holds in found.items() if holds)
        elif node.kind in ("text", "character"):
            yield from (trait for kind, trait in CHARACTERS.items() if kind.search(node.value))


def _are_codes(slot: Slot, values: list[float]) -> bool:
    """Whether the tests use all of a few small numbers, again and again, as for 0, 1 or 2."""
    distinct = set(values)
    has_no_gaps = max(distinct) - min(distinct) + 1 == len(distinct) > 1
    return ITEM not in slot and has_no_gaps and len(values) >= USES_OF_A_CODE * len(distinct)


def _traits_of_list(group: Group) -> Iterator[Trait]:
    items = group.items
    kinds = set(map(kind_of, items))
    if len(set(items)) < len(items):
        yield REPEATS
    if kinds == {"number"} and any(a > b for a, b in pairwise(map(_value, items))):
        yield UNSORTED
    if kinds == {"text"} and any(a > b for a, b in pairwise(map(str, items))):
        yield UNSORTED
    if kinds == {"group"}:
        widths = set(map(size_of, items))
        if len(widths) > 1:
            yield RAGGED
        if widths != {len(items)}:
            yield OBLONG
        records = [item.items for item in items if isinstance(item, Group)]
        for field in zip(*records, strict=False):
            if kind_of(field[0]) == "number" and len(set(field)) < len(field):
                yield TIES


def _value(node: Node) -> float:
    assert isinstance(node, Leaf)
    return float(node.value)
