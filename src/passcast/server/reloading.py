"""Swapping the model in every process of a server."""

import ctypes
import threading
import time
from pathlib import Path

from passcast.live import Live
from passcast.methods import load_model


class Reloader:
    """Reads only `folder`. The processes share `stamp`, the time of the latest reload."""

    def __init__(self, live: Live, folder: Path | str, stamp: ctypes.c_int64 | None = None) -> None:
        self._live, self._folder = live, folder
        self._stamp = ctypes.c_int64() if stamp is None else stamp
        self._followed = self._stamp.value
        self._lock = threading.Lock()

    def reload(self) -> None:
        with self._lock:
            self._live.swap(load_model(self._folder))
            self._followed = self._stamp.value = time.time_ns()

    def current(self) -> Live:
        """The live state, after following any reload that another process has made."""
        if self._followed != self._stamp.value:
            with self._lock:
                if self._followed != (stamp := self._stamp.value):
                    self._live.swap(load_model(self._folder))
                    self._followed = stamp
        return self._live
