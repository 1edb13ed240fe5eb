"""The distribution that importance samples are drawn from."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri, gammaln, ndtri
from scipy.stats import qmc

from manifold_core.arrays import Floats

_KERNELS, _DEFENSIVE_KERNELS = 200, 120
_BATCH = 2000
_WIDE = 2.5
# The Student's t parts: one that is nearly Gaussian, one with heavy tails, a wide one, and one
# that spans all the data.
_DEGREES_OF_FREEDOM = (30.0, 4.0, 3.0, 4.0)
# The least share of the draws for the kernels, the defensive kernels and each t.
_MIN_MIXING = np.array([0.04, 0.06, 0.0, 0.1, 0.04, 0.1])
_MIXING_POINTS, _MIXING_ITERATIONS = 300, 15


class Draws(NamedTuple):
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
        weights: Floats,
        data: Floats,
        rng: np.random.Generator,
        blur: float = 0.0,
    ) -> None:
        """Follow the weighted `points`, widened by `blur` to at most 4 times the volume.

        Some draws go near any of the `data`. Otherwise a component could spread over
        another's points, where it has no draws, and never pay for that mass.
        """
        weights, dimension = weights / weights.sum(), points.shape[1]
        self._mean = weights @ points
        offsets = points - self._mean
        covariance = (weights * offsets.T) @ offsets
        # A component on few or coplanar points still has some width in every direction.
        overall = data.var(axis=0) + 1e-6 * data.var(axis=0).mean()
        covariance += np.diag(
            1e-3 * np.diag(covariance) + (1e-6 + (weights**2).sum() ** 2) * overall
        )
        widening = np.minimum(blur**2, (4 ** min(2 / dimension, 1) - 1) * np.diag(covariance))
        self._root = np.linalg.cholesky(covariance + np.diag(widening))
        chosen = points[rng.choice(len(points), _KERNELS + _MIXING_POINTS, p=weights)]
        own, typical = np.split(self._whiten(chosen), [_KERNELS])
        self._centres = own, self._whiten(rng.choice(data, _DEFENSIVE_KERNELS))
        self._bandwidth = _KERNELS ** (-1 / (dimension + 4))
        white, origin, identity = self._whiten(data), np.zeros(dimension), np.eye(dimension)
        spanning = np.linalg.cholesky(np.atleast_2d(np.cov(white.T, ddof=0)) + 0.3 * identity)
        self._students: list[tuple[np.ndarray, np.ndarray]] = [
            (origin, identity),
            (origin, identity),
            (origin, _WIDE * identity),
            (white.mean(axis=0), spanning),
        ]
        self._mixing = self._fit_mixing(typical)

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        """`count` independent draws, whose spread gives a standard error."""
        return self._from_uniform(rng.random((count, len(self._mean) + 2)))

    def draw_evenly(self, count: int, rng: np.random.Generator) -> Draws:
        """`count` quasi-random draws, which leave fewer gaps for a fit to exploit."""
        sobol = qmc.Sobol(len(self._mean) + 2, seed=rng)
        return self._from_uniform(sobol.random_base2((count - 1).bit_length())[:count])

    def _fit_mixing(self, typical: Floats) -> Floats:
        """The parts' shares, by EM on points that are `typical` of the target."""
        densities = self._part_densities(typical) + 1e-300
        mixing = np.full(len(densities), 1 / len(densities))
        for _ in range(_MIXING_ITERATIONS):
            mixing = mixing * (densities / (mixing @ densities)).mean(axis=1)
        return _MIN_MIXING + (1 - _MIN_MIXING.sum()) * mixing

    def _from_uniform(self, uniform: Floats) -> Draws:
        """The first column picks the part of the mixture, and the second a kernel or a radius."""
        uniform = np.clip(uniform, 1e-12, None)
        parts, picks = np.searchsorted(np.cumsum(self._mixing)[:-1], uniform[:, 0]), uniform[:, 1]
        white = ndtri(uniform[:, 2:])
        for part, centres in enumerate(self._centres):
            rows = parts == part
            picked = centres[(picks[rows] * len(centres)).astype(int)]
            white[rows] = picked + self._bandwidth * white[rows]
        for part, (mean, root) in enumerate(self._students):
            rows, freedom = parts == part + len(self._centres), _DEGREES_OF_FREEDOM[part]
            divisors = np.sqrt(chdtri(freedom, picks[rows]) / freedom)[:, None]
            white[rows] = mean + white[rows] / divisors @ root.T

        batches = np.array_split(white, 1 + len(white) // _BATCH)
        density = np.concatenate([self._mixing @ self._part_densities(each) for each in batches])
        weights = np.diag(self._root).prod() / (density * len(white))
        return Draws(self._mean + white @ self._root.T, weights)

    def _part_densities(self, white: Floats) -> Floats:
        """(n_parts, n_points). A point that is a kernel's centre leaves that kernel out."""
        dimension, parts = len(self._mean), []
        for centres in self._centres:
            exponents = cdist(white, centres, "sqeuclidean") / (2 * self._bandwidth**2)
            heights = np.exp(-np.minimum(exponents, 200)) * (exponents > 1e-20)
            parts.append(heights.mean(axis=1) / (np.sqrt(2 * np.pi) * self._bandwidth) ** dimension)
        for freedom, (mean, root) in zip(_DEGREES_OF_FREEDOM, self._students, strict=True):
            parts.append(np.exp(student_log_density(white, mean, root, freedom)))
        return np.array(parts)

    def _whiten(self, points: Floats) -> Floats:
        return np.linalg.solve(self._root, (points - self._mean).T).T


def student_log_density(points: Floats, mean: Floats, root: Floats, freedom: float) -> Floats:
    """With `root` the Cholesky factor of the scale. SciPy's spends far longer on its checks."""
    white, power = np.linalg.solve(root, (points - mean).T), (freedom + len(mean)) / 2
    constant = gammaln(power) - gammaln(freedom / 2) - len(mean) / 2 * np.log(np.pi * freedom)
    return constant - np.log(np.diag(root)).sum() - power * np.log1p((white**2).sum(0) / freedom)
