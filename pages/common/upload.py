"""A button that uploads a file; see also assets/upload.js.

The file travels as the body of one plain request. Dash's own component would send it as base64
inside JSON, which for a large file takes several times its size in memory and shows no progress.
"""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec

import flask
from dash import Dash, Input, dcc, html

from manifold_core.backend import uploads
from manifold_core.data import limits

from .address import explain
from .visitor import visitor

Parameters = ParamSpec("Parameters")
Reply = dict[str, Any]

SMALL_BYTES = 5_000_000
# Reading takes a few times a file's size in memory, so large files take turns.
_reading_large = threading.Lock()


@dataclass(frozen=True)
class Uploader:
    """`done` fires with the key of the stored upload. Progress and failures show by themselves."""

    name: str
    label: str

    @property
    def done(self) -> Input:
        return Input(f"{self.name}-uploaded", "data")

    def button(self) -> html.Div:
        button = file_button(self.label, "upload", store=f"{self.name}-uploaded")
        return transfer_area(button, dcc.Store(id=f"{self.name}-uploaded"))


def file_button(label: str, route: str, store: str = "", class_name: str = "button") -> html.Div:
    """A button that sends a chosen file to `route`, and the key in the reply to `store`."""
    marks: dict[str, Any] = {
        "data-upload": route,
        "data-store": store,
        "data-most-bytes": limits.MAX_BYTES,
    }
    return html.Div(html.Button(label, className=class_name), className="file-button", **marks)


def transfer_area(*children: Any, **attributes: Any) -> html.Div:
    """Controls that send something to the server, with a place for the progress or the failure."""
    status = html.Div(className="transfer-status", role="status")
    return html.Div([*children, status], className="transfer", **attributes)


def replying(action: Callable[Parameters, Reply]) -> Callable[Parameters, Reply]:
    """Turn a failure into a reply that names its cause, as a page's callbacks do."""

    @functools.wraps(action)
    def answer(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Reply:
        try:
            return action(*args, **kwargs)
        except Exception as error:
            return {"error": explain(error)}

    return answer


def with_sent_file(use: Callable[[bytes, str], str]) -> str:
    """Call `use` with the content and the name of the file in the current request."""
    size = flask.request.content_length or 0
    limits.check_bytes(size)
    with _reading_large if size > SMALL_BYTES else threading.Lock():
        content = flask.request.get_data(cache=False)
        return use(content, flask.request.args.get("name") or "table")


def store_sent_file() -> str:
    return with_sent_file(lambda content, name: uploads.store_file(content, name, visitor()))


def install_routes(app: Dash) -> None:
    @app.server.post(f"{app.config.routes_pathname_prefix}upload")
    @replying
    def upload() -> Reply:
        return {"key": store_sent_file()}
