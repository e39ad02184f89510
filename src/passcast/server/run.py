"""Listening on a port, with one or more processes that share it and the store."""

import ctypes
import gc
import multiprocessing
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import uvicorn

from passcast.course import read_course
from passcast.errors import UserError
from passcast.live import Live
from passcast.methods import load_model
from passcast.progress import log
from passcast.server.api import make_app
from passcast.server.guard import check_access, is_loopback
from passcast.server.reloading import Reloader

_SPAWN = multiprocessing.get_context("spawn")


def serve(
    model: Path | str,
    course: Path | str,
    store: Path | str,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    hints: bool = False,
    workers: int = 1,
) -> None:
    """Answer requests until interrupted. Port 0 takes a free one."""
    loopback = is_loopback(host)
    check_access(loopback, token)
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(f"Cannot listen on {name}:{port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    stamp = _SPAWN.RawValue(ctypes.c_int64)
    worker = _Worker(model, course, store, listener, stamp, token, hints, loopback)

    def start_the_others() -> None:
        """This process is a worker too, and goes first so that it reports any bad input."""
        for ready in [_start(worker) for _ in range(workers - 1)]:
            ready()
        url = f"http://{name}:{listener.getsockname()[1]}"
        log.info("Serving at %s (see %s/docs). Posts are kept in %s", url, url, store)

    with listener:
        worker.run(when_ready=start_the_others)


@dataclass(frozen=True)
class _Worker:
    model: Path | str
    course: Path | str
    store: Path | str
    listener: socket.socket
    stamp: ctypes.c_int64
    token: str | None
    hints: bool
    loopback: bool

    def run(self, when_ready: Callable[[], None]) -> None:
        with Live(load_model(self.model), read_course(self.course), self.store) as live:
            state = Reloader(live, self.model, self.stamp)
            app = make_app(state, hints=self.hints, token=self.token, loopback=self.loopback)
            threading.Thread(target=_keep_up, args=[state], daemon=True).start()
            gc.freeze()  # or collections would walk all that is loaded, and delay a request
            when_ready()
            with suppress(KeyboardInterrupt):
                config = uvicorn.Config(app, log_level="warning", ws="none")
                uvicorn.Server(config).run([self.listener])


def _start(worker: _Worker) -> Callable[[], object]:
    """Run the worker in a new process. Returns a function that waits until it is ready."""
    ours, theirs = _SPAWN.Pipe()
    _SPAWN.Process(target=worker.run, args=[partial(theirs.send_bytes, b"")], daemon=True).start()
    return ours.recv_bytes


def _keep_up(state: Reloader) -> None:
    """Follow reloads while idle, and free the port if the first process is killed."""
    parent = multiprocessing.parent_process()
    while not parent or parent.is_alive():
        with suppress(UserError):  # the next request will report it
            state.current()
        time.sleep(0.1)
    os._exit(1)
