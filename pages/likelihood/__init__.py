"""Which σ does the data support?"""

import math
from typing import Any

from dash import Input, dcc, html

from ..common.choosing import chooser
from ..common.controls import control, shown_when
from ..common.data import current_data
from ..common.export import offer
from ..common.fitting import COMPONENT, CRITERION, ESTIMATOR
from ..common.layout import workspace
from ..common.live import Live
from ..common.model import ACROSS, RHO, SIGMA, UP, K
from ..common.plot import Plot
from ..common.registry import register_page
from ..common.settings import View
from ..figures.theme import message_figure
from . import exports
from .scene import (
    BESIDE,
    BOUND,
    NAIVE,
    SHARE,
    SIDE,
    SWEEP,
    check_view,
    curve_view,
    density_view,
    sweep_so_far,
)

CURVE_PLOT = Plot("likelihood-plot", "Likelihood against σ")
SIDE_PLOT = Plot("likelihood-beside", "At one σ")
CURVE_LIVE = Live("likelihood", "data", "model", "curve", ESTIMATOR, CRITERION)
SIDE_LIVE = Live("likelihood-side", "data", "model", "fit", "axes", CRITERION, BESIDE, COMPONENT)
# Set by assets/likelihood.js to the σ under the pointer.
HOVERED = "likelihood-hovered"

offer(
    CURVE_PLOT.name,
    tables={"Likelihood curve": exports.curve_table, "Reference scores": exports.references_table},
    script=exports.curve_script,
)
offer(SIDE_PLOT.name, tables={"Plotted values": exports.beside_table}, script=exports.beside_script)


@register_page("/likelihood", "Likelihood", order=30)
def layout(view: View) -> html.Div:
    controls = [
        chooser(view),
        *(control(setting, view) for setting in (SIGMA, RHO, K, BOUND, SHARE, NAIVE, BESIDE)),
        shown_when(BESIDE, ["normaliser"], view, control(COMPONENT, view)),
    ]
    if current_data(view).n_dimensions > 2:
        axes = control(ACROSS, view), control(UP, view)
        controls.append(shown_when(BESIDE, ["density"], view, *axes))
    advanced = [control(CRITERION, view), control(ESTIMATOR, view)]
    columns = [
        html.Div([SWEEP.strip(), CURVE_LIVE.region(view, CURVE_PLOT.panel())]),
        html.Div([SIDE.strip(), SIDE_LIVE.region(view, SIDE_PLOT.panel()), dcc.Store(HOVERED)]),
    ]
    stage = html.Div(columns, className="likelihood-columns")
    return workspace("Likelihood", "Which σ does the data support?", controls, stage, advanced)


@CURVE_LIVE.callback(CURVE_PLOT.figure, CURVE_PLOT.caption, SWEEP.tick)
def draw_curve(view: View, _tick: Any) -> tuple[Any, Any]:
    found = sweep_so_far(view)
    if found is None:
        return message_figure("The curve fills in as each σ is scored."), None
    return curve_view(view, found)


@SIDE_LIVE.callback(SIDE_PLOT.figure, SIDE_PLOT.caption, Input(HOVERED, "data"), SIDE.tick)
def draw_beside(view: View, hovered: Any, _tick: Any) -> tuple[Any, Any]:
    if view[BESIDE] == "normaliser":
        return check_view(view)
    is_sigma = isinstance(hovered, int | float) and 0 < hovered < math.inf
    return density_view(view, hovered if is_sigma else None)
