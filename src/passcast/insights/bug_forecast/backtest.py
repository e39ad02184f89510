"""The bug forecast, made again for failures that have already happened."""

from itertools import product

import numpy as np
import polars as pl

from passcast.course.folds import deal
from passcast.insights.bug_forecast.chances import (
    GENERAL,
    class_chances,
    likeliest,
    personal_chances,
)
from passcast.insights.bug_forecast.failures import Failures

TOP = 3
"""A forecast is right if the program has one of so many of its likeliest bugs."""
FOLDS = 3
CRITICAL_Z = 1.96
"""As for a 95% interval."""
PROGRAM = ["student", "problem"]
HITS = ("named", "personal", "for_class", "commonest")
SCHEMA = pl.Schema(dict.fromkeys(PROGRAM, pl.String()) | dict.fromkeys(HITS, pl.Boolean()))


def backtest(
    failures: Failures,
    as_new: bool,
    simulated: pl.DataFrame | None = None,
    student_folds: int = FOLDS,
    problem_folds: list[list[str]] | None = None,
) -> pl.DataFrame:
    """`SCHEMA` for each failing first program after a student's first step.

    `named` says whether it has a named bug at all. The others say whether it has one of the `TOP`
    bugs of its student's forecast, of the class's forecast, or by a plain count in the class.
    The class is always other students. With `as_new`, their work on the problem is hidden too,
    for each of the `problem_folds` in turn. By default these are dealt from all the problems.
    """
    students = deal(failures.programs["student"], student_folds)
    problems = problem_folds or deal(failures.programs["problem"], FOLDS if as_new else 1)
    rounds = [pl.DataFrame(schema=SCHEMA)]
    for held_out, asked in product(students, problems):
        is_held_out, is_asked = pl.col("student").is_in(held_out), pl.col("problem").is_in(asked)
        known = failures.where(~(is_held_out | is_asked) if as_new else ~is_held_out)
        theirs = failures.where(is_held_out)
        queries = theirs.programs.filter(is_asked, pl.col("step") > 0).rename({"step": "seen"})
        new = None if simulated is None else simulated.filter(is_asked)
        chances = class_chances(known, theirs.programs["problem"], new)
        forecasts = personal_chances(chances, theirs, queries)
        commonest = queries.join(_counts(known, asked, as_new), on="problem")
        guesses = (
            theirs.bugs,
            likeliest(forecasts, "personal", TOP, PROGRAM),
            likeliest(forecasts, "chance", TOP, PROGRAM),
            likeliest(commonest, "count", TOP, PROGRAM),
        )
        hits = (_has_one_of(queries, theirs.bugs, guess) for guess in guesses)
        rounds.append(queries.select(PROGRAM).with_columns(**dict(zip(HITS, hits, strict=True))))
    return pl.concat(rounds)


def beats_the_class(hits: pl.DataFrame) -> bool:
    """Whether a `backtest` found the personal forecast right more often, by more than luck.

    This is McNemar's test with its continuity correction, on each student's net gain.
    """
    gain = pl.col("personal").cast(pl.Int64) - pl.col("for_class").cast(pl.Int64)
    gains = hits.group_by("student").agg(gain=gain.sum())["gain"].to_numpy()
    return bool(gains.sum() - 1 > CRITICAL_Z * np.sqrt(gains @ gains))


def _counts(known: Failures, problems: list[str], as_new: bool) -> pl.DataFrame:
    """problem, key and count: on that problem, or for a new one on all the others."""
    if not as_new:
        return known.bugs.group_by("problem", "key").agg(count=pl.len())
    general = known.bugs.filter(pl.col("category").is_in(GENERAL))
    counts = general.group_by("key").agg(count=pl.len())
    return pl.DataFrame({"problem": problems}).join(counts, how="cross")


def _has_one_of(programs: pl.DataFrame, bugs: pl.DataFrame, guesses: pl.DataFrame) -> pl.Series:
    found = bugs.join(guesses, on=[*PROGRAM, "key"], how="semi")
    return programs[PROGRAM].to_struct().is_in(found[PROGRAM].to_struct().implode())
