"""Finding the suites that test a problem, and the programs that they can run."""

import polars as pl

from passcast.course import Course
from passcast.grading.frameworks import file_suite
from passcast.grading.languages import LANGUAGES
from passcast.grading.suite import Suite
from passcast.grading.table_rows import table_suite
from passcast.syntax import language_named

_KEY = ["problem", "language"]


def suites_of(course: Course, problem: str, language: str) -> list[Suite]:
    """All that can test the problem's programs in this language; empty if nothing can."""
    rows = course.problems.filter(problem=problem).to_dicts()
    if not rows or language not in LANGUAGES:
        return []
    tests = course.tests.filter(problem=problem).to_dicts()
    found: list[Suite | None] = [
        make(rows[0], tests, language) for make in (table_suite, file_suite)
    ]
    return [suite for suite in found if suite]


def runnable(course: Course, programs: pl.DataFrame) -> pl.DataFrame:
    """program, problem, language, code and data_files of those that have code and a suite."""
    return with_suites(course, programs_to_run(course, programs))


def with_suites(course: Course, with_code: pl.DataFrame) -> pl.DataFrame:
    """The rows of `programs_to_run` that some suite can test."""
    pairs = with_code.select(_KEY).unique(maintain_order=True)
    tested = pl.Series([bool(suites_of(course, *pair)) for pair in pairs.rows()], dtype=pl.Boolean)
    return with_code.join(pairs.filter(tested), on=_KEY, how="semi", maintain_order="left")


def programs_to_run(course: Course, programs: pl.DataFrame) -> pl.DataFrame:
    """The programs that have code, each in its own language or else its problem's."""
    absent = {name: None for name in ("language", "data_files") if name not in programs.columns}
    programs = programs.with_columns(**absent).select(
        pl.col("problem", "code", "language", "data_files").cast(pl.String)
    )
    spellings = {*programs["language"].unique(), *course.problems["language"].unique()}
    names = {name: language_named(name) or name.lower() for name in spellings if name}
    return (
        programs.with_columns(program=pl.int_range(pl.len()))
        .drop_nulls("code")
        .join(course.problems.select("problem", usual="language"), "problem", maintain_order="left")
        .with_columns(
            pl.col("code").str.strip_prefix("\ufeff"),
            language=pl.coalesce("language", "usual").replace(names),
        )
        .select("program", *_KEY, "code", "data_files")
    )
