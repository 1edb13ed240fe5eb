"""A DataFrame or an array in memory, as a `Table`."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.data.readers.contents import unique_names
from manifold_core.data.roles import guess_columns, with_whole_codes
from manifold_core.data.table import Column, Reading, Table


def as_table(rows: Table | pd.DataFrame | ArrayLike, name: str = "table") -> Table:
    """A table whose columns have the roles that they would have in a file.

    A DataFrame's index gives the ids, unless it only counts the rows. Every column of an array is
    a coordinate.
    """
    if isinstance(rows, Table):
        return rows
    if not isinstance(rows, pd.DataFrame):
        return _from_array(rows, name)
    has_ids = not rows.index.equals(pd.RangeIndex(len(rows)))
    series = [column for _, column in rows.items()]
    series += [rows.index.to_flat_index().to_series(name=rows.index.name or "id")] * has_ids
    names = unique_names(column.name for column in series)
    frame = pd.DataFrame(dict(zip(names, map(_plain, series), strict=True)))
    known = {}
    if has_ids:
        known[names[-1]] = Column(names[-1], "id", "the index", frame[names[-1]].dtype == float)
    columns = guess_columns(frame, known)
    return Table(with_whole_codes(frame, columns), columns, name, Reading(header=True))


def _from_array(rows: ArrayLike, name: str) -> Table:
    try:
        values = np.atleast_2d(np.asarray(rows, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise ValueError("Expected a Table, a DataFrame or a dense array of numbers.") from error
    if values.ndim != 2:
        raise ValueError(f"Expected an array of rows and columns, and got shape {values.shape}.")
    names = unique_names([""] * values.shape[1])
    columns = tuple(Column(each, "feature") for each in names)
    return Table(pd.DataFrame(values, columns=names), columns, name, Reading(header=False))


def _plain(column: pd.Series) -> pd.Series:
    """Float64 or text, as every reader gives."""
    column = column.reset_index(drop=True).infer_objects()
    # Integers beyond 2**53 are ids, whose last digits a float would lose.
    is_long = column.dtype.kind in "iu" and (column.abs() > 2**53).any()
    if column.dtype.kind in "iuf" and not is_long:
        return column.astype(np.float64)
    return column.astype(object).map(str, na_action="ignore").astype(object)
