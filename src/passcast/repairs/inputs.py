"""Tests' inputs, read as the literals in them, whatever their language or form."""

import re
from collections.abc import Sequence
from random import Random

_STRING = r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_NUMBER = r"(?<![\w.])-?\d{1,18}(?:\.\d+)?(?![\w.])"
_LITERAL = re.compile(rf"({_STRING}|{_NUMBER}|\b(?:[Tt]rue|[Ff]alse)\b)")
_WORD = re.compile(r"(\S+)")
_OPPOSITES = {"true": "false", "false": "true", "True": "False", "False": "True"}
LONGEST_VARIED = 2000
"""In characters: longer inputs are not varied."""


def literals(text: str, is_code: bool) -> list[str]:
    """The strings, numbers and truth values of an argument list, or the words of other input."""
    return _pieces(text, is_code)[1::2]


def is_number(literal: str) -> bool:
    return re.fullmatch(_NUMBER, literal) is not None


def has_negative(text: str, is_code: bool) -> bool:
    return any(word[0] == "-" and is_number(word) for word in literals(text, is_code))


def with_sorted_values(text: str, is_code: bool) -> str | None:
    """The input with its values sorted, if they are all numbers."""
    pieces = _pieces(text, is_code)
    if not all(map(is_number, pieces[1::2])):
        return None
    pieces[1::2] = sorted(pieces[1::2], key=float)
    return "".join(pieces)


def varied_inputs(inputs: Sequence[str], is_code: bool, count: int, seed: int = 0) -> list[str]:
    """Up to `count` new inputs, each one of the given ones with a few of its literals changed.

    They keep the form of the originals, and lists stay sorted or free of repeats where all the
    given ones are. Beyond that, nothing says that they lie in the problem's domain.
    """
    random = Random(seed)
    originals = [_pieces(text, is_code) for text in inputs if len(text) <= LONGEST_VARIED]
    originals = [pieces for pieces in originals if len(pieces) > 1]
    seen = sorted({literal for pieces in originals for literal in pieces[1::2]})
    numbers = [literal for literal in seen if is_number(literal)]
    texts = [literal for literal in seen if not is_number(literal) and literal not in _OPPOSITES]
    uses = sum(literal in texts for pieces in originals for literal in pieces[1::2])
    are_labels = uses > 3 * len(texts)
    lists = [_listed_numbers(pieces) for pieces in originals]
    rules = [rule for rule in (_is_sorted, _is_distinct) if all(map(rule, lists))]
    found = dict.fromkeys(inputs)
    for _ in range(10 * count if originals else 0):
        pieces = list(random.choice(originals))
        for _ in range(random.choice((1, 1, 2, 3))):
            place = random.randrange(1, len(pieces), 2)
            literal = pieces[place]
            if len(pieces) > 7 and pieces[place + 1].strip() == "," and random.random() < 0.3:
                if _is_in_list(pieces, place):
                    pieces[place : place + 2] = pieces[place : place + 2] * random.choice((0, 2))
            elif literal in _OPPOSITES:
                pieces[place] = _OPPOSITES[literal]
            elif is_number(literal):
                own = [other for other in pieces[1::2] if is_number(other)]
                pieces[place] = _varied_number(literal, own, numbers, random)
            else:
                like = [text for text in texts if _has_digit(text) == _has_digit(literal)]
                varied = _varied_text(literal, like, is_code, random)
                is_allowed = len(varied) > 2 or not is_code or varied in texts
                pieces[place] = varied if is_allowed and not are_labels else random.choice(like)
        if all(rule(_listed_numbers(pieces)) for rule in rules):
            found["".join(pieces)] = None
        if len(found) >= len(set(inputs)) + count:
            break
    return list(found)[len(set(inputs)) :]


def _pieces(text: str, is_code: bool) -> list[str]:
    """The literals at the odd places, and what lies around them at the even ones."""
    return (_LITERAL if is_code else _WORD).split(text)


def _listed_numbers(pieces: list[str]) -> list[float]:
    """The numbers in lists and tuples. The brackets of a call do not count."""
    numbers, depth = [], -bool(re.match(r"\s*[\w.]+\(", pieces[0]))
    for before, literal in zip(pieces[::2], pieces[1::2], strict=False):
        depth += sum(map(before.count, "([{")) - sum(map(before.count, ")]}"))
        if depth > 0 and is_number(literal):
            numbers.append(float(literal))
    return numbers


def _is_sorted(numbers: list[float]) -> bool:
    return numbers == sorted(numbers)


def _is_distinct(numbers: list[float]) -> bool:
    return len(numbers) == len(set(numbers))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_in_list(pieces: list[str], place: int) -> bool:
    """Whether the nearest open bracket is a list's, where the number of items is free."""
    before = "".join(pieces[:place:2])
    while (shorter := re.sub(r"[(\[{][^()\[\]{}]*[)\]}]", "", before)) != before:
        before = shorter
    return re.search(r"[\[{][^(]*$", before) is not None


def _varied_number(number: str, own: list[str], seen: list[str], random: Random) -> str:
    """A neighbour of the number, or of one that some test has. It stays within the tests' range."""
    like = [other for other in seen if ("." in other) == ("." in number)] or [number]
    base = random.choice([number, random.choice(own), random.choice(like)])
    if "." in number or "." in base:
        return base if base in like else number
    values = [int(other) for other in like]
    varied = int(base) + random.choice((-1, 1, 2) if base == number else (-1, 0, 0, 0, 1))
    return str(min(max(varied, min(values)), max(values) + 2))


def _varied_text(literal: str, seen: list[str], quoted: bool, random: Random) -> str:
    """The text cut, or joined with a piece of another test's."""
    other = random.choice(seen)
    quote = literal[0] if quoted else ""
    text, more = (literal[1:-1], other[1:-1]) if quoted else (literal, other)
    if "\\" in text + more or (quote and quote in more):
        return literal
    cut, their_cut = random.randint(0, len(text)), random.randint(0, len(more))
    choices = [more, text[:cut] + more[their_cut:], text[:cut] + text[cut + 1 :]]
    choices += [text[:cut] + more[their_cut : their_cut + 1] + text[cut:], text[cut:] + text[:cut]]
    if quote == "'" and len(text) == 1:  # perhaps a character, which must stay one
        choices = [more[:1] or text]
    varied = random.choice(choices)
    return f"{quote}{varied}{quote}" if varied or quoted else literal
