"""Turns the cells below a header into typed columns, without the rows that are not data."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from manifold_core.arrays import Booleans, Floats
from manifold_core.data.readers.clutter import Draft, rows_that_are_not_data, words_in_row
from manifold_core.data.readers.contents import Contents, counted, quoted, unique_names
from manifold_core.data.readers.grid import Grid
from manifold_core.data.readers.numerals import (
    MARK_NAMES,
    OTHER_MARK,
    Parsed,
    are_codes,
    parse_numbers,
    parse_plain,
)
from manifold_core.data.table import Column, Reading, Role, TableError, listed

_SAMPLE_CELLS = 200
_SENTINELS = (-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -99999.0)


def type_cells(
    grid: Grid, names: Sequence[str] | None, reading: Reading, unit: str, guessed_mark: bool
) -> Contents:
    """Type each column, using up the grid. `unit` is "line" or "row", for messages."""
    if not grid.rows:
        raise TableError("The file has column names but no rows of data.")
    given = list(names or [""] * grid.width)
    marks = [reading.decimal or "."]
    marks += [OTHER_MARK[marks[0]]] * guessed_mark
    columns = [
        _draft(grid, position, name, marks)
        for position, name in enumerate(unique_names(given))
        if given[position] or not _is_blank(grid, position)
    ]

    remarks = []
    keep = np.ones(grid.rows, dtype=bool)
    for kind, found in rows_that_are_not_data(columns, grid.filled[: grid.rows]):
        rows = np.flatnonzero(found & keep)
        keep[rows] = False
        if len(rows):
            words = words_in_row(columns, rows[0])
            where = listed([str(line) for line in grid.lines[rows[:5]]], total=len(rows))
            remarks.append(
                f"Left out {counted(len(rows), 'row')} {kind} ({unit}{'s' * (len(rows) > 1)} "
                f"{where}){': ' + quoted(' '.join(words)) if words else ''}."
            )
    contents = _finish(grid, columns, keep, unit, reading)
    contents.remarks[:0] = remarks
    if names and not given[0] and all(given[1:2]) and "column 1" in contents.frame:
        numeric = contents.frame["column 1"].dtype == np.float64
        if numeric or contents.frame["column 1"].is_unique:
            contents.known["column 1"] = Column("column 1", "id", "unnamed row names", numeric)
    return contents


def type_text(name: str, cells: pa.Array, contents: Contents) -> pd.Series:
    """One column of text from a typed file, as numbers if that is what it holds."""
    grid = Grid(1, len(cells))
    grid.add_batch(pa.record_batch({name: pc.fill_null(cells, "")}), range(1, len(cells) + 1))
    column = _draft(grid, 0, name, [".", ","])
    typed = _finish(grid, [column], np.ones(len(cells), dtype=bool), "row", Reading())
    contents.known |= typed.known
    contents.remarks += typed.remarks
    if column.parsed and not typed.known and not np.isnan(column.parsed.values).all():
        contents.remarks.append(f"Read the text in {quoted(name)} as numbers.")
    return typed.frame[name]


def as_text(cells: pa.Array | pa.ChunkedArray) -> pd.Series:
    """A column of trimmed text, in which only an empty cell is missing."""
    cells = pc.utf8_trim_whitespace(cells)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        # macOS stores an accent apart from its letter, which would split a class in two.
        cells = pc.utf8_normalize(cells, "NFC")
    return pd.Series(pc.if_else(pc.equal(cells, ""), None, cells), dtype="str")


def _is_blank(grid: Grid, position: int) -> bool:
    if not grid.texts[position]:
        return False
    text = grid.text(position)
    return not text.null_count and not pc.max(pc.binary_length(text)).as_py()


def _draft(grid: Grid, position: int, name: str, marks: list[str]) -> Draft:
    """Parse the cells that are still text. A second decimal mark is tried where the first fails."""
    values, blocks = grid.values[position, : grid.rows], grid.texts[position]
    if not blocks:
        return Draft(name, Parsed(values, np.broadcast_to(False, grid.rows)), None, marks[0])
    text = grid.text(position)
    if not text.null_count and not _is_numeric(text, marks):
        return Draft(name, None, text, marks[0])

    def parse(mark: str) -> Parsed:
        is_text, respelled = np.zeros(grid.rows, dtype=bool), False
        for start, cells in blocks.items():
            rows, parsed = slice(start, start + len(cells)), parse_numbers(cells, mark)
            values[rows], is_text[rows] = parsed.values, parsed.is_text
            respelled |= parsed.respelled
        return Parsed(values, is_text, respelled)

    mark, parsed = marks[0], parse(marks[0])
    if len(marks) > 1 and not text.null_count and parsed.is_text.any():
        other = parse_numbers(text, marks[1]).is_text
        if other.sum() < parsed.is_text.sum() and not (other & ~parsed.is_text).any():
            mark, parsed = marks[1], parse(marks[1])
    blocks.clear()
    return Draft(name, parsed, text if parsed.is_text.any() else None, mark)


def _is_numeric(text: pa.ChunkedArray, marks: list[str]) -> bool:
    """Whether most of the filled cells are numbers, judged from a few."""
    sample = text[:_SAMPLE_CELLS].combine_chunks()
    if are_codes(sample):
        return False
    plain = parse_plain(sample, marks[0])
    if plain is not None and plain.null_count < len(plain):
        return True
    present = text.filter(pc.not_equal(text, ""))
    sample = present.take(np.arange(0, len(present), len(present) // _SAMPLE_CELLS + 1))
    trials = (parse_numbers(sample, mark) for mark in marks)
    return any(trial.is_text.sum() <= trial.is_number.sum() for trial in trials)


def _finish(
    grid: Grid, columns: list[Draft], keep: Booleans, unit: str, reading: Reading
) -> Contents:
    """The frame of the kept rows, with what the user should know of its columns."""
    count = int(keep.sum())
    rows = slice(count) if keep[:count].all() else keep
    numeric: list[str] = []
    texts: dict[int, pd.Series] = {}
    known, changes = {}, defaultdict(list)
    for position, column in enumerate(columns):
        name, parsed, text = column.name, column.parsed, column.text
        if parsed and (text is None or not parsed.is_text[rows].any()):
            values = grid.values[len(numeric), :count]
            values[:] = parsed.values[rows]
            numeric.append(name)
            if parsed.respelled:
                changes["Read thousands marks or signs such as −, % and $"].append(quoted(name))
            if column.decimal != (reading.decimal or "."):
                changes[f"Read a decimal {MARK_NAMES[column.decimal]}"].append(quoted(name))
            if (sentinel := _sentinel(values)) is not None:
                values[values == sentinel] = np.nan
                changes[f"Took {sentinel:g} for a missing value"].append(quoted(name))
        elif parsed and text is not None:
            numbers = pa.array(parsed.values, from_pandas=True).cast(pa.string())
            texts[position] = as_text(pc.coalesce(text, numbers).filter(keep))
            strays = np.flatnonzero(parsed.is_text & keep)
            place = f"{quoted(column.word(strays[0]))} in {unit} {grid.lines[strays[0]]}"
            more = f", like {counted(len(strays) - 1, 'more cell')}" * (len(strays) > 1)
            role: Role = "label" if 10 * texts[position].nunique() <= count else "other"
            known[name] = Column(name, role, f"{place} is not a number{more}", numeric=False)
        elif text is not None:
            texts[position] = as_text(
                text[:count] if isinstance(rows, slice) else text.filter(keep)
            )

    frame = pd.DataFrame(grid.values[: len(numeric), :count].T, columns=numeric, copy=False)
    for position, series in texts.items():
        frame.insert(position, columns[position].name, series)
    remarks = [f"{change} in {listed(names)}." for change, names in changes.items()]
    return Contents(frame, reading, remarks, known)


def _sentinel(values: Floats) -> float | None:
    """A code such as -999 that lies far below every other value of its column."""
    lowest = np.fmin.reduce(values, initial=0.0)
    if lowest not in _SENTINELS:
        return None
    rest = values[values > lowest]
    far = len(rest) > 5 and rest.min() > lowest / 10 and rest.max() > rest.min()
    return float(lowest) if far else None
