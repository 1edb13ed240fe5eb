"""CSV that a spreadsheet opens without taking anybody's label for a formula."""

import csv
import re

import pandas as pd
from pandas.api.types import is_numeric_dtype

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def _guarded(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def to_csv(frame: pd.DataFrame) -> bytes:
    """Return the frame's columns as CSV, with every digit of every number."""
    guarded = frame.copy(deep=False)
    # By position, because a user's column may share its name with one of ours.
    for position, dtype in enumerate(frame.dtypes):
        if not is_numeric_dtype(dtype):
            cells = frame.iloc[:, position].astype(object)
            guarded.isetitem(position, pd.array([_guarded(cell) for cell in cells], dtype=object))
    guarded.columns = pd.Index([_guarded(str(name)) for name in frame.columns])
    text = guarded.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n")
    # Excel reads UTF-8 only when the file starts with a byte order mark.
    return text.encode("utf-8-sig", errors="replace")
