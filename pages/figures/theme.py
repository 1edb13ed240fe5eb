"""The one look of all figures.

Figures are always built for a white page, which is how they are exported. On a dark screen
assets/common/plots.css swaps INK, PAPER and the axes' colours; every other colour here suits both.
"""

import base64
import html
import io
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from plotly.colors import make_colorscale, sequential

from manifold_core.arrays import Floats

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

INK, PAPER, GREY, GRID = "#1b2430", "#ffffff", "#7a8594", "rgba(122,133,148,0.2)"
# Okabe and Ito's colours, which colour-blind readers can tell apart, two of Paul Tol's, and two
# more that lie far from all of those.
BLUE, ORANGE, GREEN, VERMILION = "#0f7fc4", "#e69f00", "#009e73", "#d55e00"
PINK, SKY, OLIVE, PURPLE = "#cc79a7", "#56b4e9", "#999933", "#aa4499"
INDIGO, LIME = "#6f52ed", "#7ed321"
CATEGORIES = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, OLIVE, PURPLE, LIME, INDIGO)
# Without its darkest fifth, which is lost on a dark page.
SEQUENTIAL = make_colorscale(sequential.Viridis[2:])
# For a field under points and curves: it fades into the page, whether that is light or dark.
WASH_RGB, WASH_OPACITIES = (58, 143, 204), (0, 0.07, 0.18, 0.35, 0.6)
# With one scale on both axes, data more slender than this would be drawn as a line.
MAX_ASPECT = 8
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"

_AXIS = {
    "showgrid": False,
    "zeroline": False,
    "showline": True,
    "linecolor": GREY,
    "gridcolor": GRID,
    "ticks": "outside",
    "ticklen": 4,
    "tickcolor": GREY,
    "automargin": True,
    "exponentformat": "power",
    "title": {"standoff": 8, "font": {"size": 15}},
}
_SCENE_AXIS = {"color": GREY, "gridcolor": GREY, "showbackground": False, "zeroline": False}
_COLOUR_BAR = {
    "thickness": 12,
    "outlinewidth": 0,
    "len": 0.8,
    "title": {"side": "right", "font": {"size": 14}},
}
TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": 14, "color": INK},
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "colorway": CATEGORIES,
        "margin": {"l": 56, "r": 16, "t": 32, "b": 48},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "scene": {"xaxis": _SCENE_AXIS, "yaxis": _SCENE_AXIS, "zaxis": _SCENE_AXIS},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.01,
            "yanchor": "bottom",
            "bgcolor": "rgba(0,0,0,0)",
            "itemsizing": "constant",
        },
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#2b3646", "bordercolor": GREY, "font": {"color": "#fafbfc"}},
        "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": GREY, "activecolor": BLUE},
        "coloraxis": {"colorbar": _COLOUR_BAR},
    },
    "data": {
        "heatmap": [{"colorbar": _COLOUR_BAR}],
        "contour": [{"colorbar": _COLOUR_BAR}],
        "scatter": [{"marker": {"colorbar": _COLOUR_BAR}}],
        "scatter3d": [{"marker": {"colorbar": _COLOUR_BAR}}],
    },
}


def figure(
    traces: Sequence[Trace],
    x_title: str = "",
    y_title: str = "",
    *,
    revision: str = "kept",
    equal_axes: bool = True,
    **layout: Any,
) -> Figure:
    """A figure in the house style. The user's zoom is kept for as long as `revision` is the same.

    The titles are escaped here. `xaxis` and `yaxis` in `layout` add to the axes made here.
    """
    x_axis = {"title": {"text": plain(x_title)}, **layout.pop("xaxis", {})}
    y_axis = {"title": {"text": plain(y_title)}, **layout.pop("yaxis", {})}
    if equal_axes:
        y_axis = {"scaleanchor": "x", "scaleratio": 1, **y_axis}
    common = {"template": TEMPLATE, "uirevision": revision, "xaxis": x_axis, "yaxis": y_axis}
    return {"data": list(traces), "layout": common | layout}


def message_figure(text: str) -> Figure:
    """An empty plot that says why it is empty, or what to do next."""
    note = {"text": plain(text), "showarrow": False, "xref": "paper", "yref": "paper"}
    hidden = {"visible": False, "fixedrange": True}
    return figure(
        [], revision="message", equal_axes=False, xaxis=hidden, yaxis=hidden, annotations=[note]
    )


def plain(text: object) -> str:
    """Users' text, made safe for plotly, which reads tags, `%{…}` fields and `$…$` in strings."""
    return html.escape(str(text), quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


def typed(values: ArrayLike) -> dict[str, str]:
    """An array in plotly's binary form: single precision, unless that would blur the picture."""
    array = np.asarray(values, dtype=np.float64)
    finite = array[np.isfinite(array)]
    size = float(np.abs(finite).max()) if finite.size else 0.0
    single = size == 0 or (1e-30 < size < 1e30 and size < 100 * np.ptp(finite))
    kind = "f4" if single else "f8"
    return {
        "dtype": kind,
        "bdata": base64.b64encode(array.astype(f"<{kind}").tobytes()).decode(),
        "shape": ",".join(map(str, array.shape)),
    }


def untyped(values: Any) -> Floats:
    """The numbers in a trace, whether `typed` or listed. None becomes NaN."""
    if not isinstance(values, dict):
        return np.array(values, dtype=np.float64)
    return np.frombuffer(base64.b64decode(values["bdata"]), f"<{values['dtype']}").astype(float)


def joined(curves: ArrayLike) -> dict[str, dict[str, str]]:
    """`x`, `y` and perhaps `z` of one trace that draws all the (n_curves, n_steps, D) curves."""
    array = np.asarray(curves, dtype=np.float64)
    gapped = np.pad(array, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    return {axis: typed(gapped[..., n].ravel()) for n, axis in enumerate("xyz"[: array.shape[2]])}


def png_bytes(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def png_address(image: Image.Image) -> str:
    """A picture as a `data:` address."""
    return "data:image/png;base64," + base64.b64encode(png_bytes(image)).decode()
