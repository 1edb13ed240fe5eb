"""What every HTTP request and reply must satisfy, whichever page it belongs to."""

import re
from collections.abc import Collection
from ipaddress import ip_address

import flask

from manifold_core.data.limits import MAX_BYTES

# Dash and plotly need inline scripts, inline styles and eval. The policy still keeps a page
# from loading from, or sending to, any other host.
CONTENT_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'self'"
)
HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    # An address is the key to an upload, so it must not follow a link out.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
EVERY_INTERFACE = ("0.0.0.0", "::")
# Uploads may travel as base64, beside the other values of their callback.
MAX_REQUEST_BYTES = int(MAX_BYTES * 4 / 3) + 1_000_000


def install(server: flask.Flask, hosts: Collection[str]) -> None:
    """Answer only to the names in `hosts`, and only to our own pages' requests.

    A hostile site can point a name of its own at this machine, but not an IP address. So
    when `hosts` holds the address that means "every interface", any address is accepted.
    """
    server.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    known = {host.lower() for host in hosts}
    any_address = not known.isdisjoint(EVERY_INTERFACE)

    @server.before_request
    def refuse_strangers() -> flask.Response | None:
        request = flask.request
        name = _host_name(request.host)
        if name not in known and not (any_address and _is_address(name)):
            return _refusal(400, "Unknown host name. Start the server with --allow-host NAME.")
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if foreign and request.method not in ("GET", "HEAD"):
            return _refusal(403, "Requests from other sites are refused.")
        return None

    @server.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def _host_name(header: str) -> str:
    return re.sub(r":\d+$", "", header).strip("[]").lower()


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _refusal(status: int, text: str) -> flask.Response:
    return flask.Response(text, status, mimetype="text/plain")
