"""Delimited text: the layout comes from the first lines, and the rest is split to match it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from manifold_core.data import limits
from manifold_core.data.readers.cells import CellGrid, type_cells
from manifold_core.data.readers.contents import Contents, counted, places, quoted
from manifold_core.data.readers.layout import COMMENT, SAMPLE_ROWS, Layout, LeadingRows
from manifold_core.data.readers.numerals import USUAL_MISSING, guess_decimal, plain_columns
from manifold_core.data.table import Reading, TableError

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "spaces"}

_SAMPLE_CHARACTERS, _BLOCK_CHARACTERS = 1 << 16, 1 << 21
_MIN_LINES, _MAX_QUOTED_LINES = 12, 100
_MAX_LINE_LENGTH = 100 * limits.MAX_COLUMNS
_NUMBER = re.compile(r"\s*[-+.,]*\d[-+.,\deE]*\s*$")
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?=\s|$)|([^ \t\n]+)')
_MARKDOWN_RULE = re.compile(r"^[|\s:]*---[-|\s:]*$")


def read_delimited(text: TextIO, options: Reading) -> Contents:
    """Read the one table in a stream of text."""
    lines = _first_lines(text, options.skip_rows or 0)
    delimiter = options.delimiter or _guess_delimiter(lines[options.skip_rows or 0 :])
    starts, rows = zip(*split_lines(lines, delimiter), strict=True)
    layout = Layout(rows, options, spaced=delimiter == " ")
    decimal, doubts = guess_decimal(layout.in_numeric_columns(rows), delimiter, options.decimal)

    width, skipped = len(layout.names), [*starts, len(lines)][layout.start]
    numeric = plain_columns([row for row in rows[layout.start :] if len(row) == width], decimal)
    grid, misfits = split_text(text, skipped, width, delimiter, decimal, numeric)
    contents = type_cells(grid, layout.names, decimal, guessed=options.decimal is None)
    contents.reading = replace(layout.reading, format="text", delimiter=delimiter, decimal=decimal)
    contents.remarks[:0] = [*doubts, *layout.remarks, *misfits]
    return contents


def _first_lines(text: TextIO, skipped: int) -> list[str]:
    """Enough lines to tell the layout. Comments and blank lines do not count towards them."""
    lines: list[str] = []
    count = size = 0
    while count < SAMPLE_ROWS and (count < _MIN_LINES or size < _SAMPLE_CHARACTERS):
        if len(lines) > 20 * SAMPLE_ROWS or not (line := _read_line(text)):
            break
        lines.append("\n" if _MARKDOWN_RULE.match(line) else line)
        if len(lines) > skipped and line.strip():
            count += len(line) > 1000 or not COMMENT.match(line)
            size += len(line)
    if not "".join(lines).strip():
        raise TableError("The file is empty.")
    return lines


def _guess_delimiter(lines: list[str]) -> str:
    """The delimiter that leaves most of the text in numbers, in rows of one width."""
    present = [*filter("".join(lines).__contains__, DELIMITERS), " "]
    samples = {
        d: LeadingRows([row for _, row in split_lines(lines, d)]) for d in dict.fromkeys(present)
    }
    score = {
        d: sum(len(c.strip()) for i in s.body for c in compress(s.rows[i], ~np.isnan(s.values[i])))
        for d, s in samples.items()
    }
    spaced = samples.pop(" ")
    splitting = [d for d, sample in samples.items() if sample.width > 1]
    if not splitting:
        return " " if spaced.width > 1 and score[" "] else "\t"
    best = max(splitting, key=score.__getitem__)
    if spaced.width == 1:
        return "\t" if best == "," and _is_one_column(samples[best]) else best
    # Spaces also split "Sample 12" into a word and a number, so they must win clearly.
    doubled_tabs = best == "\t" and len(spaced.body) > len(samples[best].body)
    spaces_win = score[" "] > 1.6 * score[best] or (doubled_tabs and score[" "] >= score[best])
    return " " if spaces_win else best


def _is_one_column(by_commas: LeadingRows) -> bool:
    """Whether one word heads cells such as "1,5" and "2,25", whose commas are decimal marks."""
    start = by_commas.body[0]
    above = by_commas.rows[start - 1] if start else []
    pairs = (",".join(by_commas.rows[i]) for i in by_commas.body)
    is_name = len(above) == 1 and above[0][:1].isalpha()
    return is_name and all(re.fullmatch(r"-?\d+,\d+", pair) for pair in pairs)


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


def _read_line(text: TextIO) -> str:
    line = text.readline(_MAX_LINE_LENGTH)
    if len(line) == _MAX_LINE_LENGTH:
        raise limits.LimitError(f"A line is longer than the limit of {len(line):,} characters.")
    return line


def split_text(
    text: TextIO, skipped: int, width: int, delimiter: str, decimal: str, numeric: list[int]
) -> tuple[CellGrid, list[str]]:
    """The cells below the first lines, and remarks on the lines that do not fit.

    Arrow reads each regular block, with the `numeric` columns as numbers where it can, and the csv
    module reads the others.
    """
    total = sum(block.count("\n") + (block[-1] != "\n") for block in _blocks(text, skipped, width))
    grid, line = CellGrid(width, total, "line"), skipped + 1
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
        _read_line(text)
    while block := text.read(max(_BLOCK_CHARACTERS, 1024 * width)) + _read_line(text):
        quotes, rest = '"' in block and block.count('"'), list[str]()
        while quotes % 2 and len(rest) < _MAX_QUOTED_LINES:
            rest.append(_read_line(text))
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
    # Spaces split any note, such as "n = 30", into cells.
    is_note = sum(map(bool, map(_NUMBER.match, row))) <= (delimiter == " " and len(row) > 2)
    if is_note or min(len(row), width) == 1 or COMMENT.match(row[0]):
        return [delimiter.join(row), *[""] * (width - 1)]
    placed = row if len(row) < width and delimiter != " " else row[:1]
    return [*placed, *[None] * (width - len(placed))]
