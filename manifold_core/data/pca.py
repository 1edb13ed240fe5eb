"""Principal components of a table of any shape, to full accuracy.

scikit-learn's solvers for a table that is both long and wide either approximate, or read the whole
table hundreds of times for one vector each.
"""

import numpy as np
from scipy.linalg import eigh

from manifold_core.arrays import Floats

# A direction with less of the leading variance than this is rounding error.
MIN_RELATIVE_VARIANCE = 1e-10
MIN_REPORTED_SHARES = 10
# Up to this size, forming the Gram matrix costs less than iterating does.
MAX_DENSE_SIZE = 1500
RESIDUAL_TOLERANCE, SHARE_TOLERANCE = 1e-8, 1e-7


def principal_components(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` leading directions that have any variance, and their shares of it.

    The shares go on to the tenth component, for a scree plot.
    """
    tall = centred.shape[0] >= centred.shape[1]
    factor = centred.T if tall else centred
    size, total = len(factor), np.einsum("nd,nd->", centred, centred)
    reported = min(max(count, MIN_REPORTED_SHARES), size)
    if size <= MAX_DENSE_SIZE:
        shares, vectors = _leading(factor @ factor.T / total, reported)
    else:
        shares, vectors = _block_lanczos(factor, total, count, reported)
    shares = shares[shares > MIN_RELATIVE_VARIANCE * shares[0]]
    vectors = vectors[: min(count, len(shares))]
    directions = vectors if tall else vectors @ centred
    # The largest loading is positive, as in scikit-learn.
    largest = directions[np.arange(len(directions)), np.abs(directions).argmax(axis=1)]
    lengths = np.sign(largest) * np.linalg.norm(directions, axis=1)
    return directions / lengths[:, None], shares


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of a symmetric matrix, and their vectors as rows."""
    values, vectors = eigh(matrix, subset_by_index=(len(matrix) - count, len(matrix) - 1))
    return values[::-1], vectors.T[::-1]


def _block_lanczos(
    factor: Floats, total: float, count: int, reported: int
) -> tuple[Floats, Floats]:
    """`_leading` for ``factor @ factor.T / total``, without forming it.

    A pass over the table costs little more for a block of vectors than for one.
    """
    size, width = len(factor), reported + 6
    block = np.random.default_rng(0).normal(size=(width, size))
    basis, images = np.empty((0, size)), np.empty((0, size))
    projected, previous = np.empty((0, 0)), np.zeros(reported)
    while len(basis) + width <= size // 2:
        # Twice, since one round leaves rounding error wherever the basis already holds the block.
        for _ in range(2):
            block = np.linalg.qr((block - block @ basis.T @ basis).T)[0].T
        basis, block = np.vstack([basis, block]), block @ factor @ factor.T / total
        images = np.vstack([images, block])
        # `eigh` reads only the lower triangle.
        projected = np.vstack([np.pad(projected, ((0, 0), (0, width))), block @ basis.T])
        shares, weights = _leading(projected, reported)
        vectors = weights[:count] @ basis
        residuals = np.linalg.norm(
            weights[:count] @ images - shares[:count, None] * vectors, axis=1
        )
        allowed = np.maximum(RESIDUAL_TOLERANCE * shares[:count], 1e-14 * shares[0])
        if (residuals <= allowed).all() and (shares - previous).max() <= SHARE_TOLERANCE:
            return shares, vectors
        previous = shares
    return _leading(factor @ factor.T / total, reported)
