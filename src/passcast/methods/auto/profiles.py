"""Profiles: what the fitted students showed about each problem."""

from dataclasses import dataclass, fields

import numpy as np

from passcast.logistic import sigmoid
from passcast.methods.auto.arrays import Flags, Floats, Ints
from passcast.methods.auto.config import AutoConfig
from passcast.methods.auto.effects import fit_effects
from passcast.methods.auto.signals import CREDIT, PASSED, SITTING_HOURS, TARGETS
from passcast.methods.auto.style import fit_style, has_code
from passcast.methods.auto.timeline import Timeline
from passcast.methods.auto.traits import ProblemTraits

STYLE = "style"
"""The last signal, and the only one that is learned."""
PRIOR_TAKERS = {"share_early": 2, "residual": 10, "easiness": 1, "ability": 3}
"""How far each mean over a problem's takers is shrunk towards 0, as a count of imagined takers."""


@dataclass(frozen=True)
class Profiles:
    """One row per problem. Its takers are the students who tried it."""

    expected: Floats
    """problem, signal: for an average student. The two targets are in log odds."""
    log_takers: Floats
    """log(1 + takers), which is 0 for a new problem."""
    released: Floats
    """When it was first tried, which stands in for its release. In hours; NaN if never."""
    share_early: Floats
    """The share of its takers who were early: who began within `SITTING_HOURS` of that."""
    early_residual: Floats
    """problem, target: how much better than expected those takers did."""
    late_residual: Floats
    """problem, target: the same for the other takers."""
    takers_easiness: Floats
    """How easy the problems are that its takers choose."""
    takers_ability: Floats
    """The mean of its takers' effects on passing."""

    @staticmethod
    def of_new_problems(expected: Floats) -> "Profiles":
        zero, zero_by_target = np.zeros(len(expected)), np.zeros((len(expected), len(TARGETS)))
        return Profiles(
            expected=expected,
            log_takers=zero,
            released=np.full(len(expected), np.nan),
            share_early=zero,
            early_residual=zero_by_target,
            late_residual=zero_by_target,
            takers_easiness=zero,
            takers_ability=zero,
        )

    @property
    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def is_new(self) -> Flags:
        return np.asarray(self.log_takers == 0)

    def __len__(self) -> int:
        return len(self.expected)

    def __getitem__(self, problems: Ints) -> "Profiles":
        return Profiles(**{name: array[problems] for name, array in self.arrays.items()})

    def followed_by(self, others: "Profiles") -> "Profiles":
        more = others.arrays
        return Profiles(
            **{name: np.concatenate([array, more[name]]) for name, array in self.arrays.items()}
        )


@dataclass(frozen=True)
class ProfileModel:
    """Gives a profile to any problem: its own if it was tried in the fit, else from its traits."""

    signal_names: list[str]
    style_weights: Floats
    """Maps a program's n-grams to the style signal."""
    trait_weights: Floats
    """Maps `ProblemTraits.design` to each expected signal."""
    fitted: Profiles
    levels: Floats | None
    """problem, then the information and the miss of its effect on passing; see `Effects`. None in
    a model from before they were kept."""

    def signals(self, timeline: Timeline) -> Floats:
        """step, signal: those in `signal_names`."""
        return _signals(timeline, self.signal_names, self.style_weights)

    def profiles(self, traits: ProblemTraits, rows: Ints) -> Profiles:
        """The profiles of any catalogue, given the row in `fitted` of each row of its traits.

        A problem that the fit did not know has the last row of `fitted`, which is always new.
        """
        from_traits = Profiles.of_new_problems(traits.design @ self.trait_weights)
        fallback_rows = len(self.fitted) + np.arange(len(rows))
        chosen = np.where(self.fitted.is_new[rows], fallback_rows, rows)
        return self.fitted.followed_by(from_traits)[chosen]


def fit_profiles(
    timeline: Timeline, traits: ProblemTraits, config: AutoConfig
) -> tuple[ProfileModel, Profiles]:
    """The model, and each problem's leave-one-out profile: as if only the others had been tried.

    Only a student's first step on a problem counts.
    """
    first = ~timeline.revisit
    student, problem = timeline.student[first], timeline.problem[first]
    success = timeline.signals[:, [PASSED, CREDIT]].mean(axis=1, dtype=float)[first]
    style = fit_style(timeline.ngrams[first], student, problem, success, config.style_penalty)
    names = [*timeline.signal_names, STYLE]
    signals = _signals(timeline, names, style)[first]

    effects = []
    for index, values in enumerate(signals.T):
        is_target = index in TARGETS
        precision = config.outcome_precision if is_target else config.signal_precision
        effects.append(fit_effects(values, student, problem, traits, precision, is_target))
    expected = np.column_stack([effect.problems for effect in effects])
    trait_weights = np.column_stack([effect.trait_weights for effect in effects])
    leave_one_out = np.column_stack([effect.leave_one_out for effect in effects])
    problems = len(expected)

    def shrunk_mean(values: Floats | Flags, prior_count: int, among: Flags | None = None) -> Floats:
        """Over each problem's takers, with `prior_count` imagined ones whose value is 0."""
        totals = np.bincount(problem, values if among is None else values * among, problems)
        return np.asarray(totals / (np.bincount(problem, among, problems) + prior_count))

    def mean_residual(among: Flags) -> Floats:
        prior = PRIOR_TAKERS["residual"]
        return np.column_stack([shrunk_mean(values, prior, among) for values in residuals.T])

    began, released = timeline.began[first], np.full(problems, np.nan)
    np.fmin.at(released, problem, began)
    is_early = began - released[problem] < SITTING_HOURS
    residuals = signals[:, TARGETS] - sigmoid(expected[:, TARGETS])[problem]
    typical_easiness = effects[PASSED].trait_weights[0]  # the intercept
    easiness = expected[problem, PASSED] - typical_easiness
    chosen_easiness = np.bincount(student, easiness) / (np.bincount(student) + 1)
    fitted = Profiles(
        expected=expected,
        log_takers=np.log1p(np.bincount(problem, minlength=problems)),
        released=released,
        share_early=shrunk_mean(is_early, PRIOR_TAKERS["share_early"]),
        early_residual=mean_residual(is_early),
        late_residual=mean_residual(~is_early),
        takers_easiness=shrunk_mean(chosen_easiness[student], PRIOR_TAKERS["easiness"]),
        takers_ability=shrunk_mean(effects[PASSED].students[student], PRIOR_TAKERS["ability"]),
    )
    levels = np.column_stack([effects[PASSED].information, effects[PASSED].misses])
    model = ProfileModel(names, style, trait_weights, fitted, levels)
    return model, Profiles.of_new_problems(leave_one_out)


def _signals(timeline: Timeline, names: list[str], style_weights: Floats) -> Floats:
    recorded = [timeline.signal_names.index(name) for name in names if name != STYLE]
    style = np.where(has_code(timeline.ngrams), timeline.ngrams @ style_weights, np.nan)
    return np.column_stack([timeline.signals[:, recorded], style.astype(np.float32)])
