"""Reading what a compiler said."""

import re
from typing import NamedTuple

from passcast.course.files import split_sources

_FORMS = [
    r"^(?P<file>[^\s:]+):(?P<line>\d+):(?:(?P<column>\d+):)? (?:fatal )?error: (?P<text>.*)",
    r"^(?:(?P<file>\S+?\.java)[,:] )?line (?P<line>\d+): (?P<text>.*(?:\n +symbol:.*)?)",
    r"^(?P<text>\w+Error: .*?) \((?:(?P<file>[^\s,]+), )?line (?P<line>\d+)\)",
]
_GCC_ERROR = re.compile(
    r"^(?P<file>[^\s:]+):\d+:\d+: (?:fatal )?error: (?P<text>.*)(?:\n .*)*"
    r"|^\S+function __wrap_main: error: (?P<linking>.*)",
    re.MULTILINE,
)
_CALLS_FILE = "calls.inc"
"""The grader puts the calls of all the tests there, the hidden ones too."""
_LIBRARY_FOLDERS = ("/usr/", "/harness/")
_REQUIRED_FROM = re.compile(rf"^(?!{_CALLS_FILE})([^/\s]\S*) +required from here", re.MULTILINE)
_QUOTED_VALUE = re.compile(
    r"""\u2018[^\u2019]*(?:\b\d|["'{])[^\u2019]*\u2019|'[^']*(?:\b\d|["{]).*'"""
)


class Diagnostic(NamedTuple):
    line: int
    """In the submission's whole text, from 1."""
    column: int | None
    text: str

    @property
    def names(self) -> list[str]:
        """What it quotes."""
        quoted = re.findall(r"[\u2018'](.+?)[\u2019']", self.text)
        return quoted or re.findall(r"(?:variable|method|class) (\w+)", self.text)


def own_errors(message: str) -> str:
    """What a student should read of a message from gcc; any other message as it is.

    That is the errors in their own files, without notes. Where there are none, it is the first
    error elsewhere, which never quotes a test.
    """
    errors = list(_GCC_ERROR.finditer(message))
    if not errors:
        return "The program does not compile." if _CALLS_FILE in message else message
    others = (_CALLS_FILE, *_LIBRARY_FOLDERS)
    if own := [e[0] for e in errors if e["file"] and not e["file"].startswith(others)]:
        return "\n".join(own)
    first = errors[0]
    text = _QUOTED_VALUE.sub("\u2026", first["text"] or first["linking"])
    if "passcast_value" in text:  # the grader's variable for what a call returns
        text = "the function returns no value"
    if first["linking"] or first["file"] == _CALLS_FILE:
        return f"In the test's call: {text}"
    if re.match(r"/\S+: In function", message) and "/harness/" in message:
        # The grader's code follows the program, and has landed inside its last function.
        return "error: expected \u2018}\u2019 at end of input"
    place = _REQUIRED_FROM.search(message)
    return f"{place[1]} error: {text}" if place else f"error: {text}"


def diagnostics(message: str, code: str) -> list[Diagnostic]:
    """The errors in a message from gcc, Java or Python; at least one."""
    message, lines_before, done = own_errors(message), {}, 0
    for path, text in (split_sources(code) or {}).items():
        lines_before[path.rpartition("/")[2]] = done + 1
        done += text.count("\n") + 2
    errors = []
    for form in _FORMS:
        for match in re.finditer(form, message, re.MULTILINE):
            file = (match["file"] or "").rpartition("/")[2]
            line = min(int(match["line"]) + lines_before.get(file, 0), code.count("\n") + 1)
            column = match.groupdict().get("column")
            errors.append(Diagnostic(max(line, 1), int(column) if column else None, match["text"]))
    line = code.rstrip().count("\n") + 1 if "end of input" in message else 1
    return errors or [Diagnostic(line, None, " ".join(message.split())[-200:])]
