"""Parts of a page that follow the settings, however fast they change; see also live.js.

Frames come from a plain route, as Dash's round trip and React's render would cost twice what the
drawing does. The browser asks for one frame at a time, always with the newest settings.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import flask
from dash import Dash, Input, Output, State, clientside_callback, html, no_update
from dash.exceptions import PreventUpdate

from .address import explain, rejections
from .frames import Frame
from .settings import Setting, View, named

REGIONS: dict[str, "Live"] = {}


class Signal(Input):
    """An input of which its own script tells the regions, with no wait for Dash."""


class Live:
    """A part of a page that is redrawn when one of the `watched` settings or groups changes.

    The callback sees those settings, the ones that they follow, and no others. A region that
    `waits` is not redrawn during a drag, and so takes no time from the one that is.
    """

    def __init__(self, name: str, *watched: Setting[Any] | str, waits: bool = False) -> None:
        if REGIONS.setdefault(name, self) is not self:
            raise ValueError(f"Two live regions are named {name!r}.")
        self.name, self.waits = name, waits
        self.watched = [item if isinstance(item, str) else item.name for item in watched]
        self._outputs: list[Output] = []
        self._reads: list[Input | State] = []
        self._draw: Callable[..., Any] = lambda view: None

    def region(self, view: View | None, *children: Any) -> html.Div:
        """Wrap what the callback draws: it fades while out of date, and shows a failure.

        A region of the shell has no view, as it is laid out before any address is known.
        """
        names = self._names()
        plan = {
            "watched": names,
            "waits": self.waits,
            "address": view and {n: view.address[n] for n in names if n in view.address},
            "reads": [[item.component_id, item.component_property] for item in self._reads],
            "inputs": [str(item) for item in self._reads if isinstance(item, Input)],
        }
        marks: dict[str, Any] = {"data-live": self.name, "data-plan": json.dumps(plan)}
        failure = html.Div(className="live-failure", role="alert")
        return html.Div([*children, failure], className="live", **marks)

    def callback(self, *dependencies: Output | Input | State) -> Callable[[Callable], Callable]:
        """Like Dash's `callback`; the function gets a `View`, then any other inputs and states.

        It runs outside Dash, so it cannot call `set_props`. An output that is not on the page is
        passed over.
        """
        self._outputs = [item for item in dependencies if isinstance(item, Output)]
        self._reads = [item for item in dependencies if not isinstance(item, Output)]
        for item in self._reads:
            if isinstance(item, Input) and not isinstance(item, Signal):
                _forward(str(item.component_id), item.component_property)

        def register(draw: Callable) -> Callable:
            self._draw = draw
            return draw

        return register

    def answer(self, request: dict[str, Any]) -> str:
        """One frame as JSON, without the parts that the request says the browser has."""
        view = View(request.get("address"), _texts(request.get("changed")))
        values = request.get("values")
        if not isinstance(values, list) or len(values) != len(self._reads):
            values = [None] * len(self._reads)
        frame, failure = Frame(_texts(request.get("known")) or []), None
        try:
            with suppress(PreventUpdate):
                drawn = self._draw(view, *values)
                results = [drawn] if len(self._outputs) == 1 else drawn or ()
                for output, result in zip(self._outputs, results, strict=True):
                    if not isinstance(result, type(no_update)):
                        frame.add(output, result)
        except Exception as error:
            failure = explain(error)
        return frame.to_json(failure=failure, rejected=rejections(view))

    def _names(self) -> list[str]:
        settings = named(self.watched)
        for setting in settings:
            settings.extend(other for other in setting.leaders() if other not in settings)
        return [setting.name for setting in settings]


def install_routes(app: Dash) -> None:
    @app.server.post(f"{app.config.routes_pathname_prefix}live/<name>")
    def live_frame(name: str) -> flask.Response:
        if name not in REGIONS:
            flask.abort(404)
        request = flask.request.get_json()
        if not isinstance(request, dict):
            flask.abort(400)
        return flask.Response(REGIONS[name].answer(request), mimetype="application/json")


@cache
def _forward(component: str, part: str) -> None:
    """Tell the regions of each change to a Dash property. Dash allows one such callback for it."""
    source = Input(component, part)
    script = f"() => {{ explorer.live.changed({json.dumps(str(source))}); }}"
    clientside_callback(script, source, prevent_initial_call=True)


def _texts(value: object) -> list[str] | None:
    return [str(item) for item in value] if isinstance(value, list) else None
