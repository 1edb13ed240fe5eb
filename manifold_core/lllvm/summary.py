"""Reading a finished run: one block for each point, and what the user should be told."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.lllvm.inference import signal_shares
from manifold_core.lllvm.search import Run

# Directions in use score 0.15 to 1, and collapsed ones under 0.01.
_LEAST_SIGNAL = 0.03


def point_blocks(covariance: Floats, n: int) -> Floats:
    """Each point's own d × d block of a (d·n, d·n) matrix."""
    return np.einsum("risi->irs", covariance.reshape(-1, n, len(covariance) // n, n)).copy()


def relative_blocks(covariance: Floats, n: int) -> Floats:
    """Each point's covariance about the centroid.

    Only the prior holds the embedding as a whole in place, and that doubt would swamp the rest.
    """
    with_centroid = covariance.reshape(-1, n, len(covariance) // n, n).mean(axis=3).swapaxes(0, 1)
    shared = with_centroid + with_centroid.swapaxes(1, 2) - with_centroid.mean(axis=0)
    return point_blocks(covariance, n) - shared


def verdict(run: Run) -> list[str]:
    """Say so if the fit has found no manifold, or has left a latent direction unused."""
    shares = signal_shares(run.problem, run.kept)
    unused, columns = int(np.sum(shares < _LEAST_SIGNAL)), run.problem.n_features
    if columns <= len(shares):
        return [
            f"The data has {columns} varying column{'s' * (columns > 1)} and the embedding "
            f"{len(shares)}, so there is nothing to unroll and the gain says little."
        ]
    if unused == len(shares):
        return [
            "The fit collapsed: the model explains this data as noise. Try another number of "
            "neighbours, or a method such as PCA."
        ]
    if unused:
        return [
            f"The fit collapsed in {unused} of its {len(shares)} latent dimensions, which the "
            "data does not support. Try fewer dimensions."
        ]
    if run.ascent.gain <= 0:
        return [
            "The gain is negative: with this few points or this much noise, the model finds no "
            "evidence of a manifold and tends to collapse. The picture may still be of use."
        ]
    return []
