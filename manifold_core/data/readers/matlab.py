"""MATLAB files up to version 7. Each variable is read by itself, since SciPy fails on objects."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import scipy.io

from manifold_core.data import limits
from manifold_core.data.readers.arrays import StoredArray, dense, read_arrays
from manifold_core.data.readers.contents import Contents
from manifold_core.data.table import Reading, TableError

_NUMBERS = ("double", "single", "logical", "sparse", "int", "uint")
_HEADER_BYTES, _COMPRESSED, _OBJECT_CLASS = 128, 15, 17


def read_mat(file: BinaryIO, options: Reading) -> Contents:
    data = file.read()
    if data.startswith(b"MATLAB 7.3"):
        raise TableError("This is a MATLAB 7.3 (HDF5) file. Save it again with save(…, '-v7').")
    found: dict[str, StoredArray | None] = {}
    for start, is_object, element in _variables(data):
        if is_object:
            found[re.findall(rb"[A-Za-z]\w*", start[28:])[0].decode()] = None
            continue
        alone = data[:_HEADER_BYTES] + element
        name, shape, kind = scipy.io.whosmat(io.BytesIO(alone))[0]
        array = StoredArray(name, shape, kind.startswith(_NUMBERS), partial(_load, alone, name))
        if kind == "struct" and array.size == 1:
            found |= _fields(name, scipy.io.loadmat(io.BytesIO(alone))[name])
        # The workspace holds the private data of the objects, as bytes.
        elif name != "__function_workspace__":
            is_text = kind in ("cell", "char") and array.is_vector
            found[name] = array if array.numeric or is_text else None
    why = "tables, strings, categoricals and nested cells must be saved as matrices or cellstr"
    return read_arrays(found, why, options, stacks_last=True)


def _variables(data: bytes) -> Iterator[tuple[bytes, bool, memoryview]]:
    """Each variable's first bytes, whether it is an object, and its bytes in the file."""
    order = "<" if data[126:128] == b"IM" else ">"
    position, total = _HEADER_BYTES, 0
    while position + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, position)
        element, position = memoryview(data)[position : position + 8 + size], position + 8 + size
        if position > len(data):
            raise TableError("The file is cut short: its last variable is incomplete.")
        start = bytes(element[:128])
        if kind == _COMPRESSED:
            # The size of a compressed variable is not recorded, so count without keeping it.
            start = zlib.decompressobj().decompress(element[8:], 128)
            inflater = zlib.decompressobj()
            for offset in range(8, len(element), 1 << 14):
                total += len(inflater.decompress(element[offset : offset + (1 << 14)]))
                limits.check_unpacked(total)
        yield start, struct.unpack_from(f"{order}I", start, 16)[0] & 0xFF == _OBJECT_CLASS, element


def _load(variable: bytes, name: str) -> np.ndarray:
    return _plain(scipy.io.loadmat(io.BytesIO(variable))[name])


def _fields(name: str, record: np.ndarray) -> Iterator[tuple[str, StoredArray | None]]:
    """The matrices and vectors in a struct, at any depth."""
    for key in record.dtype.names or ():
        path, value = f"{name}.{key}", record[key].item()
        array = StoredArray(path, value.shape, value.dtype.kind in "iufbc", partial(_plain, value))
        if type(value) is np.ndarray and value.dtype.names and array.size == 1:
            yield from _fields(path, value)
        else:
            is_text = array.is_vector and not value.dtype.names
            yield path, array if array.numeric or is_text else None


def _plain(array: Any) -> np.ndarray:
    """A sparse matrix as a full one, and a cell array as text."""
    if array.dtype.hasobject:
        return np.array([" ".join(map(str, np.ravel(cell))) for cell in array.ravel()])
    return dense(array)
