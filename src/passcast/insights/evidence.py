"""What programs do on their tests: from the record where it says, else from the sandbox."""

import polars as pl
from rapidfuzz import fuzz

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import run_programs
from passcast.insights.bugs import Bug, BugCatalogue
from passcast.insights.edits import Program
from passcast.insights.work import failures, programs
from passcast.progress import log
from passcast.syntax import with_languages

RESULT = dict.fromkeys(["test", "verdict", "actual", "message"], pl.String)


def exposures(course: Course, bugs: list[Bug]) -> list[pl.DataFrame]:
    """For each bug: test, input, expected, hidden, verdict, actual and message.

    The rows are its typical program's failed tests, the most exposing first, and last the test
    that it passes with the most similar input. Programs run only where the record has no values.
    """
    recorded = course.results.filter(pl.col("submission").is_in([b.submission for b in bugs]))
    results = [recorded.filter(pl.col("submission").is_in([bug.submission])) for bug in bugs]
    silent = [
        index
        for index, bug in enumerate(bugs)
        if results[index]
        .filter(pl.col("test").is_in(bug.failed[:1]))
        .select(pl.coalesce("actual", "message").is_null().all())
        .item()
    ]
    typical = [(bugs[index].problem, bugs[index].code, bugs[index].language) for index in silent]
    schema = dict.fromkeys(["problem", "code", "language"], pl.String)
    runs = _run_if_possible(course, pl.DataFrame(typical, schema, orient="row"))
    for (program,), run in runs.group_by("program"):
        bug = bugs[silent[program]]
        if run.filter(pl.col("test").is_in(bug.failed[:1]), pl.col("verdict") != "pass").height:
            results[silent[program]] = run  # the run confirms the record
    return [_exposure(course, bug, rows) for bug, rows in zip(bugs, results, strict=True)]


def _exposure(course: Course, bug: Bug, results: pl.DataFrame) -> pl.DataFrame:
    tests = course.tests.filter(problem=bug.problem).select("test", "input", "expected", "hidden")
    tests = tests.join(results.select(*RESULT), on="test", how="left", maintain_order="left")
    failed = (
        pl.Series("test", bug.failed, dtype=pl.String)
        .to_frame()
        .join(tests, on="test", maintain_order="left")
        .filter(pl.col("verdict").ne_missing("pass"))
    )
    passed = tests.filter(~pl.col("test").is_in(bug.failed), verdict="pass").drop_nulls("input")
    if failed.is_empty() or passed.is_empty():
        return failed
    exposing = (failed["input"][0] or "")[:1000]
    likeness = pl.Series([fuzz.token_sort_ratio(exposing, text[:1000]) for text in passed["input"]])
    return pl.concat([failed, passed.sort(-likeness, maintain_order=True).head(1)])


def forecast_bugs(course: Course, forecasts: pl.DataFrame, most: int | None = 5) -> list[Bug]:
    """The bugs in forecast programs, from a forecast table that has `code`.

    A program that matches a past one, names and layout aside, takes its results. The others are
    run, or without a sandbox left out.
    """
    written = forecasts.filter(pl.col("code").str.strip_chars() != "")
    written = with_languages(written.select("student", "problem", "code"), course)
    bugs = []
    for (problem,), rows in written.group_by("problem", maintain_order=True):
        judged = _judged(course, problem, rows).with_columns(submission=pl.lit(None, pl.String))
        bugs += BugCatalogue(judged, course.tests.filter(problem=problem)).bugs(most)
    return bugs


def _judged(course: Course, problem: str, rows: pl.DataFrame) -> pl.DataFrame:
    outcome = ["shape", "verdict", "failed", "how", "gave"]
    rows = _with_shapes(rows)
    past = _with_shapes(programs(course, problem).drop_nulls("code")).select(outcome)
    novel = rows.join(past, on="shape", how="anti").unique("shape")
    verdict = pl.col("how").list.first().fill_null("pass")
    ran = (
        novel.select("shape", program=pl.int_range(pl.len()))
        .join(failures(_run_if_possible(course, novel), "program"), on="program")
        .with_columns(verdict=verdict)
    )
    judged = pl.concat([past.unique("shape", keep="first"), ran.select(outcome)])
    return rows.join(judged, on="shape", maintain_order="left").with_columns(
        passed=pl.col("verdict") == "pass"
    )


def _with_shapes(rows: pl.DataFrame) -> pl.DataFrame:
    sources = rows["code", "language"].rows()
    shapes = {source: " ".join(Program(*source).shape) for source in set(sources)}
    return rows.with_columns(shape=pl.Series([shapes[s] for s in sources], dtype=pl.String))


def _run_if_possible(course: Course, rows: pl.DataFrame) -> pl.DataFrame:
    if rows.height:
        try:
            return run_programs(course, rows.select("problem", "code", "language"))
        except UserError as error:
            log.warning("Going on without running programs. %s", error)
    return pl.DataFrame(schema={"program": pl.Int64} | RESULT)
