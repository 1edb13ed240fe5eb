"""The neighbour graph: building it, connecting it, and its Laplacian."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.sparse import csgraph
from sklearn.utils import check_array

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.threads import lazy


@dataclass(frozen=True, eq=False)
class UnweightedGraph:
    """An undirected graph on `n` points. `edges` is (n_edges, 2), sorted, smaller end first."""

    n: int
    edges: Integers

    @classmethod
    def from_pairs(cls, n: int, pairs: ArrayLike) -> "UnweightedGraph":
        ends = np.sort(np.asarray(pairs, dtype=np.int64).reshape(-1, 2), axis=1)
        codes = np.unique(ends[ends[:, 0] != ends[:, 1]] @ [n, 1])
        return cls(n, np.column_stack(np.divmod(codes, n)))

    @classmethod
    def from_adjacency(cls, adjacency: ArrayLike, n: int) -> "UnweightedGraph":
        """Take a user's matrix as it is, or say why the model cannot."""
        matrix = sparse.csr_array(
            check_array(adjacency, accept_sparse="csr", dtype=np.float64, input_name="graph")
        )
        if matrix.shape != (n, n):
            raise ValueError(
                f"graph must be {n} × {n}, one row for each point; got {matrix.shape}."
            )
        if not np.isin(matrix.data, (0, 1)).all():
            raise ValueError("graph must hold only 0 and 1: LL-LVM has no edge weights.")
        if matrix.diagonal().any():
            raise ValueError("graph must have a zero diagonal: no point is its own neighbour.")
        if (matrix != matrix.T).nnz:
            raise ValueError("graph must be symmetric; (G + G.T) > 0 makes it so.")
        return cls.from_pairs(n, np.column_stack(matrix.nonzero()))

    def with_edges(self, pairs: ArrayLike) -> "UnweightedGraph":
        return UnweightedGraph.from_pairs(
            self.n, np.vstack([self.edges, np.reshape(pairs, (-1, 2))])
        )

    def without_edges(self, pairs: ArrayLike) -> "UnweightedGraph":
        return UnweightedGraph(
            self.n, self.edges[~UnweightedGraph.from_pairs(self.n, pairs).has(self.edges)]
        )

    def has(self, edges: Integers) -> Booleans:
        return np.isin(edges @ [self.n, 1], self.edges @ [self.n, 1])

    def __reduce__(self) -> tuple:
        # Leaves the cached dense matrices out of a pickled model.
        return UnweightedGraph, (self.n, self.edges)

    def weighted(self, weights: Floats) -> sparse.csr_array:
        """The symmetric matrix that has one weight for each edge."""
        i, j = self.edges.T.astype(np.int32)
        return sparse.csr_array(
            (np.tile(weights, 2), (np.r_[i, j], np.r_[j, i])), shape=(self.n, self.n)
        )

    def lengths(self, points: Floats) -> Floats:
        """Each edge's length, kept positive so that sparse matrices do not lose the edge."""
        lengths = np.linalg.norm(points[self.edges[:, 0]] - points[self.edges[:, 1]], axis=1)
        return np.maximum(lengths, 1e-12 * lengths.max())

    def path_lengths(self, points: Floats, sources: Integers | None = None) -> Floats:
        """Shortest distances along the edges, from `sources` (by default all) to every point."""
        return csgraph.dijkstra(self.weighted(self.lengths(points)), indices=sources)

    @lazy
    def adjacency(self) -> sparse.csr_array:
        return self.weighted(np.ones(len(self.edges)))

    @lazy
    def components(self) -> Integers:
        """The connected component that each point lies in, numbered from 0."""
        return csgraph.connected_components(self.adjacency, directed=False)[1]

    @lazy
    def laplacian(self) -> sparse.csr_array:
        return sparse.csr_array(csgraph.laplacian(self.adjacency))

    @lazy
    def eigenvalues(self) -> Floats:
        """The Laplacian's spectrum, ascending from exactly 0."""
        return np.r_[0.0, linalg.eigvalsh(self.laplacian.toarray())[1:]]

    @lazy
    def green(self) -> Floats:
        """The Green's function: the Laplacian's pseudo-inverse. The graph must be connected."""
        shifted = self.laplacian.toarray() + 1 / self.n
        return np.ascontiguousarray(linalg.inv(shifted) - 1 / self.n)


def neighbor_graph(distances: Floats, n_neighbors: int) -> UnweightedGraph:
    """Join two points when either is among the other's nearest."""
    n = len(distances)
    # Rounded, so that ties are broken by the rows' order and not by unit-dependent rounding error.
    ranked = np.round(distances / distances.max(), 11)
    np.fill_diagonal(ranked, np.inf)
    nearest = np.argsort(ranked, axis=1, kind="stable")[:, :n_neighbors]
    return UnweightedGraph.from_pairs(
        n, np.column_stack([np.arange(n).repeat(n_neighbors), nearest.ravel()])
    )


def joining_edges(graph: UnweightedGraph, distances: Floats) -> Integers:
    """The shortest links that make the graph connected: (n_components − 1, 2)."""
    components = graph.components.copy()
    links = []
    while (outside := np.flatnonzero(components != components[0])).size:
        inside = np.flatnonzero(components == components[0])
        gaps = np.round(distances[np.ix_(inside, outside)] / distances.max(), 11)
        i, j = np.unravel_index(gaps.argmin(), gaps.shape)
        links.append((inside[i], outside[j]))
        components[components == components[outside[j]]] = components[0]
    return UnweightedGraph.from_pairs(graph.n, links).edges
