"""A class's bugs as its own fixes show them. Nothing is run, so this takes under a second."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from passcast.course import Course
from passcast.repairs import read_mistakes
from passcast.repairs.changes import learned_change
from passcast.repairs.diff import differences
from passcast.repairs.mistakes import Mistakes
from passcast.repairs.program import ParsedProgram
from passcast.repairs.shapes import findings_by_shape
from passcast.syntax import with_languages

MOST_FIXES = 200
"""How many are read."""
MOST_FINDINGS = 3
"""A fix that changes more statements is a new start, and does not show what was wrong."""
LONGEST_PROGRAM = 4000
"""In characters."""


class SeenBug(NamedTuple):
    """As in a row of the column `bugs`."""

    key: str
    kind: str
    category: str
    wrong: str | None
    right: str | None


def fixed_bugs(course: Course) -> Iterator[SeenBug]:
    """What students changed between a step's failing first attempt and its first passing one."""
    step = ["student", "step"]
    first = course.steps.filter(~pl.col("passed"), pl.col("verdict") != "compile_error")
    passing = course.attempts.filter("passed").unique(step, keep="first", maintain_order=True)
    fixes = (
        first.select(*step, "problem", "language", "code")
        .join(passing.select(*step, fixed="code"), on=step, maintain_order="left")
        .filter(pl.all_horizontal(pl.col("code", "fixed").str.len_chars() <= LONGEST_PROGRAM))
    )
    fixes = with_languages(fixes.sample(min(fixes.height, MOST_FIXES), seed=0), course)
    for (language,), rows in fixes.drop_nulls("language").group_by("language", maintain_order=True):
        catalogue = Mistakes(read_mistakes(), language)
        for code, fixed in rows.select("code", "fixed").rows():
            try:
                yield from _bugs_of(code, fixed, catalogue)
            except RecursionError:  # nested far deeper than anyone writes
                continue


def _bugs_of(code: str, fixed: str, catalogue: Mistakes) -> Iterator[SeenBug]:
    wrong, right = (ParsedProgram(text, catalogue.language) for text in (code, fixed))
    if wrong.broken or right.broken:
        return
    findings = findings_by_shape(wrong, differences(wrong, right), catalogue)
    for finding in findings if len(findings) <= MOST_FINDINGS else ():
        change = learned_change(wrong, finding.edits)
        sides = (change.wrong, change.right) if change else (None, None)
        yield SeenBug(finding.key, finding.kind, finding.category, *sides)
