"""The frame and the first view of every 3-D figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manifold_core.arrays import Floats

from .theme import MAX_ASPECT, Figure, Trace, figure, plain

# Nearly along the third axis, and without perspective, which would lay near folds over far ones.
CAMERA = {
    "eye": {"x": 0.14, "y": -0.62, "z": 1.94},
    "center": {"x": 0, "y": -0.1, "z": 0},
    "projection": {"type": "orthographic"},
}
# The longest sides of a box that this camera shows whole, with its labels.
ROOM = np.array([1.15, 1.15, 1.7])
# A title is centred on its axis, and a longer one would cross the ticks or the next title.
MAX_TITLE_LENGTH = 4
KEY_LINE_LETTERS, KEY_LINE_PIXELS = 45, 16
# The theme's grey, already multiplied by its opacity as WebGL expects; else it vanishes on white.
SCENE_GRID = "rgba(37,40,44,0.3)"


def space_figure(
    traces: Sequence[Trace], names: Sequence[str], drawn: Floats, revision: str, **layout: Any
) -> Figure:
    """3-D `traces` with one scale on all axes. `drawn` holds the places that they reach."""
    key = _key(names) if max(map(len, names)) > MAX_TITLE_LENGTH else None
    axes = {
        f"{axis}axis": {
            "title": {"text": axis if key else plain(name)},
            "showspikes": False,
            "nticks": 4,
            "gridcolor": SCENE_GRID,
            "tickfont": {"size": 11},
        }
        for axis, name in zip("xyz", names, strict=True)
    }
    return figure(
        traces,
        revision=revision,
        equal_axes=False,
        scene={**axes, "aspectmode": "manual", "aspectratio": _box(drawn), "camera": CAMERA},
        margin={"l": 0, "r": 0, "t": 24, "b": key["height"] if key else 0},
        annotations=[key] if key else [],
        **layout,
    )


def _key(names: Sequence[str]) -> dict[str, Any]:
    """What x, y and z stand for. On paper, assets/export/scene.js puts the names on their axes."""
    entries = (f"{axis}: {plain(name)}" for axis, name in zip("xyz", names, strict=True))
    where = {"x": 0, "y": 0, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "top"}
    style = {"align": "left", "showarrow": False, "borderpad": 0, "font": {"size": 11}}
    n_lines, gap = (3, "<br>") if sum(map(len, names)) > KEY_LINE_LETTERS else (1, "&nbsp; &nbsp;")
    height = n_lines * KEY_LINE_PIXELS
    return {"name": "axis-key", "text": gap.join(entries), "height": height, **where, **style}


def _box(drawn: Floats) -> dict[str, float]:
    """Sides in the data's proportions, but none too thin to read.

    Without perspective, their size is the only zoom.
    """
    extents = np.ptp(drawn, axis=0)
    sides = extents / ((extents / ROOM).max() or 1)
    return dict(zip("xyz", np.maximum(sides, sides.max() / MAX_ASPECT or 1).tolist(), strict=True))
