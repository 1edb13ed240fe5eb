"""Excel workbooks. A sheet's cells go through the same steps as the cells of a text file."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
import xlrd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from manifold_core.data import limits
from manifold_core.data.readers.cells import Grid, type_cells
from manifold_core.data.readers.contents import Contents, remark_on_part
from manifold_core.data.readers.layout import Sample, find_layout
from manifold_core.data.readers.numerals import guess_decimal
from manifold_core.data.table import Part, Reading, TableError

_SAMPLE_ROWS, _SAMPLE_CELLS, _BLOCK_CELLS = 300, 20_000, 500_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)(\d+)["'][^>]*(?<!/)>""")
_SHARED_CELL = re.compile(rb"""\bt=["']s["'][^>]*><(?:\w+:)?v>(\d{1,9})<""")

Merges = Iterable[tuple[int, int, int]]  # the first row, the last row and the first column


class _Sheet:
    """Rows of one length, which can be gone through once, with their numbers in the sheet."""

    def __init__(self, part: Part, visible: bool, rows: Iterator[list], lines: Sequence[int]):
        self.part, self.visible, self.lines = part, visible, lines
        self.first = list(islice(rows, max(len(lines) - part.rows, 0)))
        self.first += islice(rows, min(_SAMPLE_ROWS, 30 + _SAMPLE_CELLS // part.columns))
        self.rest = rows

    def merit(self) -> tuple[int, bool, bool]:
        """How many columns of numbers it has, up to two, whether it has many rows, and is shown."""
        sample = Sample([[_as_text(cell, ".") for cell in row] for row in self.first])
        counts = sum((~np.isnan(sample.values[i]) for i in sample.body), np.zeros(sample.width))
        return min(2, int((counts > 1).sum())), len(sample.body) >= 10, self.visible


def read_workbook(file: BinaryIO, options: Reading) -> Contents:
    """Read the chosen sheet, or else the first visible one that holds a table of numbers."""
    data = file.read()
    sheets = _xls_sheets if data[:2] != b"PK" else _xlsx_sheets if _is_dense(data) else _far_sheets
    parts, sheet, best = [], None, None
    for other in filter(None, sheets(data)):
        parts.append(other.part)
        merit = (other.part.name == options.part, *other.merit())
        if best is None or merit > best:
            sheet, best = other, merit
    if sheet is None:
        raise TableError("The workbook is empty.")
    remarks = remark_on_part(parts, options.part or sheet.part.name, "sheet")

    first = sheet.first + list(islice(sheet.rest, options.skip_rows or 0))
    layout = find_layout([[_as_text(cell, ".") for cell in row] for row in first], options)
    typed_in = [cell for cell in layout.numbers(first) if isinstance(cell, str)]
    decimal, doubts = (options.decimal, []) if options.decimal else guess_decimal(typed_in, ",")
    lines, rows = sheet.lines[layout.start :], chain(first[layout.start :], sheet.rest)
    grid = Grid(layout.width, len(lines), "row")
    while block := list(islice(rows, 1 + _BLOCK_CELLS // layout.width)):
        texts = [[_as_text(cell, decimal) for cell in row] for row in block]
        grid.add_rows(texts, lines[grid.rows : grid.rows + len(block)])
    contents = type_cells(grid, layout.names, decimal, guessed=options.decimal is None)
    contents.remarks[:0] = [*remarks, *doubts, *layout.remarks]
    contents.reading = replace(
        layout.reading, part=sheet.part.name, parts=tuple(parts), decimal=decimal
    )
    return contents


def _as_text(cell: object, decimal: str) -> str:
    """A cell as text from which the same number is read back, to the last digit."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, str | int | datetime.date | datetime.time | datetime.timedelta):
        return str(cell).strip()
    return "#N/A"


def _xlsx_sheets(data: bytes) -> Iterator[_Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for entry in book.sheets_metadata:
        if entry.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(entry.name, load_merged_cells=True)
            if sheet.start and sheet.end:
                merges = [(a[0], b[0], a[1] - sheet.start[1]) for a, b in sheet.merged_cell_ranges]
                rows = _filled_down(sheet.iter_rows(preserve_errors=True), merges)
                part, lines = (
                    Part(entry.name, sheet.height, sheet.width),
                    range(1, sheet.end[0] + 2),
                )
                yield _Sheet(part, entry.visible == SheetVisibleEnum.Visible, rows, lines)


def _far_sheets(data: bytes) -> Iterator[_Sheet | None]:
    """An xlsx file with a cell far from the rest. openpyxl is slow, but streams the rows."""
    import openpyxl

    for sheet in openpyxl.load_workbook(
        io.BytesIO(data), read_only=True, data_only=True
    ).worksheets:
        sheet.reset_dimensions()
        yield _compact(sheet.title, sheet.sheet_state == "visible", sheet.values)


def _xls_sheets(data: bytes) -> Iterator[_Sheet | None]:
    """calamine would load every sheet of an xls file at once, each as a full rectangle."""
    settings = dict.fromkeys(["on_demand", "ragged_rows", "formatting_info"], True)
    book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), **settings)

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_958_466:
            return str(xlrd.xldate_as_datetime(cell.value, book.datemode)).removesuffix(" 00:00:00")
        others = {xlrd.XL_CELL_ERROR: "#N/A", xlrd.XL_CELL_BOOLEAN: bool(cell.value)}
        return others.get(cell.ctype, cell.value)

    for sheet in book:
        merges = [(top, bottom - 1, left) for top, bottom, left, _ in sheet.merged_cells]
        rows = _filled_down((list(map(value, row)) for row in sheet.get_rows()), merges)
        yield _compact(sheet.name, not sheet.visibility, rows)
        book.unload_sheet(sheet.name)


def _filled_down(rows: Iterable[list], merges: Merges) -> Iterator[list]:
    """The rows, with a merged cell's value in each row that it spans."""
    waiting, spans = sorted(merges, reverse=True), dict[int, tuple[int, object]]()
    for index, row in enumerate(rows):
        while waiting and waiting[-1][0] <= index:
            _, last, column = waiting.pop()
            if 0 <= column < len(row):
                spans[column] = last, row[column]
        for column, (last, value) in spans.items():
            if index <= last and column < len(row):
                row[column] = value
        yield row


def _compact(name: str, visible: bool, rows: Iterable[Sequence]) -> _Sheet | None:
    """A sheet without its empty columns, and with each far run of empty rows cut to one."""
    filled, size = {}, 0
    for line, row in enumerate(rows, start=1):
        if row and (cells := {j: cell for j, cell in enumerate(row) if cell not in (None, "")}):
            filled[line] = cells
            size += 10 * len(row) + sum(len(cell) for cell in cells.values() if type(cell) is str)
            limits.check_unpacked(size)
    if not filled:
        return None
    columns = sorted(set().union(*filled.values()))
    lines = sorted(
        {*range(1, min(max(filled), _SAMPLE_ROWS)), *filled, *(n - 1 or 1 for n in filled)}
    )
    part = Part(name, len(lines) - lines.index(min(filled)), len(columns))
    limits.check_shape(part.rows, part.columns)
    table = ([filled.get(line, {}).get(j, "") for j in columns] for line in lines)
    return _Sheet(part, visible, table, lines)


def _is_dense(data: bytes) -> bool:
    """Whether calamine may load an xlsx file. Refuses one that is past a limit.

    It holds a sheet as a full rectangle with a copy of the text in each cell, so one cell in a far
    corner, or one long text used everywhere, would fill the memory.
    """
    archive, string_sizes = zipfile.ZipFile(io.BytesIO(data)), np.zeros(1)
    for member in archive.namelist():
        if member.lower().endswith("sharedstrings.xml"):
            ends = (match.end() for match in re.finditer(rb"</(\w+:)?si>", archive.read(member)))
            string_sizes = np.append(np.diff(np.fromiter(ends, np.int64), prepend=0), 0)
    for member in archive.namelist():
        stream, piece = archive.open(member), b""
        rows = columns = count = text_size = 0
        # The pieces overlap, so that none cuts a cell's address in two.
        while member.lower().endswith(".xml") and (more := stream.read(1 << 22)):
            if found := _FILLED_CELL.findall(piece := piece[-256:] + more):
                letters, numbers = map(set, zip(*found, strict=True))
                rows, count = max(rows, *map(int, numbers)), count + len(found)
                columns = max(columns, *map(_column_number, letters))
                used = np.array(_SHARED_CELL.findall(piece), dtype=np.int64)
                text_size += int(string_sizes.take(used, mode="clip").sum())
                limits.check_unpacked(text_size)
        if rows * columns > 100_000 + 10 * count:
            return False
        limits.check_shape(rows, columns)
    return True


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
