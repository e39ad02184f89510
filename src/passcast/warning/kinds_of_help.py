"""Which kind of help fits each student, and the facts behind that, in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from passcast.situation import spoken_name
from passcast.terms import counted
from passcast.warning.activity import KEEPING_UP
from passcast.warning.forecast import Cohort

NOTABLE_DROP = 0.2
"""In the share of the problems solved."""
NOTABLE_EFFORT = 1.5
"""Times the class's number of submissions."""
NOTABLE_DELAY = 2
"""In days."""
MOST_LISTED = 3
HIGHEST_FAILING_SCORE = 0.99
"""As it is shown: a near miss is not rounded up to 100%."""


@dataclass(frozen=True)
class Kind:
    label: str
    help: str


KINDS = {
    "absent": Kind(
        "Has submitted nothing",
        "Ask whether they are taking the course, and whether they can reach the autograder.",
    ),
    "stopped": Kind(
        "Has stopped submitting",
        "Get in touch and ask what is in the way, before offering more material.",
    ),
    "stuck": Kind(
        "Tries and cannot finish",
        "Go through one unsolved problem with them, or invite them to office hours.",
    ),
    "slipping": Kind(
        "Is slipping",
        "Say that you noticed, and agree on when they will begin and what they will finish first.",
    ),
}


class Diagnosis:
    """Reads a cohort's rounds one student at a time; a student is their row in the cohort."""

    def __init__(self, cohort: Cohort, coming: list[str]) -> None:
        self.activity = activity = cohort.activity
        self.names = [spoken_name(name) for name in cohort.rounds.names]
        self.is_set = cohort.rounds.basis == "assignment"
        self.noun = "assignment" if self.is_set and (activity.size == 1).all() else "problem"
        self.tried, self.solved = cohort.progress(coming)
        self.started, self.share = activity.started, activity.share
        earlier_work = cohort.rounds.attempts.filter(~pl.col("problem").is_in(coming))
        students = pl.Series(cohort.rounds.students, dtype=pl.String)
        self.has_worked = students.is_in(earlier_work["student"].unique().implode()).to_numpy()
        self.usual = (self.share * self.started).sum(axis=0) / self.started.sum(axis=0).clip(1)

    def kind(self, row: int, named: bool) -> str | None:
        """A key of `KINDS`, or None for a student who shows no such trouble."""
        activity, has_begun = self.activity, self.tried[row].any()
        if not self.names:
            return None
        if not self.started[row, -1]:
            if has_begun:
                return "slipping" if named else None
            return "stopped" if self.has_worked[row] else "absent"
        if self.share[row, -1] >= KEEPING_UP and not named:
            return None
        unsolved = activity.tried[row, -1] - activity.solved[row, -1]
        skipped = activity.size[row, -1] - activity.tried[row, -1]
        # Leaving a problem for the first time, and after little effort, is more like slipping.
        has_tried_hard = activity.effort[row, -1] >= 0 or not self._has_dropped(row)
        if unsolved >= max(skipped, 1) and has_tried_hard:
            return "stuck"
        # Whoever did all of the last round in time has caught up, whatever came before.
        return "slipping" if unsolved or skipped or self._was_late(row) else None

    def reasons(self, row: int) -> list[str]:
        return [*self._past(row), *self._present(row)]

    def _past(self, row: int) -> Iterator[str]:
        activity = self.activity
        if not self.names:
            return
        missed = self._missed(row)
        if len(missed) > MOST_LISTED:
            yield f"Submitted nothing {len(missed)} times, most recently in {missed[-1]}."
        elif missed:
            choices = filter(None, [", ".join(missed[:-1]), missed[-1]])
            yield f"Submitted nothing in {' or '.join(choices)}."
        elif not self.has_worked[row]:
            yield "Has no earlier submission."
        if not self.started[row].any():
            return
        last = int(np.flatnonzero(self.started[row])[-1])
        yield self._result(row, last)
        if last < len(self.names) - 1:
            return
        unsolved_before = int((activity.tried - activity.solved)[row, :last].sum())
        if self._has_dropped(row):
            solved, size = self._earlier_totals(row)
            yield f"Had solved {solved} of {counted(size, self.noun)} before that."
        elif unsolved_before:
            yield f"Tried and left {counted(unsolved_before, f'earlier {self.noun}')} unsolved."
        effort = np.exp(activity.effort[row, last] / activity.tried[row, last])
        if effort >= NOTABLE_EFFORT:
            yield f"Made {effort:.1f} times the usual number of submissions in {self.names[last]}."
        if activity.overdue[row, last]:
            yield f"Began a problem of {self.names[last]} after it was due."
        elif self._was_late(row):
            days = activity.delay[row, last]
            yield f"Began {self.names[last]} {days:.0f} days after most of the class."

    def _result(self, row: int, index: int) -> str:
        activity, name = self.activity, self.names[index]
        size, tried, solved, submissions = (
            int(values[row, index])
            for values in (activity.size, activity.tried, activity.solved, activity.submissions)
        )
        after = f"after {counted(submissions, 'submission')}"
        if self.is_set and size == 1:
            others = f"{self.usual[index]:.0%} of those who tried"
            if solved:
                return f"Passed {name}, as did {others}."
            best = min(2 * (1 - activity.shortfall[row, index]), HIGHEST_FAILING_SCORE)
            score = f", with a best score of {best:.0%}" if best else ""
            return f"Did not pass {name} {after}{score} ({others} passed)."
        parts = [
            f"Solved {solved} of {counted(size, 'problem')} in {name} "
            f"({solved / size:.0%}, class {self.usual[index]:.0%})"
        ]
        if tried > solved:
            parts.append(f"left {tried - solved} unsolved {after}")
        if size > tried:
            parts.append(f"did not try {size - tried}")
        return "; ".join(parts) + "."

    def _present(self, row: int) -> Iterator[str]:
        if tried := self.tried[row].sum():
            yield f"Has already begun: solved {self.solved[row].sum()} of {tried} tried."

    def _missed(self, row: int) -> list[str]:
        absent = self.activity.expected[row, :-1] & ~self.started[row]
        return [self.names[index] for index in np.flatnonzero(absent)]

    def _earlier_totals(self, row: int) -> tuple[int, int]:
        """The problems solved and the problems set, before the last round."""
        counts = (self.activity.expected[row, :-1] | self.started[row])[:-1]
        solved, size = self.activity.solved[row, :-1], self.activity.size[row, :-1]
        return int(solved[counts].sum()), int(size[counts].sum())

    def _has_dropped(self, row: int) -> bool:
        solved, size = self._earlier_totals(row)
        return bool(solved / max(size, 1) - self.share[row, -1] >= NOTABLE_DROP)

    def _was_late(self, row: int) -> bool:
        is_late = self.is_set and self.activity.delay[row, -1] >= NOTABLE_DELAY
        return bool(is_late or self.activity.overdue[row, -1])
