"""Getting a program to compile, one kind of error after another."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from passcast.repairs.compile_fixes import PLACEHOLDER, Mender
from passcast.repairs.diagnostics import Diagnostic, diagnostics
from passcast.repairs.findings import Finding
from passcast.repairs.judge import Outcome
from passcast.repairs.lines import added_lines, bug_of, line_map, on_original
from passcast.repairs.mistakes import Mistakes
from passcast.repairs.program import ParsedProgram
from passcast.repairs.results import Bug
from passcast.repairs.side_by_side import CandidateBatch, Resumable
from passcast.repairs.typos import without_stray_semicolons

MENDS_PER_ERROR = 5
"""How many candidates are tried for one error."""
MISSING_SIGNS = {"compile-semicolon": ";", "compile-colon": ":"}


class Mended(NamedTuple):
    program: ParsedProgram
    outcome: Outcome
    bugs: list[Bug]
    spent: int
    own_errors: set[str]
    """The keys of the errors in the program as it was submitted."""


def mend(
    original: ParsedProgram, outcome: Outcome, mistakes: Mistakes, budget: int
) -> Resumable[Mended]:
    """The program with as many of its compiler errors mended as can be, which may be none.

    A `;` that takes the body from an `if` or a loop goes first, as it may be the cause of an error.
    """
    program, tried, bugs = original, {original.code}, []
    if code := without_stray_semicolons(original):
        tried.add(code)
        [new] = yield CandidateBatch([code], alone=True)
        if (new.compiles, new.progress) >= (outcome.compiles, outcome.progress):
            bugs.append(bug_of(Finding.of(mistakes["stray-semicolon"], []), original.code, code))
            program, outcome = ParsedProgram(code, program.language, program.fixed), new
    own = {Finding.of_error(e.text, mistakes).key for e in _errors(outcome, program.code)}
    while not outcome.compiles and program.tokens:
        errors = _errors(outcome, program.code)
        findings = [Finding.of_error(error.text, mistakes) for error in errors]
        alike = [e for e, f in zip(errors, findings, strict=True) if f.key == findings[0].key]
        mends = (c for c in Mender(program).programs(findings[0].key, alike) if c not in tried)
        for code in islice(mends, min(MENDS_PER_ERROR, budget + 1 - len(tried))):
            tried.add(code)
            [new] = yield CandidateBatch([code], alone=True)
            left = [] if new.compiles else _errors(new, code)
            if _is_progress(errors, left, program.code, code):
                mended = [alike[0], *(e for e in alike if all(e.text != o.text for o in left))]
                finding = _fitting(findings[0], program.code, code, mistakes)
                bug = bug_of(finding, program.code, code)
                if not {e.line for e in mended} <= placeholders(original.code, program.code):
                    bugs.append(_at_errors(bug, mended, original.code, program.code))
                program, outcome = ParsedProgram(code, program.language, program.fixed), new
                break
        else:
            break
    if not outcome.compiles:  # a wrong guess may have caused the later errors
        bugs = [bug for bug in bugs if bug.key in own or bug.category != "compile"]
    return Mended(program, outcome, bugs, len(tried) - 1, own)


def with_error(bugs: list[Bug], mended: Mended, mistakes: Mistakes) -> list[Bug]:
    """The bugs, with the error that no mend removed in place of the change to its line."""
    error = _errors(mended.outcome, mended.program.code)[0]
    finding = Finding.of_error(error.text, mistakes)
    if finding.key == "compile-test-call" and bugs:  # the compiler names no line of the program
        called = [bug for bug in bugs if any(name in bug.after for name in mended.program.fixed)]
        error = error._replace(line=(called or bugs)[0].line)
    line = mended.program.code.split("\n")[error.line - 1].rstrip()
    named = replace(bug_of(finding, line, line), lines=(error.line,), before=line, after=line)
    if named.key not in mended.own_errors:
        return bugs
    for bug in bugs:
        if error.line in bug.lines and bug.category != "rewrite":
            others = [other for other in bugs if other is not bug]
            named = replace(named, before=bug.before, after=bug.after, rewrites=bug.rewrites)
            return [named, *others]
    return [named, *bugs]


def placeholders(original: str, code: str) -> set[int]:
    """The lines with a value that a mend made up. A mistake in them is not the student's."""
    lines = code.split("\n")
    return {n for n in added_lines(original, code) if PLACEHOLDER.fullmatch(lines[n - 1].strip())}


def _fitting(finding: Finding, code: str, mended: str, mistakes: Mistakes) -> Finding:
    """A compiler may ask for a sign that is not missing, as Python does after `else if`."""
    sign = MISSING_SIGNS.get(finding.key)
    if sign and mended.count(sign) <= code.count(sign):
        return Finding.of(mistakes["compile-syntax"], [])
    return finding


def _at_errors(bug: Bug, errors: list[Diagnostic], original: str, code: str) -> Bug:
    """The bug on the compiler's lines, as its mend may add code far from them."""
    lines = tuple(dict.fromkeys(error.line for error in errors))
    return on_original(replace(bug, lines=lines), original, code)


def _errors(outcome: Outcome, code: str) -> list[Diagnostic]:
    return diagnostics((outcome.failure and outcome.failure.message) or "", code)


def _is_progress(old: list[Diagnostic], new: list[Diagnostic], old_code: str, code: str) -> bool:
    """Whether the first error has gone, and no other has taken its place but a warning."""
    line = line_map(old_code, code)
    before = [(error.text, error.line) for error in old]
    now = [(error.text, line[error.line - 1]) for error in new]
    if now.count(before[0]) >= before.count(before[0]):
        return False
    fresh = [text for text, line in now if (text, line) not in before and line == old[0].line]
    return not fresh or len(now) < len(before) or "-Werror" in fresh[0]
