"""The programs on which new inputs are tried, and what they make of each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from passcast.grading import Result, Tester
from passcast.syntax import Language
from passcast.workers import cores, spread

FEWEST_RUNS_FOR_A_CORE = 200
"""C runs each input in a process of its own. This many runs are worth another sandbox."""

Answer = str | None
"""A program's value or output. None says that it crashed or did not end."""


class Panelist(NamedTuple):
    """The solution, an accepted program or a simulated attempt."""

    code: str
    language: Language
    mistake: str | None = None
    """For a simulated attempt, the heading of the mistake that was put into it."""
    likelihood: float = 1.0
    """For a simulated attempt, its chance beside that of the likeliest."""


class Replies(NamedTuple):
    """What some programs make of some inputs. The tables have a row for each program."""

    programs: list[Panelist]
    inputs: list[str]
    expected: list[Answer]
    answers: NDArray[np.object_]
    differs: NDArray[np.bool_]
    """Whether the answer fails to match the expected one."""

    def of_programs(self, is_kept: NDArray[np.bool_]) -> "Replies":
        programs = [program for program, kept in zip(self.programs, is_kept, strict=True) if kept]
        return self._replace(
            programs=programs, answers=self.answers[is_kept], differs=self.differs[is_kept]
        )

    def on_inputs(self, inputs: list[str]) -> "Replies":
        columns = [self.inputs.index(text) for text in inputs]
        expected = [self.expected[column] for column in columns]
        return Replies(
            self.programs, inputs, expected, self.answers[:, columns], self.differs[:, columns]
        )


class Panel:
    def __init__(self, testers: Mapping[Language, Tester]) -> None:
        self._testers = testers

    def replies(
        self, programs: list[Panelist], inputs: list[str], reference: Panelist | None
    ) -> Replies:
        """The reference gives the right answers. Without one, the programs vote."""
        if reference:
            *answers, expected = self.answers([*programs, reference], inputs)
        else:
            answers = self.answers(programs, inputs)
            pairs = zip(programs, answers, strict=True)
            votes = [own for program, own in pairs if not program.mistake]
            expected = [Counter(given).most_common(1)[0][0] for given in zip(*votes, strict=True)]
        return self._compared(programs, inputs, expected, answers)

    def replies_against(
        self, programs: list[Panelist], inputs: list[str], expected: list[Answer]
    ) -> Replies:
        return self._compared(programs, inputs, expected, self.answers(programs, inputs))

    def answers(self, programs: Sequence[Panelist], inputs: Sequence[str]) -> list[list[Answer]]:
        """For each program, its answer to each input."""
        found: dict[Panelist, list[Answer]] = {}
        for language in self._testers:
            if own := [program for program in programs if program.language == language]:
                outputs = self._outputs(language, [program.code for program in own], inputs)
                for program, results in zip(own, outputs, strict=True):
                    found[program] = list(map(_answer, results))
        return [found[program] for program in programs]

    def steady_answers(self, program: Panelist, inputs: list[str]) -> list[Answer]:
        """Its answers, with None where a second run gives another, as a random program does."""
        [first] = self.answers([program], inputs)
        # With the very same inputs, the cache would answer.
        [[_, *second]] = self.answers([program], inputs[-1:] + inputs)
        return [one if one == other else None for one, other in zip(first, second, strict=True)]

    def _outputs(
        self, language: Language, codes: list[str], inputs: Sequence[str]
    ) -> list[list[Result]]:
        """A tester shares out its work by the number of programs, which suits all but C."""
        tester, runs = self._testers[language], len(codes) * len(inputs)
        count = min(cores(), len(codes), runs // FEWEST_RUNS_FOR_A_CORE)
        if language != "c" or count < 2:
            return tester.outputs(codes, inputs)
        shares = [
            codes[n * len(codes) // count : (n + 1) * len(codes) // count] for n in range(count)
        ]
        outputs = spread(lambda share: tester.outputs(share, inputs), shares, threads=count)
        return list(chain.from_iterable(outputs))

    def _compared(
        self,
        programs: list[Panelist],
        inputs: list[str],
        expected: list[Answer],
        answers: list[list[Answer]],
    ) -> Replies:
        """Answers are judged by the problem's own rule of comparison, or by its checker."""
        rows = [list(zip(inputs, expected, own, strict=True)) for own in answers]
        questions = [
            (text, right, given)
            for text, right, given in dict.fromkeys(chain.from_iterable(rows))
            if right is not None and given is not None
        ]
        tester = next(iter(self._testers.values()))
        matching = {q for q, ok in zip(questions, tester.accepts(questions), strict=True) if ok}
        differs = [[cell not in matching for cell in row] for row in rows]
        shape = len(programs), len(inputs)
        return Replies(
            programs,
            inputs,
            expected,
            np.array(answers, dtype=object).reshape(shape),
            np.array(differs, dtype=bool).reshape(shape),
        )


def _answer(result: Result) -> Answer:
    return (result.actual or "") if result.verdict == "pass" else None
