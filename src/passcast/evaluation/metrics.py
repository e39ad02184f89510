"""Scores for a table of forecasts, with intervals that resample students.

A table of forecasts has student, problem, test, passed and probability, and may have fold.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RESAMPLES = 200
CALIBRATION_BINS = 10
SMALLEST_GROUP = 10
"""Groups with fewer students are not shown, since their figures would point at people."""


class Estimate(NamedTuple):
    """A figure and its 95% interval; None where it is undefined, as AUC is without a failure."""

    value: float | None
    low: float | None
    high: float | None


class _Concordance:
    """The share of pass-fail pairs within a group that are ranked rightly; a tie counts half."""

    def __init__(self, rows: pl.DataFrame, groups: list[str]) -> None:
        # A tie is the rows of one group with one probability. Ties are numbered in that order.
        group = rows.select(pl.struct(pl.lit(0), *groups).rank("dense")).to_series().to_numpy() - 1
        rank = rows["probability"].rank("dense").to_numpy().astype(np.int64)
        ranks = len(rank) + 1
        ties, self.tie = np.unique(group.astype(np.int64) * ranks + rank, return_inverse=True)
        self.group = ties // ranks
        self.passed = rows["passed"].to_numpy()

    def __call__(self, weights: Floats) -> float:
        passes = np.bincount(self.tie, weights * self.passed)
        failures = np.bincount(self.tie, weights) - passes
        group_failures = np.bincount(self.group, failures)
        in_earlier_groups = (group_failures.cumsum() - group_failures)[self.group]
        beaten = failures.cumsum() - failures / 2 - in_earlier_groups
        pairs = (np.bincount(self.group, passes) * group_failures).sum()
        return _ratio((passes * beaten).sum(), pairs)


class _Rows:
    """Rows made ready for scoring under many weightings."""

    def __init__(self, rows: pl.DataFrame, students: pl.Series) -> None:
        self.rows = rows
        self.student = students.search_sorted(rows["student"]).to_numpy()
        self.passed = rows["passed"].to_numpy()
        self.probability = rows["probability"].to_numpy()
        self.says_pass = self.probability >= 0.5

    @cached_property
    def auc(self) -> _Concordance:
        return _Concordance(self.rows, [])

    @cached_property
    def within_item_auc(self) -> _Concordance:
        # Pairs stay within a fold: across folds, two fits' views of one item would be compared.
        return _Concordance(self.rows, [c for c in ("problem", "test", "fold") if c in self.rows])

    @cached_property
    def _losses(self) -> Floats:
        likelihood = np.where(self.passed, self.probability, 1 - self.probability)
        return np.asarray(-np.log(likelihood.clip(1e-7)))

    @cached_property
    def _bins(self) -> NDArray[np.intp]:
        return _equal_count_bins(self.probability)

    def log_loss(self, weights: Floats) -> float:
        return _ratio((weights * self._losses).sum(), weights.sum())

    def calibration_error(self, weights: Floats) -> float:
        gaps = np.bincount(self._bins, weights * (self.probability - self.passed))
        return _ratio(np.abs(gaps).sum(), weights.sum())

    def accuracy(self, weights: Floats) -> float:
        return _ratio((weights * (self.says_pass == self.passed)).sum(), weights.sum())

    def f1(self, weights: Floats) -> float:
        claimed = weights * self.says_pass
        return _ratio(2 * (claimed * self.passed).sum(), (claimed + weights * self.passed).sum())


METRICS = ("auc", "within_item_auc", "log_loss", "calibration_error", "accuracy", "f1")
PROBLEM_METRICS = ("problem_auc", "problem_within_item_auc", "problem_log_loss")


def score(forecasts: pl.DataFrame, resamples: int = RESAMPLES) -> dict[str, Any]:
    """Each metric, with its interval under NAME_low and NAME_high.

    The plain metrics are per test where the table has tests. Those that start with `problem_`
    are for problems as a whole.
    """
    samples = metric_samples(forecasts, METRICS + PROBLEM_METRICS, resamples)
    scores: dict[str, Any] = {
        "students": forecasts["student"].n_unique(),
        "rows": finest_rows(forecasts).height,
    }
    for name, values in samples.items():
        scores[name], scores[f"{name}_low"], scores[f"{name}_high"] = estimate(values)
    return scores


def paired_difference(
    forecasts: pl.DataFrame, others: pl.DataFrame, metric: str = "auc", resamples: int = RESAMPLES
) -> Estimate:
    """The metric of `forecasts` less that of `others`, on the same rows and resamples."""
    key = ["student", "problem", "test", "passed"]
    if not forecasts.select(key).sort(key).equals(others.select(key).sort(key)):
        raise ValueError("a paired difference needs the same rows in both tables")
    ours, theirs = (
        metric_samples(table, (metric,), resamples)[metric] for table in (forecasts, others)
    )
    return estimate(ours - theirs)


def score_groups(forecasts: pl.DataFrame, students: pl.DataFrame) -> list[dict[str, Any]]:
    """`score` for each `group` of the students table that is large enough to be anonymous."""
    grouped = forecasts.join(students.select("student", "group").drop_nulls(), on="student")
    return [
        {"group": group, **score(rows)}
        for (group,), rows in grouped.sort("group").group_by("group", maintain_order=True)
        if rows["student"].n_unique() >= SMALLEST_GROUP
    ]


def calibration_bins(forecasts: pl.DataFrame) -> pl.DataFrame:
    """The mean forecast, the observed pass rate and the rows in each bin of calibration error."""
    rows = finest_rows(forecasts)
    return (
        rows.with_columns(bin=_equal_count_bins(rows["probability"].to_numpy()))
        .group_by("bin")
        .agg(forecast=pl.col("probability").mean(), observed=pl.col("passed").mean(), rows=pl.len())
        .sort("bin")
        .drop("bin")
    )


def repeats_for_tests(forecasts: pl.DataFrame) -> bool:
    """Whether there are tests, and each has the probability of its step as a whole."""
    is_alike = pl.col("probability").n_unique().over("student", "step") == 1
    return bool(forecasts.select(pl.col("test").is_not_null().any() & is_alike.all()).item())


def finest_rows(forecasts: pl.DataFrame) -> pl.DataFrame:
    """The rows of the plain metrics: those of tests, or else those of whole problems."""
    per_test = forecasts.filter(pl.col("test").is_not_null())
    return per_test if per_test.height else forecasts


def _equal_count_bins(probability: Floats) -> NDArray[np.intp]:
    """Equal forecasts share a bin, so the order of the rows cannot matter."""
    edges = np.quantile(probability, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS)
    return np.searchsorted(edges, probability, side="right")


def metric_samples(
    forecasts: pl.DataFrame, metrics: tuple[str, ...], resamples: int = RESAMPLES
) -> dict[str, Floats]:
    """Each metric on the rows as they are, and then on each resample."""
    students = forecasts["student"].unique().sort()
    finest = _Rows(finest_rows(forecasts), students)
    whole_rows = forecasts.filter(pl.col("test").is_null())
    whole = _Rows(whole_rows, students) if 0 < whole_rows.height < forecasts.height else finest
    asked = {
        name: (whole if name in PROBLEM_METRICS else finest, name.removeprefix("problem_"))
        for name in metrics
    }
    values: dict[tuple[_Rows, str], list[float]] = {key: [] for key in asked.values()}
    for counts in student_counts(students.len(), resamples):
        weights = {rows: counts[rows.student] for rows in {finest, whole}}
        for (rows, name), found in values.items():
            metric: Callable[[Floats], float] = getattr(rows, name)
            found.append(metric(weights[rows]))
    samples = {name: np.array(values[key]) for name, key in asked.items()}
    if len(errors := samples.get("calibration_error", np.empty(0))) > 1:
        # Resampling adds noise, which can only inflate this error: centre the interval on it.
        errors[1:] = (errors[1:] - np.median(errors[1:]) + errors[0]).clip(0)
    return samples


def mean_over_students(rows: pl.DataFrame, value: pl.Expr) -> Estimate:
    """The mean of a value over the rows that have one, with an interval that resamples students."""
    totals = rows.group_by("student").agg(sum=value.sum(), count=value.count()).sort("student")
    sums, counts = totals["sum"].to_numpy(), totals["count"].to_numpy()
    resamples = student_counts(totals.height, RESAMPLES)
    return estimate(np.array([_ratio(times @ sums, times @ counts) for times in resamples]))


def student_counts(students: int, resamples: int) -> Iterator[Floats]:
    """How often each student counts: once, and then as in each resample."""
    yield np.ones(students)
    random = np.random.default_rng(0)
    for _ in range(resamples if students > 1 else 0):
        drawn = random.integers(students, size=students)
        yield np.bincount(drawn, minlength=students).astype(float)


def estimate(samples: Floats) -> Estimate:
    """From a figure and then its resamples, as `metric_samples` gives them."""
    if np.isnan(samples[0]):
        return Estimate(None, None, None)
    resampled = samples[1:][~np.isnan(samples[1:])]
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist() if len(resampled) else (None, None)
    return Estimate(float(samples[0]), low, high)


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else float("nan")
