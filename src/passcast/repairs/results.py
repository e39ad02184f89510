"""What a repair is, as data."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from passcast.repairs.mistakes import Category


@dataclass(frozen=True)
class Bug:
    """One mistake in a program: one part of what its repair changes."""

    key: str
    """The same for everyone who makes this mistake, on any problem."""
    heading: str
    """True of every bug with this key. Outside the catalogue it may quote the right code."""
    kind: str
    """The heading without any of the right code, for a hint."""
    category: Category
    lines: tuple[int, ...]
    """The student's lines that change, from 1, or beside which new code goes."""
    before: str
    """Those lines as the student wrote them. Empty where code is only added."""
    after: str
    change: tuple[str, str] | None = None
    """The wrong and the right code as patterns (see `changes`), where both are short."""
    rewrites: bool = False
    """Whether mending it leaves a function that is mostly new, or brings in a whole solution."""
    test: str | None = None
    """For a bug that was named by running: the simplest test that shows it."""

    @property
    def line(self) -> int:
        return self.lines[0]


@dataclass(frozen=True)
class Repair:
    code: str | None
    """The program that passes: None if none was found, and unchanged if it passed already."""
    bugs: tuple[Bug, ...] = ()
    """In the program's order. Without a repair, the compiler's errors can still be named."""
    size: int = 0
    """About how many tokens change."""
    agrees: bool = False
    """Whether it also gave the accepted answers on other inputs than the tests'."""
    candidates: int = 0
    """How many programs were tried."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Repair":
        fields = json.loads(text)
        bugs: list[dict[str, Any]] = [
            {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in bug.items()
            }
            for bug in fields.pop("bugs")
        ]
        return cls(bugs=tuple(Bug(**bug) for bug in bugs), **fields)
