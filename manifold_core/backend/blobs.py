"""The files of stored data sets. They are not cache entries: nothing here is ever evicted.

The web server's disk holds the only lasting copy. With Redis, `share` lends a data set's files
to workers on other machines, and `read` finds them there.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from manifold_core.backend.cache import forget
from manifold_core.backend.digests import digest
from manifold_core.backend.stores import (
    KEY_PREFIX,
    DiskCache,
    StorageError,
    redis_client,
    storage_errors,
    store,
)
from manifold_core.home import folder

LOAN_SECONDS = 24 * 3600
UNFINISHED = ".unfinished"


def _directory(dataset_id: str) -> Path:
    # Ids come from browsers, so only their digest becomes a path.
    return folder("datasets") / digest(dataset_id)


def _loan_key(dataset_id: str, name: str) -> str:
    return f"{KEY_PREFIX}file:{digest(dataset_id)}:{name}"


def write(dataset_id: str, name: str, content: bytes) -> None:
    """Store a file whole or not at all. `name` is a constant of the code, never a user's text.

    A name that starts with an underscore is for the web server alone, and is not shared.
    """
    with storage_errors():
        directory = _directory(dataset_id)
        directory.mkdir(mode=0o700, exist_ok=True)
        handle, temporary = tempfile.mkstemp(suffix=UNFINISHED, dir=directory)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(handle)
            Path(temporary).replace(directory / name)
        finally:
            Path(temporary).unlink(missing_ok=True)
    if client := redis_client():
        with suppress(StorageError), storage_errors():
            client.delete(_loan_key(dataset_id, name))


def read(dataset_id: str, name: str) -> bytes | None:
    """A stored file, or None if there is none."""
    with suppress(FileNotFoundError):
        return (_directory(dataset_id) / name).read_bytes()
    if client := redis_client():
        with suppress(StorageError), storage_errors():
            content = client.get(_loan_key(dataset_id, name))
            return content if isinstance(content, bytes) else None
    return None


def exists(dataset_id: str) -> bool:
    """Whether this machine's disk holds the data set."""
    return _directory(dataset_id).is_dir()


def read_each(name: str) -> Iterator[bytes]:
    """The file called `name` of every data set that has one."""
    for path in folder("datasets").glob(f"*/{name}"):
        with suppress(FileNotFoundError):
            yield path.read_bytes()


def delete(dataset_id: str) -> None:
    """Remove a data set's files, their copies in Redis, and the results computed from it."""
    with suppress(FileNotFoundError):
        shutil.rmtree(_directory(dataset_id))
    forget(dataset_id)


def tidy() -> None:
    """Remove what an earlier server left half written, here and in the cache."""
    with suppress(StorageError), storage_errors():
        for path in folder("datasets").glob(f"*/*{UNFINISHED}"):
            path.unlink(missing_ok=True)
        if isinstance(cache := store(), DiskCache):
            cache.tidy()


def share(dataset_id: str) -> None:
    """Make sure that workers on other machines can read this data set."""
    client = redis_client()
    if client is None:
        return
    with storage_errors():
        for path in _directory(dataset_id).glob("[!_]*"):
            key = _loan_key(dataset_id, path.name)
            if path.suffix != UNFINISHED and not client.expire(key, LOAN_SECONDS):
                client.set(key, path.read_bytes(), ex=LOAN_SECONDS)
