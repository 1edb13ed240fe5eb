"""Excel workbooks. A sheet's cells go through the same steps as the cells of a text file.

openpyxl and xlrd give a row at a time. Faster libraries hold a sheet as a full rectangle, so that
one stray cell in a far corner takes gigabytes.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import openpyxl
import xlrd

from manifold_core.data import limits
from manifold_core.data.readers.cells import CellGrid, type_cells
from manifold_core.data.readers.contents import Contents, remark_on_part
from manifold_core.data.readers.layout import SAMPLE_ROWS, Layout, LeadingRows
from manifold_core.data.readers.numerals import guess_decimal
from manifold_core.data.table import Part, Reading, TableError

# A name, whether it is shown, rows, and the first row, last row and first column of each merge.
Sheet = tuple[str, bool, Iterable[Sequence], list[tuple[int, int, int]]]

_STRICT = re.compile(rb'="http://purl\.oclc\.org/ooxml/(\w+)/')
_TRANSITIONAL = rb'="http://schemas.openxmlformats.org/\1/2006/'


def read_workbook(file: BinaryIO, options: Reading) -> Contents:
    """Read the chosen sheet, or else the first visible one that holds a table of numbers."""
    data, parts, best = file.read(), [], None
    for name, visible, cells, merges in (_xlsx if data[:2] == b"PK" else _xls)(data):
        if other := _filled_rows(cells, merges):
            parts.append(Part(name, len(other), len(next(iter(other.values())))))
            merit = name == options.part, *_merit(list(other.values())), visible
            if best is None or merit > best:
                chosen, sheet, best = name, other, merit
    if best is None:
        raise TableError("The workbook is empty.")
    remarks = remark_on_part(parts, options.part or chosen, "sheet")

    # A run of empty rows far down counts as one.
    top = range(1, min(max(sheet), SAMPLE_ROWS + (options.skip_rows or 0)))
    lines = sorted({*top, *sheet, *(line - 1 or 1 for line in sheet)})
    rows = [sheet.get(line) or [""] * len(sheet[lines[-1]]) for line in lines]
    first = rows[: lines.index(min(sheet)) + len(top) + 1]
    layout = Layout(_as_text(first, "."), options)
    typed_in = [cell for cell in layout.in_numeric_columns(first) if isinstance(cell, str)]
    decimal, doubts = guess_decimal(typed_in, ",", options.decimal)
    grid, step = CellGrid(layout.width, len(rows), "row"), 1 + limits.BLOCK_CELLS // layout.width
    for start in range(layout.start, len(rows), step):
        grid.add_rows(_as_text(rows[start : start + step], decimal), lines[start : start + step])
    contents = type_cells(grid, layout.names, decimal, guessed=options.decimal is None)
    contents.remarks[:0] = [*remarks, *doubts, *layout.remarks]
    contents.reading = replace(layout.reading, part=chosen, parts=tuple(parts), decimal=decimal)
    return contents


def _merit(rows: list[list]) -> tuple[int, bool]:
    """How many columns of numbers a sheet has, up to two, and whether it has many rows."""
    sample = LeadingRows(_as_text(rows[:50], "."))
    counts = sum((~np.isnan(sample.values[i]) for i in sample.body), np.zeros(sample.width))
    return min(2, int((counts > 1).sum())), len(sample.body) >= 10


def _as_text(rows: list[list], decimal: str) -> list[list[str]]:
    """Cells as text from which the same numbers are read back, to the last digit."""

    def text(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal)
        return cell.strip() if isinstance(cell, str) else str(cell).removesuffix(" 00:00:00")

    return [list(map(text, row)) for row in rows]


def _transitional(data: bytes) -> BinaryIO:
    """A workbook in the usual namespaces, as openpyxl finds no sheet in Strict Open XML."""
    source, renamed = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    books = [name for name in source.namelist() if name.endswith("workbook.xml")]
    if not any(_STRICT.search(source.read(name)) for name in books):
        return io.BytesIO(data)
    with zipfile.ZipFile(renamed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name in set(source.namelist()):
            target.writestr(name, _STRICT.sub(_TRANSITIONAL, source.read(name)))
    return renamed


def _xlsx(data: bytes) -> Iterator[Sheet]:
    for sheet in openpyxl.load_workbook(_transitional(data), read_only=True, data_only=True):
        # Declared sizes are often wrong, and merges are not offered when rows are streamed.
        sheet.reset_dimensions()
        ranges = re.findall(rb"mergeCell ref=.(\w+:\w+)", sheet._get_source().read())
        bounds = (openpyxl.utils.range_boundaries(cells.decode()) for cells in ranges)
        merges = [(top, bottom, left - 1) for left, top, _, bottom in bounds]
        yield sheet.title, sheet.sheet_state == "visible", sheet.values, merges


def _xls(data: bytes) -> Iterator[Sheet]:
    settings = dict.fromkeys(["on_demand", "ragged_rows", "formatting_info"], True)
    book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), **settings)

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_958_466:  # the year 10000
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        others = {xlrd.XL_CELL_ERROR: "#N/A", xlrd.XL_CELL_BOOLEAN: bool(cell.value)}
        return others.get(cell.ctype, cell.value)

    for sheet in book:
        merges = [(top + 1, bottom, left) for top, bottom, left, _ in sheet.merged_cells]
        yield sheet.name, not sheet.visibility, (list(map(value, row)) for row in sheet), merges
        book.unload_sheet(sheet.name)


def _filled_rows(rows: Iterable[Sequence], merges: list[tuple[int, int, int]]) -> dict[int, list]:
    """The rows and columns that hold anything, with a merged cell in each row that it spans."""
    filled, columns, size = {}, set(), 0
    for line, row in enumerate(rows, start=1):
        if line > limits.MAX_ROWS:
            limits.check_shape(line, 1, partial=True)
        if row and (used := [j for j, cell in enumerate(row) if cell is not None and cell != ""]):
            filled[line] = list(row[: used[-1] + 1])
            columns.update(used)
            # One long text may stand for every cell.
            size += 10 * used[-1] + sum(len(cell) for cell in row if isinstance(cell, str))
            limits.check_unpacked(size)
    limits.check_shape(len(filled), len(order := sorted(columns)))
    for line, row in filled.items():
        filled[line] = ["" if j >= len(row) or row[j] is None else row[j] for j in order]
    for top, bottom, column in merges:
        if top in filled and column in columns:
            for line in filter(filled.__contains__, range(top, bottom + 1)):
                filled[line][order.index(column)] = filled[top][order.index(column)]
    return filled
