"""Who is asking: a random name for each browser, so that uploads can have an owner."""

import re
import secrets

import flask

from manifold_core.backend.digests import digest

COOKIE = "manifold_explorer_visitor"
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow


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


def install(server: flask.Flask, prefix: str) -> None:
    """Give each browser its cookie with the first page that it loads."""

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
