"""Programs, diffs and figures as they appear on the page."""

import math
import string
from functools import cache
from html import escape
from typing import Any

import polars as pl
from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Literal, Name, _TokenType
from rapidfuzz.distance import Postfix, Prefix

from passcast.syntax import language_named

DECIMALS = 4
"""Of the chances in the page's data and exports."""
LONGEST_PROGRAM = 8000
LONGEST_VALUE = 240
STYLES = {
    Keyword: "keyword",
    Comment: "comment",
    Comment.Preproc: "keyword",
    Comment.PreprocFile: "literal",
    Literal: "literal",
    Name.Builtin: "call",
}
VERDICT_WORDS = {
    "pass": "Passes",
    "wrong": "Wrong answer",
    "error": "Crashes",
    "timeout": "Runs out of time",
    "memory": "Runs out of memory",
    "compile_error": "Does not compile",
}
LINES_SHOWN = 40
VISIBLE_SPACES = str.maketrans({" ": "␣", "\t": "⇥", "\r": "␍", "\n": "↵\n"})
WORD_CHARACTERS = string.ascii_letters + string.digits + "_.-"
DIFF_LINES = {"+": "ins", "-": "del", " ": "span"}


def highlighted(code: str, language: str | None) -> Markup:
    pieces = []
    for kind, text in _lexer(language).get_tokens(clipped(code.rstrip(), LONGEST_PROGRAM)):
        style = _style(kind)
        pieces.append(f'<span class="{style}">{escape(text)}</span>' if style else escape(text))
    return Markup("".join(pieces))


def with_marked_lines(code: str, language: str | None, numbers: list[int]) -> Markup:
    """A program with these lines marked. A long one is cut to the part around the first."""
    lines = code.rstrip().split("\n")
    first = max(0, min(numbers, default=0) - LINES_SHOWN // 2) if len(lines) > LINES_SHOWN else 0
    shown = []
    for number, line in enumerate(lines[first : first + LINES_SHOWN], start=first + 1):
        tag = "mark" if number in numbers else "span"
        body = highlighted(line, language) or " "
        shown.append(Markup('<{0} class="line">{1}</{0}>').format(tag, body))
    gap = Markup('<span class="line">⋯</span>')
    return gap * (first > 0) + Markup("").join(shown) + gap * (len(lines) > first + LINES_SHOWN)


def differing(text: str, other: str) -> Markup:
    """The text, with the part in which it differs from the other marked, and its spaces shown."""
    own, other = text.replace("'", '"'), other.replace("'", '"')  # values have either quotes
    if own == other:
        return Markup("<mark>{}</mark>").format(clipped(text))
    start = Prefix.similarity(own, other)
    end = len(text) - Postfix.similarity(own[start:], other[start:])
    if own.split() == other.split():
        part = text[start:end].translate(VISIBLE_SPACES) or "∅"
    else:  # whole words are easier to read than their halves
        parts = [own[start:end], other[start : len(other) - len(text) + end]]
        if any(part != part.lstrip(WORD_CHARACTERS) for part in parts):
            start = len(text[:start].rstrip(WORD_CHARACTERS))
        if any(part != part.rstrip(WORD_CHARACTERS) for part in parts):
            end = len(text) - len(text[end:].lstrip(WORD_CHARACTERS))
        part = text[start:end].rstrip("\n")
    before, after = text[:start], text[end:]
    context = LONGEST_VALUE // 3
    before = before if len(before) <= context else f"…{before[-context:]}"
    marked = Markup("<mark>{}</mark>").format(clipped(part)) if part else ""
    return Markup("{}{}{}").format(before, marked, clipped(after.rstrip(), context))


@cache
def _lexer(language: str | None) -> Lexer:
    return get_lexer_by_name(language_named(language) or "text", ensurenl=False, tabsize=4)


@cache
def _style(kind: _TokenType) -> str | None:
    """That of the narrowest family of tokens that has one."""
    return next((STYLES[family] for family in reversed(kind.split()) if family in STYLES), None)


def highlighted_diff(diff: str, language: str | None) -> Markup:
    lines = []
    shown = clipped(diff, LONGEST_PROGRAM).splitlines()[1:]
    code = [line[1:] for line in shown if line[:1] in DIFF_LINES and line[1:].strip()]
    indent = min((len(line) - len(line.lstrip()) for line in code), default=0)
    for line in shown:
        tag = DIFF_LINES.get(line[:1])
        body = (
            Markup("{} {}").format(line[0], highlighted(line[1 + indent :], language))
            if tag
            else "  ⋯"
        )
        lines.append(Markup('<{0} class="line">{1}</{0}>').format(tag or "span", body))
    return Markup("").join(lines)


def clipped(text: str, length: int = LONGEST_VALUE) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.0%}"


def chance(probability: float | None) -> str:
    """A forecast is never shown as certain."""
    if probability is None:
        return "n/a"
    # Rounded as the page's scripts round the payload, so that all views show the same figure.
    points = math.floor(100 * round(probability, DECIMALS) + 0.5)
    return f"{min(max(points, 1), 99)}%"


def shade(probability: float) -> str:
    """The class that colours a chance of passing."""
    return f"shade-{min(int(probability * 10), 9)}"


def records(table: pl.DataFrame, *columns: str) -> list[Any]:
    """The names of the columns (by default all), and then their rows: what a CSV export holds."""
    table = table.select(columns or pl.all()).with_columns(pl.col(pl.Float64).round(DECIMALS))
    return [table.columns, *table.rows()]


FILTERS = (
    *(chance, clipped, percent, records, shade),
    *(differing, highlighted, highlighted_diff, with_marked_lines),
)
