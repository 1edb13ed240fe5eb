"""The app with more pages: /plots?kind=… shows a plot hard to export, and /refit a job's."""

import numpy as np
import pandas as pd
from dash import html, no_update
from plotly.subplots import make_subplots

import app
from manifold_core.home import home
from pages.common.export import offer
from pages.common.jobs import Job
from pages.common.live import Live
from pages.common.plot import Plot
from pages.common.registry import register_page
from pages.common.settings import Choice
from pages.figures import theme
from pages.figures.fields import field_scale
from pages.figures.points import point_traces
from tests.backend.tasks import steps
from tests.browser.exports import CELL_TYPES, ODD_LABELS

POINTS = np.random.default_rng(0).normal(size=(150, 3))


def field(spread=1.0):
    xs, ys = np.linspace(-4, 4, 60), np.linspace(-3, 3, 50)
    grid = {"x": theme.typed(xs), "y": theme.typed(ys)}
    grid["z"] = theme.typed(np.exp(-(xs**2 + 2 * ys[:, None] ** 2) / (4 * spread)))
    lines = {"contours": {"coloring": "none"}, "line": {"color": theme.INK}, "showlegend": False}
    bar = {"title": {"text": "Density at σ = 0.2, ρ = 10<sup>−3</sup>"}}
    dots = point_traces(POINTS[:, :2], pd.Series(ODD_LABELS * 30))
    return theme.figure(
        [
            {"type": "heatmap", **grid, "colorscale": field_scale(), "colorbar": bar},
            {"type": "contour", **grid, **lines},
            *(trace | {"type": "scattergl"} for trace in dots),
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
    species = pd.Series([f"Species number {row % 12}" for row in range(len(POINTS))])
    corners = {"x": [0, 2, 2, 0], "y": [0, 0, 2, 2], "z": [0, 1, 1, 0]}
    plane = {"type": "mesh3d", **corners, "i": [0, 0], "j": [1, 2], "k": [2, 3]}
    titles = {f"{axis}axis": {"title": {"text": f"PC {n + 1}"}} for n, axis in enumerate("xyz")}
    traces = [*point_traces(POINTS, species), plane | {"color": theme.ORANGE, "opacity": 0.4}]
    return {"data": traces, "layout": {"template": theme.TEMPLATE, "scene": titles}}


def comparison():
    """Two crowded panels at equal scales, and a colour bar whose labels are long."""
    x, y = np.random.default_rng(1).normal(size=(2, 2000))
    nodes = np.linspace(-5, 5, 30)
    density = 0.0019 * np.exp(-(nodes**2 + nodes[:, None] ** 2) / 4)
    grid = make_subplots(1, 2, shared_yaxes=True, subplot_titles=["LAND", "Gaussian mixture"])
    for column, axis in ((1, "x"), (2, "x2")):
        grid.add_heatmap(x=nodes, y=nodes, z=density, coloraxis="coloraxis", row=1, col=column)
        grid.add_scatter(x=x, y=y, mode="markers", marker_size=4, row=1, col=column)
        grid.update_yaxes(scaleanchor=axis, constrain="domain", col=column)
    grid.update_xaxes(title="PC1 (28.2% of variance)", constrain="domain")
    grid.update_yaxes(title="PC2 (17.5% of variance)", col=1)
    grid.update_layout(showlegend=False, coloraxis_colorbar_title="Density in the slice")
    return grid.update_layout(template=theme.TEMPLATE)


def classes():
    kinds = pd.Series(CELL_TYPES * 15)
    return theme.figure(point_traces(POINTS[:, :2], kinds), "First", "Second")


FIGURES = {make.__name__: make for make in (field, panels, scene, comparison, classes)}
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


REFIT = Job("refit", lambda view: steps.call(str(home()), view[KIND]), label="Fit")
LIVE = Live("refit", KIND)


@register_page("/refit", "Refit", 100)
def refit_layout(view):
    panel = html.Div(PLOT.panel(), style={"display": "grid", "height": "70vh"})
    return html.Div([REFIT.strip(), LIVE.region(view, panel)])


@LIVE.callback(PLOT.figure, REFIT.tick)
def keep_the_old_picture_until_fitted(view, _tick):
    traces = point_traces(POINTS[:, :2])
    return theme.figure(traces, f"Fitted to {view[KIND]}") if REFIT.result(view) else no_update


if __name__ == "__main__":
    app.main()
