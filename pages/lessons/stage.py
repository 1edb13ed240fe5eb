"""A lesson's live side: its panels, their exports, its controls and its job."""

from collections.abc import Callable
from typing import Any

from dash import Output, State, dcc, html, no_update
from plotly.io.json import to_json_plotly

from manifold_core.backend.digests import digest

from ..common.controls import control, play_button
from ..common.export import offer
from ..common.export.offers import offered
from ..common.live import Live
from ..common.settings import View
from .catalogue import ITEMS, JOB, LESSON, shown
from .lesson import Exhibit, Panel


def stage(exhibit: Exhibit, view: View) -> html.Div:
    plots = [
        _LIVES[panel].region(
            view,
            panel.plot.panel(tools=exhibit.played and play_button(exhibit.played)),
            dcc.Store(id=_drawn(panel)),
        )
        for panel in exhibit.panels
    ]
    controls = [*(control(setting, view) for setting in exhibit.controls), JOB.strip()]
    return html.Div(
        [
            html.Div(plots, className=f"lesson-plots of-{len(plots)}"),
            html.Div(controls, className="panel lesson-controls"),
        ],
        className="stage",
    )


def _drawn(panel: Panel) -> str:
    return f"{panel.plot.name}-drawn"


def _connect(panel: Panel) -> Live:
    live, store = Live(panel.plot.name, LESSON, "lessons"), _drawn(panel)

    @live.callback(
        panel.plot.figure, panel.plot.caption, Output(store, "data"), JOB.tick, State(store, "data")
    )
    def draw(view: View, _tick: object, drawn: object) -> tuple[Any, Any, str]:
        figure, caption = panel.draw(shown(view))
        # A job ticks for every panel, and painting the same 3-D scene again would stall the rest.
        mark = digest(to_json_plotly(figure))
        return no_update if mark == drawn else figure, caption, mark

    page = offered(panel.like.name)
    offer(
        panel.plot.name,
        tables={title: _of_lesson(table) for title, table in page.tables.items()},
        script=page.script and _of_lesson(page.script),
        sweep=page.sweep and _of_lesson(page.sweep),
    )
    return live


def _of_lesson(export: Callable[..., Any]) -> Callable[..., Any]:
    return lambda view, *others: export(shown(view), *others)


_PANELS = dict.fromkeys(panel for item in ITEMS.values() for panel in item.exhibit.panels)
_LIVES = {panel: _connect(panel) for panel in _PANELS}
