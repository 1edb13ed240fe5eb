"""CSV that a spreadsheet opens without taking anybody's label for a formula."""

import csv
import re
from collections.abc import Sequence

import pandas as pd
from pandas.api.types import is_numeric_dtype

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def _guarded(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def _distinct(names: Sequence[str]) -> list[str]:
    """The names, with " (2)" and so on after any that came before."""
    taken, seen, distinct = set(names), set(), []
    for name in names:
        candidate, count = name, 1
        while name in seen and candidate in taken:
            count += 1
            candidate = f"{name} ({count})"
        seen.add(name)
        taken.add(candidate)
        distinct.append(candidate)
    return distinct


def to_csv(frame: pd.DataFrame) -> bytes:
    """Return the frame's columns as CSV, with every digit and no name twice."""
    guarded = frame.copy(deep=False)
    # By position, because a user's column may share its name with one of ours.
    for position, dtype in enumerate(frame.dtypes):
        if not is_numeric_dtype(dtype):
            cells = frame.iloc[:, position].astype(object)
            guarded.isetitem(position, pd.array([_guarded(cell) for cell in cells], dtype=object))
    guarded.columns = pd.Index(_distinct([str(_guarded(str(name))) for name in frame.columns]))
    text = guarded.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n")
    # Excel reads UTF-8 only when the file starts with a byte order mark.
    return text.encode("utf-8-sig", errors="replace")
