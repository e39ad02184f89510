"""Reading and writing one table."""

from pathlib import Path

import polars as pl

from passcast.storage import atomic_file


def read_table(path: Path) -> pl.DataFrame:
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    return pl.read_csv(path, infer_schema=False)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write CSV or Parquet, by the path's ending."""
    with atomic_file(path) as draft:
        table.write_parquet(draft) if path.suffix == ".parquet" else draft.write_text(to_csv(table))


def to_csv(table: pl.DataFrame) -> str:
    return table.write_csv()
