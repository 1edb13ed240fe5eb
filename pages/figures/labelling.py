"""The last step of every figure of the data: the rows' ids, and the columns' own units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.data import Prepared

from .points import hover_text, shown_rows
from .theme import MAX_ASPECT, Figure, Trace, plain, typed, untyped


def labelled(figure: Figure, data: Prepared, axes: Sequence[int] | None = None) -> Figure:
    """A copy of `figure` in which hovering a point shows the id of its row in `data`.

    With `axes`, the figure's x, y and perhaps z are those coordinates of `data.points`, and all
    that it draws is moved to the columns' own units. It keeps the shape that the models see, unless
    that would be a line. `layout.meta.units` lets the browser convert a click back.
    """
    traces, layout = [_with_ids(trace, data) for trace in figure["data"]], figure["layout"]
    if axes is None:
        return figure | {"data": traces}
    chosen = list(axes)
    units = _Units(data.axis_scale[chosen], data.axis_offset[chosen])
    if len(chosen) == 2:
        layout = _plane_layout(layout, data, chosen, units)
    elif "meta" in layout:
        layout = layout | {"meta": units.meta(layout["meta"])}
    return figure | {"data": [units.trace(trace) for trace in traces], "layout": layout}


@dataclass(frozen=True)
class _Units:
    scale: Floats
    offset: Floats

    def along(self, axis: int, values: Any) -> Any:
        return np.asarray(values, dtype=float) * self.scale[axis] + self.offset[axis]

    def places(self, places: Any) -> list[Any]:
        return (np.asarray(places) * self.scale + self.offset).tolist()

    def trace(self, trace: Trace) -> Trace:
        moved = dict(trace)
        for axis, letter in enumerate("xyz"[: len(self.scale)]):
            if (self.scale[axis], self.offset[axis]) == (1, 0):
                continue
            if letter in trace:
                moved[letter] = typed(self.along(axis, untyped(trace[letter])))
            if f"{letter}0" in trace:
                moved[f"{letter}0"] = float(self.along(axis, trace[f"{letter}0"]))
                moved[f"d{letter}"] = float(trace[f"d{letter}"] * self.scale[axis])
        return moved

    def item(self, item: dict[str, Any]) -> dict[str, Any]:
        """An image, an annotation or a shape, which may be placed on the axes or on the paper."""
        moved = dict(item)
        for axis, letter in enumerate("xy"):
            if re.fullmatch(rf"{letter}\d*", item.get(f"{letter}ref", letter)):
                for key in item.keys() & {letter, f"{letter}0", f"{letter}1"}:
                    moved[key] = float(self.along(axis, item[key]))
                for key in item.keys() & {f"size{letter}"}:
                    moved[key] = float(item[key] * self.scale[axis])
        return moved

    def meta(self, meta: dict[str, Any]) -> dict[str, Any]:
        moved = meta | {"units": {"scale": self.scale.tolist(), "offset": self.offset.tolist()}}
        if "handles" in meta:
            ends = meta["handles"]
            moved["handles"] = [end | {"place": self.places(end["place"])} for end in ends]
        if "bounds" in meta:
            moved["bounds"] = self.places(meta["bounds"])
        return moved


def _with_ids(trace: Trace, data: Prepared) -> Trace:
    meta = trace.get("meta")
    if not isinstance(meta, dict) or not meta.get("points") or "hovertemplate" not in trace:
        return trace
    ids = data.row_ids.iloc[trace["customdata"]]
    # A bare number would not say what it is.
    title = f"{hover_text(ids.name)} " if ids.dtype.kind in "iuf" else ""
    return trace | {
        "hovertext": [hover_text(value) for value in ids.tolist()],
        "hovertemplate": f"<b>{title}%{{hovertext}}</b><br>{trace['hovertemplate']}",
    }


def _plane_layout(
    layout: dict[str, Any], data: Prepared, axes: list[int], units: _Units
) -> dict[str, Any]:
    moved = layout | {"meta": units.meta(layout.get("meta") or {})}
    for kind in layout.keys() & {"images", "annotations", "shapes"}:
        moved[kind] = [units.item(item) for item in layout[kind]]
    windows = _stretched_ranges(data, axes)
    for key, given in layout.items():
        if not re.fullmatch(r"[xy]axis\d*", key):
            continue
        side, axis = "xy".index(key[0]), dict(given)
        if axis.get("title", {}).get("text") == plain(data.axis_names[axes[side]]):
            axis["title"] = axis["title"] | {"text": plain(data.own_axis_names[axes[side]])}
        if "range" in axis:
            axis["range"] = units.along(side, windows.get(side, axis["range"])).tolist()
        if "scaleanchor" in axis and windows:
            axis["scaleanchor"] = False
        elif "scaleanchor" in axis:
            ratio = units.scale[1 - side] / units.scale[side]
            axis["scaleratio"] = float(axis.get("scaleratio", 1) * ratio)
        moved[key] = axis
    return moved


def _stretched_ranges(data: Prepared, axes: list[int]) -> dict[int, Floats]:
    """The range of the axis, if any, on which equal scales would leave the points no room."""
    # A drawing or a generated shape has one unit, and is as slender as it was meant to be.
    if data.table.facts.preparation.get("scaling") == "none":
        return {}
    drawn = data.points[shown_rows(len(data.points))][:, axes]
    low, high = np.quantile(drawn, [0.01, 0.99], axis=0)
    widths = high - low
    side = int(widths.argmin())
    if not 0 < MAX_ASPECT * widths[side] < widths.max():
        return {}
    return {side: np.array([low[side], high[side]]) + np.array([-0.3, 0.3]) * widths[side]}
