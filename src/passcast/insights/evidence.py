"""What a failing program does on its tests: from the record where it says, else from a run."""

import polars as pl
from rapidfuzz import fuzz

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import run_programs
from passcast.insights.bugs import CHARACTERS_COMPARED, BugGroup, simplest_first
from passcast.insights.diagnoses import runnable_problems
from passcast.progress import log
from passcast.repairs import own_errors

RESULT = dict.fromkeys(["test", "verdict", "actual", "message"], pl.String)
PROGRAM = dict.fromkeys(["problem", "code", "language", "data_files"], pl.String)
HAS_VALUE = pl.coalesce("actual", "message").is_not_null()


def exposures(course: Course, bugs: list[BugGroup]) -> list[pl.DataFrame]:
    """For each bug: test, input, expected, hidden, verdict, actual and message.

    The rows are its example's failed tests, first the one that shows the bug. The last row is the
    test that it passes with the most similar input. It is run only where the record lacks values.
    """
    recorded = course.results.filter(pl.col("submission").is_in([bug.submission for bug in bugs]))
    results = [recorded.filter(pl.col("submission").is_in([bug.submission])) for bug in bugs]
    to_run = [
        index
        for index, (bug, own) in enumerate(zip(bugs, results, strict=True))
        if bug.category != "symptom" and not _has_values(own, bug.failed[:1])
    ]
    examples = pl.DataFrame([vars(bugs[index]) for index in to_run], schema=PROGRAM)
    for (program,), run in _run(course, examples).group_by("program"):
        if (run["verdict"] != "pass").any():
            results[to_run[program]] = run
    return [_exposure(course, bug, rows) for bug, rows in zip(bugs, results, strict=True)]


def failures_of(course: Course, attempts: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """The attempts' failed results. Where the record has only verdicts, a run adds the values."""
    failures = results.join(attempts, on="submission", how="semi", maintain_order="left").filter(
        pl.col("verdict") != "pass"
    )
    bare = (
        attempts.drop_nulls("code")
        .join(failures, on="submission", how="semi")
        .join(failures.filter(HAS_VALUE), on="submission", how="anti")
    )
    values = rerun_results(course, bare)
    return _with_own_errors(failures.update(values, on=["submission", "test", "verdict"]))


def rerun_results(course: Course, attempts: pl.DataFrame) -> pl.DataFrame:
    """The results of running those of the attempts that can be run here."""
    chosen = attempts.filter(pl.col("problem").is_in(runnable_problems(course)))
    run = _run(course, chosen.select(*PROGRAM))
    return run.select(*RESULT, chosen["submission"].gather(run["program"]))


def _with_own_errors(results: pl.DataFrame) -> pl.DataFrame:
    """A compiler's whole message is long, and may quote the call of any test."""
    said = results.filter(verdict="compile_error")["message"].drop_nulls().unique()
    return results.with_columns(pl.col("message").replace({m: own_errors(m) for m in said}))


def _has_values(results: pl.DataFrame, tests: list[str]) -> bool:
    return results.filter(pl.col("test").is_in(tests), HAS_VALUE).height > 0


def _run(course: Course, programs: pl.DataFrame) -> pl.DataFrame:
    if programs.height:
        try:
            return run_programs(course, programs)
        except UserError as error:
            log.warning("Going on without running programs. %s", error)
    return pl.DataFrame(schema={"program": pl.Int64} | RESULT)


def _exposure(course: Course, bug: BugGroup, results: pl.DataFrame) -> pl.DataFrame:
    tests = simplest_first(course.tests.filter(problem=bug.problem)).select(
        "test", pl.coalesce("input", "call"), "expected", "hidden"
    )
    tests = tests.join(_with_own_errors(results).select(*RESULT), on="test", maintain_order="left")
    failed, passed = tests.filter(pl.col("verdict") != "pass"), tests.filter(verdict="pass")
    failed = failed.sort(~pl.col("test").is_in(bug.failed[:1]), maintain_order=True)
    passed = passed.drop_nulls("input")
    if failed.is_empty() or passed.is_empty():
        return failed
    simplest = (failed["input"][0] or "")[:CHARACTERS_COMPARED]
    inputs = passed["input"].str.head(CHARACTERS_COMPARED)
    likeness = pl.Series([fuzz.token_sort_ratio(simplest, text) for text in inputs])
    return pl.concat([failed, passed.sort(-likeness, maintain_order=True).head(1)])
