"""Default σ and ρ, and the ranges worth trying, in the data's own units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import softmax

from manifold_core.arrays import Floats
from manifold_core.geometry.checks import check_data

_SAMPLE, _FEWEST_TO_SHARPEN = 600, 100
_RHO_SHARE = 0.006  # of the typical local variance
_SHARES = np.geomspace(1, 0.2, 10)  # of the broad σ
_CLEAR_LEAD = 0.15  # nats a point
_THIN = 0.4  # round clusters are above it, and a narrow σ only makes their density ragged
_LEVEL = 0.02  # lines along an axis are below it, and curves and slanted lines far above


@dataclass(frozen=True)
class Scales:
    """Values that give a good first picture, and the ends of a logarithmic search."""

    sigma: float
    rho: float
    sigma_range: tuple[float, float]
    rho_range: tuple[float, float]


def default_scales(X: ArrayLike) -> Scales:
    """Choose σ from the data's shape, and ρ from the local variance at that σ."""
    data = check_data(X)
    broad, sample = broad_sigma(data), _distinct_sample(data)
    is_dense = data.shape[1] == 2 and len(sample) >= _FEWEST_TO_SHARPEN
    sigma = _sharpened(sample, broad) if is_dense else broad
    rho = broad_rho = _RHO_SHARE * typical_variance(data, broad)
    if sigma < broad:
        # Thin parts are also long, so a gap must cost more for a path to go round it.
        rho = _RHO_SHARE * sigma / broad * typical_variance(data, sigma)
    return Scales(sigma, rho, (min(broad / 8, sigma / 3), broad * 16), (rho / 1e3, broad_rho * 1e4))


def broad_sigma(data: Floats) -> float:
    """A σ that shows the outline of any data: from its spread, or from its spacing if sparse."""
    sample = _distinct_sample(data)
    spacing = np.median(np.sort(cdist(sample, sample))[:, min(6, len(sample) - 1)])
    return float(max(0.2 * spread(sample), 0.8 * spacing))


def _sharpened(sample: Floats, broad: float) -> float:
    """A narrower σ where `broad` would blur thin parts together, as it does a spiral's arms.

    It is the bandwidth of the kernel estimate that best predicts each point from the others.
    """
    squares = cdist(sample, sample, "sqeuclidean") / broad**2
    np.fill_diagonal(squares, np.inf)
    # A few stray points would otherwise decide it.
    squares = squares[np.argsort(squares.min(axis=1))[: len(sample) - len(sample) // 50]]
    heights = [np.exp(-np.minimum(squares / (2 * share**2), 50)).sum(axis=1) for share in _SHARES]
    scores = np.log(heights) - 2 * np.log(_SHARES)[:, None]
    best = scores.mean(axis=1).argmax()
    lead = scores[best] - scores[0]
    is_clear = lead.mean() - 2 * lead.std() / np.sqrt(len(lead)) > _CLEAR_LEAD
    narrow = float(broad * _SHARES[best])
    is_thin = is_clear and _roundness(sample, 2.3 * narrow) < _THIN
    return narrow if is_thin and not _lies_on_levels(sample, narrow) else broad


def _roundness(sample: Floats, radius: float) -> float:
    """A typical neighbourhood's least variance over its greatest: 0 on a line, 1 in a blob."""
    weights = softmax(-0.5 * cdist(sample, sample, "sqeuclidean") / radius**2, axis=1)
    offsets = sample - (weights @ sample)[:, None]
    variances = np.linalg.eigvalsh((offsets.mT * weights[:, None]) @ offsets)
    return float(np.median(variances[:, 0] / (variances[:, -1] + 1e-12 * radius**2)))


def _lies_on_levels(sample: Floats, sigma: float) -> bool:
    """Whether the points lie on lines along an axis, as a column of ratings or counts puts them.

    Across such a line the local variance drops to ρ in a crease that the solvers cannot resolve.
    """
    squares = (sample - sample[:, None]) ** 2
    variances = np.einsum("pn,pnd->pd", np.exp(-0.5 * squares.sum(axis=2) / sigma**2), squares)
    return bool(np.mean(variances.min(axis=1) < _LEVEL * variances.max(axis=1)) > 0.5)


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
