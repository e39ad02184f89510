"""What the fitted students showed about each problem."""

from dataclasses import dataclass

import numpy as np

from passcast.methods.auto.arrays import Flags, Floats, Ints, logit, sigmoid
from passcast.methods.auto.catalogue import Catalogue
from passcast.methods.auto.style import fit_style
from passcast.methods.auto.timeline import CREDIT, PASSED, SITTING_HOURS, SOLVED, Timeline

TARGETS = [PASSED, SOLVED]
# Priors, as precisions: of an effect in log odds, and of one in units of the signal's noise.
TARGET_PRECISION, SIGNAL_PRECISION = 2.0, 4.0
TRAIT_PRECISION, CONCEPT_PRECISION = 10.0, 20.0


@dataclass(frozen=True)
class Profiles:
    """One row per problem."""

    expected: Floats
    """problem, signal: for an average student. In log odds for the two targets."""
    crowd: Floats
    """problem, fact: how many tried it (the first fact), who they were and when."""
    released: Floats
    """When it was first tried; NaN if never."""

    def __getitem__(self, problems: Ints) -> "Profiles":
        return Profiles(self.expected[problems], self.crowd[problems], self.released[problems])

    def forgotten(self, expected: Floats) -> "Profiles":
        """Profiles of this shape for problems that nobody has tried."""
        rows = len(expected)
        return Profiles(expected, np.zeros((rows, self.crowd.shape[1])), np.full(rows, np.nan))

    def then(self, others: "Profiles") -> "Profiles":
        pairs = zip(vars(self).values(), vars(others).values(), strict=True)
        return Profiles(*(np.concatenate(pair) for pair in pairs))


@dataclass(frozen=True)
class Experience:
    """All that `auto` learns from students before it learns to forecast."""

    tried: Profiles
    prior: Floats
    """Maps a problem's catalogue entry to its expected signals."""
    style: Floats

    def signals(self, timeline: Timeline) -> Floats:
        return _with_style(timeline, self.style)

    def untried(self, catalogue: Catalogue) -> Profiles:
        return self.tried.forgotten(_design(catalogue) @ self.prior)


def learn(timeline: Timeline, catalogue: Catalogue) -> tuple[Experience, Profiles]:
    """The experience of a timeline, and each problem's profile had only the others been tried."""
    once = ~timeline.revisit
    student, problem = timeline.student[once], timeline.problem[once]
    merit = timeline.signals[once][:, [PASSED, CREDIT]].mean(axis=1, dtype=float)
    style = fit_style(timeline.style[once], student, problem, merit)
    signals = _with_style(timeline, style)[once]
    design = _design(catalogue)
    penalty = np.repeat(
        [0.5, TRAIT_PRECISION, CONCEPT_PRECISION],
        [1, catalogue.traits.shape[1], catalogue.concepts.shape[1]],
    )
    fits = [
        _fit_effects(values, student, problem, design, penalty, logistic=index in TARGETS)
        for index, values in enumerate(signals.T)
    ]
    expected, unseen, prior = (np.column_stack([fit[part] for fit in fits]) for part in range(3))

    def mean(values: Floats | Flags, among: Floats | Flags | float, doubt: float) -> Floats:
        """Per problem, shrunk towards 0."""
        weights = among * np.ones(len(problem))
        totals = np.bincount(problem, values * weights, len(design))
        return totals / (np.bincount(problem, weights, len(design)) + doubt)

    released = np.full(len(design), np.nan)
    np.fmin.at(released, problem, timeline.began[once])
    early = timeline.began[once] - released[problem] < SITTING_HOURS
    chosen = expected[problem, PASSED] - prior[0, PASSED]
    taste = np.bincount(student, chosen) / (np.bincount(student) + 1)
    surprise = signals[:, TARGETS] - sigmoid(expected[problem][:, TARGETS])
    crowd = [
        np.log1p(np.bincount(problem, minlength=len(design))),
        mean(early, 1, 2),
        *(mean(values, when, 10) for when in (early, ~early) for values in surprise.T),
        mean(taste[student], 1, 1),
        mean(fits[PASSED][3][student], 1, 3),
    ]
    experience = Experience(Profiles(expected, np.column_stack(crowd), released), prior, style)
    return experience, experience.tried.forgotten(unseen)


def _with_style(timeline: Timeline, weights: Floats) -> Floats:
    has_code = np.diff(timeline.style.indptr) > 0
    reading = np.where(has_code, timeline.style @ weights, np.nan)
    return np.column_stack([timeline.signals, reading.astype(np.float32)])


def _design(catalogue: Catalogue) -> Floats:
    return np.column_stack([np.ones(len(catalogue.traits)), catalogue.traits, catalogue.concepts])


def _fit_effects(
    values: Floats, student: Ints, problem: Ints, design: Floats, penalty: Floats, logistic: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    """Fit signal ~ problem's effect + student's effect, with the former drawn around a
    regression on the catalogue. For a target this is a Rasch model.

    Returns the problems' effects, the regression's leave-one-out forecasts of them, its weights,
    and the students' effects.
    """
    known = ~np.isnan(values)
    of_students = np.zeros(student.max(initial=0) + 1)
    if not known.all():
        values, student, problem = values[known], student[known], problem[known]
    if logistic:
        base = float(logit(np.array((values.sum() + 1) / (len(values) + 2))))
    else:
        base = float(values.mean()) if len(values) else np.nan
    precision = TARGET_PRECISION if logistic else SIGNAL_PRECISION
    of_problems = np.zeros(len(design))

    def evidence(groups: Ints, effects: Floats) -> tuple[Floats, Floats]:
        """Per group: the information on its effect, and that times the effect's Newton estimate."""
        fitted, slope = base + of_problems[problem] + of_students[student], None
        if logistic:
            fitted = sigmoid(fitted)
            slope = (fitted * (1 - fitted)).clip(0.02)
        information = np.bincount(groups, slope, len(effects))
        return information, np.bincount(
            groups, values - fitted, len(effects)
        ) + information * effects

    for _ in range(5 if logistic else 2):
        information, pull = evidence(problem, of_problems)
        doubt = precision / (information + precision)
        inverse = np.linalg.inv((design.T * information * doubt) @ design + np.diag(penalty))
        weights = inverse @ design.T @ (pull * doubt)
        of_problems = (pull + precision * design @ weights) / (information + precision)
        weight, own_pull = evidence(student, of_students)
        of_students = own_pull / (weight + precision)
    reach = ((design @ inverse) * design).sum(axis=1) * doubt
    unseen = (design @ weights - reach * pull) / (1 - reach * information)
    weights[0] += base
    return base + of_problems, base + unseen, weights, of_students
