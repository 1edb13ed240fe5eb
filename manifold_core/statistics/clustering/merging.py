"""From basins to clusters: merge across the least valley, until only real ones are left."""

from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.statistics.clustering.graph import Neighbors, build_graph, connect, find_basins
from manifold_core.statistics.clustering.mixture import Mixture, fit_mixture
from manifold_core.statistics.clustering.valleys import Valleys, irregularity

_MIN_PURITY = 0.7
_CHAIN_NEIGHBORS = 4
_RELATIVE_RIPPLE, _MAX_RIPPLE = 0.7, 0.8


class _Merge(NamedTuple):
    """Two groups made one. The merges' edges form a spanning tree of the basins."""

    groups: list[int]
    edge: Integers  # the basins at its ends
    size: int  # of the smaller group
    depth: float
    irregularity: float


def partition(neighbors: Neighbors, source: Integers, count: int | None, seed: int) -> Integers:
    """A cluster for each distinct row of a `Sample`: `count` of them, or as many as there are."""
    n_rows = source.max() + 1
    spacing = float(np.median(neighbors.distances[:, 0]))
    mixture = fit_mixture(neighbors.points, spacing, seed)
    basins = _renumber(find_basins(neighbors, mixture.labels)[source])
    if count is None and not basins.any():
        return basins[:n_rows]
    if count is not None and basins.max() + 1 < count:
        basins = source
    merges = _merge(Valleys(neighbors, build_graph(neighbors, basins), mixture))
    depths = _net_depths(merges)
    is_cut = depths > 0
    if count is not None:
        priorities = [_priority(depth, m.size) for depth, m in zip(depths, merges, strict=True)]
        is_cut = np.isin(np.arange(len(merges)), np.argsort(priorities)[::-1][: count - 1])
    first, second = np.array([merge.edge for merge in merges])[~is_cut].T
    labels = connect(first, second, len(merges) + 1)[basins]

    if count is not None and (depths[is_cut] <= 0).any() and len(mixture.peaks) <= count:
        # Too few valleys, in data that so many Gaussians describe: they are the best guess.
        if len(mixture.peaks) < count:
            mixture = fit_mixture(neighbors.points, spacing, seed, count)
        refined = mixture.labels
    else:
        refined = _refine_borders(labels, mixture, neighbors)
    keeps_all = len(np.unique(refined[:n_rows])) == labels.max() + 1
    return _renumber((refined if keeps_all else labels)[:n_rows])


def _merge(valleys: Valleys) -> list[_Merge]:
    """Every merge, in order, from basins to one group. A group leaves by its easiest edge."""
    graph, groups = valleys.graph, valleys.basins()
    labels = graph.basins.copy()
    targets, priorities = np.arange(len(groups)), np.zeros(len(groups))
    stale = np.arange(len(groups))
    candidates: dict[int, _Merge] = {}
    merges = []
    for _ in range(len(groups) - 1):
        for index in stale.tolist():
            group = groups[index]
            edge = graph.edges[:, group.edges[graph.costs[group.edges].argmin()]]
            targets[index] = labels[edge].sum() - index
            beyond = groups[targets[index]]
            depth, size = valleys.depth(group, beyond), min(len(group.rows), len(beyond.rows))
            shape = irregularity(group, beyond)
            candidates[index] = _Merge(
                [index, targets[index]], graph.basins[edge], size, depth, shape
            )
            priorities[index] = _priority(depth, len(group.rows))
        merges.append(candidates.pop(int(priorities.argmin())))
        index, target = merges[-1].groups
        groups[target].absorb(groups[index])
        labels[groups[index].rows] = target
        priorities[index], targets[index] = np.inf, -1
        stale = np.union1d(np.flatnonzero((targets == index) | (targets == target)), [target])
    return merges


def _net_depths(merges: list[_Merge]) -> Floats:
    """Depths, less an allowance where one irregular cluster would be cut in two.

    Beside a wide gap, a slight dip within a ring or a spiral is part of its shape.
    """
    depths = np.array([merge.depth for merge in merges])
    ripple = np.clip(_RELATIVE_RIPPLE * depths.max(), 0, _MAX_RIPPLE)
    holds_valley = np.zeros(len(merges) + 1, dtype=bool)
    for step, merge in enumerate(merges):
        if holds_valley[merge.groups].any():
            holds_valley[merge.groups] = True
        else:
            depths[step] -= ripple * merge.irregularity
            holds_valley[merge.groups] = depths[step] > 0
    return depths


def _priority(depth: float, size: int) -> float:
    """Groups with no valley go first, and of either kind small ones before large ones."""
    return depth * size ** (0.5 if depth > 0 else -0.5)


def _refine_borders(labels: Integers, mixture: Mixture, neighbors: Neighbors) -> Integers:
    """Where clusters touch, give each point to the one whose components make it most probable."""
    members = np.eye(labels.max() + 1)
    shares = mixture.responsibilities @ members[labels]
    owners = shares.argmax(axis=1)
    proposed = (members[owners].T @ mixture.responsibilities).argmax(axis=0)
    # A component that straddles two clusters says nothing of the border between them.
    is_pure = shares.max(axis=1) > _MIN_PURITY * shares.sum(axis=1)
    proposed = np.where(is_pure[mixture.labels] & np.isin(labels, owners), proposed, labels)
    # A point moves only if a chain of near neighbours ties it to its new cluster: not over a gap.
    nearest = neighbors.indices[:, :_CHAIN_NEIGHBORS]
    rows, ranks = np.nonzero(proposed[nearest] == proposed[:, None])
    pieces = connect(rows, nearest[rows, ranks], size=len(labels))
    return np.where(np.isin(pieces, pieces[proposed == labels]), proposed, labels)


def _renumber(labels: Integers) -> Integers:
    return np.unique(labels, return_inverse=True)[1]
