"""From raw tables to a valid course."""

import polars as pl

from passcast.course.course import Course
from passcast.course.schema import COLUMNS, REQUIRED
from passcast.errors import UserError


def make_course(
    submissions: pl.DataFrame,
    results: pl.DataFrame | None = None,
    students: pl.DataFrame | None = None,
    problems: pl.DataFrame | None = None,
    tests: pl.DataFrame | None = None,
) -> Course:
    """Validate the tables, and list in the catalogue whatever only the logs mention."""
    submissions = _conform("submissions", submissions)
    results = _conform("results", results)
    tested = results.join(
        submissions.select("submission", "problem"), on="submission", maintain_order="left"
    )
    tests = _extend("tests", _conform("tests", tests), tested)
    problems = _extend("problems", _conform("problems", problems), submissions)
    return Course(
        submissions=submissions,
        results=results,
        students=_extend("students", _conform("students", students), submissions),
        problems=_extend("problems", problems, tests),
        tests=tests,
    )


def _conform(name: str, table: pl.DataFrame | None) -> pl.DataFrame:
    if table is None:
        return pl.DataFrame(schema=COLUMNS[name])
    for column in REQUIRED[name]:
        if column not in table.columns:
            raise UserError(f"{name} has no column '{column}'.")
    if table.schema.get("hidden") == pl.String:
        table = table.with_columns(pl.col("hidden") == "true")
    return table.with_columns(
        (pl.col(column) if column in table.columns else pl.lit(None)).cast(kind).alias(column)
        for column, kind in COLUMNS[name].items()
    )


def _extend(name: str, table: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    key = list(REQUIRED[name])
    mentioned = mentions.select(key).unique(maintain_order=True)
    unlisted = mentioned.join(table, on=key, how="anti", maintain_order="left")
    return pl.concat([table, unlisted], how="diagonal")
