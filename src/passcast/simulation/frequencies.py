"""How common each mistake is: a prior, moved by the bugs that a class has written."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from passcast.repairs import Change
from passcast.simulation.sites import CHANGE
from passcast.syntax import Language

COMMON, OCCASIONAL, RARE = 4.0, 2.0, 0.5
PRIOR = {
    **dict.fromkeys(["missing-case", "condition-too-wide", "boundary", "stub"], COMMON),
    **dict.fromkeys(["format-line-break", f"{CHANGE}a condition is wrong"], COMMON),
    **dict.fromkeys(["missing-check", "condition-too-narrow", "and-or"], OCCASIONAL),
    **dict.fromkeys(["loop-stops-short", "loop-goes-too-far", "returns-in-loop"], OCCASIONAL),
    **dict.fromkeys(["string-equality", "letter-case", "integer-division"], OCCASIONAL),
    **dict.fromkeys(["wrong-comparison", "wrong-operator", "wrong-type", "loop-step"], RARE),
    **dict.fromkeys(["result-off-by-one", "while-for-if", "wrong-collection"], RARE),
}
"""How likely a mistake is where a solution allows it. One that is not listed has 1."""
BUGS_PER_UNIT = 2.0
"""So many bugs of a class count as much as 1 in the prior."""
FEWEST_FOR_PATTERN = 2
"""A change that only one program needed is that program's own, and may quote it."""


@dataclass(frozen=True)
class ClassMistakes:
    """What is known of the mistakes of one class."""

    counts: dict[str, int] = field(default_factory=dict)
    """How many programs had each key. It holds no code."""
    patterns: tuple[tuple[str, str, str], ...] = ()
    """The key, the wrong code and the right code of the changes that several programs needed."""

    @staticmethod
    def of(bugs: pl.DataFrame) -> "ClassMistakes":
        """From a table with the column `bugs`, as `passcast.repair` returns it."""
        rows = bugs.select(pl.col("bugs").explode().drop_nulls().struct.unnest())
        is_unnamed = pl.col("key").str.starts_with(CHANGE)
        rows = rows.with_columns(
            key=pl.when(is_unnamed).then(CHANGE + pl.col("kind")).otherwise("key")
        )
        is_small = pl.col("category").is_in(["mistake", "format"]) | is_unnamed
        changes = rows.filter(is_small).drop_nulls(["wrong", "right"])
        patterns = Counter(changes.select("key", "wrong", "right").rows())
        return ClassMistakes(
            dict(Counter(rows["key"])),
            tuple(sorted(p for p, count in patterns.items() if count >= FEWEST_FOR_PATTERN)),
        )

    def frequency(self, key: str) -> float:
        """In proportion to the chance of the mistake, in a solution that allows it."""
        return PRIOR.get(key, 1.0) + self.counts.get(key, 0) / BUGS_PER_UNIT

    def changes_in(self, language: Language) -> list[tuple[str, Change]]:
        return [
            (key, Change(wrong, right, language)) for key, wrong, right in self.patterns if wrong
        ]
