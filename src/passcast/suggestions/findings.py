"""What the search for one problem's tests has found."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from passcast.course.schema import COLUMNS
from passcast.syntax import Language
from passcast.terms import counted, quoted

DOUBTFUL_AGREEMENT = 0.75
"""Where fewer of the accepted programs give the expected answer, the statement may be unclear."""
DOUBTFUL_SHARE_CAUGHT = 1 / 3
"""The same, where all the tests together fail more of the accepted submissions than this."""
FEWEST_DOUBTFUL = 10
"""Fewer failed submissions than this are no sign of that."""


@dataclass(frozen=True)
class CaughtProgram:
    code: str
    language: Language
    answer: str | None
    """None where it crashes or does not end."""


@dataclass(frozen=True)
class Suggestion:
    test: str
    """A name that none of the problem's tests has."""
    input: str
    expected: str
    submissions: list[str]
    """The ids of the accepted submissions that fail it."""
    example: CaughtProgram | None
    """The shortest of those."""
    mistakes: dict[str, str]
    """The code and the heading of each simulated attempt that fails it and no present test."""
    agreement: float | None
    """The share of the different accepted programs that give the expected answer."""
    novelties: list[str]
    """What the input has that no present test has; see `domain`."""

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(self.mistakes.values()))

    @property
    def is_doubtful(self) -> bool:
        return self.agreement is not None and self.agreement < DOUBTFUL_AGREEMENT


@dataclass(frozen=True)
class Dispute:
    """An input on which most accepted programs agree with each other and not with the solution."""

    input: str
    solution_answer: str | None
    """None where the solution crashes or does not end."""
    common_answer: str
    agreeing: int
    programs: int


@dataclass(frozen=True)
class Crash:
    """A plain input that no test has, on which the solution ends in an error."""

    input: str
    message: str

    def warning(self) -> str:
        return (
            f"The solution stops with an error on {quoted(self.input)} ({self.message}), and no "
            "test covers that. Mend the solution, add a test that expects the error, or let the "
            "statement rule the input out."
        )


@dataclass(frozen=True)
class Findings:
    problem: str
    columns: tuple[str, str]
    """The columns of `tests` that hold an input and its answer."""
    suggestions: list[Suggestion]
    """The one that catches most comes first."""
    dispute: Dispute | None
    crash: Crash | None
    """Only for a problem without accepted programs."""
    answer_from: Literal["solution", "vote"]
    submissions: int
    """How many accepted submissions took part."""
    left_out: int
    """How many did not, to save time or because they do not pass here."""
    simulated: int
    """How many simulated attempts pass the present tests."""
    shown_wrong: list[str]
    """The code of those that some input showed to be wrong. The others may be right."""
    inputs: int
    """How many new inputs were tried."""

    @property
    def tests(self) -> pl.DataFrame:
        """The suggestions as rows of a course's `tests`."""
        given, answer = self.columns
        rows = [
            {"problem": self.problem, "test": it.test, given: it.input, answer: it.expected}
            for it in self.suggestions
        ]
        return pl.DataFrame(rows, COLUMNS["tests"])

    @property
    def caught_submissions(self) -> set[str]:
        return {name for suggestion in self.suggestions for name in suggestion.submissions}

    def summary(self) -> str:
        """One or two sentences, which go on from the problem's name."""
        mistakes = {heading for it in self.suggestions for heading in it.headings}
        caught = []
        if real := self.caught_submissions:
            caught.append(f"{len(real)} of {counted(self.submissions, 'accepted submission')}")
        if mistakes:
            caught.append(
                f"{counted(len(mistakes), 'simulated mistake')} that the present tests miss"
            )
        count = len(self.suggestions)
        if not count:
            said = f"no new test, as none of {self.inputs} inputs catches a program."
        elif caught:
            said = f"with {counted(count, 'new test')}, you catch {', and '.join(caught)}."
        else:
            said = f"{counted(count, 'edge case')} that the tests lack."
        if self.left_out:
            said += f" Left out: {counted(self.left_out, 'accepted submission')}."
        return said

    @property
    def doubt(self) -> str | None:
        """A caution, where the tests fail so many that the programs may not be at fault."""
        caught = len(self.caught_submissions)
        if caught < max(FEWEST_DOUBTFUL, DOUBTFUL_SHARE_CAUGHT * self.submissions):
            return None
        return (
            f"Together these tests fail {caught / self.submissions:.0%} of the accepted "
            "submissions. See whether the statement settles these cases before you add them."
        )

    def warning(self) -> str | None:
        """The dispute, in sentences."""
        if not (dispute := self.dispute):
            return None
        answer = dispute.solution_answer
        solution = "crashes or does not end" if answer is None else f"gives {quoted(answer)}"
        return (
            f"Check the solution of '{self.problem}'. On {quoted(dispute.input)} it {solution}, "
            f"but {dispute.agreeing} of {dispute.programs} different accepted programs give "
            f"{quoted(dispute.common_answer)}. If the solution is right and the statement allows "
            "this input, add it as a test."
        )
