"""Initial embeddings. EM finds only a local optimum, so the result depends on them."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from manifold_core.arrays import Floats
from manifold_core.lllvm.graph import UnweightedGraph


def _leading_coordinates(gram: Floats, n_components: int) -> Floats:
    n = len(gram)
    values, vectors = linalg.eigh(gram, subset_by_index=(n - n_components, n - 1))
    # A coordinate that starts at exactly zero stays there, so each gets a little variance.
    coordinates = (vectors * np.sqrt(np.maximum(values, 1e-6 * values[-1])))[:, ::-1]
    # An eigenvector's sign is arbitrary, so choose the one that makes its skewness positive.
    return coordinates * np.where(np.sum(coordinates**3, axis=0) < 0, -1, 1)


def isomap(data: Floats, graph: UnweightedGraph, n_components: int) -> Floats:
    """Classical scaling of the distances along the graph: best on a flat sheet, however rolled."""
    gram = -(graph.path_lengths(data) ** 2) / 2
    gram -= gram.mean(axis=0)
    return _leading_coordinates(gram - gram.mean(axis=1, keepdims=True), n_components)


def spectral(data: Floats, graph: UnweightedGraph, n_components: int) -> Floats:
    """The Laplacian eigenmap: best where the data falls into groups."""
    return _leading_coordinates(graph.green, n_components)


def pca(data: Floats, graph: UnweightedGraph, n_components: int) -> Floats:
    """Principal components: best where the data is nearly flat but the graph has gaps."""
    return _leading_coordinates(data @ data.T, n_components)


INITIALIZERS: dict[str, Callable[[Floats, UnweightedGraph, int], Floats]] = {
    "isomap": isomap,
    "spectral": spectral,
    "pca": pca,
}
