"""Densities under the data, alone or side by side, and the data in a tangent space."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.densities.density_pictures import DensityPicture
from manifold_core.backend.grid import Grid

from .fields import colour_bar_trace, contour_lines, field_image, field_scale
from .geodesics import curve_trace, dot_trace
from .points import point_traces, stack_colour_bars
from .theme import (
    GREEN,
    GREY,
    INDIGO,
    INK,
    LIME,
    OLIVE,
    ORANGE,
    PAPER,
    PINK,
    PURPLE,
    VERMILION,
    Figure,
    Trace,
    figure,
    plain,
)

Lines = Literal["density", "geodesic", "none"]

# Blue is the density's own colour.
GROUP_COLOURS = (VERMILION, GREEN, PURPLE, ORANGE, PINK, OLIVE, INDIGO, LIME)
GROUP_SYMBOLS = ("circle", "square", "triangle-up")
# The peak stays light enough for points to stand out from it.
OPACITIES, LOG_OPACITIES = (0, 0.26, 0.44, 0.6, 0.74), (0, 0.1, 0.24, 0.45, 0.74)
QUANTITIES = {"whole": "Density", "marginal": "Marginal density", "slice": "Density in the slice"}
MAX_RIMMED_POINTS = 1200
# A linear scale ends at this many times the median density, which is twice a Gaussian's peak.
MAX_OVER_MEDIAN = 4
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
    coloured_means: bool = False,
    narrow: bool = False,
) -> Figure:
    """Each picture under `traces` and its means, on one colour scale and with linked axes.

    With several pictures, their keys (which may hold plotly's tags) are headings. A `narrow` figure
    has no legend. Without `lines`, figures that differ only in their pictures can follow a drag.
    """
    peak = max(float(picture.log_density.max()) for picture in pictures.values())
    peak = peak if np.isfinite(peak) else 0.0
    # One sharp peak would otherwise leave the rest of the density blank.
    top = min(peak, np.log(MAX_OVER_MEDIAN) + max(p.median_log_density for p in pictures.values()))
    low, high = (peak - LOG_DEPTH, peak) if log else (0.0, float(np.exp(top)))
    opacities = LOG_OPACITIES if log else OPACITIES
    quantity = QUANTITIES[next(iter(pictures.values())).kind]
    title = f"Log {quantity.lower()}" if log else quantity
    clipped = f" (peak {np.exp(peak):.2g})" if top < peak and not log else ""
    bar = {"title": {"text": title + clipped}, "exponentformat": "power", "nticks": 6}
    if narrow:
        bar |= {"len": 0.5, "thickness": 9, "xpad": 4}
    stack_colour_bars(bar, traces)
    data = [colour_bar_trace(low, high, bar, colorscale=field_scale(opacities)) | {"name": title}]
    layout: dict[str, Any] = {"images": []}
    for index, (heading, picture) in enumerate(pictures.items()):
        # The floor keeps the far tails, which reach −∞, from costing the rest its precision.
        values = np.maximum(picture.log_density, high - 60) if log else np.exp(picture.log_density)
        image = field_image((values - low) / ((high - low) or 1), picture.grid, opacities)
        layout["images"].append(image | {f"{c}ref": f"{c}{_suffix(index)}" for c in "xy"})
        contours = [_contour_trace(values, picture.grid, low, high)] if lines == "density" else []
        contours += _deviation_traces(picture) if lines == "geodesic" else []
        means = mean_trace(
            picture.means[:, picture.grid.axes], coloured_means or lines == "geodesic"
        )
        data += [_on_panel(trace, index) for trace in (*contours, *traces, means)]
        layout |= _panel_axes(picture.grid, titles, index, len(pictures))
        if len(pictures) > 1:
            layout.setdefault("annotations", []).append(_heading(heading, index))
    if len(pictures) > 1:
        layout["legend"] = {"y": 1, "yref": "container", "yanchor": "top"}
    margin = _margin(narrow) | ({"t": 76} if len(pictures) > 1 else {})
    return figure(data, *titles, revision=revision, margin=margin, showlegend=not narrow, **layout)


def bare_figure(
    grid: Grid,
    traces: Sequence[Trace],
    titles: Sequence[str],
    revision: str = "kept",
    *,
    narrow: bool = False,
) -> Figure:
    """The frame that `density_figure` will fill, so that nothing moves when it does."""
    layout = _panel_axes(grid, titles, 0, 1)
    return figure(traces, *titles, revision=revision, margin=_margin(narrow), **layout)


def point_style(count: int, size: float = 6) -> dict[str, Any]:
    """Markers that stand out from a density, and shrink so that a crowd does not hide it."""
    size *= float(np.clip((300 / count) ** 0.45, 0.42, 1))
    rim = {"color": PAPER, "width": size / 9 if count <= MAX_RIMMED_POINTS else 0}
    return {"size": size, "opacity": 0.9, "line": rim}


def row_traces(
    places: Floats, rows: Integers, colour: pd.Series | None = None, **options: Any
) -> list[Trace]:
    """`point_traces` for some `rows` of the data, whose `customdata` counts among all the rows."""
    traces = point_traces(places, colour, **options)
    for trace in traces:
        trace["customdata"] = rows[trace["customdata"]].tolist()
    return traces


def group_marker(label: int) -> dict[str, str]:
    """The colour and symbol of a cluster or component, counted from 1, on every page."""
    lap, index = divmod(label - 1, len(GROUP_COLOURS))
    return {"color": GROUP_COLOURS[index], "symbol": GROUP_SYMBOLS[lap % len(GROUP_SYMBOLS)]}


def group_traces(
    places: Floats, rows: Integers, labels: Integers, noun: str, rest: str, **options: Any
) -> list[Trace]:
    """Points by cluster or component. `labels` count from 1, and those of the `rest` are 0."""
    traces = []
    for label in sorted(np.unique(labels).tolist(), key=lambda label: label == 0):
        members, style = labels == label, point_style(len(rows), 7)
        style |= group_marker(label) if label else {"color": GREY, "symbol": "x"}
        [trace] = row_traces(places[members], rows[members], **style, **options)
        traces.append(trace | {"name": f"{noun} {label}" if label else rest, "showlegend": True})
    return traces


def mean_trace(means: Floats, coloured: bool = False) -> Trace:
    """Numbered diamonds. They take the components' colours only where no cluster has those."""
    is_single = len(means) == 1
    trace = dot_trace(means, size=14 if is_single else 20)
    trace["marker"] |= {
        "symbol": "diamond",
        "color": [*map(_group_colour, range(len(means)))] if coloured else PAPER,
        "line": {"color": INK, "width": 1.5},
    }
    return trace | {
        "mode": "markers" if is_single else "markers+text",
        "text": [str(number) for number in range(1, len(means) + 1)],
        "textfont": {"color": "#fefefe" if coloured else INK, "size": 11, "weight": 700},
        "name": "Mean" if is_single else "Component means",
        "showlegend": True,
        "hoverinfo": "all",
        "hovertemplate": "Mean of component %{text}<br>%{x:.4~g}, %{y:.4~g}<extra></extra>",
    }


def sample_trace(places: Floats) -> Trace:
    marker = {"symbol": "x-thin", "size": 6, "line": {"color": INK, "width": 1.3}}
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
    colour = _group_colour(component)
    mean = mean_trace(np.zeros((1, 2)), coloured=True)
    mean["text"] = [str(component + 1)]
    mean["marker"]["color"] = colour
    # Other clusters can lie hundreds of deviations away, and would shrink this one to a dot.
    extent = 2 * np.abs(outlines).max(axis=(0, 1))
    x_axis, y_axis = ({"range": [-side, side], "mirror": True} for side in extent.tolist())
    return figure(
        [curve_trace(outlines, "1 and 2 standard deviations", colour, 2), *traces, mean],
        *(f"Normal coordinate along {title}" for title in titles),
        revision=revision,
        xaxis=x_axis,
        yaxis=y_axis,
    )


def _group_colour(index: int) -> str:
    return GROUP_COLOURS[index % len(GROUP_COLOURS)]


def _margin(narrow: bool) -> dict[str, int]:
    return {"l": 52, "r": 70, "t": 24, "b": 48} if narrow else {"l": 60, "r": 84, "t": 34, "b": 48}


def _round_step(rough: float) -> float:
    power = 10.0 ** np.floor(np.log10(rough))
    return float(power * min((1, 2, 2.5, 5, 10), key=lambda d: abs(np.log(d * power / rough))))


def _contour_trace(values: Floats, grid: Grid, low: float, high: float) -> Trace:
    step = _round_step(((high - low) or 1) / N_LEVELS)
    trace = contour_lines(
        values, grid, start=step * (np.floor(low / step) + 1), end=high, size=step
    )
    return trace | {"name": "Contours", "line": {"color": "rgba(36,110,170,0.6)", "width": 0.8}}


def _deviation_traces(picture: DensityPicture) -> list[Trace]:
    first, last = DEVIATIONS
    return [
        contour_lines(values, picture.grid, start=first, end=last + 0.01, size=1)
        | {
            "line": {"color": _group_colour(index), "width": 2},
            "name": "1 and 2 standard deviations",
            "legendgroup": "deviations",
            "showlegend": index == 0,
        }
        for index, values in enumerate(picture.deviations)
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
    return placed


def _panel_axes(grid: Grid, titles: Sequence[str], index: int, count: int) -> dict[str, Any]:
    suffix, width = _suffix(index), (1 + GAP) / count
    x_axis: dict[str, Any]
    y_axis: dict[str, Any]
    x_axis, y_axis = (
        {"range": side[[0, -1]].tolist(), "constrain": "domain", "mirror": True}
        for side in (grid.xs, grid.ys)
    )
    if count > 1:
        x_axis["domain"] = [index * width, min((index + 1) * width - GAP, 1)]
    x_axis |= {"anchor": f"y{suffix}"}
    y_axis |= {"anchor": f"x{suffix}"}
    if index:
        x_axis |= {"matches": "x", "title": {"text": plain(titles[0])}}
        y_axis |= {"matches": "y", "showticklabels": False}
    return {f"xaxis{suffix}": x_axis, f"yaxis{suffix}": y_axis}


def _heading(text: str, index: int) -> dict[str, Any]:
    suffix = _suffix(index)
    place = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0.5, "y": 1}
    return {"text": text, "showarrow": False, "yanchor": "bottom", **place}
