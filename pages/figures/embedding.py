"""Pictures of one LL-LVM fit: the data with its graph, the embedding, the ELBO and images."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.embeddings.embedding import coordinate_names
from manifold_core.backend.embeddings.embedding_shapes import DataView

from .points import picture, point_traces, shown_rows
from .scatter import SIDE_LEGEND
from .space import space_figure
from .theme import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MAX_ASPECT,
    ORANGE,
    PURPLE,
    VERMILION,
    Figure,
    Trace,
    figure,
    png_address,
    typed,
)

# Edges by kind, as pairs of rows. The kinds are the keys of `EDGE_STYLES`.
Edges = Mapping[str, Integers]

# Plotly gives every entry the longest one's width. A legend with more letters than this would
# take half the plot's height, so it goes beside it.
_MAX_LEGEND_LETTERS = 130
_FAINT = "rgba(122,133,148,0.45)"
EDGE_STYLES: dict[str, dict[str, Any]] = {
    "Edges": {"color": _FAINT, "width": 0.7},
    "Most suspicious": {"color": ORANGE, "width": 2.2},
    "Pruned": {"color": VERMILION, "width": 1.6, "dash": "dot"},
    "Joining": {"color": GREEN, "width": 2.2},
    "Added": {"color": PURPLE, "width": 3.5},
    "Removed": {"color": PURPLE, "width": 2.5, "dash": "dash"},
}


def data_figure(
    view: DataView,
    colour: pd.Series | None = None,
    edges: Edges | None = None,
    tangents: Floats | None = None,
    *,
    overlay: Sequence[Trace] = (),
    colour_key: bool = False,
    rows: Integers | None = None,
    images: bool = False,
    revision: str = "kept",
) -> Figure:
    """The data (only `rows`, if given), with its graph, its tangents and an `overlay`."""
    traces = _edge_traces(view.points, edges or {}, legend=True)
    drawn = _shown(view.points, rows)
    if tangents is not None:
        traces.append(_tangent_trace(tangents))
        drawn = np.vstack([drawn, *tangents])
    points = row_traces(view.points, colour, rows, images)
    if not colour_key:
        hide_colour_key(points)
    # Kinds of edge differ in width and dash, which a key of one size would not show.
    traces = [*traces, *points, *overlay]
    return framed(traces, view.names, revision, drawn, view.scale, itemsizing="trace")


def embedding_figure(
    embedding: Floats,
    colour: pd.Series | None = None,
    edges: Edges | None = None,
    ellipses: tuple[Integers, Floats] | None = None,
    marks: Mapping[str, Floats] | None = None,
    *,
    rows: Integers | None = None,
    images: bool = False,
    revision: str = "kept",
) -> Figure:
    """The latent coordinates. `marks` are further named points, such as new rows.

    One dimension is drawn along x, with the points spread out along y.
    """
    names, points = coordinate_names(embedding.shape[1]), jittered(embedding)
    traces = _edge_traces(points, edges or {}, legend=False)
    if ellipses is not None:
        owners, outlines = ellipses
        if len(names) == 1:
            outlines = np.dstack([outlines, points[owners, 1:].repeat(outlines.shape[1], axis=1)])
        traces.append(line_trace(outlines, "Relative uncertainty", False, color=GREY, width=0.8))
    # Points of the usual size would cover their own outlines.
    marker = {"size": 3} if ellipses is not None else {}
    traces += row_traces(points, colour, rows, images, **marker)
    drawn = [_shown(points, rows)]
    for (name, marked), symbol in zip((marks or {}).items(), ("x", "diamond"), strict=False):
        drawn.append(jittered(_shown(marked, None)))
        traces.append(_marks(drawn[-1], name, symbol))
    return framed(traces, names, revision, np.vstack(drawn))


def elbo_figure(bounds: Floats, before: Floats | None = None) -> Figure:
    """The ELBO at each iteration; with `before`, beside that of the graph as it was."""
    runs = [("ELBO", bounds, BLUE)]
    if before is not None:
        runs = [("Before", before, GREY), ("After", bounds, PURPLE)]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": list(range(1, len(values) + 1)),
            "y": values.tolist(),
            "name": name,
            "line": {"color": colour, "width": 2},
            "marker": {"size": 5},
            "hovertemplate": "iteration %{x}: %{y:,.1f}<extra></extra>",
        }
        for name, values, colour in runs
    ]
    return figure(
        traces,
        "Iteration",
        "ELBO (nats)",
        equal_axes=False,
        xaxis={"dtick": 1 if max(len(trace["y"]) for trace in traces) < 12 else 5},
        yaxis={"showgrid": True, "exponentformat": "none", "separatethousands": True},
        # The plot is too low for a legend above it, and the curves may pass anywhere inside.
        legend={"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "font": {"size": 12}},
        margin={"t": 6, "b": 40},
    )


def images_figure(held_out: Floats, estimates: Floats, clicked: Floats | None) -> Figure:
    """Held-out images above their reconstructions, and to the right that of a clicked place."""
    height = held_out.shape[1] / held_out.shape[2]
    placed = [(image, 1.06 * n, 2.06 * height, 1.0) for n, image in enumerate(held_out)]
    placed += [(image, 1.06 * n, height, 1.0) for n, image in enumerate(estimates)]
    right = 1.06 * len(held_out) + 0.3
    notes = [
        {"text": text, "x": -0.1, "y": y, "xanchor": "right"}
        for text, y in (("Held out", 1.56 * height), ("Estimate", height / 2))
    ]
    if clicked is None:
        hint = {"text": "Click the<br>embedding", "name": "screen-only"}
        notes.append(hint | {"x": right + 1, "y": height, "xanchor": "center"})
    else:
        placed.append((clicked, right + 0.25, 2.06 * height, 1.6))
        notes.append({"text": "Clicked", "x": right + 1.05, "y": 0.2 * height, "xanchor": "center"})

    hidden = {"visible": False, "fixedrange": True, "constrain": "domain"}
    return figure(
        [{"type": "scatter", "x": [], "y": []}],
        xaxis={**hidden, "range": [-1.9, right + 2.1]},
        yaxis={**hidden, "range": [0, 2.06 * height]},
        images=[image_tile(*each) for each in placed],
        annotations=[note | {"showarrow": False} for note in notes],
        margin={"l": 0, "r": 0, "t": 4, "b": 4},
    )


def hide_colour_key(points: Sequence[Trace]) -> None:
    """For one of two plots of the same points, which need only one legend or colour bar."""
    for trace in points:
        trace["showlegend"] = trace["marker"]["showscale"] = False


def image_tile(pixels: Floats, x: float, y: float, width: float) -> dict[str, Any]:
    """A picture with its top left corner at (x, y), enlarged here since browsers would blur it."""
    small = picture(pixels, 0, 1)
    zoom = max(1, 224 // max(small.size))
    sharp = small.resize((zoom * small.width, zoom * small.height), Image.Resampling.NEAREST)
    size = {"sizex": width, "sizey": width * small.height / small.width}
    return {"source": png_address(sharp), "xref": "x", "yref": "y", "x": x, "y": y, **size}


def jittered(embedding: Floats) -> Floats:
    """Coordinates to draw: one dimension gets a second that only keeps the points apart."""
    if embedding.shape[1] > 1:
        return embedding
    # Steps of the golden ratio look even, and cannot echo a seed that generated the data.
    return np.column_stack([embedding, np.arange(len(embedding)) * (1 + 5**0.5) % 2 - 1])


def row_traces(
    points: Floats, colour: pd.Series | None, rows: Integers | None, images: bool, **marker: Any
) -> list[Trace]:
    """Points for some rows. Their `customdata` counts among all the rows, as links need."""
    if rows is None:
        return point_traces(points, colour, images=images, **marker)
    chosen = None if colour is None else colour.iloc[rows]
    traces = point_traces(points[rows], chosen, images=images, **marker)
    return [trace | {"customdata": rows[trace["customdata"]].tolist()} for trace in traces]


def _shown(points: Floats, rows: Integers | None) -> Floats:
    chosen = points if rows is None else points[rows]
    return chosen[shown_rows(len(chosen))]


def positions(points: Floats) -> Trace:
    kind = "scatter3d" if points.shape[1] == 3 else "scatter"
    return {"type": kind} | {a: typed(values) for a, values in zip("xyz", points.T, strict=False)}


def line_trace(curves: Floats, name: str, legend: bool, **line: Any) -> Trace:
    gapped = np.pad(curves, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    if curves.shape[2] == 3:
        # A scene draws thin or translucent lines too faintly to see.
        line["width"] = max(2 * line["width"], 1.5)
        line["color"] = GREY if line["color"] == _FAINT else line["color"]
    style = {"mode": "lines", "name": name, "showlegend": legend, "hoverinfo": "skip", "line": line}
    return positions(gapped.reshape(-1, curves.shape[2])) | style


def _marks(points: Floats, name: str, symbol: str) -> Trace:
    marker = {"color": INK, "size": 8} if points.shape[1] == 2 else {"color": VERMILION, "size": 3}
    style = {"mode": "markers", "name": name, "showlegend": True, "hoverinfo": "name"}
    return positions(points) | style | {"marker": marker | {"symbol": symbol}}


def _edge_traces(points: Floats, edges: Edges, legend: bool) -> list[Trace]:
    return [
        line_trace(points[edges[kind]], kind, legend and kind != "Edges", **style)
        for kind, style in EDGE_STYLES.items()
        if len(edges.get(kind, ()))
    ]


def _tangent_trace(tangents: Floats) -> Trace:
    if tangents.shape[1] == 2:
        return line_trace(tangents, "Tangents", True, color=BLUE, width=2)
    first = 4 * np.arange(len(tangents))[:, None]
    triangles = {"i": (0, 0), "j": (1, 2), "k": (2, 3)}
    return positions(tangents.reshape(-1, 3)) | {
        "type": "mesh3d",
        **{key: (first + corners).ravel().tolist() for key, corners in triangles.items()},
        "name": "Tangent planes",
        "showlegend": True,
        "color": BLUE,
        "opacity": 0.55,
        "flatshading": True,
        "hoverinfo": "skip",
    }


def framed(
    traces: list[Trace],
    names: Sequence[str],
    revision: str,
    drawn: Floats,
    scale: Floats | float = 1.0,
    **legend: Any,
) -> Figure:
    """Axes for one to three dimensions, on which the model's unit, `scale`, has one length."""
    revision = f"{revision} {names}"
    legend |= {"font": {"size": 12}, "itemwidth": 30}
    entries = [trace["name"] for trace in traces if trace.get("showlegend")]
    if len(entries) * max(map(len, entries), default=0) > _MAX_LEGEND_LETTERS:
        legend |= SIDE_LEGEND | {"font": {"size": 10}}
    if len(names) == 1:
        y_axis = {"visible": False, "range": [-3, 3]}
        return figure(
            traces, names[0], revision=revision, equal_axes=False, yaxis=y_axis, legend=legend
        )
    if len(names) == 3:
        return space_figure(traces, names, drawn / scale, revision, legend=legend)
    widths, (across, up) = np.ptp(drawn / scale, axis=0), np.broadcast_to(scale, 2)
    equal = bool(widths.max() <= MAX_ASPECT * widths.min())
    ratio = {"scaleratio": float(across / up)} if equal else {}
    return figure(traces, *names, revision=revision, equal_axes=equal, yaxis=ratio, legend=legend)
