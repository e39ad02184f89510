"""Which lines of a submission a bug is on."""

from collections.abc import Iterable
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from passcast.repairs.changes import Change
from passcast.repairs.findings import Finding
from passcast.repairs.layout import indent_of
from passcast.repairs.results import Bug


def bug_of(finding: Finding, wrong: str, right: str, change: Change | None = None) -> Bug:
    """The bug, with the lines in which a program differs from itself with only this bug mended."""
    old, new = wrong.split("\n"), right.split("\n")
    lines: list[int] = []
    before: list[str] = []
    after: list[str] = []
    for tag, first, last, new_first, new_last in Levenshtein.opcodes(old, new).as_list():
        if tag != "equal":
            changed = [n + 1 for n in range(first, last) if _has_code(old[n])]
            lines += changed or [_line_beside(old, first, new[new_first:new_last])]
            before += old[first:last]
            after += new[new_first:new_last]
    lines = [line for line in lines if line in finding.lines] or lines
    return Bug(
        finding.key,
        finding.heading,
        finding.kind,
        finding.category,
        tuple(dict.fromkeys(lines)) or (1,),
        "\n".join(line.rstrip() for line in before).strip("\n"),
        "\n".join(line.rstrip() for line in after).strip("\n"),
        (change.wrong, change.right) if change else None,
        test=finding.test,
    )


def line_map(old: str, new: str) -> list[int]:
    """For each line of the new text, the line of the old one that it comes from, or goes before."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    lines = []
    for _, first, last, new_first, new_last in Levenshtein.opcodes(old_lines, new_lines).as_list():
        furthest = min(max(first, last - 1), len(old_lines) - 1)
        lines += [min(first + n, furthest) + 1 for n in range(new_last - new_first)]
    return lines


def added_lines(old: str, new: str) -> set[int]:
    """The lines of the new text, from 1, that come from no line of the old one."""
    changes = Levenshtein.editops(old.split("\n"), new.split("\n"))
    return {change.dest_pos + 1 for change in changes if change.tag == "insert"}


def on_original(bug: Bug, original: str, code: str) -> Bug:
    """A bug of the mended `code`, with the line numbers of the program as it was submitted."""
    if code == original:
        return bug
    line = line_map(original, code)
    return replace(bug, lines=tuple(dict.fromkeys(line[number - 1] for number in bug.lines)))


def in_order(bugs: Iterable[Bug]) -> tuple[Bug, ...]:
    """One bug for each key, in the program's order."""
    by_key: dict[str, Bug] = {}
    for bug in sorted(bugs, key=lambda bug: bug.line):
        if (first := by_key.setdefault(bug.key, bug)) is not bug:
            by_key[bug.key] = replace(
                first,
                lines=tuple(sorted({*first.lines, *bug.lines})),
                before="\n".join(filter(None, [first.before, bug.before])),
                after="\n".join(filter(None, [first.after, bug.after])),
            )
    return tuple(by_key.values())


def _line_beside(lines: list[str], place: int, added: list[str]) -> int:
    """The line that follows added code; or, at the end of a block, the line that it follows."""
    coded = [n for n, line in enumerate(lines) if _has_code(line)]
    following = next((n for n in range(place, len(lines)) if lines[n].strip()), None)
    depth = min((len(indent_of(line)) for line in added if line.strip()), default=0)
    if following is not None and following in coded and len(indent_of(lines[following])) >= depth:
        return following + 1
    return max((n for n in coded if n < place), default=0) + 1


def _has_code(line: str) -> bool:
    return bool(line.strip(" \t\r{}"))
