"""From the edits of a repair to the mistakes that they mend.

A name must be true of the program, and an edit of a large repair may be no more than the style of
the program that it was taken from. So a repair is named by its edits only where they are few and
plain. Otherwise the names come from edits that help on their own, from signs in the code, and from
what the program does when it is run.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from rapidfuzz import fuzz

from passcast.grading import Result
from passcast.repairs.behaviour import Behaviour
from passcast.repairs.changes import PRINTERS, learned_change
from passcast.repairs.descriptions import is_stub
from passcast.repairs.edits import Edit, by_statement, cost_of
from passcast.repairs.findings import Finding, edits_of
from passcast.repairs.judge import Judge
from passcast.repairs.lines import bug_of, line_map
from passcast.repairs.mistakes import Mistakes
from passcast.repairs.program import FUNCTIONS, LOOPS, Node, ParsedProgram, Token
from passcast.repairs.results import Bug
from passcast.repairs.search import Search
from passcast.repairs.shapes import findings_by_shape, token_by_token
from passcast.repairs.side_by_side import CandidateBatch, Resumable
from passcast.repairs.signs import signs_in

MOST_ACCEPTED = 30
"""How many passing programs show what is usual in a problem."""
RARE = 0.15
"""What fewer than this share of them do is unusual, and what all but this share do is needed."""
MOST_SIGNS = 2
MOST_WRONG_VARIABLES = 2
"""A repair that exchanges more of them has rearranged the formula, and mends no slip."""
MOST_CONFIRMED = 3
"""How many edits of one repair are run on their own."""
REWRITTEN_SHARE = 0.5
"""A repair is a rewrite where it changes this share of the tokens, and at least `LEAST_REWRITE`."""
LEAST_REWRITE = 25
FEWEST_REWRITTEN = 3
"""A repair of fewer statements is no rewrite, however long they are."""
LEAST_KEPT = 0.4
"""Where a function and its repair share no more of their tokens, it is hardly the student's."""
WHOLE_SHARE = 0.8
"""New code with this share of a passing function's tokens gives that function away."""
SHORTEST_SOLUTION = 12
"""In tokens. A shorter function is no more than an ordinary change."""
LEAST_STUB = 8
"""The cost of a repair above which a function that only returns a variable is a stub."""
UNFINISHED_SHARE = 0.85
"""A function is unfinished where its repair doubles it, and this share of the change is added."""

ONLY_ALONE = {
    *("initial-value", "wrong-variable", "misplaced", "opposite-answer", "wrong-flag"),
    *("format-number", "input-format", "swapped-values"),
}
"""Beside another change, these usually just fit the program to it."""


class Namer:
    """Names the bugs in the repairs of one problem. `accepted` holds its passing programs."""

    def __init__(self, judge: Judge, mistakes: Mistakes, accepted: Sequence[ParsedProgram]) -> None:
        self.mistakes, self.accepted = mistakes, accepted[:MOST_ACCEPTED]
        self.behaviour = Behaviour(judge, mistakes, self.accepted)

    def bugs(self, search: Search, edits: Sequence[Edit]) -> Resumable[list[Bug]]:
        repair, found = _Repair(search, edits), []
        if _is_stub(search.program, search.program.root, edits):
            found = [self._finding("stub", edits)]
        else:
            for part, own in repair.parts().items():
                found += yield from self._of_part(repair, part, own)
        found = _merged(_with_helpers(found))
        return [repair.bug(finding, self._brings_solution(finding.edits)) for finding in found]

    def _brings_solution(self, edits: Sequence[Edit]) -> bool:
        """Whether the new code alone is nearly all of a passing function, as one line can be."""
        new = _without_names(token for edit in edits for token in edit.added if token.index < 0)
        return any(
            len(new) >= WHOLE_SHARE * len(body)
            and fuzz.partial_ratio(body, new) >= 100 * WHOLE_SHARE
            for body in self._passing_bodies
        )

    @cached_property
    def _passing_bodies(self) -> list[list[str]]:
        bodies = (
            _without_names(program.tokens[body.first : body.last])
            for program in self.accepted
            for name in program.fixed & program.functions.keys()
            if (body := program.functions[name].child("body"))
        )
        return [body for body in bodies if len(body) >= SHORTEST_SOLUTION]

    def _finding(self, key: str, edits: Iterable[Edit], lines: Iterable[int] = ()) -> Finding:
        return Finding.of(self.mistakes[key], edits, lines)

    def _of_part(
        self, repair: "_Repair", part: Node, edits: list[Edit]
    ) -> Resumable[list[Finding]]:
        found = []
        for function, own in _by_function(repair.program, edits).items():
            if function.parent and _is_stub(repair.program, function, own):
                found.append(self._finding("stub", own))
            else:
                found += findings_by_shape(repair.program, own, self.mistakes)
        if any(finding.category == "stub" for finding in found):
            return [f for f in found if f.certain or f.category == "stub"]
        settled = [finding for finding in found if finding.certain]
        doubtful = [finding for finding in found if not finding.certain]
        may_be_clearer = self.behaviour.is_on_empty_input(repair.first_failure) or any(
            finding.key == "format-spacing" for finding in doubtful
        )
        if not doubtful or (_are_plain(doubtful) and not may_be_clearer):
            return found

        rest = edits_of(doubtful)
        failures = yield from repair.failures_without(rest)
        if not failures:  # the search ended before it could undo these edits
            return settled
        if empty := self.behaviour.of_empty_input(failures):
            return [*settled, replace(empty, edits=rest)]
        if slips := self.behaviour.spacing(failures):
            printers = [t.index for t in repair.program.tokens if t.text in PRINTERS]
            lines = list(map(repair.program.line_of, printers))
            return [*settled, *(self._finding(key, rest, lines) for key in slips)]
        if not _are_plain(doubtful):
            confirmed = yield from self._confirmed(repair, doubtful, failures)
            settled += confirmed
            doubtful = [finding for finding in doubtful if finding not in confirmed]
        if _are_plain(doubtful):
            return [*settled, *doubtful]
        inferred = yield from self._inferred(repair, part, edits_of(doubtful), settled)
        return [*settled, *(inferred or [self._unnamed(repair.program, part, doubtful)])]

    def _confirmed(
        self, repair: "_Repair", findings: list[Finding], failures: Sequence[Result]
    ) -> Resumable[list[Finding]]:
        """The named findings whose edits make the program better without the others'."""
        named = [
            finding
            for finding in findings
            if finding.category in ("mistake", "format") and finding.key not in ONLY_ALONE
        ]
        confirmed = [f for f in named if self._removes_prompt(repair.program, f)]
        for finding in [f for f in named if f not in confirmed][:MOST_CONFIRMED]:
            others = edits_of(other for other in findings if other is not finding)
            remaining = yield from repair.failures_without(others)
            if self.behaviour.is_better(remaining, failures, finding.category == "format"):
                confirmed.append(finding)
        return confirmed

    def _removes_prompt(self, program: ParsedProgram, finding: Finding) -> bool:
        """Whether it takes words out of the output that no test expects."""
        removed = [token.text for edit in finding.edits for token in edit.removed(program)]
        strings = " ".join(text for text in removed if text.endswith(('"', "'")))
        return finding.key == "format-prompt" and self.behaviour.has_unexpected_words(strings)

    def _inferred(
        self, repair: "_Repair", part: Node, edits: list[Edit], settled: list[Finding]
    ) -> Resumable[list[Finding]]:
        """What these edits mend, going by the code, or else by what it does without them."""
        known = {finding.key for finding in settled}
        by_code = [f for f in self._by_signs(repair, part, edits) if f.key not in known]
        if by_code := by_code[:MOST_SIGNS] or self._by_words(repair.program, edits):
            return by_code  # the cause, of which a crash or a failing case is only the effect
        failures = yield from repair.failures_without(edits)
        found = self.behaviour.crashes(failures)
        if all(finding.key.startswith("empty") for finding in found):
            found += self.behaviour.wrong_answers(failures)
        return [
            replace(finding, edits=edits, lines=repair.lines_without(edits, finding.lines))
            for finding in found
        ]

    def _by_signs(self, repair: "_Repair", part: Node, edits: list[Edit]) -> list[Finding]:
        found = []
        for key, nodes in repair.signs.items():
            own = [node for node in nodes if part in node.ancestors()]
            is_unusual = self._usual_signs[key] <= RARE * len(self.accepted)
            if own and is_unusual and len(repair.signs_after.get(key, ())) < len(nodes):
                lines = (repair.program.line_of(node.first) for node in own)
                found.append(self._finding(key, edits, lines))
        is_told = any(finding.key == "only-at-the-ends" for finding in found)
        return [finding for finding in found if not (is_told and finding.key == "missing-loop")]

    def _by_words(self, program: ParsedProgram, edits: list[Edit]) -> list[Finding]:
        removed = {token.text for edit in edits for token in edit.removed(program)}
        added = {token.text for edit in edits for token in edit.added}
        for mistake in self.mistakes.entries:
            if mistake.removes:
                is_wrong = not (removed - added).isdisjoint(mistake.removes)
            else:
                is_wrong = bool(mistake.adds) and program.names.isdisjoint(mistake.adds)
            brings = not mistake.adds or not added.isdisjoint(mistake.adds)
            if is_wrong and brings and self._are_needed(mistake.adds):
                return [Finding.of(mistake, edits)]
        return []

    def _are_needed(self, words: Sequence[str]) -> bool:
        """Whether nearly all passing programs have one of the words."""
        without = sum(program.names.isdisjoint(words) for program in self.accepted)
        return not words or without <= RARE * len(self.accepted)

    @cached_property
    def _usual_signs(self) -> Counter[str]:
        return Counter(key for program in self.accepted for key in signs_in(program))

    def _unnamed(self, program: ParsedProgram, part: Node, findings: list[Finding]) -> Finding:
        """All that is left to say: how large the change is, and where."""
        edits = edits_of(findings)
        added = sum(len(edit.added) for edit in edits)
        removed = sum(len(edit.removed(program)) for edit in edits)
        is_large = cost_of(edits) >= max(LEAST_REWRITE, REWRITTEN_SHARE * part.size)
        if is_large and added >= max(part.size, UNFINISHED_SHARE * (added + removed)):
            return self._finding("unfinished", edits)
        if is_large and len(findings) >= FEWEST_REWRITTEN:
            return self._finding("rewrite", edits)
        if len({finding.key for finding in findings}) == 1 and findings[0].category == "unclear":
            return replace(findings[0], edits=edits)
        for key, kinds in {"loop-logic": LOOPS, "case-logic": {"if_statement"}}.items():
            if all(edit.node.enclosing(*kinds) for edit in edits):
                return self._finding(key, edits)
        return self._finding("several-changes", edits)


class _Repair:
    """The edits that make one program pass, and what comes of leaving some of them out."""

    def __init__(self, search: Search, edits: Sequence[Edit]) -> None:
        self.program, self.layout = search.program, search.layout
        self.first_failure = search.outcome.failure
        self.edits = token_by_token(self.program, edits)
        self._failures: dict[str, tuple[Result, ...]] = {}

    def parts(self) -> dict[Node, list[Edit]]:
        """The edits by function, where the tests call each of those; and else all together."""
        program = self.program
        tested = {program.functions[name] for name in program.fixed & program.functions.keys()}
        by_function = _by_function(program, self.edits)
        are_separate = len(tested) > 1 and by_function.keys() <= {*tested, program.root}
        return by_function if are_separate else {program.root: self.edits}

    def failures_without(self, edits: Sequence[Edit]) -> Resumable[tuple[Result, ...]]:
        code = self._code_without(edits)
        if code not in self._failures:
            [outcome] = yield CandidateBatch([code], every_test=True)
            self._failures[code] = outcome.failures
        return self._failures[code]

    def lines_without(self, edits: Sequence[Edit], lines: Sequence[int]) -> tuple[int, ...]:
        """The program's own numbers for lines of the repair without these edits."""
        own = line_map(self.program.code, self._code_without(edits)) if lines else []
        return tuple(own[line - 1] for line in lines if 0 < line <= len(own))

    @cached_property
    def signs(self) -> dict[str, list[Node]]:
        return signs_in(self.program)

    @cached_property
    def signs_after(self) -> dict[str, list[Node]]:
        program = self.program
        return signs_in(ParsedProgram(self._code_without(()), program.language, program.fixed))

    def bug(self, finding: Finding, brings_solution: bool) -> Bug:
        statements = by_statement(finding.edits)
        change = learned_change(self.program, statements[0]) if len(statements) == 1 else None
        bug = bug_of(finding, self.program.code, self.layout.write(finding.edits), change)
        rewrites = finding.category == "stub" or _is_mostly_new(self.program, finding.edits)
        return replace(bug, rewrites=rewrites or brings_solution)

    def _code_without(self, edits: Sequence[Edit]) -> str:
        return self.layout.write([edit for edit in self.edits if edit not in edits])


def _are_plain(findings: list[Finding]) -> bool:
    """Whether each name can be taken as it stands: there is one, or two that are both telling."""
    keys = {finding.key: finding.category for finding in findings if finding.category != "format"}
    if sum(len(f.edits) for f in findings if f.key == "wrong-variable") > MOST_WRONG_VARIABLES:
        return False
    if len(keys) == 2:
        return set(keys.values()) == {"mistake"} and ONLY_ALONE.isdisjoint(keys)
    return len(keys) < 2 and "unclear" not in keys.values()


def _is_mostly_new(program: ParsedProgram, edits: Sequence[Edit]) -> bool:
    """Whether the functions that the edits change are hardly the student's any more."""
    size = min(sum(holder.size for holder in _by_function(program, edits)), program.root.size)
    moved = sum(token.index >= 0 for edit in edits for token in edit.added)
    new = sum(len(edit.added) for edit in edits) - moved
    kept = size - sum(len(edit.removed(program)) for edit in edits) + moved
    return cost_of(edits) >= LEAST_REWRITE and kept <= LEAST_KEPT * max(size, kept + new)


def _without_names(tokens: Iterable[Token]) -> list[str]:
    return ["$" if token.variable else token.text for token in tokens if token.text]


def _is_stub(program: ParsedProgram, node: Node, edits: Sequence[Edit]) -> bool:
    """`return x` is a stub of a long function, but a fair attempt at `return -x`."""
    tokens = program.tokens[node.first : node.last]
    uses_variable = any(token.variable and not token.declares for token in tokens)
    return is_stub(program, node) and (not uses_variable or cost_of(edits) > LEAST_STUB)


def _by_function(program: ParsedProgram, edits: Iterable[Edit]) -> dict[Node, list[Edit]]:
    """By the outermost function that holds them, or else under the program's root."""
    found: dict[Node, list[Edit]] = {}
    for edit in edits:
        holders = [node for node in edit.node.ancestors() if node.kind in FUNCTIONS]
        found.setdefault(holders[-1] if holders else program.root, []).append(edit)
    return found


def _with_helpers(findings: list[Finding]) -> list[Finding]:
    """What a rewrite or a stub needs outside its function is part of it."""
    large = next((f for f in findings if f.category in ("rewrite", "stub")), None)
    kept = []
    for finding in findings:
        is_outside = all(not edit.node.enclosing(*FUNCTIONS) for edit in finding.edits)
        if large and finding is not large and is_outside and finding.key != "missing-function":
            large.edits = edits_of([large, finding])
        else:
            kept.append(finding)
    return kept


def _merged(findings: list[Finding]) -> list[Finding]:
    """One finding for each key: a mistake made twice is one bug, on two lines."""
    by_key: dict[str, Finding] = {}
    for finding in findings:
        if (first := by_key.setdefault(finding.key, finding)) is not finding:
            first.edits, first.lines = edits_of([first, finding]), first.lines + finding.lines
    return list(by_key.values())
