"""The control for each kind of setting; assets/controls.js carries its value to the address."""

import json
import math
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from dash import ALL, MATCH, Input, Output, State, callback, clientside_callback, ctx, dcc, html
from dash import no_update as unchanged
from dash.exceptions import PreventUpdate

from .settings import SETTINGS, Bounded, Choice, Choices, Entry, Integer, Setting, Switch, View

LOG_STEPS = 200
# Options that fit side by side in the sidebar become buttons; more go in a menu.
MOST_BUTTONS, MOST_BUTTON_LETTERS = 4, 30


def control(setting: Setting[Any], view: View) -> html.Div:
    """A setting's label, control and sentence of help. Use it at most once on a page."""
    marks: dict[str, Any] = {"data-setting": setting.name, "aria-label": setting.label}
    return html.Div(
        _contents(setting, view),
        id={"field": setting.name},
        className="field",
        role="group",
        **marks,
    )


def shown_when(setting: Setting[Any], values: list[Any], view: View, *children: Any) -> html.Div:
    """Children that are visible only while `setting`, which has a fixed default, is in `values`."""
    rule = {
        "name": setting.name,
        "values": [setting.format(value) for value in values],
        "default": setting.format(view.given(setting.default)),
    }
    marks: dict[str, Any] = {"data-when": json.dumps(rule)}
    return html.Div(list(children), className="stack", hidden=view[setting] not in values, **marks)


def play_button(setting: Bounded[Any]) -> html.Button:
    """A button that sweeps this setting's slider to and fro, as fast as the plots can follow."""
    marks: dict[str, Any] = {"data-play": setting.name, "aria-pressed": "false"}
    return html.Button(f"Sweep {setting.label.split()[-1]}", className="button play", **marks)


def _part(part: str, name: Any) -> dict[str, Any]:
    return {"part": part, "setting": name}


def _contents(setting: Setting[Any], view: View) -> html.Div:
    label = html.Span(setting.label, className="field-label")
    parts: list[Any]
    if isinstance(setting, Bounded):
        parts = [label, *_slider(setting, view)]
    elif isinstance(setting, Switch):
        state: dict[str, Any] = {"aria-checked": json.dumps(view[setting])}
        parts = [html.Button(setting.label, role="switch", className="switch", **state)]
    elif isinstance(setting, Entry):
        text = setting.format(view[setting])
        parts = [label, dcc.Input(text, id=_part("entry", setting.name), debounce=True)]
    elif isinstance(setting, Choices):
        options: Any = [{"value": k, "label": v} for k, v in view.given(setting.options).items()]
        identity = _part("menu", setting.name)
        parts = [label, dcc.Dropdown(options, list(view[setting]), multi=True, id=identity)]
    elif isinstance(setting, Choice):
        parts = [label, _chooser(view.given(setting.options), view[setting])]
    else:
        raise TypeError(f"A {type(setting).__name__} has no control.")
    if setting.help:
        parts.append(html.P(setting.help, className="help"))
    # A new key discards the old elements, whose state the browser has changed behind React's back.
    return html.Div(parts, key=uuid4().hex, className="field-parts")


def _chooser(options: Mapping[str, str], value: str) -> html.Div | html.Select:
    """Plain elements, since Dash's own nest their roles in ways that screen readers reject."""
    if len(options) > MOST_BUTTONS or sum(map(len, options.values())) > MOST_BUTTON_LETTERS:
        return html.Select(
            [html.Option(text, value=key, selected=key == value) for key, text in options.items()]
        )
    buttons = []
    for key, text in options.items():
        state: dict[str, Any] = {"aria-pressed": json.dumps(key == value)}
        buttons.append(html.Button(text, value=key, **state))
    return html.Div(buttons, className="segments")


def _slider(setting: Bounded[Any], view: View) -> list[Any]:
    value = view[setting]
    low, high = view.given(setting.limits)
    low, high = min(low, value), max(high, value)
    whole = isinstance(setting, Integer)
    scale = {"low": low, "high": high, "steps": LOG_STEPS if setting.log else 0, "whole": whole}
    track: tuple[float, float, float]
    if setting.log:
        position = round(LOG_STEPS * math.log(value / low) / (math.log(high / low) or 1))
        track = (0, LOG_STEPS, 1)
    else:
        position, track = value, (low, high, setting.step or (1 if whole else (high - low) / 100))
    return [
        dcc.Input(
            id=_part("box", setting.name),
            value=str(value) if whole else f"{value:.4g}",
            debounce=True,
            className="field-box",
            autoComplete="off",
        ),
        dcc.Slider(
            min=track[0],
            max=track[1],
            step=track[2],
            value=position,
            id=_part("slider", setting.name),
            marks=None,
            allow_direct_input=False,
            # Only the data's own settings wait for release: each value is a new data set.
            updatemode="mouseup" if setting.group == "data" else "drag",
        ),
        dcc.Store(id=_part("scale", setting.name), data=scale),
    ]


@callback(
    Output({"field": ALL}, "children"),
    Output("fresh-controls", "data"),
    Input("stale-controls", "data"),
    prevent_initial_call=True,
)
def refresh_controls(request: Any) -> tuple[list[Any], bool]:
    """Rebuild the controls whose value or limits were changed by something else."""
    if not isinstance(request, dict) or not isinstance(request.get("names"), list):
        raise PreventUpdate
    view = View(request.get("address"))
    names = [output["id"]["field"] for output in ctx.outputs_list[0]]
    stale = SETTINGS.keys() & map(str, request["names"])
    try:
        return [_contents(SETTINGS[n], view) if n in stale else unchanged for n in names], True
    except ValueError as error:
        # Data that cannot be prepared has no limits to offer; the page's plot says why.
        raise PreventUpdate from error


clientside_callback("() => { explorer.controls.refreshed(); }", Input("fresh-controls", "data"))
clientside_callback(
    "(...values) => explorer.controls.slide(...values)",
    Output(_part("slider", MATCH), "value"),
    Output(_part("box", MATCH), "value"),
    Input(_part("slider", MATCH), "value"),
    Input(_part("box", MATCH), "value"),
    State(_part("scale", MATCH), "data"),
    prevent_initial_call=True,
)
for _kind in ("menu", "entry"):
    clientside_callback(
        "value => explorer.controls.choose(value)",
        # Dash wants an output to match the input with; this one is never written.
        Output(_part(_kind, MATCH), "className"),
        Input(_part(_kind, MATCH), "value"),
        prevent_initial_call=True,
    )
