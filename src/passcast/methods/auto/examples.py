"""Training examples that look like real forecasts.

A real forecast is for a student whom the fit never saw. It may be a whole assignment ahead, on a
problem that nobody has tried, or months after the fit. So the students are split into folds, and
each fold's features use profiles fitted to the *other* folds. Its steps become examples:

- Every step is forecast at both horizons: from all the student's earlier steps, and from only
  those before its assignment began.
- A random share of those examples is repeated as if nobody had tried the problem, with its
  leave-one-out profile.
- If the course has times, the steps of one period are repeated with profiles that know only what
  came before that period.

Since training and use match in this way, the forecasts need no separate calibration.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from passcast.course import Course
from passcast.methods.auto.arrays import THREADS, Flags, Floats, Ints
from passcast.methods.auto.config import AutoConfig
from passcast.methods.auto.features import History, StepResiduals, feature_table
from passcast.methods.auto.profiles import fit_profiles
from passcast.methods.auto.timeline import QuerySpans, Timeline
from passcast.methods.auto.traits import ProblemTraits
from passcast.progress import track
from passcast.workers import spread

FEWEST_AS_NEW = 3000
"""A small course repeats about this many steps as new problems, or all that it has."""
LATER_SHARE = 0.2
"""The length of a fold's period, as a share of all steps in order of time."""
CUTOFF_SHIFTS = 20
"""Fold 0's period ends with the course. Each next fold's lies earlier by 1 / this of all steps."""


@dataclass(frozen=True)
class TrainingExamples:
    features: Floats
    row: Ints
    """The forecast step's row in `Course.steps`."""
    weight: Floats
    is_new: Flags
    """Whether the features treat the problem as one that nobody has tried."""
    fold: Ints

    @staticmethod
    def joined(parts: Sequence["TrainingExamples"]) -> "TrainingExamples":
        return TrainingExamples(
            features=np.concatenate([part.features for part in parts]),
            row=np.concatenate([part.row for part in parts]),
            weight=np.concatenate([part.weight for part in parts]),
            is_new=np.concatenate([part.is_new for part in parts]),
            fold=np.concatenate([part.fold for part in parts]),
        )


class ExampleBuilder:
    def __init__(
        self,
        course: Course,
        timeline: Timeline,
        traits: ProblemTraits,
        feature_names: list[str],
        config: AutoConfig,
    ) -> None:
        self.timeline, self.traits = timeline, traits
        self.feature_names, self.config = feature_names, config
        students = timeline.student[-1] + 1
        shuffled = np.random.default_rng(config.seed).permutation(students)[timeline.student]
        # These three have an entry for each step.
        self.fold = shuffled % config.profile_folds
        self.is_sampled = shuffled < students * config.most_steps / len(timeline)
        self.seen_before_assignment = course.outcomes("solved", "assignment")["seen"].to_numpy()

    def build(self) -> TrainingExamples:
        folds = np.unique(self.fold).tolist()
        by_fold = spread(self._of_fold, folds, threads=THREADS)
        finished = track(by_fold, "Reading histories", len(folds))
        return TrainingExamples.joined([part for parts in finished for part in parts])

    def _of_fold(self, fold: int) -> list[TrainingExamples]:
        timeline = self.timeline
        every_step = np.ones(len(timeline), bool)
        share_as_new = min(1, max(self.config.new_problem_weight, FEWEST_AS_NEW / len(timeline)))
        parts = list(self._examples(fold, every_step, every_step, share_as_new))
        if not np.isnan(timeline.began).any():
            quantile = 1 - LATER_SHARE - fold / CUTOFF_SHIFTS
            cutoff, end = np.quantile(timeline.began, [quantile, quantile + LATER_SHARE])
            later = (cutoff <= timeline.began) & (timeline.began <= end)
            parts += self._examples(fold, timeline.ended < cutoff, later, share_as_new=0)
        return parts

    def _examples(
        self, fold: int, is_known: Flags, is_wanted: Flags, share_as_new: float
    ) -> Iterator[TrainingExamples]:
        """Examples of the fold's steps that `is_wanted`, with profiles from other folds' steps.

        Those profiles use only the steps that `is_known`. Both masks cover the whole timeline.
        """
        config = self.config
        others = self.timeline[is_known & (self.fold != fold)]
        model, leave_one_out = fit_profiles(others, self.traits, config)
        # Row p is problem p as fitted, and row p + len(model.fitted) is the same as if new.
        profiles = model.fitted.followed_by(leave_one_out)
        own = self.timeline[self.is_sampled & (self.fold == fold)]
        random = np.random.default_rng([config.seed, fold])
        for chunk in own.chunks():
            part = own[chunk]
            index, seen, weight = self._at_both_horizons(part, is_wanted[part.row])

            repeated = np.flatnonzero(random.random(len(index)) < share_as_new)
            chosen = np.append(np.arange(len(index)), repeated)
            as_new = np.arange(len(chosen)) >= len(index)
            index, seen, weight = index[chosen], seen[chosen], weight[chosen]
            if share_as_new:
                weight[as_new] *= config.new_problem_weight / share_as_new

            start = index - part.step[index]  # of the student's first step
            queries = QuerySpans(start, start + seen, part.problem[index])
            asked_profiles = profiles[queries.problem + np.where(as_new, len(model.fitted), 0)]
            steps = StepResiduals(part, self.traits, model, model.fitted, config.ability_precision)
            features = feature_table(History(steps, queries, asked_profiles), self.feature_names)
            yield TrainingExamples(
                features=features.astype(np.float32, order="C"),
                row=part.row[index],
                weight=weight,
                is_new=asked_profiles.is_new,
                fold=np.full(len(index), fold),
            )

    def _at_both_horizons(self, part: Timeline, is_wanted: Flags) -> tuple[Ints, Ints, Floats]:
        """For each example: its step's index in the part, how many steps it sees, and its weight.

        A step gives two examples of half weight, or just one where the two horizons are the same.
        """
        seen_ahead = self.seen_before_assignment[part.row]
        differs = is_wanted & (seen_ahead != part.step)
        index = np.append(np.flatnonzero(is_wanted), np.flatnonzero(differs))
        seen = np.append(part.step[is_wanted], seen_ahead[differs])
        return index, seen, np.where(differs[index], 0.5, 1.0)
