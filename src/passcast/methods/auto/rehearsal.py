"""Training examples that look like real forecasts.

A real forecast is for a student whom the fit never saw, perhaps a whole assignment ahead, perhaps
on a problem that nobody has tried. So each student's examples are built from the experience of
*other* students, at both horizons, and some are repeated with the problem's record forgotten.
"""

from dataclasses import dataclass

import numpy as np

from passcast.course import Course
from passcast.methods.auto.arrays import Flags, Floats, Ints
from passcast.methods.auto.catalogue import Catalogue
from passcast.methods.auto.features import Features
from passcast.methods.auto.profiles import learn
from passcast.methods.auto.timeline import Questions, Timeline
from passcast.progress import track
from passcast.workers import spread

FOLDS = 8
MOST_STEPS = 1_500_000
"""Beyond this, examples come from a sample of the students. Profiles still use them all."""
UNTRIED_WEIGHT = 0.1
"""The weight of the examples with a forgotten problem, against the others."""
FEWEST_UNTRIED = 3000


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

    def of_fold(fold: int) -> list[Examples]:
        experience, forgotten = learn(timeline[folds != fold], catalogue)
        profiles = experience.tried.then(forgotten)
        own, random = timeline[(folds == fold) & sampled], np.random.default_rng([seed, fold])
        examples = []
        for stretch in own.stretches():
            part = own[stretch]
            step, seen, weight = _at_both_horizons(part, seen_ahead[part.row])
            share = min(1, max(UNTRIED_WEIGHT, FEWEST_UNTRIED / len(timeline)))
            again = np.flatnonzero(random.random(len(step)) < share)
            which = np.append(np.arange(len(step)), again)
            untried = np.arange(len(which)) >= len(step)
            step, start = step[which], (step - part.step[step])[which]
            questions = Questions(start, start + seen[which], part.problem[step])
            asked = profiles[questions.problem + untried * len(catalogue.traits)]
            features = Features(part, experience.signals(part), catalogue, profiles)
            weight = weight[which] * np.where(untried, UNTRIED_WEIGHT / share, 1)
            values = features(questions, asked).astype(np.float32, order="C")
            examples.append(
                Examples(values, part.row[step], weight, untried, folds[part.row[step]])
            )
        return examples

    used = np.unique(folds).tolist()
    results = track(spread(of_fold, used, threads=2), "Reading histories", len(used))
    parts = [vars(part).values() for examples in results for part in examples]
    return Examples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _at_both_horizons(part: Timeline, seen_ahead: Ints) -> tuple[Ints, Ints, Floats]:
    """Each example's step, the steps that it sees and its weight, which sums to 1 for a step."""
    differs = seen_ahead != part.step
    step = np.append(np.arange(len(part)), np.flatnonzero(differs))
    return step, np.append(part.step, seen_ahead[differs]), np.where(differs[step], 0.5, 1.0)
