"""Second moments and quadratic forms of normal coordinates.

A search asks for these thousands of times on small arrays. As NumPy calls they would keep the
threads queueing for the GIL.
"""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel

_THINNEST = 2e-4  # of the total variance, in any direction
_NEIGHBOURS = 10
_MOST_FOR_SHAPE = 500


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
def whiten(coordinates: Floats, shares: Floats, points: Floats, mean: Floats) -> Floats:
    """The inverse square root of the mean of u uᵀ under `shares`, which sum to 1.

    The moment is widened so that it cannot collapse: a component that rests on a few distinct
    points, however often they repeat, is made to reach its ten nearest. That term vanishes with
    the square of their effective number. The root is the symmetric one, which changes little
    between neighbouring means.
    """
    dimension = len(mean)
    moment, shape = np.zeros((dimension, dimension)), np.zeros(dimension)
    nearest = np.full(min(_NEIGHBOURS + 1, len(points)), np.inf)
    total = fewness = 0.0
    for n in range(len(points)):
        square = 0.0
        for d in range(dimension):
            square += coordinates[n, d] ** 2
            if n < _MOST_FOR_SHAPE:
                shape[d] += abs(points[n, d] - mean[d])
            for k in range(dimension):
                moment[d, k] += shares[n] * coordinates[n, d] * coordinates[n, k]
        total += shares[n] * square
        fewness += 3 * shares[n] ** 2
        if square < nearest[-1]:
            for rank in range(len(nearest)):
                nearest[rank], square = min(nearest[rank], square), max(nearest[rank], square)
    widening = (_THINNEST * total + min(fewness, 1.0) ** 2 * nearest[-1]) / dimension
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
