"""From a file to a `Table`: read, turn, join the labels, and give the columns their roles."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
import pandas as pd

from manifold_core.data import limits
from manifold_core.data.readers.arrays import lies_on_its_side
from manifold_core.data.readers.contents import Contents, Options, quoted, unique_names
from manifold_core.data.readers.delimited import DELIMITERS
from manifold_core.data.readers.formats import (
    open_text,
    read_binary,
    read_characters,
    read_contents,
)
from manifold_core.data.readers.labels import add_labels, parse_labels
from manifold_core.data.roles import describe_column, guess_columns
from manifold_core.data.table import Column, Table, TableError, listed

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
    labels: Source | None = None,
) -> Table:
    """Read delimited text, Excel, NumPy, MATLAB, Parquet, JSON or ARFF.

    Each option left at None is guessed, and `Table.reading` gives the value that it took.

    Parameters
    ----------
    source : path or bytes
        The file. Its format is told from its contents.
    name : str, optional
        What to call the table; by default the file's name.
    part : str, optional
        The sheet or array to read.
    transpose : bool, optional
        Whether the file has a column, rather than a row, for each point.
    header : bool, optional
        Whether the first row of the table names the columns.
    skip_rows : int, optional
        How many rows lie above the table and its header.
    delimiter : {",", ";", "\\t", "|", " "}, optional
        What separates the cells; a space stands for any run of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark.
    labels : path or bytes, optional
        A second file with a line for each row. Its columns join the metadata.

    Raises
    ------
    ValueError
        If the file holds no table of numbers or is past a limit. The message names the cause.
    """
    options = _checked(Options(part, transpose, header, skip_rows, delimiter, decimal))
    if name is None:
        name = "table" if isinstance(source, bytes) else Path(source).name
    with _open(source) as file, _explaining_damage():
        contents = read_contents(file, options)
    return _assemble(contents, name, options, labels)


def read_text(
    text: str,
    *,
    name: str = "pasted text",
    transpose: bool | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    labels: Source | None = None,
) -> Table:
    """Read pasted text, with the options of `read_table`."""
    options = _checked(Options(None, transpose, header, skip_rows, delimiter, decimal))
    limits.check_bytes(len(text))
    with _explaining_damage():
        stream = io.StringIO(text.removeprefix("\ufeff"), newline=None)
        contents = read_characters(stream, options)
    return _assemble(contents, name, options, labels)


def _checked(options: Options) -> Options:
    for option, allowed in [
        ("delimiter", tuple(DELIMITERS)),
        ("decimal", (".", ",")),
        ("header", (True, False)),
        ("transpose", (True, False)),
    ]:
        if (value := getattr(options, option)) not in (None, *allowed):
            raise TableError(f"{option} must be one of {allowed}, not {value!r}.")
    skipped = options.skip_rows
    if skipped is not None and not (
        isinstance(skipped, int) and 0 <= skipped <= limits.MAX_SKIPPED_ROWS
    ):
        raise TableError(
            f"skip_rows must be a whole number from 0 to {limits.MAX_SKIPPED_ROWS:,}, "
            f"not {skipped!r}."
        )
    return options


def _open(source: Source) -> BinaryIO:
    if isinstance(source, bytes):
        limits.check_bytes(len(source))
        return io.BytesIO(source)
    path = Path(source)
    try:
        limits.check_bytes(path.stat().st_size)
        return path.open("rb")
    except OSError as error:
        raise TableError(f"Cannot open {quoted(path, most=200)}: {error.strerror}.") from error


@contextmanager
def _explaining_damage() -> Iterator[None]:
    """Each format's library has its own exceptions for a broken file; callers get one kind."""
    try:
        yield
    except TableError:
        raise
    except Exception as error:
        raise TableError(
            f"The file is damaged, cut short or protected, and cannot be read ({error})."
        ) from error


def _assemble(contents: Contents, name: str, options: Options, labels: Source | None) -> Table:
    if contents.frame.empty:
        raise TableError("The file has no rows of data.")
    if contents.reading.transpose is None:
        unnamed = contents.reading.header is False and (contents.frame.dtypes == np.float64).all()
        turn = unnamed and lies_on_its_side(*contents.frame.shape)
        turn = bool(turn if options.transpose is None else options.transpose)
        contents = _transposed(contents) if turn else contents
        contents.reading = replace(contents.reading, transpose=turn)
    if contents.reading.transpose:
        contents.remarks.append("Transposed: each column of the file is a point.")
    if name.lower().endswith(".eigenvec") and contents.reading.header is False:
        _mark_plink_ids(contents)
    if labels is not None:
        with _open(labels) as file, _explaining_damage():
            binary = read_binary(file, Options())
            rows = len(contents.frame)
            add_labels(
                contents, binary.frame if binary else parse_labels(open_text(file).read(), rows)
            )

    columns = guess_columns(contents.frame, contents.known)
    _require_numbers(columns)
    frame = contents.frame
    for column in columns:
        if column.role in ("id", "label") and column.numeric:
            values = frame[column.name].to_numpy()
            if (np.abs(values) <= 2**53).all() and (np.rint(values) == values).all():
                frame[column.name] = values.astype(np.int64)
    return Table(frame, columns, name, contents.reading, tuple(contents.remarks), contents.facts)


def _transposed(contents: Contents) -> Contents:
    """Swap rows and columns: the row names become the header, and the header becomes the ids."""
    frame = contents.frame
    ids = [c.name for c in guess_columns(frame, contents.known) if c.role == "id"]
    ids = [name for name in ids if name == frame.columns[0] or frame[name].dtype != np.float64]
    numbers = frame.drop(columns=ids).select_dtypes(np.float64)
    if numbers.empty:
        raise TableError("The table has no column of numbers to transpose into a point.")
    limits.check_shape(*numbers.shape[::-1])
    names = frame[ids[0]].astype(str).str.removesuffix(".0") if ids else [""] * len(frame)
    point, *names = unique_names(["point", *names]) if ids else ["point", *unique_names(names)]
    turned = Contents(
        pd.DataFrame(numbers.to_numpy().T, columns=names), contents.reading, contents.remarks
    )
    if contents.reading.header is not False:
        turned.frame.insert(0, point, numbers.columns)
        turned.known[point] = Column(point, "id", "the file's column names", numeric=False)
    if lost := [quoted(name) for name in frame.columns.difference([*numbers, *ids[:1]])]:
        turned.remarks.append(f"Left out {listed(lost)}: text cannot be transposed into a point.")
    return turned


def _mark_plink_ids(contents: Contents) -> None:
    """PLINK 1 writes a family and an individual id without a header, and both may be numbers."""
    for name in contents.frame.columns[:2]:
        column = describe_column(contents.frame[name], "one of PLINK's two ids")
        if column.role != "other":
            contents.known[name] = column


def _require_numbers(columns: tuple[Column, ...]) -> None:
    if any(column.numeric for column in columns):
        return
    causes = [f"{quoted(c.name)}: {c.reason}" for c in columns if "not a number" in c.reason]
    if causes:
        raise TableError(f"No column holds only numbers. In {'; in '.join(causes[:3])}.")
    raise TableError(
        "The file holds no numbers to use as coordinates. If these are labels, "
        "add them as a second file beside the file of vectors."
    )
