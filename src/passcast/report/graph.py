"""Where the concepts of the prerequisite graph go on the page: in columns, left to right."""

from dataclasses import dataclass
from graphlib import TopologicalSorter
from statistics import mean

import polars as pl

PAGE = 1100
BOX_HEIGHT, ROW = 28, 38


@dataclass(frozen=True)
class Drawing:
    places: dict[str, tuple[int, int]]
    edges: list[tuple[str, str]]
    """From prerequisite to concept, without those that a longer path implies."""
    width: int
    height: int
    box: tuple[int, int]


def draw(concepts: list[str], prerequisites: pl.DataFrame) -> Drawing:
    needs: dict[str, set[str]] = {concept: set() for concept in sorted(concepts)}
    for concept, prerequisite in prerequisites.iter_rows():
        if concept in needs and prerequisite in needs:
            needs[concept].add(prerequisite)
    depths: dict[str, int] = {}
    ancestors: dict[str, set[str]] = {}
    edges = []
    for concept in TopologicalSorter(needs).static_order():
        implied = set[str]().union(*(ancestors[earlier] for earlier in needs[concept]))
        ancestors[concept] = implied | needs[concept]
        depths[concept] = max((depths[earlier] + 1 for earlier in needs[concept]), default=0)
        edges += [(earlier, concept) for earlier in needs[concept] - implied]

    # Each concept sits level with its prerequisites, or as little below as there is room for.
    linked = {concept for edge in edges for concept in edge}
    rows: dict[str, int] = {}
    for depth in sorted(set(depths.values())):
        wishes = {
            concept: int(
                mean([rows[a] for a, b in edges if b == concept] or [concept not in linked])
            )
            for concept in needs
            if depths[concept] == depth
        }
        tallest, free = max(len(wishes), *[row + 1 for row in rows.values()], 1), 0
        for index, concept in enumerate(sorted(wishes, key=wishes.__getitem__)):
            rows[concept] = min(max(wishes[concept], free), tallest - len(wishes) + index)
            free = rows[concept] + 1
    column = min(max(PAGE // (max(depths.values()) + 1), 220), 380)
    box = min(column - 40, 240), BOX_HEIGHT
    places = {concept: (depths[concept] * column, rows[concept] * ROW) for concept in needs}
    right, bottom = (max(axis) for axis in zip(*places.values(), strict=True))
    return Drawing(places, sorted(edges), right + box[0], bottom + box[1], box)
