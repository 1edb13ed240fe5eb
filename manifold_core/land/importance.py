"""Integration by importance sampling (Eq. 13), for any dimension."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import chdtri, ndtri
from scipy.stats import multivariate_t, qmc

from manifold_core.arrays import Floats

_KERNELS, _GUARDS = 300, 120
_BATCH = 2000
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
        self,
        points: Floats,
        shares: Floats,
        data: Floats,
        rng: np.random.Generator,
        blur: float = 0.0,
    ) -> None:
        """Follow `points` weighted by `shares`, widened by `blur` to at most 4 times the volume.

        Some kernels go on any of the `data`. Otherwise a component could spread over another's
        points, where it has no draws, and never pay for that mass.
        """
        shares, dimension = shares / shares.sum(), points.shape[1]
        self._mean = shares @ points
        offsets = points - self._mean
        covariance = (shares * offsets.T) @ offsets
        # A component on few or coplanar points still has some width in every direction.
        overall = points.var(axis=0) + 1e-6 * points.var(axis=0).mean()
        covariance += np.diag(
            1e-3 * np.diag(covariance) + (1e-6 + (shares**2).sum() ** 2) * overall
        )
        widening = np.minimum(blur**2, (4 ** min(2 / dimension, 1) - 1) * np.diag(covariance))
        self._root = np.linalg.cholesky(covariance + np.diag(widening))
        own = points[rng.choice(len(points), _KERNELS - _GUARDS, p=shares)]
        self._centres = self._whiten(np.r_[own, rng.choice(data, _GUARDS)])
        self._bandwidth = _KERNELS ** (-1 / (dimension + 4))

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        """`count` independent draws, whose spread gives a standard error."""
        return self._from_uniform(rng.random((count, len(self._mean) + 2)))

    def draw_evenly(self, count: int, rng: np.random.Generator) -> Draws:
        """`count` quasi-random draws, which leave fewer gaps for a fit to exploit."""
        sobol = qmc.Sobol(len(self._mean) + 2, seed=rng)
        return self._from_uniform(sobol.random_base2((count - 1).bit_length())[:count])

    def _from_uniform(self, uniform: Floats) -> Draws:
        """The first column picks the part of the mixture, and the second a kernel or a radius."""
        dimension, uniform = len(self._mean), np.clip(uniform, 1e-12, None)
        kinds, picks = np.searchsorted(np.cumsum(_SHARES)[:-1], uniform[:, :1]), uniform[:, 1]
        normal = ndtri(uniform[:, 2:])
        near = self._centres[(picks * _KERNELS).astype(int)] + self._bandwidth * normal
        heavy = normal / np.sqrt(chdtri(_DEGREES_OF_FREEDOM, picks) / _DEGREES_OF_FREEDOM)[:, None]
        white = np.where(kinds == 0, near, np.where(kinds == 1, heavy, _WIDE * heavy))

        student = multivariate_t(shape=np.eye(dimension), df=_DEGREES_OF_FREEDOM)
        batches = np.array_split(white, 1 + len(white) // _BATCH)
        parts = [
            np.concatenate([self._kernel_density(batch) for batch in batches]),
            student.pdf(white),
            student.pdf(white / _WIDE) / _WIDE**dimension,
        ]
        density = _SHARES @ np.vstack(parts) / np.diag(self._root).prod()
        return Draws(self._mean + white @ self._root.T, 1 / (density * len(white)))

    def _kernel_density(self, white: Floats) -> Floats:
        exponents = cdist(white, self._centres, "sqeuclidean") / (2 * self._bandwidth**2)
        volume = (np.sqrt(2 * np.pi) * self._bandwidth) ** len(self._mean)
        return np.exp(-np.minimum(exponents, 200)).mean(axis=1) / volume

    def _whiten(self, points: Floats) -> Floats:
        return np.linalg.solve(self._root, (points - self._mean).T).T


def effective_size(terms: Floats) -> float:
    """How many equally weighted draws these are worth."""
    relative = (terms + 1e-300) / (terms.max() + 1e-300)
    return float(relative.sum() ** 2 / (relative @ relative))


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
