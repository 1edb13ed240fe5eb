"""The rows under a figure, in whichever form a notebook holds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.checks import as_floats, check_points
from manifold_core.data import Prepared

from ..figures.labelling import labelled
from ..figures.points import point_traces
from ..figures.theme import INK, Figure, Trace

Data: TypeAlias = Prepared | pd.DataFrame | ArrayLike
Colour: TypeAlias = str | pd.Series | ArrayLike | None


@dataclass(frozen=True)
class ShownRows:
    """Points in a model's coordinates, seen along two `axes`. There may be no points."""

    points: Floats
    axes: tuple[int, int]
    titles: list[str]
    colour: pd.Series | None
    source: Prepared | None

    @classmethod
    def of(
        cls, data: Data | None, n_features: int, colour: Colour, axes: Sequence[int]
    ) -> "ShownRows":
        if len(axes) != 2 or len(set(axes) & set(range(n_features))) != 2:
            raise ValueError(
                f"axes must be two different ones of the model's {n_features}, counted from 0; "
                f"got {axes!r}."
            )
        names: Sequence[str] = [f"Coordinate {axis + 1}" for axis in range(n_features)]
        values: Any = np.empty((0, n_features)) if data is None else data
        if isinstance(data, Prepared):
            values, names = data.points, data.axis_names
        elif isinstance(data, pd.DataFrame):
            names = list(map(str, data.columns))
        points = check_points(values, n_features, "data")
        source = data if isinstance(data, Prepared) else None
        titles = [names[axis] for axis in axes]
        shades = colour_values(colour, data, len(points))
        return cls(points, (axes[0], axes[1]), titles, shades, source)

    @property
    def places(self) -> Floats:
        return self.points[:, self.axes]

    def traces(self) -> list[Trace]:
        if not len(self.points):
            return []
        # An outline keeps coloured points apart from the shading beneath them.
        outline = {"color": INK, "width": 0 if self.colour is None else 0.6}
        return point_traces(self.places, self.colour, line=outline)

    def finish(self, figure: Figure) -> go.Figure:
        return at_cell_size(labelled(figure, self.source, self.axes) if self.source else figure)


def at_cell_size(figure: Figure) -> go.Figure:
    """At a cell's full width, a plot with equal scales would lie far from its colour bar."""
    return go.Figure(figure).update_layout(width=720, height=520)


def model_input(data: Data, all_columns: bool = False) -> Floats:
    """What a model is fitted on: an embedding takes `all_columns`, and the others the points."""
    if isinstance(data, Prepared):
        return data.all_columns if all_columns else data.points
    return as_floats(data, "data")


def colour_values(colour: Colour, data: Data | None, n_rows: int) -> pd.Series | None:
    """A value for each row: those given, a named column's, or by default any classes."""
    if colour is None:
        return data.labels if isinstance(data, Prepared) else None
    if isinstance(colour, str):
        frame = data.table.frame.loc[data.index] if isinstance(data, Prepared) else data
        if not isinstance(frame, pd.DataFrame) or colour not in frame.columns:
            raise ValueError(f"data has no column “{colour}” to colour by.")
        return frame[colour]
    if np.shape(colour) != (n_rows,):
        raise ValueError(
            f"colour must have one value for each of the {n_rows:,} rows of data; "
            f"got the shape {np.shape(colour)}."
        )
    return pd.Series(colour)
