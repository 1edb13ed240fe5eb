"""Digests of arguments and of the code, from which cache keys are made."""

import dataclasses
import enum
import functools
import hashlib
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

import numpy as np

NUMERICAL_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")


def digest(value: object) -> str:
    """A hexadecimal digest of all of `value`, the same in every process.

    It takes plain values, arrays, and dataclasses and containers of those. An object with a
    ``content_digest`` (an attribute or a method) stands for that text instead of its fields.
    """
    hasher = hashlib.sha256()
    for part in _parts(value):
        hasher.update(b"%d:" % len(part))
        hasher.update(part)
    return hasher.hexdigest()[:32]


def _parts(value: object) -> Iterator[bytes]:
    if hasattr(value, "content_digest"):
        own = value.content_digest
        yield f"{type(value).__qualname__} {own() if callable(own) else own}".encode()
    elif isinstance(value, np.generic):
        yield from _parts(value.item())
    elif isinstance(value, bytes):
        yield from (b"bytes", value)
    elif value is None or isinstance(value, str | int | float | enum.Enum):
        yield ascii(value).encode()
    elif isinstance(value, np.ndarray):
        yield f"array {value.dtype} {value.shape}".encode()
        # The bytes of an object array are addresses, which say nothing of its content.
        yield from _parts(value.tolist()) if value.dtype.hasobject else [value.tobytes()]
    elif dataclasses.is_dataclass(value):
        yield type(value).__qualname__.encode()
        yield from _parts(_members(value))
    elif isinstance(value, Mapping):
        yield b"mapping"
        yield from _parts(sorted(digest(item) for item in value.items()))
    elif isinstance(value, set | frozenset):
        yield b"set"
        yield from _parts(sorted(digest(item) for item in value))
    elif isinstance(value, list | tuple):
        yield b"sequence %d" % len(value)
        for item in value:
            yield from _parts(item)
    else:
        raise TypeError(f"A {type(value).__name__} cannot be part of a cache key.")


def _members(value: object) -> list[object]:
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple | set | frozenset) else []


def datasets_in(value: object) -> set[str]:
    """The ``dataset_id`` of every object in `value` that has one, however deeply nested."""
    own = getattr(value, "dataset_id", None)
    return ({own} if own else set()).union(*map(datasets_in, _members(value)))


@functools.cache
def code_version() -> str:
    """Changes whenever this package's source or a numerical library does."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix)
    return digest(
        [
            [path.read_text(encoding="utf-8") for path in sources],
            [version(name) for name in NUMERICAL_LIBRARIES],
        ]
    )
