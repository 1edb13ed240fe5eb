"""Sampling error: how far a path or a distance moves when the rows are drawn again.

Each resample draws as many rows, with replacement, and refits the metric at the same σ and ρ.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, linkage

from manifold_core.arrays import Floats, Integers
from manifold_core.geodesics.polylines import cumulative_shares, interpolate
from manifold_core.metrics import LearnedMetric
from manifold_core.threads import map_on_cores

_NODES = 80
_BATCH = 6
MAX_RESAMPLES = 1000


@dataclass(frozen=True)
class Bundle:
    """The geodesics between two points under resampled metrics.

    Attributes
    ----------
    length : under the metric of all the rows
    lengths : (n_resamples,)
    points : (n_resamples, n_nodes, n_features), at equal ordinary distances along each curve
    routes : (n_resamples,), numbered from the most common
    """

    length: float
    lengths: Floats
    points: Floats
    routes: Integers

    @property
    def shares(self) -> Floats:
        """Of the resamples that take each route."""
        return np.bincount(self.routes) / len(self.routes)

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """For the length under the source's own metric, free of sampling noise."""
        low, high = bootstrap_interval(np.array(self.length), self.lengths, level)
        return float(low), float(high)


def geodesic_bundle(
    metric: LearnedMetric,
    start: ArrayLike,
    end: ArrayLike,
    n_resamples: int = 100,
    random_state: int | None = 0,
    progress: Callable[[float, Bundle], None] | None = None,
) -> Bundle:
    """The path under resampled metrics. `progress` gets the share done and the bundle so far."""
    length, *others = metric.distance(start, end)
    if others:
        raise ValueError(f"start and end must be single points; got {len(others) + 1} pairs.")
    lengths: list[float] = []
    curves: list[Floats] = []

    def solve(refitted: LearnedMetric) -> tuple[float, Floats]:
        path = refitted.geodesics(start, end)
        runs = cumulative_shares(np.linalg.norm(np.diff(path.points, axis=1), axis=2))
        return path.length[0], interpolate(path.points, runs, np.linspace(0, 1, _NODES))[0]

    def so_far() -> Bundle:
        points = np.array(curves)
        return Bundle(float(length), np.array(lengths), points, _routes(points, metric.sigma))

    refits = resampled_metrics(metric, n_resamples, random_state)
    while batch := list(islice(refits, _BATCH)):
        for found, curve in map_on_cores(solve, batch):
            lengths.append(found)
            curves.append(curve)
        if progress is not None:
            progress(len(curves) / n_resamples, so_far())
    return so_far()


def distance_intervals(
    metric: LearnedMetric,
    source: ArrayLike,
    points: ArrayLike,
    level: float = 0.9,
    n_resamples: int = 30,
    random_state: int | None = 0,
    progress: Callable[[float], None] | None = None,
) -> tuple[Floats, Floats]:
    """The lower and upper ends, (n_points,) each, of intervals for `distance_field`."""
    fields = []
    for refitted in resampled_metrics(metric, n_resamples, random_state):
        fields.append(refitted.distance_field(source, points))
        if progress is not None:
            progress(len(fields) / n_resamples)
    return bootstrap_interval(metric.distance_field(source, points), np.array(fields), level)


def resampled_metrics(
    metric: LearnedMetric, count: int, random_state: int | None = 0
) -> Iterator[LearnedMetric]:
    """The metric, refitted on `count` bootstrap samples of its rows."""
    if not isinstance(metric, LearnedMetric):
        raise ValueError("Only a metric that was learned from rows can be resampled.")
    if count not in range(2, MAX_RESAMPLES + 1):
        raise ValueError(f"n_resamples must be from 2 to {MAX_RESAMPLES:,}; got {count!r}.")
    rng = np.random.default_rng(random_state)
    return (metric.refit(rng.choice(metric.X, len(metric.X))) for _ in range(count))


def bootstrap_interval(estimate: Floats, resampled: Floats, level: float) -> tuple[Floats, Floats]:
    """The basic bootstrap interval, on the reciprocal of a positive `estimate`.

    A shortest path through a noisy metric is biased, and each resample repeats that bias.
    Reflecting the resamples about the estimate removes it, where their own range would double it.
    The reciprocal tames the few resamples in which a gap opens. The interval is then stretched, if
    need be, to hold the estimate.
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1; got {level!r}.")
    ratios = (estimate + 1e-300) / (resampled + 1e-300)
    tails = np.quantile(ratios, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    # Resamples that come out shorter have no such tail, and are reflected as they are.
    low, high = estimate / (2 - tails[0]), estimate * tails[1]
    return np.minimum(low, estimate), np.maximum(high, estimate)


def _routes(curves: Floats, sigma: float) -> Integers:
    """Curves take one route if they stay within 4σ, or a fifth of their length, of each other."""
    if len(curves) < 2:
        return np.zeros(len(curves), np.int64)
    apart = [
        np.linalg.norm(curves[n + 1 :] - curves[n], axis=2).max(axis=1) for n in range(len(curves))
    ]
    span = np.median(np.linalg.norm(np.diff(curves, axis=1), axis=2).sum(axis=1))
    labels = (
        fcluster(linkage(np.concatenate(apart), "average"), max(4 * sigma, span / 5), "distance")
        - 1
    )
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
