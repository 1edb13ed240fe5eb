"""A long computation on a page, and the strip that shows it; jobs.js is its other half.

When the settings come to rest, an ordinary callback makes a plan: the result is there, or waits
for its button, or must be computed. Only the last starts the background callback.
"""

import json
import secrets
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import flask
from dash import (
    Input,
    Output,
    State,
    callback,
    clientside_callback,
    ctx,
    dcc,
    get_relative_path,
    html,
)

from manifold_core.backend.jobs import job_queue
from manifold_core.backend.storage.cache import Call

from .address import ADDRESS, explain
from .jobs_manager import MANAGER
from .live import Signal
from .settings import View

Result = TypeVar("Result")
POLL_MILLISECONDS = 250
STORES = ("rested", "plan", "request", "status", "ended", "tick")


class Job(Generic[Result]):
    """Declared once at import. `work` names the cached call that a view needs, if any.

    The job starts by itself, unless it has a `button` in its strip or a `start` elsewhere.
    Give `tick` to the callback that draws: it fires on each partial result and at the end.
    """

    def __init__(
        self,
        name: str,
        work: Callable[[View], Call[Result] | None],
        *,
        label: str,
        button: str | None = None,
        start: Input | None = None,
    ) -> None:
        self.name = name
        self.work = work
        self.label = label
        self.button = button
        self.automatic = button is None and start is None
        self.tick = Signal(self._id("tick"), "data")
        self._connect([] if start is None else [start])

    def result(self, view: View) -> Result | None:
        """The result for exactly these settings, or None while there is none."""
        call = self.work(view)
        return None if call is None else call.peek()

    def partial(self, view: View) -> Any:
        """The latest partial result for exactly these settings, or None."""
        call = self.work(view)
        return None if call is None else call.partial()

    def so_far(self, view: View) -> Any:
        """The result, or else the latest partial result, or None."""
        # The partial result is deleted once the whole is stored, so it must be read first.
        partial = self.partial(view)
        return self.result(view) or partial

    def strip(self) -> html.Div:
        """One line with the progress, the place in the queue or the failure, and buttons."""
        about: dict[str, Any] = {"aria-label": self.label}
        marks: dict[str, Any] = {
            "data-job": self.name,
            "data-label": self.label,
            "data-leave": get_relative_path("/jobs/leave"),
            "data-phase": "checking",
        }
        return html.Div(
            [
                html.Button(self.button, id=self._id("start"), className="button primary"),
                html.Span(className="job-text", role="status"),
                html.Progress(max="1", **about),
                html.Button("Cancel", id=self._id("cancel"), className="button"),
                html.Button("Try again", id=self._id("retry"), className="button"),
                *(dcc.Store(id=self._id(part)) for part in STORES),
            ],
            id=f"{self.name}-job",
            className="job",
            **marks,
        )

    def _id(self, part: str) -> str:
        return f"{self.name}-job-{part}"

    def _plan(self, view: View, previous: dict, pressed: bool) -> dict:
        call = self.work(view)
        if call is None:
            return {"phase": "idle"}
        if call.peek() is not None:
            # The page has drawn it already, unless it was finished in the meantime.
            return {"phase": "done", "redraw": pressed or job_queue().had_job(call)}
        if previous.get("key") == call.key and not pressed:
            return previous
        if pressed or self.automatic or job_queue().has_job(call):
            return {
                "phase": "waiting",
                "key": call.key,
                "ticket": secrets.token_hex(16),
                "address": view.address,
                "automatic": self.automatic,
            }
        return {"phase": "idle", "startable": self.button is not None}

    def _connect(self, other_starts: list[Input]) -> None:
        rested, plan, request, status, ended, _ = map(self._id, STORES)

        @callback(
            Output(plan, "data"),
            Input(rested, "data"),
            Input(self._id("start"), "n_clicks"),
            Input(self._id("retry"), "n_clicks"),
            *other_starts,
            State(ADDRESS, "data"),
            State(plan, "data"),
        )
        def make_plan(*values: Any) -> dict:
            *_, address, previous = values
            pressed = any(
                cause["value"] and cause["prop_id"] != f"{rested}.data" for cause in ctx.triggered
            )
            try:
                previous = previous if isinstance(previous, dict) else {}
                return self._plan(View(address), previous, pressed)
            except Exception as error:
                return {"phase": "failed", "text": explain(error)}

        # Dash holds back whatever depends on a running callback's output, so nothing does.
        @callback(
            Output(ended, "data"),
            Input(request, "data"),
            background=True,
            manager=MANAGER,
            interval=POLL_MILLISECONDS,
            progress=[Output(status, "data")],
            cancel=[Input(self._id("cancel"), "n_clicks")],
            prevent_initial_call=True,
        )
        def name_work(asked: dict) -> Call[Result] | None:
            return self.work(View(asked["address"]))

        for store, handler in ((plan, "planned"), (status, "reported")):
            clientside_callback(
                f"data => {{ if (data) explorer.jobs.{handler}({json.dumps(self.name)}, data); }}",
                Input(store, "data"),
            )


def install(server: flask.Flask, prefix: str) -> None:
    """Add the route by which a tab says, even as it closes, that it has left a job."""

    @server.post(f"{prefix}jobs/leave")
    def leave() -> tuple[str, int]:
        ticket = flask.request.form.get("ticket", "")
        if flask.request.form.get("nearby") == "true":
            job_queue().give_way(ticket)
        else:
            job_queue().withdraw(ticket)
        return "", 204
