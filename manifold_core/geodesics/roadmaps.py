"""Graphs for the search to run on: a lattice over a 2-D domain, or scattered waypoints."""

from itertools import product
from math import gcd
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geodesics.discretisation import QUICK
from manifold_core.geodesics.field import TensorField, norms
from manifold_core.geodesics.graph import WeightedGraph, chord_lengths
from manifold_core.geodesics.polylines import Polylines
from manifold_core.geodesics.relaxation import shorten
from manifold_core.threads import core_count, map_on_cores

_LATTICE_NODES = 81
# With 32 directions, a straight stretch of a lattice path is at most 1.3% too long.
_STENCIL = [step for step in product(range(4), range(-3, 4)) if gcd(*step) == 1 and step > (0, 0)]
# Which neighbours are linked. The far ones spare a path the zigzag that thin data makes costly.
_RANKS = np.array([1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 18, 24, 34, 50, 80])
_MAX_SAMPLES = 8
_FIRST_BLOCKERS = 32
_STEEP, _DEAR = 3, 5  # times the median edge's length, for each unit of span and in all
_MAX_BRIDGES, _MAX_SAVING, _BRIDGE_TOLERANCE = 48, 4, 1e-3


class Roadmap(NamedTuple):
    """Waypoints and the edges between them, which do not depend on the metric."""

    nodes: Floats
    edges: Integers  # (2, n_edges)
    is_narrowest: Booleans  # which edges cross a gap where it is narrowest, if they cross one

    @classmethod
    def over(cls, nodes: Floats) -> "Roadmap":
        """Link distinct `nodes` to their neighbours, and across each gap."""
        is_narrowest, near, _ = _neighbourhoods(nodes, _RANKS[len(nodes) > _RANKS])
        is_edge = is_narrowest.copy()
        is_edge[np.arange(len(nodes))[:, None], near] = True
        edges = np.triu(is_edge | is_edge.T, 1).nonzero()
        return cls(nodes, np.array(edges), is_narrowest[edges])

    def weighted(self, field: TensorField, scale: float = 1.0) -> WeightedGraph:
        """The graph under `field`, whose unit is `scale`."""
        nodes = np.ascontiguousarray(self.nodes / scale)
        tails, heads = nodes[self.edges]
        spans, lengths = np.linalg.norm(heads - tails, axis=1), np.empty(len(tails))
        samples = np.clip(np.ceil(spans / 1.5), 1, _MAX_SAMPLES)

        def weigh(count: int) -> None:
            alike = samples == count
            lengths[alike] = chord_lengths(field, tails[alike], heads[alike], count)

        def relax(edges: Integers) -> None:
            lines, pairs = Polylines.straight(tails[edges], heads[edges]), np.arange(len(edges))
            lengths[edges] = shorten(field, lines, pairs, QUICK.fineness, _BRIDGE_TOLERANCE).length

        map_on_cores(weigh, np.unique(samples).astype(int).tolist())
        if not len(bridges := self._bridges(spans, lengths)):
            return WeightedGraph(nodes, self.edges, lengths, slack=0.15)
        map_on_cores(relax, np.array_split(bridges, min(core_count(), len(bridges))))
        # Gaps can be crossed in many places, and only a few of those have been relaxed.
        return WeightedGraph(nodes, self.edges, lengths, slack=0.6, breadth=3)

    def _bridges(self, spans: Floats, lengths: Floats) -> Integers:
        """Dear edges across gaps that a route might take.

        The metric is so steep there that a chord can be several times longer than its geodesic.
        """
        if not len(lengths):
            return np.empty(0, np.int64)
        is_steep = lengths / spans > _STEEP * np.median(lengths / spans)
        dear = np.flatnonzero(self.is_narrowest & is_steep & (lengths > _DEAR * np.median(lengths)))
        graph = csr_array((lengths, tuple(self.edges)), shape=(len(self.nodes),) * 2)
        # A lone point at the end of an edge is no way to anywhere.
        degrees = np.bincount(self.edges[:, self.is_narrowest].ravel())
        dear = dear[(degrees[self.edges[:, dear]] > 1).all(axis=0)]
        dear = dear[np.argsort(spans[dear])][: 4 * _MAX_BRIDGES]
        tails, heads = self.edges[:, dear]
        detours = dijkstra(graph, directed=False, indices=tails)[np.arange(len(dear)), heads]
        ratios = lengths[dear] / detours
        return dear[
            np.argsort(ratios, kind="stable")[: min(_MAX_BRIDGES, (ratios < _MAX_SAVING).sum())]
        ]


def shores(points: Floats, count: int) -> Floats:
    """At most `count` of the distinct `points`: the ends of the longest edges across gaps."""
    is_narrowest, _, squares = _neighbourhoods(points, _RANKS[len(points) > _RANKS][-1:])
    pairs = np.array(np.triu(is_narrowest).nonzero())
    widest = pairs[:, np.argsort(-squares[*pairs], kind="stable")].T.ravel()
    return points[widest[np.sort(np.unique(widest, return_index=True)[1])[:count]]]


def _neighbourhoods(points: Floats, ranks: Integers) -> tuple[Booleans, Integers, Floats]:
    """The relative neighbourhood graph, the neighbours of some `ranks`, and squared distances."""
    squares, count = cdist(points, points, "sqeuclidean"), ranks.max(initial=0) + 1
    near = np.argpartition(squares, count - 1, axis=1)[:, :count]
    near = np.take_along_axis(near, np.argsort(np.take_along_axis(squares, near, 1), axis=1), 1)
    return _relative_neighbours(squares, near), near[:, ranks], squares


def lattice(field: TensorField) -> WeightedGraph:
    """A square lattice with a wide stencil over a bounded 2-D domain."""
    side, fine = _LATTICE_NODES, 2 * _LATTICE_NODES - 1
    low, high = field.extent.bounds
    axes = np.linspace(low, high, fine).T
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    # The tensor is read once, on a lattice twice as fine, which holds every edge's midpoint.
    tensor = field.tensor(points.reshape(-1, 2)).reshape(fine, fine, -1)
    cells, edges, lengths = np.indices((side, side)).reshape(2, -1).T, [], []
    for step in np.array(_STENCIL):
        tails = cells[((cells + step >= 0) & (cells + step < side)).all(axis=1)]
        stops = np.linspace(0, 2 * step, 2 * np.abs(step).max() + 1).round().astype(int)
        vectors = np.tile(step * (points[2, 2] - points[0, 0]), (len(tails), 1))
        along = [norms(tensor[*(2 * tails + stop).T], vectors) for stop in stops]
        lengths.append(np.trapezoid(along, axis=0) / (len(stops) - 1))
        edges.append([tails @ [side, 1], (tails + step) @ [side, 1]])
    nodes = np.array(points[::2, ::2].reshape(-1, 2), order="C")
    return WeightedGraph(nodes, np.concatenate(edges, axis=1), np.concatenate(lengths), slack=0.03)


@kernel
def _relative_neighbours(squares: Floats, near: Integers) -> Booleans:
    """Pairs with no third point nearer to both. They include the minimum spanning tree."""
    count = len(squares)
    is_edge = np.zeros((count, count), np.bool_)
    for i in range(count):
        # Nearly every pair is ruled out by one of the first's nearest neighbours.
        is_open, own = np.ones(i, np.bool_), squares[i]
        for k in near[i, 1:_FIRST_BLOCKERS]:
            apart, other = own[k], squares[k]
            for j in range(i):
                is_open[j] &= max(apart, other[j]) >= own[j]
        for end in np.flatnonzero(is_open):
            blockers, other = 0, squares[end]
            for k in range(count):
                blockers += max(own[k], other[k]) < own[end]
            is_edge[i, end] = is_edge[end, i] = blockers == 0
    return is_edge
