"""Whether geodesics are the shortest paths, against an exhaustive search of a fine grid."""

from collections.abc import Iterator
from itertools import product
from math import gcd

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from benchmarks.harness import Row
from manifold_core import LocalMetric
from manifold_core.arrays import Floats
from tests.geometry import reference

_AXIS = np.linspace(-1.6, 1.6, 241)
_NODES = np.stack(np.meshgrid(_AXIS, _AXIS, indexing="ij"), axis=-1).reshape(-1, 2)
# With 80 directions, a straight stretch of the grid's path is at most 0.5% too long.
_STEPS = [step for step in product(range(6), range(-5, 6)) if gcd(*step) == 1 and step > (0, 0)]
_RHO, _PAIRS = 1e-3, 10


def rows() -> Iterator[Row]:
    random = np.random.default_rng(0)
    for sigma in (0.05, 0.1, 0.2, 0.4):
        excesses = []
        for X in reference.shapes(7).values():
            places = random.choice(X, (2, _PAIRS), replace=False)
            places[1, :3] = random.uniform(-1.3, 1.3, (3, 2))  # ends off the data
            starts, ends = np.square(places[..., None, :] - _NODES).sum(axis=-1).argmin(axis=-1)
            curves = LocalMetric(X, sigma, _RHO).geodesics(_NODES[starts], _NODES[ends]).points
            before = dijkstra(_grid(X, sigma), False, starts, return_predecessors=True)[1]
            for curve, previous, end in zip(curves, before, ends, strict=True):
                route = [end]
                while previous[route[-1]] >= 0:
                    route.append(previous[route[-1]])
                ours, rival = (reference.length(X, c, sigma, _RHO) for c in (curve, _NODES[route]))
                excesses.append(ours / rival - 1)
        yield Row(f"Length against the grid's shortest path, σ = {sigma}", note=_told(excesses))

    excesses = []
    for X in reference.shapes(7).values():
        lifted = np.pad(X, [(0, 0), (0, 1)])
        ours, rival = (LocalMetric(Y, 0.07, _RHO).distance(Y[:100], Y[-100:]) for Y in (lifted, X))
        excesses += list(ours / rival - 1)
    yield Row("The same shapes in 3-D, against their 2-D lengths, σ = 0.07", note=_told(excesses))


def _told(excesses: list[float]) -> str:
    within = sum(excess < 0.005 for excess in excesses)
    return f"{within} of {len(excesses)} within 0.5%; the worst is {max(excesses):+.2%}"


def _grid(X: Floats, sigma: float) -> csr_array:
    """The grid's edges, each weighted by its length under the metric at the nodes along it."""
    side = len(_AXIS)
    metric = reference.tensor(X, _NODES, sigma, _RHO).reshape(side, side, 2)
    edges = []
    for step in np.array(_STEPS):
        first = np.indices((side, side)).reshape(2, -1).T
        first = first[((first + step >= 0) & (first + step < side)).all(axis=1)]
        stops = np.linspace(0, step, np.abs(step).max() + 1).round().astype(int)
        speeds = [np.sqrt(metric[*(first + stop).T] @ step**2) for stop in stops]
        lengths = np.trapezoid(speeds, axis=0) / (len(stops) - 1)
        edges.append((lengths, first @ [side, 1], (first + step) @ [side, 1]))
    lengths, *ends = map(np.concatenate, zip(*edges, strict=True))
    return csr_array((lengths, ends), shape=(side**2, side**2))
