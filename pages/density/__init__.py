"""Where is the data dense, and does a LAND describe it better than Gaussians?"""

from contextlib import suppress
from typing import Any

from dash import Output, State, dcc, html, no_update

from manifold_core.backend.densities.density import budget_of

from ..common.controls import control, rebuilt_by, shown_when
from ..common.export import offer
from ..common.layout import workspace
from ..common.live import Live
from ..common.plot import Plot
from ..common.registry import register_page
from ..common.settings import View
from ..shared.choosing import chooser
from ..shared.data import COLOUR, DIMENSIONS, current_data, data_spec
from ..shared.fitting import BACKGROUND, COMPONENT, CRITERION, ESTIMATOR, MEANS, too_many_dimensions
from ..shared.model import ACROSS, METRIC, RHO, SIGMA, UP, K
from . import exports
from .caption import caption
from .scene import current_scene
from .settings import (
    ALL_COLUMNS,
    CLUSTERS,
    COMPARISONS,
    LINES,
    N_CLUSTERS,
    NORMALISER,
    POINTS,
    SAMPLES,
    SCALE,
    SECTION,
    SHOW,
    STUDY,
)
from .summary import summary

QUESTION = "Where is the data dense? A locally adaptive normal distribution (LAND) bends to fit it."
PLOT = Plot("density-plot", "The fitted density")
LIVE = Live("density", "data", "colour", "axes", "model", "fit", "density", COMPONENT)
SUMMARY, PANELS = "density-summary", "density-panels"
# The means on screen, as `MEANS` writes them. A preview keeps them, which is what makes it quick.
SHOWN_MEANS = "density-shown-means"

offer(
    PLOT.name,
    tables={
        "Points": exports.points_table,
        "Density grid": exports.density_table,
        "Clusters": exports.clusters_table,
        "Components": exports.components_table,
        "Held-out scores": exports.scores_table,
        "Samples": exports.samples_table,
        "Tangent space, points drawn": exports.tangent_table,
    },
    script=exports.script,
)


@register_page("/density", "Density", order=40)
def layout(view: View) -> html.Div:
    if (refusal := too_many_dimensions(view, "Density", QUESTION)) is not None:
        return refusal
    pictures, alone = ["density", *COMPARISONS], ["density", "tangent"]
    controls = [control(SHOW, view)]
    data = current_data(view)
    advanced = [
        control(N_CLUSTERS, view),
        control(ALL_COLUMNS, view) if len(data.columns) > data.n_dimensions else None,
        *(control(setting, view) for setting in (BACKGROUND, ESTIMATOR, CRITERION)),
    ]
    if budget_of(data_spec(view)).is_2d:
        controls.append(shown_when(SHOW, ["tangent"], view, control(COMPONENT, view)))
        advanced.append(control(NORMALISER, view))
        plane = []
    else:
        section = shown_when(SHOW, pictures, view, control(SECTION, view))
        plane = [section, *(control(setting, view) for setting in (ACROSS, UP, COMPONENT))]
    column = shown_when(POINTS, ["column"], view, control(COLOUR, view))
    controls += [
        shown_when(SHOW, alone, view, control(POINTS, view), column),
        chooser(view),
        *(control(setting, view) for setting in (METRIC, SIGMA, RHO, K)),
        *plane,
        shown_when(SHOW, pictures, view, control(SCALE, view), control(LINES, view)),
        shown_when(SHOW, ["density"], view, control(SAMPLES, view)),
    ]
    about: dict[str, Any] = {"aria-label": "Scores, clusters, components and least likely points"}
    tables = html.Section(id=SUMMARY, className="panel summary", tabIndex=0, **about)
    panels = html.Div(
        [PLOT.panel(), shown_when(SHOW, alone, view, tables)], id=PANELS, className="with-summary"
    )
    stage = [STUDY.strip(), CLUSTERS.strip(), LIVE.region(view, panels), dcc.Store(SHOWN_MEANS)]
    return workspace("Density", QUESTION, [*controls, rebuilt_by(DIMENSIONS)], stage, advanced)


@LIVE.callback(
    PLOT.figure,
    PLOT.caption,
    Output(SUMMARY, "children"),
    Output(PANELS, "className"),
    Output(SHOWN_MEANS, "data"),
    STUDY.tick,
    CLUSTERS.tick,
    State(SHOWN_MEANS, "data"),
)
def draw(view: View, _study: Any, _clusters: Any, shown_means: Any) -> tuple[Any, ...]:
    means = None
    with suppress(ValueError):
        means = MEANS.parse(str(shown_means), view)
    scene = current_scene(view, means)
    refitted = METRIC, SIGMA, RHO, K, MEANS, ESTIMATOR, BACKGROUND, NORMALISER, SHOW
    if not scene.is_drawn and view.only_changed(*refitted):
        return no_update, caption(scene), no_update, "with-summary outdated", no_update
    shown = MEANS.format(scene.means) if scene.pictures else no_update
    return scene.figure(), caption(scene), summary(scene), "with-summary", shown
