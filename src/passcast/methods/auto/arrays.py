"""Array types and small array tools that the parts of `auto` share."""

import os
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

THREADS = min(4, os.cpu_count() or 1)
"""Folds and networks that are worked on at once. The results do not depend on it."""


def sigmoid(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def logit(p: Floats) -> Floats:
    return np.asarray(np.log(p) - np.log1p(-p))


def signed_log(x: Floats | Ints) -> Floats:
    return np.asarray(np.sign(x) * np.log1p(np.abs(x)))


def running_totals(values: Floats | Flags) -> Floats:
    """Row i holds the sum of rows before i, so any stretch of rows is one subtraction."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=totals[1:])
    return totals


def positions(ids: pl.Series, among: pl.Series) -> Ints:
    """Where each id stands in `among`; one past its end for an id that is not there."""
    if among.len() > 20 * ids.len() > 0:  # a few ids in a large catalogue: index only those
        rows = among.is_in(ids.implode()).arg_true()
        return np.append(rows, among.len()).astype(np.int64)[positions(ids, among.gather(rows))]
    found = ids.cast(pl.Enum(among), strict=False).to_physical().cast(pl.Int64)
    return found.fill_null(among.len()).to_numpy()
