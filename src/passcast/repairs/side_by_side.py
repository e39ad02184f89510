"""Running many searches side by side.

A search is a generator. It yields the programs that it wants run, and is sent their outcomes. The
wishes of all searches go to the sandbox together, which is far quicker than one at a time.
"""

from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeVar

from passcast.repairs.judge import Judge, Outcome

T = TypeVar("T")


class CandidateBatch(NamedTuple):
    programs: Sequence[str]
    every_test: bool = False
    """Whether to go on after a failure, for the outcome's `failures`."""
    alone: bool = False
    """Whether each must run just as the course would run it, with the compiler's own words."""


Resumable = Generator[CandidateBatch, list[Outcome], T]
"""Work that pauses whenever it needs programs run, and ends with a `T`."""


def run_together(
    judge: Judge, searches: Sequence[Resumable[T]], data_files: str | None, alone: bool = False
) -> list[T]:
    """Each search's result. With `alone`, every batch is run as if it asked for that."""
    results: dict[int, T] = {}
    replies: dict[int, list[Outcome] | None] = dict.fromkeys(range(len(searches)))
    wishes: dict[bool, dict[int, CandidateBatch]] = {False: {}, True: {}}
    while replies:
        for number, reply in replies.items():
            try:
                batch = next(searches[number]) if reply is None else searches[number].send(reply)
                wishes[batch.every_test][number] = batch
            except StopIteration as stop:
                results[number] = stop.value
        every_test = not wishes[False]  # those wait, so as to need only a few rounds at the end
        batches, wishes[every_test] = wishes[every_test], {}
        replies = {**_outcomes(judge, batches, every_test, data_files, alone)} if batches else {}
    return [results[number] for number in range(len(searches))]


def _outcomes(
    judge: Judge,
    batches: dict[int, CandidateBatch],
    every_test: bool,
    data_files: str | None,
    alone: bool,
) -> dict[int, list[Outcome]]:
    owners: dict[str, int | None] = {}
    for number, batch in batches.items():
        for code in batch.programs:
            owners[code] = None if alone or batch.alone else owners.get(code, number)
    run = judge.whole_outcomes if every_test else judge.outcomes
    outcomes = dict(zip(owners, run(owners, data_files), strict=True))
    return {n: [outcomes[code] for code in batch.programs] for n, batch in batches.items()}
