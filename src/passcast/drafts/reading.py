"""Finding a draft: a folder as `import` reads it, or an untried problem of the course."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import polars as pl

from passcast.course import Course
from passcast.course.folder import is_course
from passcast.course.ids import nearest_note
from passcast.errors import UserError
from passcast.importers import import_course
from passcast.importers.formats.problems import find
from passcast.importers.formats.problems.tests import is_table_of_tests, lists_among
from passcast.suggestions import TestStore
from passcast.terms import counted, named


@dataclass(frozen=True)
class DraftProblem:
    course: Course
    """A copy of the course, in which the draft is a problem that nobody has tried."""
    problem: str
    """Its id there."""
    store: TestStore
    notes: list[str]


def read_draft(
    course: Course, draft: Path | str, chosen: str | None, course_store: TestStore
) -> DraftProblem:
    """`chosen` picks one problem of a folder that holds several."""
    path = Path(draft)
    if path.is_dir() and any(find(path)) and not is_course(path):
        return _from_folder(course, path, chosen)
    if str(draft) in course.problems["problem"]:
        return _from_course(course, str(draft), course_store)
    if path.is_file():
        raise UserError(f"{path} is a file. Name the folder that holds the draft: {path.parent}.")
    if is_course(path):
        raise UserError(f"{path} is a course. Name the course first, and then the draft.")
    if path.is_dir():
        raise UserError(
            f"{path} holds no problem. A draft needs a statement.md, or a solution and its tests."
        )
    untried = course.problems.join(
        course.submissions, on="problem", how="anti", maintain_order="left"
    )
    offer = f" Nobody has tried {named(untried['problem'], 'problem')}." if untried.height else ""
    nearest = nearest_note(str(draft), untried["problem"])
    raise UserError(f"'{draft}' is neither a folder nor a problem of the course.{nearest}{offer}")


def _from_course(course: Course, problem: str, store: TestStore) -> DraftProblem:
    if takers := course.submissions.filter(problem=problem)["student"].n_unique():
        raise UserError(
            f"Problem '{problem}' is no draft, as {counted(takers, 'student')} tried it. For what "
            f"their work shows, run passcast report with --problem {problem}."
        )
    return DraftProblem(course, problem, store, [])


def _from_folder(course: Course, folder: Path, chosen: str | None) -> DraftProblem:
    imported = import_course(folder, format="problems")
    name = _choice(imported.course.problems["problem"].to_list(), chosen, folder)
    notes = list(_left_out(imported.left_out))
    problem = imported.course.problems.filter(problem=name)
    problem = problem.with_columns(pl.col("title").fill_null(name))
    listed = course.problems.filter(problem=name)
    own_id = name
    if name in course.submissions["problem"]:
        ids = (f"{name} (draft{f' {n}' if n > 1 else ''})" for n in count(1))
        own_id = next(it for it in ids if it not in course.problems["problem"])
        notes.append(
            f"Students have already tried a problem called '{name}'. The draft is checked as a new "
            "problem, and their work on that one counts only as part of their history."
        )
    elif listed.height:
        problem = problem.with_columns(listed["assignment"])
        notes.append(
            f"The course has an untried problem '{name}'. The draft is checked in its place."
        )

    def with_draft(table: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        others = table.filter(pl.col("problem") != own_id)
        return pl.concat(
            [others, rows.with_columns(problem=pl.lit(own_id))], how="diagonal_relaxed"
        )

    extended = replace(
        course,
        problems=with_draft(course.problems, problem),
        tests=with_draft(course.tests, imported.course.tests.filter(problem=name)),
    )
    return DraftProblem(extended, own_id, _store(folder, name), notes)


def _left_out(rows: pl.DataFrame) -> Iterator[str]:
    for (reason,), alike in rows.drop_nulls("row").group_by("reason", maintain_order=True):
        are_rows = alike["row"][0].isdigit()
        what = counted(alike.height, "row") if are_rows else named(alike["row"], "file")
        yield f"Left out of the draft: {what} ({reason})."


def _choice(problems: list[str], chosen: str | None, folder: Path) -> str:
    if chosen in problems or (chosen is None and len(problems) == 1):
        return chosen or problems[0]
    raise UserError(f"{folder} holds {named(problems, 'problem')}. Choose one with --problem.")


def _store(folder: Path, problem: str) -> TestStore:
    """Where the draft's own tests are. A draft without any gets them for its problem.toml."""
    everything = list(find(folder))
    found = next((it for it in everything if it.home.stem == problem), everything[0])
    lists = lists_among(found.files)
    if tables := list(filter(is_table_of_tests, lists)):
        return TestStore.of_table(tables[0])
    if any(file.suffix.lower() == ".in" for file in lists):
        return TestStore("pairs")
    return TestStore("settings", found.settings.name if found.settings else "problem.toml")
