"""ASTNN (Zhang et al., 2019): a program as a sequence of small trees, one for each statement."""

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from tree_sitter import Node

from passcast.methods.generative.examples import flatten, owners, padded, pool_rows, tensor
from passcast.methods.generative.symbols import MOST_CHARACTERS, SYMBOLS, label, parts, symbol
from passcast.syntax import Language, parse, tokens, variables

STATEMENT_ENDINGS = ("statement", "declaration", "definition", "block", "else_clause")
MOST_STATEMENTS = 200
MOST_DEPTH = 16
BATCH = 256

Tree = tuple[tuple[int, ...], ...]
"""For each node, the symbols of itself and of all that is below it."""


def statement_trees(code: str | None, language: Language | None) -> list[Tree]:
    """The program's tree, cut wherever a statement begins. Never empty.

    In an unknown language, each line is a statement whose tokens are its nodes.
    """
    code = (code or "")[:MOST_CHARACTERS]
    if language is None:
        lines = [["line", *tokens(line, None)] for line in code.split("\n")[:MOST_STATEMENTS]]
        return [tuple((symbol(token),) for token in line) for line in lines]
    trees: list[list[list[int]]] = []
    root = parse(code, language)
    names = plain_names(root)
    waiting: list[tuple[Node, list[list[int]], list[list[int]]]] = [(root, [], [])]
    while waiting:
        node, tree, above = waiting.pop()
        if node is root or node.type.endswith(STATEMENT_ENDINGS):
            tree, above = [], []
            trees.append(tree)
        above = [*above[-MOST_DEPTH:], []]
        tree.append(above[-1])
        own = symbol(names.get(node.id) or label(node))
        for below in above:
            below.append(own)
        waiting += [(part, tree, above) for part in reversed(parts(node))]
    return [tuple(map(tuple, tree)) for tree in trees[:MOST_STATEMENTS]]


def plain_names(root: Node) -> dict[int, str]:
    """v0, v1, ... by the id of each variable's node: one idea under two spellings is one tree."""
    numbers: dict[bytes | None, int] = {}
    return {node.id: f"v{numbers.setdefault(node.text, len(numbers))}" for node in variables(root)}


class Forest:
    """Programs as lists of statements. Most statements recur in a class, and are kept once."""

    def __init__(self, rows: pl.DataFrame) -> None:
        numbers: dict[Tree, int] = {}
        self.programs = [
            np.array([numbers.setdefault(tree, len(numbers)) for tree in statement_trees(*row)])
            for row in rows.select("code", "language").iter_rows()
        ]
        self.trees = pl.Series(list(numbers), dtype=pl.List(pl.List(pl.Int64)))


class Astnn(nn.Module):
    """A node is its embedding plus its children, and a statement the maximum of its nodes.

    A bidirectional GRU runs over the statements, and the program is the maximum of its states.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.symbols = nn.Parameter(0.1 * torch.randn(SYMBOLS, width // 2))
        self.gru = nn.GRU(width // 2, width // 2, bidirectional=True)

    def forward(self, forest: Forest, chosen: list[int]) -> Tensor:
        programs = [forest.programs[number] for number in chosen]
        distinct, places = np.unique(np.concatenate(programs), return_inverse=True)
        trees = forest.trees[distinct]
        nodes = pool_rows(self.symbols, flatten(trees), "sum")  # the recursion, unrolled
        owner = tensor(owners(trees), nodes)[:, None].expand_as(nodes)
        statements = nodes.new_zeros(len(trees), nodes.shape[1]).scatter_reduce(
            0, owner, nodes, "amax", include_self=False
        )
        sizes = np.array([len(program) for program in programs])
        sequences = statements[tensor(padded(places, sizes).T, nodes)]
        packed = pack_padded_sequence(sequences, torch.from_numpy(sizes), enforce_sorted=False)
        states, _ = pad_packed_sequence(self.gru(packed)[0], padding_value=-1)  # a GRU's least
        return states.amax(0)

    @torch.no_grad()
    def encode(self, rows: pl.DataFrame) -> pl.Series:
        """The vector of each row's code; zero where there is none."""
        forest = Forest(rows)
        vectors = np.zeros((rows.height, self.width), np.float32)
        coded = rows["code"].is_not_null().arg_true().to_list()
        for start in range(0, len(coded), BATCH):
            chosen = coded[start : start + BATCH]
            vectors[chosen] = self(forest, chosen).cpu().numpy()
        return pl.Series(vectors)
