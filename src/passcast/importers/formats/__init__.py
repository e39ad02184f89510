"""One module for each format, with `recognises(path)` and `read(path, extract)`.

A format's module loads when it is first tried, so an import pays only for those that it needs.
"""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from passcast.errors import UserError
from passcast.importers.extract import Extract
from passcast.importers.files import entries, entry_named


class Format(Protocol):
    def recognises(self, path: Path) -> bool: ...
    def read(self, path: Path, extract: Extract) -> None: ...


KATTIS_WITH_EXAMPLES = "kattis-examples"
"""The format that also takes a package's example programs, each as a student."""
# Each format's name and module. The more particular formats come first.
FORMATS = {
    "course": "course",
    "progsnap2": "progsnap2",
    "codeworkout": "codeworkout",
    "gradescope": "gradescope",
    "gradescope-autograder": "gradescope_autograder",
    "prairielearn": "prairielearn",
    "cpack": "cpack",
    "kattis": "kattis",
    "clics": "clics",
    "canvas": "canvas",
    "canvas-gradebook": "canvas_gradebook",
    "moodle": "moodle",
    "moodle-worksheet": "moodle_worksheet",
    "classroom": "classroom",
    "classroom-grades": "classroom_grades",
    "nbgrader": "nbgrader",
    "nbgrader-grades": "nbgrader_grades",
    "otter": "otter",
    "junit": "junit_xml",
    "codeforces": "codeforces",
    "sequences": "sequences",
    "table": "table",
    "problems": "problems",
    "codeforces-handles": "codeforces_api",
    KATTIS_WITH_EXAMPLES: "kattis",
}
# The first uses the network, and the second adds students who are none.
ONLY_WHEN_NAMED = ("codeforces-handles", KATTIS_WITH_EXAMPLES)
LAYOUT = "layout"
"""Stands for the format of a tree that is read by `--layout`."""
# The formats that have programs without their outcomes, and those that have only the outcomes.
OF_FILES = ("canvas", "moodle", "classroom", "nbgrader", LAYOUT)
OF_MARKS = (
    *("canvas-gradebook", "moodle-worksheet", "classroom-grades", "nbgrader-grades"),
    *("otter", "junit"),
)


def reader(name: str) -> Format:
    return cast(Format, import_module(f"{__name__}.{FORMATS[name]}"))


def format_of(path: Path, named: str | None) -> str | None:
    """The named format is tried first, so that a roster can still stand beside its exports."""
    if named and named not in FORMATS:
        raise UserError(f"Unknown format '{named}'. Choose from: {', '.join(FORMATS)}.")
    names = [*filter(None, [named]), *(name for name in FORMATS if name not in ONLY_WHEN_NAMED)]
    found = next((name for name in names if reader(name).recognises(path)), None)
    if found == "problems" and _holds_exports(path):
        return None
    if found == "canvas":
        from passcast.importers.formats import otter

        if otter.exports_in(path):  # otter has graded the download in place
            return None
    return found or ("table" if named == "table" and path.is_file() else None)


def exports_in(folder: Path) -> list[Path]:
    """What to read of a folder that is no export itself. Some tools' folders hold much else."""
    from passcast.importers.formats import clics, nbgrader, otter

    chosen = nbgrader.exports_in(folder) or clics.exports_in(folder) or otter.exports_in(folder)
    return chosen or entries(folder)


def _holds_exports(folder: Path) -> bool:
    """Whether the statements below a folder are those of packages, or of students' repositories."""
    if entry_named(folder, "statement.md", "problem.toml"):
        return False
    others = ("kattis", "classroom", "canvas", "moodle", "nbgrader", "gradescope-autograder")
    inner = (entry for entry in entries(folder) if entry.is_dir() and not entry.is_symlink())
    return any(
        any(reader(name).recognises(entry) for name in others) or _holds_exports(entry)
        for entry in inner
    )
