"""Whether forecast programs compile, and fail the tests that the real ones fail."""

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import run_programs
from passcast.progress import log

_AGREES = (pl.col("verdict") == "pass") == pl.col("passed")
SCORES = {
    "compiles": (pl.col("verdict") != "compile_error").filter(
        pl.col("program").is_first_distinct()
    ),
    "test_agreement": _AGREES,
    "failing_test_agreement": _AGREES.filter(~pl.col("passed").all().over("program")),
    "failed_tests_found": _AGREES.filter(~pl.col("passed")),
}
"""Each is the mean of these values, over a table with a row for each forecast and test."""


def score_behaviour(course: Course, pairs: pl.DataFrame) -> dict[str, float | None]:
    """`SCORES` for a table of `program_pairs`; None where the programs cannot be run."""
    outcomes = compared_outcomes(course, pairs)
    if outcomes is None:
        return dict.fromkeys(SCORES)
    return outcomes.select(**{name: v.mean() for name, v in SCORES.items()}).row(0, named=True)


def compared_outcomes(course: Course, pairs: pl.DataFrame) -> pl.DataFrame | None:
    """program (a row of `pairs`), test, the forecast's verdict, and whether the real one passed.

    None if the programs cannot be run.
    """
    pairs = pairs.with_columns(program=pl.int_range(pl.len()))
    try:
        return _run(course, pairs, "forecast").join(
            _real_outcomes(course, pairs), on=["program", "test"], how="left"
        )
    except UserError as error:
        log.warning("The forecast programs were not run: %s", error)
        return None


def _real_outcomes(course: Course, pairs: pl.DataFrame) -> pl.DataFrame:
    """The recorded results of the real programs; those without any are run."""
    recorded = pairs.join(course.step_results, on=["student", "step"])
    rest = _run(course, pairs.join(recorded, on="program", how="anti"), "code")
    return pl.concat(
        table.select("program", "test", passed=pl.col("verdict") == "pass")
        for table in (recorded, rest)
    )


def _run(course: Course, pairs: pl.DataFrame, column: str) -> pl.DataFrame:
    results = run_programs(course, pairs.select("problem", "language", code=column))
    pair = pairs[results["program"]]
    is_blank = pair[column].str.strip_chars() == ""  # which some compilers accept
    verdict = pl.when(is_blank).then(pl.lit("compile_error")).otherwise("verdict")
    return results.select("test", program=pair["program"], verdict=verdict)
