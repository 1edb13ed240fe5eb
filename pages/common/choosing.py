"""The button that chooses σ, ρ and K, and puts them in the settings of every page."""

from dataclasses import replace
from typing import Any

from dash import Input, Output, State, callback, clientside_callback, dcc, html
from dash.exceptions import PreventUpdate

from manifold_core.backend.cache import Call
from manifold_core.backend.models import DIGITS, Chosen, Model, choose
from manifold_core.backend.scales import rounded

from .address import ADDRESS, change_settings, notify
from .controls import control
from .data import data_spec
from .fitting import CRITERION, ESTIMATOR, settings_of
from .jobs import Job
from .model import RHO, K, scales
from .settings import Switch, View

BUTTON, WANTED = "choose-model", "choose-model-wanted"
CHOOSE_K = Switch("choose_k", "Choose K too (slower)", default=False)


def _work(view: View) -> Call[Chosen]:
    options: Any = view[ESTIMATOR], view[CRITERION]
    return choose.call(data_spec(view), None if view[CHOOSE_K] else view[K], *options)


CHOICE = Job("choice", _work, label="Choosing", start=Input(BUTTON, "n_clicks"))


def chooser(view: View) -> html.Div:
    """The button, its switch for K and its progress, for a sidebar."""
    return html.Div(
        [
            html.Button("Choose σ and ρ for me", id=BUTTON, className="button primary"),
            control(CHOOSE_K, view),
            CHOICE.strip(),
            # Kept by the tab, since the search goes on while its user visits other pages.
            dcc.Store(id=WANTED, storage_type="session"),
        ],
        className="chooser",
    )


def within_limits(chosen: Chosen, view: View) -> Model:
    """The chosen model, with a ρ that the settings accept."""
    low, high = view.given(RHO.limits)
    low, high = (rounded(end, DIGITS) for end in (1.01 * low / RHO.reach, 0.99 * high * RHO.reach))
    model = chosen.model
    if chosen.is_flat and model.rho > high:
        # σ means nothing to a flat metric, and a small one needs less ρ to stay flat.
        model = replace(model, sigma=scales(view).sigma)
    return replace(model, rho=min(max(model.rho, low), high))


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
    view = View(address)
    chosen = CHOICE.result(view) if is_wanted else None
    if chosen is None:
        raise PreventUpdate
    model = within_limits(chosen, view)
    change_settings(settings_of(model))
    values = f"σ = {model.sigma:g}, ρ = {model.rho:g} and K = {model.n_components}"
    if chosen.is_flat:
        notify(
            f"No curved model clearly beat Gaussians here. With {values} the metric is flat, "
            "and the LAND is a Gaussian mixture."
        )
    else:
        notify(f"Chose {values}, out of {chosen.n_tried} settings.")
    return False
