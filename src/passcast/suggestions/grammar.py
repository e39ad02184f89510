"""The form that a problem's inputs share: which parts are lists, and which numbers count them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

from passcast.suggestions.trees import Group, Leaf, Node, Path, kind_of, replaced, size_of

Slot = tuple[str, ...]
"""A place in the inputs, such as the second argument of `f`. All items of a list share one."""
ITEM = "*"
FEWEST_USES_OF_LABELS = 4
LONGEST_RECORD = 3
"""A tuple or a line that always has more values than this, all of one kind, is a list."""


class Subtree(NamedTuple):
    path: Path
    slot: Slot
    node: Node


class Grammar:
    def __init__(self, examples: Sequence[Node]) -> None:
        self.examples = examples
        self.seen: dict[Slot, list[Node]] = {}
        """What the examples have in each slot."""
        self.lists: set[Slot] = set()
        self._learn((), list(examples))
        self.labels = self._find_labels()
        """Slots whose texts come from a small set, such as the names of months, with that set."""
        self.counts = self._find_counts()
        """For each number that gives the size of lists or texts, the slots of those."""

    def parts(self, tree: Node, slot: Slot = (), path: Path = ()) -> Iterator[Subtree]:
        yield Subtree(path, slot, tree)
        if isinstance(tree, Group):
            for index, item in enumerate(tree.items):
                yield from self.parts(item, self._slot_of(slot, tree, index), (*path, index))

    def is_list(self, part: Subtree) -> bool:
        return part.slot in self.lists and isinstance(part.node, Group) and part.node.may_grow

    def recounted(self, tree: Node) -> Node:
        """The input, with each count set to the size of the first thing that it counts."""
        for (path, _, number), sizes in self._counted(tree):
            if sizes and isinstance(number, Leaf):
                tree = replaced(tree, path, number._replace(value=str(sizes[0])))
        return tree

    def adds_up(self, tree: Node) -> bool:
        """Whether all that one number counts, such as rows and columns, is equally long."""
        return all(len(set(sizes)) <= 1 for _, sizes in self._counted(tree))

    def _counted(self, tree: Node) -> Iterator[tuple[Subtree, list[int]]]:
        parts = list(self.parts(tree)) if self.counts else []
        for count in parts:
            if slots := self.counts.get(count.slot):
                yield count, [size_of(part.node) for part in parts if part.slot in slots]

    def _slot_of(self, slot: Slot, group: Group, index: int) -> Slot:
        if slot in self.lists and group.may_grow:
            return (*slot, ITEM)
        return (*slot, f"{''.join(group.opening.split())} {index} of {len(group.items)}")

    def _learn(self, slot: Slot, nodes: list[Node]) -> None:
        self.seen[slot] = nodes
        groups = [node for node in nodes if isinstance(node, Group)]
        if _are_lists([group for group in groups if group.may_grow], ITEM in slot):
            self.lists.add(slot)
        below = defaultdict(list)
        for group in groups:
            for index, item in enumerate(group.items):
                below[self._slot_of(slot, group, index)].append(item)
        for inner, items in below.items():
            self._learn(inner, items)

    def _find_labels(self) -> dict[Slot, list[Node]]:
        """Texts that recur or are fields of records, and those that share a value with such."""
        texts = {
            slot: list(dict.fromkeys(nodes))
            for slot, nodes in self.seen.items()
            if all(kind_of(node) in ("text", "character", "label") for node in nodes)
        }
        sets = [
            own
            for slot, own in texts.items()
            if len(self.seen[slot]) >= max(FEWEST_USES_OF_LABELS, 2 * len(own))
            or (ITEM in slot and slot[-1] != ITEM)
            or kind_of(own[0]) == "label"
        ]
        labels = {}
        for slot, own in texts.items():
            if shared := [other for other in sets if not set(own).isdisjoint(other)]:
                labels[slot] = list(dict.fromkeys(chain(own, *shared)))
        return labels

    def _find_counts(self) -> dict[Slot, list[Slot]]:
        tests = [{part.slot: part.node for part in self.parts(tree)} for tree in self.examples]
        numbers = [
            slot
            for slot, nodes in self.seen.items()
            if ITEM not in slot and all(isinstance(n, Leaf) and n.kind == "integer" for n in nodes)
        ]
        texts = [slot for slot, nodes in self.seen.items() if kind_of(nodes[0]) == "text"]
        counts: dict[Slot, list[Slot]] = {}
        for number, sized in product(numbers, [*sorted(self.lists), *texts]):
            pairs = [(t[number], size_of(t[sized])) for t in tests if number in t and sized in t]
            is_telling = sum(size for _, size in pairs) >= 3
            if is_telling and all(str(count) == str(size) for count, size in pairs):
                counts.setdefault(number, []).append(sized)
        return counts


def _are_lists(groups: Sequence[Group], is_nested: bool) -> bool:
    """Otherwise they are records, such as a pair of a name and an age."""
    if not groups:
        return False
    sizes = set(map(size_of, groups))
    is_line = groups[0].separator == " "
    is_uniform = all(len(set(map(kind_of, group.items))) <= 1 for group in groups)
    if len(sizes) > 1:
        return is_uniform or not is_line
    if is_line or groups[0].opening == "(":
        holds_records = not is_line and all(isinstance(item, Group) for item in groups[0].items)
        return is_uniform and not is_nested and (holds_records or max(sizes) > LONGEST_RECORD)
    return not is_nested
