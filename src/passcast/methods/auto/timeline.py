"""A course's steps, and queries about them, as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from passcast.course import Course
from passcast.course.ids import problem_rows
from passcast.methods.auto.arrays import Flags, Floats, Ints
from passcast.methods.auto.signals import step_signals, step_times
from passcast.methods.auto.style import style_ngrams

STEPS_AT_ONCE = 8000
"""Features are computed in chunks of about this many steps, which bounds their memory."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """One entry per step, by student and then in order. Times are in hours, NaN if unknown."""

    row: Ints
    """The step's row in `Course.steps`."""
    step: Ints
    """Its place in the student's history, from 0."""
    problem: Ints
    """The problem's row in `Course.problems`."""
    revisit: Flags
    """Whether the student had an earlier step on the problem."""
    began: Floats
    ended: Floats
    signal_names: list[str]
    signals: Floats
    """step, signal."""
    ngrams: csr_array
    """step, n-gram: the style of the first attempt's code."""

    @staticmethod
    def of(course: Course) -> "Timeline":
        steps = course.steps
        began, ended = step_times(course)
        signals = step_signals(course, began, ended)
        return Timeline(
            row=np.arange(steps.height),
            step=steps["step"].to_numpy(),
            problem=problem_rows(course, steps["problem"]),
            revisit=steps["revisit"].to_numpy(),
            began=began,
            ended=ended,
            signal_names=list(signals),
            signals=np.array(list(signals.values()), dtype=np.float32).T,
            ngrams=style_ngrams(steps["code"]),
        )

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, steps: Flags | slice) -> "Timeline":
        """A part, which must hold each of its students' steps from their first, without gaps."""
        return Timeline(
            row=self.row[steps],
            step=self.step[steps],
            problem=self.problem[steps],
            revisit=self.revisit[steps],
            began=self.began[steps],
            ended=self.ended[steps],
            signal_names=self.signal_names,
            signals=self.signals[steps],
            ngrams=self.ngrams[steps],
        )

    @cached_property
    def student(self) -> Ints:
        """Each step's student, numbered from 0."""
        return np.asarray(np.cumsum(self.step == 0) - 1)

    def chunks(self) -> list[slice]:
        """Runs of whole students. An empty timeline has one, for the queries of new students."""
        starts = np.append(np.flatnonzero(self.step == 0), len(self))
        wanted_cuts = range(STEPS_AT_ONCE, len(self), STEPS_AT_ONCE)
        cuts = sorted(set(starts[starts.searchsorted(wanted_cuts)]) - {len(self)})
        return [slice(start, stop) for start, stop in pairwise([0, *cuts, len(self)])]


@dataclass(frozen=True)
class QuerySpans:
    """Queries for whole problems, each with the span of a timeline's steps that it may use."""

    start: Ints
    stop: Ints
    """One past the last step that the query may use."""
    problem: Ints

    @staticmethod
    def of(course: Course, queries: pl.DataFrame) -> "QuerySpans":
        start, end = course.spans(queries["student"])
        stop = np.minimum(start + queries["seen"].to_numpy(), end)
        return QuerySpans(start, stop, problem_rows(course, queries["problem"]))

    def __len__(self) -> int:
        return len(self.start)

    def batches(
        self, timeline: Timeline
    ) -> Iterator[tuple[Timeline, list[tuple[Ints, "QuerySpans"]]]]:
        """Each chunk of the timeline that is asked about, with its queries in batches.

        A batch is some rows of these queries, and those queries counted from the chunk's start.
        """
        chunks = timeline.chunks()
        chunk_of = np.searchsorted([chunk.start for chunk in chunks], self.start, "right") - 1
        order = np.argsort(chunk_of, kind="stable")
        asked_chunks, firsts = np.unique(chunk_of[order], return_index=True)
        for index, rows in zip(asked_chunks, np.split(order, firsts[1:]), strict=True):
            chunk = chunks[index]
            batches = np.array_split(rows, len(rows) // (2 * STEPS_AT_ONCE) + 1)
            steps = timeline[chunk] if len(chunks) > 1 else timeline
            yield steps, [(batch, self._within(chunk, batch)) for batch in batches]

    def _within(self, chunk: slice, rows: Ints) -> "QuerySpans":
        start, stop = self.start[rows] - chunk.start, self.stop[rows] - chunk.start
        return QuerySpans(start, stop, self.problem[rows])
