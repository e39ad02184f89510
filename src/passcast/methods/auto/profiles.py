"""What the fitted students showed about each problem."""

from dataclasses import dataclass

import numpy as np

from passcast.methods.auto.arrays import Flags, Floats, Ints, sigmoid
from passcast.methods.auto.catalogue import Catalogue
from passcast.methods.auto.effects import fit_effects
from passcast.methods.auto.style import fit_style
from passcast.methods.auto.timeline import CREDIT, PASSED, SITTING_HOURS, TARGETS, Timeline

# The columns of `Profiles.crowd`.
TRIED = 0  # log(1 + students)
SHARE_EARLY = 1  # of those, the share who came within a sitting of its release
WHEN_EARLY, WHEN_LATE = [2, 3], [4, 5]  # each target's surprise among them, and among the rest
TASTE = 6  # how easy their other problems are
STRENGTH = 7  # their ability


@dataclass(frozen=True)
class Profiles:
    """One row per problem."""

    expected: Floats
    """problem, signal: for an average student. In log odds for the two targets."""
    crowd: Floats
    """problem, fact: about those who tried it."""
    released: Floats
    """When it was first tried; NaN if never."""

    def __getitem__(self, problems: Ints) -> "Profiles":
        return Profiles(self.expected[problems], self.crowd[problems], self.released[problems])

    @staticmethod
    def untried(expected: Floats) -> "Profiles":
        rows = len(expected)
        return Profiles(expected, np.zeros((rows, STRENGTH + 1)), np.full(rows, np.nan))

    def then(self, others: "Profiles") -> "Profiles":
        pairs = zip(vars(self).values(), vars(others).values(), strict=True)
        return Profiles(*(np.concatenate(pair) for pair in pairs))


@dataclass(frozen=True)
class Experience:
    """All that `auto` learns from students before it learns to forecast."""

    tried: Profiles
    prior: Floats
    """Maps `Catalogue.design` to expected signals."""
    style: Floats

    def signals(self, timeline: Timeline) -> Floats:
        return _with_style(timeline, self.style)

    def of(self, catalogue: Catalogue, rows: Ints) -> Profiles:
        """Profiles for another catalogue, whose problems have these rows in `tried`."""
        untried = Profiles.untried(catalogue.design @ self.prior)
        fallback = len(self.tried.crowd) + np.arange(len(rows))
        return self.tried.then(untried)[np.where(self.tried.crowd[rows, TRIED], rows, fallback)]


def learn(timeline: Timeline, catalogue: Catalogue) -> tuple[Experience, Profiles]:
    """The experience of a timeline, and each problem's profile had only the others been tried."""
    once = ~timeline.revisit
    student, problem, began = timeline.student[once], timeline.problem[once], timeline.began[once]
    merit = timeline.signals[:, [PASSED, CREDIT]].mean(axis=1, dtype=float)[once]
    style = fit_style(timeline.style[once], student, problem, merit)
    signals = _with_style(timeline, style)[once]
    effects = [
        fit_effects(values, student, problem, catalogue, logistic=index in TARGETS)
        for index, values in enumerate(signals.T)
    ]
    expected, forgotten, prior, abilities = map(np.column_stack, zip(*effects, strict=True))
    problems = len(expected)

    def mean(values: Floats | Flags, doubt: float, among: Flags | None = None) -> Floats:
        """Per problem, shrunk towards 0."""
        totals = np.bincount(problem, values if among is None else values * among, problems)
        return np.asarray(totals / (np.bincount(problem, among, problems) + doubt))

    released = np.full(problems, np.nan)
    np.fmin.at(released, problem, began)
    early = began - released[problem] < SITTING_HOURS
    easiness = expected[problem, PASSED] - prior[0, PASSED]
    taste = np.bincount(student, easiness) / (np.bincount(student) + 1)
    surprise = signals[:, TARGETS] - sigmoid(expected[:, TARGETS])[problem]
    crowd = [
        np.log1p(np.bincount(problem, minlength=problems)),
        mean(early, 2),
        *(mean(values, 10, among) for among in (early, ~early) for values in surprise.T),
        mean(taste[student], 1),
        mean(abilities[student, PASSED], 3),
    ]
    tried = Profiles(expected, np.column_stack(crowd), released)
    return Experience(tried, prior, style), Profiles.untried(forgotten)


def _with_style(timeline: Timeline, weights: Floats) -> Floats:
    has_code = np.diff(timeline.style.indptr) > 0
    reading = np.where(has_code, timeline.style @ weights, np.nan)
    return np.column_stack([timeline.signals, reading.astype(np.float32)])
