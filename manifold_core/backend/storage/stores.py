"""The two flask-caching back ends: diskcache on one machine, Redis for several."""

import functools
import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import diskcache
from flask import Flask
from flask_caching import Cache
from flask_caching.backends.base import BaseCache

from manifold_core.home import folder, home, number_setting, setting

if TYPE_CHECKING:
    from redis import Redis

KEY_PREFIX = "manifold-explorer:"
# Redis evicts only keys that expire under `volatile-lru`, which keeps Celery's queue safe.
REDIS_LIFETIME = 7 * 24 * 3600
NO_REDIS = "The server cannot reach Redis, which holds its jobs and results."

logger = logging.getLogger(__name__)


class StorageError(ValueError):
    """Something could not be stored or fetched. The text is meant for the user."""


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn the failures of a disk or of Redis into a `StorageError`."""
    try:
        yield
    except (OSError, sqlite3.Error, diskcache.Timeout) as error:
        logger.warning("The disk failed: %s", error)
        raise StorageError(
            "The server could not write to its disk, which may be full. "
            "Free some space and try again."
        ) from error
    except Exception as error:
        # Redis is an optional extra, so its exceptions cannot be imported here.
        if type(error).__module__.partition(".")[0] not in ("redis", "kombu"):
            raise
        logger.warning("Redis failed: %s", error)
        full = type(error).__name__ == "OutOfMemoryError"
        raise StorageError("Redis has no room left." if full else NO_REDIS) from error


class DiskCache(BaseCache):
    """flask-caching's own file cache counts entries; diskcache can limit their total size."""

    def __init__(self, directory: Path, size_limit: int) -> None:
        super().__init__(default_timeout=0)
        self._index = directory / diskcache.core.DBNAME
        # This policy never writes on a read, so results stay readable on a full disk.
        options = {"size_limit": size_limit, "eviction_policy": "least-recently-stored"}
        with self._emptied_if_damaged():
            diskcache.Cache(directory, **options).close()
        self.disk = diskcache.Cache(directory, timeout=10, **options)
        self._opened = self._index.stat()

    @contextmanager
    def _emptied_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError:
            raise  # a busy or full disk, which is not damage
        except sqlite3.DatabaseError as error:
            logger.warning("The cache's index is damaged (%s), so it starts empty.", error)
            shutil.rmtree(self._index.parent)
            self._index.parent.mkdir(mode=0o700)

    def is_current(self) -> bool:
        """False once the folder has been emptied, when other processes see another index."""
        try:
            return os.path.samestat(self._opened, self._index.stat())
        except FileNotFoundError:
            return False

    def tidy(self) -> None:
        """Remove the files that killed processes left half written."""
        with self._emptied_if_damaged():
            self.disk.check(fix=True)

    @classmethod
    def factory(cls, app: Flask, config: dict, args: list, kwargs: dict) -> "DiskCache":
        return cls(config["CACHE_DIR"], config["CACHE_SIZE_LIMIT"])

    def get(self, key: str) -> Any:
        return self.disk.get(key)

    def set(self, key: str, value: Any, timeout: Any = None) -> bool:
        stored = self.disk.set(key, value, expire=timeout or None)
        # A write evicts only a few entries, which is too little to make room for a large one.
        self.disk.cull()
        return stored

    def has(self, key: str) -> bool:
        return key in self.disk

    def delete(self, key: str) -> bool:
        return self.disk.delete(key)

    def clear(self) -> bool:
        self.disk.clear()
        return True


@functools.cache
def _connect(address: str) -> "Redis":
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    # One retry renews a connection that a restart broke; more would make pages wait.
    return redis.Redis.from_url(
        address, socket_connect_timeout=1, socket_timeout=10, retry=Retry(NoBackoff(), 1)
    )


def redis_client() -> "Redis | None":
    """The connection to Redis, or None when the app runs without it."""
    return _connect(setting("REDIS")) if setting("REDIS") else None


@functools.lru_cache(maxsize=1)
def _open(place: Path, address: str, process: int) -> BaseCache:
    config: dict[str, Any]
    if address:
        config = {
            "CACHE_TYPE": "RedisCache",
            "CACHE_REDIS_HOST": _connect(address),
            "CACHE_KEY_PREFIX": KEY_PREFIX,
            "CACHE_DEFAULT_TIMEOUT": REDIS_LIFETIME,
        }
    else:
        config = {
            "CACHE_TYPE": f"{__name__}.DiskCache",
            "CACHE_DIR": folder("cache"),
            "CACHE_SIZE_LIMIT": int(number_setting("CACHE_MB", 2000) * 1e6),
        }
    # An application of its own lets jobs and scripts use the cache outside any request.
    application = Flask(__name__)
    with application.app_context():
        return Cache(application, with_jinja2_ext=False, config=config).cache


def store() -> BaseCache:
    """This process's cache back end."""
    circumstances = home(), setting("REDIS"), os.getpid()
    backend = _open(*circumstances)
    if isinstance(backend, DiskCache) and not backend.is_current():
        _open.cache_clear()
        return _open(*circumstances)
    return backend


def keys_containing(text: str) -> list[str]:
    """The keys in the cache that contain `text`, which holds only letters and digits."""
    backend = store()
    if isinstance(backend, DiskCache):
        return [key for key in backend.disk if text in key]
    found = _connect(setting("REDIS")).scan_iter(f"{KEY_PREFIX}*{text}*", count=1000)
    return [key.decode().removeprefix(KEY_PREFIX) for key in found]
