"""The inputs that a search has made so far. None is made twice, nor outside the domain."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from random import Random

import numpy as np
from numpy.typing import NDArray

from passcast.suggestions.domain import UNSORTED, Domain, Novelty
from passcast.suggestions.grammar import Grammar
from passcast.suggestions.problem import ProblemBrief
from passcast.suggestions.trees import Node
from passcast.suggestions.variation import Constants, Variation

FEWEST_FOR_CLEAR_AGREEMENT = 10
"""With fewer accepted programs, nothing is tried that the tests avoid on purpose."""
NOVELTY_DISCOUNT = 0.8
"""Of two inputs that catch about as much, the one that is more like the tests is safer.
A novelty that the tests avoid on purpose is discounted three times."""
ORDER_TRIALS = 24
"""On how many inputs it is tried whether the order of a list changes the answer."""
SHORT_LINE = 40
"""A line of standard input has at most so many characters, or as many as the longest in a test.
Programs may count on a limit that the statement gives."""
FAR_CHANGES, NEAR_CHANGES = (1, 2, 2, 3, 4, 6), (1, 1, 2, 3)
"""The number of changes that make a new input is drawn from one of these."""
STRAYING = 0.3
"""How often a new input grows from another new one."""
DRAWS = 12
"""How many inputs are drawn at most for each one that is wanted."""


class InputPool:
    def __init__(self, problem: ProblemBrief, constants: Constants, random: Random) -> None:
        self._problem, self._random = problem, random
        self._grammar = grammar = Grammar(problem.examples)
        self._domain = Domain(grammar, problem.statement, max(constants.numbers, default=0))
        self._variation = Variation(grammar, constants, random)
        self._trees = {problem.written(tree): tree for tree in problem.examples}
        self._tested = set(problem.inputs)
        self._longest_line = max(SHORT_LINE, *map(_longest_line, problem.answers))
        self._known_novelties: dict[str, frozenset[Novelty]] = {}

    def __len__(self) -> int:
        return len(self._trees.keys() - self._tested)

    def first(self, count: int) -> list[str]:
        """The statement's examples, and inputs that stray some way from those and the tests."""
        examples = [text for text in self._trees if text not in self._tested]
        return examples + self._drawn(list(self._trees), count, FAR_CHANGES)

    def near(self, parents: list[str], count: int) -> list[str]:
        return self._drawn(parents, count, NEAR_CHANGES)

    def worth(self, inputs: Sequence[str]) -> NDArray[np.float64]:
        doubts = [sum(1 + 2 * n.is_avoided for n in self.novelties(text)) for text in inputs]
        return np.array([NOVELTY_DISCOUNT**doubt for doubt in doubts])

    def novelties(self, text: str) -> frozenset[Novelty]:
        if text not in self._known_novelties:
            self._known_novelties[text] = self._domain.novelties(self._trees[text])
        return self._known_novelties[text]

    def settle_order(self, answers_to: Callable[[list[str]], list[str | None]]) -> None:
        """Keep lists sorted from now on, if the tests do and the order changes the answer."""
        reversals = map(self._variation.reversed, self._problem.examples)
        novelties = chain.from_iterable(map(self._domain.novelties, reversals))
        if not any(novelty.trait == UNSORTED and novelty.is_avoided for novelty in novelties):
            return
        parents = self._random.choices(self._problem.examples, k=ORDER_TRIALS)
        trees = [self._variation.varied(tree, 2) for tree in parents]
        texts = [self._problem.written(t) for t in (*trees, *map(self._variation.reversed, trees))]
        answers = answers_to(texts)
        if answers[: len(trees)] != answers[len(trees) :]:
            self._domain.forbid(UNSORTED)

    def _drawn(self, parents: list[str], count: int, changes: Sequence[int]) -> list[str]:
        """New inputs, each of which is some changes away from a parent or from an earlier one."""
        drawn: list[str] = []
        for _ in range(DRAWS * count):
            strays = drawn and self._random.random() < STRAYING
            parent = self._trees[self._random.choice(drawn if strays else parents)]
            drawn += self._admitted([self._variation.varied(parent, self._random.choice(changes))])
            if len(drawn) == count:
                break
        return drawn

    def shrunk(self, text: str, count: int) -> list[str]:
        """Shorter inputs, up to three steps away, with no novelty that this one lacks."""
        tree = self._trees[text]
        allowed = self._domain.novelties(tree)
        found = list(dict.fromkeys(self._variation.smaller(tree)))
        self._random.shuffle(found)
        del found[count:]
        for _ in range(count if found else 0):
            if further := list(self._variation.smaller(self._random.choice(found))):
                found.append(self._random.choice(further))
        shorter = [t for t in found if self._domain.novelties(t) <= allowed]
        self._random.shuffle(shorter)
        return self._admitted(shorter[:count])

    def _admitted(self, trees: Iterable[Node]) -> list[str]:
        """Those that are new and may lie in the domain. They are remembered."""
        most_avoided = 1 if len(self._problem.accepted) >= FEWEST_FOR_CLEAR_AGREEMENT else 0
        admitted = []
        for tree in trees:
            if (text := self._problem.written(tree)) in self._trees or text in self._tested:
                continue
            is_too_wide = not self._problem.is_code and _longest_line(text) > self._longest_line
            is_well_formed = self._grammar.adds_up(tree) and self._problem.limits.allow(tree)
            if is_too_wide or not is_well_formed:
                continue
            novelties = self._known_novelties[text] = self._domain.novelties(tree)
            avoided = sum(novelty.is_avoided for novelty in novelties)
            if avoided <= most_avoided and not any(novelty.is_forbidden for novelty in novelties):
                self._trees[text] = tree
                admitted.append(text)
        return admitted


def _longest_line(text: str) -> int:
    return max(map(len, text.splitlines()), default=0)
