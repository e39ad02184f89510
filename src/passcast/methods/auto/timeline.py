"""A course's steps as arrays, with the signals that each step gives about its student."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from passcast.course import Course
from passcast.methods.auto.arrays import Flags, Floats, Ints, positions
from passcast.methods.auto.style import fingerprints

PASSED, SOLVED, CREDIT = 0, 1, 2
"""The first columns of `Timeline.signals`."""
TARGETS = [PASSED, SOLVED]
CONSTRUCTS = (r"\n", r"\bif\b", r"\b(else|elif)\b", r"\breturn\b")
"""Counted in each program, to tell who needs more lines and branches than others do."""
STEPS_AT_ONCE = 8000
SITTING_HOURS = 3.0
"""A longer pause ends a sitting. It is also about the length of a contest."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """One entry per step, by student and then in order. Times are in hours, NaN if unknown."""

    row: Ints
    """The step's row in `Course.steps`."""
    step: Ints
    problem: Ints
    """The problem's row in `Course.problems`."""
    revisit: Flags
    began: Floats
    ended: Floats
    signals: Floats
    """step, signal. NaN where the course does not record it."""
    style: csr_array
    """step, feature: the fingerprint of the first attempt's code."""

    def __len__(self) -> int:
        return len(self.step)

    @cached_property
    def student(self) -> Ints:
        return np.asarray(np.cumsum(self.step == 0) - 1)

    def __getitem__(self, steps: Flags | slice) -> "Timeline":
        """A part that holds each of its students' steps from their first, without gaps."""
        return Timeline(**{field.name: getattr(self, field.name)[steps] for field in fields(self)})

    def stretches(self) -> list[slice]:
        """Runs of whole students, each small enough to work on at once."""
        starts = np.append(np.flatnonzero(self.step == 0), len(self))
        cuts = np.unique(starts[starts.searchsorted(range(0, len(self), STEPS_AT_ONCE))])
        return [slice(a, b) for a, b in pairwise([0, *cuts[1:], len(self)]) if a < b or not b]

    @staticmethod
    def of(course: Course) -> "Timeline":
        steps, attempts = course.steps, course.attempts
        step, count = steps["step"].to_numpy(), steps["attempts"].to_numpy()
        first = steps["start"].to_numpy()
        last = first + count - 1
        hours = attempts["time"].dt.epoch("ms").to_numpy() / 3.6e6
        began, ended = hours[first], hours[last]
        pause = np.where(step > 0, began - np.roll(ended, 1), np.nan)
        credit = attempts["credit"].to_numpy()
        size = np.log1p(attempts["code"].str.len_bytes().to_numpy())
        verdict = steps["verdict"]
        signals = [
            steps["passed"].to_numpy(),
            steps["solved"].to_numpy(),
            credit[first],
            np.log(count),
            np.add.reduceat(credit, first) / count,
            (verdict == "compile_error").to_numpy(),
            (verdict == "error").to_numpy(),
            verdict.is_in(["timeout", "memory"]).to_numpy(),
            np.log1p(60 * (ended - began)),
            np.log1p(60 * pause.clip(max=SITTING_HOURS)),
            np.sign(pause - SITTING_HOURS),
            np.sign(pause - 2 / 60),  # too quick to have been written just now
            size[first],
            size[last] - size[first],
            *(np.log1p(steps["code"].str.count_matches(c).to_numpy()) for c in CONSTRUCTS),
        ]
        return Timeline(
            row=np.arange(steps.height),
            step=step,
            problem=positions(steps["problem"], course.problems["problem"]),
            revisit=steps["revisit"].to_numpy(),
            began=began,
            ended=ended,
            signals=np.array(signals, dtype=np.float32).T,
            style=fingerprints(steps["code"]),
        )


@dataclass(frozen=True)
class Questions:
    """Whole-problem queries on a timeline: each may use the steps from `start` up to `stop`."""

    start: Ints
    stop: Ints
    problem: Ints

    def __getitem__(self, chosen: Flags | Ints | slice) -> "Questions":
        return Questions(self.start[chosen], self.stop[chosen], self.problem[chosen])

    def within(self, steps: slice) -> "Questions":
        """The same questions, on that part of the timeline."""
        return Questions(self.start - steps.start, self.stop - steps.start, self.problem)

    @staticmethod
    def of(course: Course, queries: pl.DataFrame) -> "Questions":
        students = course.steps["student"]
        start, end = (
            students.search_sorted(queries["student"], side).to_numpy().astype(np.int64)
            for side in ("left", "right")
        )
        stop = np.minimum(start + queries["seen"].to_numpy(), end)
        return Questions(start, stop, positions(queries["problem"], course.problems["problem"]))
