"""What a statement promises of a function's arguments, as in "you may assume lo <= hi"."""

import operator
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from passcast.suggestions.trees import Group, Leaf, Node, kind_of, size_of

_COMPARISONS = {
    **dict.fromkeys(["<=", "≤"], operator.le),
    **dict.fromkeys([">=", "≥"], operator.ge),
    **dict.fromkeys(["!=", "≠"], operator.ne),
    "<": operator.lt,
    ">": operator.gt,
}
_MARKUP = re.compile(r"[`$]|^ *[-*+] ", re.MULTILINE)
_PROMISE = re.compile(
    r"\bconstraints?\b.*|(?:\bassum|\bguarantee|\balways\b|, where\b).*?(?=\.\s|\bif\b|\n\n|$)",
    re.IGNORECASE | re.DOTALL,
)
"""All that follows "constraints", or the rest of a sentence that makes a promise."""
_NUMBER = r"-?\d+(?:\.\d+)?"
_TERM = rf"{_NUMBER}|len\(\w+\)|\w+(?:\.(?:length|size)(?:\(\))?)?"
_COMPARISON = re.compile(
    rf"(?<![\w.^*/+-])(?<![*/+-] )({_TERM})\s*({'|'.join(_COMPARISONS)})\s*"
    rf"(?=({_TERM})(?![\w^\[(]|[.,]\w| ?[*/+-] ?\w))"
)
"""Its right side may begin the next one, as in `0 <= n <= 9`. A side with arithmetic is left."""


class StatedLimit(NamedTuple):
    left: str
    sign: str
    right: str


class StatedLimits:
    def __init__(self, statement: str, functions: dict[str, str], tested: Sequence[Node]) -> None:
        """`functions` have their parameters as written. Bare arguments go to the one named "".

        A comparison that one of the `tested` inputs breaks was no promise.
        """
        self._parameters = {name: list(_names(written)) for name, written in functions.items()}
        promises = _PROMISE.findall(_MARKUP.sub("", statement))
        found = [
            StatedLimit(*parts) for promise in promises for parts in _COMPARISON.findall(promise)
        ]
        self._limits = [it for it in found if all(self._keeps(tree, it) for tree in tested)]

    def allow(self, tree: Node) -> bool:
        return all(self._keeps(tree, limit) for limit in self._limits)

    def _keeps(self, tree: Node, limit: StatedLimit) -> bool:
        arguments = self._arguments(tree)
        left, right = (_amount(term, arguments) for term in (limit.left, limit.right))
        return left is None or right is None or _COMPARISONS[limit.sign](left, right)

    def _arguments(self, tree: Node) -> dict[str, Node]:
        """By parameter, for a bare list of arguments or for one call."""
        items = tree.items if isinstance(tree, Group) else ()
        function = ""
        if len(items) == 1 and isinstance(call := items[0], Group) and "" not in self._parameters:
            function, items = call.opening[:-1].rpartition(".")[2], call.items
        return dict(zip(self._parameters.get(function, []), items, strict=False))


def _names(parameters: str) -> Iterator[str]:
    """Of `xs: list[int], n=1` in Python, or of `int xs[], int n` in the other languages."""
    for parameter in re.sub(r"\[[^\]]*\]|<[^>]*>|::", " ", parameters).split(","):
        yield from re.findall(r"\w+", re.split("[:=]", parameter)[0])[-1:]


def _amount(term: str, arguments: dict[str, Node]) -> float | None:
    """None where the term is no number, nor the value or the length of an argument."""
    if re.fullmatch(_NUMBER, term):
        return float(term)
    name = term.removeprefix("len(").removesuffix(")").partition(".")[0]
    if (argument := arguments.get(name)) is None:
        return None
    if name != term:
        return size_of(argument)
    if isinstance(argument, Leaf) and kind_of(argument) == "number":
        return float(argument.value)
    return None
