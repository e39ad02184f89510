"""Running any programs against a course's tests."""

import shlex
from typing import Any

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading.batches import Suite, outcomes_of
from passcast.grading.languages import LANGUAGES
from passcast.grading.languages.interface import Task
from passcast.syntax import language_named

LIMITS = (0.1, 0.25, 0.5, 1.0, 2.0)  # few, so that noise in timing seldom changes a cache key
GENEROSITY = 20  # a derived limit is this many times the slowest test of a passing program
SAMPLE = 8  # programs timed for each problem

_KEY = ["problem", "language"]
_RESULT = dict.fromkeys(["verdict", "actual", "message"], pl.String())
_OUTCOME = pl.Struct({"seconds": pl.Float64, "tests": pl.List(pl.Struct(_RESULT))})


def run_programs(
    course: Course, programs: pl.DataFrame, *, cluster: str | None = None
) -> pl.DataFrame:
    """Run a frame of problem, code and perhaps language against the course's tests.

    Returns program (the row's number), problem, test, verdict, actual and message. A program that
    cannot be run (see `runnable`) has no rows. `actual` is null on a pass.
    """
    chosen = runnable(course, programs)
    catalogue = course.problems.join(_runnable_tests(course), on="problem")
    problems = catalogue.rows_by_key("problem", named=True, include_key=True, unique=True)
    pairs = chosen.select(_KEY).unique(maintain_order=True).rows()
    suites = {(problem, name): _suite(problems[problem], name) for problem, name in pairs}
    limited = _with_limits(course, chosen, suites, cluster)
    return (
        _outcomes(limited, suites, cluster)
        .join(catalogue.select("problem", "test"), on="problem")
        .sort("program")
        .select("program", "problem", "test", "tests")
        .explode("test", "tests")
        .unnest("tests")
    )


def runnable(course: Course, programs: pl.DataFrame) -> pl.DataFrame:
    """program, problem, language, code and time_limit of those that can be run.

    That takes code, a known language and a test with an expected output. With an `entry`, the
    language must also be one that has function tests.
    """
    own = pl.col("language") if "language" in programs.columns else pl.lit(None, pl.String)
    language = pl.coalesce("own", "language")
    spellings = {*programs.select(own).to_series().unique(), *course.problems["language"].unique()}
    names = {name: language_named(name) or name.lower() for name in spellings if name}
    with_functions = [name for name, known in LANGUAGES.items() if known.calls_functions]
    return (
        programs.select(pl.col("problem", "code").cast(pl.String), own=own.cast(pl.String))
        .with_columns(program=pl.int_range(pl.len()))
        .drop_nulls("code")
        .join(_runnable_tests(course), on="problem", how="semi", maintain_order="left")
        .join(
            course.problems.select(*_KEY, "entry", "time_limit"), "problem", maintain_order="left"
        )
        .with_columns(pl.col("code").str.strip_prefix("\ufeff"), language=language.replace(names))
        .filter(
            pl.col("language").is_in(list(LANGUAGES)),
            pl.col("entry").is_null() | pl.col("language").is_in(with_functions),
        )
        .select("program", *_KEY, "code", "time_limit")
    )


def _runnable_tests(course: Course) -> pl.DataFrame:
    """Lists of test, input and expected for each problem that has any.

    A table cannot tell an empty output from an unknown one. An input without an output expects
    nothing to be printed, if another test of the problem shows that outputs were recorded.
    """
    known = pl.col("expected").is_not_null()
    silent = pl.col("entry").is_null() & pl.col("input").is_not_null() & known.any().over("problem")
    return (
        course.tests.select("problem", "test", "input", "expected")
        .join(course.problems.select("problem", "entry"), on="problem", maintain_order="left")
        .filter(known | silent)
        .group_by("problem", maintain_order=True)
        .agg("test", pl.col("input", "expected").fill_null(""))
    )


def _suite(problem: dict[str, Any], language: str) -> Suite:
    where = f"problems, problem '{problem['problem']}'"
    entry, inputs = problem["entry"] and problem["entry"].strip(), problem["input"]
    if entry and not entry.isidentifier():
        raise UserError(f"{where}: entry '{entry}' is not a function's name.")
    try:
        flags = shlex.split((problem["compile_flags"] or "").replace("\0", " "))
    except ValueError as error:
        raise UserError(f"{where}: compile_flags cannot be read. {error}.") from None
    inputs = tuple(text.replace("\r\n", "\n") for text in inputs)
    task = Task(inputs, entry, tuple(flags), LIMITS[-1])
    return Suite(problem["problem"], language, task, tuple(problem["expected"]))


def _with_limits(
    course: Course, chosen: pl.DataFrame, suites: dict[tuple[str, str], Suite], cluster: str | None
) -> pl.DataFrame:
    """Add `limit`: the problem's own, or else one that follows from its passing programs.

    A program on record as passing is one of those, so it gets the longest limit.
    """
    longest = pl.lit(LIMITS[-1])
    passed = pl.int_range(pl.len()).is_in(course.attempts.filter("passed")["row"].implode())
    known = pl.concat(
        [
            course.problems.select(*_KEY, code="solution", passed=True),
            course.submissions.select(*_KEY, "code", passed=passed),
        ]
    )
    candidates = (
        runnable(course, known)
        .with_columns(passed=pl.lit(known["passed"]).gather("program"))
        .join(chosen.filter(pl.col("time_limit").is_null()), on=_KEY, how="semi")
        .sort(~pl.col("passed"), "program")
        .unique([*_KEY, "code"], keep="first", maintain_order=True)
    )
    sample = candidates.filter(
        pl.int_range(pl.len()).over(_KEY) < SAMPLE,
        pl.col("passed") | ~pl.col("passed").any().over(_KEY),
    )
    verdicts = pl.col("tests").list.eval(pl.element().struct["verdict"] == "pass")
    costs = (
        _outcomes(sample.with_columns(limit=longest), suites, cluster)
        .filter(verdicts.list.all() | (pl.col("passed") & verdicts.list.any()))
        .group_by(_KEY)
        .agg(pl.col("seconds").max())
    )
    derived = pl.DataFrame(
        [(problem, name, _derived_limit(cost, name)) for problem, name, cost in costs.rows()],
        schema={"problem": pl.String, "language": pl.String, "derived": pl.Float64},
        orient="row",
    )
    return (
        chosen.join(derived, on=_KEY, how="left")
        .join(candidates.select(*_KEY, "code", "passed"), on=[*_KEY, "code"], how="left")
        .with_columns(
            limit=pl.coalesce("time_limit", pl.when("passed").then(longest), "derived", longest)
        )
    )


def _derived_limit(cost: float, language: str) -> float:
    wanted = max(GENEROSITY * cost, LANGUAGES[language].least_seconds)
    return next((limit for limit in LIMITS if limit >= wanted), LIMITS[-1])


def _outcomes(
    programs: pl.DataFrame, suites: dict[tuple[str, str], Suite], cluster: str | None
) -> pl.DataFrame:
    """Add `seconds` and `tests` to programs that have a `limit`."""
    programs = programs.sort(*_KEY, "limit", "program")
    groups = programs.group_by(*_KEY, "limit", maintain_order=True).agg("code")
    wanted = [
        (suites[problem, language].within(limit), codes)
        for problem, language, limit, codes in groups.rows()
    ]
    found = pl.Series(outcomes_of(wanted, cluster) if wanted else [], dtype=pl.String)
    return programs.with_columns(outcome=found.str.json_decode(_OUTCOME)).unnest("outcome")
