"""Mistakes that are written as patterns: those of the catalogue, and those that a class made."""

from collections.abc import Iterable, Iterator

from passcast.repairs import Change
from passcast.repairs.program import ParsedProgram
from passcast.simulation.sites import Site


def pattern_sites(program: ParsedProgram, changes: Iterable[tuple[str, Change]]) -> Iterator[Site]:
    """Each change in reverse, wherever the solution has its right side."""
    present = set(program.symbols)
    for key, change in changes:
        # Java's printing parses as Python too, so nothing later would reject it.
        is_foreign = program.language != "java" and "System.out" in change.wrong
        if change.brings <= present and change.right_tokens and not is_foreign:
            yield from (Site(key, edit) for edit in change.reversed().edits(program))
