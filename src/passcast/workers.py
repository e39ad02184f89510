"""Running one function over many jobs, here or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def spread(
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    threads: int = 1,
    cluster: str | None = None,
) -> Iterator[Result]:
    """Each job's result, in the jobs' order. A job may run again, so it must be repeatable."""
    if threads == 1:
        yield from map(function, jobs)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(function, jobs)
