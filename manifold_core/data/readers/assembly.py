"""From a file to a `Table`: read, turn, join the labels, and give the columns their roles."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd

from manifold_core.data import limits
from manifold_core.data.readers.arrays import lies_on_its_side
from manifold_core.data.readers.contents import Contents, quoted, quoted_list, unique_names
from manifold_core.data.readers.delimited import DELIMITERS
from manifold_core.data.readers.formats import read_binary_or_decode, read_contents
from manifold_core.data.readers.labels import add_labels
from manifold_core.data.roles import describe_column, guess_columns, with_whole_codes
from manifold_core.data.table import Column, Reading, Table, TableError

Source: TypeAlias = str | os.PathLike[str] | bytes


def read_table(
    source: Source,
    *,
    name: str | None = None,
    part: str | None = None,
    transpose: bool | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    genes: Sequence[str] | None = None,
    labels: Source | None = None,
) -> Table:
    """Read a file, or its bytes, in any of the formats that `FORMAT_NAMES` lists.

    The format is told from the contents. Each option left at None is guessed, and `Table.reading`
    gives the value that it took; docs/data.md describes them. `labels` is a second file, with the
    rows' ids or a line for each row, whose columns join the metadata.

    Raises a ValueError that names the cause if there is no table of numbers or a limit is passed.
    """
    options = Reading(
        "", part, transpose, header, skip_rows, delimiter, decimal, (), encoding, genes
    )
    _check(options)
    if name is None:
        name = "table" if isinstance(source, bytes) else Path(source).name
    with _reading(source) as file:
        contents = read_contents(file, options)
    if contents.frame.empty:
        raise TableError("The file has no rows of data.")
    if contents.reading.transpose is None and contents.reading.genes is None:
        unnamed = contents.reading.header is False and (contents.frame.dtypes == np.float64).all()
        turn = unnamed and lies_on_its_side(*contents.frame.shape)
        turn = bool(turn if transpose is None else transpose)
        contents = _transposed(contents) if turn else contents
        contents.reading = replace(contents.reading, transpose=turn)
    if contents.reading.transpose:
        contents.remarks.append("Transposed: each column of the file is a point.")
    if name.lower().endswith(".eigenvec") and contents.reading.header is False:
        _mark_plink_ids(contents)
    contents.known = {c.name: c for c in guess_columns(contents.frame, contents.known)}
    if not any(column.numeric for column in contents.known.values()):
        raise TableError(_why_no_numbers(list(contents.known.values())))
    if labels is not None:
        with _reading(labels) as file:
            found = read_binary_or_decode(file, Reading(encoding=encoding))
            add_labels(contents, found.frame if isinstance(found, Contents) else found.read())
        # The guess worth showing, and changing, is the one that may be wrong.
        if not isinstance(found, Contents) and contents.reading.encoding in (None, "utf-8-sig"):
            contents.reading = replace(contents.reading, encoding=found.encoding)
    for key, text in contents.padded.items():
        if contents.known[key].role in ("id", "label"):
            contents.frame[key] = text
            contents.known[key] = replace(contents.known[key], numeric=False)
    columns, remarks = tuple(contents.known.values()), tuple(contents.remarks)
    frame = with_whole_codes(contents.frame, columns)
    return Table(frame, columns, name, contents.reading, remarks, contents.facts)


def read_text(text: str, *, name: str = "pasted text", **options: Any) -> Table:
    """Read pasted text, with the options of `read_table`."""
    options["encoding"] = "utf-8"
    return read_table(text.encode(errors="replace"), name=name, **options)


def _check(options: Reading) -> None:
    for option, allowed, words in [
        ("delimiter", tuple(DELIMITERS), f"one of {tuple(DELIMITERS)}"),
        ("decimal", (".", ","), "'.' or ','"),
        ("header", (True, False), "True or False"),
        ("transpose", (True, False), "True or False"),
        ("skip_rows", range(limits.MAX_SKIPPED_ROWS + 1), f"0 to {limits.MAX_SKIPPED_ROWS:,}"),
    ]:
        value = getattr(options, option)
        if value is not None and (value not in allowed or isinstance(value, float)):
            raise TableError(f"{option} must be {words}, not {value!r}.")
    try:
        io.TextIOWrapper(io.BytesIO(), options.encoding or "utf-8")
    except (LookupError, TypeError):
        raise TableError(f"encoding must be a text codec, not {options.encoding!r}.") from None


@contextmanager
def _reading(source: Source) -> Iterator[BinaryIO]:
    """Open a file. Each library has its own exceptions for a broken one; callers get one kind."""
    limits.check_bytes(len(source) if isinstance(source, bytes) else 0)
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise TableError(f"Cannot open {quoted(source, 200)}: {error.strerror}.") from error
    try:
        with file:
            yield file
    except TableError:
        raise
    except MemoryError as error:
        raise limits.LimitError("Reading the file takes more memory than there is.") from error
    except Exception as error:
        cause = f"The file is damaged, cut short or protected, and cannot be read ({error})."
        raise TableError(cause) from error


def _transposed(contents: Contents) -> Contents:
    """Swap rows and columns: the row names become the header, and the header becomes the ids."""
    frame = contents.frame
    ids = [c for c in guess_columns(frame, contents.known) if c.role == "id"]
    keys = [c.name for c in ids if c.name == frame.columns[0] or not c.numeric]
    numbers = frame.drop(columns=keys).select_dtypes(np.float64)
    if numbers.empty:
        raise TableError("The table has no column of numbers to transpose into a point.")
    limits.check_shape(*numbers.shape[::-1])
    names = frame[keys[0]].astype(str).str.removesuffix(".0") if keys else [""] * len(frame)
    cells = pd.DataFrame(numbers.to_numpy().T, columns=unique_names(names))
    turned = Contents(cells, contents.reading, contents.remarks)
    if contents.reading.header is not False:
        turned.annotate(pd.DataFrame({"point": numbers.columns}), "the file's column names", "id")
    if lost := list(frame.columns.difference([*numbers, *keys[:1]])):
        turned.remarks.append(f"Left out {quoted_list(lost)}: text cannot be transposed.")
    return turned


def _mark_plink_ids(contents: Contents) -> None:
    """PLINK 1 writes a family and an individual id without a header, and both may be numbers."""
    for name in contents.frame.columns[:2]:
        column = describe_column(contents.frame[name], "one of PLINK's two ids")
        if column.role != "other":
            contents.known[name] = column


def _why_no_numbers(columns: list[Column]) -> str:
    if causes := [f"{quoted(c.name)}: {c.reason}" for c in columns if "not a number" in c.reason]:
        return f"No column holds only numbers. In {'; in '.join(causes[:3])}."
    return "The file holds no numbers. If these are labels, add them to the file of vectors."
