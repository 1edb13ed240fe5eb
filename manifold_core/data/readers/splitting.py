"""Splits lines into cells: Arrow takes each regular block, and the csv module the odd ones."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from manifold_core.data import limits
from manifold_core.data.readers.contents import counted, quoted
from manifold_core.data.readers.grid import Grid
from manifold_core.data.readers.layout import COMMENT
from manifold_core.data.readers.numerals import USUAL_MISSING
from manifold_core.data.table import TableError, listed
from manifold_core.threads import map_ahead

_BLOCK_CHARACTERS = 1 << 21
_LONGEST_LINE = 100 * limits.MAX_COLUMNS
_LONGEST_QUOTATION_LINES = 100
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?=\s|$)|([^ \t\n]+)')


def split_lines(
    lines: list[str], delimiter: str, quote: str = '"'
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the index of its first line; a quoted cell may run over several."""
    if delimiter == " ":
        for index, line in enumerate(lines):
            yield (
                index,
                [bare or cell.replace('""', '"') for cell, bare in _SPACED_CELL.findall(line)],
            )
        return
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    start = 0
    for row in reader:
        spanned = lines[start : reader.line_num]
        if len(spanned) > 1 and _are_whole_rows(spanned, delimiter):
            # A stray quotation mark must not swallow the rows that follow it.
            for offset, line in enumerate(spanned):
                yield start + offset, line.rstrip("\n").split(delimiter)
        else:
            yield start, row
        start = reader.line_num


def _are_whole_rows(lines: list[str], delimiter: str) -> bool:
    counts = [line.count(delimiter) for line in lines]
    return len(lines) > _LONGEST_QUOTATION_LINES or 0 < counts[0] == counts[1] == counts[-1]


def count_lines(text: TextIO) -> int:
    """How many lines are left in the stream, which stays where it is."""
    position, count, last = text.tell(), 0, "\n"
    while block := text.read(_BLOCK_CHARACTERS):
        count, last = count + _line_ends(block), block[-1]
    text.seek(position)
    return count + (last != "\n")


def _line_ends(block: str) -> int:
    """As ``block.count("\\n")``, which is several times slower."""
    return int(np.count_nonzero(np.frombuffer(block.encode(), dtype=np.uint8) == ord("\n")))


def read_line(text: TextIO) -> str:
    line = text.readline(_LONGEST_LINE)
    if len(line) == _LONGEST_LINE:
        raise limits.LimitError(
            f"A line is longer than {_LONGEST_LINE:,} characters, "
            f"and the limit is {limits.MAX_COLUMNS:,} columns."
        )
    return line


@dataclass
class Splitter:
    """Splits text into `grid` a block at a time, and keeps track of the rows that do not fit.

    The `numeric` columns are read straight as numbers in every block that allows it.
    """

    grid: Grid
    delimiter: str
    quote: str = '"'
    decimal: str = "."
    numeric: list[int] = field(default_factory=list)
    misfits: list[int] = field(default_factory=list)
    short: list[int] = field(default_factory=list)
    example: str = ""

    def read(self, text: TextIO, line: int, opening: str = "") -> None:
        """Read `opening` and then the stream; `line` is the number of the first line."""
        for block, count, batch in map_ahead(self._parse_ahead, self._blocks(text, opening)):
            rows = block.rstrip("\n")
            if rows and not self._add_fast(rows, line, count, batch):
                self._split_with_care(rows, line)
            line += count - 1 + len(block) - len(rows)
        if len(self.misfits) > max(self.grid.rows, 5):
            raise TableError(
                f"Most lines do not have {counted(self.grid.width, 'cell')}, starting with line "
                f"{self.misfits[0]}: {self.example}. Check the delimiter."
            )

    def remarks(self) -> list[str]:
        width = counted(self.grid.width, "cell")
        return [
            template.format(
                counted(len(lines), "line"), listed(list(map(str, lines[:5])), total=len(lines))
            )
            + ending
            for lines, template, ending in [
                (
                    self.misfits,
                    f"Left out {{}} without {width} (at line {{}})",
                    f": {self.example}.",
                ),
                (self.short, "Took the last cells as missing in {} (at line {})", "."),
            ]
            if lines
        ]

    def _rest_of_quotation(self, text: TextIO, block: str) -> Iterator[str]:
        is_open = self.quote in block and block.count(self.quote) % 2
        for _ in range(_LONGEST_QUOTATION_LINES):
            if is_open:
                yield (line := read_line(text))
                is_open ^= line.count(self.quote) % 2

    def _blocks(self, text: TextIO, opening: str) -> Iterator[str]:
        size = max(_BLOCK_CHARACTERS, 1024 * self.grid.width)
        while block := opening + text.read(size) + read_line(text):
            opening = ""
            yield block + "".join(self._rest_of_quotation(text, block))

    def _parse_ahead(self, block: str) -> tuple[str, int, pa.RecordBatch | None]:
        """The block, its count of lines, and its first reading: what needs no earlier block."""
        rows = block.rstrip("\n")
        return block, _line_ends(rows) + 1, self._parse(rows, self.numeric)

    def _add_fast(self, rows: str, line: int, count: int, batch: pa.RecordBatch | None) -> bool:
        """Add a block in which every line is one whole row, or return False."""
        lines = np.arange(line, line + count)
        if self.numeric:
            if batch is not None and len(batch) == count:
                self.grid.add_batch(batch, lines, self.numeric)
                if self._all_have_numbers(count):
                    return True
                # Only as text can an empty row be told from a row of missing values.
                self.grid.rows -= count
            batch = self._parse(rows, [])
        if batch is None or len(batch) != count:
            return False
        self.grid.add_batch(batch, lines)
        return True

    def _all_have_numbers(self, count: int) -> bool:
        rows = slice(self.grid.rows - count, self.grid.rows)
        block = self.grid.values[:, rows]
        suspects = block[:, np.isnan(block[self.numeric[0]])]
        return not np.isnan(suspects[self.numeric]).all(axis=0).any()

    def _parse(self, rows: str, numeric: list[int]) -> pa.RecordBatch | None:
        is_spaced = self.delimiter == " "
        if not is_spaced and self.quote in rows and f"{self.delimiter} {self.quote}" in rows:
            return None
        data = _squeeze_spaces(rows.encode()) if is_spaced else rows.encode()
        names = [str(position) for position in range(self.grid.width)]
        types = dict.fromkeys(names, pa.string()) | dict.fromkeys(map(str, numeric), pa.float64())
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, quote_char=self.quote, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    null_values=USUAL_MISSING,
                    decimal_point=self.decimal,
                    check_utf8=False,
                ),
                # Arrow's own pool would hold on to each block's working memory.
                memory_pool=pa.system_memory_pool(),
            )
        except pa.ArrowInvalid:
            return None
        return next(iter(table.combine_chunks().to_batches()), None)

    def _split_with_care(self, block: str, line: int) -> None:
        rows = split_lines(io.StringIO(block).readlines(), self.delimiter, self.quote)
        # Short lines are padded to the table's width, so a few at a time keeps the memory small.
        while batch := list(islice(rows, 1 + 500_000 // self.grid.width)):
            fitted = [(self._fit(row, line + index), line + index) for index, row in batch]
            kept = [(row, number) for row, number in fitted if row is not None]
            self.grid.add_rows([row for row, _ in kept], [number for _, number in kept])

    def _fit(self, row: list[str], line: int) -> list[str] | None:
        """The row at the table's width, or None where its cells cannot be placed with certainty."""
        width = self.grid.width
        if len(row) == width:
            return row
        present = [cell for cell in row if cell.strip()]
        if self.delimiter == "\t" and len(present) == width:
            return present
        if not present or (len(row) > width and not "".join(row[width:]).strip()):
            return list(islice(chain(row, [""] * width), width))
        if 1 < len(row) < width and self.delimiter != " " and not COMMENT.match(row[0]):
            self.short.append(line)
            return row + [""] * (width - len(row))
        self.example = self.example or quoted(self.delimiter.join(row))
        self.misfits.append(line)
        return None


def _squeeze_spaces(data: bytes) -> bytes:
    """Leave one space between cells and none at the ends of a line, except within quotes."""
    codes = np.frombuffer(data.replace(b"\t", b" ") + b"\n", dtype=np.uint8)
    space = codes == ord(" ")
    if b'"' in data:
        space &= ~np.logical_xor.accumulate(codes == ord('"'))
    gap_follows = np.roll(space | (codes == ord("\n")), -1)
    squeezed = codes[~(space & gap_follows)].tobytes()
    return squeezed.replace(b"\n ", b"\n").removeprefix(b" ")
