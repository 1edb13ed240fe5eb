"""Delimited text: the layout comes from the first lines, and the rest is split to match it."""

import re
from dataclasses import replace
from itertools import compress
from typing import TextIO

import numpy as np

from manifold_core.data.readers.cells import type_cells
from manifold_core.data.readers.contents import Contents
from manifold_core.data.readers.layout import COMMENT, SAMPLE_ROWS, Layout, Sample
from manifold_core.data.readers.numerals import MARK_NAMES, guess_decimal, plain_columns
from manifold_core.data.readers.splitting import read_line, split_lines, split_text
from manifold_core.data.table import Reading, TableError

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "spaces"}

_SAMPLE_CHARACTERS = 1 << 16
_MIN_LINES = 12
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
    separators = f"{DELIMITERS[delimiter].removesuffix('s')}s"
    summary = f"Read as text separated by {separators}, with a decimal {MARK_NAMES[decimal]}."
    contents.remarks[:0] = [summary, *doubts, *layout.remarks, *misfits]
    return contents


def _first_lines(text: TextIO, skipped: int) -> list[str]:
    """Enough lines to tell the layout. Comments and blank lines do not count towards them."""
    lines: list[str] = []
    count = size = 0
    while count < SAMPLE_ROWS and (count < _MIN_LINES or size < _SAMPLE_CHARACTERS):
        if len(lines) > 20 * SAMPLE_ROWS or not (line := read_line(text)):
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
    samples = {d: Sample([row for _, row in split_lines(lines, d)]) for d in dict.fromkeys(present)}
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


def _is_one_column(by_commas: Sample) -> bool:
    """Whether one word heads cells such as "1,5" and "2,25", whose commas are decimal marks."""
    start = by_commas.body[0]
    above = by_commas.rows[start - 1] if start else []
    pairs = (",".join(by_commas.rows[i]) for i in by_commas.body)
    is_name = len(above) == 1 and above[0][:1].isalpha()
    return is_name and all(re.fullmatch(r"-?\d+,\d+", pair) for pair in pairs)
