"""Who may talk to the server."""

import re
import secrets
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from passcast.errors import UserError
from passcast.server.answers import refuse

TOKEN = re.compile(r"[!-~]{16,}")
PUBLIC = re.compile(r"/health|/docs|/openapi\.json|/static-offline-docs/[\w.-]+")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_access(loopback: bool, token: str | None) -> None:
    if not loopback and not token:
        raise UserError("Beyond loopback the server needs a token: set PASSCAST_TOKEN.")
    if token and not TOKEN.fullmatch(token):
        raise UserError("The token needs 16 or more ASCII characters, and no spaces.")


class Guard:
    """On loopback, keeps out web pages that the user has open; with a token, all who lack it."""

    def __init__(self, app: ASGIApp, loopback: bool, token: str | None) -> None:
        self.app, self.loopback, self.token = app, loopback, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._check(scope["path"], Headers(scope=scope)) if "path" in scope else None
        await (refusal or self.app)(scope, receive, send)

    def _check(self, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if self.loopback and not is_loopback(re.sub(r":\d+$", "", host)):
            return refuse(403, ["header", "Host"], "this server answers only as localhost.")
        if self.loopback and headers.get("origin") not in (None, f"http://{host}"):
            return refuse(403, ["header", "Origin"], "pages of other sites may not call it.")
        if self.token and not PUBLIC.fullmatch(path):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = secrets.compare_digest(given.encode(), self.token.encode())
            if scheme.lower() != "bearer" or not matches:
                cause, challenge = "send 'Bearer' and the token.", {"WWW-Authenticate": "Bearer"}
                return refuse(401, ["header", "Authorization"], cause, challenge)
        return None
