"""Where a command may write a table or a course, without replacing what is not its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from passcast.course.folder import FILES, is_course, table_files
from passcast.course.tables import write_table
from passcast.errors import UserError
from passcast.storage import check_output_folder, check_replaceable, output_folder, turn

OPTIONAL_COLUMNS = {"code", "failing_code"}
"""An output is the same kind of table with or without these."""


def check_table_name(path: Path) -> None:
    """Refuse a name that is no table's, or under which the table would become part of a course."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"{path}: a table's file name must end in .csv or .parquet.")
    for place in (path.absolute(), path.resolve()):
        if place.name.lower() in FILES and is_course(place.parent):
            raise UserError(
                f"{path} is the name of a table of the course {place.parent}. "
                "Nothing was written. Choose another name with -o."
            )


def write_output_table(table: pl.DataFrame, path: Path) -> None:
    """Write a command's result. It replaces only a table that has the same columns."""

    def has_the_same_columns(existing: Path) -> bool:
        return _columns_of(existing) ^ set(table.columns) <= OPTIONAL_COLUMNS

    check_table_name(path)
    check_replaceable(path, "an earlier output of this command", has_the_same_columns)
    write_table(table, path)


@contextmanager
def derived_course(source: Path, output: Path, command: str) -> Iterator[Path]:
    """Yield the folder to which a command writes its version of `source`. Read that in the block.

    The output may be the source itself, a new folder, or this command's earlier output from the
    same source if nobody has edited it. It is never another course.
    """
    with turn(output):
        if source.exists() and source.samefile(output):
            yield output
            return
        kind = f"what passcast {command} wrote from {source.resolve()}"
        check_output_folder(output, kind, [path.name for path in table_files(output)])
        with output_folder(output, kind) as draft:
            yield draft


def _columns_of(path: Path) -> set[str]:
    """As passcast writes a header: a file that a spreadsheet has saved otherwise is the user's."""
    if path.suffix.lower() == ".parquet":
        try:
            return set(pl.scan_parquet(path, glob=False).collect_schema())
        except pl.exceptions.PolarsError:
            return set()
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return set(file.readline(10_000).removesuffix("\n").split(","))
