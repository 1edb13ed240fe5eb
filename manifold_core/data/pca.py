"""Exact principal components of a table of any shape."""

import numpy as np
from scipy.linalg import blas, eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from manifold_core.arrays import Floats

# A direction with less of the leading variance than this is rounding error.
MIN_RELATIVE_VARIANCE = 1e-10
MAX_DENSE_SIZE = 1500


def principal_components(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Up to `count` leading directions that have any variance, and the share of each.

    They come from the smaller of the two Gram matrices. scikit-learn's PCA has that route for tall
    tables only: on a wide one it approximates, or reads the whole table hundreds of times.
    """
    tall = centred.shape[0] >= centred.shape[1]
    gram = centred.T @ centred if tall else centred @ centred.T
    gram /= np.trace(gram)
    shares, vectors = _leading_eigenpairs(gram, min(count, len(gram)))
    kept = shares > MIN_RELATIVE_VARIANCE * shares[0]
    directions = vectors.T[kept] if tall else vectors.T[kept] @ centred
    # The largest loading is positive, as in scikit-learn.
    largest = directions[np.arange(len(directions)), np.abs(directions).argmax(axis=1)]
    lengths = np.sign(largest) * np.linalg.norm(directions, axis=1)
    return directions / lengths[:, None], shares[kept]


def _leading_eigenpairs(gram: Floats, count: int) -> tuple[Floats, Floats]:
    size = len(gram)
    if size <= MAX_DENSE_SIZE:
        values, vectors = eigh(gram, subset_by_index=(size - count, size - 1))
    else:
        # Lanczos is limited by the speed of memory, and a symmetric product reads half as much.
        product = LinearOperator(gram.shape, lambda v: blas.dsymv(1.0, gram.T, v), dtype=float)
        start = np.random.default_rng(0).normal(size=size)
        values, vectors = eigsh(product, count, ncv=2 * count + 40, v0=start, tol=1e-12)
    order = np.argsort(-values)
    return values[order], vectors[:, order]
