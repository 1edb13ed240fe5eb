"""Results kept by the digest of their arguments and of the code that made them."""

import functools
import inspect
import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar

from manifold_core.backend.storage.digests import code_version, datasets_in, digest
from manifold_core.backend.storage.stores import (
    StorageError,
    keys_containing,
    storage_errors,
    store,
)

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)


def save(key: str, value: object) -> None:
    """Store `value` whole or not at all. Raises `StorageError` if that cannot be done."""
    content = pickle.dumps(value, protocol=pickle.HIGHEST_PROTOCOL)
    with storage_errors():
        store().set(key, _checksum(content) + content)


def load(key: str) -> Any:
    """The value under `key`, or None if it is absent, damaged or out of reach."""
    try:
        with storage_errors():
            entry = store().get(key)
            if isinstance(entry, bytes) and entry[:4] == _checksum(memoryview(entry)[4:]):
                return pickle.loads(memoryview(entry)[4:])
            if entry is not None:
                logger.warning("A damaged cache entry was dropped.")
                store().delete(key)
    except StorageError:
        pass
    return None


def _checksum(content: bytes | memoryview) -> bytes:
    # A changed byte inside an array would unpickle without complaint.
    return zlib.crc32(content).to_bytes(4)


def forget(dataset_id: str) -> None:
    """Drop every result, whole or partial, that was computed from this data set."""
    with storage_errors():
        for key in keys_containing(digest(dataset_id)):
            store().delete(key)


@dataclass(frozen=True)
class Call(Generic[Result]):
    """A cached function with its arguments: a piece of work that another process can do."""

    function: "Cached[..., Result]"
    arguments: tuple
    keywords: dict[str, Any]
    datasets: tuple[str, ...]
    key: str

    @property
    def partial_key(self) -> str:
        return f"{self.key}:partial"

    def peek(self) -> Result | None:
        """The result if it is stored. Computes nothing."""
        return load(self.key)

    def partial(self) -> Any:
        """What a job last published on its way to the result, or None."""
        return load(self.partial_key)

    def compute(self) -> Result:
        """Run the function, leaving the cache as it is."""
        return self.function.uncached(*self.arguments, **self.keywords)


class Cached(Generic[Parameters, Result]):
    """A function whose results are stored. Made by `cached`."""

    __qualname__: str

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        self.uncached = function
        self._signature = inspect.signature(function)
        functools.update_wrapper(self, function)

    def __reduce__(self) -> str:
        # Pickled by name, as a plain function is.
        return self.__qualname__

    def call(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Call[Result]:
        """Name the work for these arguments without doing it."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        datasets = tuple(sorted(datasets_in(bound.arguments)))
        content = digest([self.__module__, self.__qualname__, code_version(), bound.arguments])
        key = ":".join([self.__qualname__, *map(digest, datasets), content])
        return Call(self, args, kwargs, datasets, key)

    def peek(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result | None:
        """The result if it is stored. Computes nothing."""
        return self.call(*args, **kwargs).peek()

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        call = self.call(*args, **kwargs)
        result = call.peek()
        if result is None:
            result = call.compute()
            # A full disk costs the caller only the saving, not the answer.
            with suppress(StorageError):
                save(call.key, result)
        return result


def cached(function: Callable[Parameters, Result]) -> Cached[Parameters, Result]:
    """Keep the results of a module-level function. Exceptions and None are never kept.

    `digests.digest` says which arguments it takes. Results that depend on an argument with a
    ``dataset_id`` can be dropped with `forget`.
    """
    return Cached(function)
