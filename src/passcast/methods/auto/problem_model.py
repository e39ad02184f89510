"""The chance of passing a whole problem: at the first attempt, and at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from passcast.logistic import logit, sigmoid
from passcast.methods.auto.arrays import THREADS, Floats, Ints
from passcast.methods.auto.config import AutoConfig
from passcast.methods.auto.discrimination import ABILITIES, Discrimination
from passcast.methods.auto.examples import TrainingExamples
from passcast.methods.auto.features import RASCH
from passcast.methods.auto.perceptron import Perceptron, fit_perceptron
from passcast.methods.auto.ridge import Scaler, fit_ridge, linear
from passcast.methods.auto.signals import PASSED, TARGETS
from passcast.methods.auto.timeline import Timeline
from passcast.progress import track
from passcast.workers import spread

LARGEST_LOG_ODDS = 8
HEADS = TARGETS
"""Passing and recovering. Their labels are the targets: after a failure, to solve is to recover."""
RECOVERY_RANGE = (0.2, 0.995)
"""The two Rasch models are fitted apart, so the chance of recovery that they imply needs bounds."""


@dataclass(frozen=True)
class ProblemModel:
    """Two heads: passing at once, and recovering, which is solving after a first failure.

        P(head)   = sigmoid(rasch + ridge(x) + discrimination(x, problem)
                            + perceptron_weight * mean of the perceptrons(x))
        P(solved) = P(passed) + (1 - P(passed)) P(recovers)

    `rasch` is the head's log odds by the Rasch forecasts, and x the standardised features. Each
    term is fitted with those before it held fixed. Only passing has a `discrimination`.
    """

    feature_names: list[str]
    scaler: Scaler
    ridges: list[Floats]
    """The coefficients of each head."""
    ability_names: list[str]
    """The features that `discrimination` reads."""
    discrimination: Discrimination
    perceptrons: list[Perceptron]
    perceptron_weight: float

    @staticmethod
    def fit(
        names: list[str],
        examples: TrainingExamples,
        timeline: Timeline,
        problems: int,
        config: AutoConfig,
    ) -> "ProblemModel":
        """Overwrites the examples' features with their standardised form."""
        features, weight = examples.features, examples.weight
        outcomes = timeline.signals[:, TARGETS][examples.row]
        log_odds, scaler = _rasch_log_odds(names, features), Scaler.fit(features)
        # Log odds have a scale of their own. Where they hardly vary, as among a few like problems,
        # stretching them would let chance undo the forecast for a problem that is unlike those.
        # So have log counts of takers: where everyone tries everything, they vary so little that
        # the whole fit's counts would lie far beyond those of any fold's examples.
        is_rasch = np.isin(names, RASCH)
        has_own_scale = is_rasch | np.strings.endswith(names, "log_takers")
        scaler.scale[has_own_scale] = scaler.scale[has_own_scale].clip(max=1)
        scaler.standardise(features)
        failed_first = 1 - outcomes[:, PASSED]  # only these examples show who recovers
        weights = np.column_stack([weight, weight * failed_first])
        penalty = np.where(is_rasch, config.rasch_penalty, config.feature_penalty)
        ridges = [
            fit_ridge(features, log_odds[:, head], outcomes[:, head], weights[:, head], penalty)
            for head in HEADS
        ]
        log_odds += np.column_stack([linear(features, ridge) for ridge in ridges])

        ability_names = [name for name in ABILITIES if name in names]
        abilities = _columns(names, features, ability_names)
        problem = timeline.problem[examples.row]
        has_slopes = ~examples.is_new
        discrimination = Discrimination.fit(
            abilities,
            problem,
            log_odds[:, PASSED],
            outcomes[:, PASSED],
            weight * has_slopes,
            problems,
            config.discrimination_penalty,
        )
        log_odds[:, PASSED] += has_slopes * discrimination.correction(abilities, problem)

        fit_one = partial(fit_perceptron, features, log_odds, outcomes, weights, config)
        seeds = [config.seed * config.networks + index for index in range(config.networks)]
        perceptrons = list(track(spread(fit_one, seeds, threads=THREADS), "Networks", len(seeds)))
        steps = float(weight.sum())
        perceptron_weight = steps / (steps + config.network_half_weight_steps)
        return ProblemModel(
            names, scaler, ridges, ability_names, discrimination, perceptrons, perceptron_weight
        )

    def chances(self, features: Floats, fitted_rows: Ints) -> Floats:
        """query, target. `fitted_rows` has the row of each query's problem: the last, if it is new.

        Overwrites the features with their standardised form.
        """
        log_odds = _rasch_log_odds(self.feature_names, features)
        self.scaler.standardise(features)
        log_odds += np.column_stack([linear(features, ridge) for ridge in self.ridges])
        abilities = _columns(self.feature_names, features, self.ability_names)
        log_odds[:, PASSED] += self.discrimination.correction(abilities, fitted_rows)
        varies = (features != features[0]).any(axis=0)  # few do, among one student's queries
        varying = features[:, varies]
        corrections = [
            perceptron.with_constant_inputs(varies, features[0])(varying)
            for perceptron in self.perceptrons
        ]
        log_odds += self.perceptron_weight * np.mean(corrections, axis=0)
        passes, recovers = sigmoid(log_odds).T
        return np.column_stack([passes, passes + (1 - passes) * recovers])


def _columns(names: list[str], features: Floats, wanted: Sequence[str]) -> Floats:
    return features[:, [names.index(name) for name in wanted]]


def _rasch_log_odds(names: list[str], features: Floats) -> Floats:
    """query, head: what follows from the Rasch forecasts of the two targets."""
    of_targets = _columns(names, features, RASCH)
    passes, solves = sigmoid(of_targets.clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)).T
    recovers = ((solves - passes) / (1 - passes)).clip(*RECOVERY_RANGE)
    return logit(np.column_stack([passes, recovers]))
