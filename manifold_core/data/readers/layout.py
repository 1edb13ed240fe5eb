"""Finds the table in the first rows of a file or sheet: where it starts and what heads it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from manifold_core.arrays import Floats
from manifold_core.data import limits
from manifold_core.data.readers.contents import counted, quoted
from manifold_core.data.readers.numerals import parse_numbers
from manifold_core.data.table import Reading, TableError

COMMENT = re.compile(r"\s*(#+(?!N/A|DIV/0!|[A-Z]+[!?])|%+|//)\s*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[kcdmµμunp]?(m|g|s|l|v|hz|pa|mol)[23²³]?|\S+/\S+|\S*[°%‰^²³]\S*|[-–1]|h|min"
    r"|deg\w*|a\.?u\.?|pp[mb]|units?|years?|days?|continuous|discrete|string",
    re.IGNORECASE,
)
_MAX_HEADER_ROWS = 4
SAMPLE_ROWS = 300

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """`top` is the first row of the table, header included, and `start` its first row of data."""

    top: int
    start: int
    width: int
    names: list[str] | None
    remarks: list[str]
    numeric: list[int]

    @property
    def reading(self) -> Reading:
        return Reading(header=self.names is not None, skip_rows=self.top)

    def numbers(self, rows: Sequence[Sequence]) -> list:
        """The cells of these first rows that lie in the table's columns of numbers."""
        body = [row for row in rows[self.start :] if len(row) >= self.width]
        return [row[j] for row in body for j in self.numeric if j < self.width]


class Sample:
    """The first rows, with each cell marked as a number, as text, or as neither."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        cells = pa.array([cell for row in rows for cell in row], pa.string())
        point, comma = (parse_numbers(cells, mark) for mark in ".,")
        values = np.where(point.is_text, comma.values, point.values)
        is_text = point.is_text & comma.is_text
        ends = np.cumsum([len(row) for row in rows])[:-1]
        self.values, self.is_text = np.split(values, ends), np.split(is_text, ends)

        filled = [i for i, row in enumerate(rows) if any(cell.strip() for cell in row)]
        with_numbers = [i for i in filled if not np.isnan(self.values[i]).all()]
        plain = [i for i in with_numbers if not COMMENT.match(rows[i][0])]
        likely = plain if 10 * len(plain) > len(with_numbers) else plain or with_numbers or filled
        widths = Counter(len(rows[i]) for i in likely)
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        self.body = [i for i in likely if len(rows[i]) == self.width]

    def characters_in_numbers(self) -> int:
        """How much of the table reads as numbers, which tells a good delimiter from a bad one."""
        return sum(
            len(self.rows[i][j].strip())
            for i in self.body
            for j in np.flatnonzero(~np.isnan(self.values[i])).tolist()
        )


def find_layout(rows: Rows, options: Reading, spaced: bool = False) -> Layout:
    """Tell titles, comments, the header and a row of units from the data below them.

    `spaced` says that runs of spaces split the rows, so that no cell can be empty.
    """
    skipped = options.skip_rows or 0
    sample = Sample([[] if i < skipped else row for i, row in enumerate(rows)])
    if not sample.body:
        raise TableError(f"Nothing is left after skipping {counted(skipped, 'row')}.")
    limits.check_shape(1, sample.width)
    finder = _Finder(sample, spaced)
    with np.errstate(over="ignore", invalid="ignore"):
        top, start, has_header = finder.locate()
    if options.skip_rows is not None and top != finder.filled[0]:
        top = finder.filled[0]
        has_header = not finder.is_data(top)
        start = top + has_header
    if options.header is not None and options.header != has_header:
        has_header = options.header
        start = top + has_header
    names = finder.names(top) if has_header else None
    start = next((i for i in finder.filled if i >= start), start)

    remarks = []
    for place, span in [
        ("above the table", range(top)),
        ("below the header", range(top + 1, start)),
    ]:
        left_out = [text for i in span if (text := " ".join(rows[i]).strip())]
        if left_out:
            remarks.append(
                f"Skipped {counted(len(left_out), 'row')} {place}: {quoted(left_out[0])}."
            )
    if names is None:
        remarks.append("Read without a header, so the columns are numbered.")
    elif not sample.is_text[top].any():
        remarks.append(f"Took the numbers {quoted(', '.join(rows[top]))} for column names.")
    width, numeric = len(names) if names else sample.width, np.flatnonzero(finder.numeric).tolist()
    return Layout(top, start, width, names, remarks, numeric)


class _Finder:
    """Compares single rows with the pattern of numbers and text that most rows follow."""

    def __init__(self, sample: Sample, spaced: bool) -> None:
        self.sample, self.rows, self.width, self.spaced = sample, sample.rows, sample.width, spaced
        self.filled = [i for i, row in enumerate(self.rows) if "".join(row).strip()]
        self.body: Floats = np.array([sample.values[i] for i in sample.body])
        numbers = ~np.isnan(self.body)
        texts = np.array([sample.is_text[i] for i in sample.body])
        self.numeric = numbers.sum(axis=0) > texts.sum(axis=0)
        self.usual_count = np.median(numbers[:, self.numeric].sum(axis=1))

    def locate(self) -> tuple[int, int, bool]:
        """The table's first row, its first row of data, and whether it has a header."""
        first = next((i for i in self.sample.body if self.is_data(i)), None)
        if first is None:
            return self.filled[0], self.filled[0] + 1, True
        above = [i for i in reversed(self.filled) if i < first]
        # Rows of data with gaps or a stray word may come before the first sound one.
        gapped = 0
        while gapped < len(above) and self._may_be_data(above[gapped]):
            gapped += 1
        candidates = above[gapped:]
        headers = [i for i in candidates[:_MAX_HEADER_ROWS] if self._may_be_header(i)]
        headers += [i for i in candidates[_MAX_HEADER_ROWS:] if self._is_bare_header(i)][:1]
        if headers:
            best = max(headers, key=self._merit)
            if not (self._is_comment(best) and self._names_by_number(first)):
                below = [i for i in candidates if i > best and not self._has_data(i)]
                return best, max([best, *below]) + 1, True
        if self._names_by_number(first):
            return first, first + 1, True
        top = min([first, *(i for i in above[:gapped] if len(self.rows[i]) == self.width)])
        return top, top, False

    def is_data(self, i: int) -> bool:
        numbers, texts = self._counts(i)
        return texts == 0 and 2 * numbers > self.usual_count

    def names(self, i: int) -> list[str]:
        """The row as one name for each column; R leaves out the one over its row names."""
        names = self._cells(i)
        lacking = self.width - len(names)
        if lacking == 1:
            body = [self.rows[j] for j in self.sample.body if j > i]
            if len({row[0] for row in body}) == len(body) and any(row[-1].strip() for row in body):
                return ["", *names]
        return names[: self.width if self.spaced else None] + [""] * lacking

    def _counts(self, i: int) -> tuple[int, int]:
        """How many numbers and how many words the row has in the columns of numbers."""
        numeric = self.numeric[: len(self.rows[i])]
        numbers = ~np.isnan(self.sample.values[i][: self.width])
        return int(numbers[numeric].sum()), int(self.sample.is_text[i][: self.width][numeric].sum())

    def _has_data(self, i: int) -> bool:
        return i in self.sample.body and self._counts(i)[0] > 0 and not self._is_units(i)

    def _is_units(self, i: int) -> bool:
        """Whether most cells are units, in which "-" and "1" stand for none."""
        cells = [cell for cell in self._cells(i) if cell]
        units = [cell for cell in cells if _UNIT.fullmatch(cell)]
        return 2 * len(units) > len(cells) and self._counts(i)[0] <= units.count("1")

    def _is_comment(self, i: int) -> bool:
        return bool(COMMENT.match(self.rows[i][0])) and i not in self.sample.body

    def _cells(self, i: int) -> list[str]:
        cells = [cell.strip() for cell in self.rows[i]]
        marker = COMMENT.match(cells[0])
        if marker and (len(cells) > self.width or cells[0] != marker.group()):
            cells[0] = cells[0][marker.end() :]
            cells = cells[1:] if not cells[0] and len(cells) > self.width else cells
            # NumPy writes the header as it was typed, whatever delimiter the data has.
            words = re.split(r"[,;\s]+", " ".join(cells).strip())
            if len(words) == self.width and (self.spaced or len(cells) != self.width):
                return words
        while len(cells) > self.width and not cells[-1]:
            cells.pop()
        return cells

    def _may_be_data(self, i: int) -> bool:
        if self._is_comment(i) or self._names_by_number(i) or self._is_units(i):
            return False
        numbers, texts = self._counts(i)
        if len(self.rows[i]) != self.width:
            return numbers > 0 and texts == 0
        values = self.sample.values[i]
        others = self.body[np.array(self.sample.body) != i]
        typical = (
            len(others) and ((others <= values).any(axis=0) & (others >= values).any(axis=0)).any()
        )
        return texts == 0 or numbers > texts or bool(numbers == texts and typical)

    def _may_be_header(self, i: int) -> bool:
        cells = self._cells(i)
        named = sum(map(bool, cells))
        if self._is_comment(i):
            is_setting = any(re.search(r"=|:$|^-?[\d.]+$", cell) for cell in cells)
            fits = len(cells) == self.width and not is_setting
        else:
            fits = len(cells) >= self.width - 1 and (len(cells) <= self.width or not self.spaced)
        lone_title = named == 1 and bool(cells[0]) and self.width > 1
        return fits and not lone_title and 2 * named >= self.numeric.sum()

    def _is_bare_header(self, i: int) -> bool:
        return not self._is_comment(i) and self._may_be_header(i) and self._counts(i)[0] == 0

    def _merit(self, i: int) -> tuple[int, ...]:
        """Of several rows of words, the names are the most varied, and are not units.

        Units and descriptions come below the names. Titles come above, but are set apart by an
        empty row, or have two cells as a setting does.
        """
        cells = [cell for cell in self._cells(i) if cell]
        fits = len(self._cells(i)) <= self.width
        wordy = not self._has_data(i) or self._names_by_number(i)
        kind = (not self._is_comment(i), not self._is_units(i), wordy, fits)
        # Row names often have no name over them, where the units have a word such as "unit".
        variety = len(set(self._cells(i)[1 - self.width :] if self.width > 2 else cells) - {""})
        empty_above, units = i - self.filled.index(i), sum(map(bool, map(_UNIT.fullmatch, cells)))
        order = -i if self.width > 2 and not self._is_comment(i) else i
        return *kind, variety, not self._has_data(i), empty_above, -units, order

    def _names_by_number(self, i: int) -> bool:
        """Whether the row's numbers are column numbers, years or wavelengths rather than data."""
        if len(self.rows[i]) not in (self.width, self.width - 1):
            return False
        shift = self.width - len(self.rows[i])
        columns = np.flatnonzero(~np.isnan(self.sample.values[i]))
        values = self.sample.values[i][columns]
        below = self.body[np.array(self.sample.body) > i][:, columns + shift]
        if len(values) < 2 or len(below) < 2 or not np.isfinite(values).all():
            return False
        steps = np.diff(values)
        if not ((steps > 0).all() or (steps < 0).all()):
            return False
        lowest, highest = np.fmin.reduce(below), np.fmax.reduce(below)
        beyond = np.maximum(lowest - values, values - highest)
        bare = all(self.rows[i][j].strip().isdigit() for j in columns.tolist())
        fractional = (np.modf(below)[0] != 0) & np.isfinite(below)
        among_fractions = bare and bool((fractional.mean(axis=0) > 0.5).all())
        corner = shift == 1 or (columns[0] == 1 and not self.rows[i][0].strip())
        if bare and values[0] in (0, 1) and (steps == 1).all():
            unlike = len(values) > 3 or (len(below) > 4 and (among_fractions or (beyond > 0).all()))
            return bool(corner or (unlike and not _begins_curve(values, below)))
        even = np.allclose(steps, steps[0], rtol=0.05)
        far = bool((beyond > highest - lowest).all())
        if corner or self.sample.is_text[i].any():
            return (far and (even or len(values) > 4)) or (among_fractions and even)
        return (len(values) > 4 and (far or (among_fractions and even))) or (
            len(values) > 2 and len(below) > 9 and far and even
        )


def _begins_curve(first: Floats, rest: Floats) -> bool:
    """Whether the rows trace a smooth curve and this one leads into it, as (0, 1) does cos x."""
    stride = np.abs(np.diff(rest[:10], axis=0)).max(axis=0)
    smooth = (stride <= 0.5 * np.ptp(rest, axis=0)).all()
    return bool(smooth and (np.abs(first - rest[0]) <= 1.5 * stride).all())
