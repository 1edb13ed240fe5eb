"""The files of stored data sets. They are not cache entries: nothing here is ever evicted.

The web server's disk holds the only lasting copy. With Redis, `share` lends a data set's files
to workers on other machines, and `read` finds them there.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from manifold_core.backend.storage.cache import forget
from manifold_core.backend.storage.digests import digest
from manifold_core.backend.storage.stores import (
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


def create(dataset_id: str, files: Mapping[str, bytes]) -> None:
    """Store a new data set with all of its files, or not at all."""
    with storage_errors():
        staging = Path(tempfile.mkdtemp(suffix=UNFINISHED, dir=folder("datasets")))
        try:
            for name, content in files.items():
                _write_whole(staging / name, content)
            staging.rename(_directory(dataset_id))
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def write(dataset_id: str, name: str, content: bytes) -> None:
    """Store a file whole or not at all.

    `name` is a constant of the code, never a user's text. One that starts with an underscore is for
    the web server alone, and is not shared.
    """
    with storage_errors():
        directory = _directory(dataset_id)
        directory.mkdir(mode=0o700, exist_ok=True)
        _write_whole(directory / name, content)
    if client := redis_client():
        with suppress(StorageError), storage_errors():
            client.delete(_loan_key(dataset_id, name))


def _write_whole(path: Path, content: bytes) -> None:
    handle, temporary = tempfile.mkstemp(suffix=UNFINISHED, dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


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


def has(dataset_id: str, name: str) -> bool:
    """Whether this machine's disk holds that file of the data set."""
    return (_directory(dataset_id) / name).is_file()


def read_each(name: str) -> Iterator[bytes]:
    """The file called `name` of every data set that has one."""
    for path in folder("datasets").glob(f"*/{name}"):
        with suppress(OSError):
            if path.parent.suffix != UNFINISHED:
                yield path.read_bytes()


def delete(dataset_id: str) -> None:
    """Remove a data set's files, their copies in Redis, and the results computed from it."""
    with suppress(FileNotFoundError):
        shutil.rmtree(_directory(dataset_id))
    forget(dataset_id)


def tidy() -> None:
    """Remove what an earlier server left half written or half deleted, here and in the cache."""
    with suppress(StorageError), storage_errors():
        for path in folder("datasets").glob(f"*/*{UNFINISHED}"):
            path.unlink(missing_ok=True)
        for directory in folder("datasets").glob("*/"):
            if directory.suffix == UNFINISHED or _is_orphan(directory):
                shutil.rmtree(directory, ignore_errors=True)
        if isinstance(cache := store(), DiskCache):
            cache.tidy()


def _is_orphan(directory: Path) -> bool:
    """Whether it holds only an upload's files, with no record by which to list or delete them."""
    return all(path.name.startswith(("_", "table-")) for path in directory.iterdir())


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
