"""Graphs for the search to run on: a lattice over a 2-D domain, or scattered waypoints."""

from itertools import product
from math import gcd
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from manifold_core.arrays import Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geodesics.field import TensorField, norms
from manifold_core.geodesics.graph import Graph, chord_lengths
from manifold_core.threads import map_on_cores

_LATTICE_NODES = 81
# With 32 directions, a straight stretch of a lattice path is at most 1.3% too long.
_STENCIL = [step for step in product(range(4), range(-3, 4)) if gcd(*step) == 1 and step > (0, 0)]
# Which neighbours are linked. The far ones spare a path the zigzag that thin data makes costly.
_RANKS = np.array([1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 18, 24, 34, 50, 80])
_MAX_SAMPLES = 8


class Roadmap(NamedTuple):
    """Waypoints and the edges between them, which do not depend on the metric."""

    nodes: Floats
    edges: Integers  # (2, n_edges)

    @classmethod
    def over(cls, nodes: Floats) -> "Roadmap":
        """Link distinct `nodes` to their neighbours, and across each gap where it is narrowest."""
        distances = cdist(nodes, nodes, "sqeuclidean")
        order = np.argsort(distances, axis=1)
        near = order[:, _RANKS[len(nodes) > _RANKS]]
        is_edge = _relative_neighbours(distances, order)
        is_edge[np.arange(len(nodes))[:, None], near] = True
        return cls(nodes, np.array(np.triu(is_edge | is_edge.T, 1).nonzero()))

    def weighted(self, field: TensorField, scale: float = 1.0) -> Graph:
        """The graph under `field`, whose unit is `scale`."""
        nodes = np.ascontiguousarray(self.nodes / scale)
        tails, heads = nodes[self.edges]
        samples = np.clip(np.ceil(np.linalg.norm(heads - tails, axis=1) / 1.5), 1, _MAX_SAMPLES)
        lengths = np.empty(len(tails))

        def weigh(count: int) -> None:
            alike = samples == count
            lengths[alike] = chord_lengths(field, tails[alike], heads[alike], count)

        map_on_cores(weigh, np.unique(samples).astype(int).tolist())
        return Graph(nodes, self.edges, lengths, slack=0.12)


def lattice(field: TensorField) -> Graph:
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
    return Graph(nodes, np.concatenate(edges, axis=1), np.concatenate(lengths), slack=0.03)


@kernel
def _relative_neighbours(distances: Floats, order: Integers) -> np.ndarray:
    """Pairs with no third point nearer to both. They include the minimum spanning tree."""
    count = len(distances)
    is_edge = np.zeros((count, count), np.bool_)
    for i in range(count):
        for rank in range(1, count):
            j, nearer = order[i, rank], 1
            while nearer < rank and distances[order[i, nearer], j] >= distances[i, j]:
                nearer += 1
            is_edge[i, j] = nearer == rank
    return is_edge
