"""The Riemannian metric that a fitted LL-LVM induces on its latent space.

A latent step dx at point i moves the data by Cᵢ dx, so its expected squared length is
dxᵀ E[CᵢᵀCᵢ] dx, as Tosi et al. (2014) take the expected metric of a GP-LVM. The model says nothing
between or beyond its points, so there the tensor is interpolated, and made large where no point is
near.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import exprel
from sklearn.utils import gen_batches

from manifold_core.arrays import Floats
from manifold_core.metrics import CustomMetric
from manifold_core.threads import lazy

# Far from every point, a step counts this many times the length that it has on average.
OFF_DATA_FACTOR = 20
# A point's kernel is half as wide as the distance to this neighbour, so that the kernels sum to
# about 2.5 inside a surface, and to at least 1 at any point. Wider kernels let paths cut into
# holes; narrower ones make them swerve round chance gaps in the sampling.
_BANDWIDTH_NEIGHBOR = 5
# The kernel sum below which a place counts as empty. Lengths grow by 2% where the sum is 1.
_EMPTY_SUM = 0.2
_BATCH_ENTRIES = 500_000


class LatentTensor:
    """The function from (p, d) latent places to their (p, d, d) tensors.

    With Gaussian kernels wᵢ(x) that sum to s(x), and the emptiness e = exp(−s / s₀),

        M(x) = F²ᵉ · [(1 − e) Σᵢ wᵢ Gᵢ / s + e · g I]

    where Gᵢ are the `tensors` at the (n, d) `coordinates`, g is their mean eigenvalue, and F is
    `OFF_DATA_FACTOR`. M is smooth and positive definite everywhere.
    """

    def __init__(self, coordinates: Floats, tensors: Floats) -> None:
        n, d = coordinates.shape
        rank = min(_BANDWIDTH_NEIGHBOR, n - 1) + 1
        widths = KDTree(coordinates).query(coordinates, [rank])[0][:, 0] / 2
        # The floor keeps clusters that have shrunk to points within the solvers' resolution.
        self.bandwidth = max(float(np.median(widths)), np.ptp(coordinates, axis=0).max() / 150)
        # Unclipped, the kernel of an isolated point would cover the holes around it.
        widths = np.clip(widths, 0.75 * self.bandwidth, 1.5 * self.bandwidth)
        self._coordinates, self._exponents = coordinates, -0.5 / widths**2
        self._tensors = tensors.reshape(n, d * d)
        self._mean_tensor = np.eye(d).ravel() * np.trace(tensors.mean(axis=0)) / d

    def __call__(self, points: Floats) -> Floats:
        n, d = self._coordinates.shape
        tensors = np.empty((len(points), d * d))
        for batch in gen_batches(len(points), _BATCH_ENTRIES // n) if len(points) else ():
            weights = cdist(points[batch], self._coordinates, "sqeuclidean")
            weights *= self._exponents
            # Denormal numbers are slow, and weights this small count for nothing.
            np.exp(np.maximum(weights, -100, out=weights), out=weights)
            ratio = weights.sum(axis=1, keepdims=True) / _EMPTY_SUM
            emptiness = np.exp(-ratio)
            # exprel(−r) = (1 − e) / r, which stays finite as the sum goes to zero.
            local = exprel(-ratio) / _EMPTY_SUM * (weights @ self._tensors)
            blend = local + emptiness * self._mean_tensor
            tensors[batch] = OFF_DATA_FACTOR ** (2 * emptiness) * blend
        return tensors.reshape(-1, d, d)


@dataclass(frozen=True, eq=False)
class LatentGeometry:
    """What a fit's metric is built from, if it is ever asked for."""

    coordinates: Floats  # (n, d)
    maps: Floats  # (n, m, d): the posterior means
    map_covariances: Floats  # (n, d, d), of each of a map's m rows
    covered: Floats  # (any, d): the places that the metric's bounds must hold

    @lazy
    def metric(self) -> CustomMetric:
        expected = self.maps.mT @ self.maps + self.maps.shape[1] * self.map_covariances
        tensor = LatentTensor(self.coordinates, expected)
        # Room for the tensor to rise on every side.
        margin = 4 * tensor.bandwidth
        low, high = self.covered.min(axis=0) - margin, self.covered.max(axis=0) + margin
        return CustomMetric(tensor, np.column_stack([low, high]), scale=tensor.bandwidth)
