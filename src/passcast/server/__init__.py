"""`Live` over HTTP. Needs the `server` extra."""

from passcast.server.api import make_app
from passcast.server.reloading import Reloader
from passcast.server.run import serve

__all__ = ["Reloader", "make_app", "serve"]
