"""The prepared points, in the plane or, when they have a third coordinate, in space."""

import pandas as pd

from manifold_core.data import Prepared

from .points import point_traces, shown_rows
from .space import space_figure
from .theme import Figure, figure


def scatter_figure(data: Prepared, colour: pd.Series | None, revision: str) -> Figure:
    traces = point_traces(data.points[:, :3], colour, images=data.image_shape is not None)
    if data.n_dimensions == 2:
        return figure(traces, *data.axis_names, revision=revision)
    drawn = data.points[shown_rows(len(data.points)), :3]
    return space_figure(traces, data.axis_names[:3], drawn, revision)
