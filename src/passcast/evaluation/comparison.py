"""Several methods, side by side."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.evaluation.code import score_code
from passcast.evaluation.falling_behind import evaluate_warning
from passcast.evaluation.metrics import paired_difference, repeats_for_tests, score, score_groups
from passcast.evaluation.splits import Protocol, count_stand_ins
from passcast.evaluation.trials import forecast_folds
from passcast.grading import mention_ungraded
from passcast.methods import make_method, method_class
from passcast.progress import log
from passcast.terms import Horizon, Split, Target

BASELINE = "item-mean"


def evaluate(
    course: Course,
    methods: Iterable[str] = ("auto",),
    target: Target | Literal["behind"] = "first",
    split: Split = "student",
    horizon: Horizon = "step",
    folds: int = 5,
    holdout: float | None = None,
    *,
    code: bool = False,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    cache: Path | None = None,
    cluster: str | None = None,
) -> pl.DataFrame:
    """One row of scores per method, all on the same rows. The item mean always comes first.

    Each setting goes to the methods that have it; one that no method has is refused.
    The target `behind` scores the early warning instead; see `evaluate_warning`.
    """
    names = [methods] if isinstance(methods, str) else list(methods)
    mention_ungraded(course)
    if target == "behind":
        if names != ["auto"] or split != "student" or holdout or code or settings:
            raise UserError(
                "The target 'behind' scores the early warning, assignment by assignment. "
                "It takes no method, split, holdout, code or setting."
            )
        return evaluate_warning(course)
    protocol = Protocol(target, split, horizon, folds, holdout, seed)
    shares = _share_out([BASELINE, *names], target, code, settings or {})
    splits = protocol.make_folds(course)
    stand_ins = count_stand_ins(course, splits)
    rows: list[dict[str, Any]] = []
    for name, own in shares.items():
        forecasts = forecast_folds(splits, name, protocol, own, cache, cluster)
        if name == BASELINE:
            baseline = forecasts
        gain = paired_difference(forecasts, baseline)
        times = forecasts.unique("fold").select("fit_seconds", "forecast_seconds").sum()
        row = {
            "method": name,
            **score(forecasts),
            **dict(zip(("auc_gain", "auc_gain_low", "auc_gain_high"), gain, strict=True)),
            **times.row(0, named=True),
            "repeats_for_tests": repeats_for_tests(forecasts),
        }
        if stand_ins:
            row["stand_in_solutions"] = stand_ins
        if "code" in forecasts:
            row |= score_code(course, forecasts)
        if groups := score_groups(forecasts, course.students):
            row["groups"] = groups
        rows.append(row)
        log.info("Scored %s", name)
    return pl.DataFrame(rows, infer_schema_length=None)


def _share_out(
    names: list[str], target: Target, code: bool, settings: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each method's own settings, checked before any long fit begins."""
    shares = {}
    for name in names:
        kind = method_class(name)
        own = {key: settings[key] for key in settings if key in kind.config_class.model_fields}
        shares[name] = own | ({"code": True} if code and kind.writes_code else {})
        make_method(name, target, shares[name])
    if unknown := set(settings).difference(*shares.values()):
        raise UserError(f"None of these methods has the setting: {', '.join(sorted(unknown))}.")
    if code and not any(share.get("code") for share in shares.values()):
        raise UserError("None of these methods forecasts code; leave out --code.")
    return shares
