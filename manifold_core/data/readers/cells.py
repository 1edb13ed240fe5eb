"""Turns the cells below a header into typed columns, without the rows that are not data."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from manifold_core.arrays import Booleans, Floats
from manifold_core.data import limits
from manifold_core.data.readers import numerals
from manifold_core.data.readers.clutter import Draft, rows_of_data
from manifold_core.data.readers.contents import Contents, counted, quoted, quoted_list, unique_names
from manifold_core.data.readers.numerals import Parsed, matching, parse_numbers
from manifold_core.data.table import Column, Role, TableError

_SAMPLE_CELLS = 200
_SENTINELS = (-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -99999.0)


class CellGrid:
    """Collects cells, a block of rows at a time. `unit` is "line" or "row", for messages.

    `values` has a row for each column and later becomes the table itself, so a large file's
    numbers exist once. `texts[j]` maps the first row of a block to column j's text in it.
    """

    def __init__(self, width: int, max_rows: int, unit: str) -> None:
        limits.check_shape(max_rows, width)
        self.width, self.rows, self.unit = width, 0, unit
        self.values = np.empty((width, max_rows))
        self.texts: list[dict[int, pa.Array]] = [{} for _ in range(width)]
        self.lines = np.empty(max_rows, dtype=np.int64)
        self.filled = np.empty(max_rows, dtype=np.int16)

    def add(self, batch: pa.RecordBatch, lines: ArrayLike, numeric: Sequence[int] = ()) -> None:
        """Add rows, with their numbers in the file. The columns not in `numeric` are text."""
        rows = slice(self.rows, self.rows + len(batch))
        self.lines[rows], self.filled[rows] = lines, len(numeric)
        if numeric:
            block = batch.select(numeric).to_tensor(null_to_nan=True, row_major=False)
            self.values[numeric, rows] = block.to_numpy().T
        for position in set(range(self.width)).difference(numeric):
            cells = batch.column(position)
            # A null stands for a cell that is there but has no certain place.
            self.filled[rows] += np.asarray(pc.binary_length(cells)) != 0
            self.texts[position][self.rows] = pc.fill_null(cells, "")
        self.rows = rows.stop

    def add_rows(self, rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> None:
        columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
        self.add(pa.record_batch(columns, names=[""] * self.width), lines)

    def draft(self, position: int, name: str, marks: str) -> Draft:
        """Parse a column's text, under a second decimal mark if that reads more of it."""
        values, blocks = self.values[position, : self.rows], self.texts[position]
        if not blocks:
            return Draft(name, Parsed(values, np.broadcast_to(False, self.rows)), None)
        chunks, row = [], 0
        for start, cells in blocks.items():
            chunks += [pa.nulls(start - row, pa.string()), pc.utf8_trim_whitespace(cells)]
            row = start + len(cells)
        blocks.clear()
        text = pa.chunked_array([*chunks, pa.nulls(self.rows - row, pa.string())])
        if not text.null_count and not _is_numeric(text, marks):
            return Draft(name, None, text)
        parsed, mark = parse_numbers(text.drop_null(), marks[0]), marks[0]
        if len(marks) > 1 and not text.null_count and parsed.is_text.any():
            other = parse_numbers(text, marks[1])
            if other.is_text.sum() < parsed.is_text.sum() and parsed.is_text[other.is_text].all():
                parsed, mark = other, marks[1]
        written, is_text = np.asarray(text.is_valid()), np.zeros(self.rows, dtype=bool)
        values[written], is_text[written] = parsed.values, parsed.is_text
        padded = bool(matching(text[:_SAMPLE_CELLS], numerals.PADDED).any())
        text = text if padded or is_text.any() else None
        return Draft(name, Parsed(values, is_text, parsed.respelled), text, mark != marks[0])


def type_cells(grid: CellGrid, names: Sequence[str], decimal: str, guessed: bool) -> Contents:
    """Type each column, using up the grid."""
    if not grid.rows:
        raise TableError("The file has column names but no rows of data.")
    marks = decimal + numerals.OTHER_MARK[decimal] * guessed
    columns = [grid.draft(j, name, marks) for j, name in enumerate(unique_names(names))]
    keep, remarks = rows_of_data(columns, grid.filled[: grid.rows], grid.lines, grid.unit)
    columns = [c for c, name in zip(columns, names, strict=True) if name or not c.is_blank(keep)]
    contents = _finish(grid, columns, keep)
    contents.remarks[:0] = remarks
    # Unnamed row names, or codes that are alone in being padded with zeros, lead their rows.
    first, width = unique_names(names[:1])[0], contents.frame.shape[1]
    is_code = list(contents.padded) == [first] and width > 2
    if first in contents.frame and (is_code or (not names[0] and any(names[1:2]))):
        numeric = contents.frame[first].dtype == np.float64
        if (numeric and not is_code) or contents.frame[first].dropna().is_unique:
            contents.known[first] = Column(first, "id", "row names", numeric)
    return contents


def type_text(name: str, cells: pa.Array, contents: Contents) -> pd.Series:
    """One column of text from a typed file, as numbers if that is what it holds."""
    grid = CellGrid(1, len(cells), "row")
    grid.add(pa.record_batch({name: cells}), range(1, len(cells) + 1))
    typed = _finish(grid, [grid.draft(0, name, ".,")], np.ones(len(cells), dtype=bool))
    column = typed.padded.get(name, typed.frame[name])
    contents.known |= typed.known
    contents.remarks += typed.remarks
    if column.dtype == np.float64 and column.count():
        contents.remarks.append(f"Read the text in {quoted(name)} as numbers.")
    return column


def trimmed_text(cells: pa.Array | pa.ChunkedArray) -> pd.Series:
    """A column of trimmed text, in which only an empty cell is missing."""
    text = pd.Series(cells, dtype="str").str.strip().replace("", np.nan)
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return text
    return text.map(_one_spelling, na_action="ignore")


def _one_spelling(cell: str) -> str:
    """An accent stored apart from its letter, or a no-break space, would split a class in two."""
    # Arrow's own normalisation, which pandas may call, does not compose them in some releases.
    return unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")


def _is_numeric(text: pa.ChunkedArray, marks: str) -> bool:
    """Whether most of the filled cells are numbers that a float can hold, judged from a few."""
    present = text.filter(pc.not_equal(text, ""))
    sample = present.take(np.arange(0, len(present), len(present) // _SAMPLE_CELLS + 1))
    if matching(sample, numerals.LONG).any() and matching(sample, r"^\d+$").mean() > 0.5:
        return False
    trials = (parse_numbers(sample, mark) for mark in marks)
    return any(trial.is_text.sum() <= trial.is_number.sum() for trial in trials)


def _finish(grid: CellGrid, columns: list[Draft], keep: Booleans) -> Contents:
    """The frame of the kept rows, with what the user should know of its columns."""
    count = int(keep.sum())
    numeric: list[str] = []
    texts: dict[int, pd.Series] = {}
    known, padded, changes = {}, {}, defaultdict(list)
    for position, column in enumerate(columns):
        name, parsed, text = column.name, column.parsed, column.text
        if parsed is None:
            texts[position] = trimmed_text(pc.filter(text, keep))
        elif len(strays := np.flatnonzero(parsed.is_text & keep)):
            numbers = pa.array(parsed.values, from_pandas=True).cast(pa.string())
            texts[position] = trimmed_text(pc.coalesce(text, numbers).filter(keep))
            place = f"{quoted(column.word(strays[0]))} in {grid.unit} {grid.lines[strays[0]]}"
            more = f", like {counted(len(strays) - 1, 'more cell')}" * (len(strays) > 1)
            role: Role = "label" if 10 * texts[position].nunique() <= count else "other"
            known[name] = Column(name, role, f"{place} is not a number{more}", numeric=False)
        else:
            values = grid.values[len(numeric), :count]
            values[:] = parsed.values[keep]
            numeric.append(name)
            if text is not None and not text.null_count and matching(text, numerals.PADDED).any():
                padded[name] = trimmed_text(text.filter(keep)).where(~np.isnan(values))
            if parsed.respelled:
                changes["Read thousands marks or signs such as −, % and $"].append(name)
            if column.has_other_mark:
                changes["Read the other decimal mark"].append(name)
            if (sentinel := _sentinel(values)) is not None:
                values[values == sentinel] = np.nan
                changes[f"Took {sentinel:g} for a missing value"].append(name)

    frame = pd.DataFrame(grid.values[: len(numeric), :count].T, columns=numeric, copy=False)
    for position, series in texts.items():
        frame.insert(position, columns[position].name, series)
    remarks = [f"{change} in {quoted_list(names)}." for change, names in changes.items()]
    return Contents(frame, remarks=remarks, known=known, padded=padded)


def _sentinel(values: Floats) -> float | None:
    """A code such as -999 that lies far below every other value of its column."""
    lowest = np.fmin.reduce(values, initial=0.0)
    if lowest not in _SENTINELS:
        return None
    rest = values[values > lowest]
    far = len(rest) > 5 and rest.min() > lowest / 10 and rest.max() > rest.min()
    return float(lowest) if far else None
