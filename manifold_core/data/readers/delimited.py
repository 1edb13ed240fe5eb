"""Delimited text: the layout comes from the first lines, and Arrow splits the rest in one pass."""

import re
from typing import TextIO

from manifold_core.data.readers.cells import type_cells
from manifold_core.data.readers.contents import Contents, Options, quoted
from manifold_core.data.readers.grid import Grid
from manifold_core.data.readers.layout import COMMENT, Sample, find_layout
from manifold_core.data.readers.numerals import MARK_NAMES, guess_decimal, plain_columns
from manifold_core.data.readers.splitting import Splitter, count_lines, read_line, split_lines
from manifold_core.data.table import Reading, TableError

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "spaces"}

_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_LINES = (12, 300)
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
    grid = Grid(layout.width, len(lines) - first + count_lines(text))
    body = [row for row in rows[layout.start :] if len(row) == layout.width]
    splitter = Splitter(grid, delimiter, decimal=decimal, numeric=plain_columns(body, decimal))
    splitter.read(text, first + 1, opening="".join(lines[first:]))
    reading = Reading(
        "text",
        header=layout.names is not None,
        skip_rows=layout.top,
        delimiter=delimiter,
        decimal=decimal,
    )
    contents = type_cells(splitter.grid, layout.names, reading, "line", options.decimal is None)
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


def _first_lines(text: TextIO, skipped: int) -> list[str]:
    """Enough lines to tell the layout. Comments and blank lines do not count towards them."""
    lines: list[str] = []
    count = size = 0
    fewest, most = _SAMPLE_LINES
    while count < most and (count < fewest or size < _SAMPLE_CHARACTERS) and len(lines) < 20 * most:
        if not (line := read_line(text)):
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
        return "\t" if best == "," and _is_one_column(samples[best]) else best
    # Spaces also split "Sample 12" into a word and a number, so they must win clearly.
    doubled_tabs = best == "\t" and len(spaced.body) > len(samples[best].body)
    return (
        " "
        if score[" "] > 1.6 * score[best] or (doubled_tabs and score[" "] >= score[best])
        else best
    )


def _is_one_column(by_commas: Sample) -> bool:
    """Whether one word heads cells such as "1,5" and "2,25", whose commas are decimal marks."""
    start = by_commas.body[0]
    above = by_commas.rows[start - 1] if start else []
    pairs = (",".join(by_commas.rows[i]) for i in by_commas.body)
    return (
        len(above) == 1
        and above[0][:1].isalpha()
        and all(re.fullmatch(r"-?\d+,\d+", pair) for pair in pairs)
    )
