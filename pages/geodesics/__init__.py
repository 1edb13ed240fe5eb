"""Shortest paths on the data, and what changes along them."""

from typing import Any
from urllib.parse import urlencode

from dash import Output, get_relative_path, html, no_update

from manifold_core.backend.paths.geodesics import MAX_MATRIX_ROWS

from ..common.controls import control, play_button, rebuilt_by, shown_when
from ..common.export import offer
from ..common.jobs import Job
from ..common.layout import workspace
from ..common.live import Live
from ..common.plot import Plot
from ..common.registry import register_page
from ..common.settings import View
from ..shared.data import COLOUR, DIMENSIONS, current_data
from ..shared.model import ACROSS, METRIC, RHO, SIGMA, UP
from . import exports
from .profile import draw_profile
from .scene import GeodesicsScene
from .settings import (
    AXES,
    COMPARED,
    CONTOURS,
    COUNT,
    CURVES,
    DISTANCES,
    DRAW,
    ELLIPSES,
    END,
    PATTERN,
    PROFILE,
    PROFILED,
    QUANTITY,
    RESAMPLE,
    START,
    STRIP_IMAGES,
    VIEW,
)
from .work import Work, matrix_call, resampling_call

PLOT = Plot("geodesics-plot", "Shortest paths on the data")
STRIPS = Plot("geodesics-strips", "Images")
PROFILE_PLOT = Plot("geodesics-profile", "Along the path from A to B")
SOLVING = Job("geodesics", lambda view: Work(view).slow_call, label="Geodesics")
RESAMPLING = Job("resampling", resampling_call, label="Resampling")
MATRIX = Job("matrix", matrix_call, label="Distance matrix", button="Compute all distances")

_WATCHED = ("data", "colour", "axes", "geodesics", SIGMA, RHO)
LIVE = Live("geodesics", *_WATCHED)
PROFILE_LIVE = Live("profile", *_WATCHED, "profile", waits=True)
MATRIX_LIVE = Live("matrix", SIGMA, RHO, waits=True)

PAIRED = ["pair", "sigmas"]
TABLES = {
    "Path lengths": exports.lengths_table,
    "Path coordinates": exports.curves_table,
    "Background grid": exports.field_table,
    "Distance from A to all rows": exports.row_distances_table,
    "Distance matrix": exports.matrix_table,
    "Resampled paths": exports.bundle_table,
}

offer(PLOT.name, tables=TABLES, script=exports.script, sweep=exports.sweep_frame)
offer(STRIPS.name, tables={"Path coordinates": exports.curves_table}, script=exports.script)
offer(
    PROFILE_PLOT.name,
    tables={"Profile": exports.profile_table, "Changes": exports.changes_table},
    script=exports.profile_script,
)


@register_page("/geodesics", "Geodesics", order=20)
def layout(view: View) -> html.Div:
    views = control(VIEW, view) if len(view.given(VIEW.options)) > 1 else None
    plot: Any = PLOT.panel(tools=html.Div([views, play_button(SIGMA)], className="toolbar"))
    if current_data(view).image_shape:
        strips = shown_when(CURVES, PAIRED, view, STRIPS.panel())
        plot = html.Div([plot, strips], className="with-strips")
    profile = shown_when(PROFILE, [True], view, PROFILE_LIVE.region(view, PROFILE_PLOT.panel()))
    stage = [
        SOLVING.strip(),
        RESAMPLING.strip(),
        html.Div(LIVE.region(view, plot), className="paths"),
        html.Div(shown_when(CURVES, PAIRED, view, profile), className="profile"),
        rebuilt_by(DIMENSIONS),
    ]
    question = "Shortest paths that follow the data."
    return workspace("Geodesics", question, _controls(view), stage, _advanced(view))


def _controls(view: View) -> list[Any]:
    ends = [control(START, view), shown_when(CURVES, PAIRED, view, control(END, view))]
    questions = [
        shown_when(CURVES, PAIRED, view, control(PROFILE, view)),
        control(DISTANCES, view),
        shown_when(CURVES, ["pair"], view, control(RESAMPLE, view)),
    ]
    return [
        control(CURVES, view),
        shown_when(CURVES, ["many"], view, control(PATTERN, view), control(COUNT, view)),
        shown_when(CURVES, ["sigmas"], view, control(COMPARED, view)),
        html.Div(ends, className="ends"),
        *(control(setting, view) for setting in (METRIC, SIGMA, RHO)),
        html.Div(questions, className="questions"),
    ]


def _advanced(view: View) -> list[Any]:
    data = current_data(view)
    layers = (QUANTITY, ELLIPSES, CONTOURS) if data.n_dimensions == 2 else (ACROSS, UP, ELLIPSES)
    limit = (
        f"Between every two rows, for up to {MAX_MATRIX_ROWS:,} rows. "
        "Above 2-D it can take many minutes."
    )
    matrix = [
        html.Strong("Distance matrix"),
        html.P(limit, className="help"),
        MATRIX.strip(),
        MATRIX_LIVE.region(view, html.Div(id="matrix-link")),
    ]
    return [
        control(COLOUR, view),
        control(DIMENSIONS, view) if len(data.columns) > 2 else None,
        shown_when(PROFILE, [True], view, control(PROFILED, view)),
        shown_when(VIEW, [AXES], view, *(control(setting, view) for setting in layers)),
        shown_when(CURVES, ["many"], view, control(DRAW, view)),
        control(STRIP_IMAGES, view) if data.image_shape else None,
        html.Div(matrix, className="matrix"),
    ]


@LIVE.callback(PLOT.figure, PLOT.caption, STRIPS.figure, SOLVING.tick, RESAMPLING.tick)
def draw(view: View, *_ticks: object) -> tuple[Any, Any, Any]:
    scene = GeodesicsScene(view)
    strips = scene.strips() if scene.data.image_shape and scene.work.is_pair else no_update
    return scene.figure(), scene.caption(), strips


@PROFILE_LIVE.callback(PROFILE_PLOT.figure, PROFILE_PLOT.caption, SOLVING.tick, RESAMPLING.tick)
def draw_along(view: View, *_ticks: object) -> tuple[Any, Any]:
    if not view[PROFILE] or view[CURVES] not in PAIRED:
        return no_update, no_update
    return draw_profile(Work(view))


@MATRIX_LIVE.callback(Output("matrix-link", "caption"), MATRIX.tick)
def offer_matrix(view: View, _tick: object) -> Any:
    if MATRIX.result(view) is None:
        return None
    route = f"/export/{PLOT.name}/table/{list(TABLES).index('Distance matrix')}"
    href = f"{get_relative_path(route)}?{urlencode(view.address)}"
    return html.A("Download the matrix as CSV", href=href, className="button")
