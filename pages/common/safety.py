"""What every HTTP request and reply must satisfy, whichever page it belongs to."""

import mimetypes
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
# Python asks Windows's registry, where a script may be text/plain, which "nosniff" would block.
MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}
_PORT = re.compile(r":\d+$")
EVERY_INTERFACE = ("0.0.0.0", "::")
# Uploads may travel as base64, beside the other values of their callback.
MAX_REQUEST_BYTES = int(MAX_BYTES * 4 / 3) + 1_000_000


def install(server: flask.Flask, hosts: Collection[str]) -> None:
    """Answer only to the names in `hosts`, and only to our own pages' requests.

    A hostile site can point a name of its own at this machine, but not an IP address. So
    when `hosts` holds the address that means "every interface", any address is accepted.
    """
    server.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    for extension, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, extension)
    known = {host.lower() for host in hosts}
    any_address = not known.isdisjoint(EVERY_INTERFACE)

    @server.before_request
    def refuse_strangers() -> flask.Response | None:
        request = flask.request
        name = _host_name(request.host)
        if name not in known and not (any_address and _is_address(name)):
            return _refusal(400, "Unknown host name. Start the server with --allow-host NAME.")
        if request.method not in ("GET", "HEAD") and _is_from_another_site(request):
            return _refusal(403, "Requests from other sites are refused.")
        return None

    @server.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def _is_from_another_site(request: flask.Request) -> bool:
    headers = request.headers
    if "Sec-Fetch-Site" in headers:
        return headers["Sec-Fetch-Site"] not in ("same-origin", "none")
    # Browsers send that header only to HTTPS and localhost, and Origin with every POST.
    if "Origin" not in headers:
        return False
    origin = headers["Origin"].partition("://")[2].lower()
    # Another site's page cannot set a proxy's headers.
    host = headers.get("X-Forwarded-Host", request.host).lower()
    if "X-Forwarded-Proto" in headers and not _PORT.search(host):
        # nginx's $host leaves the port out.
        origin = _PORT.sub("", origin)
    return origin != host


def _host_name(header: str) -> str:
    return _PORT.sub("", header).strip("[]").lower()


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _refusal(status: int, text: str) -> flask.Response:
    return flask.Response(text, status, mimetype="text/plain")
