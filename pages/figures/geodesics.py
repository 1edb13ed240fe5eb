"""Geodesics over the metric's volume. Curves come as (n_curves, n_nodes, 2), in the plot's axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from manifold_core.arrays import Booleans, Floats
from manifold_core.backend.geodesics import Picture

from .points import stack_colour_bars
from .theme import (
    BLUE,
    GREEN,
    GREY,
    INK,
    OLIVE,
    ORANGE,
    PAPER,
    PINK,
    PURPLE,
    VERMILION,
    WASH,
    WASH_OPACITIES,
    WASH_RGB,
    Figure,
    Trace,
    figure,
    joined,
    png_address,
    typed,
)

# Nodes that a bundle of curves may send, and the fewest that keep one curve smooth.
NODE_BUDGET, MIN_NODES = 4000, 48
SHADES = 96
SWEEP_COLOURS = (PURPLE, INK, GREEN, ORANGE, PINK, OLIVE, BLUE, GREY)


def metric_figure(
    log_volume: Picture,
    traces: Sequence[Trace],
    window: Floats,
    titles: Sequence[str],
    revision: str,
    **layout: Any,
) -> Figure:
    """`traces` over a heatmap of the volume, first seen through `window`'s two corners.

    The heatmap is a small PNG: as a trace it would be ten times the bytes of every frame.
    """
    low, high = float(log_volume.values.min()), float(log_volume.values.max())
    # A nearly constant metric must look it, and not have its last digits stretched into contrast.
    low = min(low, high - 0.5)
    x_axis, y_axis = (
        {"range": side.tolist(), "constrain": "domain", "mirror": True} for side in window.T
    )
    scale = _colour_bar(low, high)
    stack_colour_bars(scale["marker"]["colorbar"], traces)
    return figure(
        [scale, *traces],
        *titles,
        revision=revision,
        xaxis=x_axis,
        yaxis=y_axis,
        images=[_wash(log_volume, low, high)],
        margin={"l": 64, "r": 100, "t": 34, "b": 48},
        showlegend=True,
        legend={"itemsizing": "trace"},
        modebar={"remove": ["select2d", "lasso2d"]},
        **layout,
    )


def curve_trace(
    curves: Floats, name: str, colour: str = VERMILION, width: float = 3.5, **line: Any
) -> Trace:
    n_curves, n_nodes = curves.shape[:2]
    most = max(MIN_NODES, NODE_BUDGET // max(n_curves, 1))
    kept = np.linspace(0, n_nodes - 1, min(n_nodes, most)).round().astype(int)
    return {
        "type": "scatter",
        "mode": "lines",
        **joined(curves[:, kept]),
        "name": name,
        "showlegend": n_curves > 0,
        "line": {"color": colour, "width": width, **line},
        "hoverinfo": "skip",
    }


def geodesic_traces(
    curves: Floats,
    converged: Booleans,
    name: str = "Geodesic",
    colour: str = VERMILION,
    width: float = 4,
) -> list[Trace]:
    """Two traces: the curves that converged, and, dotted and so named, those that did not."""
    good = curve_trace(curves[converged], name, colour, width)
    doubtful = curve_trace(curves[~converged], f"{name} (not converged)", colour, width, dash="dot")
    return [good, doubtful]


def straight_trace(ends: Floats) -> Trace:
    return curve_trace(ends[None], "Straight line", INK, 2, dash="7px,5px")


def dot_trace(places: Floats, colour: str = VERMILION, size: float = 7) -> Trace:
    """Marks at (n, 2) places, such as the ends of curves."""
    return {
        "type": "scatter",
        "mode": "markers",
        "x": typed(places[:, 0]),
        "y": typed(places[:, 1]),
        "marker": {"color": colour, "size": size, "line": {"color": PAPER, "width": 1}},
        "showlegend": False,
        "hoverinfo": "skip",
    }


def ellipse_trace(outlines: Floats) -> Trace:
    return curve_trace(outlines, "Equal steps", INK, 0.9, shape="spline") | {"opacity": 0.65}


def contour_trace(distances: Picture, reach: float) -> Trace:
    """About a dozen lines of equal distance, at round values up to a little past `reach`."""
    step = float(f"{(reach or 1) / 10:.1g}")
    xs, ys = distances.xs, distances.ys
    return {
        "type": "contour",
        "z": typed(distances.values),
        "x0": xs[0],
        "dx": xs[1] - xs[0],
        "y0": ys[0],
        "dy": ys[1] - ys[0],
        "autocontour": False,
        "contours": {"coloring": "none", "start": step, "end": 1.3 * reach + step, "size": step},
        "line": {"color": INK, "width": 1},
        "opacity": 0.5,
        "uid": "distances",
        "name": f"Every {step:g} from A",
        "showlegend": True,
        "showscale": False,
        "hoverinfo": "skip",
    }


def handles(
    places: Mapping[str, tuple[str, Floats]], bounds: Floats, axes: Sequence[int]
) -> dict[str, Any]:
    """Layout that gives a plot ends to drag (assets/handles.js), as {setting: (letter, place)}.

    `axes`, where the data has others too, are written after each place that the user picks.
    """
    ends = [
        {"setting": name, "letter": letter, "place": place.tolist()}
        for name, (letter, place) in places.items()
    ]
    meta = {"handles": ends, "bounds": bounds.tolist(), "axes": [axis + 1 for axis in axes]}
    return {"meta": meta, "clickanywhere": bool(ends)}


def strips_figure(strips: Mapping[str, Sequence[Image.Image]]) -> Figure:
    """Columns of pictures from A down to B, each under its name."""
    images = []
    for column, pictures in enumerate(strips.values()):
        for row, picture in enumerate(pictures):
            # Browsers blur what they enlarge; these pixels are the data, and should stay square.
            zoom = max(1, 112 // max(picture.size))
            size = (zoom * picture.width, zoom * picture.height)
            source = png_address(picture.resize(size, Image.Resampling.NEAREST))
            place = {"x": column, "y": row, "xanchor": "center", "yanchor": "middle"}
            images.append(_image(source, 0.94, 0.94) | place)
    last = max(map(len, strips.values())) - 1
    bare = {"showline": False, "ticks": "", "fixedrange": True, "constrain": "domain"}
    ends = {"tickvals": [0, last], "ticktext": ["A", "B"]}
    names = {"tickvals": list(range(len(strips))), "ticktext": list(strips), "tickangle": 0}
    return figure(
        [],
        xaxis=bare | names | {"range": [-0.5, len(strips) - 0.5], "side": "top"},
        # Columns are wider than rows are high, to leave room for their names.
        yaxis=bare | ends | {"range": [last + 0.5, -0.5], "scaleratio": 0.75},
        images=images,
        margin={"l": 20, "r": 4, "t": 28, "b": 4},
        font={"size": 13},
    )


def _image(source: str, width: float, height: float) -> dict[str, Any]:
    return {"source": source, "xref": "x", "yref": "y", "sizex": width, "sizey": height}


def _wash(field: Picture, low: float, high: float) -> dict[str, Any]:
    depth = np.round((SHADES - 1) * (high - field.values[::-1]) / (high - low))
    image = Image.fromarray(depth.astype(np.uint8))
    stops = np.linspace(0, SHADES - 1, len(WASH_OPACITIES))
    alphas = np.round(255 * np.interp(np.arange(SHADES), stops, WASH_OPACITIES))
    image.putpalette([int(part) for alpha in alphas for part in (*WASH_RGB, alpha)], "RGBA")
    dx, dy = field.xs[1] - field.xs[0], field.ys[1] - field.ys[0]
    corner = {"x": field.xs[0] - dx / 2, "y": field.ys[-1] + dy / 2}
    whole = _image(png_address(image), dx * len(field.xs), dy * len(field.ys))
    return whole | corner | {"sizing": "stretch", "layer": "below"}


def _colour_bar(low: float, high: float) -> Trace:
    """An image has no colour bar of its own, so an empty trace carries it."""
    bar = {"title": {"text": "Volume, log<sub>10</sub> √det M"}, "tickformat": ".1f", "nticks": 6}
    scale = {"colorscale": WASH, "reversescale": True, "cmin": low, "cmax": high}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [None],
        "y": [None],
        "marker": {"color": [low], "showscale": True, "colorbar": bar, **scale},
        "showlegend": False,
        "hoverinfo": "skip",
    }
