"""Cases: kinds of input, such as "the list is empty", and which of them a program gets wrong."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from math import comb
from typing import NamedTuple, TypeGuard

from passcast.repairs import inputs
from passcast.repairs.arguments import called_with, typed_numbers
from passcast.repairs.program import ParsedProgram
from passcast.repairs.signs import parameters_of

MOST_CASES = 2
"""A program that is wrong in more cases than this has no one case to be told of."""
MOST_CHANCE = 0.005
"""How likely it may be that so many failures fall in a case by chance."""
CHANCE_PER_CONDITION = 3.0
"""Among cases that fit about as well, this factor prefers the one with fewer conditions."""
LEAST_EXPLAINED = 0.75
"""The share of a program's failures that its cases must hold."""
WIDEST_CASE = 0.6
"""What holds of more of the inputs than this share is the task itself, and no case of it."""
MOST_CONSTANTS = 6
MOST_STRINGS = 3
"""More strings than this in passing programs are a set, like the vowels: no one of them matters."""
MOST_FLAGS = 3


class InputCase(NamedTuple):
    members: frozenset[str]
    """The tests and probes whose input is of this kind."""
    key: str | None = None
    """That of a mistake in the catalogue, for a case that many problems have."""
    conditions: tuple[str, ...] = ()
    """Otherwise, what holds of the input, such as "`n` is over 10"."""

    @property
    def is_empty(self) -> bool:
        return (self.key or "").startswith("empty")


def cases_of(
    given: Mapping[str, str], is_code: bool, entry: str | None, accepted: Sequence[ParsedProgram]
) -> list[InputCase]:
    """The cases among the inputs that are `given` by test, the general ones first.

    Accepted programs supply the parameters' names, and the values that matter in the problem.
    """
    names, constants = _parameter_names(accepted), _constants(accepted)
    is_python = bool(accepted) and accepted[0].language == "python"
    numbers = {} if is_code else typed_numbers(given)
    general: dict[str, set[str]] = defaultdict(set)
    special: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for test, text in given.items():
        function, values = None, numbers.get(test, [])
        if is_code:
            function, values = called_with(text, entry, is_python)
        for key in _general_cases(text, is_code, values):
            general[key].add(test)
        if values and len(names.get(function, ())) == len(values):
            named = dict(zip(names[function], values, strict=True))
            for conditions in _conditions(named, constants):
                special[conditions].add(test)
    cases = [InputCase(frozenset(tests), key) for key, tests in general.items()]
    cases.sort(key=lambda case: not case.is_empty)
    cases += [
        InputCase(frozenset(special[conditions]), None, conditions)
        for conditions in sorted(special, key=len)
        if len(special[conditions]) <= WIDEST_CASE * len(given)
    ]
    distinct = {case.members: case for case in reversed(cases)}
    return [case for case in cases if distinct[case.members] is case]


def failing_cases(cases: Sequence[InputCase], failed: set[str], tried: set[str]) -> list[InputCase]:
    """The few cases that hold the failures, and far more of them than chance would; or none."""
    found: list[InputCase] = []
    left = set(failed)
    while left and len(found) < MOST_CASES:
        fitting = [case for case in cases if _fits(case.members & tried, left, tried)]
        if not fitting:
            break
        best = min(fitting, key=partial(_doubt, failed=left, tried=tried))
        found.append(best)
        left, tried = left - best.members, tried - best.members
    return found if len(left) <= (1 - LEAST_EXPLAINED) * len(failed) else []


def _fits(members: frozenset[str], failed: set[str], tried: set[str]) -> bool:
    """Whether the case is just what fails, or the failures crowd into it."""
    if not members & failed or members == tried:
        return False
    return members == failed or _chance(members, failed, tried) <= MOST_CHANCE


def _doubt(case: InputCase, failed: set[str], tried: set[str]) -> float:
    return _chance(case.members & tried, failed, tried) * CHANCE_PER_CONDITION ** len(
        case.conditions
    )


def _chance(members: frozenset[str], failed: set[str], tried: set[str]) -> float:
    """That at least as many failures are members, were they spread evenly: Fisher's exact test."""
    others = len(tried) - len(members)
    ways = sum(
        comb(len(members), hits) * comb(others, len(failed) - hits)
        for hits in range(len(members & failed), min(len(members), len(failed)) + 1)
    )
    return ways / comb(len(tried), len(failed))


def _general_cases(text: str, is_code: bool, values: list[object]) -> Iterator[str]:
    """The keys of the catalogue's cases that the input is in."""
    if not is_code and not text.strip():
        yield "empty-input"
    if "" in values:
        yield "empty-string"
    if any(value in ([], (), {}) for value in values):
        yield "empty-list"
    if inputs.has_negative(text, is_code):
        yield "negative-input"
    if not is_code and " " in text.strip() and not all(map(inputs.is_number, text.split())):
        yield "several-words"
    numbers = [value for value in values if _is_number(value)]
    if len(set(numbers)) < len(numbers):
        yield "equal-values"
    if len(numbers) > 2 and len(set(numbers)) == 1:
        yield "all-equal"
    if 0 in numbers:
        yield "zero-input"
    for items in values:
        if isinstance(items, list | tuple) and items:
            if len(items) == 1:
                yield "one-item"
            if len(set(map(repr, items))) < len(items):
                yield "repeated-items"
            yield "odd-length" if len(items) % 2 else "even-length"
            yield from _places_of_value(values, items)
        elif isinstance(items, str) and 0 < len(items) < 3:
            yield "short-string"


def _places_of_value(values: list[object], items: Sequence[object]) -> Iterator[str]:
    """Where a function takes a list and one value: how the value stands to the items."""
    if len(values) != 2:
        return
    value = values[1] if values[0] is items else values[0]
    if _is_number(value) or isinstance(value, str):
        holds = any(i == value or (isinstance(i, list | tuple) and value in i) for i in items)
        yield "present-value" if holds else "absent-value"
    numbers = [item for item in items if _is_number(item)]
    if _is_number(value) and numbers and not min(numbers) <= value <= max(numbers):
        yield "value-above-all" if value > max(numbers) else "value-below-all"


def _conditions(values: dict[str, object], constants: list[object]) -> Iterator[tuple[str, ...]]:
    """What holds of one input: of its truth values, of the others, and of one of each."""
    flags = [
        f"`{name}` is {str(value).lower()}"
        for name, value in values.items()
        if isinstance(value, bool)
    ][:MOST_FLAGS]
    numbers = {name: value for name, value in values.items() if _is_number(value)}
    texts = {name: value for name, value in values.items() if isinstance(value, str)}
    others = [*_of_numbers(numbers, constants), *_of_texts(texts, constants)]
    for count in range(1, len(flags) + 1):
        yield from combinations(flags, count)
    for condition in others:
        yield (condition,)
        yield from ((flag, condition) for flag in flags)


def _of_numbers(numbers: Mapping[str, float], constants: list[object]) -> Iterator[str]:
    equal = [pair for pair in combinations(numbers, 2) if numbers[pair[0]] == numbers[pair[1]]]
    if len(equal) == 1:
        yield f"only `{equal[0][0]}` and `{equal[0][1]}` are equal"
    for limit in filter(_is_number, constants) if numbers else ():
        sides = [
            "over" if n > limit else "under" if n < limit else "exactly" for n in numbers.values()
        ]
        if len(numbers) == 1:
            yield f"`{next(iter(numbers))}` is {sides[0]} {limit}"
            continue
        if "exactly" in sides:
            yield f"a value is exactly {limit}"
        yield f"{'a' if 'over' in sides else 'no'} value is over {limit}"
        if set(sides) == {"over"}:
            yield f"every value is over {limit}"
        elif sides.count("over") == 1:
            yield f"only one of the values is over {limit}"


def _of_texts(texts: Mapping[str, str], constants: list[object]) -> Iterator[str]:
    for name, text in texts.items() if len(texts) == 1 else ():
        for piece in constants:
            if isinstance(piece, str):
                count = text.count(piece)
                amount = ("no", "just one", "more than one")[min(count, 2)]
                yield f"`{name}` has {amount} `{piece}`"
    for (one, first), (two, second) in combinations(texts.items(), 2):
        if len(first) != len(second):
            yield f"`{one}` is {'shorter' if len(first) < len(second) else 'longer'} than `{two}`"


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _parameter_names(accepted: Iterable[ParsedProgram]) -> dict[str | None, tuple[str, ...]]:
    """For each function, the names that most programs give its parameters."""
    uses = Counter(
        (name, tuple(token.text for token in parameters_of(program, function)))
        for program in accepted
        for name, function in program.functions.items()
    )
    return dict(use for use, _ in reversed(uses.most_common()))


def _constants(accepted: Sequence[ParsedProgram]) -> list[object]:
    """The numbers and strings that at least half of the programs hold, but for 0 and 1."""
    uses: Counter[object] = Counter()
    for program in accepted:
        texts = [token.text for token in program.tokens]
        numbers = [int(text) for text in texts if re.fullmatch("[0-9]{1,9}", text)]
        strings = [text[1:-1] for text in texts if re.fullmatch(r"""["']\w{1,20}["']""", text)]
        uses.update(dict.fromkeys([*numbers, *strings], 1))
    usual = [value for value, count in uses.most_common() if 2 * count >= len(accepted)]
    are_a_set = sum(isinstance(value, str) for value in usual) > MOST_STRINGS
    kept = [v for v in usual if v not in (0, 1) and not (are_a_set and isinstance(v, str))]
    return kept[:MOST_CONSTANTS]
