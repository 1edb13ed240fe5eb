"""The frame and the first view of every 3-D figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manifold_core.arrays import Floats

from .theme import GRID, Figure, Trace, figure, plain

# Nearly along the third axis, and without perspective, which would lay near folds over far ones.
CAMERA = {
    "eye": {"x": 0.09, "y": -0.4, "z": 2.0},
    "center": {"x": 0, "y": -0.1, "z": 0},
    "projection": {"type": "orthographic"},
}
# The longest sides of a box that this camera shows whole, with its labels.
ROOM = np.array([1.2, 1.2, 1.8])


def space_figure(
    traces: Sequence[Trace], names: Sequence[str], drawn: Floats, revision: str, **layout: Any
) -> Figure:
    """3-D `traces` with one scale on all axes. `drawn` holds the places that they reach."""
    axes = {
        f"{axis}axis": {
            "title": {"text": plain(name)},
            "showspikes": False,
            "nticks": 4,
            "gridcolor": GRID,
            "tickfont": {"size": 11},
        }
        for axis, name in zip("xyz", names, strict=True)
    }
    return figure(
        traces,
        revision=revision,
        equal_axes=False,
        scene={**axes, "aspectmode": "manual", "aspectratio": _box(drawn), "camera": CAMERA},
        margin={"l": 0, "r": 0, "t": 24, "b": 0},
        **layout,
    )


def _box(drawn: Floats) -> dict[str, float]:
    """Sides in the data's proportions. Without perspective, their size is the only zoom."""
    extents = np.ptp(drawn, axis=0)
    sides = extents / ((extents / ROOM).max() or 1)
    return dict(zip("xyz", np.maximum(sides, 0.02).tolist(), strict=True))
