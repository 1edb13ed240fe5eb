"""Opening the file that the command line names."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import flask
from flask.typing import ResponseReturnValue

from manifold_core.backend.storage import cache, uploads
from manifold_core.backend.storage.digests import digest
from manifold_core.backend.storage.stores import StorageError
from manifold_core.data.limits import check_bytes
from manifold_core.home import is_shared

from ..common.visitor import visitor
from .data import DATASET
from .remembering import opening_settings

# No browser is there yet to own it, and no visitor has a name like this.
UNCLAIMED = "command line"


def _store(path: Path) -> str:
    """The file's key. Opening the same file again finds the same upload, and its results."""
    check_bytes(path.stat().st_size)
    content = path.read_bytes()
    memo = f"opened:{digest([path.name, content])}"
    with suppress(ValueError):
        return uploads.find(cache.load(memo) or "")[0].key
    key = uploads.store_file(content, path.name, UNCLAIMED)
    with suppress(StorageError):
        cache.save(memo, key)
    return key


def open_file(server: flask.Flask, prefix: str, path: Path) -> str:
    """Store the file, and return the address that shows it as it was left.

    The first browser to arrive there becomes its owner. On a private server the bare address
    leads there too, until one has.
    """
    try:
        key = _store(path)
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}.") from error
    address = f"{prefix}?{urlencode(opening_settings(key) or {DATASET.name: key}, safe=',')}"
    awaited = True

    @server.before_request
    def greet() -> ResponseReturnValue | None:
        nonlocal awaited
        request = flask.request
        if awaited and "text/html" in request.headers.get("Accept", ""):
            if request.args.get(DATASET.name) == key:
                awaited = False
                with suppress(ValueError):
                    uploads.hand_over(key, UNCLAIMED, visitor())
            elif request.path == prefix and not request.args and not is_shared():
                return flask.redirect(address)
        return None

    return address
