"""Dividing students or problems at random. The result depends on the ids, not on their order."""

import numpy as np
import polars as pl


def shuffled(ids: pl.Series, seed: int) -> list[str]:
    """The distinct ids in a seeded random order."""
    distinct = ids.unique().sort()
    return distinct.gather(np.random.default_rng(seed).permutation(distinct.len())).to_list()


def deal(ids: pl.Series, folds: int, seed: int = 0) -> list[list[str]]:
    """The shuffled ids, dealt out to the folds in turn. No fold is empty."""
    order = shuffled(ids, seed)
    return [order[fold::folds] for fold in range(min(folds, len(order)))]
