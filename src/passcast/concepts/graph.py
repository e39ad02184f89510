"""The knowledge graph: concepts, each in one topic, joined by prerequisites without a cycle."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from textwrap import fill
from unicodedata import normalize

import polars as pl

from passcast.course import Course, read_table
from passcast.course.schema import COLUMNS
from passcast.errors import UserError

BUILT_IN = Path(__file__).with_name("graph.csv")
NO_TOPIC = "other"


@dataclass(frozen=True)
class Concept:
    name: str
    topic: str = NO_TOPIC
    prerequisites: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Graph:
    """Names match whatever their letter case, spaces, hyphens and underscores."""

    nodes: tuple[Concept, ...]

    def __repr__(self) -> str:
        return f"Graph({len(self.nodes)} concepts)"

    def summary(self) -> str:
        sizes = Counter(self.topics.values())
        lines = [
            f"{len(sizes)} topics, {len(self.nodes)} concepts, "
            f"{len(self.edges)} prerequisite edges, no cycles"
        ]
        lines += [f"{size:6}  {topic}" for topic, size in sizes.items()]
        if loose := [name for name, topic in self.topics.items() if topic == NO_TOPIC]:
            lines.append(fill(f"In no topic: {'; '.join(loose)}", 100, max_lines=10))
        return "\n".join(lines)

    @cached_property
    def concepts(self) -> list[str]:
        return [node.name for node in self.nodes]

    @cached_property
    def topics(self) -> dict[str, str]:
        """The topic of each concept."""
        return {node.name: node.topic for node in self.nodes}

    @cached_property
    def edges(self) -> list[tuple[str, str]]:
        """Each pair of a prerequisite and the concept that needs it."""
        return [(before, name) for name in self.concepts for before in self.prerequisites(name)]

    @property
    def table(self) -> pl.DataFrame:
        """The graph as its file has it."""
        rows = [
            (node.name, node.topic, "; ".join(node.prerequisites), "; ".join(node.aliases))
            for node in self.nodes
        ]
        table = pl.DataFrame(rows, schema=COLUMNS["graph"], orient="row")
        return table.select(pl.all().replace("", None))

    @cached_property
    def _by_key(self) -> dict[str, Concept]:
        return {_key(label): node for node in self.nodes for label in (node.name, *node.aliases)}

    def node(self, label: str) -> str | None:
        """The concept that has this name or alias."""
        found = self._by_key.get(_key(label))
        return found.name if found else None

    def prerequisites(self, concept: str) -> list[str]:
        """The concepts that this one directly needs. An unknown concept has none."""
        labels = self._by_key.get(_key(concept), Concept(concept)).prerequisites
        return list(dict.fromkeys(filter(None, map(self.node, labels))))

    def including(self, labels: Iterable[str]) -> "Graph":
        """The graph with a node of its own for each label that it does not know."""
        added: dict[str, Concept] = {}
        for label in labels:
            if self.node(label) is None:
                added.setdefault(_key(label), Concept(_tidy(label)))
        return Graph((*self.nodes, *added.values())) if added else self


def graph_of(course: Course) -> Graph:
    """The course's own graph, else the built-in one, with every concept of its problems."""
    own = course.graph
    graph = make_graph(own, "The course's graph") if own.height else built_in_graph()
    return graph.including(course.concepts["concept"].unique(maintain_order=True))


def problem_concepts(course: Course) -> pl.DataFrame:
    """One row per problem and concept, under the concept's name in `graph_of(course)`."""
    graph = graph_of(course)
    nodes = {label: graph.node(label) for label in course.concepts["concept"].unique()}
    named = course.concepts.with_columns(pl.col("concept").replace(nodes))
    return named.unique(maintain_order=True)


@cache
def built_in_graph() -> Graph:
    """A model-labelled graph, from a first course to contest algorithms."""
    return read_graph(BUILT_IN)


def read_graph(path: Path | str) -> Graph:
    return make_graph(read_table(Path(path)), str(path))


def make_graph(table: pl.DataFrame, source: str = "The graph") -> Graph:
    """Check a table of concepts. One error lists every fault."""
    table = table.rename(lambda column: column.strip().lower())
    if "concept" not in table or table.is_empty():
        raise UserError(f"{source} needs a column 'concept', and a row for each concept.")
    nodes = []
    topics = {"": NO_TOPIC}  # each in its first spelling
    for row in table.cast(pl.String).iter_rows(named=True):
        topic = _tidy(row.get("topic"))
        needs, aliases = (_listed(row.get(column)) for column in ("prerequisites", "aliases"))
        topic = topics.setdefault(_key(topic), topic)
        nodes.append(Concept(_tidy(row["concept"]), topic, needs, aliases))
    graph = Graph(tuple(nodes))
    if faults := list(_faults(graph)):
        raise UserError("\n  ".join([f"{source} is not valid:", *faults]))
    return graph


def _faults(graph: Graph) -> Iterator[str]:
    owners: dict[str, Concept] = {}
    for number, node in enumerate(graph.nodes, start=1):
        if not node.name:
            yield f"concept number {number} has no name"
        for label in (node.name, *node.aliases):
            owner = owners.setdefault(_key(label), node)
            if label and owner is not node:
                yield f"row '{node.name}': '{label}' is already a name of '{owner.name}'"
        for label in node.prerequisites:
            if graph.node(label) is None:
                yield f"row '{node.name}': prerequisite '{label}' has no row (put ; between two)"
    try:
        TopologicalSorter({name: graph.prerequisites(name) for name in graph.concepts}).prepare()
    except CycleError as error:
        yield f"prerequisites form a cycle: {' -> '.join(error.args[1])}"


def _tidy(text: str | None) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text or "").split())


def _listed(cell: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(_tidy, re.split(r"[;\n]", cell or ""))))


def _key(label: str) -> str:
    """A separator counts only between digits, where `1-11` and `11-1` must stay apart."""
    plain = normalize("NFKC", _tidy(label)).casefold().replace("\u2019", "'")
    return re.sub(r"(?<!\d)[ _-]|[ _-](?!\d)", "", plain)
