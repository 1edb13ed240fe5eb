"""Any metric, as seen on a grid. Above 2-D, the grid's plane passes `through` a point."""

from dataclasses import dataclass

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.backend.grid import Grid
from manifold_core.metrics import Metric


@dataclass(frozen=True)
class Picture:
    """`values[j, i]` belongs to the place `(grid.xs[i], grid.ys[j])`."""

    grid: Grid
    values: Floats


def volume_picture(metric: Metric, grid: Grid, through: Floats | None = None) -> Picture:
    """log₁₀ √det M."""
    logs = metric.log_volume(_nodes(grid, through), approximate=True)
    return Picture(grid, logs.reshape(grid.shape) / np.log(10))


def curvature_picture(metric: Metric, grid: Grid) -> Picture:
    """The Gaussian curvature of a 2-D metric."""
    return Picture(grid, metric.curvature(grid.places, approximate=True).reshape(grid.shape))


def ellipses(metric: Metric, grid: Grid, through: Floats | None = None) -> Floats:
    """Outlines (n_nodes, 17, 2), about the grid's nodes, of steps that all have one length."""
    axes = list(grid.axes)
    tensors = metric.matrix(_nodes(grid, through), approximate=True)[:, axes][:, :, axes]
    values, directions = np.linalg.eigh(tensors)
    radii = 0.47 * grid.steps.min() * np.sqrt(values.min() / values)
    angles = np.linspace(0, 2 * np.pi, 17)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return grid.places[:, None] + (radii[:, None] * circle) @ directions.mT


def distance_picture(
    metric: Metric, grid: Grid, source: Floats, X: Floats
) -> tuple[Picture, float]:
    """Geodesic distance from `source`, and the distance within which nearly all of `X` lies."""
    nodes = grid.nodes(source)
    on_grid, on_rows = np.split(metric.distance_field(source, np.vstack([nodes, X])), [len(nodes)])
    return Picture(grid, on_grid.reshape(grid.shape)), float(np.quantile(on_rows, 0.98))


def _nodes(grid: Grid, through: Floats | None) -> Floats:
    return grid.places if through is None else grid.nodes(through)
