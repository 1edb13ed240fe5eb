"""The distribution that importance samples are drawn from."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri, gammaln, ndtri, softmax
from scipy.stats import qmc
from sklearn.cluster import kmeans_plusplus

from manifold_core.arrays import Floats

_MAX_PARTS, _MAX_POINTS, _ITERATIONS = 6, 2500, 3
_POOLING = 8  # points on each axis, at which a part's own covariance counts as much as the pooled
_UNIFORM_SHARE = 0.1


class Draws(NamedTuple):
    """Random points with ∫ f dx ≈ Σ weights · f(points)."""

    points: Floats
    weights: Floats


class Part(NamedTuple):
    """One Student's t of the mixture."""

    weight: float
    mean: Floats
    root: Floats  # the Cholesky factor of its scale
    freedom: float


class Proposal:
    """A mixture of Student's t's that follows the points' shape, with heavier tails than a LAND's.

    The paper draws from one Gaussian, whose weights have infinite variance once σ is large.
    """

    def __init__(
        self,
        points: Floats,
        weights: Floats,
        data: Floats,
        rng: np.random.Generator,
        nearness: Floats | None = None,
        blur: float = 0.0,
    ) -> None:
        """Follow the weighted `points`, widened by `blur` to at most 4 times the volume.

        Some draws go about the `data`, by each row's `nearness`. Otherwise a component could
        spread over another's points, where it has no draws, and never pay for that mass.
        """
        weights, uniform = weights / weights.sum(), np.full(len(data), 1 / len(data))
        near = uniform if nearness is None else nearness / nearness.sum() + _UNIFORM_SHARE * uniform
        spread = data.var(axis=0) + 1e-6 * data.var(axis=0).mean()
        # Rows and their weights; then the most parts, their share, widening and degrees of freedom.
        layers = [
            (points, weights, _MAX_PARTS, 0.73, 1.0, 8.0),
            (points, weights, 1, 0.03, 2.0, 3.0),
            (data, near / near.sum(), _MAX_PARTS, 0.2, 1.4, 4.0),
            (data, uniform, 1, 0.04, 1.0, 4.0),
        ]
        self._parts = [
            Part(share * weight, mean, widening * root, freedom)
            for rows, masses, count, share, widening, freedom in layers
            for weight, mean, root in _gaussians(rows, masses, count, spread, blur, rng)
        ]

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        """`count` independent draws, whose spread gives a standard error."""
        return self._from_uniform(rng.random((count, len(self._parts[0].mean) + 2)))

    def draw_evenly(self, count: int, rng: np.random.Generator) -> Draws:
        """`count` quasi-random draws, which leave fewer gaps for a fit to exploit."""
        sobol = qmc.Sobol(len(self._parts[0].mean) + 2, seed=rng)
        return self._from_uniform(sobol.random_base2((count - 1).bit_length())[:count])

    def _from_uniform(self, uniform: Floats) -> Draws:
        """The first column picks the part of the mixture, and the second a radius."""
        uniform = np.clip(uniform, 1e-12, None)
        shares = np.array([part.weight for part in self._parts])
        picks = np.searchsorted(np.cumsum(shares)[:-1], uniform[:, 0])
        points = ndtri(uniform[:, 2:])
        for pick, (_, mean, root, freedom) in enumerate(self._parts):
            rows = picks == pick
            divisors = np.sqrt(chdtri(freedom, uniform[rows, 1]) / freedom)[:, None]
            points[rows] = mean + points[rows] / divisors @ root.T
        heights = np.exp([student_log_density(points, *part[1:]) for part in self._parts])
        return Draws(points, 1 / (shares @ heights * len(points)))


def _gaussians(
    points: Floats,
    weights: Floats,
    most: int,
    spread: Floats,
    blur: float,
    rng: np.random.Generator,
) -> list[tuple[float, Floats, Floats]]:
    """A rough Gaussian mixture on weighted points, which scikit-learn's does not take.

    Returns each part's weight, mean and Cholesky factor.
    """
    if len(points) > _MAX_POINTS:
        rows, counts = np.unique(
            rng.choice(len(points), _MAX_POINTS, p=weights), return_counts=True
        )
        points, weights = points[rows], counts / _MAX_POINTS
    centre, dimension, size = weights @ points, points.shape[1], 1 / (weights**2).sum()
    points, count = points - centre, int(np.clip(size // (3 * dimension + 3), 1, most))
    members = np.ones((1, len(points)))
    if count > 1:
        seeds = kmeans_plusplus(
            points, count, sample_weight=weights, random_state=rng.integers(2**31)
        )[0]
        members = np.eye(count)[cdist(points, seeds).argmin(axis=1)].T
    for iteration in range(_ITERATIONS):
        masses = members * weights + 1e-100
        totals = masses.sum(axis=1)
        masses /= totals[:, None]
        means = masses @ points
        offsets = points - means[:, None]
        covariances = (masses[:, None] * offsets.mT) @ offsets
        own = 1 / (1 + _POOLING * dimension * (masses**2).sum(axis=1))[:, None, None]
        covariances = own * covariances + (1 - own) * np.tensordot(totals, covariances, 1)
        # A component on few or coplanar points still has some width in every direction.
        variances = np.einsum("kdd->kd", covariances)
        variances += 1e-3 * variances + (1e-6 + size**-2) * spread
        variances += np.minimum(blur**2, (4 ** min(2 / dimension, 1) - 1) * variances)
        roots = np.linalg.cholesky(covariances)
        if count == 1 or iteration == _ITERATIONS - 1:
            break
        heights = [
            student_log_density(points, *part, 30.0) for part in zip(means, roots, strict=True)
        ]
        members = softmax(np.array(heights) + np.log(totals)[:, None], axis=0)
    return list(zip(totals, centre + means, roots, strict=True))


def student_log_density(points: Floats, mean: Floats, root: Floats, freedom: float) -> Floats:
    """With `root` the Cholesky factor of the scale. SciPy's spends far longer on its checks."""
    white, power = np.linalg.inv(root) @ (points - mean).T, (freedom + len(mean)) / 2
    constant = gammaln(power) - gammaln(freedom / 2) - len(mean) / 2 * np.log(np.pi * freedom)
    return constant - np.log(np.diag(root)).sum() - power * np.log1p((white**2).sum(0) / freedom)
