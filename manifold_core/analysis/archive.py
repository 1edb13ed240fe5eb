"""Nested dataclasses as a ZIP file of one JSON document and raw arrays, with nothing to execute."""

import dataclasses
import io
import json
import math
import zipfile
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from manifold_core.arrays import Floats, Integers

_DTYPES = {Floats: "<f8", Integers: "<i8"}


def write(manifest_name: str, header: dict[str, Any], content: object) -> bytes:
    """The archive of `content`, whose manifest starts with `header`."""
    arrays: dict[str, bytes] = {}

    def encode(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return {f.name: encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
        if isinstance(value, np.ndarray):
            dtype, name = f"<{value.dtype.kind}8", f"arrays/{len(arrays)}"
            arrays[name] = value.astype(dtype).tobytes()
            return {"file": name, "dtype": dtype, "shape": value.shape}
        if isinstance(value, tuple):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    manifest = json.dumps(header | encode(content), allow_nan=False).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {manifest_name: manifest, **arrays}.items():
            # A bare ZipInfo has a fixed date, so the same analysis gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """A member, of which no more is unpacked than the size that it declares."""
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("An unknown compression is used.")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)


def decode(kind: Any, value: Any, archive: zipfile.ZipFile) -> Any:
    """The `kind` of object that a part of the manifest describes. Other values raise an error."""
    unread = set(archive.namelist())

    def convert(kind: Any, value: Any) -> Any:
        origin, options = get_origin(kind), get_args(kind)
        if kind in _DTYPES:
            # Each is read once, so the archive's size bounds the memory.
            unread.remove(value["file"])
            data = np.frombuffer(read_member(archive, value["file"]), _DTYPES[kind])
            if value["dtype"] == _DTYPES[kind]:
                return data.reshape(value["shape"]).copy()
        elif origin in (Union, UnionType) and NoneType in options:
            return None if value is None else convert(options[0], value)
        elif origin is tuple and isinstance(value, list):
            return tuple(convert(options[0], item) for item in value)
        elif isinstance(kind, type) and dataclasses.is_dataclass(kind):
            hints = get_type_hints(kind)
            return kind(**{name: convert(hint, value[name]) for name, hint in hints.items()})
        elif origin is Literal and value in options:
            return value
        elif kind is float and type(value) in (int, float) and math.isfinite(value):
            return float(value)
        elif kind in (str, int, bool) and type(value) is kind:
            return value
        raise TypeError("A field has the wrong type.")

    return convert(kind, value)
