"""The rows that are clustered: a bounded number, none far from all others, and no two equal."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from manifold_core.arrays import Booleans, Floats, Integers

MAX_ROWS = 5000
MIN_CLUSTER_SIZE = 3
_N_NEIGHBORS, _CELL_NEIGHBORS = 8, 4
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


def draw_sample(
    X: Floats, rows: Integers, counts: Integers, min_rows: int, random: np.random.RandomState
) -> Sample:
    """About `MAX_ROWS` points at most, with `min_rows` or more of the distinct `rows` of `X`."""
    counts = counts // np.gcd.reduce(counts)
    if len(rows) > MAX_ROWS:
        drawn = np.sort(random.choice(len(rows), MAX_ROWS, replace=False))
        rows, counts = rows[drawn], counts[drawn]
    if len(rows) > MIN_CLUSTER_SIZE:
        kept = ~_is_isolated(X[rows])
        if kept.sum() >= min_rows:
            rows, counts = rows[kept], counts[kept]
    if len(rows) == 1:
        return Sample(rows, X[rows], np.zeros(1, dtype=np.int64))

    points = _break_ties(X[rows], random)
    neighbors = _nearest(points, _N_NEIGHBORS)[1]
    # Rounded data holds its density in the counts, and there neighbours are repeated too. A row
    # that alone is repeated counts once.
    counts = np.minimum(counts, np.median(counts[neighbors], axis=1).astype(np.int64))
    drawn = random.permutation(np.repeat(np.arange(len(rows)), counts))[:MAX_ROWS]
    counts = np.bincount(drawn, minlength=len(rows))
    if np.count_nonzero(counts) < min_rows:
        counts = counts.clip(min=1)
    present = np.flatnonzero(counts)
    source = np.repeat(np.arange(len(present)), counts[present] - 1)
    # Copies fill the cell that they were rounded from. Differences of rows turn with the data.
    copies = points[present[source]]
    offsets = points[neighbors[present[source], :_CELL_NEIGHBORS]] - copies[:, None]
    copies += np.einsum("cn,cnd->cd", random.uniform(-0.5, 0.5, offsets.shape[:2]), offsets)
    source = np.concatenate([np.arange(len(present)), source])
    return Sample(rows[present], np.vstack([points[present], copies]), source)


def _nearest(points: Floats, count: int) -> tuple[Floats, Integers]:
    return NearestNeighbors(n_neighbors=min(count, len(points) - 1)).fit(points).kneighbors()


def _is_isolated(points: Floats) -> Booleans:
    """Rows too few to be a cluster, and far from the rest by the spacing of their neighbours.

    A rule about the distance from the centre would also take a small, distant cluster.
    """
    distances, neighbors = _nearest(points, min(_N_NEIGHBORS, len(points) - MIN_CLUSTER_SIZE + 1))
    spacing = np.median(distances[neighbors, -1], axis=1)
    return distances[:, MIN_CLUSTER_SIZE - 2] > _MAX_ISOLATION * spacing


def _break_ties(points: Floats, random: np.random.RandomState) -> Floats:
    """On a lattice, rounding error would decide which of several equal distances is the least."""
    directions = points[random.permutation(len(points))] - points
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-100)
    steps = _TIE_BREAK * _nearest(points, 1)[0] * random.uniform(size=(len(points), 1))
    return points + steps * directions
