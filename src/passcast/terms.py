"""The product's closed vocabularies. Light enough for the command line to import at start."""

from collections.abc import Iterable
from typing import Literal, get_args

Verdict = Literal["pass", "wrong", "error", "timeout", "memory", "compile_error"]
Target = Literal["first", "solved"]
Horizon = Literal["step", "assignment"]
Split = Literal["student", "problem", "time"]
Chance = Literal["behind", "first", "solved"]
"""What a report forecasts of each student: falling behind, or one of the targets."""

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
MOST_NAMED = 5
"""Things that one sentence names."""
QUOTED_CHARACTERS = 120


def counted(number: int, noun: str) -> str:
    """Such as `1 student` or `1,200 students`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def named(names: Iterable[str], noun: str) -> str:
    """Such as `problem a` or `problems a, b and c`."""
    *first, last = distinct = list(dict.fromkeys(names))
    if len(distinct) > MOST_NAMED:
        first, last = distinct[: MOST_NAMED - 1], f"{len(distinct) - MOST_NAMED + 1} more"
    return f"{noun}s {', '.join(first)} and {last}" if first else f"{noun} {last}"


def quoted(text: str | None) -> str:
    """A value in quotes for a sentence, cut short if it is long."""
    text = text or ""
    return repr(text if len(text) <= QUOTED_CHARACTERS else f"{text[:QUOTED_CHARACTERS]}...")
