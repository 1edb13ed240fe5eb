"""The broad component that takes outliers, so that no LAND has to stretch to reach them."""

import numpy as np
from scipy.spatial import KDTree

from manifold_core.arrays import Booleans, Floats
from manifold_core.land.proposal import student_log_density
from manifold_core.spread import inliers

# The heaviest tails that still have a variance.
_DEGREES_OF_FREEDOM = 3
_MIN_GROUP = 10  # rows
_ISOLATED_SHARE, _ISOLATION_RANK = 0.02, 4
_DOMAIN_DRAWS = 100_000


class Background:
    """A Student's t with the data's mean and covariance as location and scale.

    It is truncated to `bounds`, (n_features, 2), which may be infinite.
    """

    def __init__(self, X: Floats, bounds: Floats) -> None:
        bulk = X[inliers(X)]
        self._mean, self._bounds = bulk.mean(axis=0), bounds
        variances = np.where(np.ptp(bulk, axis=0) > 0, bulk.var(axis=0), X.var(axis=0))
        floor = 1e-3 * variances + 1e-24 * variances.max()
        self._root = np.linalg.cholesky(np.atleast_2d(np.cov(bulk.T, ddof=0)) + np.diag(floor))
        self._log_mass = 0.0  # within the bounds
        if np.isfinite(bounds).any():
            draws = self._untruncated(_DOMAIN_DRAWS, np.random.default_rng(0))
            self._log_mass = np.log(self._inside(draws).mean())

    def log_density(self, points: Floats) -> Floats:
        """At `points` within the bounds."""
        values = student_log_density(points, self._mean, self._root, _DEGREES_OF_FREEDOM)
        return values - self._log_mass

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Random points within the bounds, by rejection."""
        kept = np.empty((0, len(self._mean)))
        while len(kept) < count:
            draws = self._untruncated(count, rng)
            kept = np.r_[kept, draws[self._inside(draws)]]
        return kept[:count]

    def _untruncated(self, count: int, rng: np.random.Generator) -> Floats:
        divisors = np.sqrt(rng.chisquare(_DEGREES_OF_FREEDOM, (count, 1)) / _DEGREES_OF_FREEDOM)
        return self._mean + rng.standard_normal((count, len(self._mean))) / divisors @ self._root.T

    def _inside(self, points: Floats) -> Booleans:
        return np.all(np.clip(points, *self._bounds.T) == points, axis=1)


def far_outliers(X: Floats) -> Booleans:
    """The rows that are left to the background, and that the metric and the components never see.

    Far rows that are numerous enough to be a cluster are judged again among themselves.
    """
    far = ~inliers(X)
    if _MIN_GROUP <= far.sum() < len(X):
        far[far] = far_outliers(X[far])
    return far


def isolated(points: Floats) -> Booleans:
    """The 2% of distinct `points` that are furthest from their fourth nearest neighbour.

    A start that counted them could give one of them a component of its own.
    """
    chosen = np.zeros(len(points), bool)
    if len(points) > 3 * _ISOLATION_RANK:
        spacing = KDTree(points).query(points, [_ISOLATION_RANK + 1])[0][:, 0]
        count = int(np.ceil(_ISOLATED_SHARE * len(points)))
        chosen[np.argsort(-spacing, kind="stable")[:count]] = True
    return chosen
