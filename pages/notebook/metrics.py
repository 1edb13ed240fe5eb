"""Any metric, geodesics under it, and what changes along one."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from manifold_core import LearnedMetric, Metric, Prepared
from manifold_core.arrays import Floats
from manifold_core.backend.grid import Grid, window_of
from manifold_core.backend.paths.metric_pictures import curvature_picture, volume_picture
from manifold_core.statistics.profiles import PathProfile
from manifold_core.statistics.resampling import Bundle

from ..figures import geodesics as draw
from ..figures.points import class_colours
from ..figures.profiles import profile_figure
from ..figures.theme import Trace
from .rows import Colour, Data, ShownRows

Quantity = Literal["volume", "curvature"]

_NODES, _SLICE_NODES = 220, 60


def plot_metric(
    metric: Metric,
    data: Data | None = None,
    *,
    quantity: Quantity = "volume",
    colour: Colour = None,
    axes: Sequence[int] = (0, 1),
) -> go.Figure:
    """The metric as shading, under the rows of `data`.

    Parameters
    ----------
    metric : Metric
    data : array, DataFrame or Prepared, in the metric's coordinates
        By default the rows that the metric was learned from, if any. A DataFrame names the axes.
        A Prepared also gives the rows' ids and classes, and the columns' own units.
    quantity : "volume" for √det M or, in 2-D, "curvature"
    colour : the name of a column of `data`, or a value for each row
    axes : the two coordinates to show, from 0. Above 2-D the volume is a slice through the first
        row, or with no rows through the middle of the domain.
    """
    rows = _rows_of(metric, data, colour, axes)
    through = rows.points[0] if len(rows.points) else metric.bounds.mean(axis=1)
    return _figure(metric, rows, quantity, through)


def plot_geodesics(
    metric: Metric,
    starts: ArrayLike,
    ends: ArrayLike,
    data: Data | None = None,
    *,
    bundle: Bundle | None = None,
    quantity: Quantity = "volume",
    colour: Colour = None,
    axes: Sequence[int] = (0, 1),
) -> go.Figure:
    """The geodesics from `starts` to `ends`, over `plot_metric`'s figure.

    One pair is drawn beside its straight line, and over its `geodesic_bundle` if that is given.
    Above 2-D the curves are projected, and the volume is a slice through the first start.
    """
    rows = _rows_of(metric, data, colour, axes)
    paths = metric.geodesics(starts, ends)
    if not len(paths.points):
        raise ValueError("starts and ends must hold at least one point each.")
    curves, traces = paths.points[..., rows.axes], []
    if bundle is not None:
        traces += draw.bundle_traces(bundle.points[..., rows.axes], bundle.routes)
    if len(curves) == 1:
        traces.append(draw.straight_trace(curves[0, [0, -1]]))
        traces += draw.geodesic_traces(curves, paths.converged)
    else:
        traces += draw.geodesic_traces(curves, paths.converged, "Geodesics", width=1.5)
    tips = curves[:, [0, -1]].reshape(-1, 2)
    traces.append(draw.dot_trace(tips))
    return _figure(metric, rows, quantity, paths.points[0, 0], traces, tips)


def plot_profile(
    profile: PathProfile, columns: Sequence[str] | None = None, data: Prepared | None = None
) -> go.Figure:
    """A `path_profile` against arc length: these `columns`, or those that change most.

    With the prepared `data`, its classes have the colours that they have in the other figures.
    """
    if not isinstance(data, Prepared | None):
        raise ValueError(f"data must be the result of prepare; got {type(data).__name__}.")
    colours = None if data is None or data.labels is None else class_colours(data.labels)
    return go.Figure(profile_figure(profile, columns, colours))


def _rows_of(metric: Metric, data: Data | None, colour: Colour, axes: Sequence[int]) -> ShownRows:
    if not isinstance(metric, Metric):
        raise ValueError(
            f"metric must be a Metric, such as learn_metric(X); got {type(metric).__name__}."
        )
    if data is None and isinstance(metric, LearnedMetric):
        data = metric.X
    return ShownRows.of(data, metric.n_features, colour, axes)


def _figure(
    metric: Metric,
    rows: ShownRows,
    quantity: Quantity,
    through: Floats,
    traces: Sequence[Trace] = (),
    tips: Floats | None = None,
) -> go.Figure:
    """The view holds the domain or, if that is endless, the rows and the curves' `tips`."""
    window = metric.bounds[list(rows.axes)].T
    if not np.isfinite(window).all():
        window = window_of(rows.places)
        if tips is not None:
            margin = 0.04 * np.ptp(window, axis=0).max()
            corners = np.vstack([window, tips - margin, tips + margin])
            window = np.array([corners.min(axis=0), corners.max(axis=0)])
    grid = Grid.over(window, _NODES if metric.n_features == 2 else _SLICE_NODES, rows.axes)
    if quantity == "volume":
        picture = volume_picture(metric, grid, through)
    elif quantity == "curvature":
        picture = curvature_picture(metric, grid)
    else:
        raise ValueError(f'quantity must be "volume" or "curvature"; got {quantity!r}.')
    layers = [*rows.traces(), *traces]
    return rows.finish(draw.metric_figure(picture, layers, window, rows.titles, "kept", quantity))
