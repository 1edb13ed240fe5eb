"""Gaussian-weighted sums over the data, with σ = 1: a spline in 2-D, or else point by point."""

from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import decay, kernel
from manifold_core.metrics.bspline import Powers, Spline, fit_spline

_MAX_CELLS = 1100


class KernelSums(NamedTuple):
    """A spline of most 2-D points, and all the other points."""

    spline: Spline
    points: Floats  # (d, n), sorted on the first axis so that the near ones are one slice
    counts: Floats  # (n,): how many rows each point stands for
    cutoff: float  # past which a point adds nothing

    @classmethod
    def direct(cls, points: Floats, counts: Floats, cutoff: float) -> "KernelSums":
        order = np.argsort(points[0])
        return cls(Spline.empty(), np.ascontiguousarray(points[:, order]), counts[order], cutoff)

    @classmethod
    def tabulated(cls, points: Floats, powers: Powers, cell: float, cutoff: float) -> "KernelSums":
        """For centred 2-D `points`. Far outliers stay out of the spline, which they would swell."""
        limit, near, far = cell * _MAX_CELLS / 2, points, points[:, :0]
        if max(points.max(), -points.min()) >= limit:
            is_near = (np.abs(points) < limit).all(axis=0)
            near, far = np.ascontiguousarray(points[:, is_near]), points[:, ~is_near]
        sums = cls.direct(far, np.ones(far.shape[1]), cutoff)
        if not near.size:
            return sums
        return sums._replace(spline=fit_spline(near, powers, cell, cutoff))


def cutoff_for(ratio: float) -> float:
    """The distance at which the kernel has fallen by `ratio`, and at least a millionfold."""
    return float(np.sqrt(2 * np.log(max(ratio, 1e6))))


@kernel
def scratch_for(sums: KernelSums) -> tuple[Floats, np.ndarray]:
    """Working memory for `gather`, with three spare rows for its caller."""
    dimension, count = sums.points.shape
    return np.empty((dimension + 4, count)), np.empty(count + 1, np.uint32)


@kernel
def gather(sums: KernelSums, position: Floats, scratch: Floats, chosen: np.ndarray) -> int:
    """How many points lie within the cutoff of `position`.

    The first rows of `scratch` receive their offsets from it on each axis, and the next their
    weights. Each loop over them is kept simple enough to vectorise.
    """
    points, cutoff, dimension = sums.points, sums.cutoff, len(sums.points)
    first = np.searchsorted(points[0], position[0] - cutoff)
    size = np.searchsorted(points[0], position[0] + cutoff) - first
    if size == 0:
        return 0
    weights, squares, counts = scratch[dimension], scratch[dimension + 1], sums.counts[first:]
    for n in range(size):
        squares[n] = 0.0
    for d in range(dimension):
        row, here, offsets = points[d, first:], position[d], scratch[d]
        for n in range(size):
            offsets[n] = row[n] - here
            squares[n] += offsets[n] * offsets[n]
    count, limit = 0, cutoff * cutoff
    for n in range(size):
        count += squares[n] < limit
    if 3 * count > size:
        # Too few are left out to repay the copying.
        for n in range(size):
            weights[n] = counts[n] * decay(0.5 * squares[n]) if squares[n] < limit else 0.0
        return size
    slot = np.uint64(0)
    for n in range(size if count else 0):
        chosen[slot] = n
        slot += np.uint64(squares[n] < limit)
    for n in range(count):
        squares[n], weights[n] = squares[chosen[n]], counts[chosen[n]]
    for d in range(dimension):
        offsets = scratch[d]
        for n in range(count):
            offsets[n] = offsets[chosen[n]]
    for n in range(count):
        weights[n] *= decay(0.5 * squares[n])
    return count


@kernel
def grid_points(xs: Floats, ys: Floats) -> Floats:
    """Every (x, y), as (len(xs) · len(ys), 2)."""
    points = np.empty((len(xs) * len(ys), 2))
    for n in range(len(points)):
        points[n, 0], points[n, 1] = xs[n // len(ys)], ys[n % len(ys)]
    return points
