"""The local variance S = 1 / M and its derivatives, as the kernels read it.

All kernels work on centred data divided by σ. That leaves lengths unchanged, and makes every
result independent of the data's unit and offset.
"""

from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geometry.sums import add_sums, sum_scratch
from manifold_core.geometry.table import read, spline_bends, spline_slopes, spline_weights, tabulate

_MOST_CELLS = 1400


class Field(NamedTuple):
    """S = ρ + a spline of most 2-D points + a plain sum over all the other points."""

    axes: tuple[int, int] | Integers  # a tuple in 2-D, so that numba unrolls the loops over it
    rho: float
    reach: float
    points: Floats
    table: Floats
    origin: Floats
    cell: Floats


def build_field(points: Floats, rho: float, exact: bool = False) -> Field:
    """The field of `points` (n_features, n_samples); `exact` forgoes the spline."""
    dimension, count = points.shape
    # Past this distance, all the points together add a negligible share of ρ.
    neglected = 1e-12 if exact else 1e-3
    reach = float(np.sqrt(2 * np.log(max(30 * count / (neglected * rho), 1e6))))
    table, origin, cell = np.zeros((0, 2, 0)), np.zeros(2), np.ones(2)
    if dimension == 2 and not exact:
        sample = points[:, :: 1 + count // 1000]
        lower, middle, upper = np.sort(sample)[:, np.array([1, 2, 3]) * sample.shape[1] // 4].T
        # A wide kernel makes S a thin parabola, which needs finer cells than σ alone suggests.
        cell = np.clip((1e-3 * ((upper - lower) ** 2 + rho / count)) ** 0.25, 1 / 24, 1 / 4)
        near = (np.abs(points - middle[:, None]) < cell[:, None] * _MOST_CELLS / 2).all(axis=0)
        if near.any():
            tabulated = points if near.all() else np.ascontiguousarray(points[:, near])
            table, origin = tabulate(tabulated, cell, reach)
        points = points[:, ~near]
    points = np.ascontiguousarray(points[:, np.argsort(points[0])])
    axes = (0, 1) if dimension == 2 else np.arange(dimension)
    return Field(axes, float(rho), reach, points, table, origin, cell)


@kernel
def evaluate(
    field: Field,
    positions: Floats,
    steps: Floats,
    order: np.int64,  # not a literal, for which numba would compile a copy
    variance: Floats,
    slope: Floats,
    curvature: Floats,
) -> None:
    """Fill in S and its derivatives up to `order` at each position.

    variance[n, d] = S_d, slope[n, d, k] = ∂S_d/∂x_k, and curvature[n] is the Hessian of
    Σ_d c_d S_d with c_d = (steps[n, d] / S_d)² held fixed: all that a curve's length needs.
    """
    dimension, table = len(field.axes), field.table
    summed = field.points.shape[1] > 0
    scratch = sum_scratch(field.points) if summed else field.points
    per_x, per_y = 1 / field.cell[0], 1 / field.cell[1]
    for n in range(len(positions)):
        for d in range(dimension):
            variance[n, d] = field.rho
            if order >= 1:
                for k in range(dimension):
                    slope[n, d, k] = curvature[n, d, k] = 0.0
        x = y = -1.0
        if dimension == 2:
            x = (positions[n, 0] - field.origin[0]) * per_x - 1
            y = (positions[n, 1] - field.origin[1]) * per_y - 1
        tabulated = 0 <= x < table.shape[0] - 3 and 0 <= y < table.shape[2] - 3
        i, j = (int(x), int(y)) if tabulated else (0, 0)
        along_x, along_y = spline_weights(x - i), spline_weights(y - j)
        if tabulated:
            for d in range(2):
                variance[n, d] += max(read(table, i, j, d, along_x, along_y), 0.0)
        if summed:
            row = n if order >= 1 else 0
            add_sums(
                field.points, field.reach, positions[n], steps[row], order,
                variance[n], slope[row], curvature[row], scratch,
            )  # fmt: skip
        if not (tabulated and order >= 1):
            continue
        slope_x, slope_y = spline_slopes(x - i), spline_slopes(y - j)
        bend_x, bend_y = spline_bends(x - i), spline_bends(y - j)
        for d in range(2):
            if variance[n, d] > field.rho:
                by_x = read(table, i, j, d, slope_x, along_y) * per_x
                by_y = read(table, i, j, d, along_x, slope_y) * per_y
                by_xx = read(table, i, j, d, bend_x, along_y) * per_x * per_x
                by_xy = read(table, i, j, d, slope_x, slope_y) * per_x * per_y
                by_yy = read(table, i, j, d, along_x, bend_y) * per_y * per_y
                share = (steps[n, d] / variance[n, d]) ** 2
                slope[n, d, 0] += by_x
                slope[n, d, 1] += by_y
                curvature[n, 0, 0] += share * by_xx
                curvature[n, 0, 1] += share * by_xy
                curvature[n, 1, 0] += share * by_xy
                curvature[n, 1, 1] += share * by_yy


@kernel
def variances(field: Field, positions: Floats) -> Floats:
    """S at each position, (n_positions, n_features)."""
    variance, unused = np.empty_like(positions), np.empty((1, 1, 1))
    evaluate(field, positions, positions, np.int64(0), variance, unused, unused)
    return variance


@kernel
def variance_grid(field: Field, xs: Floats, ys: Floats) -> Floats:
    """S at every (x, y), as (len(xs), len(ys), 2); the spline is read one axis at a time."""
    table = field.table
    if field.points.shape[1] > 0:
        positions = np.empty((len(xs) * len(ys), 2))
        for n in range(len(positions)):
            positions[n, 0], positions[n, 1] = xs[n // len(ys)], ys[n % len(ys)]
        return variances(field, positions).reshape(len(xs), len(ys), 2)

    variance = np.full((len(xs), len(ys), 2), field.rho)
    columns, along_y = np.zeros(len(ys), np.uint64), np.zeros((len(ys), 4))
    for b in range(len(ys)):
        y = (ys[b] - field.origin[1]) / field.cell[1] - 1
        if 0 <= y < table.shape[2] - 3:
            columns[b] = int(y)
            along_y[b, 0], along_y[b, 1], along_y[b, 2], along_y[b, 3] = spline_weights(y - int(y))
    line = np.empty(table.shape[2])
    for a in range(len(xs)):
        x = (xs[a] - field.origin[0]) / field.cell[0] - 1
        if not 0 <= x < table.shape[0] - 3:
            continue
        i = int(x)
        w0, w1, w2, w3 = spline_weights(x - i)
        for d in range(2):
            r0, r1, r2, r3 = table[i, d], table[i + 1, d], table[i + 2, d], table[i + 3, d]
            for j in range(len(line)):
                line[j] = w0 * r0[j] + w1 * r1[j] + w2 * r2[j] + w3 * r3[j]
            for b in range(len(ys)):
                value = 0.0
                for tap in range(4):
                    value += along_y[b, tap] * line[columns[b] + np.uint64(tap)]
                variance[a, b, d] += max(value, 0.0)
    return variance
