"""The features of a query, by name and in groups.

A feature's full name is `group.name`. A model stores the names that it was fitted on and asks for
just those, so a new feature is one more `yield` in a group and leaves saved models as they are.
To change what a feature means, give it a new name.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from passcast.errors import UserError
from passcast.methods.auto.arrays import Floats
from passcast.methods.auto.features import skill, timing
from passcast.methods.auto.features.history import History, NamedFeatures, StepResiduals, Values

__all__ = ["GROUPS", "RASCH", "History", "StepResiduals", "feature_names", "feature_table"]

GROUPS: dict[str, Callable[[History], NamedFeatures]] = {
    "rasch": skill.rasch,
    "problem": skill.problem,
    "ability": skill.ability,
    "form": skill.form,
    "choices": skill.choices,
    "similar": skill.similar,
    "neighbours": skill.neighbours,
    "tempo": timing.tempo,
    "freshness": timing.freshness,
}
RASCH = ("rasch.log_odds_passed", "rasch.log_odds_solved")
"""The forecasts that the other features correct."""


def feature_names(history: History, without: Collection[str]) -> list[str]:
    """Every feature of the groups that are not switched off. Any history gives the same."""
    return list(_compute(history, [group for group in GROUPS if group not in without]))


def feature_table(history: History, names: Sequence[str]) -> Floats:
    """query, feature. NaN where unknown."""
    features = _compute(history, GROUPS.keys() & {name.partition(".")[0] for name in names})
    if unknown := [name for name in names if name not in features]:
        raise UserError(
            f"The model reads the feature '{unknown[0]}', which this version of passcast lacks. "
            "Fit it again."
        )
    table = np.empty((len(names), len(history.problem)))
    for row, name in zip(table, names, strict=True):
        row[:] = features[name]
    return table.T


def _compute(history: History, groups: Collection[str]) -> dict[str, Values]:
    return {
        f"{group}.{name}": values for group in groups for name, values in GROUPS[group](history)
    }
