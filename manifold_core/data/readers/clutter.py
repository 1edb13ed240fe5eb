"""Finds the rows below a header that are not data: comments, totals, notes, a second table."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from manifold_core.arrays import Booleans, Integers
from manifold_core.data.readers.contents import counted, places, quoted
from manifold_core.data.readers.numerals import Parsed, matching
from manifold_core.data.table import TableError

# The minor words could also be someone's name or a state, so they count only beside the others.
_SUMMARY = re.compile(
    r"(((grand|column) )?(totals?|totale|sum|summe|gesamt|mean|average|avg|mittelwert|moyenne"
    r"|median|std\.?|st\.? ?dev\.?|standard deviation|variance|eigvals|% variation explained)"
    r"|(?P<minor>n|count|min(imum)?|max(imum)?|s\.?[de]\.?m?|\d\d%)):?",
    re.IGNORECASE,
)
_FOOTER_ROWS = 30


@dataclass
class Draft:
    """A column part way to its type. `text` is kept only while needed, as it doubles the memory."""

    name: str
    parsed: Parsed | None
    text: pa.ChunkedArray | None
    has_other_mark: bool = False

    def word(self, row: int) -> str:
        """The cell if it is text, or else nothing."""
        if self.text is None or (self.parsed and not self.parsed.is_text[row]):
            return ""
        return self.text[int(row)].as_py() or ""

    def is_blank(self, rows: Booleans) -> bool:
        if self.parsed:
            return not (self.parsed.is_number | self.parsed.is_text)[rows].any()
        return not matching(self.text, ".")[rows].any()


def _words_in_row(columns: list[Draft], row: int) -> list[str]:
    return [word for column in columns if (word := column.word(row))]


def rows_of_data(
    columns: list[Draft], filled: NDArray[np.int16], lines: Integers, unit: str
) -> tuple[Booleans, list[str]]:
    """Which rows to keep, and remarks on the others. `filled` counts each row's cells."""
    keep, remarks = filled > 0, []
    for kind, found in _clutter(columns, filled):
        if len(rows := np.flatnonzero(found & keep)):
            keep[rows] = False
            words = quoted(" ".join(_words_in_row(columns, rows[0])))
            where = f"({places(lines[rows].tolist(), unit)}){f': {words}' * (len(words) > 2)}"
            remarks.append(f"Left out {counted(len(rows), 'row')} {kind} {where}.")
    if len(columns) == 2 and columns[0].parsed:
        _refuse_series(columns[0].parsed.values[keep], lines[: len(keep)][keep], unit)
    return keep, remarks


def _refuse_series(x: np.ndarray, lines: Integers, unit: str) -> None:
    """Blocks of (x, y) that go over the same rising x are curves, not the points of one cloud."""
    start = int(np.argmin(np.diff(x, append=np.nan) > 0)) + 1 if len(x) else 0
    is_set_apart = 3 < start < len(x) and lines[start] > lines[start - 1] + 1
    if is_set_apart and np.array_equal(x[:3], x[start : start + 3]):
        raise TableError(
            f"The file holds several series, one after another: the second starts in {unit} "
            f"{lines[start]}. Save them as the columns of one table, or take out the gap."
        )


def _clutter(columns: list[Draft], filled: NDArray[np.int16]) -> list[tuple[str, Booleans]]:
    """Masks of rows, each with a phrase for its kind."""
    empty = filled == 0
    numbers = sum((c.parsed.is_number for c in columns if c.parsed), np.zeros_like(filled))
    texts = sum((c.parsed.is_text for c in columns if c.parsed), np.zeros_like(filled))
    if not numbers.any():
        return []

    wordy = (texts > numbers) & ((numbers == 0) | (texts > 1))
    if (first := columns[0]).text is not None:
        no_data = first.parsed.is_text if first.parsed else numbers == 0
        wordy |= matching(first.text, "^(#|%|//)") & no_data

    end = _end_of_first_table(columns, wordy & (texts > 1) & ~np.roll(wordy, 1), empty)
    sound = (texts == 0) & (2 * numbers > np.median(numbers[numbers > 0]))
    tail = range(max(0, end - _FOOTER_ROWS), end)
    summaries = _summary_rows(columns, tail)
    for row in reversed(tail):
        gaps = np.flatnonzero(empty[:row])
        set_apart = len(gaps) and not sound[gaps[-1] : row + 1].any()
        lone_note = filled[row] == 1 and _words_in_row(columns, row)
        if not (empty[row] or wordy[row] or set_apart or lone_note or row in summaries):
            break
        end = row
    below = np.arange(len(filled)) >= end
    return [("of notes, totals or other figures under the table", below), ("of text", wordy)]


def _end_of_first_table(columns: list[Draft], headings: Booleans, empty: Booleans) -> int:
    """A header starts another table if it follows an empty row or changes some of the names."""
    names = {column.name for column in columns}
    for row in np.flatnonzero(headings[1:])[:_FOOTER_ROWS] + 1:
        words = _words_in_row(columns, row)
        is_other = empty[row - 1] and names.isdisjoint(words)
        is_changed = len(set(words)) == len(columns) and 0 < len(names - set(words)) < len(names)
        if (is_other or is_changed) and words[0][0] not in "#%":
            return int(row)
    return len(headings)


def _summary_rows(columns: list[Draft], tail: range) -> set[int]:
    """The rows that are called a total or a mean, or that hold the sum of each column above."""
    found: set[int] = set()
    for text in [column.text for column in columns if column.text is not None][:3]:
        # A name that comes up again is that of a class.
        named = {
            row: match
            for row in tail
            if (match := _SUMMARY.fullmatch(text[row].as_py() or ""))
            and pc.sum(pc.equal(text, text[row])).as_py() == 1
        }
        found.update(named if any(not match["minor"] for match in named.values()) else ())
    values = [column.parsed.values for column in columns if column.parsed]
    return found | {row for row in tail[-3:] if _holds_sums(values, row)}


def _holds_sums(columns: list[np.ndarray], row: int) -> bool:
    columns = [values for values in columns if np.isfinite(values[row])]
    with np.errstate(all="ignore"):
        is_sum = all(np.isclose(np.nansum(v[:row]), v[row], rtol=1e-6, atol=0) for v in columns)
    return is_sum and len(columns) > 1 and any(v[row] and (v[:row] != 0).sum() > 5 for v in columns)
