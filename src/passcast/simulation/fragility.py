"""How a solution breaks: what the forecasts need of its simulated attempts."""

from typing import NamedTuple

import polars as pl


class Fragility(NamedTuple):
    failure_rates: dict[str, float]
    """For each test that some attempt fails: the chance that a failing attempt fails it."""
    severity: float | None
    """The mean share of the tests that a near miss fails. That is an attempt that fails some tests
    and passes others; None where there is none."""


def fragility(attempts: pl.DataFrame, tests: int) -> Fragility | None:
    """The summary of the attempts at a problem with so many tests. None if no attempt fails."""
    share, weight = pl.col("failed").list.len() / tests, pl.col("weight")
    failing = attempts.filter(share > 0)
    if failing.is_empty():
        return None
    by_test = failing.select("failed", weight / weight.sum()).explode("failed")
    rates = dict(by_test.group_by("failed", maintain_order=True).sum().rows())
    near_misses = failing.filter(share < 1)
    severity = near_misses.select(weight.dot(share) / weight.sum()).fill_nan(None).item()
    return Fragility(rates, severity)
