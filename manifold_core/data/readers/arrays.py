"""NumPy and MATLAB files. Shapes are read from the headers, before any array is loaded."""

import io
import math
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from manifold_core.data import limits
from manifold_core.data.readers.contents import (
    Contents,
    Options,
    find_part,
    quoted,
    remark_on_part,
    unique_names,
)
from manifold_core.data.readers.records import plain_contents
from manifold_core.data.roles import describe_column
from manifold_core.data.table import Facts, Part, Reading, TableError, listed

_ALL_VECTORS = "all vectors"
_USUAL_NAMES = ("x", "data", "features", "points", "scores", "score", "embedding", "x_train")
_MATLAB_NUMBERS = ("double", "single", "logical", "sparse", "int", "uint")
_MATLAB_COMPRESSED = 15


@dataclass(frozen=True)
class _Array:
    name: str
    shape: tuple[int, ...]
    numeric: bool
    load: Callable[[], np.ndarray]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        return self.size == max(self.shape, default=1)

    @property
    def part(self) -> Part:
        rows = self.size if self.is_vector else self.shape[0]
        return Part(self.name, rows, self.size // rows)


def lies_on_its_side(rows: int, columns: int) -> bool:
    """Whether a table is so flat, like 2 by 500, that its columns must be the points."""
    return 2 <= rows <= 10 and columns >= 10 * rows and (rows <= 3 or columns >= 100 * rows)


def read_npy(data: bytes, options: Options) -> Contents:
    array = _describe_npy("array", partial(io.BytesIO, data))
    return _read_arrays([array] if array else [], [] if array else ["array"], "NumPy", options)


def read_npz(archive: zipfile.ZipFile, options: Options) -> Contents:
    names = {m.removesuffix(".npy"): m for m in archive.namelist() if m.endswith(".npy")}
    if {"format", "shape", "data"} <= names.keys():
        raise TableError("This is a sparse SciPy matrix. Save matrix.toarray() with numpy.save.")
    found = {name: _describe_npy(name, partial(archive.open, m)) for name, m in names.items()}
    pickled = [name for name, array in found.items() if array is None]
    return _read_arrays([array for array in found.values() if array], pickled, "NumPy", options)


def _describe_npy(name: str, open_stream: Callable[[], IO[bytes]]) -> _Array | None:
    """The array's header, or None for Python objects, which only unpickling could load."""
    stream = open_stream()
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    if dtype.hasobject:
        return None

    def load() -> np.ndarray:
        limits.check_unpacked(math.prod(shape) * dtype.itemsize)
        return np.lib.format.read_array(open_stream(), allow_pickle=False)

    return _Array(
        name, (*shape, len(dtype.names)) if dtype.names else shape, dtype.kind not in "SUM", load
    )


def read_mat(data: bytes, options: Options) -> Contents:
    if data.startswith(b"MATLAB 7.3"):
        raise TableError("This is a MATLAB 7.3 (HDF5) file. Save it again with save(…, '-v7').")
    if data.startswith(b"MATLAB"):
        _check_inflated_size(data)

    def variable(name: str) -> Any:
        return scipy.io.loadmat(io.BytesIO(data), variable_names=[name])[name]

    def load(name: str) -> np.ndarray:
        return _plain_array(variable(name))

    arrays, unread = [], []
    for name, shape, kind in scipy.io.whosmat(io.BytesIO(data)):
        numeric = kind.startswith(_MATLAB_NUMBERS)
        array = _Array(name, shape, numeric, partial(load, name))
        if numeric or (kind in ("cell", "char") and array.is_vector):
            arrays.append(array)
        elif kind == "struct" and array.size == 1:
            arrays += _fields(name, variable(name))
        else:
            unread.append(name)
    return _read_arrays(arrays, unread, "MATLAB", options)


def _fields(name: str, struct: np.ndarray) -> Iterator[_Array]:
    """The matrices and vectors in a MATLAB struct, at any depth."""
    for key in struct.dtype.names or ():
        value = struct[key].item()
        array = _Array(
            f"{name}.{key}", value.shape, value.dtype.kind in "iufbc", partial(_plain_array, value)
        )
        if value.dtype.names and array.size == 1:
            yield from _fields(array.name, value)
        elif array.numeric or (array.is_vector and not value.dtype.names):
            yield array


def _plain_array(array: Any) -> np.ndarray:
    """A sparse matrix as a full one, and a cell array as text."""
    if scipy.sparse.issparse(array):
        array = array.tocsc()
        array.check_format()
        return array.toarray()
    if array.dtype.hasobject:
        return np.array([" ".join(map(str, np.ravel(cell))) for cell in array.ravel()])
    return array


def _check_inflated_size(data: bytes) -> None:
    """MATLAB does not record how large a compressed variable is, so count without keeping it."""
    order = "<" if data[126:128] == b"IM" else ">"
    position, total = 128, 0
    while position + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, position)
        start, position = position + 8, position + 8 + size
        if position > len(data):
            raise TableError("The file is cut short: its last variable is incomplete.")
        if kind == _MATLAB_COMPRESSED:
            inflater, packed = zlib.decompressobj(), memoryview(data)[start:position]
            for offset in range(0, len(packed), 1 << 14):
                total += len(inflater.decompress(packed[offset : offset + (1 << 14)]))
                limits.check_unpacked(total)


def _read_arrays(
    arrays: list[_Array], unread: list[str], format: str, options: Options
) -> Contents:
    """Read one array as the table, with the vectors that have a value for each of its rows."""
    remarks = []
    if unread:
        kinds = "pickled Python objects, which are never loaded as they can run code"
        if format == "MATLAB":
            kinds = "tables, objects or nested cells; save their numbers as a plain matrix"
        remarks.append(f"Did not read {listed([quoted(name) for name in unread])}: {kinds}.")
    arrays = [array for array in arrays if array.size > 1]
    if not arrays:
        raise TableError(" ".join(["The file holds no array of numbers.", *remarks]))

    vectors = [array for array in arrays if array.is_vector]
    choices = {array.name: array for array in arrays}
    longest = max((vector.size for vector in vectors), default=0)
    together = [vector for vector in vectors if vector.size == longest]
    if len(together) > 1:
        gather = partial(_gather, together)
        choices[_ALL_VECTORS] = _Array(_ALL_VECTORS, (longest, len(together)), True, gather)
    parts = tuple(array.part for array in choices.values())
    chosen = max(choices.values(), key=partial(_merit, longest=longest))
    if options.part is not None:
        chosen = choices[find_part(parts, options.part, "array").name]

    rows, columns = chosen.part.rows, chosen.part.columns
    lengths = {vector.size for vector in vectors}
    transpose = options.transpose
    if transpose is None:
        labelled_columns = len(chosen.shape) == 2 and columns in lengths and columns > rows
        transpose = rows not in lengths and (labelled_columns or lies_on_its_side(rows, columns))
    if transpose:
        rows, columns = columns, rows
    limits.check_shape(rows, columns)
    contents = _as_contents(chosen.load(), chosen.part, transpose)
    if chosen.name != _ALL_VECTORS:
        _add_vectors(contents, [v for v in vectors if v.size == rows and v is not chosen])
    contents.remarks[:0] = [*remark_on_part(parts, chosen.name, "array"), *remarks]
    contents.reading = Reading(format, transpose=transpose)
    if len(parts) > 1:
        contents.reading = replace(contents.reading, part=chosen.name, parts=parts)
    return contents


def _merit(array: _Array, longest: int) -> tuple[int, ...]:
    is_table = not array.is_vector and max(array.shape) >= min(longest, 10)
    is_stored = array.name != _ALL_VECTORS
    is_usual = array.name.lower() in _USUAL_NAMES
    return array.numeric, is_table, is_stored, is_usual, len(array.shape) == 2, array.size


def _gather(vectors: list[_Array]) -> np.ndarray:
    return np.rec.fromarrays([v.load().ravel() for v in vectors], names=[v.name for v in vectors])  # type: ignore[call-overload]


def _as_contents(array: np.ndarray, part: Part, transpose: bool) -> Contents:
    if array.dtype.names:
        if transpose:
            raise TableError("An array with named fields cannot be transposed.")
        return plain_contents({name: array[name].ravel() for name in array.dtype.names}, "")
    image_shape = None
    if array.ndim == 3 and min(array.shape[1:]) > 1 and not transpose:
        image_shape = (array.shape[1], array.shape[2])
    remarks = [f"Flattened each {array.shape[1:]} block into one row."] * (array.ndim > 2)
    table = array.reshape(part.rows, part.columns)
    table = table.T if transpose else table
    names = unique_names([""] * table.shape[1])
    if table.dtype.kind in "iufb":
        contents = Contents(
            pd.DataFrame(table.astype(np.float64), columns=names, copy=False), Reading()
        )
    else:
        contents = plain_contents(dict(zip(names, table.T, strict=True)), "")
    contents.remarks += remarks
    contents.facts = Facts(image_shape=image_shape)
    return contents


def _add_vectors(contents: Contents, vectors: list[_Array]) -> None:
    if vectors:
        limits.check_shape(len(contents.frame), contents.frame.shape[1] + len(vectors))
        extra = plain_contents({vector.name: vector.load().ravel() for vector in vectors}, "").frame
        join_columns(contents, extra, "a separate array")


def join_columns(contents: Contents, extra: pd.DataFrame, reason: str) -> None:
    """Add columns that describe the rows and are not coordinates."""
    names = unique_names([*contents.frame.columns, *extra.columns])[contents.frame.shape[1] :]
    extra = extra.set_axis(names, axis="columns")
    contents.frame = pd.concat([contents.frame, extra], axis="columns")
    contents.known.update({name: describe_column(extra[name], reason) for name in names})
