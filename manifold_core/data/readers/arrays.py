"""Files of arrays, whose shapes are read from their headers before any is loaded."""

import io
import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, BinaryIO

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.lib import format as npy

from manifold_core.data import limits
from manifold_core.data.readers.contents import Contents, quoted_list, remark_on_part, unique_names
from manifold_core.data.readers.records import plain_contents
from manifold_core.data.table import Facts, Part, Reading, TableError

_ALL_VECTORS = "all vectors"
_USUAL_NAMES = ("x", "data", "features", "points", "scores", "score", "embedding", "x_train")
# The header of a structured array names every field.
_MAX_HEADER_BYTES = 100 * limits.MAX_COLUMNS


@dataclass(frozen=True)
class StoredArray:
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

    def part(self, transpose: bool = False) -> Part:
        """The points lie along the first axis, or along the last one if transposed."""
        rows = (self.size, 1)[transpose] if self.is_vector else self.shape[-transpose]
        return Part(self.name, rows, self.size // rows)


def lies_on_its_side(rows: int, columns: int) -> bool:
    """Whether a table is so flat, like 2 by 500, that its columns must be the points."""
    return 2 <= rows <= 10 and columns >= 10 * rows and (rows <= 3 or columns >= 100 * rows)


def dense(array: Any) -> np.ndarray:
    if not scipy.sparse.issparse(array):
        return np.asarray(array)
    array = array.tocsc()
    array.check_format()
    return array.toarray()


def read_numpy(file: BinaryIO, options: Reading) -> Contents:
    data = file.read()
    openers: dict[str, Callable[[], IO[bytes]]] = {"array": partial(io.BytesIO, data)}
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(file)
        openers = {m[:-4]: partial(archive.open, m) for m in archive.namelist() if m[-4:] == ".npy"}
    if {"format", "shape", "data"} <= openers.keys():
        raise TableError("This is a sparse SciPy matrix. Save matrix.toarray() with numpy.save.")
    found = {name: _describe_npy(name, opener) for name, opener in openers.items()}
    why = "pickled Python objects, which are never loaded as they can run code"
    return read_arrays(found, why, options)


def _describe_npy(name: str, open_stream: Callable[[], IO[bytes]]) -> StoredArray | None:
    """The array's header, or None for Python objects, which only unpickling could load."""
    stream, limit = open_stream(), dict[str, Any](max_header_size=_MAX_HEADER_BYTES)
    is_old = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream, **limit)

    def load() -> np.ndarray:
        limits.check_unpacked(math.prod(shape) * dtype.itemsize)
        return npy.read_array(open_stream(), allow_pickle=False, **limit)

    cells = (math.prod(shape), len(dtype.names)) if dtype.names else shape
    return None if dtype.hasobject else StoredArray(name, cells, dtype.kind not in "SUM", load)


def read_arrays(
    found: dict[str, StoredArray | None], why: str, options: Reading, stacks_last: bool = False
) -> Contents:
    """Read one array as the table, with the vectors that have a value for each of its rows.

    `why` says what keeps the arrays that are None from being read. `stacks_last` says that the
    format's users stack images along the last axis.
    """
    unread = [name for name, array in found.items() if array is None]
    remarks = [f"Did not read {quoted_list(unread)}: {why}."] * bool(unread)
    choices = {name: array for name, array in found.items() if array and array.size > 1}
    if not choices:
        raise TableError(" ".join(["The file holds no array of numbers.", *remarks]))
    vectors = [array for array in choices.values() if array.is_vector]
    lengths = {vector.size for vector in vectors}
    longest = max(lengths, default=0)
    if len(together := [vector for vector in vectors if vector.size == longest]) > 1:
        gather = partial(_gather, together)
        choices[_ALL_VECTORS] = StoredArray(_ALL_VECTORS, (longest, len(together)), True, gather)
    parts = tuple(array.part() for array in choices.values())
    name = options.part or max(choices.values(), key=partial(_merit, longest=longest)).name
    remarks[:0] = remark_on_part(parts, name, "array")

    chosen, transpose = choices[name], options.transpose
    if transpose is None:
        transpose = not chosen.is_vector and _points_lie_last(chosen.shape, lengths, stacks_last)
    part = chosen.part(transpose)
    vectors = [v for v in vectors if v.size == part.rows and name not in (v.name, _ALL_VECTORS)]
    limits.check_shape(part.rows, part.columns + len(vectors))
    contents = _as_contents(chosen.load(), part, transpose)
    if vectors:
        extra = plain_contents({vector.name: vector.load().ravel() for vector in vectors})
        contents.annotate(extra.frame, "a separate array")
    contents.remarks[:0] = remarks
    contents.reading = Reading(transpose=transpose, part=name, parts=parts * (len(parts) > 1))
    return contents


def _points_lie_last(shape: tuple[int, ...], labelled: set[int], stacks_last: bool) -> bool:
    """Whether the last axis counts the points. A vector of labels decides, or else the shape."""
    first, last = shape[0], shape[-1]
    if len(shape) == 2:
        is_long = last in labelled and last > first
        return first not in labelled and (is_long or lies_on_its_side(first, last))
    if (first in labelled) != (last in labelled):
        return last in labelled
    is_square = first == shape[1]
    return (is_square or last >= first) if stacks_last else (is_square and last > first)


def _merit(array: StoredArray, longest: int) -> tuple[int, ...]:
    is_table = not array.is_vector and max(array.shape) >= min(longest, 10)
    is_stored, is_usual = array.name != _ALL_VECTORS, array.name.lower() in _USUAL_NAMES
    is_matrix = len(array.shape) == 2 or longest in (array.shape[0], array.shape[-1])
    return array.numeric, is_table, is_stored, is_usual, is_matrix, array.size


def _gather(vectors: list[StoredArray]) -> np.ndarray:
    return np.rec.fromarrays([v.load().ravel() for v in vectors], names=[v.name for v in vectors])  # type: ignore[call-overload]


def _as_contents(array: np.ndarray, part: Part, transpose: bool) -> Contents:
    if array.dtype.names:
        if transpose:
            raise TableError("An array with named fields cannot be transposed.")
        return plain_contents({name: array.ravel()[name] for name in array.dtype.names})
    array = np.moveaxis(array, -1, 0) if transpose else array
    table, names = array.reshape(part.rows, part.columns), unique_names([""] * part.columns)
    if table.dtype.kind in "iufb":
        contents = Contents(pd.DataFrame(table.astype(np.float64), columns=names, copy=False))
    else:
        contents = plain_contents(dict(zip(names, table.T, strict=True)))
    if len(block := tuple(size for size in array.shape[1:] if size > 1)) > 1:
        contents.remarks.append(f"Flattened each {' × '.join(map(str, block))} block into a row.")
        contents.facts = Facts(image_shape=(block[0], block[1]) if len(block) == 2 else None)
    return contents
