"""Rows worth naming, and whether a place lies among the rows at all. No metric is needed."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from manifold_core.arrays import Booleans
from manifold_core.checks import check_points
from manifold_core.data.survey import sample_rows
from manifold_core.spread import inliers

_SAMPLE = 2000
_GRAPH_NODES = 500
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

    They are found on a graph whose edges cost their squared length, so that its shortest paths
    take many small steps. The one with the lower first coordinate comes first.
    """
    points = np.asarray(X, dtype=float)
    rows = sample_rows(len(points), _GRAPH_NODES)
    rows = rows[inliers(points[rows])]
    squares = cdist(points[rows], points[rows], "sqeuclidean")
    isolation = np.sort(squares, axis=1)[:, min(5, len(rows) - 1)]
    surrounded = np.flatnonzero(isolation <= np.quantile(isolation, 0.9, method="higher"))
    # SciPy reads a weight near zero as no edge.
    costs = squares / (squares.max() or 1) + 1e-7
    first = surrounded[dijkstra(costs, indices=surrounded[0])[surrounded].argmax()]
    second = surrounded[dijkstra(costs, indices=first)[surrounded].argmax()]
    left, right = sorted(rows[[first, second]].tolist(), key=lambda row: points[row, 0])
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
