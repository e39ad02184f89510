"""What to rely on, in plain words: each thing that the page claims, judged by its own record."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from passcast.report.scores import FEWEST_STUDENTS, Backtest, orders_beyond_chance
from passcast.terms import Target, counted
from passcast.warning import EarlyWarning

Claim = Literal["list", "pass rate", "students", "tests"]
Reliance = Literal["rely", "rough", "guess", "unchecked"]

RELIABLE_ORDER, ROUGH_ORDER = 0.7, 0.6
"""The least AUC: the share of pairs that an order gets right. A coin gets half of them right."""
RELIABLE_MISS, ROUGH_MISS = 7, 15
"""The most points in 100 by which a forecast of the class's pass rate may have missed."""
RELIABLE_WIDTH = 0.2
"""Where the likely range is wider than this, a few small misses were luck."""


@dataclass(frozen=True)
class Advice:
    claim: Claim
    subject: str
    reliance: Reliance
    evidence: str


def what_to_rely_on(
    warning: EarlyWarning | None,
    backtests: list[Backtest],
    target: Target,
    own_miss: int | None,
    has_tests: bool = False,
) -> list[Advice]:
    """`own_miss` is by how many points the page's own pass rate missed, if that is known.

    `has_tests` is whether the page forecasts single tests.
    """
    advice = [_on_the_list(warning)] if warning else []
    advice.append(_on_the_pass_rate(backtests, own_miss))
    for backtest in backtests:
        where = f", on the {backtest.kind} problems" if len(backtests) > 1 else ""
        advice += _on_orders(backtest, target, where, has_tests)
    return advice


def _on_the_list(warning: EarlyWarning) -> Advice:
    subject = "The list of who may fall behind"
    if warning.standing == "unchecked":
        evidence = "There are too few earlier cases to judge it by, so read each student's reasons."
        return Advice("list", subject, "unchecked", evidence)
    totals = pl.sum("students", "fell_behind", "named", "hits"), pl.mean("auc")
    students, fell_behind, named, hits, auc = warning.judged.select(*totals).row(0)
    evidence = (
        f"Of the students that it named in this course, {hits / named:.0%} fell behind, against "
        f"{(fell_behind - hits) / max(students - named, 1):.0%} of the others. "
        f"It named {hits / fell_behind:.0%} of all who fell behind."
    )
    reliance = "guess" if warning.standing == "poor" else _reliance_of_order(auc)
    return Advice("list", subject, reliance, evidence)


def _on_the_pass_rate(backtests: list[Backtest], own_miss: int | None) -> Advice:
    """The worst miss counts, because errors in opposite directions cancel in an average."""
    subject = "The class's pass rate"
    rounds = [
        row
        for backtest in backtests
        if backtest.measures and backtest.measures["first"].ours["students"] >= FEWEST_STUDENTS
        for row in backtest.pass_rates.to_dicts()
    ]
    misses = [points_apart(row["forecast"], row["observed"]) for row in rounds]
    if not misses and own_miss is None:
        return Advice("pass rate", subject, "unchecked", "There is too little earlier work.")
    worst = max([*misses, own_miss or 0])
    evidence = f"It missed by up to {counted(worst, 'point')} in 100"
    on_one_problem = round(100 * max(backtest.problem_miss or 0 for backtest in backtests))
    if on_one_problem > worst:
        evidence += f", but on a single problem typically by {on_one_problem}"
    if ranges := sum(backtest.ranges for backtest in backtests):
        held = sum(backtest.ranges_held for backtest in backtests)
        tally = f"{held} of {counted(ranges, 'time')}"
        evidence += f". A problem's pass rate fell in its likely range {tally}"
    # A single hit on a new assignment may be luck, since each has a difficulty of its own.
    is_proven = len(misses) >= 1 + any(backtest.kind == "new" for backtest in backtests)
    if not is_proven:
        evidence += (
            ". It has been checked only once, and the next assignment may be unlike that one"
        )
    is_narrow = all(
        row["high"] - row["low"] <= RELIABLE_WIDTH for row in rounds if row["low"] is not None
    )
    if is_proven and worst <= RELIABLE_MISS and not is_narrow:
        evidence += ". The likely range is wide, so the next miss may well be larger"
    reliance: Reliance = "guess"
    if worst <= ROUGH_MISS:
        reliance = "rely" if worst <= RELIABLE_MISS and is_proven and is_narrow else "rough"
    return Advice("pass rate", subject, reliance, f"{evidence}.")


def _on_orders(backtest: Backtest, target: Target, where: str, has_tests: bool) -> Iterator[Advice]:
    will, did = ("pass first time", "passed") if target == "first" else ("solve it", "solved it")
    yield _on_an_order(
        "students",
        f"Which students are likelier to {will}{where}",
        backtest.measures[target].ours if backtest.measures else None,
        f"Where only one of two students {did}, it picked that one",
    )
    if backtest.test_order or has_tests:
        yield _on_an_order(
            "tests",
            f"Which test a student will fail{where}",
            backtest.test_order,
            "Where a program passed one test and failed another, it picked the failure",
        )


def _on_an_order(claim: Claim, subject: str, scores: dict[str, Any] | None, pick: str) -> Advice:
    if not scores or scores["students"] < FEWEST_STUDENTS or scores["within_item_auc"] is None:
        return Advice(claim, subject, "unchecked", "There is too little earlier work.")
    auc = scores["within_item_auc"]
    reliance = _reliance_of_order(auc) if orders_beyond_chance(scores) else "guess"
    if reliance == "rely" and scores["within_item_auc_low"] < ROUGH_ORDER:
        reliance = "rough"  # it rests on few cases
    evidence = f"{pick} {auc:.0%} of the time."
    if auc < ROUGH_ORDER:
        evidence += " That is about as good as a coin toss."
    elif reliance == "guess":
        evidence += " With so few cases, a coin toss might do as well."
    return Advice(claim, subject, reliance, evidence)


def points_apart(forecast: float, observed: float) -> int:
    """Of the two rates as the page rounds them."""
    return abs(round(100 * forecast) - round(100 * observed))


def _reliance_of_order(auc: float) -> Reliance:
    return "rely" if auc >= RELIABLE_ORDER else "rough" if auc >= ROUGH_ORDER else "guess"
