"""The scikit-learn clusterer."""

import numbers
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from manifold_core.arrays import Floats, Integers
from manifold_core.checks import MAX_DIMENSION
from manifold_core.statistics.clustering.graph import find_neighbors, intrinsic_dimension
from manifold_core.statistics.clustering.merging import partition
from manifold_core.statistics.clustering.sample import (
    MIN_CLUSTER_SIZE,
    distinct_rows,
    draw_sample,
)
from manifold_core.threads import serial_libraries

NOISE = -1
MAX_CLUSTERS = 100
_NOISE_DENSITY_RATIO = 100.0
_MIN_NOISE_DISTANCE_RATIO = 2.0
_MAX_COORDINATE, _DECIMALS = 1e100, 9


class GeodesicClustering(ClusterMixin, BaseEstimator):
    """Clusters of any shape, as what valleys of the density separate.

    Two groups of rows stay apart if even the densest path between them, on a neighbour graph,
    crosses a valley too deep for chance. The result depends on neither the unit nor the axes, but
    the columns are used as they are: standardise those that have different units.

    Parameters
    ----------
    n_clusters : int or "auto"
        How many clusters to return; "auto" gives as many as valleys separate.
    random_state : int, RandomState or None
        Seeds the mixture, and the 5,000 rows that stand for a larger table.

    Attributes
    ----------
    labels_ : (n_samples,) array
        Each row's cluster, from 0 for the largest, or −1 for noise. Equal to `predict(X)`.
    n_clusters_ : int
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    @serial_libraries()
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster the rows of `X` (n_samples, n_features)."""
        data = validate_data(self, X, dtype=np.float64)
        if data.shape[1] > MAX_DIMENSION:
            raise ValueError(
                f"Clustering takes at most {MAX_DIMENSION} features; got {data.shape[1]}. "
                "Reduce them first, for example to principal components."
            )
        distinct = data[distinct_rows(data)[0]]
        self._centre = np.median(distinct, axis=0)
        self._unit = np.median(np.abs(distinct - self._centre).max(axis=1)) or 1.0
        points = self._rescale(data)
        # Equal rows may differ in their last digits after a projection.
        rows, repeats = distinct_rows(points.round(_DECIMALS))
        count = self._check_count(len(rows))
        random = check_random_state(self.random_state)
        sample = draw_sample(points, rows, repeats, count or 1, random)

        n_rows = len(sample.rows)
        if n_rows < MIN_CLUSTER_SIZE or count in (1, n_rows):
            labels = np.arange(n_rows) % (count or 1)
        else:
            seed = random.randint(np.iinfo(np.int32).max)
            labels = partition(find_neighbors(sample.points), sample.source, count, seed)
        self.n_clusters_ = int(labels.max()) + 1
        self._search = NearestNeighbors(n_neighbors=min(MIN_CLUSTER_SIZE, n_rows))
        self._search.fit(points[sample.rows])
        self._labels, self._max_distances = (
            labels,
            self._noise_distances(points[sample.rows], labels),
        )

        found = self._assign(points)
        order = np.argsort(-np.bincount(found[found != NOISE]), kind="stable")
        ranks = np.argsort(order)
        self._labels, self._max_distances = ranks[labels], self._max_distances[order]
        self.labels_ = np.where(found == NOISE, NOISE, ranks[found])
        return self

    def predict(self, X: ArrayLike) -> Integers:
        """The cluster of each row's nearest fitted row, or −1 where that cluster is too far."""
        check_is_fitted(self)
        return self._assign(self._rescale(validate_data(self, X, dtype=np.float64, reset=False)))

    def _check_count(self, n_distinct: int) -> int | None:
        count = self.n_clusters
        if isinstance(count, str) and count == "auto":
            return None
        if not (isinstance(count, numbers.Integral) and 1 <= int(count) <= MAX_CLUSTERS):
            raise ValueError(
                f'n_clusters must be "auto" or an integer from 1 to {MAX_CLUSTERS}; got {count!r}.'
            )
        if int(count) > n_distinct:
            raise ValueError(
                f"{count} clusters need as many distinct rows; got n_samples={n_distinct}."
            )
        return int(count)

    def _rescale(self, data: Floats) -> Floats:
        """Rows of moderate size, whose squared distances neither overflow nor lose their digits."""
        with np.errstate(over="ignore"):
            return ((data - self._centre) / self._unit).clip(-_MAX_COORDINATE, _MAX_COORDINATE)

    def _noise_distances(self, points: Floats, labels: Integers) -> Floats:
        """For each cluster, how far off a row's neighbours lie where it is a fraction as dense."""
        distances = self._search.kneighbors(points)[0]
        ratio = _MIN_NOISE_DISTANCE_RATIO
        if distances.shape[1] == MIN_CLUSTER_SIZE:
            dimension = intrinsic_dimension(points, distances[:, 1:])
            ratio = max(ratio, _NOISE_DENSITY_RATIO ** (1 / dimension))
        clusters = range(self.n_clusters_)
        return ratio * np.array([np.quantile(distances[labels == k, -1], 0.75) for k in clusters])

    def _assign(self, points: Floats) -> Integers:
        distances, nearest = self._search.kneighbors(points)
        labels = self._labels[nearest[:, 0]]
        return np.where(distances[:, -1] <= self._max_distances[labels], labels, NOISE)
