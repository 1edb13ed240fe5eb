"""Delimited text: the layout comes from the first lines, and Arrow splits the rest in one pass."""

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
from manifold_core.data.readers.cells import Cells, type_cells
from manifold_core.data.readers.contents import Contents, Options, counted, quoted
from manifold_core.data.readers.layout import COMMENT, Sample, find_layout
from manifold_core.data.readers.numerals import MARK_NAMES, guess_decimal
from manifold_core.data.table import Reading, TableError, listed

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "spaces"}

_BLOCK_CHARACTERS = 1 << 22
_LONGEST_LINE = 100 * limits.MAX_COLUMNS
_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_LINES = (12, 300)
_LONGEST_QUOTATION_LINES = 100
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?=\s|$)|([^ \t\n]+)')
_MARKDOWN_RULE = re.compile(r"^[|\s:]*---[-|\s:]*$")


def read_delimited(text: TextIO, options: Options) -> Contents:
    """Read the one table in a stream of text."""
    lines = _first_lines(text, options.skip_rows or 0)
    delimiter = options.delimiter or _guess_delimiter(lines[options.skip_rows or 0 :])
    starts, rows = zip(*split_lines(lines, delimiter), strict=True)
    guess, doubtful = guess_decimal(rows, usual="," if delimiter == ";" else ".")
    decimal = options.decimal or guess
    layout = find_layout(rows, options, decimal, spaced=delimiter == " ")

    first = [*starts, len(lines)][layout.start]
    splitter = Splitter(Cells(layout.width), delimiter)
    splitter.read(text, first + 1, opening="".join(lines[first:]))
    reading = Reading(
        "text",
        header=layout.names is not None,
        skip_rows=layout.top,
        delimiter=delimiter,
        decimal=decimal,
    )
    contents = type_cells(splitter.cells, layout.names, reading, "line", options.decimal is None)
    contents.remarks[:0] = [
        f"Read as text separated by {DELIMITERS[delimiter].removesuffix('s')}s, "
        f"with a decimal {MARK_NAMES[decimal]}.",
        *remark_on_decimal(None if options.decimal else doubtful, decimal),
        *layout.remarks,
        *splitter.remarks(),
    ]
    return contents


def remark_on_decimal(doubtful: str | None, decimal: str) -> list[str]:
    """Says how a number that can be read in two ways was read, unless in the plainest way."""
    if doubtful is None or (decimal == "." and "." in doubtful):
        return []
    taken = "a decimal mark" if decimal in doubtful else "a thousands mark"
    return [f"{quoted(doubtful)} can be read in two ways, and was taken to have {taken}. "
            "Set the decimal mark if that is wrong."]  # fmt: skip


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


def _read_line(text: TextIO) -> str:
    line = text.readline(_LONGEST_LINE)
    if len(line) == _LONGEST_LINE:
        raise limits.LimitError(
            f"A line is longer than {_LONGEST_LINE:,} characters, "
            f"and the limit is {limits.MAX_COLUMNS:,} columns."
        )
    return line


def _first_lines(text: TextIO, skipped: int) -> list[str]:
    """Enough lines to tell the layout. Comments and blank lines do not count towards them."""
    lines: list[str] = []
    count = size = 0
    fewest, most = _SAMPLE_LINES
    while count < most and (count < fewest or size < _SAMPLE_CHARACTERS) and len(lines) < 20 * most:
        if not (line := _read_line(text)):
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
    joined = "".join(lines)
    samples = {
        delimiter: Sample([row for _, row in split_lines(lines, delimiter)])
        for delimiter in DELIMITERS
        if delimiter in joined or delimiter == " "
    }
    score = {d: sample.characters_in_numbers() for d, sample in samples.items()}
    spaced = samples.pop(" ")
    splitting = [d for d, sample in samples.items() if sample.width > 1]
    if not splitting:
        return " " if spaced.width > 1 and score[" "] else "\t"
    best = max(splitting, key=score.__getitem__)
    if spaced.width == 1:
        # A one-word header over "1,5" and "2,25" names a single column with decimal commas.
        named = spaced.body and spaced.body[0] > 0 and len(samples[best].rows[0]) == 1
        return "\t" if best == "," and named and score[" "] > score[","] else best
    # Spaces also split "Sample 12" into a word and a number, so they must win clearly.
    doubled_tabs = best == "\t" and len(spaced.body) > len(samples[best].body)
    return (
        " "
        if score[" "] > 1.6 * score[best] or (doubled_tabs and score[" "] >= score[best])
        else best
    )


@dataclass
class Splitter:
    """Splits text into `cells` a block at a time, and keeps track of the rows that do not fit."""

    cells: Cells
    delimiter: str
    quote: str = '"'
    misfits: list[int] = field(default_factory=list)
    short: list[int] = field(default_factory=list)
    example: str = ""

    def read(self, text: TextIO, line: int, opening: str = "") -> None:
        """Read `opening` and then the stream; `line` is the number of the first line."""
        size = max(_BLOCK_CHARACTERS, 4096 * self.cells.width)
        while block := opening + text.read(size) + _read_line(text):
            opening = ""
            block += "".join(self._rest_of_quotation(text, block))
            count = block.count("\n") + (not block.endswith("\n"))
            if not self._split_fast(block.rstrip("\n"), line):
                self._split_with_care(block, line)
            line += count
        if len(self.misfits) > max(self.cells.rows, 5):
            raise TableError(
                f"Most lines do not have {counted(self.cells.width, 'cell')}, starting with line "
                f"{self.misfits[0]}: {self.example}. Check the delimiter."
            )

    def remarks(self) -> list[str]:
        width = counted(self.cells.width, "cell")
        return [
            template.format(
                counted(len(lines), "line"), listed(list(map(str, lines[:5])), total=len(lines))
            )
            + ending
            for lines, template, ending in [
                (self.misfits, f"Left out {{}} without {width} (line {{}})", f": {self.example}."),
                (self.short, "Took the last cells as missing in {} (line {})", "."),
            ]
            if lines
        ]

    def _rest_of_quotation(self, text: TextIO, block: str) -> Iterator[str]:
        is_open = self.quote in block and block.count(self.quote) % 2
        for _ in range(_LONGEST_QUOTATION_LINES):
            if is_open:
                yield (line := _read_line(text))
                is_open ^= line.count(self.quote) % 2

    def _split_fast(self, block: str, line: int) -> bool:
        """Split a block in which every line is one whole row, or return False."""
        if not block:
            return True
        if (
            self.delimiter != " "
            and self.quote in block
            and f"{self.delimiter} {self.quote}" in block
        ):
            return False
        data = _squeeze_spaces(block.encode()) if self.delimiter == " " else block.encode()
        names = [str(position) for position in range(self.cells.width)]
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
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
                # NumPy can reuse this memory as each column of text gives way to its numbers.
                memory_pool=pa.system_memory_pool(),
            )
        except pa.ArrowInvalid:
            return False
        if len(table) != block.count("\n") + 1:
            return False
        for batch in table.to_batches():
            self.cells.add_columns(batch.columns, np.arange(line, line + len(batch)))
            line += len(batch)
        return True

    def _split_with_care(self, block: str, line: int) -> None:
        rows = split_lines(io.StringIO(block.rstrip("\n")).readlines(), self.delimiter, self.quote)
        # Short lines are padded to the table's width, so a few at a time keeps the memory small.
        while batch := list(islice(rows, 1 + 500_000 // self.cells.width)):
            fitted = [(self._fit(row, line + index), line + index) for index, row in batch]
            kept = [(row, number) for row, number in fitted if row is not None]
            self.cells.add_rows([row for row, _ in kept], [number for _, number in kept])

    def _fit(self, row: list[str], line: int) -> list[str] | None:
        """The row at the table's width, or None where its cells cannot be placed with certainty."""
        width = self.cells.width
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
