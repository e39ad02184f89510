"""What one search has run, what it has left to spend, and the best that it has found."""

from collections.abc import Iterable, Sequence

from passcast.repairs.edits import Edit, Edits, distance, symbols_after
from passcast.repairs.flow import flow_faults
from passcast.repairs.judge import Outcome
from passcast.repairs.layout import Layout
from passcast.repairs.program import ParsedProgram
from passcast.repairs.scopes import VariableFaults, variable_faults
from passcast.repairs.side_by_side import CandidateBatch, Resumable


class CandidateRuns:
    def __init__(
        self, program: ParsedProgram, outcome: Outcome, budget: int, forbids_unused: bool
    ) -> None:
        self.program, self.layout, self.budget = program, Layout(program), budget
        self.forbids_unused = forbids_unused
        """Whether the compiler refuses a variable that is never used."""
        self.spent = 0
        self.passing: Edits | None = None
        """The smallest set found that passes the tests."""
        self.agreeing: Edits | None = None
        """The smallest that passes the probes too."""
        self.to_beat = float("inf")
        """The distance of `agreeing`."""
        self._known: dict[str, Outcome] = {program.symbols: outcome}
        self._faults = variable_faults(program, ())
        self._unreachable, self._missing_returns = flow_faults(program.symbols)

    def run(self, sets: Sequence[Edits]) -> Resumable[list[Outcome | None]]:
        """Each set's outcome; None for one that is not worth running, or past the budget."""
        results = [symbols_after(self.program, edits) for edits in sets]
        fresh = {
            result: edits
            for result, edits in zip(results, sets, strict=True)
            if result not in self._known and self._is_sensible(edits, result)
        }
        if chosen := list(fresh)[: max(0, self.budget - self.spent)]:
            self.spent += len(chosen)
            outcomes = yield CandidateBatch([self.layout.write(fresh[result]) for result in chosen])
            for result, outcome in zip(chosen, outcomes, strict=True):
                self._known[result] = outcome
                self._record(fresh[result], outcome)
        return [self._known.get(result) for result in results]

    def run_beyond_budget(self, edits: Edits) -> Resumable[Outcome | None]:
        """The outcome of a set that does not compete for the smallest."""
        result = symbols_after(self.program, edits)
        if result not in self._known and self._is_sensible(edits, result):
            [self._known[result]] = yield CandidateBatch([self.layout.write(edits)])
        return self._known.get(result)

    def outcome_of(self, edits: Iterable[Edit]) -> Outcome | None:
        return self._known.get(symbols_after(self.program, edits))

    def trust(self, plan: Edits) -> None:
        """The plan makes a passing program, so whatever looks like a fault in it is none."""
        self._faults = self._faults.joined(variable_faults(self.program, plan))
        unreachable, missing_returns = flow_faults(symbols_after(self.program, plan))
        self._missing_returns = max(self._missing_returns, missing_returns)
        if self.passing is None:
            self._unreachable = max(self._unreachable, unreachable)

    def new_faults(self, edits: Edits) -> VariableFaults:
        return variable_faults(self.program, edits).besides(self._faults)

    def _is_sensible(self, edits: Edits, result: str) -> bool:
        """Whether it may compile, and none of the student's code is stranded."""
        unreachable, missing_returns = flow_faults(result)
        if unreachable > self._unreachable or missing_returns > self._missing_returns:
            return False
        undeclared, redeclared, unused = self.new_faults(edits)
        return not (undeclared or redeclared or (unused and self.forbids_unused))

    def _record(self, edits: Edits, outcome: Outcome) -> None:
        if not outcome.passes:
            return
        own = distance(self.program, edits)
        if self.passing is None or own < distance(self.program, self.passing):
            self.passing = edits
        if outcome.agrees and own < self.to_beat:
            self.agreeing, self.to_beat = edits, own
