"""The results that the Geodesics page draws. `workload` says which of them need a job."""

import time
from dataclasses import dataclass

import numpy as np

from manifold_core.arrays import Booleans, Floats
from manifold_core.backend.grid import Grid
from manifold_core.backend.jobs.progress import last_partial, report
from manifold_core.backend.paths import metric_pictures as pictures
from manifold_core.backend.paths.projection import projection_of
from manifold_core.backend.scales import MetricSpec, metric_of
from manifold_core.backend.storage.cache import cached
from manifold_core.data.survey import sample_rows

MAX_MATRIX_ROWS = 2000
# Along a picture's longer side. Without a chart, each node costs a pass over the rows.
_CHARTED_NODES, _SLICE_NODES = 180, 64
_CONTOUR_NODES = 110
_ELLIPSES_ACROSS = 21
_MATRIX_BLOCK = 8
_CHECKPOINT_SECONDS = 20


@dataclass(frozen=True)
class SolvedPaths:
    """Geodesics beside their straight lines. `points` is (n_curves, n_nodes, n_features)."""

    points: Floats
    length: Floats
    length_error: Floats
    straight_length: Floats
    converged: Booleans
    sigma: float


@dataclass(frozen=True)
class Layers:
    """What to draw beneath the curves, in the plane of two `axes`."""

    axes: tuple[int, int] = (0, 1)
    quantity: str = "volume"  # or "curvature"
    ellipses: bool = False
    contours: bool = False


@dataclass(frozen=True)
class Backdrop:
    field: pictures.Picture
    ellipses: Floats | None
    contours: tuple[pictures.Picture, float] | None


@cached
def paths(spec: MetricSpec, starts: Floats, ends: Floats) -> SolvedPaths:
    report(None, f"solving at σ = {spec.sigma:.4g}")
    metric = metric_of(spec)
    found, straight = metric.geodesics(starts, ends), metric.straight_length(starts, ends)
    return SolvedPaths(
        found.points, found.length, found.length_error, straight, found.converged, spec.sigma
    )


@cached
def backdrop(spec: MetricSpec, layers: Layers, through: Floats) -> Backdrop:
    """The layers in the plane that passes `through` a point, from which contours are measured."""
    report(None, "drawing the metric")
    metric, axes = metric_of(spec), layers.axes
    window = projection_of(spec.data, axes).window
    side = np.ptp(window, axis=0).max()
    # The margin holds the kernels' tails, so that zooming out shows no edge.
    margin = min(3 * metric.scale, side / 2)
    grid = Grid.over(window, _CHARTED_NODES if metric.is_charted else _SLICE_NODES, axes, margin)
    if layers.quantity == "curvature":
        field = pictures.curvature_picture(metric, grid)
    else:
        field = pictures.volume_picture(metric, grid, through)
    outlines = contours = None
    if layers.ellipses:
        centres = Grid.over(window, _ELLIPSES_ACROSS, axes, -side / _ELLIPSES_ACROSS / 2)
        outlines = pictures.ellipses(metric, centres, through)
    if layers.contours:
        nodes, rows = Grid.over(window, _CONTOUR_NODES, axes), sample_rows(len(metric.X), 2000)
        contours = pictures.distance_picture(metric, nodes, through, metric.X[rows])
    return Backdrop(field, outlines, contours)


@cached
def row_distances(spec: MetricSpec, source: Floats) -> Floats:
    """From `source` to every row."""
    metric = metric_of(spec)
    report(None, f"measuring the distance to {len(metric.X):,} rows")
    return metric.distance_field(source, metric.X)


@cached
def distance_matrix(spec: MetricSpec) -> Floats:
    """Between all the rows, to about 2%."""
    metric = metric_of(spec)
    X, count = metric.X, len(metric.X)
    if count > MAX_MATRIX_ROWS:
        raise ValueError(f"The matrix is limited to {MAX_MATRIX_ROWS:,} rows; there are {count:,}.")
    # Above 2-D this can outlast a job's time limit, so another try goes on from a checkpoint.
    done, upper = last_partial() or (0, np.zeros((count, count)))
    saved_at = time.monotonic()
    for first in range(done, count, _MATRIX_BLOCK):
        checkpoint = None
        if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            checkpoint, saved_at = (first, upper), time.monotonic()
        report(1 - (1 - first / count) ** 2, f"row {first + 1:,} of {count:,}", checkpoint)
        block = slice(first, first + _MATRIX_BLOCK)
        upper[block, first:] = metric.pairwise_distances(X[block], X[first:], approximate=True)
    upper = np.triu(upper, 1)
    return upper + upper.T
