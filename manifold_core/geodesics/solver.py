"""Shortest paths between pairs of points: a global search for routes, then Newton's method."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.geodesics.discretisation import Discretisation
from manifold_core.geodesics.field import TensorField
from manifold_core.geodesics.polylines import Polylines, straighten
from manifold_core.geodesics.relaxation import Curves, shorten
from manifold_core.geodesics.spacing import measure, resolve, straight_lengths
from manifold_core.threads import core_count, map_on_cores

_NEARLY_STRAIGHT = 1.02
# Each node of a curve holds several D × D blocks, so a batch has fewer curves as D grows.
_BATCH_ENTRIES, _MIN_BATCH, _MAX_BATCH = 8000, 32, 500


class Initialiser(Protocol):
    """A global search, which finds the basin that each shortest path lies in."""

    @property
    def min_batch(self) -> int:
        """How many ends repay a search of their own, on another core."""
        ...

    def routes(self, start: Floats, ends: Floats, alternatives: int) -> tuple[Polylines, Integers]:
        """Rough paths from `start`, and the index in `ends` of each one's end.

        Each end gets one route, and may get about as many `alternatives` that nearly tie.
        """
        ...


class Solution(NamedTuple):
    """The shortest curve for each pair, and the next shortest found: itself, if none was."""

    best: Curves
    runner_up: Curves


@dataclass(frozen=True)
class GeodesicSolver:
    """Solves boundary-value problems on one tensor field."""

    field: TensorField
    initialiser: Initialiser

    def solve(
        self, starts: Floats, ends: Floats, discretisation: Discretisation, nodes: bool = True
    ) -> Solution:
        """Geodesics from `starts` to `ends`, (n, D) each. Without `nodes`, only ends are kept."""
        # Curves that share either end share one search from it.
        by_start = _labels(starts)
        by_end = _labels(ends) if by_start.any() else by_start
        backwards = by_end.max(initial=0) < by_start.max(initial=0)
        labels = by_end if backwards else by_start
        is_point = (starts == ends).all(axis=1)
        order = np.lexsort((labels, is_point))
        count = len(order) - int(is_point.sum())

        def solve_batch(members: Integers) -> Solution:
            sources, targets = (ends, starts) if backwards else (starts, ends)
            routes, pairs = self._routes(sources[members], targets[members], discretisation)
            routes = routes.reversed() if backwards else routes
            curves = shorten(
                self.field, routes, pairs,
                discretisation.fineness, discretisation.tolerance,
            )  # fmt: skip
            if discretisation.alternatives:
                curves = self._bound_by_routes(curves, routes)
                self._bound_by_chords(curves)
            if not nodes:
                curves = curves._replace(
                    lines=Polylines.straight(curves.lines.starts, curves.lines.ends)
                )
            return _rank(curves, pairs)

        n_searches = int(labels.max(initial=0)) + 1
        max_batch = min(max(_BATCH_ENTRIES // starts.shape[1] ** 2, _MIN_BATCH), _MAX_BATCH)
        worthwhile = max(n_searches, count // self.initialiser.min_batch)
        n_batches = max(-(-count // max_batch), min(core_count(), worthwhile))
        batches = np.array_split(order[:count], min(n_batches, count)) if count else []
        parts = map_on_cores(solve_batch, batches)
        if count < len(order) or not parts:
            parts.append(_points(starts[order[count:]]))
        if len(parts) == 1 and n_searches == 1:
            return parts[0]
        place = np.argsort(order)
        return Solution(*(Curves.join(side).take(place) for side in zip(*parts, strict=True)))

    def straight_lengths(self, starts: Floats, ends: Floats) -> Floats:
        batches = [slice(n, n + _MAX_BATCH) for n in range(0, len(starts), _MAX_BATCH)]
        parts = map_on_cores(lambda b: straight_lengths(self.field, starts[b], ends[b]), batches)
        return np.concatenate([np.empty(0), *parts])

    def _routes(
        self, sources: Floats, targets: Floats, discretisation: Discretisation
    ) -> tuple[Polylines, Integers]:
        """`sources` come in runs of equal points."""
        cuts = [0, *np.flatnonzero((sources[1:] != sources[:-1]).any(axis=1)) + 1, len(sources)]
        routes, pairs = [], []
        for first, stop in pairwise(cuts):
            lines, reached = self.initialiser.routes(
                sources[first], targets[first:stop], discretisation.alternatives
            )
            routes.append(lines)
            pairs.append(first + reached)
        return Polylines.join(routes), np.concatenate(pairs)

    def _bound_by_routes(self, curves: Curves, routes: Polylines) -> Curves:
        """Where the tensor jumps, Newton's method can leave a curve longer than it found it."""
        failed = np.flatnonzero(~curves.converged)
        if not len(failed):
            return curves
        lines = resolve(self.field, routes.take(failed), 3.0)
        rough = curves.take(failed)._replace(lines=lines, length=measure(self.field, lines).length)
        is_shorter, order = rough.length < curves.length[failed], np.arange(len(curves.length))
        order[failed[is_shorter]] = len(order) + np.flatnonzero(is_shorter)
        return Curves.join([curves, rough]).take(order)

    def _bound_by_chords(self, curves: Curves) -> None:
        """Under a nearly flat metric, the tolerance could leave a curve longer than its chord."""
        near, chords = straighten(curves.lines, _NEARLY_STRAIGHT)
        if len(near):
            near = near[measure(self.field, chords).length < (1 + 2e-5) * curves.length[near]]
        if len(near):
            straight = straight_lengths(
                self.field, curves.lines.starts[near], curves.lines.ends[near]
            )
            curves.converged[near] &= straight > 0.995 * curves.length[near]
            curves.length[near] = np.minimum(curves.length[near], straight)


def _labels(points: Floats) -> Integers:
    """Numbers from zero, the same for equal points."""
    if (points == points[:1]).all():
        return np.zeros(len(points), np.int64)
    order = np.lexsort(points.T)
    labels = np.empty_like(order)
    labels[order] = np.r_[0, np.cumsum((points[order[1:]] != points[order[:-1]]).any(axis=1))]
    return labels


def _rank(curves: Curves, pairs: Integers) -> Solution:
    if len(pairs) == pairs.max() + 1:
        return Solution(curves, curves)
    # Of two that are equally long, within their accuracy, a converged one is preferred.
    order = np.lexsort((curves.length * np.where(curves.converged, 1, 1.0005), pairs))
    counts = np.bincount(pairs)
    first = np.cumsum(counts) - counts
    return Solution(curves.take(order[first]), curves.take(order[first + (counts > 1)]))


def _points(points: Floats) -> Solution:
    """Curves that end where they start."""
    count, dimension = points.shape
    curves = Curves(
        Polylines.straight(points, points), np.zeros(count), np.zeros(count), np.ones(count, bool),
        np.zeros((count, 2, dimension)), np.zeros((count, dimension, dimension)),
    )  # fmt: skip
    return Solution(curves, curves)
