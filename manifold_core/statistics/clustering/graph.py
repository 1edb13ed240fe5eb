"""The neighbour graph on which paths run, and the small basins that clusters are built from."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from manifold_core.arrays import Floats, Integers

_MAX_NEIGHBORS = 128
_EDGES_PER_POINT = 8
_ASCENT_NEIGHBORS = 4
_MAX_STEP = 2.0


@dataclass(frozen=True)
class Neighbors:
    """Each point's nearest others, nearest first."""

    points: Floats
    search: NearestNeighbors
    distances: Floats
    indices: Integers

    @property
    def sparsity(self) -> Floats:
        """(n,): a length that grows as the density falls."""
        return self.distances[:, :_EDGES_PER_POINT].mean(axis=1)


@dataclass(frozen=True)
class Graph:
    """A connected graph of n points in B basins, with the density along each of its E edges."""

    basins: Integers  # (n,)
    basin_distances: Floats  # (B, n): from each basin to each point
    edges: Integers  # (2, E), between different basins
    costs: Floats  # (E,): mutual reachability distance
    scales: Integers  # (S,): numbers of neighbours
    radii: Floats  # (E, S): of the widest ball along the edge that holds so many points


def find_neighbors(points: Floats) -> Neighbors:
    search = NearestNeighbors(n_neighbors=min(_MAX_NEIGHBORS, len(points) - 1)).fit(points)
    return Neighbors(points, search, *search.kneighbors())


def intrinsic_dimension(points: Floats, distances: Floats) -> float:
    """The d for which the two nearest `distances` of each point have the median ratio 2^(1/d)."""
    growth = np.log2(np.median(distances[:, 1] / distances[:, 0].clip(min=1e-100)).clip(min=1))
    # On a lattice the two are equal, and say nothing.
    return float(1 / np.clip(growth, 1 / np.linalg.matrix_rank(points - points[0]), 1))


def find_basins(neighbors: Neighbors, components: Integers) -> Integers:
    """Groups of a few points: each joins a near, denser neighbour of its own mixture component."""
    sparsity, nearest = neighbors.sparsity, neighbors.indices[:, :_ASCENT_NEIGHBORS]
    uphill = (sparsity[nearest] < sparsity[:, None]) & (components[nearest] == components[:, None])
    uphill &= neighbors.distances[:, :_ASCENT_NEIGHBORS] < _MAX_STEP * sparsity[nearest]
    climbers = np.flatnonzero(uphill.any(axis=1))
    parents = nearest[climbers, uphill[climbers].argmax(axis=1)]
    return connect(climbers, parents, size=len(sparsity))


def connect(first: Integers, second: Integers, size: int) -> Integers:
    """The connected component of each of `size` nodes, given the two ends of each edge."""
    edges = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return connected_components(edges, directed=False)[1].astype(np.int64)


def build_graph(neighbors: Neighbors, basins: Integers) -> Graph:
    """Join near neighbours, and the basins along their minimum spanning tree. Needs two basins."""
    points, sparsity = neighbors.points, neighbors.sparsity
    members = [np.flatnonzero(basins == basin) for basin in range(basins.max() + 1)]
    basin_distances = np.array([cdist(points[rows], points).min(axis=0) for rows in members])
    gaps = np.array([basin_distances[:, rows].min(axis=1) for rows in members])
    bridges = [
        [members[a][basin_distances[b, members[a]].argmin()] for a, b in (pair, pair[::-1])]
        # Only the order of the gaps matters, and SciPy takes a tiny one for no edge.
        for pair in zip(*minimum_spanning_tree(1 + gaps).nonzero(), strict=True)
    ]
    nearest = neighbors.indices[:, :_EDGES_PER_POINT]
    pairs = np.column_stack([np.arange(len(points)).repeat(nearest.shape[1]), nearest.ravel()])
    pairs = np.vstack([pairs[basins[pairs[:, 0]] != basins[pairs[:, 1]]], bridges])
    first, second = edges = np.unique(np.sort(pairs, axis=1), axis=0).T

    lengths = np.linalg.norm(points[first] - points[second], axis=1)
    costs = np.maximum(lengths, sparsity[edges].max(axis=0))
    scales = 2 ** np.arange(1, int(np.log2(neighbors.distances.shape[1])))
    # A point is not its own neighbour, so a midpoint is given one more.
    midpoints = (points[first] + points[second]) / 2
    at_middle = neighbors.search.kneighbors(midpoints, scales.max(initial=0) + 1)[0][:, scales]
    radii = np.maximum(at_middle, neighbors.distances[:, scales - 1][edges].max(axis=0))
    return Graph(basins, basin_distances, edges, costs, scales, radii)
