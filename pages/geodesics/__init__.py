"""What is a shortest path on this data, and how does σ change it?"""

from typing import Any

from dash import html, no_update

from ..common.controls import control, play_button, shown_when
from ..common.data import COLOUR, current_data
from ..common.export import offer
from ..common.layout import workspace
from ..common.live import Live
from ..common.model import ACROSS, RHO, SIGMA, UP
from ..common.plot import Plot
from ..common.registry import register_page
from ..common.settings import View
from . import exports
from .scene import Scene
from .settings import (
    COMPARED,
    CONTOURS,
    COUNT,
    CURVES,
    DRAW,
    ELLIPSES,
    PATTERN,
    STRIP_IMAGES,
)

PLOT = Plot("geodesics-plot", "Shortest paths on the data")
STRIPS = Plot("geodesics-strips", "Images")
LIVE = Live("geodesics", "data", "colour", "axes", "geodesics", SIGMA, RHO)

offer(
    PLOT.name,
    tables={
        "Distances": exports.distances_table,
        "Geodesics": exports.curves_table,
        "Volume grid": exports.volume_table,
    },
    script=exports.script,
    sweep=exports.sweep_frame,
)
offer(STRIPS.name, tables={"Geodesics": exports.curves_table}, script=exports.script)


@register_page("/geodesics", "Geodesics", order=20)
def layout(view: View) -> html.Div:
    data = current_data(view)
    controls = [
        control(CURVES, view),
        control(SIGMA, view),
        control(RHO, view),
        shown_when(CURVES, ["many"], view, control(PATTERN, view), control(COUNT, view)),
        shown_when(CURVES, ["sigmas"], view, control(COMPARED, view)),
        control(ELLIPSES, view),
    ]
    if data.n_dimensions == 2:
        controls.append(control(CONTOURS, view))
    else:
        controls += [control(ACROSS, view), control(UP, view)]
    advanced = [control(COLOUR, view), shown_when(CURVES, ["many"], view, control(DRAW, view))]
    stage: Any = PLOT.panel(tools=play_button(SIGMA))
    if data.image_shape:
        advanced.append(control(STRIP_IMAGES, view))
        strips = shown_when(CURVES, ["pair", "sigmas"], view, STRIPS.panel())
        stage = html.Div([stage, strips], className="with-strips")
    question = "What is a shortest path on this data, and how does σ change it?"
    return workspace("Geodesics", question, controls, LIVE.region(view, stage), advanced)


@LIVE.callback(PLOT.figure, PLOT.caption, STRIPS.figure)
def draw(view: View) -> tuple[Any, Any, Any]:
    scene = Scene(view)
    strips = scene.strips() if scene.data.image_shape and scene.is_pair else no_update
    return scene.figure(), scene.caption(), strips
