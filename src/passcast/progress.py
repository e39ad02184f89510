"""Progress as plain log lines, which read the same in a terminal and in a pipe."""

import logging
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 3.0

log = logging.getLogger("passcast")


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, and say how far the work is. Quick work stays silent."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    started = last_line = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - last_line >= SECONDS_BETWEEN_LINES and done != total:
            last_line = now
            if total:
                left = (now - started) / done * (total - done)
                log.info("%s: %d of %d, about %.0f s left", label, done, total, left)
            else:
                log.info("%s: %d done", label, done)
