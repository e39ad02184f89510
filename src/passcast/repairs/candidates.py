"""The small edits worth trying on a program, the most promising first."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from passcast.repairs import mutations
from passcast.repairs.donors import Authors, Donors
from passcast.repairs.edits import Edit, are_apart, by_statement, cost_of, symbols_after
from passcast.repairs.grouping import by_passage
from passcast.repairs.judge import Outcome
from passcast.repairs.mistakes import Mistakes
from passcast.repairs.printing import output_edits
from passcast.repairs.program import ParsedProgram

# A candidate's promise is a sum of: the prior of its best source, the log of its sources' weights,
# its gain in usualness (see `Usualness.gain`), and a charge on its size.
GAIN_WEIGHT = 0.6
SIZE_CHARGE = 0.8
"""For each doubling of the cost."""
CRASH_BONUS = 1.0
"""For an edit to the line that crashed."""
CATALOGUE, CERTAIN, NUMBER, VARIABLE, DELETION, MOVE = 0.3, 3.0, 0.1, 0.03, 0.3, 3.0
PAST_FIX, USUAL_STATEMENT, OUTPUT, RENAMING, PLAN = 1.0, 0.5, 300.0, 20.0, 6.0
"""The weight of each source. A plan's is shared among its statements."""
LARGEST = 30
"""The highest cost of a candidate."""

_LINE = re.compile(r"\bline (\d+)")
_UNDEFINED = re.compile(r"name '(\w+)' is not defined")


class Sources(NamedTuple):
    donors: Donors
    mistakes: Mistakes
    expected: str
    """All that the tests expect to be printed."""
    without: Authors
    """The students whose work must not be used."""
    forbids_unused: bool
    """Whether the compiler refuses a variable that is never used."""


class Candidate(NamedTuple):
    promise: float
    edits: tuple[Edit, ...]


def ranked_candidates(
    program: ParsedProgram, outcome: Outcome, plans: Sequence[Sequence[Edit]], sources: Sources
) -> list[Candidate]:
    """`plans` hold the edits that lead to the nearest passing programs."""
    donors, mistakes, expected, without, _ = sources
    weights: dict[str, float] = defaultdict(float)
    found: dict[str, tuple[Edit, ...]] = {}

    def offer(edits: Sequence[Edit], weight: float) -> None:
        result = edits[0].result if len(edits) == 1 else symbols_after(program, edits)
        weights[result] += weight
        found.setdefault(result, tuple(edits))

    def offer_each(edits: Iterable[Edit], weight: float) -> None:
        for edit in edits:
            offer([edit], weight)

    changes = [(c, CERTAIN if e.certain else CATALOGUE, e.certain) for e, c in mistakes.changes]
    changes += [(change, PAST_FIX * count, False) for change, count in donors.past_fixes(without)]
    for change, weight, is_certain in changes:
        if change.can_apply and change.may_match(program):
            edits = list(change.edits(program))
            if is_certain:  # it mends the cause, so no other repair is to seem smaller
                edits = [replace(edit, cost=1, nodes=1) for edit in edits]
            offer_each(edits, weight)
            if len(edits) > 1 and are_apart(edits):  # a habit: the same mistake everywhere
                offer(edits, weight)
    offer_each(mutations.moves(program), MOVE)
    offer_each(mutations.final_returns(program), CATALOGUE)
    offer_each(mutations.nearby_numbers(program), NUMBER)
    offer_each(mutations.other_variables(program), VARIABLE)
    offer_each(mutations.deletions(program), DELETION)
    for edits in output_edits(program, expected, donors.usual_strings(without)):
        if are_apart(edits):
            offer(edits, OUTPUT)
    for candidate in undefined_names(program, outcome):
        offer(candidate.edits, RENAMING)
    for name, function in program.functions.items():
        for donor, statement, count in donors.usual_statements(name, without):
            if statement.size <= LARGEST and (
                edit := mutations.insertion(program, function, donor, statement)
            ):
                offer([edit], USUAL_STATEMENT * count)
    for plan in plans:
        groups = by_statement(plan)
        for passage in by_passage(plan):
            if passage not in groups:
                offer(passage, PLAN / len(groups))
        for group in groups:
            offer(group, PLAN / len(groups))
            if len(group) > 1:
                offer_each(group, PLAN / len(groups) / len(group))

    ranked, usualness, crash = [], donors.usualness(without), _crash_site(program, outcome)
    for result, chosen in found.items():
        cost = cost_of(chosen)
        if result != program.symbols and (cost <= LARGEST or weights[result] >= OUTPUT):
            gain = sum(usualness.gain(program, edit) for edit in chosen) / len(chosen)
            promise = math.log(weights[result]) + GAIN_WEIGHT * gain - SIZE_CHARGE * math.log2(cost)
            promise += CRASH_BONUS * any(edit.first in crash for edit in chosen)
            ranked.append(Candidate(promise, chosen))
    return sorted(ranked, key=lambda candidate: -candidate.promise)


def _crash_site(program: ParsedProgram, outcome: Outcome) -> set[int]:
    """The tokens of the line on which the program failed, if its message names one."""
    lines = _LINE.findall((outcome.failure and outcome.failure.message) or "")
    if not lines:
        return set()
    before = program.code.split("\n")[: int(lines[0])]
    start, end = len("\n".join(before[:-1])), len("\n".join(before))
    return {token.index for token in program.tokens if start <= token.offset <= end}


def undefined_names(program: ParsedProgram, outcome: Outcome) -> list[Candidate]:
    """Where a test ended on a name that is not defined: each name that is, in its place."""
    undefined = _UNDEFINED.search((outcome.failure and outcome.failure.message) or "")
    edits = mutations.renamings(program, undefined[1]) if undefined else ()
    return [Candidate(math.log(RENAMING), (edit,)) for edit in edits]
