"""The Analysis page's text, tables and links."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from dash import get_relative_path, html

from manifold_core.analysis import Analysis
from manifold_core.backend.storage import saved_analyses, uploads

from ..common.address import link
from ..common.layout import diagnostics, folded
from ..common.settings import View
from ..common.visitor import visitor
from ..density.settings import SHOW
from ..figures import analysis_tables as tables
from ..figures.analysis import NewRows
from ..shared.data import DATASET, DIMENSIONS
from .settings import NEW_ROWS, adopted

_PROSE_LENGTH = 30


def text_table(table: tables.TextTable) -> html.Div:
    head = html.Thead(html.Tr([_heading(text) for text in table.header]))
    body = html.Tbody([html.Tr([_cell(text) for text in row]) for row in table.rows])
    about: dict[str, Any] = {"aria-label": table.title}
    cells = html.Table([head, body] if table.header else body, className="table")
    scrolling = html.Div(cells, className="scrolling", role="group", tabIndex=0, **about)
    note = html.P(table.note, className="help")
    return html.Div([html.H2(table.title), scrolling if table.rows else None, note])


def findings(view: View, analysis: Analysis) -> list[Any]:
    topics: dict[str, list[Any]] = {topic: [text] for topic, text in analysis.summary.items()}
    if analysis.fit.selection is None:
        topics["Density"] = [html.Span("Not compared yet.", className="muted")]
    if not analysis.choices.dimensions_chosen and DIMENSIONS.name in view.address:
        topics["Dimensions"] += [" ", link("Choose for me.", changes={DIMENSIONS: None})]
    terms = [part for topic, text in topics.items() for part in (html.Dt(topic), html.Dd(text))]
    return [html.H2("What was found"), html.Dl(terms), _handed_on(view, analysis)]


def new_rows(view: View, analysis: Analysis, new: NewRows | None) -> list[Any]:
    if not view[NEW_ROWS]:
        return []
    remove = link("Remove the new rows", changes={NEW_ROWS: None}, className="button")
    if new is None:
        return [html.Div(remove, className="row")]
    download = _download("Download their scores (CSV)", "scored", view)
    table = text_table(tables.new_rows_table(analysis, *new))
    return [table, html.Div([download, remove], className="row")]


def details(analysis: Analysis) -> list[Any]:
    notes = html.Ul([html.Li(note) for note in analysis.choices.notes])
    return [
        folded("What was assumed", notes, kind="diagnostics") if analysis.choices.notes else None,
        diagnostics(*map(text_table, tables.diagnostic_tables(analysis))),
    ]


def downloads(view: View, is_finished: bool) -> Sequence[Any]:
    names = {"report": "Report", "rows": "Rows", "file": "Analysis"}
    if not is_finished:
        return [html.Button(text, disabled=True, className="button") for text in names.values()]
    return [_download(text, route, view) for route, text in names.items()]


def saved_list(view: View) -> list[html.Li]:
    lines = []
    for upload in saved_analyses.owned_by(visitor()):
        current: dict[str, Any] = {
            "aria-current": str(upload.id == uploads.upload_id(view[DATASET])).lower()
        }
        marks: dict[str, Any] = {
            "aria-label": f"Delete {upload.title}",
            "data-key": upload.key,
            "data-title": upload.title,
        }
        opening = link(upload.title, "/analysis", {DATASET: upload.key}, fresh=True, **current)
        delete = html.Button("Delete", value="delete-analysis", className="button", **marks)
        lines.append(html.Li([opening, delete]))
    return lines


def _heading(text: str) -> html.Th:
    """A name such as body_mass_g may break after an underscore."""
    first, *rest = text.split("_")
    return html.Th([first, *(part for word in rest for part in ("_", html.Wbr(), word))])


def _cell(text: str) -> html.Td:
    return html.Td(text, className="prose" if len(text) > _PROSE_LENGTH else None)


def _download(text: str, route: str, view: View) -> html.A:
    address = f"{get_relative_path(f'/analysis/{route}')}?{urlencode(view.address)}"
    return html.A(text, href=address, download="", className="button")


def _handed_on(view: View, analysis: Analysis) -> html.P | None:
    if analysis.fit.selection is None:
        return None
    changes = adopted(view, analysis)
    if any(view.address.get(each.name) != each.format(value) for each, value in changes.items()):
        use = link("Use these choices there.", changes=changes)
        return html.P(["The other pages have other settings. ", use], className="help")
    gaussians_won = analysis.fit.selection.candidates[0].name == "gaussian_mixture"
    density = link("Density", "/density", {SHOW: "gaussian_mixture"} if gaussians_won else None)
    pages: list[Any] = [
        link("Geodesics", "/geodesics"),
        ", ",
        link("Likelihood", "/likelihood"),
        " and ",
    ]
    return html.P([*pages, density, " now open on these choices."], className="help")
