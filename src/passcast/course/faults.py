"""Collecting what is wrong with tables, so that one error can list it all."""

from dataclasses import dataclass, field

import polars as pl

from passcast.course.schema import ROW
from passcast.errors import UserError

ROWS_SHOWN = 5


@dataclass
class Faults:
    """The faults of one file, in a list that it may share with other files."""

    origin: str
    lines: list[str] = field(default_factory=list)

    def add(self, cause: str) -> None:
        self.lines.append(f"{self.origin}: {cause}")

    def add_rows(self, rows: pl.DataFrame, cause: str, column: str | None = None) -> None:
        """Rows of a numbered table that share a cause, with their values in `column`."""
        if rows.is_empty():
            return
        shown = rows
        if column and rows.height > ROWS_SHOWN and rows[column].n_unique() > 1:
            shown = rows.unique(column, keep="first", maintain_order=True)
        places = [
            f"row {row[ROW]}" + (f" ('{_short(row[column])}')" if column else "")
            for row in shown.head(ROWS_SHOWN).iter_rows(named=True)
        ]
        more = f" and {rows.height - len(places):,} more" if rows.height > len(places) else ""
        self.lines.append(f"{self.origin}, {', '.join(places)}{more}: {cause}")

    def raise_any(self) -> None:
        if len(self.lines) == 1:
            raise UserError(self.lines[0])
        if self.lines:
            raise UserError("\n- ".join([f"{len(self.lines)} things to mend:", *self.lines]))


def _short(value: object) -> str:
    words = " ".join(str(value).split())
    return words if len(words) <= 50 else f"{words[:47]}..."
