"""Tuning, fitting and scoring every method of a study on every course."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from passcast.course import Course, read_course
from passcast.course.folds import shuffled
from passcast.errors import UserError
from passcast.evaluation.code.scores import CODE_METRICS, code_samples
from passcast.evaluation.environment import environment
from passcast.evaluation.metrics import (
    Floats,
    estimate,
    finest_rows,
    metric_samples,
    repeats_for_tests,
)
from passcast.evaluation.splits import Fold, Protocol
from passcast.evaluation.studies.equal_terms import equal_inputs, with_test_forecasts
from passcast.evaluation.studies.outputs import Results
from passcast.evaluation.studies.study import EQUAL_TERMS, Settings, Study, StudyCourse, StudyMethod
from passcast.evaluation.trials import Trial, pooled, run_trials
from passcast.grading import mention_ungraded
from passcast.methods import make_method, method_class
from passcast.methods.source_digest import source_digest
from passcast.progress import log
from passcast.storage import cache_folder

TUNING_HOLDOUT = 0.2
"""The share of a fold's training data on which candidates are compared."""


@dataclass(frozen=True)
class _Row:
    """One method's line in one course's table."""

    title: str
    method: str
    settings: list[Settings]
    """The chosen ones, for each fold."""
    forecasts: list[pl.DataFrame]
    """For each seed, pooled over the folds."""


def run_study(
    study: Study, data: Path | str = ".", *, cache: Path | None = None, cluster: str | None = None
) -> Results:
    """`data` holds the course folders. Each finished fit is kept, so a stopped study resumes."""
    for method in study.method:  # a mistake should show before any long fit begins
        _check_candidates(study, method)
    courses = [_read(Path(data), entry) for entry in study.course]
    folds = []
    for entry, course in zip(study.course, courses, strict=True):
        with _errors_about(entry.title):
            folds.append(entry.protocol.make_folds(course)[: entry.first_folds])
    scores: list[dict[str, Any]] = []
    records = {}
    for entry, course, own_folds in zip(study.course, courses, folds, strict=True):
        runner = _Runner(study, entry.protocol, own_folds, cache or cache_folder("fits"), cluster)
        with _errors_about(entry.title):
            rows = [row for method in study.methods_on(entry) for row in runner.rows(method)]
            scores += [{"course": entry.title, **line} for line in _scores(study, course, rows)]
        records[entry.title] = _course_record(course, rows, entry.protocol)
    record = {"environment": environment(), "study": study.model_dump(), "courses": records}
    return Results(pl.DataFrame(scores, infer_schema_length=None), study, record)


@contextmanager
def _errors_about(subject: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{subject}: {error}") from error


def _check_candidates(study: Study, method: StudyMethod) -> None:
    """Refuse bad settings, and a repeat, which would leave the method a smaller budget."""
    configs = [
        make_method(method.name, "first", settings).config.model_dump()
        for settings in study.candidates_of(method)
    ]
    for number, config in enumerate(configs, 1):
        if (earlier := configs.index(config) + 1) < number:
            raise UserError(
                f"Candidates {earlier} and {number} of '{method.title}' come to the same settings, "
                "so it would try fewer than it seems to. The study's own candidates count first."
            )


def _read(data: Path, entry: StudyCourse) -> Course:
    course = read_course(data / entry.name)
    mention_ungraded(course)
    if entry.students:
        course = course.of_students(shuffled(course.submissions["student"], 0)[: entry.students])
    if not entry.without_verdicts:
        return course
    dropped = course.attempts.filter(pl.col("verdict").is_in(entry.without_verdicts))
    if dropped.is_empty():
        verdicts = " or ".join(entry.without_verdicts)
        raise UserError(f"No submission of {entry.name} has the verdict {verdicts} to leave out.")
    return course.where(~pl.int_range(pl.len()).is_in(dropped["row"].implode()))


@dataclass(frozen=True)
class _Runner:
    study: Study
    protocol: Protocol
    folds: list[Fold]
    cache: Path
    cluster: str | None

    def rows(self, method: StudyMethod) -> Iterator[_Row]:
        """The method as published, and then on equal terms where that changes anything."""
        candidates = self.study.candidates_of(method)
        chosen = self._tune(method, candidates)
        published = _Row(method.title, method.name, chosen, self._fit(method, chosen))
        yield published
        if self.study.equal_terms if method.equal_terms is None else method.equal_terms:
            inputs = equal_inputs(method.name)
            chosen = self._tune(method, [own | inputs for own in candidates], per_test=True)
            forecasts = self._fit(method, chosen, per_test=True)
            if not forecasts[0].equals(published.forecasts[0]):
                yield _Row(method.title + EQUAL_TERMS, method.name, chosen, forecasts)

    def _tune(
        self, method: StudyMethod, candidates: list[Settings], per_test: bool = False
    ) -> list[Settings]:
        """For each fold, the candidate with the best AUC in a split of its training data alone."""
        if len(candidates) == 1:
            return candidates * len(self.folds)
        protocol = replace(self.protocol, holdout=TUNING_HOLDOUT)
        with _errors_about(f"In the training data on which {method.title} is tuned"):
            splits = [split for fold in self.folds for split in protocol.make_folds(fold.train)]
        trials = [
            Trial(split, method.name, protocol, settings)
            for split in splits
            for settings in candidates
        ]
        tables = self._run(trials, f"Tuning {method.title}", per_test)
        aucs = [metric_samples(table, ("auc",), resamples=0)["auc"][0] for table in tables]
        by_fold = np.nan_to_num(aucs).reshape(len(splits), len(candidates))
        return [candidates[best] for best in by_fold.argmax(axis=1)]

    def _fit(
        self, method: StudyMethod, chosen: list[Settings], per_test: bool = False
    ) -> list[pl.DataFrame]:
        by_seed = []
        for seed in range(self.study.seeds):
            trials = [
                Trial(fold, method.name, self.protocol, settings | {"seed": seed})
                for fold, settings in zip(self.folds, chosen, strict=True)
            ]
            by_seed.append(pooled(self._run(trials, f"{method.title}, seed {seed}", per_test)))
        log.info("Fitted %s", method.title + EQUAL_TERMS * per_test)
        return by_seed

    def _run(self, trials: list[Trial], label: str, per_test: bool) -> list[pl.DataFrame]:
        tables = run_trials(trials, label, self.cache, self.cluster)
        if not per_test:
            return tables
        return [
            with_test_forecasts(table, trial.fold.train)
            for table, trial in zip(tables, trials, strict=True)
        ]


def _scores(study: Study, course: Course, rows: list[_Row]) -> Iterator[dict[str, Any]]:
    """A figure is the mean over seeds. All share their resamples, so differences are paired."""
    samples = {row.title: _samples(study, course, row) for row in rows}
    reference = samples[study.reference_title]
    for row in rows:
        seconds = pl.col("fit_seconds", "forecast_seconds").sum() / study.seeds
        times = pl.concat(table.unique("fold") for table in row.forecasts).select(seconds)
        for metric, by_seed in samples[row.title].items():
            mean = by_seed.mean(axis=0)
            gap = mean - reference[metric].mean(axis=0) if metric in reference else mean * np.nan
            value, difference = estimate(mean), estimate(gap)
            has_deviation = study.seeds > 1 and value.value is not None
            yield {
                "method": row.title,
                "metric": metric,
                **value._asdict(),
                "seed_sd": by_seed[:, 0].std(ddof=1) if has_deviation else None,
                "difference": difference.value,
                "difference_low": difference.low,
                "difference_high": difference.high,
                **times.row(0, named=True),
            }


def _samples(study: Study, course: Course, row: _Row) -> dict[str, Floats]:
    """For each metric that the row has: (seeds, the figure and then its resamples)."""
    of_code = tuple(name for name in study.metrics if name in CODE_METRICS)
    of_chances = tuple(name for name in study.metrics if name not in CODE_METRICS)
    by_seed = [
        metric_samples(table, of_chances)
        | (code_samples(course, table, of_code) if of_code and "code" in table else {})
        for table in row.forecasts
    ]
    return {name: np.array([samples[name] for samples in by_seed]) for name in by_seed[0]}


def _course_record(course: Course, rows: list[_Row], protocol: Protocol) -> dict[str, Any]:
    scored = finest_rows(rows[0].forecasts[0])
    return {
        "fingerprint": course.fingerprint,
        "students": course.steps["student"].n_unique(),
        "folds": len(rows[0].settings),
        "scored_students": scored["student"].n_unique(),
        "scored_rows": scored.height,
        "per_test": scored["test"].count() > 0,
        "methods": {row.title: _method_record(row, protocol) for row in rows},
    }


def _method_record(row: _Row, protocol: Protocol) -> dict[str, Any]:
    configs = [make_method(row.method, protocol.target, own).config for own in row.settings]
    return {
        "source": source_digest(method_class(row.method)),
        "repeats_for_tests": repeats_for_tests(row.forecasts[0]),
        "settings_by_fold": [
            config.model_dump(mode="json", exclude={"seed"}) for config in configs
        ],
    }
