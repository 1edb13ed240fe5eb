"""Which columns make a row an outlier."""

import numpy as np
from scipy.spatial.distance import cdist

from manifold_core.analysis.outliers import OutlierDetector
from manifold_core.arrays import Floats, Integers

MAX_COLUMNS = 4
_N_SUSPECTS = 8
_ORDINARY = 0.9


class Attribution:
    """Corrects a row one column at a time, until it is as ordinary as nine rows in ten.

    A column is corrected to its mean over the rows that are nearest in the other columns, and each
    step takes the column that lowers the score most.
    """

    def __init__(self, detector: OutlierDetector) -> None:
        self._detector, self._count = detector, detector.n_neighbors
        self._white = detector.whitening.apply(detector.reference)
        self._ordinary = np.quantile(detector.calibration, _ORDINARY)

    def explain(self, row: Floats) -> dict[int, float]:
        """The responsible columns, first the most, each with the value that similar rows have."""
        detector = self._detector
        row = row / detector.spreads
        squares = (detector.reference - row) ** 2
        others = ~np.isclose(detector.reference, row, 1e-9, 1e-9).all(axis=1)
        reference, squares, white = detector.reference[others], squares[others], self._white[others]

        nearest = self._nearest(squares.sum(axis=1))
        suspects = np.argsort(-squares[nearest].mean(axis=0), kind="stable")[:_N_SUSPECTS]
        blamed: list[int] = []
        for _ in range(min(MAX_COLUMNS, len(row))):
            suspects = suspects[~np.isin(suspects, blamed)]
            kept = np.ones((len(suspects), len(row)), dtype=bool)
            kept[:, blamed] = kept[np.arange(len(suspects)), suspects] = False
            # With no column left to go by, the rows nearest in all of them are the similar ones.
            similar = self._nearest((kept if kept.any() else ~kept) @ squares.T)
            corrected = np.where(kept, row, reference[similar].mean(axis=1))
            scores = np.sqrt(
                self._distance(reference * detector.weights, corrected * detector.weights)
                * self._distance(white, detector.whitening.apply(corrected))
            )
            best = int(scores.argmin())
            blamed.append(int(suspects[best]))
            if scores[best] <= self._ordinary:
                break
        return {j: float(corrected[best, j] * detector.spreads[j]) for j in blamed}

    def _nearest(self, squares: Floats) -> Integers:
        return np.argpartition(squares, self._count - 1, axis=-1)[..., : self._count]

    def _distance(self, reference: Floats, rows: Floats) -> Floats:
        return np.partition(cdist(rows, reference), self._count - 1)[:, : self._count].mean(axis=1)
