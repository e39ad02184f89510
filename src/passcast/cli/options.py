"""Arguments and options that several commands share."""

import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from passcast.errors import UserError
from passcast.terms import Target

if TYPE_CHECKING:
    import polars as pl


def _checked_table_file(path: Path | None) -> Path | None:
    """Runs before the command does its work, so that a bad name costs no time."""
    if path:
        from passcast.course.outputs import check_table_name

        check_table_name(path)
    return path


def _checked_page_file(path: Path) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"This command writes a web page, so end {path} in .html.")
    return path


CourseFolder = Annotated[Path, typer.Argument(metavar="COURSE", help="A course folder.")]
ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder written by fit.")]
TableFile = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        help="A .csv or .parquet file [default: standard output].",
        callback=_checked_table_file,
    ),
]
PageFile = Annotated[
    Path, typer.Option("--output", "-o", help="The page to write.", callback=_checked_page_file)
]
TargetOption = Annotated[
    Target, typer.Option(help="Passing on the first submission, or solving before moving on.")
]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every random choice.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Ray cluster.")
]
SettingsFile = Annotated[Path | None, typer.Option("--config", help="Settings as a TOML file.")]
SettingPairs = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting; repeatable.")
]


def read_settings(file: Path | None, pairs: list[str] | None) -> dict[str, Any]:
    """The file's settings, overridden by the pairs."""
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except ValueError as error:
        raise UserError(f"{file} is not TOML in UTF-8: {error}") from None
    for pair in pairs or []:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise UserError(f"--set {pair}: write it as KEY=VALUE.")
        settings[key] = value
        with suppress(tomllib.TOMLDecodeError):  # a bare word is text
            settings[key] = tomllib.loads(f"value = {value}")["value"]
    return settings


def emit(table: "pl.DataFrame", output: Path | None) -> None:
    """Write a table to the file, or as CSV to standard output."""
    from passcast.course.outputs import write_output_table
    from passcast.course.tables import to_csv

    if output:
        write_output_table(table, output)
    else:
        sys.stdout.write(to_csv(table))
