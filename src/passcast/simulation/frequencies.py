"""How common each mistake is: a prior, moved by the bugs that a class has written."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from passcast.course import Course
from passcast.repairs import Change
from passcast.simulation.fixes import SeenBug, fixed_bugs
from passcast.simulation.sites import CHANGE
from passcast.syntax import Language

COMMON, OCCASIONAL, RARE = 4.0, 2.0, 0.5
PRIOR = {
    **dict.fromkeys(["missing-case", "condition-too-wide", "boundary", "stub"], COMMON),
    **dict.fromkeys(["empty-list", "empty-string", "format-line-break"], COMMON),
    **dict.fromkeys(["missing-check", "condition-too-narrow", "and-or", "wrong-limit"], OCCASIONAL),
    **dict.fromkeys(["loop-stops-short", "loop-goes-too-far", "returns-in-loop"], OCCASIONAL),
    "misplaced": COMMON,
    **dict.fromkeys(["string-equality", "letter-case", "integer-division"], OCCASIONAL),
    **dict.fromkeys(["wrong-comparison", "wrong-operator", "wrong-type", "loop-step"], RARE),
    **dict.fromkeys(["result-off-by-one", "while-for-if", "wrong-collection"], RARE),
}
"""How likely a mistake is where a solution allows it. One that is not listed has 1."""
CLASS_WEIGHT = 100.0
"""What all of a large class's bugs add to those numbers together."""
HALF_WEIGHT_BUGS = 50
"""A class with so many bugs on record has half of that weight."""
FEWEST_FOR_PATTERN = 2
"""A change that only one program needed is that program's own, and may quote it."""
LARGE = ("rewrite", "stub", "compile", "case")
"""The categories of bug of which one change of one line says nothing."""


@dataclass(frozen=True)
class ClassMistakes:
    """What is known of the mistakes of one class."""

    counts: dict[str, int] = field(default_factory=dict)
    """How many bugs had each key. It holds no code."""
    patterns: tuple[tuple[str, str, str], ...] = ()
    """The key, the wrong code and the right code of the changes that several programs needed."""

    @staticmethod
    def of(bugs: pl.DataFrame) -> "ClassMistakes":
        """From a table with the column `bugs`, as `passcast.repair` returns it."""
        rows = bugs.select(pl.col("bugs").explode().drop_nulls().struct.unnest())
        return _tally(SeenBug(*row) for row in rows.select(SeenBug._fields).rows())

    @staticmethod
    def of_fixes(course: Course) -> "ClassMistakes":
        """From a sample of the students' own fixes, which is far quicker than repairing."""
        return _tally(fixed_bugs(course))

    def frequency(self, key: str) -> float:
        """In proportion to the chance of the mistake, in a solution that allows it."""
        share = self.counts.get(key, 0) / (sum(self.counts.values()) + HALF_WEIGHT_BUGS)
        return prior(key) + CLASS_WEIGHT * share

    def changes_in(self, language: Language) -> list[tuple[str, Change]]:
        return [(key, Change(wrong, right, language)) for key, wrong, right in self.patterns]


def prior(key: str) -> float:
    return PRIOR.get(key, 1.0)


def _tally(bugs: Iterable[SeenBug]) -> ClassMistakes:
    counts: Counter[str] = Counter()
    patterns: Counter[tuple[str, str, str]] = Counter()
    for key, kind, category, wrong, right in bugs:
        if key.startswith(CHANGE):
            key = CHANGE + kind  # the key itself may quote code
        counts[key] += 1
        if wrong and right and category not in LARGE:
            patterns[key, wrong, right] += 1
    shared = [pattern for pattern, count in patterns.items() if count >= FEWEST_FOR_PATTERN]
    return ClassMistakes(dict(sorted(counts.items())), tuple(sorted(shared)))
