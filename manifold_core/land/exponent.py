"""½ uᵀΣ⁻¹u, the exponent of a LAND, also where the Log map fails."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.land.moments import half_mahalanobis
from manifold_core.metrics import Logs, NormalCoordinates


def exponents(normal: NormalCoordinates, precision: Floats, points: Floats, logs: Logs) -> Floats:
    """The exponent at `points`, with the straight-line bound wherever their `logs` failed.

    Scores and normalisers both come from here, so the density integrates to 1 whatever fails.
    """
    values = half_mahalanobis(logs.coordinates, precision)
    if not logs.converged.all():
        values[~logs.converged] = straight_line_bound(normal, precision, points[~logs.converged])
    return values


def straight_line_bound(normal: NormalCoordinates, precision: Floats, points: Floats) -> Floats:
    """Eq. 11: uᵀΣ⁻¹u is at most the straight line's squared length over λ_min(Σ)."""
    lengths = normal.metric.straight_length(normal.origin, points)
    return lengths**2 * np.linalg.eigvalsh(precision)[-1] / 2
