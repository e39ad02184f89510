"""Which tests fail, given that the submission does."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.course.ids import rows_of
from passcast.logistic import logit
from passcast.methods.auto.arrays import Floats, with_default_row
from passcast.methods.auto.config import AutoConfig
from passcast.methods.auto.examples import TrainingExamples
from passcast.methods.auto.ridge import Scaler, fit_ridge, linear
from passcast.methods.auto.traits import traits_of_tests

MOST_ROWS = 400_000
"""The regression is fitted to a sample of this many pairs of an example and a test."""
COUNTS = ("runs", "failures", "severities")
RATE_RANGE = (0.01, 0.99)


def keys_of_tests(table: pl.DataFrame) -> pl.Series:
    return table["problem"] + "\n" + table["test"]


@dataclass(frozen=True)
class SimulatedTerms:
    """What simulated attempts say of each test. It fades as real results are counted."""

    severity: Floats
    """In the place of the mean severity."""
    log_odds: Floats
    """Added to the test's own."""
    trait_share: Floats
    """How much its traits still count."""


@dataclass(frozen=True)
class PerTestModel:
    """Tests fail together, so P(test fails) = P(submission fails) P(test fails | submission fails).

    The second factor is learned from failing submissions alone:

        sigmoid(logit(the test's shrunk failure rate) + ridge(the test) + ridge(the query))

    The query's features describe the student and the problem, and are the same for all its tests.
    A submission's severity is the share of its tests that it fails. A new test has no counts, so it
    starts from the mean severity, and its traits move it from there. So do `SimulatedTerms`.
    """

    tests: list[str]
    counts: Floats
    """test, `COUNTS`: the failing submissions that ran it, those that failed it, and the sum of
    their severities. The last row is for an unknown test."""
    mean_severity: float
    prior_failures: float
    trait_names: list[str]
    scaler: Scaler
    test_slopes: Floats
    """The coefficients of the test's standardised features."""
    query_coefficients: Floats
    """Those of the query's standardised features, and the intercept."""

    @staticmethod
    def fit(course: Course, examples: TrainingExamples, config: AutoConfig) -> "PerTestModel":
        """The examples' features must be standardised already."""
        failing = course.steps.select(
            "student", "step", row=pl.int_range(pl.len()), severity=1 - pl.col("credit")
        ).filter(~course.steps["passed"])
        mean_severity = (float(failing["severity"].sum()) + 0.5) / (failing.height + 1)
        results = course.step_results.join(failing, on=["student", "step"], maintain_order="left")
        tests = keys_of_tests(course.tests)
        test, failed = rows_of(keys_of_tests(results), tests), ~results["passed"].to_numpy()

        # A step that is no example belongs to a further fold, whose counts every example may use.
        fold_of_step = np.full(course.steps.height, config.profile_folds)
        fold_of_step[examples.row] = examples.fold
        fold = fold_of_step[results["row"].to_numpy()]
        counts_by_fold = np.zeros((config.profile_folds + 1, tests.len() + 1, len(COUNTS)))
        observed = np.column_stack([np.ones(len(test)), failed, results["severity"]])
        np.add.at(counts_by_fold, (fold, test), observed)
        counts = counts_by_fold.sum(axis=0)

        pairs = _pairs(examples, results, config.seed)
        example, result = pairs["example"].to_numpy(), pairs["result"].to_numpy()
        out_of_fold = (counts - counts_by_fold)[fold[result], test[result]]
        out_of_fold[examples.is_new[example]] = 0
        traits = traits_of_tests(course)
        log_odds, of_tests = _test_features(
            out_of_fold, traits.to_numpy()[test[result]], mean_severity, config.test_prior_failures
        )
        scaler = Scaler.fit(of_tests)
        of_tests = scaler.standardise(of_tests).astype(np.float32)
        share = np.minimum(1, config.observations_per_submission / pairs["tests_run"].to_numpy())
        widths = [of_tests.shape[1], examples.features.shape[1]]
        coefficients = fit_ridge(
            features=np.hstack([of_tests, examples.features[example]]),
            offset=log_odds,
            labels=failed[result].astype(float),
            weights=examples.weight[example] * share,
            penalty=np.repeat([config.test_trait_penalty, config.test_student_penalty], widths),
        )
        test_slopes, query_coefficients = np.split(coefficients, [of_tests.shape[1]])
        return PerTestModel(
            tests=tests.to_list(),
            counts=counts,
            mean_severity=mean_severity,
            prior_failures=config.test_prior_failures,
            trait_names=traits.columns,
            scaler=scaler,
            test_slopes=test_slopes,
            query_coefficients=query_coefficients,
        )

    def test_log_odds(self, course: Course, simulated: SimulatedTerms) -> Floats:
        """The test's own terms in the log odds that a failing submission fails it.

        There is an entry for each row of `Course.tests`, and a last one for a test not listed.
        """
        rows = rows_of(keys_of_tests(course.tests), pl.Series(self.tests, dtype=pl.String))
        counts = self.counts[np.append(rows, len(self.tests))]
        traits = with_default_row(traits_of_tests(course).select(self.trait_names).to_numpy())
        traits *= simulated.trait_share[:, None]
        log_odds, features = _test_features(counts, traits, simulated.severity, self.prior_failures)
        shrinkage = _shrinkage(counts[:, COUNTS.index("runs")], self.prior_failures)
        log_odds += shrinkage * simulated.log_odds
        return log_odds + self.scaler.standardise(features) @ self.test_slopes

    def query_log_odds(self, features: Floats) -> Floats:
        """The query's term in those log odds, from its standardised features."""
        return linear(features, self.query_coefficients)


def _pairs(examples: TrainingExamples, results: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Each example with each result of its step: example, result and tests_run."""
    of_steps = results.select("row", result=pl.int_range(pl.len()), tests_run=pl.len().over("row"))
    pairs = (
        pl.DataFrame({"row": examples.row})
        .with_row_index("example")
        .join(of_steps, on="row", maintain_order="left_right")
    )
    return pairs.sample(min(pairs.height, MOST_ROWS), seed=seed)


def _test_features(
    counts: Floats, traits: Floats, mean_severity: float | Floats, prior_failures: float
) -> tuple[Floats, Floats]:
    """The log odds of each test's shrunk failure rate, and its features.

    The rate is shrunk towards the severity of its problem's failures, and that towards the mean
    severity. Traits are scaled by the shrinkage, so they matter only while the counts are small.
    """
    runs, failures, severities = counts.T
    shrinkage = _shrinkage(runs, prior_failures)
    severity = (severities + prior_failures * mean_severity) / (runs + prior_failures)
    rate = (failures + prior_failures * severity) / (runs + prior_failures)
    log_odds, severity_log_odds = logit(rate.clip(*RATE_RANGE)), logit(severity.clip(*RATE_RANGE))
    features = [log_odds, severity_log_odds, shrinkage, traits * shrinkage[:, None]]
    return log_odds, np.column_stack(features)


def _shrinkage(runs: Floats, prior_failures: float) -> Floats:
    return prior_failures / (runs + prior_failures)
