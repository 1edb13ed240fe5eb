"""Gaussian-weighted sums over the data, with σ = 1: a spline in 2-D, or else point by point.

Sums over points are most of the work above 2-D. They run in single precision where that is far
more exact than the cutoff, and every loop over the points is kept simple enough to vectorise.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manifold_core.arrays import Floats, Integers
from manifold_core.compiled import decay, kernel
from manifold_core.metrics.bspline import Powers, Spline, fit_spline

Reals: TypeAlias = NDArray[np.floating]

_MAX_CELLS = 1100
_BLOCK = 64  # points that are skipped or summed together: a whole number of vector registers
_CACHE_LINE = 64  # bytes
# Beyond these, single precision would misplace a point by 1e-5, or its weight would underflow.
_MAX_SINGLE_OFFSET, _MAX_SINGLE_CUTOFF = 250.0, 10.0
_NO_POINTS = np.empty((0, 0), np.float32)


class KernelSums(NamedTuple):
    """A spline of most 2-D points, and all the other points."""

    spline: Spline
    points: Floats  # (d + 1, n), in compact blocks; last, how many rows each point stands for
    rounded: Reals  # the same in single precision, or none if that would not do
    boxes: Floats  # (2, d, n_blocks): the lower and upper corners of each block
    cutoff: float  # past which a point adds nothing

    @classmethod
    def direct(cls, points: Floats, counts: Floats, cutoff: float, exact: bool) -> "KernelSums":
        order = _in_blocks(np.ascontiguousarray(points), np.arange(len(counts)))
        # Copies of the last point that stand for no row fill its block.
        filled = np.pad(order, (0, -len(order) % _BLOCK), mode="edge")
        table = np.ascontiguousarray(np.vstack([points, counts])[:, filled])
        table[-1, len(order) :] = 0
        blocks = table[:-1].reshape(len(points), -1, _BLOCK)
        boxes = np.array([blocks.min(axis=2), blocks.max(axis=2)])
        can_round = cutoff < _MAX_SINGLE_CUTOFF and np.abs(boxes).max() < _MAX_SINGLE_OFFSET
        rounded = table.astype(np.float32) if can_round and not exact else _NO_POINTS
        return cls(Spline.empty(), table, rounded, boxes, cutoff)

    @classmethod
    def tabulated(cls, points: Floats, powers: Powers, cell: float, cutoff: float) -> "KernelSums":
        """For centred 2-D `points`. Far outliers stay out of the spline, which they would swell."""
        limit = cell * _MAX_CELLS / 2
        if max(points.max(), -points.min()) < limit:
            none = np.empty((3, 0)), _NO_POINTS, np.empty((2, 2, 0))
            return cls(fit_spline(points, powers, cell, cutoff), *none, cutoff)
        is_near = (np.abs(points) < limit).all(axis=0)
        sums = cls.direct(points[:, ~is_near], np.ones((~is_near).sum()), cutoff, exact=True)
        if not is_near.any():
            return sums
        near = np.ascontiguousarray(points[:, is_near])
        return sums._replace(spline=fit_spline(near, powers, cell, cutoff))

    def unrounded(self) -> "KernelSums":
        return self._replace(rounded=_NO_POINTS)


def cutoff_for(ratio: float) -> float:
    """The distance at which the kernel has fallen by `ratio`, and at least a millionfold."""
    return float(np.sqrt(2 * np.log(max(ratio, 1e6))))


def _in_blocks(points: Floats, order: Integers) -> Integers:
    """`order` as the leaves of a k-d tree, which are all full but for the last."""
    if len(order) <= _BLOCK:
        return order
    widest = np.ptp(points[:, order[:: len(order) // _BLOCK]], axis=1).argmax()
    half = _BLOCK * -(-len(order) // (2 * _BLOCK))
    order = order[np.argpartition(points[widest, order], half)]
    return np.concatenate([_in_blocks(points, order[:half]), _in_blocks(points, order[half:])])


@kernel
def scratch_for(points: Reals) -> tuple[Reals, np.ndarray]:
    """Working memory for `gather`, with four spare rows for its caller."""
    rows, count = points.shape
    # Rows start on cache lines, which makes the loops a quarter faster. The margin staggers them.
    shape, per_line = (rows + 4, count + 16), _CACHE_LINE // points.itemsize
    memory = np.empty(shape[0] * shape[1] + per_line, points.dtype)
    first = per_line - np.int64(memory.ctypes.data) % _CACHE_LINE // points.itemsize
    scratch = memory[first : first + shape[0] * shape[1]].reshape(shape)
    return scratch, np.empty(count + 1, np.uint32)


@kernel
def gather(
    sums: KernelSums,
    points: Reals,
    position: Floats,
    scratch: Reals,
    chosen: np.ndarray,
    sparsity: int,
) -> int:
    """Fill `scratch` with the offsets from `position` of the `points` near it, and their weights.

    Returns how many there are. Some may lie beyond the cutoff, with no weight, unless under one
    in `sparsity` lies within it: only then does the caller's work repay picking those out.
    """
    dimension, real, size = len(points) - 1, points.dtype.type, 0
    weights, squares = scratch[dimension], scratch[dimension + 1]
    limit, zero, n_blocks = real(sums.cutoff**2), real(0), sums.boxes.shape[2]
    gaps = scratch[dimension + 2]
    for b in range(n_blocks):
        gaps[b] = zero
    for d in range(dimension):
        low, high, here = sums.boxes[0, d], sums.boxes[1, d], position[d]
        for b in range(n_blocks):
            gaps[b] += min(max(low[b] - here, here - high[b], 0.0), 1e3) ** 2
    first = 0
    for b in range(n_blocks + 1):
        if b < n_blocks and gaps[b] < limit:
            continue
        if b > first:
            _append(points, _BLOCK * first, _BLOCK * (b - first), position, scratch, size)
            size += _BLOCK * (b - first)
        first = b + 1

    count = 0
    for n in range(size if sparsity else 0):
        count += squares[n] < limit
    if sparsity and sparsity * count < size:
        slot = np.uint64(0)
        for n in range(size if count else 0):
            chosen[slot] = n
            slot += np.uint64(squares[n] < limit)
        for d in range(dimension + 2):
            row = scratch[d]
            for n in range(count):
                row[n] = row[chosen[n]]
        size = count + -count % _BLOCK
        for n in range(count, size):
            weights[n] = zero
    for n in range(size):
        weights[n] *= real(squares[n] < limit) * decay(real(0.5) * squares[n])
    return size


@kernel
def _append(
    points: Reals, first: int, count: int, position: Floats, scratch: Reals, slot: int
) -> None:
    """Write the offsets, counts and squared distances of a run of `points`, from `slot` on."""
    dimension, real = len(points) - 1, points.dtype.type
    counts = points[dimension, first:]
    weights, squares = scratch[dimension, slot:], scratch[dimension + 1, slot:]
    for n in range(count):
        weights[n], squares[n] = counts[n], real(0)
    for d in range(dimension):
        row, offsets, here = points[d, first:], scratch[d, slot:], real(position[d])
        for n in range(count):
            offsets[n] = row[n] - here
            squares[n] += offsets[n] * offsets[n]


@kernel
def project(
    scratch: Reals, count: int, pair: tuple[int, int], n_axes: int, products: Floats
) -> None:
    """The dot products of a `pair` of rows of `scratch` with its first `n_axes`.

    Ten are taken at once, since reading a row costs more than multiplying by it. So `products`
    must be (2, n_axes + 4).
    """
    one, two, last = scratch[pair[0]], scratch[pair[1]], n_axes - 1
    for k in range(0, n_axes, 5):
        a, b, c = scratch[k], scratch[min(k + 1, last)], scratch[min(k + 2, last)]
        d, e = scratch[min(k + 3, last)], scratch[min(k + 4, last)]
        a1 = b1 = c1 = d1 = e1 = a2 = b2 = c2 = d2 = e2 = scratch.dtype.type(0)
        for n in range(count):
            a1, b1, c1 = a1 + one[n] * a[n], b1 + one[n] * b[n], c1 + one[n] * c[n]
            a2, b2, c2 = a2 + two[n] * a[n], b2 + two[n] * b[n], c2 + two[n] * c[n]
            d1, e1 = d1 + one[n] * d[n], e1 + one[n] * e[n]
            d2, e2 = d2 + two[n] * d[n], e2 + two[n] * e[n]
        for m, (first, second) in enumerate(((a1, a2), (b1, b2), (c1, c2), (d1, d2), (e1, e2))):
            products[0, k + m], products[1, k + m] = first, second


@kernel
def grid_points(xs: Floats, ys: Floats) -> Floats:
    """Every (x, y), as (len(xs) · len(ys), 2)."""
    points = np.empty((len(xs) * len(ys), 2))
    for n in range(len(points)):
        points[n, 0], points[n, 1] = xs[n // len(ys)], ys[n % len(ys)]
    return points
