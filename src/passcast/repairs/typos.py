"""Slips of the pen: one sign missing, too many, or written for another."""

import re

from passcast.repairs.layout import indent_of
from passcast.repairs.program import ParsedProgram
from passcast.repairs.signs import ends_heading_with_semicolon
from passcast.syntax import Language, parse, splice

SIGNS = [";", ")", "}", ":", "(", "]", "{", ",", '"']
SLIPS = [
    *(("=", "=="), (",", ";"), (";", ","), (":", ";"), ("=<", "<="), ("=>", ">=")),
    *(("else if", "elif"), ("else", "elif"), ("elif", "else"), ("elif", "else if")),
    *(("&&", "and"), ("||", "or"), ("and", "&&"), ("or", "||"), ("++", " += 1")),
    *((")", "]"), ("]", ")"), ("'", '"')),
]
"""Text that is written by mistake, and what was meant."""
MOST_TOKENS = 40
"""How many tokens of a long line are looked at."""
_FOLLOWING = re.compile(r"\s*(?P<brace>\{)|\s*\n(?P<indent>[ \t]*)\S")


def without_slip(program: ParsedProgram, start: int, end: int) -> list[str]:
    """The programs that differ by one slip in or just before this line, those that parse first."""
    code, line = program.code, program.code[start:end]
    written = [token for token in program.tokens if token.text and token.offset < end]
    first = max(0, sum(token.offset < start for token in written) - 1)
    spans = [(t.offset, t.offset + len(t.text)) for t in written[first : first + MOST_TOKENS]]
    edits = [(after, after, sign) for sign in SIGNS for _, after in reversed(spans)]
    newline = "\r\n" if "\r\n" in code else "\n"
    close = (len(code.rstrip()), len(code.rstrip()), newline + "}")
    edits.insert(0 if end >= len(code.rstrip()) else len(edits), close)
    for wrong, right in SLIPS:
        found = re.finditer(re.escape(wrong), line[: spans[-1][1] - start] if spans else "")
        edits += [(start + match.start(), start + match.end(), right) for match in found]
        edits.append((start, end, line.replace(wrong, right)))
    edits += [(*span, "") for span in spans]
    programs = dict.fromkeys(splice(code, [edit]) for edit in edits)
    return sorted(programs, key=lambda changed: _brokenness(changed, program.language))


def without_stray_semicolons(program: ParsedProgram) -> str | None:
    """The program without each `;` that stands between a heading and what looks like its body."""
    code, strays = program.code, []
    for body in ends_heading_with_semicolon(program):
        sign = next(token for token in program.tokens[body.first : body.last] if token.text)
        own_line = code[code.rfind("\n", 0, sign.offset) + 1 :]
        following = _FOLLOWING.match(code, sign.offset + 1)
        if following and (following["brace"] or following["indent"] > indent_of(own_line)):
            strays.append((sign.offset, sign.offset + 1, ""))
    return splice(code, strays) if strays else None


def _brokenness(code: str, language: Language) -> tuple[int, int]:
    """How many places the grammar cannot read, and how long they are."""
    faults, waiting = [], [parse(code, language)]
    while waiting:
        node = waiting.pop()
        if node.is_error or node.is_missing:
            faults.append(node.end_byte - node.start_byte)
        elif node.has_error:
            waiting += node.children
    return len(faults), sum(faults)
