"""The panel that every plot sits in."""

from dataclasses import dataclass
from typing import Any

from dash import Output, Patch, dcc, html

from ..figures.theme import Figure, message_figure
from .export import export_button

GRAPH_CONFIG: Any = {
    "showSendToCloud": False,
    "displaylogo": False,
    "showTips": False,
    "doubleClick": "reset",
    "modeBarButtonsToRemove": ["toImage", "autoScale2d"],
}


@dataclass(frozen=True)
class Plot:
    """A titled plot with a caption and an export menu. `name` is the id of its `dcc.Graph`."""

    name: str
    title: str

    @property
    def figure(self) -> Output:
        return Output(self.name, "figure")

    @property
    def caption(self) -> Output:
        return Output(f"{self.name}-caption", "children")

    def panel(
        self,
        figure: Figure | None = None,
        caption: Any = None,
        *,
        tools: Any = None,
        overlay: Any = None,
    ) -> html.Section:
        """The panel. `tools` joins the toolbar and `overlay` lies over the graph."""
        graph = dcc.Graph(
            id=self.name,
            figure=figure or message_figure("Drawing…"),
            config=GRAPH_CONFIG,
            responsive=True,
            className="graph",
        )
        toolbar = html.Div([tools, export_button(self.name, "button")], className="toolbar")
        return html.Section(
            [
                html.Div([html.H2(self.title), toolbar], className="panel-head"),
                html.Div([graph, overlay], className="panel-body"),
                html.Div(caption, id=f"{self.name}-caption", className="caption"),
            ],
            className="panel plot",
        )


def without_points(figure: Figure) -> Patch:
    """An update to all of `figure` but its data points, for a plot that already shows those.

    The plot must have as many traces as `figure`, in the same order.
    """
    patch = Patch()
    for index, trace in enumerate(figure["data"]):
        if "customdata" not in trace:
            patch["data"][index] = trace
    for part in figure["layout"].keys() & {"images", "meta", "annotations", "shapes"}:
        patch["layout"][part] = figure["layout"][part]
    return patch
