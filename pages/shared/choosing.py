"""The button that chooses the metric, σ, ρ and K, and puts them in the settings of every page."""

from dataclasses import replace
from typing import Any

from dash import Input, Output, State, callback, clientside_callback, dcc, html
from dash.exceptions import PreventUpdate

from manifold_core.backend.densities.models import DIGITS, Chosen, Model, choose
from manifold_core.backend.scales import rounded, scales_of
from manifold_core.backend.storage.cache import Call
from manifold_core.metrics import FAMILIES

from ..common.address import ADDRESS, Changes, change_settings
from ..common.controls import control
from ..common.jobs import Job
from ..common.live import Live
from ..common.settings import Switch, View
from .data import data_spec
from .fitting import BACKGROUND, CRITERION, ESTIMATOR, settings_of
from .model import RHO, K

BUTTON, WANTED, OUTCOME = "choose-model", "choose-model-wanted", "choose-model-outcome"
CHOOSE_K = Switch("choose_k", "Choose K too (slower)", default=False)


def _work(view: View) -> Call[Chosen]:
    options: Any = view[ESTIMATOR], view[BACKGROUND], view[CRITERION]
    return choose.call(data_spec(view), None if view[CHOOSE_K] else view[K], *options)


CHOICE = Job("choice", _work, label="Choosing", start=Input(BUTTON, "n_clicks"))
LIVE = Live("choice", "data", K, CHOOSE_K, ESTIMATOR, BACKGROUND, CRITERION)


def chooser(view: View) -> html.Div:
    """The button, its switch for K, its progress and its outcome, for a sidebar."""
    return html.Div(
        [
            html.Button("Choose the metric for me", id=BUTTON, className="button primary"),
            control(CHOOSE_K, view),
            CHOICE.strip(),
            LIVE.region(view, html.P(id=OUTCOME, className="outcome", role="status")),
            # Kept by the tab, since the search goes on while its user visits other pages.
            dcc.Store(id=WANTED, storage_type="session"),
        ],
        className="chooser",
    )


def adopted(chosen: Chosen) -> Changes:
    """The settings for a choice. Where Gaussians won, their flat metric would leave Geodesics
    nothing to show, so the metric stays as it is."""
    if (metric := chosen.metric) is None:
        return {K: chosen.n_components}
    low, high = scales_of(metric.data, metric.family).rho_range
    low, high = (
        rounded(end, DIGITS) for end in (1.01 * low / RHO.overshoot, 0.99 * high * RHO.overshoot)
    )
    accepted = replace(metric, rho=min(max(metric.rho, low), high))
    return settings_of(Model(accepted, chosen.n_components, means=chosen.means))


@LIVE.callback(Output(OUTCOME, "children"), CHOICE.tick)
def outcome(view: View, _tick: Any) -> Any:
    if (chosen := CHOICE.result(view)) is None:
        return ""
    if (metric := chosen.metric) is None:
        return [
            html.Strong("Gaussians win. "),
            f"None of {chosen.n_tried - 1} curved metrics clearly beat a Gaussian mixture with "
            f"K = {chosen.n_components}, so the metric was left as it was.",
        ]
    return (
        f"Best of {chosen.n_tried} tried: the {FAMILIES[metric.family].title.lower()} metric, "
        f"σ = {metric.sigma:g}, ρ = {metric.rho:g}, K = {chosen.n_components}."
    )


clientside_callback(
    f"clicks => {{ if (clicks) dash_clientside.set_props('{WANTED}', {{data: true}}); }}",
    Input(BUTTON, "n_clicks"),
    prevent_initial_call=True,
)


@callback(
    Output(WANTED, "data"),
    CHOICE.tick,
    State(WANTED, "data"),
    State(ADDRESS, "data"),
    prevent_initial_call=True,
)
def adopt(_tick: Any, is_wanted: Any, address: Any) -> bool:
    """Apply the choice once for each press, so that it never undoes the user's later changes."""
    chosen = CHOICE.result(View(address)) if is_wanted else None
    if chosen is None:
        raise PreventUpdate
    change_settings(adopted(chosen))
    return False
