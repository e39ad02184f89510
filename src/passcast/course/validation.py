"""From raw tables to a valid course."""

from collections.abc import Mapping

import polars as pl

from passcast.course import cells
from passcast.course.columns import Conventions, typed
from passcast.course.course import Course
from passcast.course.faults import Faults
from passcast.course.schema import COLUMNS, LONGEST_CODE, REQUIRED, ROW
from passcast.course.tables import numbered, with_names

# What tells the rows of each table apart.
KEYS = {**REQUIRED, "submissions": ("submission",), "results": ("submission", "test")}


def make_course(
    submissions: pl.DataFrame,
    results: pl.DataFrame | None = None,
    students: pl.DataFrame | None = None,
    problems: pl.DataFrame | None = None,
    tests: pl.DataFrame | None = None,
    graph: pl.DataFrame | None = None,
) -> Course:
    """Validate the tables, and list in the catalogue whatever only the logs mention."""
    given = zip(COLUMNS, (submissions, results, students, problems, tests, graph), strict=True)
    return validate({name: table for name, table in given if table is not None}, {})


def validate(raw: Mapping[str, pl.DataFrame], files: Mapping[str, str]) -> Course:
    """One error lists every violation, under the name of the table's file where it has one."""
    lines: list[str] = []
    faults = {name: Faults(files.get(name, name), lines) for name in COLUMNS}
    tables = {name: _conform(name, raw.get(name), faults[name]) for name in COLUMNS}
    _check_results(tables["results"], tables["submissions"], faults["results"])
    if not any(tables[name].height for name in ("submissions", "students", "problems")):
        faults["submissions"].add("the course is empty: it has no submissions.")
    faults["submissions"].raise_any()
    return with_mentioned_ids({name: table.drop(ROW) for name, table in tables.items()})


def check_values(name: str, table: pl.DataFrame, faults: Faults) -> None:
    """The ranges of a typed table's numbers."""
    if name == "submissions":
        cause = "a score lies between 0 and 1. For points, use passcast import --max-score."
        faults.add_rows(table.filter(~pl.col("score").is_between(0, 1)), cause, "score")
    if name == "problems":
        cause = "a time limit is more than 0 seconds."
        faults.add_rows(table.filter(pl.col("time_limit") <= 0), cause, "time_limit")


def _conform(name: str, raw: pl.DataFrame | None, faults: Faults) -> pl.DataFrame:
    if raw is None or not raw.width:
        return numbered(pl.DataFrame(schema=COLUMNS[name]))
    raw = with_names(numbered(raw), COLUMNS[name])
    table = typed(name, raw, faults, Conventions())
    for column in REQUIRED[name]:
        if column not in raw.columns:
            found = ", ".join(raw.drop(ROW).columns[:20])
            faults.add(f"no column '{column}'. The columns are: {found}.")
        elif table[column].has_nulls():
            blank = _is_absent(raw, column, table)
            faults.add_rows(table.filter(blank), f"no {column}.")
    check_values(name, table, faults)
    key = list(KEYS[name])
    if table[key[0]].count():
        keyed = table.select(ROW, *key).drop_nulls()
        repeats = keyed.filter(~pl.struct(key).is_first_distinct())
        faults.add_rows(repeats, f"an earlier row has the same {' and '.join(key)}.", key[-1])
    if name == "submissions":
        _check_submissions(raw, table, faults)
    return table


def _is_absent(raw: pl.DataFrame, column: str, table: pl.DataFrame) -> pl.Series:
    """Rows without a value, except those whose unreadable cell is a fault already."""
    absent = table[column].is_null()
    if column == "verdict":
        return absent & (cells.is_blank(raw[column]) | cells.verdicts(raw[column]).is_not_null())
    return absent & cells.is_blank(raw[column]) if column == "time" else absent


def _check_submissions(raw: pl.DataFrame, table: pl.DataFrame, faults: Faults) -> None:
    if 0 < table["time"].count() < table.height:
        # A log may begin to keep times: the rows before that are its past.
        after_timed = table["time"].is_not_null().cum_max()
        untimed = table.filter(_is_absent(raw, "time", table) & after_timed)
        faults.add_rows(untimed, "no time, though other rows have one. Give all a time, or none.")
    if table["code"].count():
        too_long = table.filter(pl.col("code").str.len_bytes() > LONGEST_CODE)
        faults.add_rows(too_long, f"the code is longer than {LONGEST_CODE:,} bytes.")


def _check_results(results: pl.DataFrame, submissions: pl.DataFrame, faults: Faults) -> None:
    if results["submission"].count() and not submissions["submission"].count():
        faults.add("results need ids in a 'submission' column of the submissions.")
    elif results.height:
        unknown = results.drop_nulls("submission").join(
            submissions.select("submission"), on="submission", how="anti", maintain_order="left"
        )
        faults.add_rows(unknown, "no submission has this id.", "submission")


def with_mentioned_ids(tables: dict[str, pl.DataFrame]) -> Course:
    """The course of valid tables, with every student, problem and test listed that they mention."""
    submissions, results = tables["submissions"], tables["results"]
    if results.height:
        problem_of = submissions.select("submission", "problem")
        tested = results.select("submission", "test").join(
            problem_of, on="submission", maintain_order="left"
        )
        tables["tests"] = _extend("tests", tables["tests"], tested)
    tables["students"] = _extend("students", tables["students"], _ids(submissions, "student"))
    for mentions in (submissions, tables["tests"]):
        tables["problems"] = _extend("problems", tables["problems"], _ids(mentions, "problem"))
    return Course(**tables, inherited=None, mistakes_file=None)


def _ids(table: pl.DataFrame, column: str) -> pl.DataFrame:
    """On a long log, a series finds its distinct values ten times quicker than a frame."""
    return table[column].unique(maintain_order=True).to_frame()


def _extend(name: str, table: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    key = list(REQUIRED[name])
    mentioned = mentions.select(key).unique(maintain_order=True)
    unlisted = mentioned.join(table, on=key, how="anti", maintain_order="left")
    return pl.concat([table, unlisted], how="diagonal")
