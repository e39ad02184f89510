"""An audit of each problem's tests, from the programs that they have judged."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

from passcast.course import Course
from passcast.course.ids import known, rows_of
from passcast.course.schema import IS_VISIBLE
from passcast.grading import mention_ungraded

CONVINCING = 2.33
"""The z-score that chance exceeds once in a hundred times."""
FEWEST_EACH_WAY = 3
"""A test is called misleading only if this many students passed it and this many failed it."""
FEWEST_STUDENTS = 5
"""A test that nobody has passed is called broken only once this many students have tried."""
FEWEST_WRONG = 20
"""No test is advised away before its problem has had this many wrong submissions."""
SOLVER_SECONDS = 10
PASSED, FAILED, NOT_RUN = 1, -1, 0
SCHEMA = {
    "problem": pl.String(),
    "test": pl.String(),
    "runs": pl.Int64(),
    "failures": pl.Int64(),
    "broken": pl.Boolean(),
    "idle": pl.Boolean(),
    "same_as": pl.String(),
    "discrimination": pl.Float64(),
    "misleading": pl.Boolean(),
    "essential": pl.Boolean(),
    "advice": pl.String(),
}


def audit(course: Course, problems: Iterable[str] | None = None) -> pl.DataFrame:
    """One row per test that has judged a program. Programs that did not compile are left out.

    - `runs` and `failures` count submissions; with no failures, everyone passes the test.
    - `broken` says that nobody has passed it. The findings below leave such tests out.
    - `idle`: the test is not needed, and no program that passes any test fails it.
    - `same_as` names an earlier test that has always agreed with this one.
    - `discrimination` correlates passing it first time with the student's other work, and
      `misleading` says that stronger students fail it more often, beyond chance.
    - The `essential` tests are a smallest set that catches every wrong program seen.
    - `advice` is `mend` (broken or misleading), `delete` (idle, or a needless twin) or `keep`.
      One visible test always stays, as the students' example.
    """
    chosen = known(course, "problem", problems)
    mention_ungraded(course)
    if course.results.is_empty():
        return pl.DataFrame(schema=SCHEMA)
    results = (
        course.results.filter(pl.col("verdict") != "compile_error")
        .join(course.attempts.select("submission", "student", "problem"), on="submission")
        .select("problem", "student", "submission", "test", passed=pl.col("verdict") == "pass")
        .partition_by("problem", as_dict=True)
    )
    firsts, tests = _strengths(course), course.tests.partition_by("problem", as_dict=True)
    parts = [
        _audit_problem(results[problem,], tests[problem,], firsts[problem,])
        for problem in chosen
        if (problem,) in results
    ]
    return pl.concat([pl.DataFrame(schema=SCHEMA), *parts])


def _strengths(course: Course) -> dict[tuple[str], pl.DataFrame]:
    """By problem: first submissions, with how far the author beats the mean on other problems."""
    above = pl.col("above")
    others = pl.len().over("student") - 1
    return (
        course.steps.filter(~pl.col("revisit"))
        .with_columns(above=pl.col("credit") - pl.col("credit").mean().over("problem"))
        .select(
            "problem",
            "submission",
            strength=pl.when(others > 0).then((above.sum().over("student") - above) / others),
        )
        .partition_by("problem", as_dict=True)
    )


def _audit_problem(
    results: pl.DataFrame, tests: pl.DataFrame, firsts: pl.DataFrame
) -> pl.DataFrame:
    passed = pl.col("passed")
    counts = results.group_by("test").agg(
        runs=pl.len(),
        failures=(~passed).sum(),
        broken=~passed.any() & (pl.col("student").n_unique() >= FEWEST_STUDENTS),
    )
    table = tests.select("problem", "test", "hidden").join(counts, on="test", maintain_order="left")

    outcomes = _outcomes(results, table["test"])
    outcomes[:, table["broken"].to_numpy()] = NOT_RUN  # or they would seem to catch everything
    fails, passes = outcomes == FAILED, outcomes == PASSED
    essential = _smallest_cover(fails)
    fails_a_working_program = fails[passes.any(axis=1)].any(axis=0)
    enough_evidence = fails.any(axis=1).sum() >= FEWEST_WRONG

    # A hidden twin of a visible test is no waste: it catches programs that copy the examples.
    twins = pl.struct(pl.coalesce("same_as", "test"), IS_VISIBLE)
    is_needless = pl.col("idle") | ~twins.is_first_distinct()
    is_spare = is_needless & ~pl.col("essential") & enough_evidence
    is_last_example = IS_VISIBLE & IS_VISIBLE.is_first_distinct() & (is_spare | ~IS_VISIBLE).all()
    advice = (
        pl.when(pl.col("broken") | pl.col("misleading"))
        .then(pl.lit("mend"))
        .when(is_spare & ~is_last_example)
        .then(pl.lit("delete"))
        .otherwise(pl.lit("keep"))
    )
    return (
        table.with_columns(
            essential=essential,
            idle=~(pl.col("broken") | pl.Series(fails_a_working_program | essential)),
            same_as=_earlier_twins(outcomes, table["test"]),
        )
        .join(_discrimination(results, firsts), on="test", how="left", maintain_order="left")
        .with_columns(pl.col("misleading").fill_null(False))
        .with_columns(advice=advice)
        .select(*SCHEMA)
        .cast(pl.Schema(SCHEMA))
    )


def _outcomes(results: pl.DataFrame, tests: pl.Series) -> NDArray[np.int8]:
    """A row for each submission and a column for each test."""
    rows = results["submission"].rank("dense").to_numpy() - 1
    outcomes = np.full((rows.max() + 1, tests.len()), NOT_RUN, dtype=np.int8)
    outcomes[rows, rows_of(results["test"], tests)] = np.where(results["passed"], PASSED, FAILED)
    return outcomes


def _earlier_twins(outcomes: NDArray[np.int8], tests: pl.Series) -> pl.Series:
    """For each test that has failed a program, the first earlier one with the same outcomes."""
    first_with: dict[bytes, str] = {}
    twins = []
    for test, column in zip(tests, outcomes.T, strict=True):
        first = first_with.setdefault(column.tobytes(), test)
        twins.append(first if first != test and FAILED in column else None)
    return pl.Series(twins, dtype=pl.String)


def _discrimination(results: pl.DataFrame, firsts: pl.DataFrame) -> pl.DataFrame:
    """Where a student has no other problem, the submission's other tests show their strength."""
    passed = pl.col("passed")
    rest = (passed.sum() - passed).over("submission") / (pl.len().over("submission") - 1)
    rows = results.join(firsts, on="submission")
    if rows["strength"].is_null().all():
        rows = rows.with_columns(strength=rest)
    correlation = pl.corr(passed.cast(pl.Float64), "strength").fill_nan(None)
    varied = pl.min_horizontal(passed.sum(), (~passed).sum()) >= FEWEST_EACH_WAY
    return (
        rows.drop_nulls("strength")
        .group_by("test")
        .agg(
            discrimination=correlation,
            misleading=varied & (correlation * (pl.len() - 1).sqrt() < -CONVINCING),
        )
    )


def _smallest_cover(fails: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The fewest tests (columns) such that each failing program (row) fails one of them."""
    wrong = np.unique(fails[fails.any(1)], axis=0)
    tests = fails.shape[1]
    costs = 1 + np.arange(tests) / tests**2  # of equally small sets, the one with earlier tests
    best = milp(
        costs,
        integrality=np.ones(tests, dtype=int),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(wrong.astype(float), lb=1),
        options={"time_limit": SOLVER_SECONDS},
    )
    return np.asarray(fails.any(0) if best.x is None else best.x > 0.5)
