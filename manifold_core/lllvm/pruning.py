"""Finding short circuits: edges that jump between parts of the manifold that lie far apart."""

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.lllvm.graph import Graph, joining_edges

# An edge is a short circuit when the way round is this many times longer. Going round a gap in
# the sampling seldom takes more than 3 times as long, and round a fold seldom less than 5.
_DETOUR = 4.5


def suspicion(data: Floats, graph: Graph, n_components: int) -> Floats:
    """Score each edge by how much it looks like a short circuit.

    The score multiplies three things: how far a unit current through the edge shifts the
    potential over the whole graph, the edge's length, and the squared sine of the angle at
    which it leaves the local tangent plane.
    """
    i, j = graph.edges.T
    squared = graph.green @ graph.green
    reach = np.sqrt(np.maximum(squared[i, i] + squared[j, j] - 2 * squared[i, j], 0))
    steepness = _steepness(data, graph, min(max(n_components, 2), data.shape[1] - 1))
    # The floor keeps an order among the edges of exactly flat data.
    return reach * graph.lengths(data) * (np.maximum(steepness[i, j], steepness[j, i]) + 1e-6)


def _steepness(data: Floats, graph: Graph, dimension: int) -> Floats:
    """The squared sine between each edge and the tangent plane at its first end: (n, n)."""
    steepness = np.zeros((graph.n, graph.n))
    lists = np.split(graph.adjacency.indices, graph.adjacency.indptr[1:-1])
    for point, neighbors in enumerate(lists):
        offsets = data[neighbors] - data[point]
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-100
        directions = offsets / lengths
        # Long edges count for less, so that short circuits do not tilt the plane their own way.
        weighted = directions * np.minimum(np.median(lengths) / lengths, 1)
        plane = np.linalg.svd(weighted, full_matrices=False)[2][:dimension]
        steepness[point, neighbors] = 1 - np.sum((directions @ plane.T) ** 2, axis=1)
    return np.maximum(steepness, 0)


def without_suspects(graph: Graph, scores: Floats, distances: Floats, share: float) -> Graph:
    """Drop the most suspicious share of the edges, but for those that hold the graph together."""
    order = np.argsort(-np.round(scores / scores.max(), 10), kind="stable")
    trimmed = graph.without_edges(graph.edges[order[: int(share * len(order))]])
    allowed = np.where(graph.adjacency.toarray(), distances, 2 * distances.max())
    return trimmed.with_edges(joining_edges(trimmed, allowed))


def short_circuits(data: Floats, graph: Graph, trimmed: Graph) -> Integers:
    """Those edges missing from `trimmed` that have no short way round.

    The others go back one at a time, the most harmless first, since each may give the next its
    way round.
    """
    missing = graph.without_edges(trimmed.edges)
    if not len(missing.edges):
        return missing.edges
    points, ends = np.unique(missing.edges, return_inverse=True)
    paths = trimmed.path_lengths(data, points)[:, points]
    lengths = missing.lengths(data)
    out = np.ones(len(lengths), dtype=bool)
    while True:
        detours = np.where(out, paths[ends[:, 0], ends[:, 1]] / lengths, np.inf)
        edge = detours.argmin()
        if detours[edge] > _DETOUR:
            return missing.edges[out]
        out[edge] = False
        through = paths[:, ends[edge, 0], None] + lengths[edge] + paths[ends[edge, 1]]
        paths = np.minimum(paths, np.minimum(through, through.T))
