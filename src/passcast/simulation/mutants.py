"""Choosing the wrong programs to run: many kinds of mistake, and more of the common ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from math import sqrt
from random import Random
from typing import NamedTuple

from passcast.repairs import Mistake
from passcast.repairs.layout import Layout
from passcast.repairs.mistakes import Category, Mistakes
from passcast.repairs.program import ParsedProgram
from passcast.simulation.assumptions import assumption_sites
from passcast.simulation.control_flow import control_flow_sites
from passcast.simulation.frequencies import ClassMistakes, prior
from passcast.simulation.output import output_sites
from passcast.simulation.patterns import pattern_sites
from passcast.simulation.sites import CHANGE, Site
from passcast.simulation.stubs import stub_sites
from passcast.simulation.values import value_sites
from passcast.syntax import parses


class Mutant(NamedTuple):
    """A solution with one mistake in it. The first four fields are those of a `Bug`."""

    key: str
    heading: str
    kind: str
    category: Category
    code: str
    line: int
    sites: int
    """In how many ways the solution allows this mistake."""


def mutants_of(
    solution: ParsedProgram, entries: Sequence[Mistake], mistakes: ClassMistakes
) -> Iterator[Mutant]:
    """Different programs, those most worth running first. The order is the same each time."""
    catalogue = Mistakes(entries, solution.language)
    by_key: defaultdict[str, list[Site]] = defaultdict(list)
    known = {entry.key for entry in entries}
    for site in _sites(solution, catalogue, mistakes):
        if site.key in known or site.key.startswith(CHANGE):
            by_key[site.key].append(site)

    # Turns are shared out as seats in an election: a mistake's claim falls with each that it gets.
    # The class's counts play no part, so that all fits share the runs that are cached.
    claims = []
    for key, sites in by_key.items():
        Random(key).shuffle(sites)
        likelihood = prior(key) * sqrt(len(sites))
        claims += [(sqrt(likelihood) / (2 * turn + 1), site) for turn, site in enumerate(sites)]

    layout, written = Layout(solution), {solution.code}
    for _, (key, edit) in sorted(claims, key=lambda claim: -claim[0]):
        code = layout.write([edit])
        if code not in written and (solution.broken or parses(code, solution.language)):
            written.add(code)
            heading, category = _name(key, catalogue)
            line = solution.line_of(edit.first)
            yield Mutant(key, heading, heading, category, code, line, len(by_key[key]))


def _name(key: str, catalogue: Mistakes) -> tuple[str, Category]:
    if key.startswith(CHANGE):
        return key.removeprefix(CHANGE), "unclear"
    return catalogue[key].heading, catalogue[key].category


def _sites(solution: ParsedProgram, catalogue: Mistakes, mistakes: ClassMistakes) -> list[Site]:
    """One site for each different program. Where several make it, the first names it."""
    changes = [(mistake.key, change) for mistake, change in catalogue.changes]
    sites = chain(
        pattern_sites(solution, changes),
        control_flow_sites(solution),
        assumption_sites(solution),
        stub_sites(solution),
        output_sites(solution),
        value_sites(solution),
        pattern_sites(solution, mistakes.changes_in(solution.language)),
    )
    by_result: dict[str, Site] = {}
    for site in sites:
        if site.edit.result != solution.symbols:
            by_result.setdefault(site.edit.result, site)
    return list(by_result.values())
