"""Joining posts with a course.

While a server runs, a post always counts. When one starts, the course may have been edited since
a post was made. So each post records what it replaced, and counts only where the course still has
that. A snapshot also marks the rows that hold a post already, in case the edit undid the post.
"""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from passcast.course import Course
from passcast.course.validation import KEYS, with_mentioned_ids
from passcast.errors import UserError
from passcast.live.posts import Result, Submission
from passcast.live.store import BOOKKEEPING, Row, Store, Tables

LAST_POST = "last_post"
"""A snapshot's column: the store's id and the number of the last post that the row holds."""


def extended(course: Course, posted: Tables) -> Course:
    """The course with posts that all count. New students are not listed; see `whole`."""
    tables: dict[str, Any] = {
        name: _updated(name, course.tables[name], posted[name])
        for name in ("problems", "tests")
        if name in posted
    }
    if "submissions" in posted:
        tables |= _with_submissions(course, posted)
    return replace(course, **tables, inherited=course.catalogue) if tables else course


def whole(course: Course, posted: Tables) -> Course:
    """`extended`, with every student, problem and test listed."""
    if not posted:
        return course
    listed = with_mentioned_ids(extended(course, posted).tables)
    return replace(listed, mistakes_file=course.mistakes_file)


def merged(course: Course, store: Store) -> tuple[Course, int]:
    """The course with the posts that no later edit has overruled, and the last post's number."""
    with store.transaction():
        posted, last_post = store.since(0), store.latest()
    for name in posted.keys() & {"problems", "tests"}:
        rows, completed = _standing_changes(name, course.tables[name], posted[name], store.id)
        posted[name] = pl.DataFrame(rows, schema=posted[name].schema)
        if completed:
            with store.transaction(write=True):
                store.set_replaced(name, completed)
    if "submissions" in posted:
        overruled = list(_overruled_submissions(course, posted, store.id))
        posted["submissions"] = posted["submissions"].filter(~pl.col("post").is_in(overruled))
    return whole(course, posted), last_post


def snapshot(course: Course, store: Path | str) -> Course:
    """The course with everything that was posted to the store. A server may be using it."""
    if not Path(store).is_file():
        raise UserError(f"There is no store at {store}.")
    with closing(Store(store)) as posts:
        latest, last_post = merged(course, posts)
        with posts.transaction():
            changes, mark = posts.replacements(until=last_post), f"{posts.id}:{last_post}"
    marked: dict[str, Any] = {}
    for name in changes.keys() - {"results"}:
        marks = changes[name].select(KEYS[name]).unique().with_columns(**{LAST_POST: pl.lit(mark)})
        unmarked = latest.tables[name].drop(LAST_POST, strict=False)
        marked[name] = unmarked.join(marks, on=KEYS[name], how="left", maintain_order="left")
    return replace(latest, **marked, inherited=None)


def with_replaced(name: str, row: Row, present: Row | None) -> Row:
    """A posted problem or test, with the `present` row's values of the fields that it gives."""
    replaced = present and {column: present.get(column) for column in _given(name, row)}
    return {**row, "replaced": json.dumps(replaced)}


def submission_of(row: Row, results: pl.DataFrame) -> Submission:
    """A row of a course or a store as a post. It has been checked already."""
    own = [Result.model_construct(**result) for result in results.iter_rows(named=True)]
    return Submission.model_construct(**{**row, "results": own})


def _updated(name: str, table: pl.DataFrame, posted: pl.DataFrame) -> pl.DataFrame:
    """Each posted field takes the place of the one before it. New rows come last."""
    if name == "problems":
        typed = pl.when(pl.col("concepts").is_not_null()).then(False)
        posted = posted.with_columns(concepts_derived=typed)
    rows = _appended(table, posted).group_by(KEYS[name], maintain_order=True)
    latest = rows.agg(pl.all().last(ignore_nulls=True))
    return latest.select(table.columns)


def _with_submissions(course: Course, posted: Tables) -> Tables:
    """A rejudge replaces the verdict, the score and the results together, and keeps its place."""
    submissions, results, rows = course.submissions, course.results, posted["submissions"]
    added = rows
    if rows["replaced"].count():
        rows = rows.group_by("submission", maintain_order=True).last()
        added = rows.join(submissions, on="submission", how="anti", maintain_order="left")
        outcomes = rows.select("submission", "verdict", "score")
        submissions = submissions.update(outcomes, on="submission", include_nulls=True)
        results = results.join(rows, on="submission", how="anti", maintain_order="left")
    if "results" in posted:
        is_latest = pl.col("post").is_in(rows["post"].implode())
        results = _appended(results, posted["results"].filter(is_latest))
    return {"submissions": _appended(submissions, added), "results": results}


def _appended(table: pl.DataFrame, posted: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([table, posted.drop(*BOOKKEEPING)], how="diagonal", rechunk=True)


def _standing_changes(
    name: str, table: pl.DataFrame, posted: pl.DataFrame, store_id: int
) -> tuple[list[Row], list[Row]]:
    """The posted problems or tests in order, each without the fields that the course overrules.

    Also the rows of store format 1, completed with what they replace in this course.
    """
    changes: list[Row] = []
    completed: list[Row] = []
    key = KEYS[name]
    touched = table.join(posted, on=key, how="semi").iter_rows(named=True)
    current: dict[tuple[str, ...], Row] = {tuple(row[k] for k in key): row for row in touched}
    row: Row
    for row in posted.iter_rows(named=True):
        ids = {column: row[column] for column in key}
        present = current.get(tuple(ids.values()))
        if row["replaced"] is None:
            # Format 1 does not say which came first. The post counts, unless it reveals a test.
            before = {**present, "hidden": None} if present and present.get("hidden") else present
            row = with_replaced(name, row, before)
            completed.append(row)
        replaced = json.loads(row["replaced"])
        was_deleted = replaced is not None and present is None
        if was_deleted or _holds(present, row, store_id):
            continue
        standing = {
            column: value
            for column, value in _given(name, row).items()
            if (present or {}).get(column) == (replaced or {}).get(column)
        }
        current[tuple(ids.values())] = {**(present or ids), **standing}
        changes.append(ids | standing)
    return changes, completed


def _overruled_submissions(course: Course, posted: Tables, store_id: int) -> Iterator[int]:
    """The posts of submissions that the course holds, but for rejudges of the outcome it has."""
    rows, key = posted["submissions"], ["submission", "student", "problem"]
    held = course.submissions.join(rows, on="submission", how="semi")
    for clash in held.join(rows, on=key, how="anti")["submission"]:
        raise UserError(
            f"The course and the store give the id '{clash}' to different submissions. "
            "Is the store another course's?"
        )
    rows = rows.join(held, on="submission", how="semi", maintain_order="left")
    yield from rows.filter(pl.col("replaced").is_null())["post"]

    rejudges, no_results = rows.drop_nulls("replaced"), course.results.clear()
    held = held.join(rejudges, on="submission", how="semi")
    recorded = course.results.join(held, on="submission", how="semi")
    recorded_by_id = recorded.partition_by("submission", as_dict=True)
    posted_by_post = {}
    if "results" in posted:
        of_rejudges = posted["results"].join(rejudges, on="post", how="semi")
        posted_by_post = of_rejudges.partition_by("post", as_dict=True)
    present = {row["submission"]: row for row in held.iter_rows(named=True)}
    outcomes = {
        name: submission_of(row, recorded_by_id.get((name,), no_results)).outcome()
        for name, row in present.items()
    }
    for row in rejudges.iter_rows(named=True):
        name = row["submission"]
        if _holds(present[name], row, store_id) or row["replaced"] != outcomes[name]:
            yield row["post"]
        else:
            results = posted_by_post.get((row["post"],), no_results)
            outcomes[name] = submission_of(row, results).outcome()


def _given(name: str, row: Row) -> dict[str, Any]:
    """The fields that a posted problem or test sets."""
    return {
        column: value
        for column, value in row.items()
        if value is not None and column not in (*KEYS[name], *BOOKKEEPING)
    }


def _holds(present: Row | None, posted: Row, store_id: int) -> bool:
    """Whether the course's row comes from a snapshot that was taken after the post."""
    mark = re.fullmatch(rf"{store_id}:(\d+)", str(present and present.get(LAST_POST)))
    return mark is not None and posted["post"] <= int(mark[1])
