"""Listening on a port."""

import socket
from pathlib import Path

import uvicorn

from passcast.course import read_course
from passcast.errors import UserError
from passcast.live import Live
from passcast.methods import load_model
from passcast.progress import log
from passcast.server.api import make_app
from passcast.server.guard import check_access, is_loopback


def serve(
    model: Path | str,
    course: Path | str,
    store: Path | str,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    hints: bool = False,
) -> None:
    """Answer requests until interrupted. Port 0 takes a free one."""
    loopback = is_loopback(host)
    check_access(loopback, token)
    with Live(load_model(model), read_course(course), store) as live:
        app = make_app(live, model, hints=hints, token=token, loopback=loopback)
        family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise UserError(f"Cannot listen on {name}:{port}: {error.strerror}.") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://{name}:{listener.getsockname()[1]}"
        log.info("Serving at %s (see %s/docs). Posts are kept in %s", url, url, store)
        config = uvicorn.Config(app, log_level="warning", ws="none")
        uvicorn.Server(config).run([listener])
