"""How well `failing_code` matches the first submissions that really fail."""

import polars as pl

from passcast.course import Course
from passcast.evaluation.code.behaviour import compared_outcomes
from passcast.evaluation.metrics import mean_over_students

SCORES = (
    "failing_code_given",
    "failing_code_tests_found",
    "classmate_tests_found",
    "failing_code_agreement",
    "classmate_agreement",
    "failing_code_gain",
    "failing_code_gain_low",
    "failing_code_gain_high",
)


def score_failures(course: Course, pairs: pl.DataFrame) -> dict[str, float | None]:
    """`SCORES` for a table of `program_pairs`; None where there is nothing to run.

    A program that fails every test finds every failed test, so the share found means something
    only beside the agreement. Both stand beside those of a random failing classmate.
    """
    scores: dict[str, float | None] = dict.fromkeys(SCORES)
    if "failing_code" not in pairs:
        return scores
    failing = pairs.join(course.steps.filter(~pl.col("passed")), on=["student", "step"], how="semi")
    given = failing.drop_nulls("failing_code").with_columns(forecast="failing_code")
    if failing.height:
        scores["failing_code_given"] = given.height / failing.height
    if given.is_empty() or (outcomes := compared_outcomes(course, given)) is None:
        return scores
    authors = given["student", "problem"][outcomes["program"]]
    rows = _with_classmates(course, outcomes.hstack(authors).drop_nulls("passed"))
    agrees = (pl.col("verdict") == "pass") == pl.col("passed")
    classmate_agrees = 1 - (pl.col("classmate_passes") - pl.col("passed")).abs()
    means = rows.select(
        failing_code_tests_found=agrees.filter(~pl.col("passed")).mean(),
        classmate_tests_found=classmate_agrees.filter(~pl.col("passed")).mean(),
        failing_code_agreement=agrees.mean(),
        classmate_agreement=classmate_agrees.mean(),
    )
    gain = mean_over_students(rows, agrees - classmate_agrees)
    return scores | means.row(0, named=True) | dict(zip(SCORES[-3:], gain, strict=True))


def _with_classmates(course: Course, outcomes: pl.DataFrame) -> pl.DataFrame:
    """Adds `classmate_passes`: how often the others' failing first submissions pass the test.

    Scoring this share gives the exact mean over every classmate who might be drawn.
    """
    failures = course.steps.filter(~pl.col("passed"), ~pl.col("revisit"))
    recorded = course.step_results.join(failures, on=["student", "step"], how="semi")
    item = ["problem", "test"]
    columns = ["student", *item, "passed"]
    everyone = pl.concat([recorded[columns], outcomes[columns]]).unique(
        ["student", *item], keep="first"
    )
    others = pl.len().over(item) - 1
    share = (pl.col("passed").sum().over(item) - pl.col("passed")) / others
    shares = everyone.select("student", *item, classmate_passes=share.fill_nan(None))
    return outcomes.join(shares, on=["student", *item], how="left")
