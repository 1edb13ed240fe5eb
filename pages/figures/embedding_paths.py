"""A geodesic beside the straight line: in the latent space, in the data, and decoded.

Every array of paths holds the geodesic and then the straight line.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats
from manifold_core.backend.embeddings.embedding import coordinate_names
from manifold_core.backend.paths.metric_pictures import Picture

from .embedding import framed, hide_colour_key, image_tile, jittered, line_trace, positions
from .geodesics import metric_figure
from .points import point_traces, short_names, shown_rows
from .theme import INK, PAPER, VERMILION, Figure, Trace, figure, plain

PATH_NAMES = ("Geodesic", "Straight line")
_STYLES: tuple[dict[str, Any], ...] = (
    {"color": VERMILION, "width": 3.5},
    {"color": INK, "width": 2, "dash": "dash"},
)


def path_traces(paths: Floats, *, legend: bool = True, converged: bool = True) -> list[Trace]:
    """Both (2, n_steps, 2 or 3) paths, with their ends lettered."""
    names = [PATH_NAMES[0] + ("" if converged else " (not converged)"), PATH_NAMES[1]]
    lines = [
        line_trace(path[None], name, legend, **style)
        for path, name, style in zip(paths, names, _STYLES, strict=True)
    ]
    is_3d = paths.shape[2] == 3
    ends = positions(paths[0, [0, -1]]) | {
        "mode": "markers+text",
        "name": "Ends",
        "text": ["<b>A</b>", "<b>B</b>"],
        "textposition": "top center" if is_3d else "middle center",
        "textfont": {"size": 15 if is_3d else 12, "color": VERMILION if is_3d else PAPER},
        "marker": {"color": VERMILION, "size": 5 if is_3d else 19, "opacity": 1},
        "showlegend": False,
        "hoverinfo": "skip",
    }
    return [*lines, ends]


def latent_figure(
    embedding: Floats,
    paths: Floats,
    log_volume: Picture | None,
    converged: bool = True,
    *,
    colour: pd.Series | None = None,
    images: bool = False,
    revision: str = "kept",
) -> Figure:
    """The paths among the embedded points and, in two dimensions, over the metric's volume."""
    names, places = coordinate_names(embedding.shape[1]), jittered(embedding)
    if len(names) == 1:
        # Below the points, where the two can be told apart.
        heights = np.broadcast_to([[[-1.5]], [[-2.0]]], paths.shape)
        paths = np.concatenate([paths, heights], axis=2)
    points = point_traces(places, colour, images=images)
    hide_colour_key(points)
    traces = [*points, *path_traces(paths, converged=converged)]
    if log_volume is None:
        drawn = np.vstack([places[shown_rows(len(places))], *paths])
        return framed(traces, names, revision, drawn, itemsizing="trace")
    window = log_volume.grid.corners
    return metric_figure(log_volume, traces, window, names, revision)


def profiles_figure(fractions: Floats, values: Floats, names: Sequence[str]) -> Figure:
    """A panel for each named column of the (2, n_steps, n_columns) `values`, from A to B."""
    traces, titles = [], []
    axes: dict[str, Any] = {}
    for place, name in enumerate(short_names(names)):
        number, left = str(place + 1) if place else "", place / len(names)
        domain = [left + 0.22 / len(names) * bool(place), left + 0.98 / len(names)]
        ends = {"tickvals": [0, 1], "ticktext": ["A", "B"], "range": [0, 1]}
        axes[f"xaxis{number}"] = {"domain": domain, "anchor": f"y{number}", **ends}
        axes[f"yaxis{number}"] = {"anchor": f"x{number}", "nticks": 4, "tickfont": {"size": 12}}
        where = {"x": domain[0], "y": 1, "xref": "paper", "yref": "paper", "yanchor": "bottom"}
        style = {"xanchor": "left", "showarrow": False, "font": {"size": 13}}
        titles.append({"text": plain(name), **where, **style})
        for path, path_name, line in zip(values, PATH_NAMES, _STYLES, strict=True):
            curve = np.column_stack([fractions, path[:, place]])
            traces.append(
                line_trace(curve[None], path_name, not place, **line | {"width": 2.2})
                | {"xaxis": f"x{number}", "yaxis": f"y{number}", "legendgroup": path_name}
                | {"hoverinfo": "y+name"}
            )
    legend = {"y": -0.2, "yanchor": "top", "font": {"size": 12}, "itemsizing": "trace"}
    margin = {"l": 48, "t": 24, "b": 48}
    return figure(
        traces, equal_axes=False, annotations=titles, legend=legend, margin=margin, **axes
    )


def decoded_images_figure(images: Floats) -> Figure:
    """A row of pictures from A to B for each path: (2, n_pictures, height, width)."""
    count, height = images.shape[1], images.shape[2] / images.shape[3]
    tiles = [
        image_tile(image, 1.06 * place, (2.06 - 1.06 * row) * height, 1.0)
        for row, strip in enumerate(images)
        for place, image in enumerate(strip)
    ]
    bare = {"showline": False, "ticks": "", "fixedrange": True, "constrain": "domain"}
    ends = {"tickvals": [0.5, 1.06 * count - 0.56], "ticktext": ["A", "B"]}
    rows = {"tickvals": [1.56 * height, height / 2], "ticktext": list(PATH_NAMES)}
    return figure(
        [{"type": "scatter", "x": [], "y": []}],
        xaxis=bare | ends | {"range": [-0.1, 1.06 * count]},
        yaxis=bare | rows | {"range": [0, 2.06 * height]},
        images=tiles,
        margin={"l": 90, "r": 4, "t": 4, "b": 22},
    )
