"""What surrounds every page: navigation, Copy link, the theme switch and notices."""

from contextlib import suppress
from typing import Any

from dash import Input, Output, callback, dcc, html, strip_relative_path
from dash.exceptions import PreventUpdate, UnsupportedRelativePath

from ..shared.data import data_title
from . import address
from .live import Live
from .registry import PAGES, pages_in_order
from .settings import View

DOCUMENT = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="LOGO">{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""

CURRENT_DATA = Live("current-data", "data")


def layout() -> html.Div:
    pages = pages_in_order()
    polite: dict[str, Any] = {"aria-live": "polite"}
    bar = [
        address.link([html.Span(className="logo"), "Manifold Explorer"], "/", className="brand"),
        html.Nav([address.link(page.title, page.path) for page in pages]),
        CURRENT_DATA.region(
            None, address.link("Data", "/", id="data-title", title="Change the data")
        ),
        html.Button("Copy link", id="copy-link", className="button"),
        html.Button(id="switch-theme", className="button", title="Switch between light and dark"),
    ]
    return html.Div(
        [
            html.Header(bar, className="bar"),
            html.Main(id="page"),
            html.Div(id="notices", role="status", **polite),
            dcc.Store(id="stale-controls"),
            dcc.Store(id="fresh-controls"),
            *address.stores(),
        ],
        className="shell",
    )


@callback(Output("page", "children"), Input("route", "data"), prevent_initial_call=True)
def show_page(route: Any) -> Any:
    if not isinstance(route, dict):
        raise PreventUpdate
    try:
        page = PAGES.get(f"/{strip_relative_path(str(route.get('path')))}")
    except UnsupportedRelativePath:
        page = None
    if page is None:
        return _dead_end("There is no page at this address", "Choose one from the bar above.")
    view = View(route.get("address"))
    try:
        content = page.layout(view)
    except Exception as error:
        return _dead_end("This view cannot be shown", address.explain(error))
    # Data that cannot be prepared gives σ no limits, but the page that mends it must still open.
    with suppress(ValueError):
        view.check_all()
    address.report_problems(view)
    # A new key makes React start afresh, so nothing of the last page's state is carried over.
    return html.Div(content, key=str(route.get("visit")), className="page")


@CURRENT_DATA.callback(Output("data-title", "children"))
def show_data_title(view: View) -> str:
    return data_title(view)


def _dead_end(title: str, reason: str) -> html.Div:
    choose = address.link("Choose the data", "/", className="button primary")
    restart = address.link("Start again", "/", fresh=True, className="button")
    actions = html.Div([choose, restart], className="row")
    return html.Div([html.H1(title), html.P(reason), actions], className="dead-end")
