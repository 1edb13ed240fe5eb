"""Geodesics over a picture of the metric. Curves are (n_curves, n_nodes, 2 or 3) coordinates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.backend.paths.metric_pictures import Picture

from .fields import colour_bar_trace, contour_lines, field_image, field_scale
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
    Figure,
    Trace,
    figure,
    joined,
    png_address,
    typed,
)

# Nodes that a bundle of curves may send, and the fewest that keep one curve smooth.
NODE_BUDGET, MIN_NODES = 4000, 48
SWEEP_COLOURS = (PURPLE, INK, GREEN, ORANGE, PINK, OLIVE, BLUE, GREY)
ROUTE_COLOURS = (VERMILION, PURPLE, GREEN, OLIVE)
# Light enough for points of any colour to stand out.
VOLUME_OPACITIES, CURVATURE_OPACITY = (0, 0.05, 0.12, 0.23, 0.42), 0.6


def metric_figure(
    picture: Picture | None,
    traces: Sequence[Trace],
    window: Floats,
    titles: Sequence[str],
    revision: str,
    quantity: str = "volume",
    **layout: Any,
) -> Figure:
    """`traces` over a picture of the "volume" or the "curvature", first seen through `window`."""
    x_axis, y_axis = (
        {"range": side.tolist(), "constrain": "domain", "mirror": True} for side in window.T
    )
    if picture is not None:
        scale, image = (_curvature_layer if quantity == "curvature" else _volume_layer)(picture)
        bar = scale["marker"]["colorbar"]
        stack_colour_bars(bar, traces)
        if "len" in bar:
            # Half a bar has room for half a title.
            bar["title"]["text"] = bar["title"]["text"].removeprefix("Volume, ")
        traces, layout = [scale, *traces], layout | {"images": [image]}
    frame: dict[str, Any] = {
        "margin": {"l": 64, "r": 100, "t": 34, "b": 48},
        "showlegend": True,
        "legend": {"itemsizing": "trace"},
        "modebar": {"remove": ["select2d", "lasso2d"]},
    }
    return figure(traces, *titles, revision=revision, xaxis=x_axis, yaxis=y_axis, **frame | layout)


def curve_trace(
    curves: Floats, name: str, colour: str = VERMILION, width: float = 3.5, **line: Any
) -> Trace:
    n_curves, n_nodes = curves.shape[:2]
    allowed = max(MIN_NODES, NODE_BUDGET // max(n_curves, 1))
    kept = np.linspace(0, n_nodes - 1, min(n_nodes, allowed)).round().astype(int)
    return {
        "type": _kind(curves),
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


def bundle_traces(curves: Floats, routes: Integers) -> list[Trace]:
    """Resampled geodesics, in a colour for each route. The rarest routes share the last."""
    groups, traces = np.minimum(routes, len(ROUTE_COLOURS) - 1), []
    for route, colour in enumerate(ROUTE_COLOURS[: groups.max() + 1]):
        members = groups == route
        name = f"Route {route + 1}" if (routes[members] == route).all() else "Other routes"
        name = f"{name}: {members.mean():.0%}" if routes.any() else "Resampled"
        style = {"opacity": 0.4, "uid": f"route {route}"}
        traces.append(curve_trace(curves[members], name, colour, 1) | style)
    return traces


def straight_trace(ends: Floats) -> Trace:
    colour, dash = (INK, "7px,5px") if ends.shape[1] == 2 else (GREY, "dash")
    return curve_trace(ends[None], "Straight line", colour, 2, dash=dash)


def letter_trace(places: Floats, letters: Sequence[str]) -> Trace:
    """Lettered ends, for a 3-D figure, which has no handles."""
    text = {"text": list(letters), "textfont": {"size": 18, "color": VERMILION, "weight": 700}}
    return dot_trace(places, size=6) | text | {"mode": "markers+text", "textposition": "top center"}


def dot_trace(places: Floats, colour: str = VERMILION, size: float = 7) -> Trace:
    """Marks at (n, 2 or 3) places, such as the ends of curves."""
    return {
        "type": _kind(places),
        "mode": "markers",
        **{axis: typed(values) for axis, values in zip("xyz", places.T, strict=False)},
        "marker": {"color": colour, "size": size, "line": {"color": PAPER, "width": 1}},
        "showlegend": False,
        "hoverinfo": "skip",
    }


def ellipse_trace(outlines: Floats) -> Trace:
    return curve_trace(outlines, "Equal steps", INK, 0.9, shape="spline") | {"opacity": 0.65}


def contour_trace(distances: Picture, farthest: float) -> Trace:
    """About a dozen lines of equal distance, at round values up to a little past `farthest`."""
    step = float(f"{(farthest or 1) / 10:.1g}")
    levels = {"start": step, "end": 1.3 * farthest + step, "size": step}
    return contour_lines(distances.values, distances.grid, **levels) | {
        "line": {"color": INK, "width": 1},
        "opacity": 0.5,
        "uid": "distances",
        "name": f"Every {step:g} from A",
        "showlegend": True,
    }


def handles(
    places: Mapping[str, tuple[str, Floats]], bounds: Floats, suffix: Sequence[int | str]
) -> dict[str, Any]:
    """Layout that gives a plot ends to drag (handles.js), as {setting: (letter, place)}.

    `suffix` is written after each place that the user picks, to say in which plane it lies.
    """
    meta = {"handles": handle_list(places), "bounds": bounds.tolist(), "suffix": list(suffix)}
    return {"meta": meta, "clickanywhere": bool(places)}


def handle_list(places: Mapping[str, tuple[str, Floats]]) -> list[dict[str, Any]]:
    return [
        {"setting": name, "letter": letter, "place": place.tolist()}
        for name, (letter, place) in places.items()
    ]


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


def _kind(coordinates: Floats) -> str:
    return "scatter3d" if coordinates.shape[-1] == 3 else "scatter"


def _volume_layer(picture: Picture) -> tuple[Trace, dict[str, Any]]:
    low, high = float(picture.values.min()), float(picture.values.max())
    # A nearly constant metric must look it, and not have its last digits stretched into contrast.
    low = min(low, high - 0.5)
    bar = {"title": {"text": "Volume, log<sub>10</sub> √det M"}, "tickformat": ".1~f", "nticks": 6}
    image = field_image((high - picture.values) / (high - low), picture.grid, VOLUME_OPACITIES)
    scale = field_scale(VOLUME_OPACITIES)
    return colour_bar_trace(low, high, bar, colorscale=scale, reversescale=True), image


def _curvature_layer(picture: Picture) -> tuple[Trace, dict[str, Any]]:
    """Blue where positive and orange where negative. The sharpest places saturate the scale."""
    sizes = np.abs(picture.values)
    curved = sizes[sizes > 0.01 * np.quantile(sizes, 0.99)]
    limit = float(np.quantile(curved, 0.9)) if curved.size else 1.0
    negative, positive = ImageColor.getrgb(ORANGE), ImageColor.getrgb(BLUE)
    signed = np.clip(picture.values[::-1] / limit, -1, 1)
    colours = np.where(signed[..., None] > 0, positive, negative)
    pixels = np.dstack([colours, 255 * CURVATURE_OPACITY * np.abs(signed)]).round().astype(np.uint8)
    stops = [(0, negative, 1), (0.5, negative, 0), (0.5, positive, 0), (1, positive, 1)]
    scale = [[stop, f"rgba{(*rgb, CURVATURE_OPACITY * depth)}"] for stop, rgb, depth in stops]
    bar = {"title": {"text": "Gaussian curvature"}, "nticks": 6}
    image = field_image(signed, picture.grid) | {"source": png_address(Image.fromarray(pixels))}
    return colour_bar_trace(-limit, limit, bar, colorscale=scale), image
