"""The local variance of 2-D data as a cubic B-spline, whose cost does not depend on n_samples.

Points are spread onto a lattice with the B-spline, convolved with a Gaussian, and read back with
the B-spline. Each B-spline blurs by a variance of a third of a squared cell, so the Gaussian is
narrowed by that much and the error is of fourth order in the cell. S itself is tabulated, not
log S: S is smooth on the scale of σ even where it dips sharply to ρ beside a lone point.
"""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel

Taps = tuple[float, float, float, float]


@kernel
def spline_weights(t: float) -> Taps:
    """The four cubic B-splines that are not zero at the fraction `t` of a cell."""
    s = 1 - t
    return s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6


@kernel
def spline_slopes(t: float) -> Taps:
    """First derivatives of `spline_weights`."""
    s = 1 - t
    return -s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2


@kernel
def spline_bends(t: float) -> Taps:
    """Second derivatives of `spline_weights`."""
    return 1 - t, 3 * t - 2, 1 - 3 * t, t


@kernel
def read(table: Floats, i: int, j: int, axis: int, along_x: Taps, along_y: Taps) -> float:
    """Combine the 4 × 4 coefficients of S_axis whose first is (i, j)."""
    total = 0.0
    for b in range(4):
        column = 0.0
        for a in range(4):
            column += along_x[a] * table[np.uint64(i + a), np.uint64(axis), np.uint64(j + b)]
        total += along_y[b] * column
    return total


def tabulate(points: Floats, cell: Floats, reach: float) -> tuple[Floats, Floats]:
    """Spline coefficients (nx, 2, ny) for `points` (2, n_samples), and the place of the first."""
    filters = [_filters(size, reach) for size in cell]
    margin = np.array([pair.shape[1] // 2 for pair in filters])
    # The half cell keeps the extreme points off cell borders, where rounding would pick the side.
    corner = points.min(axis=1) - 1.5 * cell
    shape = ((points.max(axis=1) - corner) / cell).astype(np.int64) + 4
    counts = _spread(points, corner, 1 / cell, shape[0], shape[1])
    return _convolve(counts, filters[0], filters[1]), corner - margin * cell


def _filters(cell: float, reach: float) -> Floats:
    """Two rows that the B-splines blur into w(x) and into w(x) x² = w″ + w."""
    half = int(reach / cell) + 3
    narrowed = 1 - 2 * cell**2 / 3
    squares = (np.arange(-half, half + 1) * cell) ** 2 / narrowed
    weight = np.exp(-squares / 2) / np.sqrt(narrowed)
    return np.stack([weight, weight * (1 + (squares - 1) / narrowed)])


@kernel
def _spread(points: Floats, corner: Floats, per_unit: Floats, rows: int, columns: int) -> Floats:
    counts = np.zeros((rows, columns))
    for n in range(points.shape[1]):
        x, y = (points[0, n] - corner[0]) * per_unit[0], (points[1, n] - corner[1]) * per_unit[1]
        i, j = int(x), int(y)
        along_x, along_y = spline_weights(x - i), spline_weights(y - j)
        for a in range(4):
            for b in range(4):
                counts[np.uint64(i + a - 1), np.uint64(j + b - 1)] += along_x[a] * along_y[b]
    return counts


@kernel
def _convolve(counts: Floats, along_x: Floats, along_y: Floats) -> Floats:
    rows, columns = counts.shape
    taps_x, taps_y = along_x.shape[1], along_y.shape[1]
    table = np.zeros((rows + taps_x - 1, 2, columns + taps_y - 1))
    line = np.empty(columns + taps_y - 1)
    for i in range(rows):
        for axis in range(2):
            first, last = columns, 0
            line[:] = 0.0
            taps = along_y[axis]
            for j in range(columns):
                count = counts[i, j]
                if count > 0:
                    first, last = min(first, j), j + taps_y
                    window = line[j:]
                    for tap in range(taps_y):
                        window[tap] += count * taps[tap]
            filled = line[first:]
            for tap in range(taps_x):
                factor, target = along_x[1 - axis, tap], table[i + tap, axis, first:]
                for j in range(last - first):
                    target[j] += factor * filled[j]
    return table
