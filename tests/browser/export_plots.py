"""The app with one more page: /plots?kind=… shows a plot hard to export."""

import numpy as np
import pandas as pd
from dash import html
from plotly.subplots import make_subplots

import app
from pages.common.export import offer
from pages.common.plot import Plot
from pages.common.registry import register_page
from pages.common.settings import Choice
from pages.figures import theme
from pages.figures.points import point_traces
from tests.browser.exports import ODD_LABELS

POINTS = np.random.default_rng(0).normal(size=(150, 3))


def field(spread=1.0):
    xs, ys = np.linspace(-4, 4, 60), np.linspace(-3, 3, 50)
    grid = {"x": theme.typed(xs), "y": theme.typed(ys)}
    grid["z"] = theme.typed(np.exp(-(xs**2 + 2 * ys[:, None] ** 2) / (4 * spread)))
    lines = {"contours": {"coloring": "none"}, "line": {"color": theme.INK}, "showlegend": False}
    bar = {"title": {"text": "Density at σ = 0.2, ρ = 10<sup>−3</sup>"}}
    classes = point_traces(POINTS[:, :2], pd.Series(ODD_LABELS * 30))
    return theme.figure(
        [
            {"type": "heatmap", **grid, "colorscale": theme.WASH, "colorbar": bar},
            {"type": "contour", **grid, **lines},
            *(trace | {"type": "scattergl"} for trace in classes),
        ],
        "Bill length (mm)",
        "Body mass (g)",
        annotations=[{"name": "screen-only", "text": "Drag me", "x": 0, "y": 0}],
    )


def panels():
    titles = ["PCA", "Isomap", "Locally linear embedding", "LTSA", "t-SNE", "LL-LVM"]
    grid = make_subplots(2, 3, subplot_titles=titles, horizontal_spacing=0.05)
    for index in range(6):
        x, y = np.roll(POINTS, index, axis=1).T[:2]
        marker = {"color": POINTS[:, 0], "coloraxis": "coloraxis"}
        grid.add_scatter(
            x=x, y=y, mode="markers", marker=marker, row=index // 3 + 1, col=index % 3 + 1
        )
    grid.update_xaxes(title="First").update_yaxes(title="Second", col=1)
    grid.update_layout(showlegend=False, coloraxis_colorbar_title="Height (m)")
    return grid.update_layout(template=theme.TEMPLATE)


def scene():
    classes = pd.Series([f"Species number {row % 12}" for row in range(len(POINTS))])
    corners = {"x": [0, 2, 2, 0], "y": [0, 0, 2, 2], "z": [0, 1, 1, 0]}
    plane = {"type": "mesh3d", **corners, "i": [0, 0], "j": [1, 2], "k": [2, 3]}
    titles = {f"{axis}axis": {"title": {"text": f"PC {n + 1}"}} for n, axis in enumerate("xyz")}
    traces = [*point_traces(POINTS, classes), plane | {"color": theme.ORANGE, "opacity": 0.4}]
    return {"data": traces, "layout": {"template": theme.TEMPLATE, "scene": titles}}


FIGURES = {"field": field, "panels": panels, "scene": scene}
KIND = Choice("kind", "Kind", default="field", options={name: name for name in FIGURES})
PLOT = Plot("trial-plot", "Trial")


def refuse(view):
    raise ValueError("Fit the model first.")


offer(
    PLOT.name,
    tables={"Kind": lambda view: pd.DataFrame({"kind": [view[KIND]]}), "Unfitted": refuse},
    sweep=lambda view, position: (f"σ = {position:.2f}", field(0.2 + position)),
)


@register_page("/plots", "Plots", 99)
def layout(view):
    return html.Div(PLOT.panel(FIGURES[view[KIND]]()), style={"display": "grid", "height": "85vh"})


if __name__ == "__main__":
    app.main()
