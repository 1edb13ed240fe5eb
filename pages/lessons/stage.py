"""A lesson's live side: its panels, their exports, its controls and its job."""

from collections.abc import Callable
from typing import Any

from dash import html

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
            view, panel.plot.panel(tools=exhibit.played and play_button(exhibit.played))
        )
        for panel in exhibit.panels
    ]
    controls = [*(control(setting, view) for setting in exhibit.controls), JOB.strip()]
    # Export waits for this job, whose strip is not beside the plots.
    marks: dict[str, Any] = {"data-jobs": JOB.name}
    return html.Div(
        [
            html.Div(plots, className=f"lesson-plots of-{len(plots)}", **marks),
            html.Div(controls, className="panel lesson-controls"),
        ],
        className="stage",
    )


def _connect(panel: Panel) -> Live:
    live = Live(panel.plot.name, LESSON, "lessons")

    @live.callback(panel.plot.figure, panel.plot.caption, JOB.tick)
    def draw(view: View, _tick: object) -> tuple[Any, Any]:
        return panel.draw(shown(view))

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
