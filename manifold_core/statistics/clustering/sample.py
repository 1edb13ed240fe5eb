"""The rows that are clustered: a bounded number, none far from all others, and no two equal."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from manifold_core.arrays import Booleans, Floats, Integers

MAX_ROWS = 5000
MIN_CLUSTER_SIZE = 3
_N_NEIGHBORS = 8
_MAX_ISOLATION = 5.0
_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Sample:
    """`points` starts with the distinct `rows` of the data. Spread copies of them may follow."""

    rows: Integers
    points: Floats
    source: Integers  # for each point, the position in `rows` of the row that it stands for


def distinct_rows(X: Floats) -> tuple[Integers, Integers]:
    """Where each distinct row first occurs, and how often, in an order that no rotation changes."""
    _, first, counts = np.unique(X, axis=0, return_index=True, return_counts=True)
    order = np.argsort(first)
    return first[order], counts[order]


def draw_sample(X: Floats, min_rows: int, random: np.random.RandomState) -> Sample:
    """At most `MAX_ROWS` points for `X`, which has at least `min_rows` distinct rows."""
    rows, counts = distinct_rows(X)
    counts //= np.gcd.reduce(counts)
    if len(rows) > MAX_ROWS:
        drawn = np.sort(random.choice(len(rows), MAX_ROWS, replace=False, p=counts / counts.sum()))
        rows, counts = rows[drawn], np.ones(MAX_ROWS, dtype=np.int64)
    if len(rows) > MIN_CLUSTER_SIZE:
        kept = ~_is_isolated(X[rows])
        if kept.sum() >= min_rows:
            rows, counts = rows[kept], counts[kept]
    if len(rows) == 1:
        return Sample(rows, X[rows], np.zeros(1, dtype=np.int64))
    return Sample(rows, *_spread_ties(X[rows], counts, random))


def _is_isolated(points: Floats) -> Booleans:
    """Rows too few to be a cluster, and far from the rest by the spacing of their neighbours.

    A rule about the distance from the centre would also take a small, distant cluster.
    """
    search = NearestNeighbors(n_neighbors=min(_N_NEIGHBORS, len(points) - MIN_CLUSTER_SIZE + 1))
    distances, neighbors = search.fit(points).kneighbors()
    spacing = np.median(distances[neighbors, -1], axis=1)
    return distances[:, MIN_CLUSTER_SIZE - 2] > _MAX_ISOLATION * spacing


def _spread_ties(
    points: Floats, counts: Integers, random: np.random.RandomState
) -> tuple[Floats, Integers]:
    """Distinct `points`, then the copies that rounding explains, spread towards their neighbours.

    Rounded data holds its density in the counts, and there neighbours are repeated too. A row that
    alone is repeated counts once. Every offset is made of differences of rows, so turns with them.
    """
    size = len(points)
    search = NearestNeighbors(n_neighbors=min(_N_NEIGHBORS, size - 1))
    # On a lattice, rounding error would decide which of several equal distances is the least.
    directions = points[random.permutation(size)] - points
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-100)
    spacing = search.fit(points).kneighbors()[0][:, :1]
    points = points + _TIE_BREAK * spacing * random.uniform(size=(size, 1)) * directions

    neighbors = search.fit(points).kneighbors(return_distance=False)
    copies = np.minimum(counts, np.median(counts[neighbors], axis=1).astype(np.int64)) - 1
    source = random.permutation(np.repeat(np.arange(size), copies))[: MAX_ROWS - size]
    offsets = points[neighbors[source, :4]] - points[source, None]
    spread = points[source] + np.einsum(
        "cn,cnd->cd", random.uniform(-0.5, 0.5, offsets.shape[:2]), offsets
    )
    return np.vstack([points, spread]), np.concatenate([np.arange(size), source])
