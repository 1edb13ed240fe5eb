"""The prepared points, in the plane or, when they have a third coordinate, in space."""

import pandas as pd

from manifold_core.data import Prepared

from .labelling import labelled
from .points import point_traces, shown_rows
from .space import space_figure
from .theme import Figure, figure

# A longer legend above the plot would take its height, which equal scales need more than width.
MAX_CLASSES_ABOVE = 5
SIDE_LEGEND = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "font": {"size": 13}}


def scatter_figure(data: Prepared, colour: pd.Series | None, revision: str) -> Figure:
    traces = point_traces(data.points[:, :3], colour, images=data.image_shape is not None)
    legend = SIDE_LEGEND if len(traces) > MAX_CLASSES_ABOVE else {}
    if data.n_dimensions == 2:
        flat = figure(traces, *data.axis_names, revision=revision, legend=legend)
        return labelled(flat, data, (0, 1))
    drawn = data.points[shown_rows(len(data.points)), :3]
    space = space_figure(traces, data.own_axis_names[:3], drawn, revision, legend=legend)
    return labelled(space, data, (0, 1, 2))
