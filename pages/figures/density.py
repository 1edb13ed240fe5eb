"""Densities under the data, alone or side by side, and the data in a tangent space."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.density_pictures import DensityPicture, Grid

from .geodesics import curve_trace, dot_trace
from .points import point_traces, stack_colour_bars
from .theme import (
    GREEN,
    GREY,
    INK,
    OLIVE,
    ORANGE,
    PAPER,
    PINK,
    PURPLE,
    SKY,
    VERMILION,
    WASH_RGB,
    Figure,
    Trace,
    figure,
    plain,
    typed,
)

Lines = Literal["density", "geodesic", "none"]

# Blue is the density's own colour.
COMPONENT_COLOURS = (VERMILION, GREEN, PURPLE, ORANGE, PINK, OLIVE, GREY, SKY)
SHADING = [[stop, f"rgba{(*WASH_RGB, alpha)}"] for stop, alpha in ((0, 0), (0.3, 0.36), (1, 0.92))]
LOG_SHADING = [
    [stop, f"rgba{(*WASH_RGB, alpha)}"] for stop, alpha in ((0, 0), (0.6, 0.36), (1, 0.9))
]
LOG_DEPTH = 8.0
N_LEVELS = 7
DEVIATIONS = (1, 2)
GAP = 0.04


def density_figure(
    pictures: Mapping[str, DensityPicture],
    traces: Sequence[Trace],
    titles: Sequence[str],
    revision: str = "kept",
    *,
    log: bool = False,
    lines: Lines = "density",
    quantity: str = "Density",
    narrow: bool = False,
) -> Figure:
    """Each picture under `traces` and its means, on one colour scale and with linked axes.

    With several pictures, their keys (which may hold plotly's tags) are headings. For a `narrow`
    panel, the colour bar lies above the picture, in place of the legend.
    """
    peak = max(float(picture.log_density.max()) for picture in pictures.values())
    peak = peak if np.isfinite(peak) else 0.0
    limits = (peak - LOG_DEPTH, peak) if log else (0.0, float(np.exp(peak)))
    data: list[Trace] = []
    layout: dict[str, Any] = {}
    for index, (heading, picture) in enumerate(pictures.items()):
        field = _field_trace(picture, limits, log, lines == "density", quantity)
        stack_colour_bars(field["colorbar"], traces)
        if narrow:
            field["colorbar"] |= {"orientation": "h", "y": 1.02, "yanchor": "bottom", "len": 0.9}
            field["colorbar"]["title"]["side"] = "top"
        contours = _deviation_traces(picture) if lines == "geodesic" else []
        panel = [field, *contours, *traces, mean_trace(picture.means[:, picture.grid.axes])]
        data += [_on_panel(trace, index) for trace in panel]
        layout |= _panel_axes(picture.grid, titles, index, len(pictures))
        if len(pictures) > 1:
            layout.setdefault("annotations", []).append(_heading(heading, index))
    if len(pictures) > 1:
        layout["legend"] = {"y": 1, "yref": "container", "yanchor": "top"}
    margin = _margin(narrow) | ({"t": 76} if len(pictures) > 1 else {})
    return figure(data, *titles, revision=revision, margin=margin, showlegend=not narrow, **layout)


def bare_figure(
    window: Floats,
    traces: Sequence[Trace],
    titles: Sequence[str],
    revision: str = "kept",
    *,
    narrow: bool = False,
) -> Figure:
    """The frame that `density_figure` will fill, so that nothing moves when it does."""
    layout = _panel_axes(Grid.over(window, (0, 1), 100), titles, 0, 1)
    return figure(traces, *titles, revision=revision, margin=_margin(narrow), **layout)


def row_traces(
    places: Floats, rows: Integers, colour: pd.Series | None = None, **options: Any
) -> list[Trace]:
    """`point_traces` for some `rows` of the data, whose `customdata` counts among all the rows."""
    traces = point_traces(places, colour, **options)
    for trace in traces:
        trace["customdata"] = rows[trace["customdata"]].tolist()
    return traces


def cluster_traces(
    places: Floats, rows: Integers, clusters: Integers, **options: Any
) -> list[Trace]:
    """Points in the colour of their component; `clusters` count from 1."""
    traces = []
    for cluster in np.unique(clusters):
        members, rim = clusters == cluster, {"color": PAPER, "width": 0.5 * (len(rows) <= 1000)}
        style = {"color": COMPONENT_COLOURS[cluster - 1], "opacity": 0.9, "line": rim}
        style["size"] = 6 if len(rows) <= 1000 else 3
        [trace] = row_traces(places[members], rows[members], **style, **options)
        traces.append(trace | {"name": f"Cluster {cluster}", "showlegend": True})
    return traces


def mean_trace(means: Floats) -> Trace:
    """Numbered diamonds in the components' colours."""
    numbers = [str(number) for number in range(1, len(means) + 1)]
    trace = dot_trace(means, size=15 if len(means) == 1 else 19)
    trace["marker"] |= {
        "symbol": "diamond",
        "color": COMPONENT_COLOURS[: len(means)],
        "line": {"color": INK, "width": 1.5},
    }
    return trace | {
        "mode": "markers" if len(means) == 1 else "markers+text",
        "text": numbers,
        "textfont": {"color": "#fefefe", "size": 12, "weight": 700},
        "name": "Mean" if len(means) == 1 else "Means",
        "showlegend": True,
        "hoverinfo": "all",
        "hovertemplate": "Mean %{text}<br>%{x:.4~g}, %{y:.4~g}<extra></extra>",
    }


def sample_trace(places: Floats) -> Trace:
    marker = {"symbol": "x-thin", "size": 6, "line": {"color": PURPLE, "width": 1.3}}
    return dot_trace(places) | {"marker": marker, "name": "Samples", "showlegend": True}


def unlikely_trace(places: Floats, labels: Sequence[object]) -> Trace:
    """Rings around the least likely points, which hovering names."""
    marker = {"symbol": "circle-open", "size": 14, "color": VERMILION, "line": {"width": 1.8}}
    return dot_trace(places) | {
        "marker": marker,
        "text": [plain(label) for label in labels],
        "hoverinfo": "text",
        "name": "Least likely",
        "showlegend": True,
    }


def tangent_figure(
    traces: Sequence[Trace],
    outlines: Floats,
    titles: Sequence[str],
    revision: str = "kept",
    component: int = 0,
) -> Figure:
    """Points in normal coordinates, with the component's Gaussian as `outlines` about the mean."""
    colour = COMPONENT_COLOURS[component]
    mean = mean_trace(np.zeros((1, 2)))
    mean["text"] = [str(component + 1)]
    mean["marker"]["color"] = colour
    # Other clusters can lie hundreds of deviations away, and would shrink this one to a dot.
    reach = 2 * np.abs(outlines).max(axis=(0, 1))
    x_axis, y_axis = ({"range": [-side, side], "mirror": True} for side in reach.tolist())
    return figure(
        [curve_trace(outlines, "1 and 2 standard deviations", colour, 2), *traces, mean],
        *(f"Normal coordinate along {title}" for title in titles),
        revision=revision,
        xaxis=x_axis,
        yaxis=y_axis,
    )


def _margin(narrow: bool) -> dict[str, int]:
    return {"l": 52, "r": 12, "t": 100, "b": 48} if narrow else {"l": 60, "r": 84, "t": 34, "b": 48}


def _round_step(rough: float) -> float:
    power = 10.0 ** np.floor(np.log10(rough))
    return float(power * min((1, 2, 2.5, 5, 10), key=lambda d: abs(np.log(d * power / rough))))


def _placed(values: Floats, grid: Grid) -> Trace:
    xs, ys = grid.xs, grid.ys
    steps = {"dx": (xs[-1] - xs[0]) / (len(xs) - 1), "dy": (ys[-1] - ys[0]) / (len(ys) - 1)}
    return {"type": "contour", "z": typed(values), "x0": xs[0], "y0": ys[0], **steps}


def _field_trace(
    picture: DensityPicture, limits: tuple[float, float], log: bool, lines: bool, quantity: str
) -> Trace:
    low, high = limits
    step = _round_step((high - low) / N_LEVELS)
    # The floor keeps the far tails, which reach −∞, from costing the rest its precision.
    values = np.maximum(picture.log_density, high - 60) if log else np.exp(picture.log_density)
    title = f"Log {quantity.lower()}" if log else quantity
    levels = {"start": step * (np.floor(low / step) + 1), "end": high, "size": step}
    return _placed(values, picture.grid) | {
        "name": title,
        "zmin": low,
        "zmax": high,
        "zauto": False,
        "colorscale": LOG_SHADING if log else SHADING,
        "colorbar": {"title": {"text": title}, "exponentformat": "power", "nticks": 6},
        "autocontour": False,
        "contours": {"coloring": "heatmap", **levels},
        "line": {"color": "rgba(36,110,170,0.75)", "width": 0.8 if lines else 0},
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _deviation_traces(picture: DensityPicture) -> list[Trace]:
    first, last = DEVIATIONS
    return [
        _placed(values, picture.grid)
        | {
            "autocontour": False,
            "contours": {"coloring": "none", "start": first, "end": last + 0.01, "size": 1},
            "line": {"color": colour, "width": 2},
            "name": "1 and 2 standard deviations",
            "legendgroup": "deviations",
            "showlegend": colour == COMPONENT_COLOURS[0],
            "showscale": False,
            "hoverinfo": "skip",
        }
        for values, colour in zip(picture.deviations, COMPONENT_COLOURS, strict=False)
    ]


def _suffix(index: int) -> str:
    return str(index + 1) if index else ""


def _on_panel(trace: Trace, index: int) -> Trace:
    """Later panels repeat the first one's traces, and share its legend and colour bars."""
    axes = {"xaxis": f"x{_suffix(index)}", "yaxis": f"y{_suffix(index)}"}
    placed = {"legendgroup": trace.get("name", ""), **trace, **axes}
    if index:
        placed["showlegend"] = False
        if "marker" in placed:
            placed["marker"] = placed["marker"] | {"showscale": False}
        elif trace["type"] == "contour":
            placed["showscale"] = False
    return placed


def _panel_axes(grid: Grid, titles: Sequence[str], index: int, count: int) -> dict[str, Any]:
    suffix, width = _suffix(index), (1 + GAP) / count
    x_axis: dict[str, Any]
    y_axis: dict[str, Any]
    x_axis, y_axis = (
        {"range": side[[0, -1]].tolist(), "constrain": "domain", "mirror": True}
        for side in (grid.xs, grid.ys)
    )
    x_axis |= {"domain": [index * width, min((index + 1) * width - GAP, 1)], "anchor": f"y{suffix}"}
    y_axis |= {"anchor": f"x{suffix}"}
    if index:
        x_axis |= {"matches": "x", "title": {"text": plain(titles[0])}}
        y_axis |= {"matches": "y", "showticklabels": False}
    return {f"xaxis{suffix}": x_axis, f"yaxis{suffix}": y_axis}


def _heading(text: str, index: int) -> dict[str, Any]:
    suffix = _suffix(index)
    place = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0.5, "y": 1}
    return {"text": text, "showarrow": False, "yanchor": "bottom", **place}
