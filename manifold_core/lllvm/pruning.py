"""Finding short circuits: edges that jump between parts of the manifold that lie far apart."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from manifold_core.arrays import Floats, Integers
from manifold_core.lllvm.graph import UnweightedGraph, joining_edges

# An edge is a short circuit when the shortest detour is this many times longer. The ratio is
# seldom above 3 across a gap in the sampling, and seldom below 5 across a fold.
_MAX_DETOUR_RATIO = 4.5
# A harmless edge is one whose detour is at most this many times longer.
_HARMLESS_DETOUR_RATIO = 1.25


def short_circuit_scores(data: Floats, graph: UnweightedGraph, n_components: int) -> Floats:
    """Score each edge by how much it looks like a short circuit.

    The score is a product of three: the biharmonic distance ‖L⁺(eᵢ − eⱼ)‖ between its ends, which
    is large where it bridges distant parts of the graph; its length; and the squared sine of its
    angle to the local tangent plane.
    """
    i, j = graph.edges.T
    squared = graph.green @ graph.green
    biharmonic = np.sqrt(np.maximum(squared[i, i] + squared[j, j] - 2 * squared[i, j], 0))
    sines = _squared_sines(data, graph, min(max(n_components, 2), data.shape[1] - 1))
    # Without the floor, all the edges of exactly flat data would tie at zero.
    return biharmonic * graph.lengths(data) * (np.maximum(sines[i, j], sines[j, i]) + 1e-6)


def _squared_sines(data: Floats, graph: UnweightedGraph, dimension: int) -> Floats:
    """The squared sine between each edge and the tangent plane at its first end: (n, n)."""
    sines = np.zeros((graph.n, graph.n))
    lists = np.split(graph.adjacency.indices, graph.adjacency.indptr[1:-1])
    for point, neighbors in enumerate(lists):
        offsets = data[neighbors] - data[point]
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-100
        directions = offsets / lengths
        # Long edges count for less, so that short circuits do not tilt the plane their own way.
        weighted = directions * np.minimum(np.median(lengths) / lengths, 1)
        plane = np.linalg.svd(weighted, full_matrices=False)[2][:dimension]
        sines[point, neighbors] = 1 - np.sum((directions @ plane.T) ** 2, axis=1)
    return np.maximum(sines, 0)


def prune(
    graph: UnweightedGraph, scores: Floats, distances: Floats, fraction: float
) -> UnweightedGraph:
    """Drop the highest-scoring `fraction` of the edges, but keep the graph connected."""
    order = np.argsort(-np.round(scores / scores.max(), 10), kind="stable")
    pruned = graph.without_edges(graph.edges[order[: int(fraction * len(order))]])
    allowed = np.where(graph.adjacency.toarray(), distances, 2 * distances.max())
    return pruned.with_edges(joining_edges(pruned, allowed))


def short_circuits(data: Floats, graph: UnweightedGraph, pruned: UnweightedGraph) -> Integers:
    """Those edges missing from `pruned` whose ends no short detour joins.

    The others are restored one at a time, the smallest detour ratio first, since a restored edge
    can shorten the detours of the rest.
    """
    missing = graph.without_edges(pruned.edges)
    if not len(missing.edges):
        return missing.edges
    points, ends = np.unique(missing.edges, return_inverse=True)
    paths = pruned.path_lengths(data, points)[:, points]
    lengths = missing.lengths(data)
    out = np.ones(len(lengths), dtype=bool)
    while True:
        detours = np.where(out, paths[ends[:, 0], ends[:, 1]] / lengths, np.inf)
        edge = detours.argmin()
        if detours[edge] > _MAX_DETOUR_RATIO:
            return missing.edges[out]
        out[edge] = False
        through = paths[:, ends[edge, 0], None] + lengths[edge] + paths[ends[edge, 1]]
        paths = np.minimum(paths, np.minimum(through, through.T))


def candidate_edges(data: Floats, adjacency: ArrayLike) -> tuple[Integers, Integers] | None:
    """Two edges that a connected graph lacks, for experiments; None if it is complete.

    The first is the worst short circuit: its ends are nearest in space for how far apart they are
    along the graph. The second is a control: of the edges whose ends a nearly straight path
    already joins, the one nearest to the first in length.
    """
    graph = UnweightedGraph.from_adjacency(adjacency, len(data))
    missing = np.argwhere(np.triu(graph.adjacency.toarray() == 0, 1))
    if not len(missing):
        return None
    pairs = tuple(missing.T)
    lengths, detours = cdist(data, data)[pairs], graph.path_lengths(data)[pairs]
    # The mean edge is added so that a tiny gap between near copies does not win.
    worst = np.argmax(detours / (lengths + graph.lengths(data).mean()))
    is_bent = detours > _HARMLESS_DETOUR_RATIO * lengths
    control = np.lexsort([np.abs(lengths - lengths[worst]), is_bent])[0]
    return missing[worst], missing[control]
