"""Rules for comparing a program's output with the expected one."""

import math
import re
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, get_args

from passcast.errors import UserError

Match = Literal["trailing-space", "final-newline", "exact", "lines", "tokens", "contains", "regex"]

PATTERN_SECONDS = 2.0
"""Some patterns would take years to give up on an output that they do not match."""

_NUMBER = re.compile(r"((?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)", re.ASCII)
_IN_WORDS = {
    "trailing-space": "ignoring white space at the ends of lines",
    "final-newline": "character for character, but for one last newline",
    "exact": "character for character",
    "lines": "character for character, but for any newlines at the end",
    "tokens": "word by word, whatever white space lies between",
    "contains": "by looking for the expected text in it",
    "regex": "by searching it for the expected pattern",
}


@dataclass(frozen=True)
class Comparison:
    """One value of `problems.comparison`. Its `str` is that value."""

    match: Match = "trailing-space"
    ignores_case: bool = False
    ignores_prompts: bool = False
    absolute: float | None = None
    relative: float | None = None

    def __str__(self) -> str:
        words = [
            self.match,
            "ignore-case" * self.ignores_case,
            "ignore-prompts" * self.ignores_prompts,
        ]
        if self.absolute is not None and self.absolute == self.relative:
            words.append(f"tolerance={self.absolute:g}")
        else:
            tolerances = {"absolute": self.absolute, "relative": self.relative}
            words += [f"{name}={size:g}" for name, size in tolerances.items() if size is not None]
        return " ".join(filter(None, words))

    @property
    def in_words(self) -> str:
        parts = [_IN_WORDS[self.match]]
        if self.ignores_case:
            parts.append("ignoring letter case")
        if self.ignores_prompts:
            parts.append("without the prompts of input()")
        if self.has_tolerance:
            parts.append(f"with numbers within {max(self.absolute or 0, self.relative or 0):g}")
        return ", ".join(parts)

    @property
    def has_tolerance(self) -> bool:
        return self.absolute is not None or self.relative is not None

    def accepts(self, actual: str, expected: str) -> bool:
        actual, expected = actual.replace("\r\n", "\n"), expected.replace("\r\n", "\n")
        if self.match == "regex":
            return _has_match(expected, actual, self.ignores_case)
        if self.ignores_case:
            actual, expected = actual.casefold(), expected.casefold()
        match self.match:
            case "contains":
                return expected.strip() in actual
            case "final-newline":
                return self._same(actual, expected) or self._same(actual, f"{expected}\n")
            case "lines":
                return self._same(actual.rstrip("\n"), expected.rstrip("\n"))
            case "trailing-space":
                return self._same(_trimmed(actual), _trimmed(expected))
            case "tokens":
                return self._same(" ".join(actual.split()), " ".join(expected.split()))
        return self._same(actual, expected)

    def is_close(self, actual: float, expected: float) -> bool:
        allowed = max(self.absolute or 0, (self.relative or 0) * abs(expected))
        return math.isfinite(expected) and abs(actual - expected) <= allowed * (1 + 1e-9)

    def _same(self, actual: str, expected: str) -> bool:
        if actual == expected or not self.has_tolerance:
            return actual == expected
        ours, theirs = _NUMBER.split(actual), _NUMBER.split(expected)  # numbers at the odd places
        return ours[::2] == theirs[::2] and all(
            one == other or self.is_close(float(one), float(other))
            for one, other in zip(ours[1::2], theirs[1::2], strict=True)
        )


DEFAULT = Comparison()
STRICTEST = Comparison("exact")
LOOSEST = Comparison("tokens", True, True, 1e-2, 1e-6)

CANDIDATES = sorted(
    (
        Comparison(match, ignores_case, ignores_prompts, absolute, absolute and 1e-6)
        for absolute, ignores_case, ignores_prompts, match in product(
            (None, 1e-6, 1e-4, 1e-2), (False, True), (False, True), get_args(Match)[:5]
        )
    ),
    key=lambda rule: rule.ignores_case + rule.ignores_prompts + rule.has_tolerance,
)
"""The rules that are tried on a course's record, the plainest first. Each accepts all that
STRICTEST does, and nothing that LOOSEST does not."""


def read_comparison(text: str, where: str) -> Comparison:
    rule, matches = DEFAULT, set()
    spelled = re.sub(r"\s*=\s*", "=", text.lower().replace("_", "-"))
    for word in re.findall(r"[^\s;]+", re.sub(r",(?!\d)", " ", spelled)):
        name, _, size = word.partition("=")
        if word in get_args(Match):
            matches.add(word)
            rule = replace(rule, match=word)
        elif word == "ignore-case":
            rule = replace(rule, ignores_case=True)
        elif word == "ignore-prompts":
            rule = replace(rule, ignores_prompts=True)
        elif name in ("absolute", "relative", "tolerance") and (number := _tolerance(size)) >= 0:
            rule = replace(
                rule,
                absolute=rule.absolute if name == "relative" else number,
                relative=rule.relative if name == "absolute" else number,
            )
        else:
            raise UserError(
                f"{where}: comparison has the unknown word '{word}'. Write checker, or one of "
                f"{', '.join(get_args(Match))}, with any of ignore-case, ignore-prompts and "
                "tolerance=1e-6."
            )
    if len(matches) > 1:
        raise UserError(f"{where}: comparison cannot be both {' and '.join(sorted(matches))}.")
    return rule


def _has_match(pattern: str, text: str, ignores_case: bool) -> bool:
    import regex  # reads the patterns of `re`, and can be stopped

    flags = regex.IGNORECASE if ignores_case else 0
    try:
        return bool(regex.search(pattern, text, flags, timeout=PATTERN_SECONDS))
    except TimeoutError:
        return False


def _tolerance(text: str) -> float:
    text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def _trimmed(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))
