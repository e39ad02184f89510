"""`Live` over HTTP. Needs the `server` extra."""

from passcast.server.api import make_app
from passcast.server.run import serve

__all__ = ["make_app", "serve"]
