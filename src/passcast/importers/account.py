"""What an import did."""

from dataclasses import dataclass

import polars as pl

from passcast.course import Course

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

    def account(self) -> str:
        sizes = {name: self.course.tables[name].height for name in COUNTED}
        lines = [f"The course has {_counts(sizes)}."]
        if self.added != sizes or self.already_there:
            lines.append(f"Added: {_counts({name: max(0, n) for name, n in self.added.items()})}.")
        if again := self.already_there:
            lines.append(f"Not added a second time: {_counts({'submissions': again})}.")
        lines.append(f"Left out: {_counts({'rows': self.left_out.height})}.")
        for (reason,), rows in self.left_out.group_by("reason", maintain_order=True):
            source = rows["source"][0]
            shown = rows.filter(source=source)["row"].drop_nulls().head(ROWS_SHOWN)
            place = f"{source} at {', '.join(shown)}" if shown.len() else source
            more = ", ..." if rows.height > max(1, shown.len()) else ""
            lines.append(f"  {rows.height:,}: {reason} ({place}{more})")
        return "\n".join([*lines, *self.notes])


def remarks(course: Course) -> list[str]:
    """What was derived, and what more is needed."""
    lines = []
    if derived := int(course.problems["concepts_derived"].sum()):
        lines.append(f"Concepts are derived from code for {_counts({'problems': derived})}.")
    unjudged = course.submissions.filter(pl.all_horizontal(pl.col("verdict", "score").is_null()))
    if waiting := unjudged.join(course.results, on="submission", how="anti").height:
        lines.append(
            f"Kept with code but no outcome, until graded: {_counts({'submissions': waiting})}."
        )
    if course.submissions.is_empty():
        lines.append("A report needs submissions too: import them into the same course.")
    return lines


def _counts(sizes: dict[str, int]) -> str:
    return ", ".join(f"{size:,} {name[:-1] if size == 1 else name}" for name, size in sizes.items())
