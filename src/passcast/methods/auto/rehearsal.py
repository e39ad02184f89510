"""Training examples that look like real forecasts.

A real forecast is for a student whom the fit never saw, perhaps a whole assignment ahead, perhaps
on a problem that nobody has tried, perhaps months after the fit. So each student's examples are
built from the experience of *other* students, at both horizons; some are repeated with the
problem's record forgotten, and some with all that happened after a past date forgotten.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from passcast.course import Course
from passcast.methods.auto.arrays import THREADS, Flags, Floats, Ints
from passcast.methods.auto.catalogue import Catalogue
from passcast.methods.auto.features import Features
from passcast.methods.auto.profiles import TRIED, learn
from passcast.methods.auto.timeline import Questions, Timeline
from passcast.progress import track
from passcast.workers import spread

FOLDS = 8
MOST_STEPS = 1_200_000
"""Beyond this, examples come from a sample of the students. Profiles still use them all."""
FORGETTING = 0.1
"""The weight of the examples with a forgotten problem, against the others."""
FEWEST_FORGOTTEN = 3000
LATER_SHARE = 0.2
"""The share of all steps that is forecast from one past date."""


@dataclass(frozen=True)
class Examples:
    features: Floats
    row: Ints
    """The forecast step's row in `Course.steps`."""
    weight: Floats
    untried: Flags
    fold: Ints


def rehearse(course: Course, timeline: Timeline, catalogue: Catalogue, seed: int) -> Examples:
    places = np.random.default_rng(seed).permutation(timeline.student[-1] + 1)
    folds = (places % FOLDS)[timeline.student]
    sampled = (places < len(places) * MOST_STEPS / len(timeline))[timeline.student]
    seen_ahead = course.outcomes("solved", "assignment")["seen"].to_numpy()

    def scene(fold: int, known: Flags, asked: Flags, forget: float) -> Iterator[Examples]:
        """The fold's `asked` steps, forecast from the other folds' `known` steps."""
        experience, forgotten = learn(timeline[known & (folds != fold)], catalogue)
        profiles = experience.tried.then(forgotten)
        own, random = timeline[sampled & (folds == fold)], np.random.default_rng([seed, fold])
        for stretch in own.stretches():
            part = own[stretch]
            step, seen, weight = _at_both_horizons(part, asked[part.row], seen_ahead[part.row])
            again = np.flatnonzero(random.random(len(step)) < forget)
            which = np.append(np.arange(len(step)), again)
            is_repeat = np.arange(len(which)) >= len(step)
            step, weight = step[which], weight[which]
            weight[is_repeat] *= FORGETTING / (forget or 1)
            start, row = step - part.step[step], part.row[step]
            questions = Questions(start, start + seen[which], part.problem[step])
            profile = profiles[questions.problem + is_repeat * len(forgotten.expected)]
            features = Features(part, experience.signals(part), catalogue, profiles)
            values = features(questions, profile).astype(np.float32, order="C")
            yield Examples(values, row, weight, profile.crowd[:, TRIED] == 0, folds[row])

    def of_fold(fold: int) -> list[Examples]:
        every = np.ones(len(timeline), bool)
        forget = min(1, max(FORGETTING, FEWEST_FORGOTTEN / len(timeline)))
        examples = list(scene(fold, every, every, forget))
        if not np.isnan(timeline.began).any():
            start = 1 - LATER_SHARE - fold / 20  # each fold has a date of its own
            date, until = np.quantile(timeline.began, [start, start + LATER_SHARE])
            later = (date <= timeline.began) & (timeline.began <= until)
            examples += scene(fold, timeline.ended < date, later, forget=0)
        return examples

    used = np.unique(folds).tolist()
    results = track(spread(of_fold, used, threads=THREADS), "Reading histories", len(used))
    parts = [vars(part).values() for examples in results for part in examples]
    return Examples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _at_both_horizons(part: Timeline, asked: Flags, seen_ahead: Ints) -> tuple[Ints, Ints, Floats]:
    """Each example's step, the steps that it sees and its weight, which sums to 1 for a step."""
    twice = asked & (seen_ahead != part.step)
    step = np.append(np.flatnonzero(asked), np.flatnonzero(twice))
    return step, np.append(part.step[asked], seen_ahead[twice]), np.where(twice[step], 0.5, 1.0)
