"""Fitting one method on each fold, and forecasting the rows that the fold hides."""

import hashlib
import json
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from passcast.course import Course, write_table
from passcast.evaluation.environment import library_versions
from passcast.evaluation.splits import Fold, Protocol
from passcast.methods import Model, fit, load_model, make_method
from passcast.methods.source_digest import source_digest
from passcast.progress import track
from passcast.storage import atomic_file
from passcast.workers import spread

SECONDS_WORTH_KEEPING = 60.0
"""A model whose fit took this long is cached until its forecasts, which may take as long again."""
FIT_SECONDS = "fit-seconds.txt"
"""Written last into such a model's folder."""


@dataclass(frozen=True)
class Trial:
    """One fit of one method."""

    fold: Fold
    method: str
    protocol: Protocol
    settings: Mapping[str, Any]
    model_folder: Path | None = None
    """Where a costly model waits, in case the run is stopped during its forecasts."""

    def file_name(self) -> str:
        """In a cache. It changes with the data, the protocol, the settings and the software."""
        method = make_method(self.method, self.protocol.target, self.settings)
        mistakes = self.fold.train.mistakes_file  # which simulated attempts draw on
        key = [
            self.fold.train.fingerprint,
            self.fold.history.fingerprint,
            mistakes and hashlib.sha256(mistakes.read_bytes()).hexdigest(),
            asdict(self.protocol),
            method.config.model_dump(mode="json"),
            source_digest(type(method)),
            library_versions(),
        ]
        return f"{self.method}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]}.parquet"


def run_trial(trial: Trial) -> pl.DataFrame:
    model, fit_seconds = _fitted(trial)
    started = time.perf_counter()
    forecasts = model.forecast(trial.fold.history, trial.fold.rows, code=model.holds_code)
    return forecasts.with_columns(
        fit_seconds=fit_seconds, forecast_seconds=time.perf_counter() - started
    )


def _fitted(trial: Trial) -> tuple[Model, float]:
    """The model, and the seconds that its fit took."""
    folder = trial.model_folder
    if folder and (folder / FIT_SECONDS).exists():
        return load_model(folder), float((folder / FIT_SECONDS).read_bytes())
    started = time.perf_counter()
    model = fit(
        trial.fold.train, trial.method, trial.protocol.target, settings=trial.settings, grade=False
    )
    seconds = time.perf_counter() - started
    if folder and seconds >= SECONDS_WORTH_KEEPING:
        model.save(folder)
        with atomic_file(folder / FIT_SECONDS) as draft:
            draft.write_text(str(seconds), encoding="utf-8")
    return model, seconds


def run_trials(
    trials: Sequence[Trial], label: str, cache: Path | None, cluster: str | None
) -> list[pl.DataFrame]:
    """Each trial's forecasts. `cache` is a folder that keeps those of the finished ones."""
    paths = [cache / trial.file_name() for trial in trials] if cache else []
    done = {index: pl.read_parquet(path) for index, path in enumerate(paths) if path.exists()}
    if cache and not cluster:  # a cluster's workers do not share this machine's folders
        trials = [
            replace(trial, model_folder=path.with_suffix(""))
            for trial, path in zip(trials, paths, strict=True)
        ]
    waiting = [index for index in range(len(trials)) if index not in done]
    results = spread(run_trial, [trials[index] for index in waiting], cluster=cluster)
    for index, result in zip(waiting, track(results, label, len(waiting)), strict=True):
        done[index] = result
        if cache:
            write_table(result, paths[index])
        if folder := trials[index].model_folder:
            shutil.rmtree(folder, ignore_errors=True)
    return [done[index] for index in range(len(trials))]


def pooled(folds: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The forecasts of several folds as one table, with the number of each row's `fold`."""
    return pl.concat(table.with_columns(fold=index) for index, table in enumerate(folds))


def held_out_forecasts(
    course: Course,
    method: str,
    protocol: Protocol,
    settings: Mapping[str, Any] | None = None,
    *,
    cache: Path | None = None,
    cluster: str | None = None,
) -> pl.DataFrame:
    """Every scored row with its `probability`, its `fold` and that fold's times."""
    folds = protocol.make_folds(course)
    return forecast_folds(folds, method, protocol, settings or {}, cache, cluster)


def forecast_folds(
    folds: Sequence[Fold],
    method: str,
    protocol: Protocol,
    settings: Mapping[str, Any],
    cache: Path | None,
    cluster: str | None,
) -> pl.DataFrame:
    """As `held_out_forecasts`, on folds that the protocol has already made."""
    settings = {"seed": protocol.seed, **settings}
    trials = [Trial(fold, method, protocol, settings) for fold in folds]
    return pooled(run_trials(trials, f"{method} folds", cache, cluster))
