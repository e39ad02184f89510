"""Running many searches side by side.

A search is a generator. It yields the programs that it wants run, and is sent their outcomes. The
wishes of all searches go to the sandbox together, which is far quicker than one at a time.
"""

from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeVar

from passcast.repairs.judge import Judge, Outcome

T = TypeVar("T")


class CandidateBatch(NamedTuple):
    programs: Sequence[str]
    every_test: bool = False
    """Whether to go on after a failure, for the outcome's `failures`."""


Trials = Generator[CandidateBatch, list[Outcome], T]
"""A search that ends with a `T`."""


def run_together(judge: Judge, searches: Sequence[Trials[T]], data_files: str | None) -> list[T]:
    results: dict[int, T] = {}
    replies: dict[int, list[Outcome] | None] = dict.fromkeys(range(len(searches)))
    while replies:
        wishes: dict[bool, dict[int, Sequence[str]]] = defaultdict(dict)
        for number, reply in replies.items():
            try:
                trial = next(searches[number]) if reply is None else searches[number].send(reply)
                wishes[trial.every_test][number] = trial.programs
            except StopIteration as stop:
                results[number] = stop.value
        replies = {}
        for every_test, by_search in wishes.items():
            owners = {code: n for n, own in by_search.items() for code in own}
            run = judge.whole_outcomes if every_test else judge.outcomes
            outcomes = dict(zip(owners, run(owners, data_files), strict=True))
            replies |= {n: [outcomes[code] for code in own] for n, own in by_search.items()}
    return [results[number] for number in range(len(searches))]
