"""Several files in one cell of a table.

A program's source files stay readable text: one file is stored as it is, and several each stand
below a comment with their path. Any other files are packed as JSON.
"""

import base64
import json
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from passcast.course.tables import parse_json
from passcast.errors import UserError

# The language of each ending, with the start of its comments.
SOURCE_ENDINGS = {
    ".py": ("python", "#"),
    ".java": ("java", "//"),
    ".c": ("c", "//"),
    ".h": (None, "//"),
    **dict.fromkeys([".cpp", ".cc", ".cxx", ".hpp"], ("cpp", "//")),
    **{f".{name}": (name, "//") for name in ("js", "ts", "cs", "go", "rs", "kt", "scala", "swift")},
    **{f".{name}": (name, "#") for name in ("r", "rb", "sh", "jl")},
    **{f".{name}": (name, "--") for name in ("hs", "sql", "lua")},
    **{f".{name}": (name, ";") for name in ("rkt", "scm")},
}

_HEADING = re.compile(r"^(?:#|//|--|;) ---- (.+\.\w+) ----\r?(?:\n|\Z)", re.MULTILINE)
_TEST_FILE = re.compile(r"(test_.*|.*_tests?|tests?)\.py|(Test[A-Z_].*|.*Tests?)\.java|.*\.doctest")
_HAS_TEST_CASES = re.compile(
    rb"(?m)^class \w+\((unittest\.)?TestCase\)|^[ \t]*@(org\.junit\.[\w.]*)?Test\b"
)
_DOCTEST = re.compile(rb"(?m)^\s*>>> ")
_HIDDEN_FOLDER = re.compile(r"(?i)secret|hidden|private")
# `secret_handshake_test.py` is about secrets, and `test_bank_secret.py` is one.
_HIDDEN_FILE = re.compile(r"(?i)hidden|(secret|private)[\W_\d]*(test|case|$)")


def join_sources(sources: Mapping[str, str]) -> str:
    """One text for source files, given by path. Their endings must be in `SOURCE_ENDINGS`."""
    if len(sources) == 1:
        return next(iter(sources.values()))
    parts = []
    for path in sorted(sources):
        _, comment = SOURCE_ENDINGS[_ending(path)]
        parts.append(f"{comment} ---- {' '.join(path.split())} ----\n{sources[path]}")
    return "\n".join(parts)


def split_sources(code: str) -> dict[str, str] | None:
    """The files that `join_sources` joined, or None where the code is a single file."""
    headings = [heading for heading in _HEADING.finditer(code) if _is_source_path(heading[1])]
    paths = [heading[1] for heading in headings]
    if len(paths) < 2 or headings[0].start() != 0 or len(set(paths)) < len(paths):
        return None
    ends = [heading.start() - 1 for heading in headings[1:]] + [len(code)]
    return {
        heading[1]: code[heading.end() : end] for heading, end in zip(headings, ends, strict=True)
    }


def pack_files(files: Mapping[str, bytes]) -> str | None:
    """A JSON object of paths and texts. A file that is not UTF-8 is `{"base64": ...}`."""
    packed: dict[str, object] = {}
    for path in sorted(files):
        try:
            packed[path] = files[path].decode()
        except UnicodeDecodeError:
            packed[path] = {"base64": base64.b64encode(files[path]).decode()}
    return json.dumps(packed, ensure_ascii=False) if packed else None


def unpack_files(packed: str | None, origin: str) -> dict[str, bytes]:
    """The files that `pack_files` packed. `origin` names the cell in an error."""
    if not packed:
        return {}
    try:
        files = {
            path: text.encode() if isinstance(text, str) else base64.b64decode(text["base64"])
            for path, text in parse_json(packed, origin).items()
        }
    except UserError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UserError(f"{origin} must be a JSON object of paths and their texts.") from None
    for path in files:
        if not stays_inside(path):
            raise UserError(f"{origin}: the path '{path}' leads out of the program's folder.")
    return files


def is_test_file(path: str, content: bytes) -> bool:
    """Whether a file holds tests for unittest, pytest, JUnit or doctest.

    With no content, the name alone decides.
    """
    if _ending(path) in (".txt", ".rst"):
        return bool(_DOCTEST.search(content))
    if _ending(path) == ".java" and content and not re.search(rb"junit|@Test|extends", content):
        return False  # TestScores.java
    name = PurePosixPath(path).name
    if (
        "test" in name.lower()
        and _ending(path) in (".py", ".java")
        and _HAS_TEST_CASES.search(content)
    ):
        return True  # tester.py, BankTester.java
    return bool(_TEST_FILE.fullmatch(name))


def is_hidden_path(path: str) -> bool:
    """Whether the tests at this path, within their problem's folder, are kept from students."""
    file = PurePosixPath(path)
    return bool(_HIDDEN_FOLDER.search(str(file.parent)) or _HIDDEN_FILE.search(file.stem))


def stays_inside(path: str) -> bool:
    """Whether a file of this path, written into a folder, lands inside that folder."""
    return "\0" not in path and all(part not in ("", ".", "..") for part in path.split("/"))


def _is_source_path(path: str) -> bool:
    return _ending(path) in SOURCE_ENDINGS and stays_inside(path)


def _ending(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
