"""What the look of a program says about its author, in any language and without parsing it."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from passcast.methods.auto.arrays import Floats, Ints

BITS = 13
FEATURES = 2 << BITS
LONGEST = 4000
"""Characters read of each program."""
PENALTY = 3.0
_BATCH = 500
_MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(programs: pl.Series) -> csr_array:
    """Hashed n-grams of two views of each program: its layout, and its text without layout."""
    if programs.null_count() == programs.len():
        shape: tuple[int, int] = (programs.len(), FEATURES)
        return csr_array(shape)
    text = programs.fill_null("").str.head(LONGEST).str.replace_all("\r", "", literal=True)
    layout, words = text.str.replace_all(r"\w+", "a"), text.str.replace_all(r"\s+", "")
    batches = (
        np.hstack(
            [_ngrams(layout[i : i + _BATCH], (2, 3, 5)), _ngrams(words[i : i + _BATCH], (4, 8))]
        )
        for i in range(0, programs.len(), _BATCH)
    )
    return csr_array(vstack([csr_array(batch) for batch in batches]))


def _ngrams(texts: pl.Series, lengths: tuple[int, ...]) -> Floats:
    """text, hash bucket: whether any n-gram of these lengths falls there, scaled to unit length."""
    symbols = np.frombuffer("".join(texts).encode(), dtype=np.uint8)
    owner = np.repeat(np.arange(texts.len()), texts.str.len_bytes())
    present = np.zeros((texts.len(), 1 << BITS), dtype=np.float32)
    hashes = np.zeros(len(symbols) + 1, dtype=np.uint64)
    for length in range(1, max(lengths) + 1):
        hashes = (hashes[:-1] + symbols[length - 1 :] + 1) * _MIX
        hashes ^= hashes >> np.uint64(29)
        if length in lengths:
            inside = owner[: len(hashes)] == owner[length - 1 :]
            present[owner[: len(hashes)][inside], hashes[inside] >> np.uint64(64 - BITS)] = 1
    present /= np.sqrt(present.sum(axis=1, keepdims=True).clip(1))
    return present


def fit_style(style: csr_array, student: Ints, problem: Ints, merit: Floats) -> Floats:
    """Weights that read, from one program, how its author does on their *other* problems.

    A ridge regression within problems: what all programs for a problem share says nothing.
    """
    from scipy.sparse.linalg import LinearOperator, lsqr

    has_code = np.diff(style.indptr) > 0
    if not has_code.any():
        return np.zeros(FEATURES)

    def centred(values: Floats, groups: Ints) -> Floats:
        means = np.bincount(groups, values) / np.bincount(groups).clip(1)
        return np.asarray(values - means[groups])

    merit = centred(merit, problem)
    elsewhere = (np.bincount(student, merit)[student] - merit) / (np.bincount(student)[student] + 1)
    style, problem, elsewhere = style[has_code], problem[has_code], elsewhere[has_code]
    share = np.bincount(style.indices, minlength=FEATURES) / style.shape[0]
    rarity = np.where(share > 0, 1 - np.log(share + 0.003), 0)
    rarity = (rarity / np.sqrt(share @ rarity**2 / share.sum())).astype(np.float32)
    design = LinearOperator(
        style.shape,
        matvec=lambda w: centred(style @ (rarity * w).astype(np.float32), problem),
        rmatvec=lambda r: rarity * (style.T @ centred(r, problem).astype(np.float32)),
        dtype=float,
    )
    return np.asarray(rarity * lsqr(design, elsewhere, damp=PENALTY**0.5, iter_lim=6)[0])
