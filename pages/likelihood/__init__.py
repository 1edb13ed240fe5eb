"""Which metric, and which σ, does the data support?"""

import math
from typing import Any

from dash import Input, dcc, html

from manifold_core.backend.densities.density import budget_of

from ..common.controls import control, rebuilt_by, shown_when
from ..common.export import offer
from ..common.layout import folded, workspace
from ..common.live import Live
from ..common.plot import Plot
from ..common.registry import register_page
from ..common.settings import Setting, View
from ..shared.choosing import chooser
from ..shared.data import DIMENSIONS, data_spec
from ..shared.fitting import BACKGROUND, COMPONENT, CRITERION, ESTIMATOR, too_many_dimensions
from ..shared.model import ACROSS, METRIC, RHO, SIGMA, UP, K
from . import exports
from .beside import Hovered, check_view, density_view
from .curves import curve_view, waiting_view
from .settings import ALL_FAMILIES, BESIDE, BOUND, NAIVE, SHARE, SIDE, SWEEP, WINS, sweep_so_far

QUESTION = (
    "Which metric and σ fit the data? Each is scored by how well its locally adaptive normal "
    "distribution (LAND) predicts held-out points."
)
CURVE_PLOT = Plot("likelihood-plot", "Likelihood against σ")
SIDE_PLOT = Plot("likelihood-beside", "At one σ")
CURVE_LIVE = Live("likelihood", "data", "model", "curve", ESTIMATOR, BACKGROUND, CRITERION)
SIDE_LIVE = Live(
    "likelihood-side", "data", "model", "fit", "axes", ALL_FAMILIES, CRITERION, BESIDE, COMPONENT
)
# Set by assets/pages/likelihood.js to the family and σ under the pointer.
HOVERED = "likelihood-hovered"

offer(
    CURVE_PLOT.name,
    tables={"Likelihood curve": exports.curve_table, "Baselines": exports.references_table},
    script=exports.curve_script,
)
offer(SIDE_PLOT.name, tables={"Plotted values": exports.beside_table}, script=exports.beside_script)


@register_page("/likelihood", "Likelihood", order=30)
def layout(view: View) -> html.Div:
    if (refusal := too_many_dimensions(view, "Likelihood", QUESTION)) is not None:
        return refusal
    controls: list[Any] = [
        chooser(view),
        *(control(setting, view) for setting in (METRIC, SIGMA, RHO, K)),
    ]
    if not budget_of(data_spec(view)).is_2d:
        axes = control(ACROSS, view), control(UP, view)
        controls.append(shown_when(BESIDE, ["density"], view, *axes))
    checks: list[Setting[Any]] = [BOUND, SHARE, NAIVE, BESIDE]
    diagnostics = folded(
        "Diagnostics",
        *(control(setting, view) for setting in checks),
        shown_when(BESIDE, ["normaliser"], view, control(COMPONENT, view)),
        is_open=any(view[setting] != setting.default for setting in checks),
    )
    controls += [control(ALL_FAMILIES, view), diagnostics]
    advanced = [control(setting, view) for setting in (WINS, CRITERION, BACKGROUND, ESTIMATOR)]
    columns = [
        html.Div([SWEEP.strip(), CURVE_LIVE.region(view, CURVE_PLOT.panel())]),
        html.Div([SIDE.strip(), SIDE_LIVE.region(view, SIDE_PLOT.panel()), dcc.Store(HOVERED)]),
    ]
    stage = html.Div(columns, className="likelihood-columns")
    return workspace("Likelihood", QUESTION, [*controls, rebuilt_by(DIMENSIONS)], stage, advanced)


@CURVE_LIVE.callback(CURVE_PLOT.figure, CURVE_PLOT.caption, SWEEP.tick)
def draw_curve(view: View, _tick: Any) -> tuple[Any, Any]:
    found = sweep_so_far(view)
    return waiting_view(view) if found is None else curve_view(view, found)


@SIDE_LIVE.callback(SIDE_PLOT.figure, SIDE_PLOT.caption, Input(HOVERED, "data"), SIDE.tick)
def draw_beside(view: View, hovered: Any, _tick: Any) -> tuple[Any, Any]:
    if view[BESIDE] == "normaliser":
        return check_view(view)
    return density_view(view, _checked(hovered))


def _checked(hovered: Any) -> Hovered | None:
    match hovered:
        case [str(family), int(sigma) | float(sigma)] if 0 < sigma < math.inf:
            return family, sigma
    return None
