"""Where each value in a program comes from: the data-flow graph that CodeBLEU compares."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from passcast.syntax.trees import STRINGS, leaves, text_of

# By node type: the fields of the target and of its value.
DEFINITIONS = dict.fromkeys(["variable_declarator", "default_parameter"], ("name", "value"))
COMPUTATIONS = {
    **dict.fromkeys(["assignment_expression", "assignment"], ("left", "right")),
    **dict.fromkeys(["augmented_assignment", "for_in_clause", "for_statement"], ("left", "right")),
    "enhanced_for_statement": ("name", "value"),
}
LOOPS = {"for_statement", "enhanced_for_statement", "while_statement"}


class Flow(NamedTuple):
    """One mention of a value. Names are numbered by first appearance, so they do not matter."""

    name: int
    computed: bool
    sources: tuple[int, ...]


def dataflow(root: Node) -> list[Flow]:
    """The mentions that have a source or are one, in the program's order."""
    tracer = _Tracer(is_c=root.type == "translation_unit")
    visits = [tracer.visit(root)]
    while visits:
        child = next(visits[-1], None)
        visits.pop() if child is None else visits.append(tracer.visit(child))
    numbers: dict[str, int] = {}
    flows = []
    for _, (name, computed, sources) in sorted(tracer.mentions.items()):
        *origins, own = (numbers.setdefault(text, len(numbers)) for text in (*sources, name))
        flows.append(Flow(own, computed, tuple(origins)))
    return flows


class _Mention(NamedTuple):
    name: str
    computed: bool = False
    sources: tuple[str, ...] = ()


class _Tracer:
    """Reaching definitions. A visit yields the nodes to visit next, in place of recursion.

    As in published scores, initialisers, `++` and a `for` loop's repeats carry no flow in C or C++.
    """

    def __init__(self, is_c: bool) -> None:
        self.is_c = is_c
        self.mentions: dict[int, _Mention] = {}  # by position
        self.reaching: dict[str, frozenset[int]] = {}
        self.in_loop = False

    def visit(self, node: Node) -> Iterator[Node]:
        kind = node.type
        if kind in STRINGS or not node.child_count:
            self._read(node)
        elif kind == "if_statement":
            yield from self._branch(node)
        elif kind in LOOPS and not self.in_loop and not (self.is_c and kind == "for_statement"):
            self.in_loop = True  # a second round of the outermost loop repeats the inner ones too
            yield from (node, node)
            self.in_loop = False
        elif kind == "update_expression" and not self.is_c:
            self._assign(node, node, computed=True)
        elif (fields := DEFINITIONS.get(kind) or COMPUTATIONS.get(kind)) and (
            target := node.child_by_field_name(fields[0])
        ):
            value = node.child_by_field_name(fields[1])
            yield from filter(None, [value])
            for one, its_value in _unpacked(target, value):
                self._assign(one, its_value, computed=kind in COMPUTATIONS)
            yield from node.children_by_field_name("body")
        else:
            yield from sorted(node.named_children, key=lambda child: child.type != "for_in_clause")

    def _read(self, leaf: Node) -> None:
        name = text_of(leaf)
        if name in self.reaching:
            self._link(leaf, False, {name: self.reaching[name]})
        elif leaf.type == "identifier":
            self.reaching[name] = frozenset([leaf.start_byte])

    def _assign(self, target: Node, value: Node | None, computed: bool) -> None:
        sources: dict[str, frozenset[int]] = {}
        for leaf in _operands(value) if value else []:
            sources[text_of(leaf)] = sources.get(text_of(leaf), frozenset()) | {leaf.start_byte}
        for leaf in _operands(target):
            if sources:
                self._link(leaf, computed, sources)
            self.reaching[text_of(leaf)] = frozenset([leaf.start_byte])

    def _link(self, leaf: Node, computed: bool, sources: dict[str, frozenset[int]]) -> None:
        for name, positions in sources.items():
            for position in positions:
                self.mentions.setdefault(position, _Mention(name))
        self.mentions[leaf.start_byte] = _Mention(text_of(leaf), computed, tuple(sources))

    def _branch(self, statement: Node) -> Iterator[Node]:
        before = dict(self.reaching)
        others = statement.children_by_field_name("alternative")
        yield from (child for child in statement.named_children if child not in others)
        outcomes = [self.reaching, *([] if others else [before])]
        for other in others:
            self.reaching = dict(before)
            yield other
            outcomes.append(self.reaching)
        self.reaching = {}
        for outcome in outcomes:
            for name, positions in outcome.items():
                self.reaching[name] = self.reaching.get(name, positions) | positions


def _operands(node: Node) -> list[Node]:
    """The names and literals, without keywords and signs."""
    return [leaf for leaf in leaves(node) if leaf.type != text_of(leaf)]


def _unpacked(target: Node, value: Node | None) -> list[tuple[Node, Node | None]]:
    """`a, b = c, d` is two assignments."""
    if value and value.type == "expression_list" and value.child_count == target.child_count:
        return list(zip(target.named_children, value.named_children, strict=False))
    return [(target, value)]
