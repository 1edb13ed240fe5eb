"""The panel that every plot sits in; assets/common/plots.js draws in it."""

from dataclasses import dataclass
from typing import Any

from dash import Input, Output, dcc, html
from plotly.io.json import to_json_plotly

from ..figures.theme import Figure, message_figure
from .export import export_button


@dataclass(frozen=True)
class Plot:
    """A titled plot with a caption and an export menu. `name` is the id of the plot's holder.

    `figure` and `caption` are outputs for a `Live` callback. A caption is built without React,
    so it holds only text and `html` components.
    """

    name: str
    title: str

    @property
    def figure(self) -> Output:
        return Output(self.name, "figure")

    @property
    def caption(self) -> Output:
        return Output(f"{self.name}-caption", "caption")

    @property
    def clicked(self) -> Input:
        """`{"points": [{"x": …, "y": …}]}` after a click that was not half of a double click."""
        return Input(f"{self.name}-clicked", "data")

    def panel(
        self, figure: Figure | None = None, caption: Any = None, *, tools: Any = None
    ) -> html.Section:
        """The panel. `tools` joins the toolbar.

        A `caption` given here is fixed: give none if a callback writes it.
        """
        first: dict[str, Any] = {
            "data-figure": to_json_plotly(figure or message_figure("Drawing…"))
        }
        graph = html.Div(id=self.name, className="graph", **first)
        toolbar = html.Div([tools, export_button(self.name, "button")], className="toolbar")
        return html.Section(
            [
                html.Div([html.H2(self.title), toolbar], className="panel-head"),
                html.Div(graph, className="panel-body"),
                html.Div(caption, id=f"{self.name}-caption", className="caption"),
                dcc.Store(id=str(self.clicked.component_id)),
            ],
            className="panel plot",
        )
