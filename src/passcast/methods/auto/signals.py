"""Signals: the numbers that one step gives about its student."""

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.methods.auto.arrays import Flags, Floats, Ints

PASSED, SOLVED, CREDIT, LOG_ATTEMPTS = MAIN_SIGNALS = [0, 1, 2, 3]
"""The columns of the first four signals, which keep their places in every model.

Credit is the share of its tests that the step's first attempt passed.
"""
TARGETS = [PASSED, SOLVED]
TARGET_NAMES = ("passed", "solved")

SITTING_HOURS = 3.0
"""A longer pause ends a sitting. It is also about the length of a contest."""
PASTING_HOURS = 2 / 60
"""A program that comes sooner than this after the last step was not written just then."""
CONSTRUCTS = {
    "lines": r"\n",
    "ifs": r"\bif\b",
    "elses": r"\b(else|elif)\b",
    "returns": r"\breturn\b",
}
"""Counted in each program, to tell who needs more lines and branches than others do."""


def step_times(course: Course) -> tuple[Floats, Floats]:
    """When each step began and ended, in hours since 1970. NaN without times."""
    first, last = _first_and_last_attempts(course)
    hours = course.attempts["time"].dt.epoch("ms").to_numpy() / 3.6e6
    return hours[first], hours[last]


def step_signals(course: Course, began: Floats, ended: Floats) -> dict[str, Floats | Flags]:
    """Each signal for every step. It is NaN where the course does not record it."""
    steps, attempts = course.steps, course.attempts
    first, last = _first_and_last_attempts(course)
    count = steps["attempts"].to_numpy()
    pause = np.where(steps["step"].to_numpy() > 0, began - np.roll(ended, 1), np.nan)
    credit = attempts["credit"].to_numpy()
    log_size = np.log1p(attempts["code"].str.len_bytes().to_numpy())
    verdict, code = pl.col("verdict"), pl.col("code")
    failures = steps.select(
        compile_error=verdict == "compile_error",
        runtime_error=verdict == "error",
        over_limit=verdict.is_in(["timeout", "memory"]),
    )
    constructs = steps.select(
        code.str.count_matches(pattern).alias(name) for name, pattern in CONSTRUCTS.items()
    )
    return {
        "passed": steps["passed"].to_numpy(),
        "solved": steps["solved"].to_numpy(),
        "credit": credit[first],
        "log_attempts": np.log(count),
        "mean_credit": np.add.reduceat(credit, first) / count,
        **{failure.name: failure.to_numpy() for failure in failures},
        "log_minutes": np.log1p(60 * (ended - began)),
        "log_pause": np.log1p(60 * pause.clip(max=SITTING_HOURS)),
        # These two are 1 for yes and -1 for no, because a flag could not be NaN.
        "opens_sitting": np.sign(pause - SITTING_HOURS),
        "had_time_to_write": np.sign(pause - PASTING_HOURS),
        "log_code_size": log_size[first],
        "code_growth": log_size[last] - log_size[first],
        **{f"log_{counts.name}": np.log1p(counts.to_numpy()) for counts in constructs},
    }


def _first_and_last_attempts(course: Course) -> tuple[Ints, Ints]:
    first = course.steps["start"].to_numpy()
    return first, first + course.steps["attempts"].to_numpy() - 1
