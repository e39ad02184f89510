"""A bug while it is being named: its name, and the edits that mend it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from passcast.repairs.edits import Edit
from passcast.repairs.mistakes import Category, Mistake, Mistakes


@dataclass(eq=False)
class Finding:
    """See `Bug` for the key, heading, category, kind and test."""

    edits: list[Edit]
    key: str
    heading: str
    category: Category
    kind: str
    certain: bool = False
    lines: tuple[int, ...] = ()
    """Where the mistake shows. Those that the edits change are the bug's lines."""
    test: str | None = None

    @classmethod
    def of(cls, mistake: Mistake, edits: Iterable[Edit], lines: Iterable[int] = ()) -> "Finding":
        heading, category = mistake.heading, mistake.category
        return cls(list(edits), mistake.key, heading, category, heading, mistake.certain, (*lines,))

    @classmethod
    def of_error(cls, text: str, mistakes: Mistakes) -> "Finding":
        """A compiler's error. Outside the catalogue, its own words are the heading."""
        if mistake := mistakes.for_error(text):
            return cls.of(mistake, [])
        plain = re.sub(r"[\u2018'].+?[\u2019']|\b\d+\b", "\u2026", re.sub(r" \[-\S+\]$", "", text))
        heading = f"does not compile: {plain}"
        return cls([], f"compile: {plain}", heading, "compile", heading)


def edits_of(findings: Iterable[Finding]) -> list[Edit]:
    """Each edit once, in the program's order."""
    edits = dict.fromkeys(edit for finding in findings for edit in finding.edits)
    return sorted(edits, key=lambda edit: edit.first)
