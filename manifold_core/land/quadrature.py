"""Integration over the data's space, on the cells of a sweep or on random draws."""

from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geometry.chart import Chart, factor_in_cell
from manifold_core.geometry.field import variances
from manifold_core.geometry.metric import LocalMetric
from manifold_core.geometry.normal import Logs, NormalCoordinates
from manifold_core.land.importance import Draws

# In standard deviations of the data's normal coordinates:
_RESOLVED_WITHIN = 7.0
_EMPTY_BEYOND = 60.0


class Quadrature(NamedTuple):
    """∫ f(u(x)) dx ≈ Σ weights · f(coordinates)."""

    coordinates: Floats  # (n_nodes, n_features)
    weights: Floats
    volumes: Floats  # √det M, which turns dx into the Riemannian measure
    positions: Floats  # (n_nodes, n_features), in the data's units
    sizes: Floats  # the same shape: the box that each node stands for; zero for random draws


def grid_quadrature(normal: NormalCoordinates, whitener: Floats) -> Quadrature:
    """The midpoint rule, with cells split until they resolve a density of the given shape."""
    return _midpoints(normal.chart, whitener, normal.origin, normal.metric.sigma)


def sampled_quadrature(metric: LocalMetric, draws: Draws, logs: Logs) -> Quadrature:
    """Importance sampling as a rule; `logs` are those of the draws."""
    variance = variances(metric.field, metric.scaled(draws.points)) * metric.sigma**2
    volumes = np.exp(-0.5 * np.log(variance).sum(axis=1))
    return Quadrature(logs.coordinates, draws.weights, volumes, draws.points, 0 * draws.points)


@kernel
def _splits(chart: Chart, whitener: Floats) -> Floats:
    """How many parts each cell needs along each axis; zero where there is no mass."""
    xs, ys = chart.xs, chart.ys
    white = np.zeros((len(xs), len(ys), 2))
    for i in range(2, len(xs) - 2):
        for j in range(2, len(ys) - 2):
            u = chart.turn[i, j] * complex(
                xs[i] * chart.frozen_root[0], ys[j] * chart.frozen_root[1]
            )
            for d in range(2):
                white[i, j, d] = (
                    whitener[d, 0] * u.real + whitener[d, 1] * u.imag
                ) * chart.stretch[i, j]
    splits = np.zeros((len(xs), len(ys), 2))
    for i in range(2, len(xs) - 3):
        for j in range(2, len(ys) - 3):
            across = up = gap = 0.0
            for d in range(2):
                a, b, c, e = (
                    white[i, j, d],
                    white[i + 1, j, d],
                    white[i, j + 1, d],
                    white[i + 1, j + 1, d],
                )
                across, up = max(across, abs(b - a), abs(e - c)), max(up, abs(c - a), abs(e - b))
                gap = max(gap, min(a, b, c, e), -max(a, b, c, e))
            if gap < _RESOLVED_WITHIN:
                # A thin ridge is integrated well once it is resolved along the steeper axis.
                splits[i, j, 0] = min(np.floor(1.5 * across) + 1, 64 if across >= up else 2)
                splits[i, j, 1] = min(np.floor(1.5 * up) + 1, 64 if up > across else 2)
            elif gap < _EMPTY_BEYOND:
                splits[i, j, 0] = splits[i, j, 1] = 1
    return splits


@kernel
def _midpoints(chart: Chart, whitener: Floats, origin: Floats, sigma: float) -> Quadrature:
    xs, ys, stretch, turn, variance = chart.xs, chart.ys, chart.stretch, chart.turn, chart.variance
    splits = _splits(chart, whitener)
    count = 0
    for i in range(len(xs)):
        for j in range(len(ys)):
            count += int(splits[i, j, 0] * splits[i, j, 1])
    coordinates, positions, sizes = np.empty((count, 2)), np.empty((count, 2)), np.empty((count, 2))
    weights, volumes, n = np.empty(count), np.empty(count), 0
    for i in range(2, len(xs) - 3):
        for j in range(2, len(ys) - 3):
            across, up = splits[i, j, 0], splits[i, j, 1]
            if across == 0:
                continue
            width, height = xs[i + 1] - xs[i], ys[j + 1] - ys[j]
            product = (
                variance[i, j, 0]
                * variance[i + 1, j + 1, 0]
                * variance[i + 1, j, 1]
                * variance[i, j + 1, 1]
            )
            volume = 1 / (np.sqrt(np.sqrt(product)) * sigma**2)
            for a in range(int(across)):
                for b in range(int(up)):
                    s, t = (a + 0.5) / across, (b + 0.5) / up
                    x, y = xs[i] + s * width, ys[j] + t * height
                    u = factor_in_cell(stretch, turn, i, j, s, t)
                    u *= complex(x * chart.frozen_root[0], y * chart.frozen_root[1])
                    coordinates[n, 0], coordinates[n, 1] = u.real, u.imag
                    positions[n, 0], positions[n, 1] = origin[0] + sigma * x, origin[1] + sigma * y
                    sizes[n, 0], sizes[n, 1] = sigma * width / across, sigma * height / up
                    weights[n], volumes[n] = sizes[n, 0] * sizes[n, 1], volume
                    n += 1
    return Quadrature(coordinates, weights, volumes, positions, sizes)
