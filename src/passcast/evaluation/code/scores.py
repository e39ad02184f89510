"""Every score of the forecast programs in a table of forecasts."""

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.evaluation.code.behaviour import SCORES, score_behaviour
from passcast.evaluation.code.bleu import CodeBleu, Counts, count_pairs, from_counts
from passcast.evaluation.code.diversity import distinct_across, distinct_within
from passcast.evaluation.code.failures import score_failures
from passcast.evaluation.metrics import RESAMPLES, Floats, estimate, student_counts
from passcast.progress import track
from passcast.syntax import tokens, with_languages

DIST_ORDERS = (1, 2, 3)
CODE_METRICS = ("codebleu", "dist_1", "dist_1_across", "distinct_programs", *SCORES)
"""Those that a study can ask for."""


def score_code(course: Course, forecasts: pl.DataFrame) -> dict[str, float | None]:
    """CodeBLEU with its interval and parts, diversity, and behaviour under the tests.

    `forecasts` has student, step, problem, test, code and perhaps failing_code, as
    `held_out_forecasts` and `replay` give. All rows are pooled.
    Steps whose real program is not recorded are left out.
    """
    pairs = program_pairs(course, forecasts)
    behaviour = score_behaviour(course, pairs) | score_failures(course, pairs)
    return _similarity(pairs) | _diversity(pairs) | behaviour


def code_samples(
    course: Course, forecasts: pl.DataFrame, metrics: tuple[str, ...]
) -> dict[str, Floats]:
    """As `metric_samples`, for `CODE_METRICS`. Only CodeBLEU is resampled."""
    pairs = program_pairs(course, forecasts)
    figures = _diversity(pairs) | (
        score_behaviour(course, pairs) if SCORES.keys() & metrics else {}
    )
    samples = {name: np.array([value], dtype=float) for name, value in figures.items()}
    if "codebleu" in metrics:
        samples["codebleu"] = np.array([sample.total for sample in _codebleu_samples(pairs)])
    return {name: samples[name] for name in metrics}


def codebleu_by_fold(course: Course, forecasts: pl.DataFrame) -> list[float]:
    """CodeBLEU for each `fold` in order, for paired tests."""
    pairs = program_pairs(course, forecasts)
    return [from_counts(counts).total for counts in _counts_by(pairs, "fold")]


def program_pairs(course: Course, forecasts: pl.DataFrame) -> pl.DataFrame:
    """The whole-problem rows, with the `forecast`, the real `code` and its `language`."""
    real = course.steps.select("student", "step", "code", "language").drop_nulls("code")
    pairs = (
        forecasts.filter(pl.col("test").is_null())
        .select(pl.exclude("test", "code", "passed"), forecast=pl.col("code").fill_null(""))
        .join(real, on=["student", "step"], maintain_order="left")
    )
    if pairs.is_empty():
        raise UserError("No scored submission has code to compare with; leave out --code.")
    return with_languages(pairs, course)


def _counts_by(pairs: pl.DataFrame, column: str) -> Counts:
    rows = pairs.select("code", "forecast", "language").rows()
    counts = count_pairs(track(rows, "CodeBLEU"))
    sums = np.zeros((pairs[column].n_unique(), *counts.shape[1:]))
    np.add.at(sums, pairs[column].rank("dense").to_numpy() - 1, counts)
    return sums


def _codebleu_samples(pairs: pl.DataFrame) -> list[CodeBleu]:
    counts = _counts_by(pairs, "student")
    return [
        from_counts(np.tensordot(weights, counts, 1))
        for weights in student_counts(len(counts), RESAMPLES)
    ]


def _similarity(pairs: pl.DataFrame) -> dict[str, float | None]:
    samples = _codebleu_samples(pairs)
    total = estimate(np.array([sample.total for sample in samples]))
    parts = samples[0]._asdict()
    return {
        "codebleu": parts.pop("total"),
        "codebleu_low": total.low,
        "codebleu_high": total.high,
        **{f"codebleu_{name}": value for name, value in parts.items()},
    }


def _diversity(pairs: pl.DataFrame) -> dict[str, float | None]:
    rows = pairs.select("forecast", "language").rows()
    distinct = {row: tuple(tokens(*row)) for row in set(rows)}
    programs = [distinct[row] for row in rows]
    return {
        **{f"dist_{n}": distinct_within(programs, n) for n in DIST_ORDERS},
        **{f"dist_{n}_across": distinct_across(programs, n) for n in DIST_ORDERS},
        "distinct_programs": len(set(programs)) / len(programs),
    }
