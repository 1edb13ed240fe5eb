"""Splits lines into cells: Arrow takes each regular block, and the csv module the odd ones."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from manifold_core.data import limits
from manifold_core.data.readers.cells import Grid
from manifold_core.data.readers.contents import counted, places, quoted
from manifold_core.data.readers.layout import COMMENT
from manifold_core.data.readers.numerals import USUAL_MISSING
from manifold_core.data.table import TableError

_BLOCK_CHARACTERS = 1 << 21
_MAX_LINE_LENGTH = 100 * limits.MAX_COLUMNS
_MAX_QUOTED_LINES = 100
_NUMBER = re.compile(r"\s*[-+.,]*\d[-+.,\deE]*\s*$")
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?=\s|$)|([^ \t\n]+)')


def split_lines(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the index of its first line; a quoted cell may run over several."""
    if delimiter == " ":
        for index, found in enumerate(map(_SPACED_CELL.findall, lines)):
            yield index, [bare or cell.replace('""', '"') for cell, bare in found]
        return
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    for row in reader:
        spanned = lines[start : reader.line_num]
        counts = [line.count(delimiter) for line in spanned] if len(spanned) > 1 else [0]
        if len(counts) > _MAX_QUOTED_LINES or 0 < counts[0] == counts[1] == counts[-1]:
            # A stray quotation mark must not swallow the rows that follow it.
            yield from enumerate((line.rstrip("\n").split(delimiter) for line in spanned), start)
        else:
            yield start, row
        start = reader.line_num


def read_line(text: TextIO) -> str:
    line = text.readline(_MAX_LINE_LENGTH)
    if len(line) == _MAX_LINE_LENGTH:
        raise limits.LimitError(f"A line is longer than the limit of {len(line):,} characters.")
    return line


def split_text(
    text: TextIO, skipped: int, width: int, delimiter: str, decimal: str, numeric: list[int]
) -> tuple[Grid, list[str]]:
    """The cells below the first lines, and remarks on the lines that do not fit.

    The `numeric` columns are read straight as numbers in every block that allows it.
    """
    total = sum(block.count("\n") + (block[-1] != "\n") for block in _blocks(text, skipped, width))
    grid, line = Grid(width, total, "line"), skipped + 1
    ragged: list[int] = []
    example, unplaced = "", 0
    for block in _blocks(text, skipped, width):
        body = block.rstrip("\n")
        lines = np.arange(line, line + body.count("\n") + 1)
        line += block.count("\n")
        for typed in (numeric, []):
            batch = _parse(body, width, delimiter, decimal, typed)
            if batch is not None and len(batch) == len(lines):
                grid.add(batch, lines, typed)
                break
        else:
            rows = split_lines(io.StringIO(body).readlines(), delimiter)
            # Short lines are padded to the table's width, so a few at a time saves memory.
            while some := list(islice(rows, 1 + limits.BLOCK_CELLS // width)):
                cells = [_fit(row, width, delimiter) for _, row in some]
                grid.add_rows(cells, [lines[index] for index, _ in some])
                odd = [pair for pair, row in zip(some, cells, strict=True) if row[-1] is None]
                ragged += [lines[index] for index, _ in odd]
                unplaced += sum(row[1:2] == [None] for row in cells)
                example = example or (quoted(delimiter.join(odd[0][1])) if odd else "")
    fault = f"not have {counted(width, 'cell')} ({places(ragged, 'line')}): {example}."
    if unplaced > max(grid.rows / 2, 5):
        raise TableError(f"Most lines do {fault} Check the delimiter.")
    remark = f"Took values as missing in {counted(len(ragged), 'line')} that did {fault}"
    return grid, [remark] * bool(ragged)


def _blocks(text: TextIO, skipped: int, width: int) -> Iterator[str]:
    """Whole lines, a few megabytes at a time, with no quoted cell cut in two."""
    text.seek(0)
    for _ in range(skipped):
        read_line(text)
    while block := text.read(max(_BLOCK_CHARACTERS, 1024 * width)) + read_line(text):
        quotes, rest = '"' in block and block.count('"'), list[str]()
        while quotes % 2 and len(rest) < _MAX_QUOTED_LINES:
            rest.append(read_line(text))
            quotes += rest[-1].count('"')
        yield block + "".join(rest)


def _parse(
    body: str, width: int, delimiter: str, decimal: str, numeric: list[int]
) -> pa.RecordBatch | None:
    """The block as Arrow reads it, or None if it needs more care."""
    if delimiter != " " and '"' in body and f'{delimiter} "' in body:
        return None
    data = body.encode()
    if delimiter == " ":
        data = b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
    names = [str(position) for position in range(width)]
    types = dict.fromkeys(names, pa.string()) | dict.fromkeys(map(str, numeric), pa.float64())
    reading = ReadOptions(use_threads=False, column_names=names, block_size=2**30)
    parsing = ParseOptions(delimiter=delimiter, ignore_empty_lines=False)
    cells = ConvertOptions(column_types=types, null_values=USUAL_MISSING, decimal_point=decimal)
    try:
        # Arrow's own pool would hold on to each block's working memory.
        table = read_csv(pa.py_buffer(data), reading, parsing, cells, pa.system_memory_pool())
        (batch,) = table.combine_chunks().to_batches()
    except ValueError:
        return None
    # Only as text can an empty row be told from a row of missing values.
    if numeric and all(batch[j].null_count for j in numeric):
        return None if np.all([batch[j].is_null() for j in numeric], axis=0).any() else batch
    return batch


def _fit(row: list[str], width: int, delimiter: str) -> Sequence[str | None]:
    """The row at the table's width, with None for each cell that cannot be placed with certainty.

    No row is dropped here, so that counts, row numbers and a file of labels agree with the file.
    """
    if len(row) == width:
        return row
    present = [cell for cell in row if cell.strip()]
    if delimiter == "\t" and len(present) == width:
        return present
    if not present or (len(row) > width and not "".join(row[width:]).strip()):
        return (row + [""] * width)[:width]
    if min(len(row), width) == 1 or COMMENT.match(row[0]) or not any(map(_NUMBER.match, row)):
        return [delimiter.join(row), *[""] * (width - 1)]
    placed = row if len(row) < width and delimiter != " " else row[:1]
    return [*placed, *[None] * (width - len(placed))]
