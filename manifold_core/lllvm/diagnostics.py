"""Reading a finished run: each point's covariance, and warnings of a collapsed fit."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.lllvm.inference import signal_fractions
from manifold_core.lllvm.multistart import MonitoredRun

# Directions in use score 0.15 to 1, and collapsed ones under 0.01.
_MIN_SIGNAL_FRACTION = 0.03


def point_blocks(covariance: Floats, n: int) -> Floats:
    """Each point's own d × d block of a (d·n, d·n) matrix."""
    return np.einsum("risi->irs", covariance.reshape(-1, n, len(covariance) // n, n)).copy()


def relative_blocks(covariance: Floats, n: int) -> Floats:
    """Each point's covariance about the centroid.

    Only the weak prior α fixes the centroid, so its variance would dominate every point's.
    """
    with_centroid = covariance.reshape(-1, n, len(covariance) // n, n).mean(axis=3).swapaxes(0, 1)
    shared = with_centroid + with_centroid.swapaxes(1, 2) - with_centroid.mean(axis=0)
    return point_blocks(covariance, n) - shared


def collapse_warnings(run: MonitoredRun) -> list[str]:
    """Say so if the fit has found no manifold, or has left a latent direction unused."""
    fractions = signal_fractions(run.problem, run.checkpoint)
    unused, columns = int(np.sum(fractions < _MIN_SIGNAL_FRACTION)), run.problem.n_features
    if columns <= len(fractions):
        return [
            f"The data has {columns} varying column{'s' * (columns > 1)} and the embedding "
            f"{len(fractions)}, so there is nothing to unroll and the ELBO says little."
        ]
    if unused == len(fractions):
        return [
            "The fit collapsed: the model explains this data as noise. Try another number of "
            "neighbours, or a method such as PCA."
        ]
    if unused:
        return [
            f"The fit collapsed in {unused} of its {len(fractions)} latent dimensions, which the "
            "data does not support. Try fewer dimensions."
        ]
    if run.em.state.bound <= run.problem.null_bound:
        return [
            "The ELBO is below the null model's: with this few points or this much noise, LL-LVM "
            "finds no evidence of a manifold and tends to collapse. The picture may still help."
        ]
    return []
