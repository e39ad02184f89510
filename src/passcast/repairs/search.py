"""The search for the smallest set of edits that makes a program pass.

It works from both ends. From the program, it tries small edits, and builds on those that get
further through the tests. From a near passing program, it takes all the differences, called a
plan, which are sure to pass, and undoes every one that is not needed.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations, count, islice
from typing import NamedTuple

from passcast.repairs.candidate_runs import CandidateRuns
from passcast.repairs.candidates import Candidate, Sources, ranked_candidates, undefined_names
from passcast.repairs.descriptions import is_stub
from passcast.repairs.diff import differences
from passcast.repairs.edits import Edit, Edits, are_apart, by_statement, cost_of, distance
from passcast.repairs.grouping import by_function, by_passage, inside
from passcast.repairs.judge import Outcome
from passcast.repairs.minimising import Minimiser
from passcast.repairs.program import FUNCTIONS, ParsedProgram
from passcast.repairs.side_by_side import Resumable

SMALL_EDITS_SHARE = 0.22
"""The share of the budget that small edits get before the first plan, after it, and at the end."""
MOST_IN_A_ROW = 16
"""The most candidates in such a share."""
MOST_AT_ONCE = 8
"""The most small edits in one round."""
CANDIDATES_PER_TOKEN = 3
"""How many more candidates each token of the best repair is worth."""
CANDIDATES_PER_PLAN = 4
"""One passing program is compared for each so many candidates of the budget."""
PLAN_FACTOR = 4
"""A plan that is this many times the best repair is unlikely to shrink below it."""
SMALL_ENOUGH = 4
"""A repair of this cost ends the search, as does one of single tokens."""
SMALL_BUDGET = 30
"""Below this, a repair of twice that cost ends it."""
PROGRESS_BONUS = 3.0
"""Added to the promise of candidates that build on one that got further."""
COMBINED = 20
"""How many of the best small edits are tried on top of one that got further."""
LIKELY_PROMISE = -1.5
"""From this promise on, an edit is built on even if it only ends a crash."""
PAIRED = 5
"""So many of the best small edits are also tried in pairs, as two bugs can hide each other."""
PAIR_CHARGE = 2.0
"""Taken from the promise of the less likely edit of a pair."""
EXCHANGED = 6
"""How many cheaper edits are tried in place of one part of a repair."""
NEARNESS_BONUS = 2.0
"""For such an edit that changes the same tokens."""


class _Waiting(NamedTuple):
    rank: float
    arrival: int
    edits: Edits
    progress: int
    """That of the set which it builds on."""


class Search:
    def __init__(
        self, program: ParsedProgram, outcome: Outcome, sources: Sources, budget: int
    ) -> None:
        self.program, self.outcome, self.sources, self.budget = program, outcome, sources, budget
        self.runs = CandidateRuns(program, outcome, budget, sources.forbids_unused)
        self.layout = self.runs.layout
        self._small_enough = SMALL_ENOUGH * (2 if budget < SMALL_BUDGET else 1)
        self._queue: list[_Waiting] = []
        self._arrivals = count()
        self._exchanged: Edits | None = None

    def run(self) -> Resumable[None]:
        """Afterwards, `runs` has the best repairs."""
        runs, has_parts = self.runs, len(self._separate_functions) > 1
        if is_stub(self.program, self.program.root):  # there is nothing to build on
            for plan in self._plans:
                if not runs.agreeing:
                    yield from self._follow(plan)
            if runs.agreeing and not has_parts:
                return
        self._enqueue_candidates()
        share = max(1, min(int(self.budget * SMALL_EDITS_SHARE), MOST_IN_A_ROW))
        yield from self._try_small_edits(share if self.budget > 1 else 0)
        for number, plan in enumerate(self._plans):
            if self._is_done():
                break
            if self._distance(plan) < PLAN_FACTOR * runs.to_beat:
                yield from self._follow(plan)
            if runs.agreeing and has_parts:
                yield from self._improve_functions(share)
                break
            if runs.agreeing and number == 0:
                yield from self._try_small_edits(runs.spent + share)
            if runs.agreeing and runs.spent + share > self._allowance:
                break
        if runs.passing is None:  # renaming may have broken every plan
            for other in self.sources.donors.nearest(self.program, self.sources.without, 1):
                yield from self._follow(tuple(differences(self.program, other, renames=False)))
        yield from self._try_small_edits(self.budget)

    def outcome_of(self, edits: Iterable[Edit]) -> Outcome | None:
        return self.runs.outcome_of(edits)

    @cached_property
    def _plans(self) -> list[Edits]:
        return self._plans_for(max(2, self.budget // CANDIDATES_PER_PLAN))

    def _plans_for(self, count: int, function: str | None = None) -> list[Edits]:
        """The differences from each of the nearest passing programs, the smallest first."""
        nearest = self.sources.donors.nearest(self.program, self.sources.without, count, function)
        plans = (tuple(differences(self.program, other, function)) for other in nearest)
        return sorted(plans, key=self._distance)

    @cached_property
    def _candidates(self) -> list[Candidate]:
        return ranked_candidates(self.program, self.outcome, self._plans, self.sources)

    @cached_property
    def _separate_functions(self) -> list[str]:
        """Those that the tests call, each of which can be borrowed from another program."""
        return [name for name in self.program.functions if name in self.program.fixed - {"main"}]

    @property
    def _allowance(self) -> int:
        """The budget; or less once the best repair is small, as little is then left to gain."""
        if self.runs.agreeing is None:
            return self.budget
        return min(self.budget, SMALL_BUDGET + CANDIDATES_PER_TOKEN * cost_of(self.runs.agreeing))

    def _distance(self, edits: Iterable[Edit]) -> float:
        return distance(self.program, tuple(edits))

    def _is_done(self) -> bool:
        best = self.runs.agreeing
        if best and (cost_of(best) <= self._small_enough or all(edit.cost <= 1 for edit in best)):
            return True
        return self.runs.spent >= self._allowance

    def _enqueue(self, promise: float, edits: Edits, progress: int) -> None:
        heapq.heappush(self._queue, _Waiting(-promise, next(self._arrivals), edits, progress))

    def _enqueue_candidates(self) -> None:
        for candidate in self._candidates:
            self._enqueue(candidate.promise, candidate.edits, self.outcome.progress)
        for one, two in combinations(self._candidates[:PAIRED], 2):
            if are_apart(both := (*one.edits, *two.edits)):
                self._enqueue(two.promise - PAIR_CHARGE, both, self.outcome.progress)

    def _try_small_edits(self, until: int) -> Resumable[None]:
        """Best first, in batches that grow, as the first candidates are by far the likeliest."""
        runs = self.runs
        while self._queue and runs.spent < min(until, self.budget) and not self._is_done():
            self._exchange()
            size = min(1 + runs.spent, MOST_AT_ONCE, until - runs.spent)
            batch: list[_Waiting] = []
            while self._queue and len(batch) < size:
                waiting = heapq.heappop(self._queue)
                if self._distance(waiting.edits) < runs.to_beat:
                    batch.append(waiting)
            outcomes = yield from runs.run([waiting.edits for waiting in batch])
            for waiting, outcome in zip(batch, outcomes, strict=True):
                if outcome and outcome.agrees:
                    yield from Minimiser(runs, waiting.edits, _agrees).run()
                elif outcome and self._got_further(waiting, outcome):
                    self._build_on(waiting.edits, outcome, -waiting.rank)

    def _got_further(self, waiting: _Waiting, outcome: Outcome) -> bool:
        """Whether more tests pass, or a likely edit gets an answer where there was none."""
        if outcome.progress != waiting.progress or -waiting.rank < LIKELY_PROMISE:
            return outcome.progress > waiting.progress
        before = self.outcome_of(waiting.edits[:-1]) or self.outcome
        return outcome.answers and not before.answers

    def _build_on(self, edits: Edits, outcome: Outcome, promise: float) -> None:
        bonus = PROGRESS_BONUS + min(promise, 0) / 2 - len(edits) / 2
        candidates = [*undefined_names(self.program, outcome), *self._candidates]
        for candidate in islice(_compatible(candidates, edits), COMBINED):
            self._enqueue(candidate.promise + bonus, (*edits, *candidate.edits), outcome.progress)

    def _exchange(self) -> None:
        """Try cheaper edits in place of each part of the best repair, once for each best."""
        best = self.runs.agreeing
        if best is None or best is self._exchanged:
            return
        self._exchanged = best
        in_order = sorted(best, key=lambda edit: edit.first)
        parts = *by_statement(in_order), *by_passage(in_order), *by_function(self.program, in_order)
        for part in dict.fromkeys(tuple(part) for part in parts if len(part) < len(best)):
            rest = tuple(edit for edit in best if edit not in part)
            function, cost = part[0].node.enclosing(*FUNCTIONS), cost_of(part)
            cheaper = (
                candidate
                for candidate in self._candidates
                if cost_of(candidate.edits) < cost
                and candidate.edits[0].node.enclosing(*FUNCTIONS) is function
            )
            progress = (self.outcome_of(rest) or self.outcome).progress
            for candidate in islice(_compatible(cheaper, rest), EXCHANGED):
                saving = cost - cost_of(candidate.edits)
                is_near = any(one.overlaps(two) for one in candidate.edits for two in part)
                promise = candidate.promise + math.log(saving) + NEARNESS_BONUS * is_near
                self._enqueue(promise, (*rest, *candidate.edits), progress)

    def _follow(self, plan: Edits, kept: Edits = ()) -> Resumable[None]:
        """Make all of the plan's edits beside the kept ones, and undo those that are not needed."""
        runs, is_good = self.runs, _agrees
        if not kept:
            runs.trust(plan)
        if self._distance((*kept, *plan)) < runs.to_beat:  # else only its parts are of interest
            [outcome] = yield from runs.run([(*kept, *plan)])
            if outcome and not runs.agreeing and runs.passing == plan:
                is_good = _passes
            elif not (outcome and outcome.agrees):
                return
        yield from Minimiser(runs, plan, is_good, kept).run()

    def _improve_functions(self, reserve: int) -> Resumable[None]:
        """Where the tests call several functions, take each one from the program nearest in it."""
        wanted = max(1, self.budget // CANDIDATES_PER_PLAN // 2)
        functions = {name: self.program.functions[name] for name in self._separate_functions}
        plans = {
            name: self._plans_for(wanted, name)
            for name, function in functions.items()
            if inside(function, self.runs.agreeing or ())
        }
        for rank in range(wanted):
            for name, own in plans.items():
                best = self.runs.agreeing or ()
                present = inside(functions[name], best)
                if rank >= len(own) or cost_of(present) <= SMALL_ENOUGH:
                    continue
                if self._distance(own[rank]) < PLAN_FACTOR * self._distance(present):
                    yield from self._follow(own[rank], tuple(e for e in best if e not in present))
            if rank == 0:
                yield from self._try_small_edits(self.runs.spent + reserve)


def _compatible(candidates: Iterable[Candidate], edits: Edits) -> Iterator[Candidate]:
    for candidate in candidates:
        if not any(new.overlaps(old) for new in candidate.edits for old in edits):
            yield candidate


def _agrees(outcome: Outcome) -> bool:
    return outcome.agrees


def _passes(outcome: Outcome) -> bool:
    return outcome.passes
