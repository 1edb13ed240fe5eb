"""A field as a small PNG under a plot's traces. As a trace it would cost ten times as much to send,
and could not follow a drag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from manifold_core.arrays import Floats
from manifold_core.backend.grid import Grid

from .theme import WASH_OPACITIES, WASH_RGB, Trace, png_address, typed

SHADES = 96


def field_image(
    depth: Floats, grid: Grid, opacities: Sequence[float] = WASH_OPACITIES
) -> dict[str, Any]:
    """An entry of `layout.images`. As `depth` goes from 0 to 1, it passes through `opacities`."""
    shades = np.round((SHADES - 1) * np.clip(depth[::-1], 0, 1))
    image = Image.fromarray(shades.astype(np.uint8))
    stops = np.linspace(0, SHADES - 1, len(opacities))
    alphas = np.round(255 * np.interp(np.arange(SHADES), stops, opacities))
    image.putpalette([int(part) for alpha in alphas for part in (*WASH_RGB, alpha)], "RGBA")
    dx, dy = grid.steps.tolist()
    return {
        "source": png_address(image),
        "xref": "x",
        "yref": "y",
        "x": float(grid.xs[0]) - dx / 2,
        "y": float(grid.ys[-1]) + dy / 2,
        "sizex": dx * len(grid.xs),
        "sizey": dy * len(grid.ys),
        "sizing": "stretch",
        "layer": "below",
    }


def field_scale(opacities: Sequence[float] = WASH_OPACITIES) -> list[list[Any]]:
    """The colour scale of a `field_image`."""
    stops = np.linspace(0, 1, len(opacities)).tolist()
    return [[stop, f"rgba{(*WASH_RGB, a)}"] for stop, a in zip(stops, opacities, strict=True)]


def colour_bar_trace(low: float, high: float, bar: dict[str, Any], **scale: Any) -> Trace:
    """An image has no colour bar of its own, so an empty trace carries it."""
    scale = {"colorscale": field_scale(), "cmin": low, "cmax": high, **scale}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [None],
        "y": [None],
        "marker": {"color": [low], "showscale": True, "colorbar": bar, **scale},
        "showlegend": False,
        "hoverinfo": "skip",
    }


def contour_lines(values: Floats, grid: Grid, **levels: float) -> Trace:
    """Bare lines at the `levels`: `start`, `end` and `size`."""
    (x0, y0), (dx, dy) = grid.corners[0].tolist(), grid.steps.tolist()
    return {
        "type": "contour",
        "z": typed(values),
        **{"x0": x0, "y0": y0, "dx": dx, "dy": dy},
        "autocontour": False,
        "contours": {"coloring": "none", **levels},
        "showlegend": False,
        "showscale": False,
        "hoverinfo": "skip",
    }
