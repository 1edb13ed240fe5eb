"""From a table's own units to the coordinates that an analysis works in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats
from manifold_core.data import Prepared
from manifold_core.data.matching import ColumnNames

# Squares of this still fit a float, and any row so far out is an outlier all the same.
_MAX_COORDINATE = 1e100


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """The numbers of a `Prepared`, without its rows."""

    names: ColumnNames
    centre: Floats
    scale: Floats
    basis: Floats
    origin: Floats

    @classmethod
    def of(cls, data: Prepared) -> Self:
        """The map that made `data.points`."""
        origin = data.transform(data.centre)[0]
        return cls(data.column_names, data.centre, data.scale, data.basis, origin)

    def scaled(self, values: pd.DataFrame) -> Floats:
        """The chosen columns, centred and scaled."""
        with np.errstate(over="ignore"):
            scaled = (values[list(self.names.chosen)].to_numpy() - self.centre) / self.scale
        return np.ascontiguousarray(scaled.clip(-_MAX_COORDINATE, _MAX_COORDINATE))

    def points(self, scaled: Floats) -> Floats:
        """The coordinates on which the metric and the density are built."""
        return scaled @ self.basis.T + self.origin

    def residuals(self, scaled: Floats) -> Floats:
        """What those coordinates leave out."""
        return scaled - scaled @ self.basis.T @ self.basis
