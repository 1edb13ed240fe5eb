"""One export menu for every plot.

The browser lays a copy of the live plot out at the chosen size (assets/export/), and the
server turns that into a file. A page adds its tables and its script with `offer`.
"""

from collections.abc import Callable
from typing import Any

from dash import Dash, html

from .offers import offer
from .routes import make_blueprint
from .rows import beside_source, coordinates_table, rows_table
from .scripts import comment, python

__all__ = [
    "beside_source",
    "comment",
    "coordinates_table",
    "export_button",
    "install",
    "offer",
    "python",
    "rows_table",
]


def export_button(graph_id: str, class_name: str = "button") -> html.Button:
    """Return the button that opens the menu for the graph with this id."""
    attributes: dict[str, Any] = {"data-export": graph_id, "aria-haspopup": "dialog"}
    return html.Button("Export", type="button", className=class_name, **attributes)


def install(app: Dash, read_state: Callable[[str], Any]) -> None:
    """Serve exports. `read_state` turns the query of a page's address into its state."""
    prefix = f"{app.config.routes_pathname_prefix}export"
    app.server.register_blueprint(make_blueprint(read_state), url_prefix=prefix)
