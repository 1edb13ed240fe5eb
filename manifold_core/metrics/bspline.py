"""Gaussian-weighted sums over 2-D points as cubic B-splines, whose cost does not grow with them.

Points are spread onto a lattice with the B-spline, convolved with a Gaussian, and read back with
the B-spline. The Gaussian is corrected for the variance and the kurtosis that the B-splines add.
The result is an exact sum under a kernel that is very nearly Gaussian, and the same for every
moment. So a variance made from the moments keeps its relative accuracy, however small it is.
"""

from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.threads import core_count, map_on_cores

Taps: TypeAlias = tuple[float, float, float, float]
# The powers of x and y in each moment. As a tuple its length is compiled in, which unrolls loops.
Powers: TypeAlias = tuple[tuple[int, int], ...]

_POINTS_A_CORE = 30_000


class Spline(NamedTuple):
    """Σ_n w_n(x, y) x_nᵃ y_nᵇ for some powers (a, b), with σ = 1."""

    coefficients: Floats  # (nx, ny, n_moments)
    origin: Floats
    per_cell: float

    @classmethod
    def empty(cls) -> "Spline":
        return cls(np.zeros((0, 0, 0)), np.zeros(2), 1.0)


def fit_spline(points: Floats, powers: Powers, cell: float, cutoff: float) -> Spline:
    """The spline for `points` (2, n_samples), out to `cutoff` beyond them."""
    half = int(cutoff / cell) + 3
    # The half cell keeps the extreme points off cell borders, where rounding would pick the side.
    corner = points.min(axis=1) - 1.5 * cell
    rows, columns = ((points.max(axis=1) - corner) / cell).astype(np.int64) + 4
    size = -(-points.shape[1] // min(core_count(), 1 + points.shape[1] // _POINTS_A_CORE))

    def spread(first: int) -> Floats:
        xs, ys = points[:, first : first + size]
        binned = np.zeros((rows, columns, len(powers)))
        _spread(xs, ys, powers, corner, 1 / cell, binned)
        return binned.reshape(rows, -1)

    binned = reduce(np.add, map_on_cores(spread, range(0, points.shape[1], size)))
    return Spline(_convolve(binned, powers, _taps(half, cell)), corner - half * cell, 1 / cell)


@lru_cache(maxsize=16)
def _taps(half: int, cell: float) -> Floats:
    """The corrected Gaussian on `half` cells to either side."""
    narrowed = 1 - 2 * cell**2 / 3
    squares = (np.arange(-half, half + 1) * cell) ** 2 / narrowed
    kurtosis = cell**4 / (360 * narrowed**2) * (squares**2 - 6 * squares + 3)
    return np.exp(-squares / 2) * (1 + kurtosis) / np.sqrt(narrowed)


@kernel
def _basis(t: float) -> Taps:
    """The four cubic B-splines that are not zero at the fraction `t` of a cell."""
    s = 1 - t
    return s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6


@kernel
def _basis_and_derivatives(t: float, per_cell: float) -> tuple[Taps, Taps, Taps]:
    s, a, b = 1 - t, per_cell, per_cell * per_cell
    first = -a * s * s / 2, a * t * (1.5 * t - 2), a * s * (2 - 1.5 * s), a * t * t / 2
    return _basis(t), first, (b * s, b * (3 * t - 2), b * (1 - 3 * t), b * t)


@kernel
def read_spline(spline: Spline, powers: Powers, points: Floats, order: int) -> Floats:
    """The moments at the first two coordinates of `points`, (n_points, 1 or 6, n_moments).

    Above order 0, the middle axis holds the value, then ∂x, ∂y, ∂xx, ∂xy and ∂yy.
    """
    table, per_cell, count = spline.coefficients, spline.per_cell, len(powers)
    values = np.zeros((len(points), 6 if order else 1, count))
    flat, stride = table.ravel(), table.shape[1] * count
    # A loop of a known length would be unrolled, and then not vectorised.
    width, lines = 4 * table.shape[2], np.empty(12 * count)
    for n in range(len(points) if table.size else 0):
        x = (points[n, 0] - spline.origin[0]) * per_cell - 1
        y = (points[n, 1] - spline.origin[1]) * per_cell - 1
        if not (0 <= x < table.shape[0] - 3 and 0 <= y < table.shape[1] - 3):
            continue
        first = int(x) * stride + int(y) * count
        if order == 0:
            across, up = _basis(x - int(x)), _basis(y - int(y))
            for k in range(width):
                lines[k] = _blend(across, flat, first + k, stride)
            for m in range(count):
                values[n, 0, m] = _blend(up, lines, m, count)
            continue
        along_x, along_y = (
            _basis_and_derivatives(x - int(x), per_cell),
            _basis_and_derivatives(y - int(y), per_cell),
        )
        for k in range(width):
            lines[k], lines[4 * count + k], lines[8 * count + k] = (
                _blend(along_x[0], flat, first + k, stride),
                _blend(along_x[1], flat, first + k, stride),
                _blend(along_x[2], flat, first + k, stride),
            )
        for part in range(6):
            by_x, by_y = (0, 1, 0, 2, 1, 0)[part], (0, 0, 1, 0, 1, 2)[part]
            for m in range(count):
                values[n, part, m] = _blend(along_y[by_y], lines, 4 * count * by_x + m, count)
    return values


@kernel
def _blend(taps: Taps, values: Floats, first: int, stride: int) -> float:
    """The sum of four evenly spaced `values`, weighted by `taps`."""
    return (
        taps[0] * values[np.uint64(first)]
        + taps[1] * values[np.uint64(first + stride)]
        + taps[2] * values[np.uint64(first + 2 * stride)]
        + taps[3] * values[np.uint64(first + 3 * stride)]
    )


@kernel
def read_spline_on_grid(spline: Spline, powers: Powers, xs: Floats, ys: Floats) -> Floats:
    """The moments at every (x, y), (len(xs), len(ys), n_moments), one axis at a time."""
    table, count = spline.coefficients, len(powers)
    values = np.zeros((len(xs), len(ys), count))
    columns, along_y = np.zeros(len(ys), np.int64), np.zeros((len(ys), 4))
    for b in range(len(ys)):
        y = (ys[b] - spline.origin[1]) * spline.per_cell - 1
        if 0 <= y < table.shape[1] - 3:
            columns[b] = int(y) * count
            along_y[b, 0], along_y[b, 1], along_y[b, 2], along_y[b, 3] = _basis(y - int(y))
    rows = table.reshape(table.shape[0], table.shape[1] * table.shape[2])
    line = np.empty(rows.shape[1])
    for a in range(len(xs)):
        x = (xs[a] - spline.origin[0]) * spline.per_cell - 1
        if not 0 <= x < table.shape[0] - 3:
            continue
        i = int(x)
        w0, w1, w2, w3 = _basis(x - i)
        r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        for k in range(len(line)):
            line[k] = w0 * r0[k] + w1 * r1[k] + w2 * r2[k] + w3 * r3[k]
        for b in range(len(ys)):
            up = along_y[b, 0], along_y[b, 1], along_y[b, 2], along_y[b, 3]
            for m in range(count):
                values[a, b, m] = _blend(up, line, columns[b] + m, count)
    return values


@kernel
def _spread(
    xs: Floats, ys: Floats, powers: Powers, corner: Floats, per_cell: float, binned: Floats
) -> None:
    # A loop of a known length would be unrolled, and then not vectorised.
    count, width = len(powers), 4 * binned.shape[2]
    flat, line = binned.ravel(), np.empty(width)
    for n in range(len(xs)):
        u, v = xs[n], ys[n]
        x, y = (u - corner[0]) * per_cell, (v - corner[1]) * per_cell
        i, j = int(x), int(y)
        along_x, along_y = _basis(x - i), _basis(y - j)
        for m in range(count):
            a, b = powers[m]
            moment = (1.0 if a == 0 else u if a == 1 else u * u) * (
                1.0 if b == 0 else v if b == 1 else v * v
            )
            for tap in range(4):
                line[tap * count + m] = moment * along_y[tap]
        for tap in range(4):
            first = ((i + tap - 1) * binned.shape[1] + j - 1) * count
            for k in range(width):
                flat[np.uint64(first + k)] += along_x[tap] * line[k]


@kernel
def _convolve(binned: Floats, powers: Powers, taps: Floats) -> Floats:
    """Along both axes, skipping empty cells. The first moment is the plain count."""
    count, margin = len(powers), len(taps) - 1
    rows, columns = binned.shape[0], binned.shape[1] // count
    table = np.zeros((rows + margin, (columns + margin) * count))
    line = np.empty(table.shape[1])
    for i in range(rows):
        first, last = columns, -1
        for j in range(columns):
            if binned[i, j * count] > 0:
                first, last = min(first, j), j
        if last < 0:
            continue
        occupied = binned[i, first * count : (last + 1) * count]
        line[: len(occupied) + margin * count] = 0.0
        for tap in range(len(taps)):
            window = line[tap * count :]
            for k in range(len(occupied)):
                window[k] += taps[tap] * occupied[k]
        for tap in range(len(taps)):
            target = table[i + tap, first * count :]
            for k in range(len(occupied) + margin * count):
                target[k] += taps[tap] * line[k]
    return table.reshape(rows + margin, columns + margin, count)
