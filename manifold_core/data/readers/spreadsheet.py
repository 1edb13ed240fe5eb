"""Excel workbooks. A sheet's cells go through the same steps as the cells of a text file."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from manifold_core.data import limits
from manifold_core.data.readers.cells import type_cells
from manifold_core.data.readers.contents import Contents, Options, find_part, remark_on_part
from manifold_core.data.readers.delimited import remark_on_decimal
from manifold_core.data.readers.grid import Grid
from manifold_core.data.readers.layout import Sample, find_layout
from manifold_core.data.readers.numerals import guess_decimal
from manifold_core.data.table import Part, Reading, TableError

_SAMPLE_CELLS = 20_000
_BLOCK_CELLS = 500_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)(\d+)["'][^>]*(?<!/)>""")
_SHARED_CELL = re.compile(rb"""\bt=["']s["'][^>]*><(?:\w+:)?v>(\d{1,9})<""")
_STRING_END = re.compile(rb"</(?:\w+:)?si>")


def read_workbook(data: bytes, options: Options) -> Contents:
    """Read the chosen sheet, or else the first visible one that holds a table of numbers."""
    if data.startswith(b"PK"):
        _check_extent(zipfile.ZipFile(io.BytesIO(data)))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    parts = []
    chosen, best = None, (-1, False, False)
    for entry in workbook.sheets_metadata:
        if entry.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(entry.name, load_merged_cells=False)
        if not sheet.height:
            continue
        parts.append(Part(entry.name, sheet.height, sheet.width))
        if options.part is None:
            merit = (*_merit(sheet), entry.visible == SheetVisibleEnum.Visible)
            if merit > best:
                chosen, best = sheet, merit
        elif options.part == entry.name:
            chosen = sheet
    if options.part is not None and parts:
        find_part(parts, options.part, "sheet")
    if chosen is None:
        raise TableError("The workbook is empty.")
    return _read_sheet(chosen, tuple(parts), options)


def _merit(sheet: CalamineSheet) -> tuple[int, bool]:
    """How many columns of numbers the sheet has, up to two, and whether it has many rows."""
    sample = Sample(
        [[_as_text(cell, ".") for cell in row] for row in _first_rows(sheet.iter_rows(), sheet)]
    )
    counts = sum((~np.isnan(sample.values[i]) for i in sample.body), np.zeros(sample.width))
    return min(2, int((counts > 1).sum())), len(sample.body) >= 10


def _first_rows(rows: Iterator[list], sheet: CalamineSheet, skipped: int = 0) -> list[list]:
    empty_above = sheet.start[0] if sheet.start else 0
    return list(
        islice(rows, max(skipped, empty_above) + min(300, 30 + _SAMPLE_CELLS // sheet.width))
    )


def _read_sheet(sheet: CalamineSheet, parts: tuple[Part, ...], options: Options) -> Contents:
    rows = sheet.iter_rows(preserve_errors=True)
    first = _first_rows(rows, sheet, options.skip_rows or 0)
    typed_in = [[cell if isinstance(cell, str) else "" for cell in row] for row in first]
    guess, doubtful = guess_decimal(typed_in, usual=".")
    decimal = options.decimal or guess
    sample = [[_as_text(cell, decimal) for cell in row] for row in first]
    layout = find_layout(sample, options, decimal)

    grid = Grid(layout.width, sheet.total_height + 1 - layout.start)
    body = chain(first[layout.start :], rows)
    while block := list(islice(body, 1 + _BLOCK_CELLS // layout.width)):
        line = layout.start + grid.rows + 1
        texts = [[_as_text(cell, decimal) for cell in row] for row in block]
        grid.add_rows(texts, range(line, line + len(block)))
    reading = Reading(
        "Excel",
        part=sheet.name,
        header=layout.names is not None,
        skip_rows=layout.top,
        decimal=decimal,
        parts=parts,
    )
    contents = type_cells(grid, layout.names, reading, "row", options.decimal is None)
    contents.remarks[:0] = [
        *remark_on_part(parts, sheet.name, "sheet"),
        *remark_on_decimal(None if options.decimal else doubtful, decimal),
        *layout.remarks,
    ]
    return contents


def _as_text(cell: object, decimal: str) -> str:
    """A cell as text from which the same number is read back, to the last digit."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, str | int | datetime.date | datetime.time | datetime.timedelta):
        return str(cell)
    return "#N/A"


def _check_extent(archive: zipfile.ZipFile) -> None:
    """Refuse a small file that would fill the memory, before the workbook is opened.

    A sheet is loaded as a full rectangle with a copy of the text in each cell, so one cell in a far
    corner, or one long text used everywhere, is enough.
    """
    string_sizes = np.zeros(1)
    for member in archive.namelist():
        if member.lower().endswith("sharedstrings.xml"):
            ends = (match.end() for match in _STRING_END.finditer(archive.read(member)))
            string_sizes = np.append(np.diff(np.fromiter(ends, np.int64), prepend=0), 0)
    for member in archive.namelist():
        rows = columns = text_size = 0
        for piece in _pieces(archive, member) if member.lower().endswith(".xml") else ():
            if found := _FILLED_CELL.findall(piece):
                letters, numbers = map(set, zip(*found, strict=True))
                rows = max(rows, *map(int, numbers))
                columns = max(columns, *map(_column_number, letters))
                limits.check_shape(rows, columns, partial=True)
                used = np.array(_SHARED_CELL.findall(piece), dtype=np.int64)
                text_size += int(string_sizes.take(used, mode="clip").sum())
                limits.check_unpacked(text_size)


def _pieces(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """The member in pieces that overlap, so that none cuts a cell's address in two."""
    with archive.open(member) as stream:
        overlap = b""
        while piece := stream.read(1 << 22):
            yield overlap + piece
            overlap = piece[-256:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
