"""Finding students, problems and tests by their ids."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import polars as pl

from passcast.course import cells
from passcast.course.course import Course
from passcast.course.spellings import as_listed
from passcast.errors import UserError

if TYPE_CHECKING:
    from passcast.course.course import Rows

Kind = Literal["student", "problem"]

LEAST_SIMILARITY = 40
"""In percent: an id that is less like the typed one is not suggested."""
OTHER_LABELS = ("name", "email", "sid", "other_id")
"""The columns of `students` that a user may take for the id."""


def rows_of(ids: pl.Series, among: pl.Series) -> "Rows":
    """The row of each id in `among`, whose values are distinct.

    An unknown id gets `len(among)`, so that an array with one more row can hold its default.
    """
    if among.len() > 20 * ids.len() > 0:  # a few ids in a large catalogue: index only those
        rows = among.is_in(ids.implode()).arg_true()
        with_unknown = rows.cast(pl.Int64).extend_constant(among.len(), 1).to_numpy()
        return with_unknown[rows_of(ids, among.gather(rows))]
    found = ids.cast(pl.Enum(among), strict=False).to_physical().cast(pl.Int64)
    return found.fill_null(among.len()).to_numpy()


def problem_rows(course: Course, problems: pl.Series) -> "Rows":
    """`rows_of` among the course's problems, but without reading all of those for a few ids."""
    listed = course.problems["problem"]
    if problems.len() > listed.len():
        return rows_of(problems, listed)
    row_of, unknown = course.catalogue.row_of, listed.len()
    rows = [row_of.get(problem, unknown) for problem in problems.to_list()]
    return pl.Series(rows, dtype=pl.Int64).to_numpy()


def known(course: Course, kind: Kind, ids: Iterable[str] | None) -> list[str]:
    """The named students or problems, which the course must have; by default all of them."""
    listed = course.tables[f"{kind}s"][kind]
    if ids is None:
        return listed.to_list()
    chosen, unknown = spelled_as_listed(ids, listed)
    if not unknown:
        return chosen.to_list()
    if kind == "student" and (meant := _student_called(unknown[0], course.students)):
        raise UserError(f"The course has no student '{unknown[0]}'. Their id is '{meant}'.")
    raise UserError(not_listed(kind, unknown[0], listed))


def _student_called(typed: str, students: pl.DataFrame) -> str | None:
    """The id of the one student who has this as their name, address or other id."""
    labels = pl.selectors.by_name(OTHER_LABELS, require_all=False).cast(pl.String)
    found = students.filter(pl.any_horizontal(labels.str.to_lowercase() == typed.lower()))
    return found["student"].item() if found.height == 1 else None


def spelled_as_listed(ids: Iterable[str], listed: pl.Series) -> tuple[pl.Series, list[str]]:
    """Distinct typed ids, and those of them that are not listed.

    They are read as a course's file would be: `ADA ` is the listed `ada`.
    """
    distinct = [ids] if isinstance(ids, str) else list(dict.fromkeys(ids))
    typed = pl.Series(listed.name, distinct, dtype=pl.String)
    if listed.is_in(typed.implode()).sum() == len(distinct):
        return typed, []
    typed = as_listed(cells.labels(typed).fill_null(""), listed).unique(maintain_order=True)
    return typed, typed.filter(~typed.is_in(listed.implode())).to_list()


def not_listed(kind: str, typed: str, listed: Iterable[str]) -> str:
    """The message for a mistyped id, with the nearest one that exists."""
    return f"The course has no {kind} '{typed}'.{nearest_note(typed, listed)}"


def nearest_note(typed: str, listed: Iterable[str]) -> str:
    """A sentence to append, which names the id that is fewest typos away. Empty if none is near."""
    from rapidfuzz import fuzz, process
    from rapidfuzz.distance import OSA

    alike = process.extract_iter(
        typed, list(listed), scorer=fuzz.ratio, processor=str.lower, score_cutoff=LEAST_SIMILARITY
    )
    candidates = [found[0] for found in alike]
    nearest = process.extractOne(
        typed, candidates, scorer=OSA.normalized_similarity, processor=str.lower
    )
    return f" The nearest is '{nearest[0]}'." if nearest else ""
