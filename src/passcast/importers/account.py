"""What an import did."""

from dataclasses import dataclass, field

import polars as pl

from passcast.course import Course
from passcast.course.schema import ROW
from passcast.importers.dates import is_implausible
from passcast.importers.extract import Extract
from passcast.importers.record import Record
from passcast.terms import counted

COUNTED = ("students", "problems", "tests", "submissions")
ROWS_SHOWN = 3


@dataclass(frozen=True)
class Imported:
    course: Course
    added: dict[str, int]
    """How many students, problems, tests and submissions the course gained."""
    already_there: int
    """How many of the sources' submissions the course, or another source, had."""
    left_out: pl.DataFrame
    """source, row and reason."""
    notes: list[str]
    key: pl.DataFrame | None = None
    """Who each pseudonym stands for."""
    changed_outcomes: int = 0
    """How many of the course's submissions got another outcome from a newer copy."""
    record: Record = field(default_factory=Record)
    """What the sources said, for the next import into this course."""

    def account(self) -> str:
        sizes = {name: self.course.tables[name].height for name in COUNTED}
        lines = [f"The course has {_counts(sizes)}."]
        if self.added != sizes or self.already_there:
            lines.append(f"Added: {_counts({name: max(0, n) for name, n in self.added.items()})}.")
        if again := self.already_there:
            lines.append(f"Not added a second time: {counted(again, 'submission')}.")
        if changed := self.changed_outcomes:
            lines.append(f"Changed by a newer copy: {counted(changed, 'outcome')}.")
        lines.append(f"Left out: {counted(self.left_out.height, 'row')}.")
        for (reason,), rows in self.left_out.group_by("reason", maintain_order=True):
            source = rows["source"][0]
            shown = rows.filter(source=source)["row"].drop_nulls().head(ROWS_SHOWN)
            at = "at row" if shown.str.contains(r"^\d+$").all() else "at"
            place = f"{source} {at} {', '.join(shown)}" if shown.len() else source
            more = ", ..." if rows.height > max(1, shown.len()) else ""
            lines.append(f"  {rows.height:,}: {reason} ({place}{more})")
        return "\n".join([*lines, *self.notes])


def remarks(course: Course) -> list[str]:
    """What was derived, and what more is needed."""
    lines = []
    if derived := int(course.problems["concepts_derived"].sum()):
        lines.append(f"Concepts are derived from code for {counted(derived, 'problem')}.")
    unjudged = course.submissions.filter(pl.all_horizontal(pl.col("verdict", "score").is_null()))
    if waiting := unjudged.join(course.results, on="submission", how="anti").height:
        lines.append(
            f"Kept with code but no outcome, until graded: {counted(waiting, 'submission')}."
        )
    if course.submissions.is_empty():
        lines.append("A report needs submissions too: import them into the same course.")
    return lines


def corrections_note(times: int, corrections: int) -> list[str]:
    """How many times the import corrected, and how many corrections by hand it kept."""
    lines = [f"Corrected the time of {counted(times, 'submission')}."] if times else []
    if corrections:
        lines.append(
            f"Kept: {counted(corrections, 'change')} made to the course since these sources "
            "were imported. To take the sources' word instead, give --overwrite."
        )
    return lines


def dates_note(extract: Extract) -> list[str]:
    """A note on rows dated in the future, or far from the rest of their source."""
    rows = extract.submissions.select(ROW, day=pl.col("time").dt.date())
    rows = rows.filter(is_implausible(extract.submissions["time"]))
    if rows.is_empty():
        return []
    shown = ", ".join(f"row {row} ({day})" for row, day in rows.head(ROWS_SHOWN).iter_rows())
    more = f" and {rows.height - ROWS_SHOWN:,} more" if rows.height > ROWS_SHOWN else ""
    return [
        f"Check the dates in {extract.origin}, {shown}{more}: they lie in the future, or months "
        "from the other rows. They were imported as they are."
    ]


def _counts(sizes: dict[str, int]) -> str:
    return ", ".join(counted(size, name.removesuffix("s")) for name, size in sizes.items())
