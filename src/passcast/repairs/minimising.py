"""Undoing every part of a repair that is not needed."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from passcast.repairs.candidate_runs import CandidateRuns
from passcast.repairs.edits import Edit, Edits, are_apart, by_statement, cost_of, distance
from passcast.repairs.grouping import (
    Groups,
    by_function,
    by_passage,
    by_word,
    in_pairs,
    inside,
    singly,
)
from passcast.repairs.judge import Outcome
from passcast.repairs.mutations import deletion
from passcast.repairs.program import FUNCTIONS, LOOPS, Node, ParsedProgram, Token
from passcast.repairs.side_by_side import Resumable

UNDONE_AT_ONCE = 3
"""How many groups are tried in one round. Most turn out to be needed, so little is wasted."""
NEEDED_SHARE = 0.7
"""About this much of a passage that cannot be undone as a whole stays in the end."""
LEAST_TO_IDLE_A_LOOP = 8
"""The cost from which a function's repair may have left one of its loops with nothing to do."""
_LOOP_WORDS = {"for", "while"}


class Minimiser:
    """Undoes `edits` while the program, with these and the `kept` ones, stays good."""

    def __init__(
        self,
        runs: CandidateRuns,
        edits: Edits,
        is_good: Callable[[Outcome], bool],
        kept: Edits = (),
    ) -> None:
        self.runs, self.program = runs, runs.program
        self.edits, self.is_good, self.kept = edits, is_good, kept

    def run(self) -> Resumable[None]:
        """Names and whole functions first, then ever smaller parts, while it may beat the best."""
        wide = partial(by_word, self.program), partial(by_function, self.program)
        stages = (*wide, by_passage, by_statement, singly, in_pairs)
        while self.runs.spent < self.runs.budget:
            before = self.edits
            for stage in stages:
                if not (yield from self._undo(stage(self.edits), may_give_up=stage is by_passage)):
                    return
            if self.edits == before or self._is_beaten(self._distance(self.edits)):
                return

    def _undo(self, groups: Groups, may_give_up: bool) -> Resumable[bool]:
        """Try each group. Returns False once those that must stay are too large to go on."""
        waiting = sorted(filter(self._may_undo, groups), key=cost_of, reverse=True)
        needed: list[Edit] = []
        while waiting and self.runs.spent < self.runs.budget:
            batch, waiting = waiting[:UNDONE_AT_ONCE], waiting[UNDONE_AT_ONCE:]
            rests = [self._without(group) for group in batch]
            outcomes = yield from self.runs.run([(*self.kept, *rest) for rest in rests])
            needless: Groups = []
            for group, rest, outcome in zip(batch, rests, outcomes, strict=True):
                if not (outcome and self.is_good(outcome)):
                    needed += group
                elif not needless:
                    self.edits, needless = rest, [group]
                else:
                    needless.append(group)
            if others := [edit for group in needless[1:] for edit in group]:
                waiting.insert(0, others)  # each was tried alone
            elif may_give_up and self._is_beaten(self._estimate(needed)):
                return False
        return True

    def _distance(self, edits: Iterable[Edit]) -> float:
        return distance(self.program, (*self.kept, *edits))

    def _estimate(self, needed: Sequence[Edit]) -> float:
        """The distance that the repair will have at least, if these edits cannot be undone."""
        own = self._distance(edit for edit in needed if edit in self.edits)
        return NEEDED_SHARE * own + (1 - NEEDED_SHARE) * self._distance(())

    def _is_beaten(self, own: float) -> bool:
        return own > self.runs.to_beat

    def _may_undo(self, group: Sequence[Edit]) -> bool:
        """A deleted loop that could come back alone would do nothing."""
        removed = {token.text for edit in group for token in edit.removed(self.program)}
        return any(edit.added for edit in group) or removed.isdisjoint(_LOOP_WORDS)

    def _without(self, group: Sequence[Edit]) -> Edits:
        """The other edits, less those to declarations that the group's variables depend on."""
        rest = tuple(edit for edit in self.edits if edit not in group)
        while len(rest) < len(self.edits) and any(faults := self.runs.new_faults(self.kept + rest)):
            unwanted = faults.redeclared | faults.unused
            fewer = tuple(
                edit
                for edit in rest
                if not _declares(edit.removed(self.program), faults.undeclared)
                and not _declares(edit.added, unwanted)
            )
            if fewer == rest:
                break
            rest = fewer
        return rest


def without_idle_loops(runs: CandidateRuns, edits: Edits) -> Resumable[Edits]:
    """The repair, less each loop of the student's that it leaves with nothing to do."""
    program, repaired = runs.program, runs.outcome_of(edits)
    for statement in program.nodes:
        if statement.kind == "statement" and _may_be_idle(program, statement, edits):
            others = [edit for edit in edits if edit not in inside(statement, edits)]
            if are_apart(fewer := (*others, deletion(program, statement))):
                outcome = yield from runs.run_beyond_budget(fewer)
                if outcome and repaired and outcome.progress >= repaired.progress:
                    edits = fewer
    return edits


def _may_be_idle(program: ParsedProgram, statement: Node, edits: Edits) -> bool:
    """Whether it is a loop, and a large repair takes away later uses of its variables.

    A loop that the tests merely do not need, such as one that checks the input, stays.
    """
    if statement.inner.kind not in LOOPS or statement.enclosing(*LOOPS):
        return False
    own = inside(statement.enclosing(*FUNCTIONS) or program.root, edits)
    removed = (token for edit in own for token in edit.removed(program))
    lost = {token.variable for token in removed if token.variable and token.index >= statement.last}
    tokens = program.tokens[statement.first : statement.last]
    return cost_of(own) >= LEAST_TO_IDLE_A_LOOP and any(t.variable in lost for t in tokens)


def _declares(tokens: Iterable[Token], names: frozenset[str]) -> bool:
    return any(token.declares and token.text in names for token in tokens)
