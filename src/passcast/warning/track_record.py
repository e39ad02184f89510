"""The list of students, and its track record beside the plain count of problems solved."""

import math
from typing import Any, Literal

import numpy as np
import polars as pl

from passcast.warning.forecast import Cohort, RoundForecast, forecast

Ranking = Literal["forecast", "count"]

FEWEST_NAMED, MOST_NAMED = 0.1, 0.25
"""Between these shares of the class, the list names whoever is more likely than not to fall
behind. Students who have never submitted do not use up its places."""
CLEARLY = 2.0
"""In standard errors: by how much the count must have done better, to take the forecast's place."""
FEWEST_CASES = 5
"""A round in which fewer fell behind, or fewer kept up, is too small to judge the forecast by."""
MOST_RECORDED = 8

RECORD = {
    "assignment": pl.String(),
    **dict.fromkeys(["students", "fell_behind", "named", "hits"], pl.Int64()),
    **dict.fromkeys(["expected", "count_hits", "auc", "count_auc"], pl.Float64()),
    **dict.fromkeys(["expected_share", "share"], pl.Float64()),
}


def listed(cohort: Cohort, chances: RoundForecast) -> pl.DataFrame:
    """student, behind, share, attempting, count and silent, in the cohort's order."""
    return pl.DataFrame(
        {
            "student": pl.Series(cohort.rounds.students, dtype=pl.String),
            "behind": chances.behind.clip(0, 1),
            "share": chances.solve.mean(axis=1),
            "attempting": chances.attempt.mean(axis=1),
            "count": cohort.activity.count.astype(np.int64),
            "silent": ~cohort.activity.joined[:, -1],
        }
    )


def ranked(students: pl.DataFrame, by: Ranking) -> pl.DataFrame:
    """`listed` students in the order in which to offer help, with `named` and their `place`.

    Students who cannot be told apart share a place.
    """
    risk = -pl.col("behind").round(9)
    keys = [risk] if by == "forecast" else [pl.col("count"), risk]
    likely = pl.col("behind") > 0.5
    silent = students.select((likely & pl.col("silent")).sum()).item()
    fewest, most = (
        silent + math.ceil(share * (students.height - silent))
        for share in (FEWEST_NAMED, MOST_NAMED)
    )
    length = likely.sum().clip(fewest, most)
    # Students who share a place are named together. Unless they are likely, they must all fit.
    first, last = pl.min("position").over("place"), pl.max("position").over("place")
    return (
        students.sort(*keys, "student")
        .with_columns(place=pl.struct(keys).rle_id(), position=pl.int_range(pl.len()))
        .with_columns(named=(first < length) & (likely | (last < most)))
        .drop("position")
    )


def past_lists(cohort: Cohort, earlier: list[Cohort]) -> dict[str, pl.DataFrame]:
    """By round: the list as it would have been shown beforehand, beside what then happened.

    Each is `ranked`, and has `solved`, the share of the problems, and `fell_behind`.
    """
    activity, rounds = cohort.activity, cohort.rounds
    lists: dict[str, pl.DataFrame] = {}
    for index in range(max(activity.rounds - MOST_RECORDED, 1), activity.rounds):
        past = cohort.before(index)
        students = listed(past, forecast(past, rounds.problems[index], earlier)).with_columns(
            solved=activity.share[:, index], fell_behind=activity.behind[:, index]
        )
        if (students := students.filter(activity.expected[:, index])).height:
            lists[rounds.names[index]] = ranked(students, better_ranking(lists))
    return lists


def better_ranking(lists: dict[str, pl.DataFrame]) -> Ranking:
    """The forecast, unless the count's AUC was clearly higher on the past lists (DeLong's test)."""
    leads = [_lead_of_count(students) for students in lists.values()]
    total, variance = sum(lead for lead, _ in leads), sum(variance for _, variance in leads)
    return "count" if total > CLEARLY * math.sqrt(variance) else "forecast"


def scored(name: str, students: pl.DataFrame) -> dict[str, Any]:
    """One past list as a row of `RECORD`."""
    fell, named = pl.col("fell_behind"), pl.col("named")
    # Students with equal counts share the places that are left among them.
    above, equal = pl.col("count").rank("min") - 1, pl.len().over("count")
    named_by_count = ((named.sum().cast(pl.Float64) - above) / equal).clip(0, 1)
    return students.select(
        assignment=pl.lit(name),
        students=pl.len(),
        fell_behind=fell.sum(),
        named=named.sum(),
        hits=(named & fell).sum(),
        expected=pl.sum("behind"),
        count_hits=(named_by_count * fell).sum(),
        auc=_auc(pl.col("place")),
        count_auc=_auc(pl.col("count")),
        expected_share=pl.mean("share"),
        share=pl.mean("solved"),
    ).row(0, named=True)


def _auc(safety: pl.Expr) -> pl.Expr:
    return _rightly_ordered(safety).filter("fell_behind").mean().fill_nan(None)


def _rightly_ordered(safety: pl.Expr) -> pl.Expr:
    """For each student, the share of those with the other outcome who are on the right side."""
    fell = pl.col("fell_behind")
    others = pl.len() - pl.len().over(fell)
    below = (safety.rank() - safety.rank().over(fell)) / others
    return pl.when(fell).then(1 - below).otherwise(below)


def _lead_of_count(students: pl.DataFrame) -> tuple[float, float]:
    """The count's AUC less the forecast's, and its variance; 0 with too few cases."""
    lead = _rightly_ordered(pl.col("count")) - _rightly_ordered(-pl.col("behind").round(9))
    groups = (
        students.with_columns(lead=lead)
        .group_by("fell_behind")
        .agg(pl.mean("lead"), variance=pl.var("lead") / pl.len(), cases=pl.len())
        .filter(pl.col("cases") >= FEWEST_CASES)
    )
    return (groups["lead"][0], float(groups["variance"].sum())) if groups.height == 2 else (0, 0)
