"""What the Data page asks of the server; assets/pages/data.js makes the requests.

A reply holds the `changes` to make to the address, or an `error` and no change. It may add a
`notice` for the user.
"""

import re
from contextlib import suppress
from typing import Any

import flask

from manifold_core.backend.datasets import DataSpec, download, table_of
from manifold_core.backend.storage import uploads
from manifold_core.data import prepare
from manifold_core.data.drawing import drawn_table, marks_of
from manifold_core.data.examples import PUBLISHED

from ..common.settings import View
from ..common.visitor import visitor
from ..shared.data import COLUMNS, DATASET, current_data
from ..shared.remembering import opening_settings, remember
from ..shared.upload import Reply, reading_turn, replying, store_sent_file, with_sent_file
from .preview import READING_OPTIONS, REVIEW

MAX_JSON_BYTES = 2_000_000

routes = flask.Blueprint("data", __name__)
_received: dict[str, float] = {}


def _opening(key: str, earlier: str | None = None) -> Reply:
    """Make an upload the current data, or if it gives no points yet, put it up for review."""
    settings = opening_settings(key, earlier)
    return {"changes": {REVIEW.name: key}} if settings is None else _opened(key, settings)


def _opened(key: str, settings: dict[str, str]) -> Reply:
    with suppress(uploads.MissingDataError):
        uploads.prefer(key, visitor())
    return {"changes": {REVIEW.name: None, **settings}}


def _sent(name: str) -> Any:
    small = (flask.request.content_length or 0) <= MAX_JSON_BYTES
    body = flask.request.get_json(silent=True) if small else None
    if not isinstance(body, dict) or name not in body:
        raise ValueError(f"The request has no {name}.")
    return body[name]


@routes.post("/upload")
@replying
def upload() -> Reply:
    return with_sent_file(lambda content, name: _opening(store_sent_file(content, name)))


@routes.post("/drawing")
@replying
def drawing() -> Reply:
    table, owner = drawn_table(_sent("points")), visitor()
    prepare(table)
    taken = {upload.title for upload in uploads.owned_by(owner)}
    title = next(t for n in range(1, len(taken) + 2) if (t := f"Drawing {n}") not in taken)
    return _opening(uploads.store_table(table, title, owner))


@routes.post("/stored/<key>/marks")
@replying
def stored_drawing(key: str) -> Reply:
    return {"points": marks_of(table_of(DataSpec(key)))}


@routes.post("/stored/<key>/drawing")
@replying
def edit_drawing(key: str) -> Reply:
    marks_of(table_of(DataSpec(key)))
    table = drawn_table(_sent("points"))
    prepare(table)
    return _opening(uploads.revise_table(key, visitor(), table))


@routes.post("/stored/<key>/settings")
@replying
def remember_settings(key: str) -> Reply:
    remember(key, visitor(), View(_sent("settings")).address)
    return {}


@routes.post("/stored/<key>/open")
@replying
def open_stored(key: str) -> Reply:
    table_of(DataSpec(key))
    return _opening(key)


@routes.post("/stored/<key>/columns")
@replying
def open_with_columns(key: str) -> Reply:
    changes = {DATASET.name: key, COLUMNS.name: str(_sent("columns"))}
    if not changes[COLUMNS.name]:
        raise ValueError("Tick at least two columns.")
    view = View(changes)
    view.check_all()
    if view.problems:
        raise ValueError("Those columns are not there. Reload the page.")
    current_data(view)
    return _opened(key, changes)


@routes.post("/stored/<key>/reading")
@replying
def reread(key: str) -> Reply:
    option, value = _sent("option"), _sent("value")
    reading = table_of(DataSpec(key)).reading
    offered = [name for name in READING_OPTIONS if getattr(reading, name) is not None]
    if option not in offered or not isinstance(value, str | int):
        raise ValueError("This file cannot be read in that way.")
    revision = uploads.find(key)[1]
    # What was said of one sheet or array says nothing of the next, but its genes are the file's.
    kept = {n: v for n, v in revision.options.items() if option != "part" or n == "genes"}
    if option == "genes":
        value = re.findall(r"[^\s,;]+", str(value))
    options = kept | {option: value}
    with reading_turn():
        try:
            return _opening(uploads.reread(key, visitor(), options), key)
        except ValueError:
            if not revision.labels:
                raise
        reply = _opening(uploads.reread(key, visitor(), options, keep_labels=False), key)
    return reply | {"notice": f"{revision.labels_name} does not fit these rows, and was removed."}


@routes.post("/stored/<key>/labels")
@replying
def add_labels(key: str) -> Reply:
    options = uploads.find(key)[1].options

    def join(content: bytes, name: str) -> Reply:
        return _opening(uploads.reread(key, visitor(), options, (name, content)), key)

    return with_sent_file(join, rereads=True)


@routes.post("/stored/<key>/remove-labels")
@replying
def remove_labels(key: str) -> Reply:
    options = uploads.find(key)[1].options
    with reading_turn():
        return _opening(uploads.reread(key, visitor(), options, keep_labels=False), key)


@routes.post("/stored/<key>/rename")
@replying
def rename(key: str) -> Reply:
    uploads.rename(key, visitor(), str(_sent("title")))
    return {}


@routes.post("/stored/<key>/delete")
@replying
def delete(key: str) -> Reply:
    uploads.delete(key, visitor())
    return {}


@routes.post("/examples/<name>")
@replying
def fetch_example(name: str) -> Reply:
    if name not in PUBLISHED:
        raise ValueError("There is no such example.")
    try:
        download(name, lambda fraction: _received.update({name: fraction}))
    finally:
        _received.pop(name, None)
    return {"changes": {DATASET.name: name, REVIEW.name: None}}


@routes.get("/examples/<name>")
def download_progress(name: str) -> Reply:
    return {"fraction": _received.get(name)}
