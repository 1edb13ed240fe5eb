"""Splits lines into cells: Arrow takes each regular block, and the csv module the odd ones."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from manifold_core.data import limits
from manifold_core.data.readers.cells import Grid
from manifold_core.data.readers.contents import counted, places, quoted
from manifold_core.data.readers.layout import COMMENT
from manifold_core.data.readers.numerals import USUAL_MISSING
from manifold_core.data.table import TableError

_BLOCK_CHARACTERS = 1 << 21
_MAX_LINE_LENGTH = 100 * limits.MAX_COLUMNS
_MAX_QUOTED_LINES = 100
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
        raise limits.LimitError(
            f"A line is longer than {_MAX_LINE_LENGTH:,} characters, "
            f"and the limit is {limits.MAX_COLUMNS:,} columns."
        )
    return line


def split_text(
    text: TextIO, skipped: int, width: int, delimiter: str, decimal: str, numeric: list[int]
) -> tuple[Grid, list[str]]:
    """The cells below the first lines, and remarks on the lines that do not fit.

    The `numeric` columns are read straight as numbers in every block that allows it.
    """
    total = sum(block.count("\n") + (block[-1] != "\n") for block in _blocks(text, skipped, width))
    grid, line = Grid(width, total, "line"), skipped + 1
    odd: dict[str, list[int]] = {"short": [], "ragged": [], "not data": []}
    examples: dict[str, str] = {}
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
                kept = {}
                for index, row in some:
                    cells, kind = (row, "") if len(row) == width else _fit(row, width, delimiter)
                    if cells:
                        kept[lines[index]] = cells
                    if kind:
                        odd[kind].append(lines[index])
                        examples.setdefault(kind, quoted(delimiter.join(row)))
                grid.add_rows(list(kept.values()), list(kept))
    size = counted(width, "cell")
    if len(ragged := odd["ragged"]) > max(grid.rows / 2, 5):
        raise TableError(
            f"Most lines do not have {size}, starting with line {ragged[0]}: "
            f"{examples['ragged']}. Check the delimiter."
        )
    outcomes = {
        "short": "Took the last cells as missing in {}",
        "ragged": f"Took the values as missing in {{}} without {size}",
        "not data": "Left out {} of text or comment",
    }
    return grid, [
        f"{outcomes[kind].format(counted(len(at), 'line'))} ({places(at, 'line')}): {example}."
        for kind, example in examples.items()
        for at in [odd[kind]]
    ]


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
    data = _squeeze_spaces(body.encode()) if delimiter == " " else body.encode()
    names = [str(position) for position in range(width)]
    types = dict.fromkeys(names, pa.string()) | dict.fromkeys(map(str, numeric), pa.float64())
    try:
        (batch,) = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=2**30),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=USUAL_MISSING, decimal_point=decimal
            ),
            # Arrow's own pool would hold on to each block's working memory.
            memory_pool=pa.system_memory_pool(),
        ).combine_chunks().to_batches()  # fmt: skip
    except ValueError:
        return None
    # Only as text can an empty row be told from a row of missing values.
    if numeric and all(batch[j].null_count for j in numeric):
        return None if np.all([batch[j].is_null() for j in numeric], axis=0).any() else batch
    return batch


def _fit(row: list[str], width: int, delimiter: str) -> tuple[Sequence[str | None], str]:
    """A row of another width at the table's, and what is wrong with it, if anything."""
    present = [cell for cell in row if cell.strip()]
    if delimiter == "\t" and len(present) == width:
        return present, ""
    if not present or (len(row) > width and not "".join(row[width:]).strip()):
        return (row + [""] * width)[:width], ""
    if len(row) == 1 or COMMENT.match(row[0]):
        return [], "not data"
    if len(row) < width and delimiter != " ":
        return row + [""] * (width - len(row)), "short"
    # It keeps its place, so that counts, row numbers and a file of labels still agree with it.
    if any(re.fullmatch(r"\s*[-+.,]*\d[-+.,\deE]*\s*", cell) for cell in row):
        return [row[0], *[None] * (width - 1)], "ragged"
    return [], "not data"


def _squeeze_spaces(data: bytes) -> bytes:
    """Leave one space between cells and none at the ends of a line, except within quotes."""
    codes = np.frombuffer(data.replace(b"\t", b" ") + b"\n", dtype=np.uint8)
    space = codes == ord(" ")
    if b'"' in data:
        space &= ~np.logical_xor.accumulate(codes == ord('"'))
    gap_follows = np.roll(space | (codes == ord("\n")), -1)
    return codes[~(space & gap_follows)].tobytes().replace(b"\n ", b"\n").removeprefix(b" ")
