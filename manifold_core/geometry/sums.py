"""The local variance S_d(x) = Σ_n w_n(x) (x_nd − x_d)², summed point by point, with σ = 1."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import decay, kernel


@kernel
def sum_scratch(points: Floats) -> Floats:
    """Working memory for `add_sums`."""
    return np.empty((points.shape[0] + 3, points.shape[1]))


@kernel
def add_sums(
    points: Floats,
    reach: float,
    position: Floats,
    step: Floats,
    order: np.int64,
    variance: Floats,
    slope: Floats,
    curvature: Floats,
    scratch: Floats,
) -> None:
    """Add what `points` contribute at one position; `field.evaluate` describes the outputs.

    `points` is (n_features, n_samples), sorted along its first row, so that those within `reach`
    on that axis are one slice. Each loop over them is kept simple enough to vectorise.
    """
    dimension = len(position)
    first = np.searchsorted(points[0], position[0] - reach)
    count = np.searchsorted(points[0], position[0] + reach) - first
    if count == 0:
        return
    weight, term, blend = scratch[dimension], scratch[dimension + 1], scratch[dimension + 2]
    for n in range(count):
        weight[n] = 0.0
        blend[n] = 0.0
    for d in range(dimension):
        offset, row, here = scratch[d], points[d, first:], position[d]
        for n in range(count):
            offset[n] = row[n] - here
            weight[n] += offset[n] * offset[n]
    total_weight = 0.0
    for n in range(count):
        weight[n] = decay(0.5 * weight[n])
        total_weight += weight[n]

    total_blend = 0.0
    for d in range(dimension):
        offset = scratch[d]
        first_moment = second_moment = 0.0
        for n in range(count):
            term[n] = weight[n] * offset[n] * offset[n]
            first_moment += weight[n] * offset[n]
            second_moment += term[n]
        variance[d] += second_moment
        if order >= 1:
            slope[d, d] -= 2 * first_moment
            for k in range(dimension):
                other, total = scratch[k], 0.0
                for n in range(count):
                    total += term[n] * other[n]
                slope[d, k] += total
        if order >= 2:
            share = (step[d] / variance[d]) ** 2
            total_blend += share * second_moment
            for n in range(count):
                blend[n] += share * term[n]

    if order >= 2:
        for d in range(dimension):
            share = (step[d] / variance[d]) ** 2
            curvature[d, d] += 2 * share * total_weight - total_blend
            for k in range(d + 1):
                shares = 2 * (share + (step[k] / variance[k]) ** 2)
                offset, other, total = scratch[d], scratch[k], 0.0
                for n in range(count):
                    total += (blend[n] - shares * weight[n]) * offset[n] * other[n]
                curvature[d, k] += total
                curvature[k, d] = curvature[d, k]
