"""The course folder on disk."""

import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl

from passcast.course import cells
from passcast.course.course import Course
from passcast.course.faults import Faults
from passcast.course.schema import COLUMNS, RARE, REQUIRED
from passcast.course.spellings import as_listed
from passcast.course.tables import read_numbered, with_names, write_table
from passcast.course.totals import is_total
from passcast.course.validation import validate
from passcast.errors import UserError
from passcast.storage import atomic_folder, read_settled, turn

FILES = tuple(f"{name}.{ending}" for name in COLUMNS for ending in ("csv", "parquet"))
MISTAKES_FILE = "mistakes.toml"
LOGS = ("submissions", "results")
MOST_CSV_ROWS = 50_000


def table_files(folder: Path) -> list[Path]:
    """The folder's files that are named like a course's tables, in any letter case."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in entries if path.name.lower() in FILES]


def mistakes_file_in(folder: Path) -> Path | None:
    """The teacher's own catalogue of mistakes, in any letter case."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((path.resolve() for path in entries if path.name.lower() == MISTAKES_FILE), None)


def is_course(folder: Path) -> bool:
    return any(path.stem.lower() == "submissions" for path in table_files(folder))


def read_course(folder: Path | str) -> Course:
    """Read and validate a course folder. One error lists everything that is wrong with it."""
    folder = Path(folder)
    if not folder.exists():
        raise UserError(f"{folder} does not exist.")
    return read_settled(folder, lambda: _read_tables(folder))


def _read_tables(folder: Path) -> Course:
    if not is_course(folder):
        raise UserError(
            f"{folder} is not a course: a folder with submissions.csv or submissions.parquet. "
            f"To make one: passcast import {folder} -o COURSE"
        )
    faults = Faults(str(folder))
    tables: dict[str, pl.DataFrame] = {}
    files: dict[str, str] = {}
    for path in table_files(folder):
        name = path.stem.lower()
        if name in files:
            faults.add(f"both {Path(files[name]).name} and {path.name} exist; keep one.")
        files[name] = str(path)
        try:
            tables[name] = with_names(read_numbered(path, COLUMNS[name]), COLUMNS[name])
        except UserError as error:
            faults.lines.append(str(error))
    faults.raise_any()
    course = validate(_without_totals(_in_listed_case(tables, files)), files)
    return replace(course, mistakes_file=mistakes_file_in(folder))


def write_course(course: Course, folder: Path | str) -> None:
    """Write CSV, which a teacher can edit, except for long logs. Other files in the folder stay."""
    folder = Path(folder)
    with turn(folder):
        present = [path.name for path in table_files(folder)]
        if present and not is_course(folder):
            raise UserError(f"{folder} is not a course, and its {present[0]} would be overwritten.")
        with atomic_folder(folder, owns=present) as draft:
            for name, table in course.tables.items():
                if table.height or name == "submissions":
                    _write_named(name, table, draft)
            if course.mistakes_file and not mistakes_file_in(folder):
                shutil.copyfile(course.mistakes_file, draft / MISTAKES_FILE)


def _write_named(name: str, table: pl.DataFrame, folder: Path) -> None:
    """A catalogue table keeps its usual columns even when they are empty, ready to fill in."""
    optional = set(COLUMNS[name]) - set(REQUIRED[name])
    droppable = optional if name in LOGS else optional & RARE
    table = table.drop(column for column in droppable if not table[column].count())
    is_long = name in LOGS and table.height > MOST_CSV_ROWS
    fits_csv = not is_long and not any(kind.is_nested() for kind in table.dtypes)
    write_table(table, folder / f"{name}.{'csv' if fits_csv else 'parquet'}")


def _without_totals(tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """A row `Total` is no student or problem, unless submissions or tests name it."""
    for column, name in (("student", "students"), ("problem", "problems")):
        if column not in (table := tables.get(name, pl.DataFrame())):
            continue
        ids = cells.labels(table[column])
        is_suspect = ids.str.contains(r"(?i)^(grand )?totals?:?$").fill_null(False)
        for user in ("submissions", "tests") if is_suspect.any() else ():
            if column in tables.get(user, ()):
                is_suspect &= ~ids.is_in(cells.labels(tables[user][column]).implode())
        if is_suspect.any():
            tables[name] = table.filter(~(is_total(table) & is_suspect))
    return tables


def _in_listed_case(
    tables: dict[str, pl.DataFrame], files: dict[str, str]
) -> dict[str, pl.DataFrame]:
    """In the files that people type, `Loops` is the problem that the catalogue lists as `loops`."""
    for column, catalogue in (("student", "students"), ("problem", "problems")):
        unlisted = pl.Series(column, dtype=pl.String)
        listed = cells.labels(
            tables.get(catalogue, pl.DataFrame()).get_column(column, default=unlisted)
        )
        for name in ("submissions", "tests"):
            if files.get(name, "").lower().endswith(".csv") and column in tables[name]:
                ids = as_listed(cells.labels(tables[name][column]), listed)
                tables[name] = tables[name].with_columns(ids)
    return tables
