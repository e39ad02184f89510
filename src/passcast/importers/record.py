"""What the sources said when they were last imported.

Where a source says the same again, the course is left as it is, so the teacher's corrections stay.
The record lies in a hidden folder of the course. It holds ids, times and outcomes, and only
digests of everything else.
"""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from passcast.course import cells
from passcast.course.folder import table_files
from passcast.course.schema import REQUIRED, ROW, TEXT
from passcast.errors import UserError
from passcast.storage import atomic_folder

FOLDER = ".import-record"
DIGEST = pl.UInt64()
SOURCE = "__source__"
"""The digest of the name of the source that said something."""

CELLS = {SOURCE: DIGEST, "table": TEXT, "listed": pl.Boolean(), "cell": DIGEST, "value": DIGEST}
"""`listed` tells a table's cell from a log's mention. `cell` stands for its row and column."""
WHOLE_ROW = ""
"""In place of a column: the cell that says only that the row exists."""


@dataclass(frozen=True)
class Record:
    submissions: pl.DataFrame = field(default_factory=pl.DataFrame)
    """One row for each submission, with the columns of `copies.SUMMARY`."""
    cells: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=CELLS))
    """Each source's latest word on each cell of the catalogue, oldest first."""
    sources: Sequence[tuple[int, str]] = ()
    """The digest of each source's name with the fingerprint of its submissions, oldest first."""

    @classmethod
    def read(cls, course: Path) -> "Record":
        """An empty record for a course that has none."""
        folder = course / FOLDER
        if not folder.exists():
            return cls()
        try:
            submissions, said, sources = (
                pl.read_parquet(folder / f"{name}.parquet", glob=False)
                for name in ("submissions", "cells", "sources")
            )
            return cls(submissions, said, sources.rows())
        except (OSError, pl.exceptions.PolarsError):
            raise UserError(
                f"{folder} is damaged. Delete it to import again; the sources will then overrule "
                "any corrections that were made by hand."
            ) from None

    def write(self, course: Path) -> None:
        used = [column.name for column in self.submissions if column.count()]
        with atomic_folder(course / FOLDER, owns=()) as draft:
            self.submissions[used or ["student"]].write_parquet(draft / "submissions.parquet")
            self.cells.write_parquet(draft / "cells.parquet")
            schema = {SOURCE: DIGEST, "fingerprint": TEXT}
            sources = pl.DataFrame(list(self.sources), schema, orient="row")
            sources.write_parquet(draft / "sources.parquet")
        log = next(path for path in table_files(course) if path.stem.lower() == "submissions")
        for file in (course / FOLDER).glob("*.parquet"):  # as private as what it is a record of
            shutil.copymode(log, file)

    def has_source(self, name: int, fingerprint: str) -> bool:
        """Whether a source is as it was last imported, or is an earlier one under a new name."""
        if latest := dict(self.sources).get(name):
            return fingerprint == latest
        return any(fingerprint == earlier for _, earlier in self.sources)

    def with_sources(self, sources: Sequence[tuple[int, str]]) -> "Record":
        earlier = [source for source in self.sources if source not in sources]
        return replace(self, sources=[*earlier, *sources])

    def with_cells(self, cells: pl.DataFrame) -> "Record":
        """The record with what the sources now say of these cells."""
        key = ["table", "listed", "cell", SOURCE]
        cells = pl.concat([self.cells, cells]).unique(key, keep="last", maintain_order=True)
        return replace(self, cells=cells)

    def says(self, student: str, column: str, value: str | None) -> bool:
        """Whether a source gave this student this value."""
        return (
            digest(student) ^ digest(f"\0{column}"),
            digest(value or ""),
        ) in self._about_students

    @cached_property
    def _about_students(self) -> set[tuple[int, int]]:
        return set(self.cells.filter(table="students").select("cell", "value").iter_rows())


def cells_of(name: str, table: pl.DataFrame) -> pl.DataFrame:
    """position, column, cell and value: the digests of what a catalogue table says."""
    key = REQUIRED[name]
    said = [it for it in table.drop(ROW, *key, strict=False) if it.count() and _is_plain(it)]
    texts = table.select(
        *map(cells.text, said),
        pl.lit("").alias(WHOLE_ROW),
        __position__=pl.int_range(pl.len()),
        __key__=digests(table.select(pl.concat_str(key, separator="\0")).to_series()),
    )
    long = texts.unpivot(
        index=["__position__", "__key__"], variable_name="__column__", value_name="__value__"
    ).drop_nulls()
    return long.select(
        position="__position__",
        column="__column__",
        cell=long["__key__"] ^ digests("\0" + long["__column__"]),
        value=digests(long["__value__"]),
    )


def digest(text: str, secret: str = "") -> int:
    """The same in every version, unlike Polars' hashes. With a secret, it cannot be guessed."""
    found = hashlib.blake2b(text.encode(), digest_size=8, key=secret.encode())
    return int.from_bytes(found.digest())


def digests(texts: pl.Series, secret: str = "") -> pl.Series:
    distinct = texts.drop_nulls().unique()
    values = pl.Series([digest(text, secret) for text in distinct], dtype=DIGEST)
    if distinct.is_empty():
        return values.extend_constant(None, texts.len())
    return texts.replace_strict(distinct, values, default=None, return_dtype=DIGEST)


def _is_plain(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Duration)
