"""CSV as people save it, and CSV that a spreadsheet cannot mistake for formulas."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median

import polars as pl

from passcast.course.text import decode
from passcast.errors import UserError

SEPARATORS = ",;\t|"
TOP_ROWS, TOP_BYTES = 30, 200_000

Rows = list[list[str]]

# A cell that starts like a formula is written behind an apostrophe. One that holds apostrophes
# of its own gets two, so that a test input such as '+' is never mistaken for a guarded cell.
_FORMULA = r"(?:[\t\r]|\s*[=+\-@])"
_GUARDED = {"'": rf"'*{_FORMULA}[^']*$", "''": rf"(?:'')*{_FORMULA}(?s:.*)'"}


def guard(cell: pl.Expr) -> pl.Expr:
    guarded = cell
    for mark, pattern in _GUARDED.items():
        guarded = guarded.str.replace(f"^({pattern})", f"{mark}${{1}}")
    return pl.when(cell.str.contains(r"^[+-]\d+(\.\d+)?$")).then(cell).otherwise(guarded)


def unguard(cell: pl.Expr) -> pl.Expr:
    for mark, pattern in _GUARDED.items():
        cell = cell.str.replace(f"^{mark}({pattern})", "${1}")
    return cell


def read_cells(path: Path, likeness: Callable[[Rows], int]) -> pl.DataFrame:
    """Every cell as text, the header's too. `likeness` rates the top rows as a table's top."""
    data = _as_utf8(path)
    cells = _parse(data, *_likeliest_top(data, likeness), path)
    if data.startswith(b'"'):  # where every cell is quoted, "" is how a blank is written
        cells = cells.with_columns(pl.all().replace("", None))
    marked = [column.name for column in cells if column.str.starts_with("'").any()]
    return cells.with_columns(unguard(pl.col(marked)))


def find_separator(path: Path, likeness: Callable[[Rows], int]) -> str:
    """The one with which `read_cells` reads the file."""
    return _likeliest_top(_as_utf8(path), likeness)[0]


def _as_utf8(path: Path) -> bytes:
    data = path.read_bytes()
    if not data.isascii() or b"\0" in data[:TOP_BYTES]:
        data = decode(data).encode()
    if re.match(rb"[^\n]*?\r", data):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def _likeliest_top(data: bytes, likeness: Callable[[Rows], int]) -> tuple[str, Rows]:
    """The separator, and the top rows as it splits them."""
    top = data[:TOP_BYTES].decode(errors="ignore")
    tops = {separator: list(islice(_rows(top, separator), TOP_ROWS)) for separator in SEPARATORS}
    return max(tops.items(), key=lambda item: (likeness(item[1]), _usual_width(item[1])))


def _parse(data: bytes, separator: str, top: Rows, path: Path) -> pl.DataFrame:
    """Polars is quick, but only Python's reader allows loose quotes and spaces before them."""
    widest = max([[""], *top], key=len)
    if not any(cell.startswith(" ") for cell in widest[1:]):
        schema = {f"column_{index}": pl.String for index in range(len(widest))}
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                data, has_header=False, separator=separator, schema=schema, missing_columns="insert"
            )
    rows: Rows = []
    try:
        rows.extend(_rows(data.decode(), separator, whole=True))
    except csv.Error as error:
        raise UserError(
            f"{path}, row {len(rows) + 1}: a quoted cell is not closed properly ({error}). "
            'Inside quotes, write " as "".'
        ) from None
    return pl.DataFrame(
        {
            str(index): [row[index] or None if index < len(row) else None for row in rows]
            for index in range(max([0, *map(len, rows)]))
        },
    ).cast(pl.String)


def _rows(text: str, separator: str, whole: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=whole, strict=whole)


def _usual_width(rows: Rows) -> float:
    return median([len(row) for row in rows if row] or [0])
