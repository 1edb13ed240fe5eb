"""The control for each kind of setting; controls.js carries its value to the address."""

import json
import math
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import flask
from dash import ALL, MATCH, Dash, Input, Output, callback, clientside_callback, ctx, dcc, html
from dash import no_update as unchanged
from dash.exceptions import PreventUpdate

from .settings import (
    SETTINGS,
    Bounded,
    Choice,
    Choices,
    Entry,
    Integer,
    Search,
    Setting,
    Switch,
    View,
)

LOG_STEPS = 200
# Options that fit side by side in the sidebar become buttons: their letters, by their number.
MAX_BUTTON_LETTERS = {1: 30, 2: 30, 3: 30, 4: 30, 5: 24}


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


def rebuilt_by(setting: Setting[Any]) -> html.Div:
    """Put it on a page whose layout depends on `setting`, to be laid out anew when that changes."""
    marks: dict[str, Any] = {"data-rebuilt-by": setting.name}
    return html.Div(hidden=True, **marks)


def play_button(setting: Bounded[Any]) -> html.Button:
    """A button that sweeps this setting's slider to and fro, as fast as the plots can follow."""
    marks: dict[str, Any] = {"data-play": setting.name, "aria-pressed": "false"}
    return html.Button(f"Sweep {setting.label.split()[-1]}", className="button play", **marks)


def _menu_id(name: Any) -> dict[str, Any]:
    return {"part": "menu", "setting": name}


def _input(kind: str, properties: dict[str, Any], **data: Any) -> html.Div:
    """A place for a plain input element with these properties, which controls.js makes."""
    marks: dict[str, Any] = {
        f"data-{name}": json.dumps(value) for name, value in {"input": properties, **data}.items()
    }
    return html.Div(className=f"field-{kind}", **marks)


def _text_box(kind: str, text: str) -> html.Div:
    return _input(kind, {"type": "text", "value": text, "autocomplete": "off", "spellcheck": False})


def _contents(setting: Setting[Any], view: View) -> html.Div:
    label = html.Span(setting.label, className="field-label")
    problem = html.P(className="field-problem", role="alert")
    parts: list[Any]
    if isinstance(setting, Bounded):
        parts = [label, *_slider(setting, view), problem]
    elif isinstance(setting, Switch):
        state: dict[str, Any] = {"aria-checked": json.dumps(view[setting])}
        parts = [html.Button(setting.label, role="switch", className="switch", **state)]
    elif isinstance(setting, Entry):
        parts = [label, _text_box("entry", setting.text(view)), problem]
        if isinstance(setting, Search):
            parts.append(html.Datalist(id=f"{setting.name}-suggestions"))
    elif isinstance(setting, Choices):
        options: Any = [{"value": k, "label": v} for k, v in view.given(setting.options).items()]
        identity = _menu_id(setting.name)
        parts = [label, dcc.Dropdown(options, list(view[setting]), multi=True, id=identity)]
    elif isinstance(setting, Choice):
        parts = [label, _chooser(view.given(setting.options), view[setting])]
    else:
        raise TypeError(f"A {type(setting).__name__} has no control.")
    if text := view.given(setting.help):
        parts.append(html.P(text, className="help"))
    leaders = {name: SETTINGS[name].format(view[SETTINGS[name]]) for name in setting.implies}
    marks: dict[str, Any] = {"data-leaders": json.dumps(leaders)} if leaders else {}
    # A new key discards the old elements, whose state the browser has changed behind React's back.
    return html.Div(parts, key=uuid4().hex, className="field-parts", **marks)


def _chooser(options: Mapping[str, str], value: str) -> html.Div | html.Select:
    """Plain elements, since Dash's own nest their roles in ways that screen readers reject."""
    if sum(map(len, options.values())) > MAX_BUTTON_LETTERS.get(len(options), 0):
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
    steps = LOG_STEPS if setting.log else 0
    # Only the data's own settings wait for release: each value is a new data set.
    waits = setting.group == "data"
    scale = {"low": low, "high": high, "steps": steps, "whole": whole, "waits": waits}
    track: dict[str, float]
    if setting.log:
        position = round(steps * math.log(value / low) / (math.log(high / low) or 1))
        track = {"min": 0, "max": steps, "step": 1, "value": position}
    else:
        step = setting.step or (1 if whole else (high - low) / 100)
        track = {"min": low, "max": high, "step": step, "value": value}
    text = str(value) if whole else f"{value:.4g}"
    slider = _input("slider", {"type": "range", **track, "ariaValueText": text}, scale=scale)
    return [_text_box("box", text), slider]


def install_routes(app: Dash) -> None:
    @app.server.post(f"{app.config.routes_pathname_prefix}settings/check")
    def check_typed_value() -> dict[str, str | None]:
        """Say what is wrong with a typed value, before it replaces the one in the address."""
        request = flask.request.get_json()
        if not isinstance(request, dict) or str(request.get("name")) not in SETTINGS:
            flask.abort(400)
        setting, text = SETTINGS[request["name"]], str(request.get("text"))
        try:
            setting.parse(text, View(request.get("address")))
        except ValueError as error:
            return {"problem": f"{setting.refusal(text, error)} Nothing was changed."}
        return {"problem": None}

    @app.server.post(f"{app.config.routes_pathname_prefix}settings/suggest")
    def suggest_values() -> dict[str, list[tuple[str, str]]]:
        request = flask.request.get_json()
        setting = SETTINGS.get(str(request.get("name"))) if isinstance(request, dict) else None
        if not isinstance(setting, Search):
            flask.abort(400)
        try:
            found = setting.suggestions(str(request.get("text")), View(request.get("address")))
        except ValueError:
            found = {}
        return {"suggestions": list(found.items())}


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
    "value => explorer.controls.choose(value)",
    # Dash wants an output to match the input with; this one is never written.
    Output(_menu_id(MATCH), "className"),
    Input(_menu_id(MATCH), "value"),
    prevent_initial_call=True,
)
