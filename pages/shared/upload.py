"""A button that uploads a file; see also assets/shared/upload.js.

The file travels as the body of one plain request. Dash's own component would send it as base64
inside JSON, which for a large file takes several times its size in memory and shows no progress.
"""

import functools
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import flask
from dash import Dash, Input, dcc, html

from manifold_core.backend.storage import uploads
from manifold_core.backend.storage.stores import storage_errors
from manifold_core.data import limits
from manifold_core.data.readers import is_plain_text

from ..common.address import explain
from ..common.visitor import visitor

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Reply = dict[str, Any]

SMALL_BYTES = 5_000_000
# A request that waits holds one of the server's few threads. Any more wait in their browsers.
MAX_WAITING = 1
_reading = threading.Lock()
_places = threading.BoundedSemaphore(1 + MAX_WAITING)


class BusyError(ValueError):
    """Too many files are waiting to be read."""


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
        "data-max-bytes": limits.MAX_BYTES,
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
            return {"error": explain(error)} | ({"busy": True} if type(error) is BusyError else {})

    return answer


@contextmanager
def reading_turn() -> Iterator[None]:
    """Reading takes a few times a table's size in memory, so files take turns."""
    with _place_in_queue(), _reading:
        yield


@contextmanager
def _place_in_queue() -> Iterator[None]:
    if not _places.acquire(blocking=False):
        raise BusyError("The server is reading other files. Try again in a moment.")
    try:
        yield
    finally:
        _places.release()


def with_sent_file(use: Callable[[bytes, str], Result], *, rereads: bool = False) -> Result:
    """Call `use` with the content and the name of the file in the current request.

    Only small plain text skips the queue, as no size tells what a packed file will take. `rereads`
    says that `use` reads a stored file too.
    """
    request = flask.request
    size = request.content_length or 0
    limits.check_bytes(size)
    small = request.get_data(cache=False) if size <= SMALL_BYTES else None
    is_light = small is not None and not rereads and is_plain_text(small)
    with nullcontext() if is_light else reading_turn():
        content = request.get_data(cache=False) if small is None else small
        return use(content, request.args.get("name") or "table")


def _check_room(size: int) -> None:
    """The web server puts a large request in a temporary file, and hangs up if it cannot."""
    with storage_errors():
        free = shutil.disk_usage(tempfile.gettempdir()).free
    if size > free:
        raise ValueError(
            f"The server’s temporary folder is full: the file needs {size / 1e6:,.1f} MB, and "
            f"{free / 1e6:,.1f} MB are free. Make room there, or set TMPDIR to another folder."
        )


def store_sent_file(content: bytes, name: str) -> str:
    return uploads.store_file(content, name, visitor())


def install_routes(app: Dash) -> None:
    route = f"{app.config.routes_pathname_prefix}upload"

    @app.server.post(route)
    @replying
    def upload() -> Reply:
        return {"key": with_sent_file(store_sent_file)}

    @app.server.get(f"{route}/ready")
    @replying
    def ready_for_upload() -> Reply:
        """Asked after a file was turned away or cut off: is it worth sending again now?"""
        _check_room(flask.request.args.get("bytes", 0, type=int))
        with _place_in_queue():
            return {}
