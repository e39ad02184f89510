"""Naming edits by their own shape, without running anything."""

from collections.abc import Iterable

from passcast.repairs.descriptions import describe, shape_of
from passcast.repairs.edits import Edit, by_statement, substitution, symbols_after
from passcast.repairs.findings import Finding, edits_of
from passcast.repairs.mistakes import Category, Mistake, Mistakes
from passcast.repairs.program import LOOPS, START, Node, ParsedProgram

MOST_SWAPS = 3


def findings_by_shape(
    program: ParsedProgram, edits: Iterable[Edit], mistakes: Mistakes
) -> list[Finding]:
    """A finding for each statement that the edits move or change.

    Among several, one may be no more than the style of the program that it was taken from.
    """
    found, rest = _moves(program, sorted(edits, key=lambda edit: edit.first), mistakes)
    for group in _replacements(by_statement(rest)):
        found += _of_statement(program, group, mistakes)
    return found


def token_by_token(program: ParsedProgram, edits: Iterable[Edit]) -> list[Edit]:
    """The edits in the program's order. One that only swaps a few tokens becomes one for each."""
    found = []
    for edit in sorted(edits, key=lambda edit: edit.first):
        old, new = edit.removed(program), edit.added
        swaps = [(one, two) for one, two in zip(old, new, strict=False) if one.symbol != two.symbol]
        keeps_form = (
            len(edit.splices) == 1 and len(old) == len(new) and all(t.text for t in (*old, *new))
        )
        if keeps_form and 1 < len(swaps) < len(old) and len(swaps) <= MOST_SWAPS:
            found += [substitution(program, program.leaves[one.index], two) for one, two in swaps]
        else:
            found.append(edit)
    return found


def _moves(
    program: ParsedProgram, edits: list[Edit], mistakes: Mistakes
) -> tuple[list[Finding], list[Edit]]:
    """The bugs that take statements from one place to another, and the other edits."""
    found, rest = [], list(edits)
    for edit in edits:
        for other in dict.fromkeys([edit, *rest]):
            if edit in rest and (key := _kind_of_move(program, edit, other)):
                found.append(Finding.of(mistakes[key], dict.fromkeys([edit, other])))
                rest = [kept for kept in rest if kept not in (edit, other)]
    return found, rest


def _of_statement(program: ParsedProgram, edits: list[Edit], mistakes: Mistakes) -> list[Finding]:
    if mistake := _by_pattern(program, edits, mistakes):
        return [Finding.of(mistake, edits)]
    singles = [(edit, _by_pattern(program, [edit], mistakes)) for edit in edits if len(edits) > 1]
    named = [Finding.of(mistake, [edit]) for edit, mistake in singles if mistake]
    if len(named) < len(edits) or len({finding.key for finding in named}) > 1:
        named = [finding for finding in named if finding.certain]
    rest = [edit for edit in edits if edit not in edits_of(named)]
    if not rest:
        return named
    if named and (mistake := _by_pattern(program, rest, mistakes)):
        return [*named, Finding.of(mistake, rest)]
    heading, kind = describe(program, rest)
    category: Category = "unclear" if heading == kind else "change"
    return [*named, Finding(rest, f"change: {heading}", heading, category, kind)]


def _by_pattern(program: ParsedProgram, edits: list[Edit], mistakes: Mistakes) -> Mistake | None:
    """The first mistake that these edits to one statement mend."""
    result = symbols_after(program, edits)
    statement = edits[0].node.enclosing("statement", "block")
    shape = shape_of(program, edits)
    if statement and statement.kind == "statement" and not (shape or "").startswith("format"):
        bodies = (node.first for node in statement.inner.children if node.kind == "block")
        end = max(next(bodies, statement.last), *(edit.last for edit in edits)) + 1
        old = set(program.symbols[statement.first : end])
        new = set(result[statement.first : end + len(result) - len(program.symbols)])
        for mistake, change in mistakes.changes:
            may_fit = change.needs <= old and change.brings <= new
            if may_fit and change.explains(program, statement, result):
                return mistake
    return mistakes[shape] if shape else None


def _kind_of_move(program: ParsedProgram, removal: Edit, insertion: Edit) -> str | None:
    """The mistake's key, if the second edit puts in what the first takes out."""
    old = next((s for s in removal.splices if START in program.symbols[s.first : s.last]), None)
    new = next((s for s in insertion.splices if s.first == s.last), None)
    if not old or old.tokens or not new or len(new.tokens) < 2 or new.tokens[0].symbol != START:
        return None
    gone, added = program.symbols[old.first : old.last], "".join(t.symbol for t in new.tokens)
    old_loop, new_loop = _loop_around(program, old.first), _loop_around(program, new.first)
    has_return = any(token.text == "return" for token in program.tokens[old.first : old.last])
    if old_loop and has_return and new.first >= old_loop.last:
        return "returns-in-loop" if added in gone or new.tokens[1].text == "return" else None
    if added != gone:
        return None
    if old_loop is new_loop:
        return "misplaced"
    is_inward = new_loop and (not old_loop or old_loop in new_loop.ancestors())
    return "outside-loop" if is_inward else "inside-loop"


def _loop_around(program: ParsedProgram, index: int) -> Node | None:
    """The innermost loop that holds the place before a token."""
    holders = program.leaves[index].ancestors() if index < len(program.leaves) else ()
    return next((node for node in holders if node.kind in LOOPS and node.first < index), None)


def _replacements(groups: list[list[Edit]]) -> list[list[Edit]]:
    """The groups, with those joined that delete and insert statements at one place."""
    joined: list[list[Edit]] = []
    for group in groups:
        last = joined[-1][-1] if joined else None
        are_whole = last and all(len(edit.splices) == 1 for edit in (last, group[0]))
        kinds = {last.node.kind, group[0].node.kind} if last else set()
        if last and are_whole and kinds <= {"block", "statement"} and last.last >= group[0].first:
            joined[-1] += group
        else:
            joined.append(group)
    return joined
