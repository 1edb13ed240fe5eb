"""Turns the text cells below a header into typed columns, without the rows that are not data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.data import limits
from manifold_core.data.readers.clutter import Draft, rows_that_are_not_data, words_in_row
from manifold_core.data.readers.contents import Contents, counted, quoted, unique_names
from manifold_core.data.readers.numerals import (
    MARK_NAMES,
    OTHER_MARK,
    parse_numbers,
    parse_plain,
)
from manifold_core.data.table import Column, Reading, Role, TableError, listed

_SAMPLE_CELLS = 200
_SENTINELS = (-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -99999.0)


@dataclass
class Cells:
    """Columns of text, null where empty, gathered a block of rows at a time."""

    width: int
    rows: int = 0
    chunks: list[list[pa.Array]] = field(init=False)
    lines: list[Integers] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.chunks = [[] for _ in range(self.width)]

    def add_columns(self, columns: Sequence[pa.Array], lines: Sequence[int] | Integers) -> None:
        """Add a block, with the number that each of its rows has in the file."""
        self.rows += len(lines)
        limits.check_shape(self.rows, self.width, partial=True)
        for chunks, column in zip(self.chunks, columns, strict=True):
            chunks.append(column)
        self.lines.append(np.asarray(lines, dtype=np.int64))

    def add_rows(self, rows: Sequence[Sequence[str]], lines: Sequence[int]) -> None:
        if rows:
            columns = zip(*rows, strict=True)
            self.add_columns(
                [pa.array([cell.strip() or None for cell in c], pa.string()) for c in columns],
                lines,
            )


def type_cells(
    cells: Cells, names: Sequence[str] | None, reading: Reading, unit: str, guessed_mark: bool
) -> Contents:
    """Type each column, emptying `cells` on the way. `unit` is "line" or "row", for messages."""
    if not cells.rows:
        raise TableError("The file has column names but no rows of data.")
    given = list(names or [""] * cells.width)
    lines = np.concatenate(cells.lines)
    filled = np.zeros(cells.rows, dtype=np.int16)
    columns = []
    for position, name in enumerate(unique_names(given)):
        text = pa.chunked_array(cells.chunks[position])
        cells.chunks[position] = []
        filled += pc.is_valid(text).to_numpy() if text.null_count else 1
        if given[position] or text.null_count < cells.rows:
            columns.append(_type_column(name, text, reading.decimal or ".", guessed_mark))

    contents = Contents(pd.DataFrame(), reading)
    keep = np.ones(cells.rows, dtype=bool)
    for kind, found in rows_that_are_not_data(columns, filled):
        rows = np.flatnonzero(found & keep)
        keep[rows] = False
        if len(rows):
            words = words_in_row(columns, rows[0])
            where = listed([str(line) for line in lines[rows[:5]]], total=len(rows))
            contents.remarks.append(
                f"Left out {counted(len(rows), 'row')} {kind} ({unit}{'s' * (len(rows) > 1)} "
                f"{where}){': ' + quoted(' '.join(words)) if words else ''}."
            )
    contents.frame = _finish(columns, keep, lines, unit, contents)
    if names and not given[0] and all(given[1:2]) and "column 1" in contents.frame:
        numeric = contents.frame["column 1"].dtype == np.float64
        if contents.frame["column 1"].is_unique or numeric:
            contents.known["column 1"] = Column("column 1", "id", "unnamed row names", numeric)
    return contents


def _type_column(name: str, text: pa.ChunkedArray, decimal: str, guessed_mark: bool) -> Draft:
    sample = text.chunk(0)[:_SAMPLE_CELLS]
    if sample.null_count == len(sample) or parse_plain(sample, decimal) is None:
        present = text.drop_null()
        sample = present.take(np.arange(0, len(present), len(present) // _SAMPLE_CELLS + 1))
        trials = [parse_numbers(sample, mark) for mark in (decimal, OTHER_MARK[decimal])]
        if all(trial.is_text.sum() > trial.is_number.sum() for trial in trials):
            return Draft(name, None, text, decimal)
    parsed = parse_numbers(text, decimal)
    if guessed_mark and parsed.is_text.any():
        other = parse_numbers(text, OTHER_MARK[decimal])
        if (
            other.is_text.sum() < parsed.is_text.sum()
            and not (other.is_text & ~parsed.is_text).any()
        ):
            parsed, decimal = other, OTHER_MARK[decimal]
    if _holds_codes(sample, parsed.values):
        return Draft(name, None, text, decimal)
    return Draft(name, parsed, text if parsed.is_text.any() else None, decimal)


def _holds_codes(sample: pa.Array, values: Floats) -> bool:
    """Whether these are digits that a float would change: "007", or an 18-digit id."""
    if not len(sample) or not (values[0].is_integer() or np.isnan(values[0])):
        return False
    if not pc.all(pc.ascii_is_decimal(sample)).as_py():
        return False
    lengths = pc.binary_length(sample)
    padded = pc.and_(pc.starts_with(sample, "0"), pc.greater(lengths, 1))
    return bool(pc.any(padded).as_py() or np.fmax.reduce(values) > 2**53)


def _finish(
    columns: list[Draft], keep: Booleans, lines: Integers, unit: str, contents: Contents
) -> pd.DataFrame:
    """The frame of the kept rows; adds to `contents` what the user should know of its columns."""
    rows = slice(None) if keep.all() else keep
    data: dict[str, Floats | pd.Series] = {}
    changes: dict[str, list[str]] = {}
    while columns:
        column = columns.pop(0)
        name, parsed = column.name, column.parsed
        strays = np.flatnonzero(parsed.is_text & keep) if parsed else np.empty(0)
        if column.text is not None and (parsed is None or len(strays)):
            data[name] = as_text(column.text.filter(keep))
            if len(strays):
                cell = quoted(column.text[int(strays[0])].as_py())
                more = f", nor are {counted(len(strays) - 1, 'more cell')}" * (len(strays) > 1)
                reason = f"{cell} in {unit} {lines[strays[0]]} is not a number{more}"
                role: Role = (
                    "label" if 10 * pc.count_distinct(column.text).as_py() <= len(keep) else "other"
                )
                contents.known[name] = Column(name, role, reason, numeric=False)
        elif parsed is not None:
            values = data[name] = parsed.values[rows]
            found = []
            if parsed.respelled:
                found.append(
                    "Read numbers written with thousands marks or signs such as −, % and $"
                )
            if column.decimal != (contents.reading.decimal or "."):
                found.append(f"Read a decimal {MARK_NAMES[column.decimal]}")
            if (sentinel := _sentinel(values)) is not None:
                values[values == sentinel] = np.nan
                found.append(f"Took {sentinel:g} for a missing value")
            for change in found:
                changes.setdefault(change, []).append(quoted(name))
    contents.remarks += [f"{change} in {listed(names)}." for change, names in changes.items()]
    return pd.DataFrame(data, copy=False)


def _sentinel(values: Floats) -> float | None:
    """A code such as -999 that lies far below every other value of its column."""
    lowest = np.fmin.reduce(values, initial=0.0)
    if lowest not in _SENTINELS:
        return None
    rest = values[values > lowest]
    far = len(rest) > 5 and rest.min() > lowest / 10 and rest.max() > rest.min()
    return float(lowest) if far else None


def as_text(cells: pa.Array | pa.ChunkedArray) -> pd.Series:
    """A column of trimmed text, in which only an empty cell is missing."""
    cells = pc.utf8_trim_whitespace(cells)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        # macOS stores an accent apart from its letter, which would split a class in two.
        cells = pc.utf8_normalize(cells, "NFC")
    return pd.Series(pc.if_else(pc.equal(cells, ""), None, cells), dtype="str")


def type_text(name: str, cells: pa.Array, contents: Contents) -> pd.Series:
    """One column of text from a typed file, as numbers if that is what it holds."""
    column = _type_column(name, pa.chunked_array([cells]), ".", guessed_mark=True)
    keep, rows = np.ones(len(cells), dtype=bool), np.arange(1, len(cells) + 1)
    series = _finish([column], keep, rows, "row", contents)[name]
    if series.dtype == np.float64:
        contents.remarks.append(f"Read the text in {quoted(name)} as numbers.")
    return series
