"""A fitted embedding as local linear charts, which embed new points and decode coordinates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches

from manifold_core.arrays import Floats, Integers
from manifold_core.threads import lazy

# Entries in the largest temporary array, which bounds memory for any number of points.
_BATCH_ENTRIES = 4_000_000


@dataclass(frozen=True, eq=False)
class Atlas:
    """The fitted points, centred and scaled as in the fit, each with its coordinates and map."""

    points: Floats  # (n, m)
    coordinates: Floats  # (n, d)
    maps: Floats  # (n, m, d)
    covariances: Floats  # (n, d, d), of the coordinates
    gamma: float
    alpha: float
    n_neighbors: int

    def embed(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of each point's coordinates, given its nearest fitted points.

        A point that was itself fitted gets its fitted values.
        """
        _, m, d = self.maps.shape
        means, covariances = np.empty((len(points), d)), np.empty((len(points), d, d))
        search = NearestNeighbors(n_neighbors=self.n_neighbors).fit(self.points)
        for batch in gen_batches(len(points), _BATCH_ENTRIES // (self.n_neighbors * m * d) + 1):
            near = search.kneighbors(points[batch], return_distance=False)
            offsets = points[batch, None] - self.points[near]
            # An edge's map is the mean of its ends'; a new point's is its neighbours' mean.
            maps = self.maps[near]
            maps = (maps + maps.mean(axis=1, keepdims=True)).swapaxes(2, 3) / 2
            precisions = 2 * self.gamma * maps @ maps.swapaxes(2, 3) + 2 * np.eye(d)
            information = precisions @ self.coordinates[near][..., None]
            information += 2 * self.gamma * maps @ offsets[..., None]
            covariances[batch] = np.linalg.inv(precisions.sum(axis=1) + self.alpha * np.eye(d))
            means[batch] = (covariances[batch] @ information.sum(axis=1))[..., 0]
            fitted = np.abs(offsets[:, 0]).max(axis=1) < 1e-12
            means[batch][fitted] = self.coordinates[near[fitted, 0]]
            covariances[batch][fitted] = self.covariances[near[fitted, 0]]
        return means, covariances

    def reconstruct(self, coordinates: Floats) -> Floats:
        """Average what the nearest charts predict."""
        search = NearestNeighbors(n_neighbors=self.n_neighbors).fit(self.coordinates)
        near = search.kneighbors(coordinates, return_distance=False)
        constant, linear = self._predictions(coordinates, near)
        return constant + self._linear_weight * linear

    @lazy
    def _linear_weight(self) -> float:
        """The weight on the linear terms that best predicts each fitted point from the others.

        It is near 1 on a smooth surface and near 0 on images, whose maps mostly fit noise.
        """
        search = NearestNeighbors(n_neighbors=self.n_neighbors).fit(self.coordinates)
        constant, linear = self._predictions(self.coordinates, search.kneighbors()[1])
        weight = np.sum((self.points - constant) * linear) / (np.sum(linear**2) + 1e-100)
        return float(np.clip(weight, 0, 1))

    def _predictions(self, coordinates: Floats, near: Integers) -> tuple[Floats, Floats]:
        rows = np.arange(0, near.size + 1, self.n_neighbors)

        def average(weights: Floats, values: Floats) -> Floats:
            shape = len(near), len(values)
            mixing = sparse.csr_array((weights.ravel(), near.ravel(), rows), shape=shape)
            return mixing @ values / self.n_neighbors

        steps = coordinates[:, None] - self.coordinates[near]
        terms = (average(steps[..., r], self.maps[..., r]) for r in range(steps.shape[2]))
        return average(np.ones(near.shape), self.points), np.asarray(sum(terms))
