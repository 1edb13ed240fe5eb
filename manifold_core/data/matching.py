"""Finding a data set's columns in a table of new rows."""

from dataclasses import dataclass, replace

import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.data.frames import as_table
from manifold_core.data.table import Table, listed


@dataclass(frozen=True)
class ColumnNames:
    """The `chosen` columns, and the `orders` in which a file without a header may hold them."""

    chosen: tuple[str, ...]
    orders: tuple[tuple[str, ...], ...]

    def new_rows(self, rows: Table | pd.DataFrame | ArrayLike) -> Table:
        """`matching` for rows of any kind, of which at least one must be complete."""
        table = as_table(rows)
        # An array's columns are in the chosen order, and a file's in its own.
        if not isinstance(rows, Table | pd.DataFrame) and len(table.columns) == len(self.chosen):
            table = _renamed(table, list(self.chosen))
        table = self.matching(table)
        if not table.complete.any():
            raise ValueError("None of the new rows has a value in every chosen column.")
        return table

    def matching(self, new: Table) -> Table:
        """A table of new rows with the chosen columns as its features.

        Columns are matched by name, in any letter case. A file without a header is matched by
        position, if it has as many columns as the original file or as were chosen.
        """
        if not new.reading.header and not set(self.chosen) <= set(new.frame.columns):
            for names in self.orders:
                if len(names) == len(new.columns):
                    new = _renamed(new, list(names))
                    break
        return _renamed(new, self.respell(new.frame)).with_features(self.chosen)

    def respell(self, frame: pd.DataFrame) -> list[str]:
        """The frame's column names, spelled as the chosen ones are."""
        names = [str(name) for name in frame.columns]
        exact, own = set(names), set(self.chosen)
        lacking = {name.casefold(): name for name in self.chosen if name not in exact}
        names = [n if n in own else lacking.pop(n.strip().casefold(), n) for n in names]
        if missing := [f"“{name}”" for name in sorted(own - set(names), key=self.chosen.index)]:
            raise ValueError(f"The new rows have no column {listed(missing)}.")
        return names


def _renamed(table: Table, names: list[str]) -> Table:
    columns = tuple(replace(old, name=new) for old, new in zip(table.columns, names, strict=True))
    return replace(table, frame=table.frame.set_axis(names, axis=1), columns=columns)
