"""Suggested tests in the forms that teachers keep tests in, ready to paste."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from passcast.course import Course
from passcast.course.folder import is_course, table_files
from passcast.course.schema import COLUMNS, RARE
from passcast.course.tables import read_table, separator_of, to_csv, with_names
from passcast.storage import file_stems, output_folder
from passcast.suggestions.examples import sources_of_tests
from passcast.suggestions.unit_tests import CallTest, for_junit, for_python
from passcast.syntax import with_languages

FILLED = ("problem", "test", "input", "call", "expected", "prints")
"""The columns of `tests` that a suggestion may fill."""
FOLDER_KIND = "a folder of suggested tests"


@dataclass(frozen=True)
class TestStore:
    """Where a teacher keeps the tests that are not in test files."""

    form: Literal["table", "pairs", "settings"] = "table"
    """Rows of a table, files that end in `.in` and `.out`, or entries of `problem.toml`."""
    name: str = "tests.csv"
    header: Sequence[str] = ()
    """A table's columns in their order. By default, those that `write_course` gives it."""
    separator: str = ","

    __test__ = False  # not a class of tests, whatever pytest makes of its name

    @classmethod
    def of_table(cls, path: Path) -> "TestStore":
        header = with_names(read_table(path), COLUMNS["tests"]).columns
        return cls("table", path.name, header, separator_of(path))

    @classmethod
    def of_course(cls, folder: Path) -> "TestStore":
        """The default, unless it is a course's folder with a tests.csv."""
        paths = table_files(folder) if is_course(folder) else []
        tables = [path for path in paths if path.name.lower() == "tests.csv"]
        return cls.of_table(tables[0]) if tables else cls()


class Pasting(NamedTuple):
    instruction: str
    texts: dict[str, str]
    """By the name that each has as a file."""


def ready_to_paste(tests: pl.DataFrame, course: Course, store: TestStore) -> Pasting:
    """One problem's new rows of `tests`, in the form of its present tests."""
    problem = course.problems.filter(problem=tests["problem"][0]).row(0, named=True)
    if problem["test_files"] and (functions := _functions(tests, course)):
        return Pasting("Paste these into a test file.", functions)
    if store.form == "pairs" and not tests["call"].count():
        return Pasting("Save these files beside the other tests.", _pairs(tests))
    if store.form != "table":
        name = store.name if store.form == "settings" else "problem.toml"
        return Pasting(f"Add these to the end of {name}.", {"toml.txt": _settings(tests)})
    rows = _rows(tests, course, store.header)
    instruction = f"Add these rows to {store.name}."
    if store.header and (lacking := rows.columns[len(store.header) :]):
        instruction += f" End its header with {', '.join(lacking)}."
    return Pasting(instruction, {"rows.txt": to_csv(rows, store.separator).partition("\n")[2]})


def write_for_pasting(
    suggestions: pl.DataFrame, course: Course, folder: Path | str, store: TestStore | None = None
) -> None:
    """Write the rows of `suggest_tests` as `rows.csv`, and into a folder for each problem.

    `store` gives the columns and the separator of the course's tests.csv. A problem's folder has
    `.in` and `.out` files if it reads standard input, and otherwise tests for pytest or JUnit.
    """
    store = store or TestStore()
    files = {"rows.csv": to_csv(_rows(suggestions, course, store.header), store.separator)}
    names = suggestions["problem"].unique(maintain_order=True).to_list()
    for name, stem in zip(names, file_stems(names), strict=True):
        tests = suggestions.filter(problem=name)
        is_code = tests["call"].count() or course.problems.filter(problem=name)["entry"].item()
        own = _functions(tests, course) if is_code else _pairs(tests)
        files |= {f"problems/{stem}/{file}": text for file, text in own.items()}
    write_texts(files, Path(folder))


def write_texts(texts: dict[str, str], folder: Path) -> None:
    """Write them by their paths, in the place of an earlier folder of suggested tests."""
    with output_folder(folder, FOLDER_KIND) as unfinished:
        for path, text in texts.items():
            (unfinished / path).parent.mkdir(parents=True, exist_ok=True)
            (unfinished / path).write_text(text, encoding="utf-8", newline="")


def _rows(tests: pl.DataFrame, course: Course, header: Sequence[str]) -> pl.DataFrame:
    """With the header's columns, and after them any that it lacks and the tests need."""
    usual = [
        name for name in course.tests.columns if name not in RARE or course.tests[name].count()
    ]
    needed = [name for name in FILLED[1:] if tests[name].count()]
    return tests.select(
        pl.col(name) if name in FILLED else pl.repeat(None, pl.len(), dtype=pl.String).alias(name)
        for name in dict.fromkeys([*(header or usual), *needed])
    )


def _pairs(tests: pl.DataFrame) -> dict[str, str]:
    files: dict[str, str] = {}
    for name, given, answer in tests.select(
        "test", "input", pl.coalesce("expected", "prints")
    ).rows():
        files |= {f"{name}.in": given or "", f"{name}.out": answer or ""}
    return files


def _settings(tests: pl.DataFrame) -> str:
    """A string of JSON is one of TOML too."""
    lines = []
    for test in tests.select(FILLED[1:]).to_dicts():
        lines += ["", "[[tests]]"]
        lines += [
            f"{column} = {json.dumps(value, ensure_ascii=False)}"
            for column, value in test.items()
            if value is not None
        ]
    return "\n".join([*lines, ""])


def _functions(tests: pl.DataFrame, course: Course) -> dict[str, str]:
    """Empty unless the tests are calls in Python or Java that expect a value."""
    problem = course.problems.filter(problem=tests["problem"][0]).row(0, named=True)
    if tests["expected"].has_nulls() or not (problem["entry"] or tests["call"].count()):
        return {}
    calls = [
        CallTest(name.replace("-", "_"), call or f"{problem['entry']}({given})", expected)
        for name, call, given, expected in tests["test", "call", "input", "expected"].rows()
    ]
    program, language = _right_program(course, problem["problem"])
    if language == "java":
        return {"junit.txt": "\n".join(for_junit(call, program) for call in calls)}
    if language == "python":
        files = "\n".join(sources_of_tests(problem).values())
        return {"pytest.txt": "\n".join(for_python(call, files) for call in calls)}
    return {}


def _right_program(course: Course, problem: str) -> tuple[str, str | None]:
    """The solution, or else an accepted program, and its language."""
    solution = course.problems.filter(problem=problem).select(
        "problem", "language", code="solution"
    )
    accepted = course.attempts.filter("passed", problem=problem).select(solution.columns)
    first = pl.concat([solution, accepted]).drop_nulls("code").head(1)
    return next(with_languages(first, course)["code", "language"].iter_rows(), ("", None))
