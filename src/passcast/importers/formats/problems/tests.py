"""A problem's tests, where its folder has them as pairs of files, as names or as a table."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from passcast.course.files import is_hidden_path, is_test_file
from passcast.course.schema import COLUMNS, LONGEST_CODE
from passcast.errors import UserError
from passcast.importers.files import beginning, read_columns, read_text

TEST_COLUMNS = [column for column in COLUMNS["tests"] if column != "problem"]
_OUTPUTS = (".out", ".ans")
_NAMES = re.compile(r"(?i)(^|[._-])(tests|test.?names)(\.txt)?$")
_TABLE = re.compile(r"(?i)(^|[._-])tests\.(csv|tsv|xlsx)$")
_OPENS_PAIRS = re.compile(r"""\.(in|out|ans)["']""")
_HIDDEN_NAME = re.compile(r"(?i)hidden|secret|private")
_HIDDEN_MARK = re.compile(r"(?i)^hidden\s*:|[(\[]hidden[)\]]|[,;\t#]\s*hidden\s*$")


def holds_tests(file: Path) -> bool:
    """Whether a test framework runs this file."""
    if is_test_file(file.name, b""):
        return file.is_file()
    may_hold = file.suffix.lower() in (".txt", ".rst") or "test" in file.name.lower()
    return may_hold and is_test_file(file.name, beginning(file, LONGEST_CODE).encode())


def lists_among(files: Sequence[Path]) -> list[Path]:
    """Those that `read_tests` is to read. Test files may themselves open `.in` and `.out` files."""
    frameworks = (beginning(file, LONGEST_CODE) for file in files if holds_tests(file))
    opens_pairs = any(map(_OPENS_PAIRS.search, frameworks))
    lists = filter(lists_tests, files)
    return [it for it in lists if not (opens_pairs and it.suffix.lower() in (".in", *_OUTPUTS))]


def lists_tests(file: Path) -> bool:
    """Whether `read_tests` can read this file."""
    is_stray = file.name in ("MANIFEST.in", "a.out") and not file.with_name("a.in").exists()
    is_pair = file.suffix.lower() in (".in", *_OUTPUTS) and not is_stray
    return is_pair or _lists_names(file) or is_table_of_tests(file)


def is_table_of_tests(file: Path) -> bool:
    return bool(_TABLE.search(file.name))


def read_tests(files: Sequence[Path], problem: str, root: Path) -> list[dict[str, Any]]:
    """A test for each `.out` file and its `.in`, each line of a list and each row of a table.

    Folders below `root` can hide their tests.
    """
    tests = _pairs(files, root)
    for file in files:
        hidden = is_hidden_path(file.relative_to(root).as_posix())
        if _lists_names(file):
            lines = filter(str.strip, read_text(file).splitlines())
            tests += [_named(line, hidden) for line in lines]
        elif is_table_of_tests(file):
            rows = read_columns(file, ["test"], TEST_COLUMNS).select(TEST_COLUMNS).to_dicts()
            tests += [row | {"hidden": "true"} if hidden else row for row in rows]
    return [{"problem": problem, **test} for test in tests]


def _lists_names(file: Path) -> bool:
    return file.is_file() and bool(_NAMES.search(file.name)) and not holds_tests(file)


def _named(line: str, hidden: bool) -> dict[str, Any]:
    name, marks = _HIDDEN_MARK.subn("", line.strip())
    return {"test": " ".join(name.split()), "hidden": "true" if hidden or marks else None}


def _pairs(files: Sequence[Path], root: Path) -> list[dict[str, Any]]:
    inputs = {file.with_suffix(""): file for file in files if file.suffix.lower() == ".in"}
    outputs = {file.with_suffix(""): file for file in files if file.suffix.lower() in _OUTPUTS}
    for lonely in inputs.keys() - outputs.keys():
        raise UserError(f"{inputs[lonely]} has no {lonely.name}.out with the expected output.")
    paths = {stem: stem.relative_to(root).parts for stem in outputs}
    uses = Counter(parts[-count:] for parts in paths.values() for count in (1, 2)[: len(parts)])
    tests = []
    for stem, parts in paths.items():
        shortest = next((parts[-count:] for count in (1, 2) if uses[parts[-count:]] == 1), parts)
        tests.append(
            {
                "test": "/".join(shortest),
                "input": read_text(inputs[stem]) if stem in inputs else "",
                "expected": read_text(outputs[stem]),
                "hidden": "true" if _HIDDEN_NAME.search("/".join(parts)) else None,
            }
        )
    return tests
