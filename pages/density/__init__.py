"""What distribution does that give, and is it better than Gaussians?"""

from typing import Any

from dash import Output, html, no_update

from ..common.choosing import chooser
from ..common.controls import control, shown_when
from ..common.data import COLOUR, current_data
from ..common.export import offer
from ..common.fitting import COMPONENT, CRITERION, ESTIMATOR, MEANS, pending
from ..common.layout import workspace
from ..common.live import Live
from ..common.model import ACROSS, RHO, SIGMA, UP, K
from ..common.plot import Plot
from ..common.registry import register_page
from ..common.settings import View
from . import exports
from .scene import Scene
from .settings import COMPARISONS, LINES, NORMALISER, POINTS, SAMPLES, SCALE, SECTION, SHOW, STUDY
from .summary import summary

PLOT = Plot("density-plot", "The fitted density")
LIVE = Live("density", "data", "colour", "axes", "model", "fit", "density", COMPONENT)
SUMMARY = "density-summary"

offer(
    PLOT.name,
    tables={
        "Points": exports.points_table,
        "Density grid": exports.density_table,
        "Components": exports.components_table,
        "Held-out scores": exports.scores_table,
        "Samples": exports.samples_table,
        "Tangent space, points drawn": exports.tangent_table,
    },
    script=exports.script,
)


@register_page("/density", "Density", order=40)
def layout(view: View) -> html.Div:
    pictures, alone = ["density", *COMPARISONS], ["density", "tangent"]
    controls = [control(SHOW, view)]
    advanced = [control(ESTIMATOR, view), control(CRITERION, view)]
    if current_data(view).n_dimensions == 2:
        controls.append(shown_when(SHOW, ["tangent"], view, control(COMPONENT, view)))
        advanced.append(control(NORMALISER, view))
        plane = []
    else:
        section = shown_when(SHOW, pictures, view, control(SECTION, view))
        plane = [section, *(control(setting, view) for setting in (ACROSS, UP, COMPONENT))]
    controls += [
        chooser(view),
        *(control(setting, view) for setting in (SIGMA, RHO, K)),
        *plane,
        shown_when(SHOW, pictures, view, control(SCALE, view), control(LINES, view)),
        shown_when(
            SHOW,
            alone,
            view,
            control(POINTS, view),
            shown_when(POINTS, ["column"], view, control(COLOUR, view)),
        ),
        shown_when(SHOW, ["density"], view, control(SAMPLES, view)),
    ]
    about: dict[str, Any] = {"aria-label": "Scores, components and least likely points"}
    tables = html.Section(id=SUMMARY, className="panel summary", tabIndex=0, **about)
    panels = html.Div(
        [PLOT.panel(), shown_when(SHOW, alone, view, tables)], className="with-summary"
    )
    question = "What distribution does that give, and is it better than Gaussians?"
    stage = [STUDY.strip(), LIVE.region(view, panels)]
    return workspace("Density", question, controls, stage, advanced)


@LIVE.callback(PLOT.figure, PLOT.caption, Output(SUMMARY, "children"), STUDY.tick)
def draw(view: View, _tick: Any) -> tuple[Any, Any, Any]:
    scene = Scene(view)
    if not scene.is_drawn and view.only_changed(SIGMA, RHO, K, MEANS, ESTIMATOR, NORMALISER, SHOW):
        return no_update, pending("These settings are not fitted yet."), no_update
    return scene.figure(), scene.caption(), summary(scene)
