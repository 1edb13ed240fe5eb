"""Rough shortest paths in any dimension, along a neighbour graph of the data."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.utils import gen_batches

from manifold_core.arrays import Floats, Integers
from manifold_core.geometry.field import Field, variances

_MOST_NODES = 1000
# Which neighbours are linked. The far ones spare a path the zigzag that thin data makes costly.
_RANKS = np.r_[0:9, 10:20:2, 20:40:4]
_END_LINKS = 4
_START_LINKS = 64
_MOST_LEAPS = 2
# Guesses at a chord's length, as shares of what it would be in empty space.
_LEAP_SHARES = (0.15, 0.35, 0.7)


class GraphRouter:
    """Finds the valley that each shortest path lies in, by Dijkstra's algorithm."""

    def __init__(self, field: Field, points: Floats) -> None:
        self.field = field
        distinct = np.unique(points.T, axis=0)
        self._nodes = distinct[:: 1 + len(distinct) // _MOST_NODES]
        self._tree = KDTree(self._nodes)
        count = len(self._nodes)
        near = self._nearest(self._nodes, _RANKS[-1] + 1)
        near = near[:, _RANKS[count > _RANKS]]
        pairs = [np.column_stack([np.repeat(np.arange(count), near.shape[1]), near.ravel()])]
        # The spanning tree bridges separate clusters where they come closest.
        spanning = minimum_spanning_tree(cdist(self._nodes, self._nodes))
        pairs.append(np.column_stack(spanning.nonzero()))
        self._edges = np.unique(np.sort(np.concatenate(pairs)), axis=0)
        tails, heads = self._nodes[self._edges.T]
        self._costs = self._chord_lengths(tails, heads, samples=3)

    def routes(self, start: Floats, ends: Floats) -> tuple[Floats, Integers, Integers]:
        """Polylines from `start` to `ends`, in the form that `shorten` takes."""
        source, nodes = len(self._nodes), np.r_[self._nodes, start[None]]
        distance, previous = self._search(nodes)
        last = self._nearest(ends, _END_LINKS)
        totals = distance[last] + self._chord_lengths(self._nodes[last], ends[:, None], samples=2)
        hop, best = last[np.arange(len(ends)), totals.argmin(axis=1)], totals.min(axis=1)
        for takeoffs, landed, costs in self._leaps(nodes, distance, ends, best):
            hop[landed], best[landed] = takeoffs, distance[takeoffs] + costs
        # The graph zigzags, so a straight line that is nearly as short is the better start.
        hop[self._chord_lengths(start, ends, samples=8) < best] = source
        previous[source] = source
        hops = [hop]
        while (hops[-1] != source).any():
            hops.append(previous[hops[-1]])
        trail = np.stack(hops[::-1], axis=1)
        polylines = np.concatenate([nodes[trail], ends[:, None]], axis=1)
        kept = np.c_[trail != source, np.ones(len(ends), bool)]
        kept[:, 0] = True
        # One pass of averaging takes the edge off the zigzag, and saves Newton steps.
        smoothed = (polylines[:, :-2] + 2 * polylines[:, 1:-1] + polylines[:, 2:]) / 4
        polylines[:, 1:-1] = smoothed
        return np.ascontiguousarray(polylines[kept]), kept.sum(axis=1), np.arange(len(ends))

    def _search(self, nodes: Floats) -> tuple[Floats, Integers]:
        """Each node's distance from the last one, and the node before it on the way."""
        source = len(nodes) - 1
        first = self._nearest(nodes[-1:], _START_LINKS)[0]
        costs = np.r_[self._costs, self._chord_lengths(nodes[-1], nodes[first], samples=4)]
        edges = np.r_[self._edges, np.column_stack([np.full(len(first), source), first])]
        for leaps_left in range(_MOST_LEAPS, -1, -1):
            # An edge given twice would cost the sum of both.
            once = np.unique(edges @ [len(nodes), 1], return_index=True)[1]
            graph = coo_array((costs[once] + 1e-300, tuple(edges[once].T)), (len(nodes),) * 2)
            distance, previous = dijkstra(graph.tocsr(), False, source, return_predecessors=True)
            leaps = list(self._leaps(nodes, distance, nodes, distance)) if leaps_left else []
            if not leaps:
                break
            for takeoffs, landed, leap_costs in leaps:
                edges, costs = np.r_[edges, np.c_[takeoffs, landed]], np.r_[costs, leap_costs]
        return distance, previous

    def _leaps(
        self, nodes: Floats, distance: Floats, targets: Floats, known: Floats
    ) -> Iterator[tuple[Integers, Integers, Floats]]:
        """Chords across gaps that beat the `known` way to a target: nodes, targets and lengths."""
        # A batch at a time, since every target is set against every node.
        for batch in gen_batches(len(targets), _MOST_NODES + 1):
            spans = cdist(targets[batch], nodes) / np.sqrt(self.field.rho)
            for share in _LEAP_SHARES:
                hopes = distance + share * spans
                hopeful = np.flatnonzero(hopes.min(axis=1) < 0.9 * known[batch])
                takeoffs, tried = hopes[hopeful].argmin(axis=1), batch.start + hopeful
                costs = self._chord_lengths(nodes[takeoffs], targets[tried], samples=8)
                shorter = distance[takeoffs] + costs < known[tried]
                if shorter.any():
                    yield takeoffs[shorter], tried[shorter], costs[shorter]

    def _nearest(self, positions: Floats, count: int) -> Integers:
        return self._tree.query(positions, np.arange(min(count, len(self._nodes))) + 1)[1]

    def _chord_lengths(self, starts: Floats, ends: Floats, samples: int) -> Floats:
        steps = ends - starts
        fractions = (np.arange(samples) + 0.5) / samples
        positions = starts + np.multiply.outer(fractions, steps)
        flat = np.ascontiguousarray(positions.reshape(-1, steps.shape[-1]))
        variance = variances(self.field, flat).reshape(positions.shape)
        return np.sqrt((steps**2 / variance).sum(axis=-1)).mean(axis=0)
