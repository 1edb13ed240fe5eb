"""How surely a valley parts a group of points from the rest.

Each measure is the logarithm of a count of points over the count that chance could explain, so it
is positive for a real valley. They see different valleys: a narrow empty one, one that noise
partly fills, and a shallow one between overlapping Gaussians.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainccinv, gammaincinv, rel_entr

from manifold_core.arrays import Floats, Integers
from manifold_core.statistics.clustering.graph import Graph, Neighbors, intrinsic_dimension
from manifold_core.statistics.clustering.mixture import Mixture
from manifold_core.statistics.clustering.sample import MIN_CLUSTER_SIZE

_NO_VALLEY = -10.0

# Strips between two groups: their widths over the gap's, and the points that one must lack, over
# log n. The widest of n random gaps on a line lacks about log n.
_STRIP_WIDTHS = np.array([1, 1.25, 1.5, 2])
_MIN_MISSING = 2.7
_BORDER_POINTS = 10

# Levels of the Poisson bounds, before they are divided among the places looked at.
_BALL_LEVEL, _MIXTURE_LEVEL = 0.3, 0.05
# The share of a Gaussian that lies within 0.7 standard deviations of its peak along a line.
_PEAK_SHARE = 0.5
# Dips in log density that are no valleys: Gaussians fitted to a flat density leave the first, and
# the bends and corners of a shape add the others, in proportion to its irregularity.
_MIXTURE_RIPPLE, _MIXTURE_SHAPE_RIPPLE, _BALL_SHAPE_RIPPLE = 0.27, 0.7, 0.5


@dataclass
class Group:
    """Some basins, with what the measures need to know of them."""

    rows: Integers
    distances: Floats  # (n,): from the group to each point
    peak_radii: Floats  # of the smallest ball about a member that holds 1, 2, … other points
    peak_rows: Integers  # the centres of those balls
    counts: Integers  # (M,): members in each mixture component
    edges: Integers  # those that leave the group

    def absorb(self, other: "Group") -> None:
        self.rows = np.concatenate([self.rows, other.rows])
        self.distances = np.minimum(self.distances, other.distances)
        denser = other.peak_radii < self.peak_radii
        self.peak_rows = np.where(denser, other.peak_rows, self.peak_rows)
        self.peak_radii = np.minimum(self.peak_radii, other.peak_radii)
        self.counts = self.counts + other.counts
        self.edges = np.setxor1d(self.edges, other.edges, assume_unique=True)


def irregularity(first: Group, second: Group) -> float:
    """The share of a group outside its main component, averaged over two: 0 for two Gaussians."""
    return 1 - sum(group.counts.max() / len(group.rows) for group in (first, second)) / 2


class Valleys:
    """The measures for one sample."""

    def __init__(self, neighbors: Neighbors, graph: Graph, mixture: Mixture) -> None:
        self.neighbors, self.graph, self.mixture = neighbors, graph, mixture
        self._n_samples = n = len(neighbors.points)
        self._sizes = np.bincount(mixture.labels, minlength=len(mixture.peaks))
        self._dimension = intrinsic_dimension(neighbors.points, neighbors.distances)
        # Poisson confidence bounds, which allow for the n / count places that were looked at.
        counts = np.arange(neighbors.distances.shape[1] + 1).clip(min=1)
        self._peak_bounds = gammaincinv(counts, np.minimum(counts / n, 0.5))
        levels = np.minimum(_BALL_LEVEL * graph.scales / n, 0.5)
        self._saddle_bounds = gammainccinv(graph.scales, levels)

    def basins(self) -> list[Group]:
        graph, groups = self.graph, []
        ends = graph.basins[graph.edges]
        for basin, distances in enumerate(graph.basin_distances):
            rows = np.flatnonzero(graph.basins == basin)
            counts = np.bincount(self.mixture.labels[rows], minlength=len(self._sizes))
            edges = np.flatnonzero((ends == basin).any(axis=0))
            radii = self.neighbors.distances[rows]
            peaks = radii.min(axis=0), rows[radii.argmin(axis=0)]
            groups.append(Group(rows, distances, *peaks, counts, edges))
        return groups

    def depth(self, group: Group, beyond: Group) -> float:
        """The best of the measures for `group`, whose easiest way out leads to `beyond`."""
        if len(group.rows) < MIN_CLUSTER_SIZE:
            return _NO_VALLEY
        shape = irregularity(group, beyond)
        return max(
            self._strip_depth(group, beyond),
            self._ball_depth(group) - _BALL_SHAPE_RIPPLE * shape,
            self._mixture_depth(group) - _MIXTURE_RIPPLE - _MIXTURE_SHAPE_RIPPLE * shape,
        )

    def _strip_depth(self, group: Group, beyond: Group) -> float:
        """The points that a strip between two groups lacks, against equal strips on its sides."""
        inward = beyond.distances[group.rows]
        # A small island is judged against all around it, as `beyond` may still be a fragment.
        is_island = inward.max() <= 2 * inward.min()
        others = np.flatnonzero(group.distances > 0) if is_island else beyond.rows
        outward = group.distances[others]
        gap = outward.min()
        spacing = np.sqrt(
            self._border_spacing(inward, group.rows) * self._border_spacing(outward, others)
        )
        # Neighbours are a spacing apart even where there is no gap.
        if gap <= spacing:
            return _NO_VALLEY
        widths = gap * _STRIP_WIDTHS
        # In many dimensions a strip further out has more room, so a narrower one is equal.
        power = max(1, self._dimension / 2)
        limits = np.array([widths, widths * (2 - (spacing / widths) ** power) ** (1 / power)])
        counts = np.array([np.searchsorted(np.sort(side), limits) for side in (inward, outward)])
        inner, outer = np.sqrt(np.diff(counts, axis=1, prepend=0).prod(axis=0))
        # The log-likelihood ratio of unequal rates, in bits: `outer` itself for an empty strip.
        mean = (inner + outer) / 2
        missing = (rel_entr(inner, mean) + rel_entr(outer, mean))[outer > inner] / np.log(2)
        if counts[0, 1, 0] < MIN_CLUSTER_SIZE or not missing.any():
            return _NO_VALLEY
        return np.log(missing.max() / (_MIN_MISSING * np.log(self._n_samples)))

    def _border_spacing(self, distances: Floats, rows: Integers) -> float:
        border = np.argpartition(distances, min(_BORDER_POINTS, len(rows) - 1))[:_BORDER_POINTS]
        return self.neighbors.distances[rows[border], 1].mean()

    def _ball_depth(self, group: Group) -> float:
        """Points in a ball at the group's peak, against an equal ball at its highest saddle."""
        saddle_radii = self.graph.radii[group.edges].min(axis=0)
        sizes = np.searchsorted(group.peak_radii, saddle_radii)
        # Only members count: in many dimensions a hub's ball reaches all over its neighbours.
        nearest = self.neighbors.indices[group.peak_rows[sizes - 1]]
        inside = np.arange(nearest.shape[1]) < sizes[:, None]
        counts = (inside & (group.distances[nearest] == 0)).sum(axis=1)
        return np.log(self._peak_bounds[counts] / self._saddle_bounds).max(initial=_NO_VALLEY)

    def _mixture_depth(self, group: Group) -> float:
        """The same under the mixture, whose components lend their points to the estimate."""
        own = 2 * group.counts > self._sizes
        if own.all() or not own.any():
            return _NO_VALLEY
        summit = np.where(own, self.mixture.peaks, -np.inf).argmax()
        drop = max(self.mixture.peaks[summit] - self.mixture.saddles[own][:, ~own].max(), 0)
        count = _PEAK_SHARE * self._sizes[summit]
        return np.log(count / gammainccinv(1 + count * np.exp(-drop), _MIXTURE_LEVEL / len(own)))
