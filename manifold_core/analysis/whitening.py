"""A covariance that can be estimated and inverted for any number of columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.data.pca import principal_components

_MAX_AXES = 50
_MIN_SHRINKAGE = 1e-3


@dataclass(frozen=True, eq=False)
class Whitening:
    """Standard deviations `spreads` along the orthonormal `axes`, and `rest` across them."""

    axes: Floats
    spreads: Floats
    rest: float

    @classmethod
    def fit(cls, centred: Floats, rank: int | None = None) -> Self:
        """Shrunk towards a sphere (Ledoit and Wolf), for rows within a subspace of this `rank`."""
        from sklearn.covariance import ledoit_wolf_shrinkage

        rank = rank or centred.shape[1]
        mean = np.einsum("nd,nd->", centred, centred) / len(centred) / rank
        if not mean > 0:
            return cls(np.empty((0, centred.shape[1])), np.empty(0), 1.0)
        axes, shares = principal_components(centred, min(_MAX_AXES, rank))
        shares = shares[: len(axes)]
        left = max(1 - shares.sum(), 0) / max(rank - len(axes), 1)
        weight = ledoit_wolf_shrinkage(centred / np.sqrt(mean), assume_centered=True)
        weight = np.clip(weight, _MIN_SHRINKAGE, 1)
        spreads = np.sqrt(mean * ((1 - weight) * rank * np.append(shares, left) + weight))
        return cls(axes, spreads[:-1], float(spreads[-1]))

    def apply(self, rows: Floats) -> Floats:
        """Rows whose Euclidean distances are Mahalanobis distances."""
        gains = 1 / self.spreads - 1 / self.rest
        return rows / self.rest + (rows @ self.axes.T * gains) @ self.axes

    def log_volume(self, rank: int) -> float:
        """Half the log determinant of the covariance, within a subspace of this `rank`."""
        return float(np.log(self.spreads).sum() + (rank - len(self.axes)) * np.log(self.rest))
