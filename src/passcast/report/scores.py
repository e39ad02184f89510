"""How a backtest's forecasts compare with what happened, and with the item mean.

The item mean gives every student the average pass rate of the problem or test.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from passcast.evaluation import calibration_bins, paired_difference, score, score_groups
from passcast.report.models import IS_WHOLE
from passcast.terms import Target

Familiarity = Literal["seen", "new"]
"""Whether `backtest.FEWEST_TAKERS` students had tried a problem before it was forecast."""
Conclusion = Literal["better", "ranks", "thin"]
"""`ranks`: it orders students beyond chance. `better`: its chances beat the item mean too.
`thin`: the evidence shows neither."""

FEWEST_STUDENTS = 10
"""A backtest on fewer proves nothing."""
TOP_SHARE = 0.2
"""The top of the list: the share of students, with the lowest chances, who get help first."""


@dataclass(frozen=True)
class Measure:
    """One kind of forecast, scored beside the item mean on the same rows."""

    ours: dict[str, Any]
    """See `evaluation.score`."""
    item_mean: dict[str, Any]
    more_accurate: bool
    """Whether the log loss is lower, beyond chance."""
    calibration: pl.DataFrame


@dataclass(frozen=True)
class Backtest:
    kind: Familiarity
    problems: int
    """How many of the report's problems are of this kind."""
    refitted: str | None
    """The method that each round fitted afresh; None if the given model itself was scored."""
    conclusion: Conclusion = "thin"
    measures: dict[str, Measure] = field(default_factory=dict)
    """Under `first`, `solved` and `tests`; empty where there was no past to forecast."""
    pass_rates: pl.DataFrame = field(default_factory=pl.DataFrame)
    """For each `label` of a round: the `forecast` and `observed` rates, over so many `rows`.
    `low` and `high` are the forecast's range, unless several rounds share the label."""
    ranges: int = 0
    """How many ranges the rounds gave for a single problem's pass rate."""
    ranges_held: int = 0
    """How many of those held the real rate."""
    problem_miss: float | None = None
    """How far a single problem's pass rate lay from its forecast, on average."""
    top_failed: float | None = None
    """The failure rate of the fifth of students with the lowest chances."""
    rest_failed: float | None = None
    test_order: dict[str, Any] | None = None
    """`score`, where only the tests of one submission are compared with each other."""
    groups: pl.DataFrame = field(default_factory=pl.DataFrame)
    """See `evaluation.score_groups`."""

    @property
    def figures(self) -> pl.DataFrame:
        """The scores of `measures` as one table."""
        return pl.DataFrame(
            {"forecast": name, "by": by, **scores}
            for name, measure in self.measures.items()
            for by, scores in (("passcast", measure.ours), ("item mean", measure.item_mean))
        )

    @property
    def verdict(self) -> Conclusion:
        """The public name of `conclusion`. Inside passcast, only submissions have verdicts."""
        return self.conclusion


def score_rounds(
    kind: Familiarity,
    problems: int,
    refitted: str | None,
    rounds: list[pl.DataFrame],
    target: Target,
    students: pl.DataFrame,
) -> Backtest:
    """Each round is a table of forecasts beside their outcomes, as `backtest.py` makes them.

    `probability` forecasts `passed`, and `solving` forecasts `solved`. The item mean's forecasts
    of the same are `baseline_probability` and `baseline_solving`. The class's `pass_rate` on the
    row's problem has the range `low` to `high`, and on all of them `round_low` to `round_high`.
    """
    if not rounds:
        return Backtest(kind, problems, refitted)
    numbered = [table.with_columns(fold=fold) for fold, table in enumerate(rounds)]
    rows = pl.concat(numbered, how="diagonal")
    wholes, tests = rows.filter(IS_WHOLE), rows.filter(~IS_WHOLE)
    solving = wholes.with_columns(
        probability="solving", baseline_probability="baseline_solving", passed="solved"
    )
    tables = {"first": wholes, "solved": solving, "tests": tests}
    measures = {name: _measure(table) for name, table in tables.items() if table.height}
    top_failed, rest_failed = _failure_rates(tables[target])
    by_problem = _pass_rates(wholes, "label", "problem")
    miss = (pl.col("forecast") - pl.col("observed")).abs()
    held = wholes.group_by("fold", "problem").agg(
        pl.mean("passed").is_between(pl.first("low"), pl.first("high"))
    )["passed"]
    return Backtest(
        kind=kind,
        problems=problems,
        refitted=refitted,
        conclusion=_conclusion(measures[target]),
        measures=measures,
        pass_rates=_pass_rates(wholes, "label"),
        ranges=held.len(),
        ranges_held=int(held.sum()),
        problem_miss=by_problem.select(miss.dot("rows") / pl.sum("rows")).item(),
        top_failed=top_failed,
        rest_failed=rest_failed,
        # With each student as an item, the within-item AUC compares one submission's tests.
        test_order=score(tests.with_columns(test="student")) if tests.height else None,
        groups=pl.DataFrame(score_groups(rows, students)),
    )


def orders_beyond_chance(scores: dict[str, Any]) -> bool:
    return bool(
        scores["students"] >= FEWEST_STUDENTS and (scores["within_item_auc_low"] or 0) > 0.5
    )


def _conclusion(measure: Measure) -> Conclusion:
    if not orders_beyond_chance(measure.ours):
        return "thin"
    return "better" if measure.more_accurate else "ranks"


def _measure(rows: pl.DataFrame) -> Measure:
    means = rows.with_columns(probability="baseline_probability")
    worst = paired_difference(rows, means, "log_loss").high
    more_accurate = (
        rows["student"].n_unique() >= FEWEST_STUDENTS and worst is not None and worst < 0
    )
    return Measure(score(rows), score(means, resamples=0), more_accurate, calibration_bins(rows))


def _pass_rates(wholes: pl.DataFrame, *key: str) -> pl.DataFrame:
    of_one_round = pl.when(pl.n_unique("fold") == 1)
    return wholes.group_by(key, maintain_order=True).agg(
        forecast=pl.mean("pass_rate"),
        observed=pl.mean("passed"),
        rows=pl.len(),
        low=of_one_round.then(pl.first("round_low")),
        high=of_one_round.then(pl.first("round_high")),
    )


def _failure_rates(wholes: pl.DataFrame) -> tuple[float | None, float | None]:
    """Of the students with the lowest mean chances in each round, and of the others."""
    chance, failed = pl.col("mean_chance"), ~pl.col("passed")
    is_top = chance <= chance.quantile(TOP_SHARE).over("fold")
    top, rest = (
        wholes.with_columns(mean_chance=pl.mean("probability").over("fold", "student"))
        .select(top=failed.filter(is_top).mean(), rest=failed.filter(~is_top).mean())
        .row(0)
    )
    return top, rest
