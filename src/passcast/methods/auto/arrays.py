"""Array types and small array tools that the parts of `auto` share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from passcast.workers import cores

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

THREADS = min(4, cores())
"""Folds and perceptrons that are worked on at once. The results do not depend on it."""


def signed_log(x: Floats | Ints) -> Floats:
    return np.asarray(np.sign(x) * np.log1p(np.abs(x)))


def with_default_row(table: Floats) -> Floats:
    """The table with a last row of zeros, which is where `rows_of` sends an unknown id."""
    return np.pad(table, ((0, 1), (0, 0)))
