"""Columns against the arc length of a path, each in a panel of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from manifold_core.data.table import as_text
from manifold_core.statistics.profiles import PathProfile

from .points import class_colours, hover_text, short_names
from .theme import GREY, INK, VERMILION, Figure, Trace, figure, plain, typed

DEFAULT_COLUMNS = PANELS_ACROSS = 4
BAND_FILL, GAP_FILL = "rgba(213,94,0,0.18)", "rgba(122,133,148,0.16)"


def profile_figure(
    profile: PathProfile,
    columns: Sequence[Any] | None = None,
    colours: Mapping[object, str] | None = None,
    nearest_ids: Sequence[object] | None = None,
) -> Figure:
    """By default, the columns that change most. Each stop has the colour of its class."""
    columns = list(profile.changes.index[:DEFAULT_COLUMNS] if columns is None else columns)
    if colours is None:
        colours = {} if profile.classes is None else class_colours(profile.classes)
    marker, notes = _stops(profile, colours, nearest_ids)
    across = min(len(columns), PANELS_ACROSS)
    down = -(-len(columns) // across)
    traces: list[Trace] = []
    layout: dict[str, Any] = {"shapes": []}
    titles = short_names([str(name) for name in columns])
    for index, (name, title) in enumerate(zip(columns, titles, strict=True)):
        number = str(index + 1) if index else ""
        x, y = f"x{number}", f"y{number}"
        line = {
            "mode": "lines+markers",
            "x": typed(profile.arc_length),
            "y": typed(profile.values[name]),
            "line": {"color": INK, "width": 1},
            "marker": marker,
            "text": notes,
            "hovertemplate": f"{plain(title)} %{{y:.4~g}}%{{text}}<extra></extra>",
        }
        shared = {"type": "scatter", "xaxis": x, "yaxis": y, "showlegend": False}
        traces += [shared | trace for trace in (*_band(profile, name), line)]
        is_lowest = index + across >= len(columns)
        layout[f"xaxis{number}"] = {"title": {"text": "Arc length from A" * is_lowest}, "nticks": 5}
        layout[f"yaxis{number}"] = {"title": {"text": plain(title), "standoff": 4}, "nticks": 5}
        layout["shapes"] += _gaps(profile, x, y)
    return figure(
        [*traces, *_legend(profile, colours)],
        revision=repr(columns),
        equal_axes=False,
        showlegend=profile.classes is not None,
        legend={"itemclick": False, "itemdoubleclick": False},
        grid={"rows": down, "columns": across, "pattern": "independent", "xgap": 0.3, "ygap": 0.3},
        margin={"l": 56, "r": 16, "t": 22, "b": 44},
        modebar={"remove": ["select2d", "lasso2d"]},
        **layout,
    )


def _stops(
    profile: PathProfile, colours: Mapping[object, str], ids: Sequence[object] | None
) -> tuple[dict[str, Any], list[str]]:
    """The stops' markers, and what hovering over each adds to its value."""
    rows = profile.nearest.tolist() if ids is None else ids
    notes = [f"<br>Nearest row: {hover_text(row)}" for row in rows]
    if profile.classes is None:
        return {"size": 4, "color": VERMILION}, notes
    notes = [
        note if name is None else f"<br>{hover_text(name)}{note}"
        for name, note in zip(profile.classes, notes, strict=True)
    ]
    return {"size": 6, "color": [colours.get(name, GREY) for name in profile.classes]}, notes


def _legend(profile: PathProfile, colours: Mapping[object, str]) -> list[Trace]:
    """The classes passed. An exported figure has no other key to its colours."""
    classes = list(dict.fromkeys(profile.classes_passed))
    names = short_names([as_text(each) for each in classes])
    empty = {"type": "scatter", "mode": "markers", "x": [None], "y": [None]}
    return [
        empty | {"name": plain(name), "marker": {"color": colours.get(each, GREY)}}
        for each, name in zip(classes, names, strict=True)
    ]


def _band(profile: PathProfile, name: Any) -> list[Trace]:
    if profile.low is None or profile.high is None:
        return []
    x = np.r_[profile.arc_length, profile.arc_length[::-1]]
    y = np.r_[profile.low[name], profile.high[name].iloc[::-1]]
    style = {"mode": "none", "fill": "toself", "fillcolor": BAND_FILL, "hoverinfo": "skip"}
    return [{"x": typed(x[np.isfinite(y)]), "y": typed(y[np.isfinite(y)]), **style}]


def _gaps(profile: PathProfile, x: str, y: str) -> list[dict[str, Any]]:
    """Grey over each stretch in empty space."""
    stops = profile.arc_length
    edges = np.r_[0, (stops[1:] + stops[:-1]) / 2, stops[-1]]
    turns = edges[np.flatnonzero(np.diff(np.r_[0, profile.in_gap, 0]))].reshape(-1, 2)
    style = {"type": "rect", "fillcolor": GAP_FILL, "line": {"width": 0}, "layer": "below"}
    place = {"xref": x, "yref": f"{y} domain", "y0": 0, "y1": 1}
    return [style | place | {"x0": first, "x1": last} for first, last in turns.tolist()]
