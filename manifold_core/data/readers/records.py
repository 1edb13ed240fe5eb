"""Formats that name and type their own columns: Parquet and JSON."""

import io
import json
import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any, BinaryIO, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from manifold_core.data import limits
from manifold_core.data.readers.cells import trimmed_text, type_text
from manifold_core.data.readers.contents import Contents, quoted, unique_names
from manifold_core.data.roles import describe_column
from manifold_core.data.table import Reading, TableError


def read_parquet(file: BinaryIO, _options: Reading) -> Contents:
    metadata = pyarrow.parquet.read_metadata(data := pa.BufferReader(file.read()))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    limits.check_unpacked(sum(group.total_byte_size for group in groups))
    values = sum(g.column(index).num_values for g in groups for index in range(g.num_columns))
    limits.check_shape(metadata.num_rows, values // max(metadata.num_rows, 1))
    # One long text may stand for every row, so text stays in its dictionary until it is measured.
    paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    table = pyarrow.parquet.ParquetFile(data, read_dictionary=paths).read()
    coded = [
        chunk for cells in table for chunk in cells.chunks if pa.types.is_dictionary(chunk.type)
    ]
    sizes = (pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)) for chunk in coded)
    limits.check_unpacked(sum(size.as_py() or 0 for size in sizes))

    names = unique_names(table.column_names)
    contents = plain_contents(dict(zip(names, table.columns, strict=True)))
    for name in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(name, str) and name in contents.frame:
            contents.known[name] = describe_column(contents.frame[name], "the data frame's index")
    return contents


def read_json(file: TextIO, _options: Reading) -> Contents:
    """Records, one record a line, a list of rows, or columns as pandas writes them."""
    # Python's objects are many times the size of their text, so count before parsing.
    limits.check_json(0, file.buffer.seek(0, io.SEEK_END))
    file.seek(0)
    text = file.read()
    limits.check_json(sum(map(text.count, ",[{")))
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        try:
            document = json.loads("[" + re.sub(r"\n\s*", ",", text.strip()) + "]")
        except json.JSONDecodeError:
            raise TableError(f"The JSON is broken: {error}.") from None
    return plain_contents(_json_columns(document))


def _json_columns(document: Any) -> dict[str, list]:
    if isinstance(document, dict):
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
            columns = _json_columns(document["data"])
            index = {"index": document["index"]} if "index" in document else {}
            names = unique_names([*index, *document["columns"]])
            return dict(zip(names, [*index.values(), *columns.values()], strict=True))
        lists = {name: value for name, value in document.items() if isinstance(value, list)}
        if lists:
            longest = max(lists.values(), key=len)
            if longest and isinstance(longest[0], dict):
                return _json_columns(longest)
            if len(lists) > 10 and all(len(row) < len(lists) for row in lists.values()):
                return {"key": list(lists), **_json_columns(list(lists.values()))}
            return {name: value for name, value in lists.items() if len(value) == len(longest)}
        if document and all(isinstance(value, dict) for value in document.values()):
            inner = _json_columns(list(document.values()))
            # Whichever level has more keys holds the rows.
            if len(inner) <= len(document):
                return {"index": list(document), **inner}
            columns = {name: list(map(cells.get, inner)) for name, cells in document.items()}
            return {"index": list(inner), **columns}
        document = [document]
    return _record_columns(document)


def _record_columns(rows: list, prefix: str = "") -> dict[str, list]:
    """A column for each key of the rows or each position in them, and for each nested key."""
    if not any(isinstance(row, dict) for row in rows):
        rows = [row if isinstance(row, list) else [row] for row in rows]
        limits.check_json(len(rows) * max(map(len, rows), default=0))
        return {f"column {j}": list(cells) for j, cells in enumerate(zip_longest(*rows), start=1)}
    rows = [row if isinstance(row, dict) else {} for row in rows]
    keys, columns = dict.fromkeys(key for row in rows for key in row), dict[str, list]()
    for key in keys:
        limits.check_json(len(rows) * max(len(keys), len(columns)))
        cells, name = [row.get(key) for row in rows], prefix + key
        is_nested = any(isinstance(cell, dict) for cell in cells)
        columns |= _record_columns(cells, f"{name}.") if is_nested else {name: cells}
    return columns


def plain_contents(columns: Mapping[str, Any]) -> Contents:
    """Typed columns as float64 and text. A vector in each cell becomes several columns."""
    rows = max(map(len, columns.values()), default=0)
    if not rows:
        raise TableError("The file has no rows of data.")
    limits.check_shape(rows, len(columns))
    flat: list[tuple[str, pa.Array]] = []
    for name, values in columns.items():
        flat += _spread(name, _as_arrow(name, values))
        limits.check_shape(rows, len(flat), partial=True)

    contents, data = Contents(pd.DataFrame()), {}
    for name, (_, array) in zip(unique_names(name for name, _ in flat), flat, strict=True):
        kind = array.type
        if pa.types.is_integer(kind) and (pc.max(array).as_py() or 0) > 2**53:
            data[name] = trimmed_text(array.cast(pa.string()))
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            data[name] = np.array(array.cast(pa.float64(), safe=False))
        elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
            data[name] = type_text(name, array.cast(pa.string()), contents)
        else:
            data[name] = trimmed_text(_spelled_out(array.to_pylist()))
    contents.frame = pd.DataFrame(data, copy=False)
    return contents


def _as_arrow(name: str, values: Any) -> pa.Array:
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "c":
            raise TableError(f"{quoted(name)} holds complex numbers. Save their parts as columns.")
        if values.dtype.kind == "S":
            values = np.char.decode(values, "utf-8", "replace")
        values = values.astype(values.dtype.newbyteorder("="))
        values = list(values.reshape(len(values), -1)) if values.ndim > 1 else values
    try:
        array = values if isinstance(values, pa.ChunkedArray) else pa.array(values)
    except (pa.ArrowException, OverflowError):
        return _spelled_out(values)
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _spelled_out(values: Any) -> pa.Array:
    texts = (v.decode(errors="replace") if isinstance(v, bytes) else v for v in values)
    return pa.array([None if text is None else str(text) for text in texts], pa.string())


def _spread(name: str, array: pa.Array) -> list[tuple[str, pa.Array]]:
    """A column for each field of a struct, and for each element of equal vectors or tensors."""
    if isinstance(array, pa.ExtensionArray) and pa.types.is_nested(array.type.storage_type):
        array = array.storage
    if pa.types.is_struct(array.type):
        fields = zip(array.type, array.flatten(), strict=True)
        return [pair for field, inner in fields for pair in _spread(f"{name}.{field.name}", inner)]
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        lengths = pc.unique(pc.list_value_length(array)).drop_null().to_pylist()
        if len(lengths) == 1:
            limits.check_shape(len(array), lengths[0])
            elements = [(f"{name} {j + 1}", pc.list_element(array, j)) for j in range(lengths[0])]
            return [pair for element in elements for pair in _spread(*element)]
    return [(name, array)]
