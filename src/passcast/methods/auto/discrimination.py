"""How much more, or less, ability counts on each problem than on the others."""

from dataclasses import dataclass

import numpy as np

from passcast.logistic import sigmoid
from passcast.methods.auto.arrays import Floats, Ints

ABILITIES = ("ability.overall_passed", "form.ability_last_5_passed", "form.ability_last_1_passed")
"""The features on which each problem has slopes of its own."""


@dataclass(frozen=True)
class Discrimination:
    """A correction to the log odds of passing problem p: slopes_p . (abilities - centres_p).

    `centres_p` is the mean over the problem's takers, so the correction spreads their forecasts
    and leaves the problem's easiness alone. A problem that nobody has tried has slopes of 0.
    """

    centres: Floats
    """problem, ability"""
    slopes: Floats
    """problem, ability"""

    @staticmethod
    def fit(
        abilities: Floats,
        problem: Ints,
        log_odds: Floats,
        passed: Floats,
        weight: Floats,
        problems: int,
        penalty: float,
    ) -> "Discrimination":
        """One Newton step from `log_odds` for each problem's ridge regression.

        The first five arguments have a row for each example.
        """

        def totals(values: Floats) -> Floats:
            """problem, column: the weighted sums of its examples' values."""
            sums = np.zeros((problems, values.shape[1]))
            for index, column in enumerate(values.T):
                sums[:, index] = np.bincount(problem, weight * column, problems)
            return sums

        centres = totals(abilities) / totals(np.ones((len(problem), 1))).clip(1e-9)
        centred, chance = abilities - centres[problem], sigmoid(log_odds)
        gradients = totals(centred * (passed - chance)[:, None])
        hessians = np.tile(penalty * np.eye(abilities.shape[1]), (problems, 1, 1))
        for index, column in enumerate(centred.T):
            hessians[:, index] += totals(centred * (column * chance * (1 - chance))[:, None])
        return Discrimination(centres, np.linalg.solve(hessians, gradients[..., None])[..., 0])

    def correction(self, abilities: Floats, problem: Ints) -> Floats:
        return np.asarray(np.vecdot(self.slopes[problem], abilities - self.centres[problem]))
