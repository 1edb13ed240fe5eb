"""Rows worth naming, and whether a place lies among the rows at all."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from manifold_core.arrays import Booleans
from manifold_core.checks import check_points
from manifold_core.data.survey import sample_rows
from manifold_core.metrics import DensityMetric
from manifold_core.spread import inliers

_SAMPLE = 2000
_METRIC_ROWS, _CANDIDATES = 600, 100
_SUPPORT_NEIGHBORS = 3


def medoid(X: ArrayLike, members: ArrayLike | None = None) -> int:
    """The position in `X` of the row with the least total Euclidean distance to the others.

    `members` is a mask of the rows that count, such as one class. Of more than 2,000, a seeded
    sample is used.

    Examples
    --------
    >>> medoid([[0, 0], [1, 0], [9, 0], [5, 5]], [True, True, True, False])
    1
    """
    points = np.asarray(X, dtype=float)
    mask = np.ones(len(points), bool) if members is None else np.asarray(members)
    if mask.dtype != bool or mask.shape != (len(points),) or not mask.any():
        raise ValueError("members must be True or False for each row, and True for at least one.")
    rows = np.flatnonzero(mask)
    rows = rows[sample_rows(len(rows), _SAMPLE)]
    return int(rows[cdist(points[rows], points[rows]).sum(axis=1).argmin()])


def far_apart(X: ArrayLike) -> tuple[int, int]:
    """The positions of two well-surrounded rows that lie far apart along the data.

    They end a long geodesic of the density metric, on a sample's first three coordinates. The
    one with the lower first coordinate comes first.
    """
    points = np.asarray(X, dtype=float)[:, :3]
    rows = sample_rows(len(points), _METRIC_ROWS)
    rows = rows[inliers(points[rows])]
    sample = points[rows]
    if not np.ptp(sample, axis=0).any():
        return int(rows[0]), int(rows[-1])
    isolation = np.sort(cdist(sample, sample), axis=1)[:, min(5, len(rows) - 1)]
    rows = rows[isolation <= np.quantile(isolation, 0.9, method="higher")]
    rows, metric = rows[sample_rows(len(rows), _CANDIDATES)], DensityMetric(sample)

    def farthest(row: int) -> int:
        # By the metric's own lengths, the most isolated row would always win.
        steps = np.diff(metric.geodesics(points[row], points[rows]).points, axis=1)
        return int(rows[np.linalg.norm(steps, axis=2).sum(axis=1).argmax()])

    first = farthest(rows[0])
    left, right = sorted([first, farthest(first)], key=lambda row: points[row, 0])
    return left, right


class DataSupport:
    """The places whose third nearest row is no farther away than it is for 99 rows in 100.

    Of more than 2,000 rows, a seeded sample is used.
    """

    def __init__(self, X: ArrayLike) -> None:
        points = np.asarray(X, dtype=float)
        rows = np.unique(points[sample_rows(len(points), _SAMPLE)], axis=0)
        self._centre = np.median(rows, axis=0)
        rows = rows[inliers(rows)] - self._centre
        count = min(_SUPPORT_NEIGHBORS, len(rows) - 1)
        self._search = NearestNeighbors(n_neighbors=max(count, 1)).fit(rows)
        self.radius = float(np.quantile(self._search.kneighbors()[0][:, -1], 0.99)) if count else 0

    def contains(self, points: ArrayLike) -> Booleans:
        """Which of the (n_points, n_features) places lie among the rows."""
        places = check_points(points, len(self._centre), "points") - self._centre
        return np.asarray(self._search.kneighbors(places)[0][:, -1] <= self.radius)
