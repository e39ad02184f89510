"""Giving a published method the inputs and outputs that `auto` has."""

import polars as pl

from passcast.course import Course
from passcast.evaluation.metrics import repeats_for_tests
from passcast.methods import method_class
from passcast.methods.item_tables import IS_TEST, ITEM, overall_rates, with_item_columns

STEP = ["student", "step"]
PRIOR_WEIGHT = 2
"""How many imagined submissions hold a test's rate near that of all tests."""


def equal_inputs(method: str) -> dict[str, bool]:
    """The settings that make the method read all that it can."""
    has_setting = "extra_inputs" in method_class(method).config_class.model_fields
    return {"extra_inputs": True} if has_setting else {}


def with_test_forecasts(forecasts: pl.DataFrame, training: Course) -> pl.DataFrame:
    """Forecasts that repeat a problem's probability for its tests, made to tell tests apart.

    P(test fails) = P(submission fails) P(test fails | submission fails). The last factor is the
    test's rate among the failing submissions of the training course. Forecasts that already
    differ between tests are returned as they are.
    """
    if not repeats_for_tests(forecasts):
        return forecasts
    failing = training.outcomes("first").filter(IS_TEST & ~pl.col("passed").all().over(STEP))
    overall = 1 - overall_rates(failing)[1]
    failures = (~pl.col("passed")).sum() + PRIOR_WEIGHT * overall
    rates = failing.group_by(ITEM).agg(rate=failures / (pl.len() + PRIOR_WEIGHT))
    chance = 1 - (1 - pl.col("probability")) * pl.col("rate").fill_null(overall)
    return (
        with_item_columns(forecasts, rates)
        .with_columns(probability=pl.when(IS_TEST).then(chance).otherwise("probability"))
        .drop("rate")
    )
