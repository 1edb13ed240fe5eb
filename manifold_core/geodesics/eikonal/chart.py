"""Normal coordinates of the whole plane about one point, interpolated from an eikonal solution."""

from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Booleans, Floats
from manifold_core.compiled import kernel
from manifold_core.geodesics.eikonal.backtracking import cell_of
from manifold_core.geodesics.eikonal.directions import SAME_BRANCH, Turns, carry_directions
from manifold_core.geodesics.eikonal.marching import march


class Chart(NamedTuple):
    """u(x) = stretch · turn · √M(source) (x − source), read as complex numbers.

    Both factors are smooth at the source and are 1 for a constant metric, so they interpolate
    far better than u would.
    """

    xs: Floats  # relative to the source, as is `ys`
    ys: Floats
    root: Floats  # √M at the source
    stretch: Floats  # (nx, ny)
    turn: Turns  # (nx, ny)
    inverse_tensor: Floats  # (nx, ny, 2): the reciprocal of M's diagonal


@kernel
def build_chart(xs: Floats, ys: Floats, inverse_tensor: Floats, source: tuple[int, int]) -> Chart:
    """Solve the eikonal equation on the whole grid, from the node `source`."""
    solution = march(xs, ys, inverse_tensor, source, np.ones((len(xs), len(ys)), np.bool_))
    frozen, root = np.empty(2), np.empty(2)
    for d in range(2):
        frozen[d] = 1 / inverse_tensor[source[0], source[1], d]
        root[d] = np.sqrt(frozen[d])
    stretch = np.empty_like(solution.cone)
    for i in range(len(solution.xs)):
        for j in range(len(solution.ys)):
            stretch[i, j] = (
                solution.distance[i, j] / solution.cone[i, j] if solution.cone[i, j] > 0 else 1
            )
    turn = carry_directions(solution, inverse_tensor, frozen)
    return Chart(solution.xs, solution.ys, root, stretch, turn, inverse_tensor)


@kernel
def read_chart(chart: Chart, offsets: Floats) -> tuple[Floats, Booleans]:
    """Normal coordinates at `offsets` from the source, and whether the grid covers each."""
    xs, ys = chart.xs, chart.ys
    coordinates, covered = np.empty_like(offsets), np.empty(len(offsets), np.bool_)
    for n in range(len(offsets)):
        x, y = offsets[n, 0], offsets[n, 1]
        i, j = cell_of(xs, x), cell_of(ys, y)
        s = min(max((x - xs[i]) / (xs[i + 1] - xs[i]), 0.0), 1.0)
        t = min(max((y - ys[j]) / (ys[j + 1] - ys[j]), 0.0), 1.0)
        u = factor_in_cell(chart.stretch, chart.turn, i, j, s, t)
        u *= complex(x * chart.root[0], y * chart.root[1])
        coordinates[n, 0], coordinates[n, 1] = u.real, u.imag
        covered[n] = xs[2] <= x <= xs[-3] and ys[2] <= y <= ys[-3]
    return coordinates, covered


@kernel
def factor_in_cell(stretch: Floats, turn: Turns, i: int, j: int, s: float, t: float) -> complex:
    """Bilinear stretch · turn in a cell; directions from across the cut locus are left out."""
    nearest = turn[np.uint64(i + (s > 0.5)), np.uint64(j + (t > 0.5))]
    size, direction = 0.0, 0j
    for a in range(2):
        for b in range(2):
            share, row, column = (s if a else 1 - s) * (t if b else 1 - t), i + a, j + b
            size += share * stretch[np.uint64(row), np.uint64(column)]
            corner = turn[np.uint64(row), np.uint64(column)]
            if corner.real * nearest.real + corner.imag * nearest.imag > SAME_BRANCH:
                direction += complex(share * corner.real, share * corner.imag)
    size /= np.sqrt(direction.real**2 + direction.imag**2)
    return complex(size * direction.real, size * direction.imag)
