"""Default σ and ρ, and the ranges worth trying, in the data's own units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from manifold_core.arrays import Floats
from manifold_core.geometry.checks import check_data

_SAMPLE = 600


@dataclass(frozen=True)
class Scales:
    """Values that give a good first picture, and the ends of a logarithmic search."""

    sigma: float
    rho: float
    sigma_range: tuple[float, float]
    rho_range: tuple[float, float]


def default_scales(X: ArrayLike) -> Scales:
    """Choose σ from the data's spread and spacing, and ρ from the local variance at that σ."""
    data = check_data(X)
    sample = _distinct_sample(data)
    spacing = np.median(np.sort(cdist(sample, sample))[:, min(6, len(sample) - 1)])
    sigma = float(max(0.2 * spread(sample), 0.8 * spacing))
    rho = 0.006 * typical_variance(data, sigma)
    return Scales(sigma, rho, (sigma / 8, sigma * 16), (rho / 1e3, rho * 1e4))


def typical_variance(data: Floats, sigma: float) -> float:
    """The local variance at a typical point, without ρ: what ρ is small or large against."""
    sample = _distinct_sample(data)
    squares = cdist(sample, sample, "sqeuclidean")
    variance = (np.exp(-0.5 * squares / sigma**2) * squares).sum(axis=1) / data.shape[1]
    # Beside a lone point, the local variance is still a fair share of σ².
    return float(
        max(np.median(variance) * len(data) / len(sample), min(sigma, spread(sample)) ** 2 / 4)
    )


def _distinct_sample(data: Floats) -> Floats:
    chosen = np.random.default_rng(0).permutation(len(data))[:_SAMPLE]
    sample = np.unique(data[chosen], axis=0)
    if len(sample) < 2:
        sample = np.unique(data, axis=0)[:_SAMPLE]
    if len(sample) < 2:
        raise ValueError("All points are identical, so they have no shape to learn.")
    return sample


def spread(points: Floats) -> float:
    """The root mean variance of the axes, without far outliers."""
    radii = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    kept = points[radii <= 4 * np.quantile(radii, 0.8, method="lower")]
    if not np.ptp(kept, axis=0).any():
        kept = points
    return float(np.sqrt(kept.var(axis=0).mean()))
