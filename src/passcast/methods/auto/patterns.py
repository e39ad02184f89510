"""Which tests fail, given that the submission does.

Tests fail together, so P(test fails) = P(submission fails) P(test fails | submission fails),
and the second factor is learned from failing submissions alone.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.methods.auto.arrays import Floats, logit, positions
from passcast.methods.auto.learners import Scaler, fit_ridge, linear
from passcast.methods.auto.rehearsal import FOLDS, Examples

KIND_PENALTY, STUDENT_PENALTY = 50.0, 3000.0
PRIOR_FAILURES = 5.0
TESTS_WORTH = 3.0
"""How many independent observations one submission's tests are taken to be."""
MOST_ROWS = 400_000


def test_keys(table: pl.DataFrame) -> pl.Series:
    return table["problem"] + "\n" + table["test"]


def kinds_of_test(course: Course) -> Floats:
    """test, kind: how each test differs from its problem's others. Last: a test not listed."""
    given, expected = pl.col("input"), pl.col("expected").str.strip_chars().str.to_lowercase()
    values = given.str.extract_all(r"-?\w+")
    numbers = given.str.extract_all(r"-?\d+").list.eval(pl.element().cast(pl.Float64))
    kinds = course.tests.select(
        "problem",
        hidden=pl.col("hidden"),
        place=(pl.int_range(pl.len()) / pl.len()).over("problem"),
        opens=(pl.int_range(pl.len()) == 0).over("problem"),
        length=given.str.len_chars().log1p(),
        empty=given.str.contains(r"""^\s*$|""|''|\[\s*\]\s*(,|$)|\{\s*\}"""),
        negative=numbers.list.min() < 0,
        zero=numbers.list.contains(0.0),
        repeats=1 - values.list.n_unique() / values.list.len().clip(1),
        unsorted=numbers != numbers.list.sort(),
        affirms=expected == "true",
        expects_nothing=expected.is_in(["false", "0", "", '""', "''", "[]", "none", "null"]),
        usual_answer=pl.len().over("problem", expected) / pl.len().over("problem"),
        long_answer=expected.str.len_chars().log1p(),
    ).with_columns(pl.exclude("problem").cast(pl.Float64))
    centred = kinds.select(pl.exclude("problem") - pl.exclude("problem").mean().over("problem"))
    return np.pad(centred.fill_null(0).to_numpy(), ((0, 1), (0, 0)))


@dataclass(frozen=True)
class PatternModel:
    tests: list[str]
    tallies: Floats
    """Per test, and last for an unknown one: the failing submissions that ran it, those that
    failed it, and the sum of their severities."""
    severity: float
    """The share of its tests that a failing submission fails, on average."""
    scaler: Scaler
    ridge: Floats

    @staticmethod
    def fit(course: Course, examples: Examples, seed: int) -> "PatternModel":
        """The examples' features must be standardised already."""
        failing = course.steps.select(
            "student", "step", row=pl.int_range(pl.len()), severity=1 - pl.col("credit")
        ).filter(~course.steps["passed"])
        results = course.step_results.join(failing, on=["student", "step"], maintain_order="left")
        tests = test_keys(course.tests)
        test, failed = positions(test_keys(results), tests), ~results["passed"].to_numpy()
        fold_of_step = np.full(course.steps.height, FOLDS)
        fold_of_step[examples.row] = examples.fold
        fold = fold_of_step[results["row"].to_numpy()]
        by_fold = np.zeros((FOLDS + 1, tests.len() + 1, 3))
        counts = np.column_stack([np.ones(len(test)), failed, results["severity"]])
        np.add.at(by_fold, (fold, test), counts)
        tallies = by_fold.sum(axis=0)
        severity = (float(failing["severity"].sum()) + 0.5) / (failing.height + 1)

        pairs = (
            pl.DataFrame({"row": examples.row})
            .with_row_index("example")
            .join(
                results.select("row", result=pl.int_range(pl.len()), siblings=pl.len().over("row")),
                on="row",
                maintain_order="left_right",
            )
        )
        pairs = pairs.sample(min(pairs.height, MOST_ROWS), seed=seed)
        example, result = pairs["example"].to_numpy(), pairs["result"].to_numpy()
        of_others = (tallies - by_fold)[fold[result], test[result]] * ~examples.untried[
            example, None
        ]
        offset, facts = _describe(of_others, kinds_of_test(course)[test[result]], severity)
        scaler = Scaler.fit(facts)
        ridge = fit_ridge(
            np.hstack([scaler(facts).astype(np.float32), examples.features[example]]),
            offset,
            failed[result] * 1.0,
            examples.weight[example] * np.minimum(1, TESTS_WORTH / pairs["siblings"].to_numpy()),
            np.repeat(
                [KIND_PENALTY, STUDENT_PENALTY], [facts.shape[1], examples.features.shape[1]]
            ),
        )
        return PatternModel(tests.to_list(), tallies, severity, scaler, ridge)

    def of_tests(self, course: Course) -> Floats:
        """The log odds of failing for each row of `Course.tests`, and last for one not listed."""
        known = positions(test_keys(course.tests), pl.Series(self.tests, dtype=pl.String))
        tallies = self.tallies[np.append(known, -1)]
        offset, facts = _describe(tallies, kinds_of_test(course), self.severity)
        return offset + self.scaler(facts) @ self.ridge[: facts.shape[1]]

    def of_students(self, features: Floats) -> Floats:
        """What each question's standardised features add to those log odds."""
        return linear(features, self.ridge[len(self.scaler.centre) :])


def _describe(tallies: Floats, kinds: Floats, severity: float) -> tuple[Floats, Floats]:
    """The log odds that the tallies give, and more facts. Kinds matter while a tally is thin."""
    runs, failures, severities = tallies.T
    doubt = PRIOR_FAILURES / (runs + PRIOR_FAILURES)
    usual = (severities + PRIOR_FAILURES * severity) / (runs + PRIOR_FAILURES)
    own = (failures + PRIOR_FAILURES * usual) / (runs + PRIOR_FAILURES)
    odds, usual_odds = logit(np.array([own, usual]).clip(0.01, 0.99))
    return odds, np.column_stack([odds, usual_odds, doubt, kinds * doubt[:, None]])
