"""The prepared points, in the plane or, when they have a third coordinate, in space."""

import pandas as pd

from manifold_core.data import Prepared

from .points import point_traces
from .theme import Figure, figure, plain


def scatter_figure(data: Prepared, colour: pd.Series | None, revision: str) -> Figure:
    traces = point_traces(data.points[:, :3], colour, images=data.image_shape is not None)
    if data.n_dimensions == 2:
        return figure(traces, *data.axis_names, revision=revision)
    scene = {
        f"{axis}axis": {"title": {"text": plain(name)}}
        for axis, name in zip("xyz", data.axis_names, strict=False)
    }
    return figure(
        traces,
        revision=revision,
        equal_axes=False,
        scene={**scene, "aspectmode": "data", "camera": {"eye": {"x": 0.9, "y": 1.2, "z": 2.0}}},
        margin={"l": 0, "r": 0, "t": 32, "b": 0},
    )
