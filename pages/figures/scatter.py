"""The prepared points, in the plane or, when they have a third coordinate, in space."""

import pandas as pd

from manifold_core.data import Prepared

from .labelling import labelled
from .points import point_traces, shown_rows
from .space import space_figure
from .theme import Figure, figure


def scatter_figure(data: Prepared, colour: pd.Series | None, revision: str) -> Figure:
    traces = point_traces(data.points[:, :3], colour, images=data.image_shape is not None)
    if data.n_dimensions == 2:
        return labelled(figure(traces, *data.axis_names, revision=revision), data, (0, 1))
    drawn = data.points[shown_rows(len(data.points)), :3]
    return labelled(space_figure(traces, data.own_axis_names[:3], drawn, revision), data, (0, 1, 2))
