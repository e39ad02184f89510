"""Who and what is hidden from a fit, and which rows are then scored."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.course.folds import shuffled
from passcast.course.past import teamwork_with
from passcast.errors import UserError
from passcast.terms import Horizon, Split, Target


@dataclass(frozen=True)
class Fold:
    train: Course
    history: Course
    """The scored students, with all their steps; each row's `seen` limits what is used."""
    rows: pl.DataFrame
    """The scored rows of `Course.outcomes`."""


@dataclass(frozen=True)
class Protocol:
    """The rules of one comparison. Equal protocols give equal folds.

    `student` holds out students. `problem` holds out problems and students together, and scores
    those students on those problems; where a problem has no solution, one passing program of a
    training student stands in. `time` fits on all before one cut-off and scores the steps that
    begin after it: the last `holdout` of them, or the last 1 / `folds`.
    """

    target: Target = "first"
    split: Split = "student"
    horizon: Horizon = "step"
    folds: int = 5
    holdout: float | None = None
    """The share to hold out in a single fold, instead of `folds`."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name, terms in (("target", Target), ("split", Split), ("horizon", Horizon)):
            if getattr(self, name) not in get_args(terms):
                raise UserError(f"The {name} must be one of: {', '.join(get_args(terms))}.")
        if self.folds < 2:
            raise UserError("--folds must be 2 or more; use --holdout for a single split.")
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise UserError("--holdout must lie between 0 and 1.")

    def make_folds(self, course: Course) -> list[Fold]:
        if self.horizon == "assignment" and not course.assignments:
            raise UserError("The assignment horizon needs an 'assignment' column in problems.")
        scored = course.outcomes(self.target, self.horizon).filter(pl.col("step") > 0)
        if scored.is_empty():
            raise UserError("There is nothing to score: no student has outcomes on two problems.")
        folds = (
            self._by_time(course, scored) if self.split == "time" else self._by_id(course, scored)
        )
        folds = [fold for fold in folds if fold.rows.height and fold.train.steps.height]
        if not folds:
            raise UserError(f"The course is too small to split by {self.split}.")
        return folds

    def _by_id(self, course: Course, scored: pl.DataFrame) -> list[Fold]:
        students = self._held_out(course.steps["student"])
        problems = self._held_out(course.steps["problem"]) if self.split == "problem" else None
        folds = []
        for index, held_out in enumerate(students[: len(problems or students)]):
            hidden = pl.col("student").is_in(held_out)
            rows = scored.filter(hidden)
            hidden |= teamwork_with(course, hidden)
            train, history = course.where(~hidden), course.of_students(held_out)
            if problems:
                from passcast.simulation import with_stand_in_solutions  # slow to load

                train = with_stand_in_solutions(train, train.students["student"], self.seed)
                history = history.with_catalogue(train.catalogue)
                is_new = pl.col("problem").is_in(problems[index])
                train, rows = train.where(~is_new), rows.filter(is_new)
            folds.append(Fold(train, history, rows))
        return folds

    def _held_out(self, ids: pl.Series) -> list[list[str]]:
        """The ids that each fold holds out: consecutive parts of one shuffled list."""
        order = shuffled(ids, self.seed)
        if len(order) < 2:
            raise UserError(f"The course has one {ids.name}, so none can be held out of the fit.")
        if self.holdout is not None:
            return [order[: np.clip(round(self.holdout * len(order)), 1, len(order) - 1)]]
        parts = np.array_split(np.array(order, dtype=object), min(self.folds, len(order)))
        return [part.tolist() for part in parts]

    def _by_time(self, course: Course, scored: pl.DataFrame) -> list[Fold]:
        times = course.steps["time"]
        if times.has_nulls():
            raise UserError("A split by time needs a time for every submission.")
        share = self.holdout or 1 / self.folds
        is_late = pl.col("time") >= times.sort()[int(times.len() * (1 - share))]
        rows = scored.join(
            course.steps.filter(is_late), on=["student", "step"], how="semi", maintain_order="left"
        )
        return [Fold(course.where(~is_late), course.of_students(rows["student"].unique()), rows)]


def count_stand_ins(course: Course, folds: list[Fold]) -> int:
    """For how many of the scored problems a student's program stands in as the solution."""
    lacking = set(course.problems.filter(pl.col("solution").is_null())["problem"])
    found: set[str] = set()
    for fold in folds:
        solved = fold.history.problems.drop_nulls("solution")["problem"]
        found |= lacking & set(solved) & set(fold.rows["problem"].unique())
    return len(found)
