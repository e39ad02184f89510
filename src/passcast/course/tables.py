"""Reading and writing one table."""

import json
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from passcast.course.csvs import TOP_ROWS, Rows, find_separator, guard, read_cells
from passcast.course.schema import COLUMNS, MOST_UNPACKED_BYTES, ROW
from passcast.course.text import decode
from passcast.errors import UserError
from passcast.progress import log
from passcast.storage import atomic_file

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
ENDINGS = (".csv", ".tsv", ".parquet", *JSON_LINES, *WORKBOOKS)

_CONTRACT = frozenset(column for columns in COLUMNS.values() for column in columns)


def name_key(name: str) -> str:
    """What two spellings of one name share: `Student ID` and `student_id` give `studentid`."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_table(path: Path | str) -> pl.DataFrame:
    """A CSV, TSV, Excel, Parquet or JSON Lines file. Only Parquet's cells are other than text."""
    return read_numbered(Path(path)).drop(ROW)


def read_numbered(
    path: Path, names: Iterable[str] = _CONTRACT, sheet: str | None = None
) -> pl.DataFrame:
    """The table, with each row's number as a spreadsheet shows it in the column `ROW`.

    The header is the row near the top that has most of the expected `names`.
    """
    keys = frozenset(map(name_key, names))
    ending = path.suffix.lower()
    if ending == ".parquet":
        try:
            return numbered(pl.read_parquet(path, glob=False))
        except pl.exceptions.PolarsError as error:
            raise UserError(f"{path} is not a Parquet file: {error}") from None
    if ending in (*JSON_LINES, ".json"):
        return _read_json(path)
    if ending in WORKBOOKS:
        return _below_header(_read_sheet(path, keys, sheet), keys, path)
    return _below_header(read_cells(path, partial(_most_names, keys=keys)), keys, path)


def separator_of(path: Path) -> str:
    """What stands between the cells of a row that is pasted into this table."""
    if path.suffix.lower() in WORKBOOKS:
        return "\t"
    return find_separator(path, partial(_most_names, keys=frozenset(map(name_key, _CONTRACT))))


def with_names(table: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Given `time_limit`, a column `Time Limit` gets that name, unless the table has both."""
    found = {name_key(column): column for column in reversed(table.columns) if column != ROW}
    absent = [name for name in names if name not in table.columns]
    return table.rename({found[name_key(name)]: name for name in absent if name_key(name) in found})


def numbered(table: pl.DataFrame) -> pl.DataFrame:
    return table if ROW in table.columns else table.with_row_index(ROW, offset=1)


def write_table(table: pl.DataFrame, path: Path | str) -> None:
    """Write CSV or Parquet, by the path's ending."""
    ending = Path(path).suffix.lower()
    if ending not in (".csv", ".parquet"):
        raise UserError(f"{path}: a table's file name must end in .csv or .parquet.")
    with atomic_file(Path(path)) as draft:
        table.write_parquet(draft) if ending == ".parquet" else _guarded(table).write_csv(draft)


def to_csv(table: pl.DataFrame, separator: str = ",") -> str:
    """CSV in which a spreadsheet sees no formula, and which `read_table` reads back unchanged."""
    return _guarded(table).write_csv(separator=separator)


def parse_json(text: str, origin: object) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise UserError(f"{origin} is not JSON: {error}.") from None
    except RecursionError:
        raise UserError(f"{origin} is nested too deeply to read.") from None


def _guarded(table: pl.DataFrame) -> pl.DataFrame:
    table = table.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    texts = table.select(pl.selectors.string())
    risky = [column.name for column in texts if column.str.contains(r"^['\s=+\-@]").any()]
    header = pl.select(guard(pl.lit(pl.Series(table.columns, dtype=pl.String)))).to_series()
    table = table.with_columns(guard(pl.selectors.by_name(risky)))
    return table.rename(dict(zip(table.columns, header, strict=True)))


def _names_in(row: list[str], keys: Collection[str]) -> int:
    """One familiar word is no sign of a header: a title or a value can be `test`."""
    count = len({name_key(cell) for cell in row if len(cell) < 100}.intersection(keys))
    return count if count > 1 else 0


def _most_names(rows: Rows, keys: Collection[str]) -> int:
    return max((_names_in(row, keys) for row in rows), default=0)


def _top(cells: pl.DataFrame) -> Rows:
    return [[(cell or "").strip() for cell in row] for row in cells.head(TOP_ROWS).rows()]


def _below_header(cells: pl.DataFrame, keys: Collection[str], path: Path) -> pl.DataFrame:
    """From a grid of cells to a table: without titles above it, empty rows or empty columns."""
    top = _top(cells)
    filled = [sum(map(bool, row)) for row in top]
    if not any(filled):
        raise UserError(f"{path} is empty.")
    index = max(
        range(len(top)), key=lambda at: (_names_in(top[at], keys), filled[at] * 2 > max(filled))
    )
    header = top[index]
    width = max(place for place, name in enumerate(header, start=1) if name)
    body = numbered(cells).slice(index + 1)
    written = [pl.col(column).str.contains(r"\S").fill_null(False) for column in cells.columns]
    if overlong := body.filter(pl.any_horizontal(False, *written[width:]))[ROW].head(1).to_list():
        raise UserError(
            f"{path}, row {overlong[0]}: more cells than the header has names. "
            "Name the column, or put quotes around a cell that holds the separator."
        )
    if not body.select(written[0].all()).item():
        body = body.filter(pl.any_horizontal(written))
    names: dict[str, str] = {}
    for place, (column, name) in enumerate(zip(cells.columns, header, strict=True), start=1):
        if name in names and name_key(name) in keys:
            raise UserError(f"{path}, row {index + 1}: two columns are named '{name}'.")
        if name or body[column].null_count() < body.height:
            usable = name not in names and not re.fullmatch(r"|\*|\^.*\$", name)  # Polars' patterns
            names[name if usable else f"{name or 'column'} {place}"] = column
    return body.select(ROW, *(pl.col(column).alias(name) for name, column in names.items()))


def _read_sheet(path: Path, keys: Collection[str], name: str | None) -> pl.DataFrame:
    """The named sheet, or else the one whose header is most familiar."""
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as parts:
                if sum(part.file_size for part in parts.infolist()) > MOST_UNPACKED_BYTES:
                    raise UserError(f"{path} unpacks to over {MOST_UNPACKED_BYTES:,} bytes.")
        book = fastexcel.read_excel(path.read_bytes())
        if name is not None and name not in book.sheet_names:
            raise UserError(f"{path} has no sheet '{name}', only: {', '.join(book.sheet_names)}.")
        load = partial(book.load_sheet, header_row=None, skip_rows=0, dtypes="string")
        sheets = {each: load(each).to_polars() for each in ([name] if name else book.sheet_names)}
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is not a workbook: {str(error).splitlines()[0]}") from None
    chosen = max(sheets, key=lambda each: _most_names(_top(sheets[each]), keys))
    if others := [each for each, cells in sheets.items() if each != chosen and cells.height]:
        log.warning("%s: read '%s', not %s. Choose with --sheet.", path, chosen, ", ".join(others))
    return sheets[chosen]


def _read_json(path: Path) -> pl.DataFrame:
    """Objects, a line each or in a list. Their own objects become columns like `tests.empty`."""
    rows: list[dict[str, str | int | None]] = []
    for number, record in _records(decode(path.read_bytes()), path):
        if not isinstance(record, dict):
            raise UserError(f"{path}, row {number}: each row must be one JSON object.")
        rows.append({ROW: number})
        for name, value in record.items():
            if isinstance(value, dict):
                rows[-1] |= {f"{name}.{key}": _as_text(inner) for key, inner in value.items()}
            else:
                rows[-1][name.strip()] = _as_text(value)
    if not rows:
        raise UserError(f"{path} is empty.")
    return pl.DataFrame(rows, infer_schema_length=None)


def _records(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    if text.lstrip().startswith("["):
        yield from enumerate(parse_json(text, path), start=1)
        return
    for number, line in enumerate(re.split("\r\n?|\n", text), start=1):
        if line.strip():
            yield number, parse_json(line, f"{path}, row {number},")


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ";".join(value)
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)
