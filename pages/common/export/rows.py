"""Tables that fit the user's own file: its rows in its order, and its columns' units."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.data import Prepared, Table

# Plain integers and booleans cannot be missing, and would turn into 1.0 and into objects.
_NULLABLE = {"i": "Int64", "u": "UInt64", "b": "boolean"}


def coordinates_table(data: Prepared, points: ArrayLike, reconstruct: bool = False) -> pd.DataFrame:
    """`data.to_frame`, followed by the models' own coordinates where those are other ones."""
    own = data.to_frame(points, reconstruct=reconstruct)
    scaled = pd.DataFrame(points, columns=list(data.axis_names))
    return pd.concat([own, scaled.loc[:, ~scaled.columns.isin(own.columns)]], axis=1)


def rows_table(
    data: Prepared,
    results: pd.DataFrame,
    points: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """`beside_source` for results that belong to `data.points`, or to those at `points`."""
    index = data.index if points is None else data.index[np.asarray(points)]
    return beside_source(data.table, results.set_axis(index), columns)


def beside_source(
    table: Table, results: pd.DataFrame, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """Every row of the table, in its order: its id, its `columns`, and its results.

    `results` is indexed like `table.frame`, and is left empty in the rows that it lacks.
    `columns` are the first column of classes by default. A result keeps its name, and a column of
    the table's that has the same name gets " (source)" after it.
    """
    frame = table.frame
    has_ids = bool(table.names("id"))
    carried = [table.row_ids.name] * has_ids
    carried += table.names("label")[:1] if columns is None else columns
    source = frame[list(dict.fromkeys(carried))]
    if not has_ids:
        source.insert(0, table.row_ids.name, frame.index + 1, allow_duplicates=True)
    source = source.rename(columns=lambda name: f"{name} (source)" if name in results else name)
    nullable = {name: _NULLABLE.get(dtype.kind, dtype) for name, dtype in results.dtypes.items()}
    return pd.concat([source, results.astype(nullable).reindex(frame.index)], axis=1)
