"""Who is asking: a random name for each browser, so that uploads can have an owner."""

import re
import secrets
from contextlib import suppress
from urllib.parse import quote, urlencode

import flask
from flask.typing import ResponseReturnValue

from manifold_core.backend.storage import uploads
from manifold_core.backend.storage.digests import digest
from manifold_core.home import is_shared

COOKIE = "manifold_explorer_visitor"
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow
LOOPBACK = "127.0.0.1"
CLAIM = "claim"


def visitor() -> str:
    """The owner of whatever the current request stores.

    It is a digest of the cookie, so that a stored record does not give the cookie away.
    """
    return digest(_token())


def _token() -> str:
    if "visitor_token" not in flask.g:
        sent = flask.request.cookies.get(COOKIE, "")
        valid = re.fullmatch("[0-9a-f]{32}", sent)
        flask.g.visitor_token = sent if valid else secrets.token_hex(16)
    return flask.g.visitor_token


def _is_direct_to_localhost(request: flask.Request) -> bool:
    """Behind a proxy, the browser's own address is another, and it could not follow."""
    is_proxied = any("forwarded" in name.lower() for name, _ in request.headers)
    is_local = request.host.partition(":")[0] == "localhost" and request.remote_addr == LOOPBACK
    return request.method == "GET" and is_local and not is_proxied


def install(server: flask.Flask, prefix: str) -> None:
    """Give each browser its cookie with the first page that it loads.

    A browser keeps separate cookies for localhost and 127.0.0.1, and would be two visitors. So a
    private server sends it to the second, with a one-time claim to what it stored at the first.
    """
    claims: dict[str, str] = {}

    @server.before_request
    def use_one_host() -> ResponseReturnValue | None:
        request = flask.request
        if is_shared() or request.headers.get("Sec-Fetch-Dest") != "document":
            return None
        query = request.args.copy()
        if _is_direct_to_localhost(request):
            if uploads.owned_by(visitor()):
                query[CLAIM] = secrets.token_hex(16)
                claims[query[CLAIM]] = visitor()
        elif owner := claims.pop(query.pop(CLAIM, ""), None):
            for upload in uploads.owned_by(owner):
                with suppress(ValueError):
                    uploads.hand_over(upload.key, owner, visitor())
        else:
            return None
        host, settings = request.host.replace("localhost", LOOPBACK), urlencode(query, safe=",")
        return flask.redirect(f"http://{host}{quote(request.path)}{'?' * bool(query)}{settings}")

    @server.after_request
    def remember(response: flask.Response) -> flask.Response:
        if response.mimetype == "text/html" or "visitor_token" in flask.g:
            response.set_cookie(
                COOKIE,
                _token(),
                max_age=COOKIE_SECONDS,
                path=prefix,
                httponly=True,
                samesite="Lax",
                secure=flask.request.headers.get("X-Forwarded-Proto") == "https",
            )
        return response
