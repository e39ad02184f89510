"""Fitting one method on each fold, and forecasting the rows that the fold hides."""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from passcast.course import Course, write_table
from passcast.evaluation.splits import Fold, Protocol
from passcast.methods import fit, make_method
from passcast.progress import track
from passcast.workers import spread


@dataclass(frozen=True)
class Trial:
    fold: Fold
    method: str
    protocol: Protocol
    settings: Mapping[str, Any]


def run_trial(trial: Trial) -> pl.DataFrame:
    fold = trial.fold
    started = time.perf_counter()
    model = fit(
        fold.train, trial.method, trial.protocol.target, settings=trial.settings, grade=False
    )
    fitted = time.perf_counter()
    forecasts = model.forecast(fold.history, fold.rows, code=model.holds_code)
    return forecasts.with_columns(
        fit_seconds=fitted - started, forecast_seconds=time.perf_counter() - fitted
    )


def held_out_forecasts(
    course: Course,
    method: str,
    protocol: Protocol,
    settings: Mapping[str, Any] | None = None,
    *,
    cache: Path | None = None,
    cluster: str | None = None,
) -> pl.DataFrame:
    """Every scored row with its `probability`, its `fold` and that fold's times.

    `cache` is a folder that keeps each finished fold under a digest of the course, the protocol,
    the method and its settings. It does not notice a change to the method's source.
    """
    settings = {"seed": protocol.seed, **(settings or {})}
    config = make_method(method, protocol.target, settings).config
    trials = [Trial(fold, method, protocol, settings) for fold in protocol.make_folds(course)]
    paths: list[Path] = []
    if cache:
        key = json.dumps([course.fingerprint, asdict(protocol), config.model_dump(mode="json")])
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        paths = [cache / f"{method}-{digest}-{index}.parquet" for index in range(len(trials))]
    done = {index: pl.read_parquet(path) for index, path in enumerate(paths) if path.exists()}
    waiting = [index for index in range(len(trials)) if index not in done]
    results = spread(run_trial, [trials[index] for index in waiting], cluster=cluster)
    for index, result in zip(waiting, track(results, f"{method} folds", len(waiting)), strict=True):
        done[index] = result
        if cache:
            write_table(result, paths[index])
    return pl.concat(done[index].with_columns(fold=index) for index in sorted(done))
