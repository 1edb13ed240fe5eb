"""Formats that name their own columns: Parquet, JSON and ARFF."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from manifold_core.data import limits
from manifold_core.data.readers.cells import as_text, type_cells, type_text
from manifold_core.data.readers.contents import Contents, quoted, unique_names
from manifold_core.data.readers.grid import Grid
from manifold_core.data.readers.splitting import Splitter, count_lines
from manifold_core.data.roles import describe_column
from manifold_core.data.table import Column, Reading, TableError

_ARFF_ATTRIBUTE = re.compile(r"""\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S+)""", re.I)


def read_parquet(data: bytes) -> Contents:
    metadata = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    limits.check_unpacked(sum(group.total_byte_size for group in groups))
    values = sum(g.column(index).num_values for g in groups for index in range(g.num_columns))
    limits.check_shape(metadata.num_rows, values // max(metadata.num_rows, 1))
    # One long text may stand for every row, so text stays in its dictionary until it is measured.
    paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=paths).read()
    limits.check_unpacked(sum(_text_size(chunk) for column in table for chunk in column.chunks))

    names = unique_names(table.column_names)
    contents = plain_contents(dict(zip(names, table.columns, strict=True)), "Parquet")
    for name in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(name, str) and name in contents.frame:
            contents.known[name] = describe_column(contents.frame[name], "the data frame's index")
    return contents


def _text_size(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return 0
    return pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0


def read_json(text: str) -> Contents:
    """Records, one record a line, a list of rows, or columns as pandas writes them."""
    # Python's objects are many times the size of their text, so count before parsing.
    limits.check_json_values(text.count(",") + text.count("[") + text.count("{"))
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        try:
            document = json.loads("[" + ",".join(filter(str.strip, text.split("\n"))) + "]")
        except json.JSONDecodeError:
            raise TableError(
                f"The JSON is broken at line {error.lineno}, column {error.colno}: {error.msg}."
            ) from None
    return plain_contents(_json_columns(document), "JSON")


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
            return {"index": list(inner)} | {
                name: [column.get(key) for key in inner] for name, column in document.items()
            }
        document = [document]
    records = [
        dict(_flatten(row))
        if isinstance(row, dict)
        else {f"column {j}": v for j, v in enumerate(row if isinstance(row, list) else [row], 1)}
        for row in document
    ]
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_json_values(len(records) * len(keys))
    return {key: [record.get(key) for record in records] for key in keys}


def _flatten(record: dict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def read_arff(text: TextIO) -> Contents:
    """The declarations give names and classes; the data below them is comma-separated text."""
    kinds: list[tuple[str, str]] = []
    line_number = 0
    for line_number, line in enumerate(iter(text.readline, ""), start=1):  # noqa: B007
        if line.strip().lower().startswith("@data"):
            break
        if match := _ARFF_ATTRIBUTE.match(line):
            kinds.append((match[1] or match[2] or match[3], match[4].lower()))
            limits.check_shape(1, len(kinds), partial=True)
    if not kinds:
        raise TableError("The ARFF file declares no attributes.")
    grid = Grid(len(kinds), count_lines(text))
    opening = text.read(1 << 16)
    if re.search(r"^\s*\{", opening, re.MULTILINE):
        raise TableError("This is a sparse ARFF file. Save it in the dense form.")
    delimiter = "," if "," in opening else " "
    splitter = Splitter(grid, delimiter, "'" if "'" in opening else '"')
    splitter.read(text, line_number + 1, opening)
    names = unique_names(name for name, _ in kinds)
    contents = type_cells(grid, names, Reading("ARFF"), "line", guessed_mark=False)
    contents.remarks += splitter.remarks()
    for name, (_, kind) in zip(names, kinds, strict=True):
        if kind.startswith("{"):
            numeric = contents.frame[name].dtype == np.float64
            contents.known[name] = Column(name, "label", "declared as classes", numeric)
    return contents


def plain_contents(columns: Mapping[str, Any], format: str) -> Contents:
    """Typed columns as float64 and text. A vector in each cell becomes several columns."""
    rows = max(map(len, columns.values()), default=0)
    if not rows:
        raise TableError("The file has no rows of data.")
    limits.check_shape(rows, len(columns))
    flat: list[tuple[str, pa.Array]] = []
    for name, values in columns.items():
        flat += _spread(name, _as_arrow(name, values))
        limits.check_shape(rows, len(flat), partial=True)

    contents = Contents(pd.DataFrame(), Reading(format))
    data = {}
    for name, (_, array) in zip(unique_names(name for name, _ in flat), flat, strict=True):
        kind = array.type
        if pa.types.is_integer(kind) and (pc.max(array).as_py() or 0) > 2**53:
            data[name] = as_text(array.cast(pa.string()))
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            data[name] = np.array(
                array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            )
        elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
            data[name] = type_text(name, array.cast(pa.string()), contents)
        else:
            data[name] = as_text(_spelled_out(array.to_pylist()))
    contents.frame = pd.DataFrame(data, copy=False)
    return contents


def _as_arrow(name: str, values: Any) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        if pa.types.is_dictionary(values.type):
            values = values.cast(values.type.value_type)
        return values.combine_chunks()
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "c":
            raise TableError(
                f"{quoted(name)} holds complex numbers. Save their two parts as columns."
            )
        values = values.astype(str if values.dtype.kind == "S" else values.dtype.newbyteorder("="))
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return _spelled_out(values)


def _spelled_out(values: Any) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _spread(name: str, array: pa.Array) -> list[tuple[str, pa.Array]]:
    if pa.types.is_struct(array.type):
        fields = zip(array.type, array.flatten(), strict=True)
        return [pair for field, inner in fields for pair in _spread(f"{name}.{field.name}", inner)]
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        lengths = pc.unique(pc.list_value_length(array)).drop_null().to_pylist()
        if len(lengths) == 1:
            limits.check_shape(len(array), lengths[0])
            return [(f"{name} {j + 1}", pc.list_element(array, j)) for j in range(lengths[0])]
    return [(name, array)]
