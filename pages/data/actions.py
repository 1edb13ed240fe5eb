"""What the Data page asks of the server; assets/data.js makes the requests.

A reply holds the `changes` to make to the address, or an `error` and no change.
"""

from contextlib import suppress
from typing import Any

import flask

from manifold_core.backend import uploads
from manifold_core.backend.datasets import DataSpec, download, prepared, table_of
from manifold_core.data import prepare
from manifold_core.data.drawing import drawn_table
from manifold_core.data.examples import PUBLISHED

from ..common.data import COLUMNS, DATASET, TRIM, current_data
from ..common.settings import View
from ..common.upload import Reply, replying, store_sent_file, with_sent_file
from ..common.visitor import visitor
from .preview import READING_OPTIONS, REVIEW

MOST_JSON_BYTES = 2_000_000

routes = flask.Blueprint("data", __name__)
_received: dict[str, float] = {}


def _opening(key: str) -> Reply:
    """Make an upload the current data, or if it gives no points yet, put it up for review."""
    # One wild cell can make all the other rows look collinear.
    for trim in (False, True):
        with suppress(ValueError):
            prepared(DataSpec(key, trim=trim))
            return _opened(key, {TRIM.name: "1" if trim else None})
    return {"changes": {REVIEW.name: key}}


def _opened(key: str, settings: dict[str, Any]) -> Reply:
    with suppress(uploads.MissingDataError):
        uploads.prefer(key, visitor())
    return {"changes": {DATASET.name: key, REVIEW.name: None, **settings}}


def _sent(name: str) -> Any:
    small = (flask.request.content_length or 0) <= MOST_JSON_BYTES
    body = flask.request.get_json(silent=True) if small else None
    if not isinstance(body, dict) or name not in body:
        raise ValueError(f"The request has no {name}.")
    return body[name]


@routes.post("/upload")
@replying
def upload() -> Reply:
    return _opening(store_sent_file())


@routes.post("/drawing")
@replying
def drawing() -> Reply:
    table, owner = drawn_table(_sent("points")), visitor()
    prepare(table)
    taken = {upload.title for upload in uploads.owned_by(owner)}
    title = next(t for n in range(1, len(taken) + 2) if (t := f"Drawing {n}") not in taken)
    return _opening(uploads.store_table(table, title, owner))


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
    # What was said of one sheet or array says nothing of the next.
    kept = {} if option == "part" else uploads.find(key)[1].options
    return _opening(uploads.reread(key, visitor(), kept | {option: value}))


@routes.post("/stored/<key>/labels")
@replying
def add_labels(key: str) -> Reply:
    options = uploads.find(key)[1].options
    return _opening(
        with_sent_file(
            lambda content, name: uploads.reread(key, visitor(), options, (name, content))
        )
    )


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
