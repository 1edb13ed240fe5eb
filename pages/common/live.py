"""Callbacks that follow the settings, however fast they change; see also assets/live.js.

Dash drops a reply once a newer request is out, so an ungated drag shows no frame until it stops.
Here the browser sends the newest settings only when the last request has been answered.
"""

import json
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from dash import (
    Input,
    Output,
    State,
    callback,
    clientside_callback,
    ctx,
    dcc,
    html,
    no_update,
)
from dash.exceptions import PreventUpdate

from .address import explain, report_problems
from .settings import Setting, View, named


class Live:
    """A part of a page that is redrawn when one of the `watched` settings or groups changes.

    The callback sees those settings, the ones that they follow, and no others.
    """

    def __init__(self, name: str, *watched: Setting[Any] | str) -> None:
        self.name = name
        self.watched = [item if isinstance(item, str) else item.name for item in watched]
        self.request = f"{name}-request"
        self.reply = f"{name}-reply"

    def region(self, view: View | None, *children: Any) -> html.Div:
        """Wrap what the callback draws: it fades while out of date, and shows a failure.

        A region of the shell has no view, as it is laid out before any address is known.
        """
        names = self._names()
        # The token tells this region's answers from late ones to an earlier layout of the page.
        token = uuid4().hex
        request = None
        if view is not None:
            address = {name: view.address[name] for name in names if name in view.address}
            request = {"address": address, "token": token}
        marks: dict[str, Any] = {
            "data-live": self.name,
            "data-watched": json.dumps(names),
            "data-token": token,
        }
        return html.Div(
            [
                *children,
                html.Div(className="live-failure", role="alert"),
                dcc.Store(id=self.request, data=request),
                dcc.Store(id=self.reply),
            ],
            className="live",
            **marks,
        )

    def callback(self, *dependencies: Output | Input | State) -> Callable[[Callable], Callable]:
        """Like Dash's `callback`; the function gets a `View`, then any other inputs and states."""
        outputs = [item for item in dependencies if isinstance(item, Output)]
        others = [item for item in dependencies if not isinstance(item, Output)]

        def register(draw: Callable) -> Callable:
            @callback(Output(self.reply, "data"), *outputs, Input(self.request, "data"), *others)
            def answer(request: Any, *values: Any) -> Any:
                if not isinstance(request, dict):
                    raise PreventUpdate
                view = self._view(request)
                results, failure = [no_update] * len(outputs), None
                try:
                    drawn = draw(view, *values)
                    results = [drawn] if len(outputs) == 1 else list(drawn or ())
                except PreventUpdate:
                    pass
                except Exception as error:
                    failure = explain(error)
                report_problems(view)
                reply = {"address": view.address, "failure": failure, "token": request.get("token")}
                return [reply, *results] if outputs else reply

            clientside_callback(
                f"reply => {{ if (reply) explorer.live.answered('{self.name}', reply); }}",
                Input(self.reply, "data"),
            )
            return draw

        return register

    def _view(self, request: dict[str, Any]) -> View:
        changed = request.get("changed")
        alone = list(ctx.triggered_prop_ids.values()) == [self.request]
        names = [str(name) for name in changed] if alone and isinstance(changed, list) else None
        return View(request.get("address"), names)

    def _names(self) -> list[str]:
        settings = named(self.watched)
        for setting in settings:
            settings.extend(other for other in setting.leaders() if other not in settings)
        return [setting.name for setting in settings]
