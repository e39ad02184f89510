"""code2vec (Alon et al., 2019): a program as a bag of paths between its tokens."""

import random
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from tree_sitter import Node

from passcast.methods.generative.symbols import MOST_CHARACTERS, SYMBOLS, label, parts, symbol
from passcast.syntax import Language, parse, tokens, walk

LONGEST = 8
"""Edges in a path."""
WIDEST = 2
"""How far apart the two children are at which a path turns."""
MOST_CLIMBS = 12
"""Per node, which bounds the paths through a long list of values."""

Context = tuple[int, int, int]
"""The symbols of a token, a path and another token."""
Climb = tuple[str, tuple[str, ...]]
"""A token, and the kinds of the nodes from it upwards."""


def path_contexts(code: str | None, language: Language | None, count: int) -> list[Context]:
    """A fixed sample of at most `count` of the program's contexts.

    In an unknown language, a path is the token between two others.
    """
    code = (code or "")[:MOST_CHARACTERS]
    if language:
        found = _paths(parse(code, language))
    else:
        words = tokens(code, None)
        found = list(zip(words, words[1:], words[2:], strict=False))
    kept = random.Random(0).sample(found, count) if len(found) > count else found
    return [(symbol(start), symbol(path), symbol(end)) for start, path, end in kept]


def _paths(root: Node) -> list[tuple[str, str, str]]:
    found = []
    climbs: dict[int, list[Climb]] = {}
    for node in reversed(list(walk(root))):  # children first
        below = [climbs[part.id] for part in parts(node)]
        for place, lefts in enumerate(below):
            for rights in below[place + 1 : place + 1 + WIDEST]:
                found += [
                    (start, " ".join((*up, f"^{node.type}", *down)), end)
                    for (start, up), (end, down) in product(lefts, rights)
                    if len(up) + len(down) <= LONGEST
                ]
        rising = [climb for part in below for climb in part] if below else [(label(node), ())]
        climbs[node.id] = [
            (token, (*up, node.type)) for token, up in rising if len(up) < LONGEST - 1
        ][:MOST_CLIMBS]
    return found


class PathAttention(nn.Module):
    """A weighted sum of a program's contexts. As in Code-DKT, each also sees the step's outcome.

    The softmax runs over the paths of one program, and never over time.
    """

    def __init__(self, width: int, outcome_width: int) -> None:
        super().__init__()
        # Tables for the start, path and end: their sum is a linear map of the three side by side.
        self.symbols = nn.Embedding(3 * SYMBOLS, width)
        nn.init.normal_(self.symbols.weight, std=0.1)
        self.outcome = nn.Linear(outcome_width, width)
        self.attention = nn.Linear(width, 1, bias=False)

    def forward(self, contexts: Tensor, outcomes: Tensor) -> Tensor:
        """From [programs, paths, 3], padded with zeros, and [programs, outcome width]."""
        rows = (contexts + SYMBOLS * torch.arange(3, device=contexts.device)).flatten(0, 1)
        embedded = embedding_bag(rows, self.symbols.weight, mode="sum")
        embedded = embedded.view(*contexts.shape[:2], embedded.shape[1])
        paths = torch.tanh(embedded + self.outcome(outcomes)[:, None])
        real = contexts[..., :1] > 0
        weights = self.attention(paths).masked_fill(~real, -1e4).softmax(1) * real
        return torch.sum(weights * paths, dim=1)
