"""Which programs each input catches, for the inputs that lie in the problem's domain."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from passcast.suggestions.panel import Answer, Panelist, Replies
from passcast.suggestions.pool import InputPool
from passcast.suggestions.problem import ProblemBrief
from passcast.suggestions.set_cover import best_cover

AGREEMENT = 0.55
"""The share of the accepted programs, with the solution, that must give an input's answer."""
NOVEL_AGREEMENT = 0.6
"""The same for an input with a novelty (see `domain`)."""
VOTED_AGREEMENT = 0.8
"""The same for an input with a novelty, where there is no solution to say what is meant."""
CLEAR_AGREEMENT = 0.9
"""The same for an input with something that the tests seem to avoid on purpose."""
MISTAKE_WEIGHT = 0.2
"""What the likeliest simulated attempt counts for, where an accepted program counts for one."""
LONGEST_ANSWER = 2000
"""In characters, unless a test has a longer one."""

_UNDEFINED = re.compile(r"\b(?:nan|NaN|inf|Infinity)\b")
"""What comes of a division by zero, where it is no crash."""


class Admission(NamedTuple):
    """The rules by which an input may become a test."""

    pool: InputPool
    has_solution: bool
    longest_answer: int
    allows_undefined: bool

    @classmethod
    def of(cls, problem: ProblemBrief, pool: InputPool) -> "Admission":
        answers = problem.answers.values()
        longest = max(LONGEST_ANSWER, *map(len, answers))
        return cls(pool, bool(problem.solution), longest, any(map(_UNDEFINED.search, answers)))

    def is_answer(self, answer: Answer) -> bool:
        if answer is None or len(answer) > self.longest_answer:
            return False
        return self.allows_undefined or not _UNDEFINED.search(answer)

    def needed_agreement(self, text: str) -> float:
        novelties = self.pool.novelties(text)
        if any(novelty.is_avoided for novelty in novelties):
            return CLEAR_AGREEMENT
        if novelties:
            return NOVEL_AGREEMENT if self.has_solution else VOTED_AGREEMENT
        return AGREEMENT


@dataclass
class Catches:
    admission: Admission
    programs: list[Panelist]
    sizes: NDArray[np.float64]
    """How many programs each one stands for."""
    by_input: dict[str, NDArray[np.bool_]] = field(default_factory=dict)

    @classmethod
    def of(cls, admission: Admission, replies: Replies) -> "Catches":
        catches = cls(admission, replies.programs, np.ones(len(replies.programs)))
        catches.add(replies)
        return catches

    def add(self, replies: Replies) -> None:
        """Add the inputs on whose answer enough of the accepted programs agree."""
        votes = self.sizes * [not program.mistake for program in self.programs]
        voters = votes.sum() + self.admission.has_solution
        columns = zip(replies.inputs, replies.expected, replies.differs.T, strict=True)
        for text, answer, differs in columns:
            if voters and self.admission.is_answer(answer):
                agreeing = voters - votes @ differs
                if agreeing >= self.admission.needed_agreement(text) * voters:
                    self.by_input[text] = differs

    def best(self, count: int) -> list[str]:
        """The inputs that together catch most. Of equally good ones, the shorter is taken."""
        if not self.by_input:
            return []
        inputs = sorted(self.by_input, key=lambda text: (len(text), text))
        values = [MISTAKE_WEIGHT * it.likelihood if it.mistake else 1 for it in self.programs]
        table = np.column_stack([self.by_input[text] for text in inputs])
        chosen = best_cover(table, self.sizes * values, self.admission.pool.worth(inputs), count)
        return [inputs[column] for column in chosen]

    def caught(self) -> list[Panelist]:
        """The programs that some input catches."""
        columns = self.by_input.values()
        return [it for row, it in enumerate(self.programs) if any(c[row] for c in columns)]

    def condensed(self, most_bugs: int, most_uncaught: int) -> "Catches":
        """The same, with a few programs standing for all.

        Programs that fail the same inputs are taken to have the same bug, and the first stands for
        the rest. Some that nothing has caught stay too: the accepted ones vote on further inputs.
        """
        sound: list[int] = []
        unexposed: list[int] = []
        bugs: dict[tuple[bool, tuple[bool, ...]], list[int]] = {}
        for row, program in enumerate(self.programs):
            failures = tuple(bool(column[row]) for column in self.by_input.values())
            if any(failures):
                bugs.setdefault((bool(program.mistake), failures), []).append(row)
            else:
                (unexposed if program.mistake else sound).append(row)

        def real_and_common_first(rows: list[int]) -> tuple[bool, int]:
            return bool(self.programs[rows[0]].mistake), -len(rows)

        common = sorted(bugs.values(), key=real_and_common_first)[:most_bugs]
        sizes = {rows[0]: float(len(rows)) for rows in common}
        voters = sound[:most_uncaught]
        sizes |= {row: len(sound) / len(voters) for row in voters}
        sizes |= dict.fromkeys(unexposed[:most_uncaught], 1.0)
        kept = list(sizes)
        return Catches(
            self.admission,
            [self.programs[row] for row in kept],
            np.array(list(sizes.values())),
            {text: column[kept] for text, column in self.by_input.items()},
        )
