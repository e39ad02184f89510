"""Choosing a few inputs that together catch the most."""

import numpy as np
from numpy.typing import NDArray


def best_cover(
    catches: NDArray[np.bool_], values: NDArray[np.float64], worth: NDArray[np.float64], count: int
) -> list[int]:
    """Up to `count` columns of `catches`, which has a row for each program.

    A caught program scores its value, times the highest worth of a chosen input that catches it.
    Inputs are added greedily. Then each is swapped for a better one, or dropped if it catches
    nothing that the others do not. Of equally good inputs, the earlier is taken.
    """
    scores = catches * values[:, None] * worth

    def best_beside(others: list[int]) -> list[int]:
        reached = scores[:, others].max(axis=1, initial=0, keepdims=True)
        gains = np.maximum(scores - reached, 0).sum(axis=0)
        gains *= catches[reached[:, 0] == 0].any(axis=0)
        return [int(gains.round(9).argmax())] if gains.any() else []

    chosen: list[int] = []
    for _ in range(count):
        chosen += best_beside(chosen)
    for _ in range(2 * len(chosen)):
        chosen = chosen[1:] + best_beside(chosen[1:])
    for _ in range(count - len(chosen)):  # a swap for a safer input may have let a program go
        chosen += best_beside(chosen)
    return chosen
