"""The chance of passing a whole problem: at the first attempt, and at all."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from passcast.methods.auto.arrays import THREADS, Floats, logit, sigmoid
from passcast.methods.auto.learners import Network, Scaler, fit_network, fit_ridge, linear
from passcast.methods.auto.timeline import PASSED, SOLVED
from passcast.progress import track
from passcast.workers import spread

PENALTY = 800.0
ANCHOR_PENALTY = 100.0
NETWORKS = 4
ROWS_FOR_HALF_TRUST = 5000


@dataclass(frozen=True)
class ProblemModel:
    """Two heads: passing at once, and recovering from a failure. Each is the Rasch forecast,
    corrected by a ridge regression and then, as far as the data allows, by networks."""

    scaler: Scaler
    ridges: list[Floats]
    networks: list[Network]
    trust: float

    @staticmethod
    def fit(features: Floats, outcomes: Floats, weight: Floats, seed: int) -> "ProblemModel":
        """Overwrites the features with their standardised form."""
        offset, scaler = _rasch(features), Scaler.fit(features)
        scaler(features)
        weights = np.column_stack([weight, weight * (1 - outcomes[:, PASSED])])
        penalty = np.full(features.shape[1], PENALTY)
        penalty[:2] = ANCHOR_PENALTY
        ridges = [
            fit_ridge(features, offset[:, head], outcomes[:, head], weights[:, head], penalty)
            for head in (PASSED, SOLVED)
        ]
        offset += np.column_stack([linear(features, ridge) for ridge in ridges])
        trust = float(weight.sum() / (weight.sum() + ROWS_FOR_HALF_TRUST))
        train = partial(fit_network, features, offset, outcomes, weights)
        seeds = [seed * NETWORKS + index for index in range(NETWORKS)]
        networks = list(track(spread(train, seeds, threads=THREADS), "Networks", NETWORKS))
        return ProblemModel(scaler, ridges, networks, trust)

    def __call__(self, features: Floats) -> Floats:
        """question, target. Overwrites the features with their standardised form."""
        odds = _rasch(features)
        self.scaler(features)
        odds += np.column_stack([linear(features, ridge) for ridge in self.ridges])
        varies = (features != features[0]).any(axis=0)  # few do, among one student's questions
        varying = features[:, varies]
        corrections = [network.narrowed(varies, features[0])(varying) for network in self.networks]
        odds += self.trust * np.mean(corrections, axis=0)
        passes, recovers = sigmoid(odds).T
        return np.column_stack([passes, passes + (1 - passes) * recovers])


def _rasch(features: Floats) -> Floats:
    """The heads' log odds that follow from the Rasch forecasts of the two targets."""
    passes, solves = sigmoid(features[:, :2].clip(-8, 8)).T
    recovers = ((solves - passes) / (1 - passes)).clip(0.2, 0.995)
    return logit(np.column_stack([passes, recovers]))
