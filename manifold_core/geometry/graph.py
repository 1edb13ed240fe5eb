"""Rough shortest paths in any dimension, along a neighbour graph of the data."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from manifold_core.arrays import Floats, Integers
from manifold_core.geometry.field import Field, variances

_MOST_NODES = 1000
_NEIGHBOURS = 12
_END_LINKS = 4
_START_LINKS = 64


class GraphRouter:
    """Finds the valley that each shortest path lies in, by Dijkstra's algorithm."""

    def __init__(self, field: Field, points: Floats) -> None:
        self.field = field
        distinct = np.unique(points.T, axis=0)
        self._nodes = distinct[:: 1 + len(distinct) // _MOST_NODES]
        self._tree = KDTree(self._nodes)
        count = len(self._nodes)
        near = self._nearest(self._nodes, _NEIGHBOURS + 1)
        pairs = [np.column_stack([np.repeat(np.arange(count), near.shape[1]), near.ravel()])]
        # The spanning tree bridges separate clusters where they come closest.
        pairs.append(
            np.column_stack(minimum_spanning_tree(squareform(pdist(self._nodes))).nonzero())
        )
        self._edges = np.unique(np.sort(np.concatenate(pairs)), axis=0)
        tails, heads = self._nodes[self._edges.T]
        self._costs = self._chord_lengths(tails, heads, samples=3)

    def routes(self, start: Floats, ends: Floats) -> tuple[Floats, Integers, Integers]:
        """Polylines from `start` to `ends`, in the form that `shorten` takes."""
        source = len(self._nodes)
        first = self._nearest(start[None], _START_LINKS)[0]
        costs = np.r_[self._costs, self._chord_lengths(start, self._nodes[first], samples=4)]
        edges = np.r_[self._edges, np.column_stack([np.full(len(first), source), first])]
        graph = coo_array((costs + 1e-300, tuple(edges.T)), (source + 1, source + 1))
        distance, previous = dijkstra(graph.tocsr(), False, source, return_predecessors=True)

        last = self._nearest(ends, _END_LINKS)
        totals = distance[last] + self._chord_lengths(self._nodes[last], ends[:, None], samples=2)
        hop = last[np.arange(len(ends)), totals.argmin(axis=1)]
        # The graph zigzags, so a straight line that is nearly as short is the better start.
        hop[self._chord_lengths(start, ends, samples=8) < totals.min(axis=1)] = source
        previous[source] = source
        hops = [hop]
        while (hops[-1] != source).any():
            hops.append(previous[hops[-1]])
        trail = np.stack(hops[::-1], axis=1)
        polylines = np.concatenate([np.r_[self._nodes, start[None]][trail], ends[:, None]], axis=1)
        kept = np.c_[trail != source, np.ones(len(ends), bool)]
        kept[:, 0] = True
        # One pass of averaging takes the edge off the zigzag, and saves Newton steps.
        smoothed = (polylines[:, :-2] + 2 * polylines[:, 1:-1] + polylines[:, 2:]) / 4
        polylines[:, 1:-1] = smoothed
        return np.ascontiguousarray(polylines[kept]), kept.sum(axis=1), np.arange(len(ends))

    def _nearest(self, positions: Floats, count: int) -> Integers:
        return self._tree.query(positions, np.arange(min(count, len(self._nodes))) + 1)[1]

    def _chord_lengths(self, starts: Floats, ends: Floats, samples: int) -> Floats:
        steps = ends - starts
        fractions = (np.arange(samples) + 0.5) / samples
        positions = starts + np.multiply.outer(fractions, steps)
        flat = np.ascontiguousarray(positions.reshape(-1, steps.shape[-1]))
        variance = variances(self.field, flat).reshape(positions.shape)
        return np.sqrt((steps**2 / variance).sum(axis=-1)).mean(axis=0)
