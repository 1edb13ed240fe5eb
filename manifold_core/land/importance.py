"""Integration by importance sampling (Eq. 13), for any dimension."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import multivariate_t

from ..arrays import Floats

_KERNELS = 300
_DEGREES_OF_FREEDOM = 4
_WIDE = 2.5
# Of the draws: around the points, from a Student's t like them, and from a wide one.
_SHARES = np.array([0.4, 0.5, 0.1])


@dataclass(frozen=True)
class Draws:
    """Random points with ∫ f dx ≈ Σ weights · f(points)."""

    points: Floats
    weights: Floats


class Proposal:
    """Kernels that follow the points' shape, mixed with tails heavier than any LAND's.

    The paper draws from one Gaussian, whose weights have infinite variance once σ is large.
    """

    def __init__(
        self, points: Floats, shares: Floats, rng: np.random.Generator, blur: float = 0.0
    ) -> None:
        """Follow `points` weighted by `shares`, widened by `blur` but at most doubled."""
        shares, dimension = shares / shares.sum(), points.shape[1]
        self._mean = shares @ points
        offsets = points - self._mean
        covariance = (shares * offsets.T) @ offsets
        # A component on few or coplanar points still has some width in every direction.
        overall = points.var(axis=0) + 1e-6 * points.var(axis=0).mean()
        covariance += np.diag(
            1e-3 * np.diag(covariance) + (1e-6 + (shares**2).sum() ** 2) * overall
        )
        widening = np.minimum(blur**2, 3 * np.diag(covariance))
        self._root = np.linalg.cholesky(covariance + np.diag(widening))
        self._centres = self._whiten(points[rng.choice(len(points), _KERNELS, p=shares)])
        self._bandwidth = _KERNELS ** (-1 / (dimension + 4))

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        """`count` independent draws."""
        dimension = len(self._mean)
        student = multivariate_t(shape=np.eye(dimension), df=_DEGREES_OF_FREEDOM)
        kinds = rng.choice(3, count, p=_SHARES)[:, None]
        near = rng.choice(self._centres, count) + self._bandwidth * rng.normal(
            size=(count, dimension)
        )
        heavy = student.rvs(count, rng).reshape(count, dimension)
        white = np.where(kinds == 0, near, np.where(kinds == 1, heavy, _WIDE * heavy))
        kernels = logsumexp(
            -cdist(white, self._centres, "sqeuclidean") / (2 * self._bandwidth**2), axis=1
        )
        parts = [
            kernels - np.log(_KERNELS) - dimension * np.log(np.sqrt(2 * np.pi) * self._bandwidth),
            student.logpdf(white),
            student.logpdf(white / _WIDE) - dimension * np.log(_WIDE),
        ]
        density = _SHARES @ np.exp(parts) / np.diag(self._root).prod()
        return Draws(self._mean + white @ self._root.T, 1 / (density * count))

    def _whiten(self, points: Floats) -> Floats:
        return np.linalg.solve(self._root, (points - self._mean).T).T


def running_estimates(terms: Floats) -> pd.DataFrame:
    """The integral from the first 1, 2, … of `terms`, which sum to the estimate from all."""
    sizes = np.arange(1, len(terms) + 1)
    sums, squares = np.cumsum(terms * len(terms)), np.cumsum((terms * len(terms)) ** 2)
    with np.errstate(invalid="ignore", divide="ignore"):
        error = np.sqrt(np.maximum(squares / sizes - (sums / sizes) ** 2, 0) / (sizes - 1))
        return pd.DataFrame(
            {
                "n_samples": sizes,
                "normaliser": sums / sizes,
                "standard_error": error,
                "effective_sample_size": sums**2 / squares,
            }
        )
