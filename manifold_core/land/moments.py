"""Second moments and quadratic forms of normal coordinates.

A search asks for these thousands of times on small arrays. As NumPy calls they would keep the
threads queueing for the GIL.
"""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel

_MIN_VARIANCE = 2e-4  # of the total variance, in any direction
_NEIGHBOURS = 10
_MAX_SHAPE_ROWS = 500


@kernel
def half_mahalanobis(coordinates: Floats, precision: Floats) -> Floats:
    """½ uᵀ Σ⁻¹ u for each row."""
    values = np.zeros(len(coordinates))
    for n in range(len(coordinates)):
        for d in range(len(precision)):
            for k in range(len(precision)):
                values[n] += coordinates[n, d] * precision[d, k] * coordinates[n, k] / 2
    return values


@kernel
def whiten(coordinates: Floats, weights: Floats, points: Floats, mean: Floats) -> Floats:
    """The inverse square root of the mean of u uᵀ under `weights`, which sum to 1.

    The moment has two floors, so that it cannot collapse. One is a small share of its trace. The
    other is the distance to the tenth nearest point, and fades with the square of the effective
    number of distinct points. Both are shared among the axes in proportion to the data's spread.
    The root is the symmetric one, which changes little between neighbouring means.
    """
    dimension = len(mean)
    moment, shape = np.zeros((dimension, dimension)), np.zeros(dimension)
    nearest = np.full(min(_NEIGHBOURS + 1, len(points)), np.inf)
    total = concentration = 0.0
    for n in range(len(points)):
        square = 0.0
        for d in range(dimension):
            square += coordinates[n, d] ** 2
            if n < _MAX_SHAPE_ROWS:
                shape[d] += abs(points[n, d] - mean[d])
            for k in range(dimension):
                moment[d, k] += weights[n] * coordinates[n, d] * coordinates[n, k]
        total += weights[n] * square
        concentration += 3 * weights[n] ** 2
        if square < nearest[-1]:
            for rank in range(len(nearest)):
                nearest[rank], square = min(nearest[rank], square), max(nearest[rank], square)
    widening = (_MIN_VARIANCE * total + min(concentration, 1.0) ** 2 * nearest[-1]) / dimension
    for d in range(dimension):
        share_of_spread = dimension * shape[d] ** 2 / (shape * shape).sum()
        moment[d, d] += widening * min(max(share_of_spread, 1e-6), 1.0)
    eigenvalues, vectors = np.linalg.eigh(moment)
    whitener = np.zeros_like(moment)
    for d in range(dimension):
        for k in range(dimension):
            for m in range(dimension):
                whitener[d, k] += vectors[d, m] * vectors[k, m] / np.sqrt(eigenvalues[m])
    return whitener
