"""Finds the table in the first rows of a file or sheet: where it starts and what heads it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress, takewhile

import numpy as np
import pyarrow as pa

from manifold_core.arrays import Floats
from manifold_core.data import limits
from manifold_core.data.readers.contents import counted, quoted
from manifold_core.data.readers.numerals import parse_numbers
from manifold_core.data.table import Reading, TableError

COMMENT = re.compile(r"\s*(#+(?!N/A|DIV/0!|[A-Z]+[!?])|%+|//)\s*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|\S*[°%‰^²³]\S*|[-–1]|continuous|discrete|string|deg\w*|a\.?u\.?|pp[mb]|[rb]pm|mph"
    r"|(\S+/)?([kcdmµμunp]?(m|g|s|l|e?v|hz|pa|mol|mhg)[23]?|h|min|å|(unit|count|percent|year|day|hour"
    r"|minute|second|volt|(milli|centi|kilo)?(gram|meter|metre))s?)",
    re.IGNORECASE,
)
_MAX_HEADER_ROWS = 4
SAMPLE_ROWS = 300

Rows = Sequence[Sequence[str]]


class LeadingRows:
    """The first rows, with each cell marked as a number, as text, or as neither."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        cells = pa.array([cell for row in rows for cell in row], pa.string())
        point, comma = (parse_numbers(cells, mark) for mark in ".,")
        has_comma = point.is_text | (abs(comma.values) < abs(point.values))
        values, is_text = np.where(has_comma, comma.values, point.values), has_comma & comma.is_text
        ends = np.cumsum([len(row) for row in rows])[:-1]
        self.values, self.is_text = np.split(values, ends), np.split(is_text, ends)

        self.filled = [i for i, row in enumerate(rows) if "".join(row).strip()]
        with_numbers = [i for i in self.filled if not np.isnan(self.values[i]).all()]
        plain = [i for i in with_numbers if not COMMENT.match(rows[i][0])]
        # Ids such as "#1" look like comments, but then nearly every row has one.
        likely = plain if 10 * len(plain) > len(with_numbers) else with_numbers or self.filled
        widths = Counter(len(rows[i]) for i in likely)
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        self.body = [i for i in likely if len(rows[i]) == self.width]


class Layout(LeadingRows):
    """Tells titles, comments, the header and units from the pattern that most rows follow.

    `top` is the first row of the table, header included, and `start` its first row of data.
    `spaced` says that runs of spaces split the rows, so that no cell can be empty.
    """

    def __init__(self, rows: Rows, options: Reading, spaced: bool = False) -> None:
        skipped, self.spaced = options.skip_rows or 0, spaced
        super().__init__([[] if i < skipped else row for i, row in enumerate(rows)])
        if not self.body:
            raise TableError(f"Nothing is left after skipping {counted(skipped, 'row')}.")
        limits.check_shape(1, self.width)
        self.numbers: Floats = np.array([self.values[i] for i in self.body])
        present = ~np.isnan(self.numbers)
        self.numeric = present.sum(axis=0) > sum(self.is_text[i] for i in self.body)
        self.usual_count = np.median(present[:, self.numeric].sum(axis=1))
        with np.errstate(over="ignore", invalid="ignore"):
            top, start = self._locate()
        if options.skip_rows is not None and top != self.filled[0]:
            top, start = self.filled[0], self.filled[0] + (not self._is_data(self.filled[0]))
        if options.header not in (None, start > top):
            start = top + bool(options.header)
        self.names = self._names(top) if start > top else [""] * self.width
        self.reading = Reading(header=start > top, skip_rows=top)
        self.start = next((i for i in self.filled if i >= start), start)

        self.remarks = [
            f"Skipped {counted(len(texts), 'row')} {place}: {quoted(texts[0])}."
            for place, span in [
                ("above the table", rows[:top]),
                ("below the header", rows[top + 1 : start]),
            ]
            if (texts := [text for row in span if (text := " ".join(row).strip())])
        ]
        if start == top:
            self.remarks.append("Read without a header, so the columns are numbered.")
        elif not self.is_text[top].any():
            self.remarks.append(
                f"Took the numbers {quoted(', '.join(rows[top]))} for column names."
            )

    def in_numeric_columns(self, rows: Sequence[Sequence]) -> list:
        """The cells of these first rows that lie in the table's columns of numbers."""
        return [cell for row in rows[self.start :] for cell in compress(row, self.numeric)]

    def _locate(self) -> tuple[int, int]:
        """The table's first row and its first row of data, which differ if it has a header."""
        first = next(filter(self._is_data, self.body), None)
        if first is None:
            return self.filled[0], self.filled[0] + 1
        above = [i for i in reversed(self.filled) if i < first]
        # Rows of data with gaps or a stray word may come before the first sound one.
        gapped = list(takewhile(self._may_be_data, above))
        above = above[len(gapped) :]
        far = [
            i for i in above[_MAX_HEADER_ROWS:] if not (self._is_comment(i) or self._counts(i)[0])
        ]
        headers = list(filter(self._may_be_header, above[:_MAX_HEADER_ROWS]))
        headers += list(filter(self._may_be_header, far))[:1]
        best, is_named = max(headers, key=self._merit, default=None), self._names_by_number(first)
        if best is not None and not (is_named and self._is_comment(best)):
            return best, max(i for i in above if i == best or not self._has_data(i)) + 1
        top = min([first, *(i for i in gapped if len(self.rows[i]) == self.width)])
        return (first, first + 1) if is_named else (top, top)

    def _is_data(self, i: int) -> bool:
        numbers, texts = self._counts(i)
        return texts == 0 and 2 * numbers > self.usual_count

    def _names(self, i: int) -> list[str]:
        """The row as one name for each column; R leaves out the one over its row names."""
        names = self._cells(i)
        lacking = self.width - len(names)
        if lacking == 1:
            body = [self.rows[j] for j in self.body if j > i]
            if len({row[0] for row in body}) == len(body) and any(row[-1].strip() for row in body):
                return ["", *names]
        return names[: self.width if self.spaced else None] + [""] * lacking

    def _counts(self, i: int) -> tuple[int, int]:
        """How many numbers and how many words the row has in the columns of numbers."""
        numeric = self.numeric[: len(self.rows[i])]
        numbers = ~np.isnan(self.values[i][: self.width])
        return int(numbers[numeric].sum()), int(self.is_text[i][: self.width][numeric].sum())

    def _has_data(self, i: int) -> bool:
        return i in self.body and self._counts(i)[0] > 0 and not self._is_units(i)

    def _is_units(self, i: int) -> bool:
        """Whether most cells are units, in which "-" and "1" stand for none."""
        cells = [cell for cell in self._cells(i) if cell]
        units = [cell for cell in cells if _UNIT.fullmatch(cell)]
        is_telling = set(units) - {"-", "1"} or set(cells) == {"-"}
        is_wordy = self._counts(i)[0] <= units.count("1")
        return bool(is_telling) and is_wordy and 2 * len(units) > len(cells)

    def _is_comment(self, i: int) -> bool:
        return bool(COMMENT.match(self.rows[i][0])) and i not in self.body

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
        values, others = self.values[i], self.numbers[np.array(self.body) != i]
        typical = ((others <= values).any(axis=0) & (others >= values).any(axis=0)).any()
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

    def _merit(self, i: int) -> tuple[int, ...]:
        """Of several rows of words, the names are the most varied, and are not units.

        Units and descriptions come below the names. Titles come above, but are set apart by an
        empty row, or have two cells as a setting does.
        """
        cells, wordy = self._cells(i), not self._has_data(i)
        kind = not self._is_comment(i), wordy or self._names_by_number(i), len(cells) <= self.width
        # Row names often have no name over them, or not even an empty cell.
        is_short = len(cells) < self.width and not self.numeric[0]
        variety = min(len({cells[0], *filter(None, cells)}) + is_short, self.width)
        empty_above, units = i - self.filled.index(i), sum(map(bool, map(_UNIT.fullmatch, cells)))
        order = -i if self.width > 2 and not self._is_comment(i) else i
        return *kind, variety, wordy, empty_above, -units, bool(cells[0]), order

    def _names_by_number(self, i: int) -> bool:
        """Whether the row's numbers are column numbers, years or wavelengths rather than data."""
        shift, columns = self.width - len(self.rows[i]), np.flatnonzero(~np.isnan(self.values[i]))
        values, below = self.values[i][columns], self.numbers[np.array(self.body) > i]
        steps = np.diff(values)
        is_ordered = np.isfinite(values).all() and ((steps > 0).all() or (steps < 0).all())
        if shift not in (0, 1) or len(values) < 2 or len(below) < 2 or not is_ordered:
            return False
        below = below[:, columns + shift]
        lowest, highest = np.fmin.reduce(below), np.fmax.reduce(below)
        beyond = np.maximum(lowest - values, values - highest)
        bare = all(self.rows[i][j].strip().isdigit() for j in columns.tolist())
        among_fractions = bare and ((below % 1 > 0).mean(axis=0) > 0.5).all()
        corner = shift == 1 or (columns[0] == 1 and not self.rows[i][0].strip())
        if bare and values[0] in (0, 1) and (steps == 1).all():
            unlike = len(values) > 3 or (len(below) > 4 and (among_fractions or (beyond > 0).all()))
            return bool(corner or (unlike and not _begins_curve(values, below)))
        even, far = np.allclose(steps, steps[0], rtol=0.05), (beyond > highest - lowest).all()
        if len(values) > 4 or corner or self.is_text[i].any():
            return bool((far and (even or len(values) > 4)) or (among_fractions and even))
        return bool(len(values) > 2 and len(below) > 9 and far and even)


def _begins_curve(first: Floats, rest: Floats) -> bool:
    """Whether the rows trace a smooth curve and this one leads into it, as (0, 1) does cos x."""
    stride = np.abs(np.diff(rest[:10], axis=0)).max(axis=0)
    smooth = (stride <= 0.5 * np.ptp(rest, axis=0)).all()
    return bool(smooth and (np.abs(first - rest[0]) <= 1.5 * stride).all())
