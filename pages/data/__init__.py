"""The Data page: which points am I studying?"""

from contextlib import suppress
from typing import Any
from uuid import uuid4

import pandas as pd
from dash import Dash, Output, html

from manifold_core.backend.datasets import dimension_suggestion
from manifold_core.backend.storage import uploads
from manifold_core.data import Prepared
from manifold_core.data.dimensions import MAX_ROWS
from manifold_core.data.drawing import is_drawing
from manifold_core.data.examples import SHAPES

from ..common.address import link
from ..common.controls import control
from ..common.export import coordinates_table, offer, rows_table
from ..common.layout import workspace
from ..common.live import Live
from ..common.plot import Plot
from ..common.registry import register_page
from ..common.settings import View
from ..common.visitor import visitor
from ..figures.points import sample_note
from ..figures.scatter import scatter_figure
from ..figures.theme import Figure
from ..shared.data import (
    COLOUR,
    COLUMNS,
    DATASET,
    DIMENSIONS,
    NOISE,
    SEED,
    SIZE,
    TRIM,
    WHOLE_TABLE,
    colour_values,
    current_data,
    data_script,
    data_spec,
    data_title,
    source_table,
)
from ..shared.upload import transfer_area
from . import preview
from .actions import routes
from .form import form
from .gallery import gallery
from .sources import dialogs, limits_note, sources

PLOT = Plot("data-plot", "Data")
PICTURE = Live("data-picture", "data", "colour")
# Apart from the picture, so that choices which give no points can still be changed back.
CHOICES = Live("data-choices", "data", preview.REVIEW, preview.FIRST_COLUMN)
# Apart from both, so that neither waits for the search for neighbours.
ADVICE = Live("data-advice", "data")


def install_routes(app: Dash) -> None:
    app.server.register_blueprint(routes, url_prefix=f"{app.config.routes_pathname_prefix}data")


@register_page("/", "Data", order=10)
def layout(view: View) -> html.Div:
    numeric = sum(column.numeric for column in source_table(view).columns)
    choices: list[Any] = [html.Div(id="data-form", className="stack")]
    if numeric > 2:
        advice = ADVICE.region(view, html.P(id="data-advice-text", className="help"))
        choices.append(html.Div([control(DIMENSIONS, view), advice]))
    advanced = [control(COLUMNS, view), control(TRIM, view), limits_note()]
    main = choices
    if view[DATASET] in SHAPES:
        main, advanced = [control(s, view) for s in (SIZE, NOISE, SEED)], choices + advanced
    onward = [
        link(f"{page} →", f"/{page.lower()}", {preview.REVIEW: None}, className="button")
        for page in ("Analysis", "Geodesics")
    ]
    tools = html.Div([_edit_button(view), *onward], className="row")
    column = [
        PICTURE.region(view, Plot(PLOT.name, data_title(view)).panel(tools=tools)),
        CHOICES.region(view, preview.panel(view)),
    ]
    notes = html.Section(id="data-notes", className="panel")
    aside = html.Div([notes, gallery(view)], className="data-column")
    stage = html.Div(
        [html.Div(column, className="data-column"), aside, *dialogs()],
        className="data-stage",
    )
    controls = [sources(), *main, control(COLOUR, view)]
    return workspace("Data", "Which points am I studying?", controls, stage, advanced)


@PICTURE.callback(PLOT.figure, PLOT.caption)
def draw(view: View) -> tuple[Figure, list[Any]]:
    data = current_data(view)
    drawn = scatter_figure(data, colour_values(view), data_spec(view).content_digest)
    return drawn, _caption(data)


@CHOICES.callback(
    Output("data-form", "children"),
    Output("data-cells", "children"),
    Output("data-notes", "children"),
)
def show_choices(view: View) -> tuple[html.Div, html.Div, list[Any]]:
    data = None
    with suppress(ValueError):
        data = current_data(view)
    # New keys discard the old elements, which the browser has changed behind React's back.
    return (
        html.Div(form(view, data), className="stack", key=uuid4().hex),
        html.Div(preview.cells(view, data), key=uuid4().hex),
        _notes(view, data),
    )


@ADVICE.callback(Output("data-advice-text", "children"))
def advise(view: View) -> list[Any]:
    try:
        data = current_data(view)
    except ValueError:
        return []
    if len(data.columns) == 2:
        return []
    found = dimension_suggestion(data_spec(view))
    sample = f" (among {found.n_rows:,} sampled rows)" * (len(data.points) > MAX_ROWS)
    loss = (
        f"A 2-D picture loses {found.neighbors_lost_2d:.0%} of each point’s {found.n_neighbors} "
        f"nearest neighbours{sample}. "
    )
    adopt = link(f"Use {found.n_dimensions} dimensions", None, {DIMENSIONS: found.n_dimensions})
    return [
        loss,
        found.explanation,
        " ",
        None if found.n_dimensions == data.n_dimensions else adopt,
    ]


def _edit_button(view: View) -> html.Div | None:
    key = view[DATASET]
    is_stored_drawing = uploads.upload_id(key) and is_drawing(source_table(view))
    if not is_stored_drawing or uploads.find(key)[0].owner != visitor():
        return None
    marks: dict[str, Any] = {"data-key": key}
    return transfer_area(html.Button("Edit drawing", value="edit", className="button", **marks))


def _caption(data: Prepared) -> list[Any]:
    facts, count = data.table.facts, len(data.points)
    rows = len(data.table.frame)
    sentences = [
        f"{count:,} points in {data.n_dimensions} dimensions.",
        f"{rows - count:,} of the {rows:,} rows are left out." * (count < rows),
        "The first three are drawn." * (data.n_dimensions > 3),
        sample_note(count),
        facts.description,
        "Hover over a point to see its image." * (data.image_shape is not None),
        f"Data: {facts.credit}." * bool(facts.credit),
    ]
    warning = None
    if data.far_rows and not data.trim:
        warning = html.P(
            [
                html.Span("Far outliers squeeze this picture. ", className="warning-text"),
                link("Leave them out", None, {TRIM: True}),
            ]
        )
    return [html.P(" ".join(filter(None, sentences))), warning]


def _notes(view: View, data: Prepared | None) -> list[Any]:
    notes = data.notes if data and not view[preview.REVIEW] else preview.previewed_table(view).notes
    if not notes:
        return []
    title = "How the refused file was read" if view[preview.REVIEW] else "What was assumed"
    return [html.H2(title), html.Ul([html.Li(note) for note in notes], tabIndex=0)]


def _points_table(view: View) -> pd.DataFrame:
    data = current_data(view)
    others = [name for name in data.metadata.columns if name != data.row_ids.name]
    return rows_table(data, coordinates_table(data, data.points), columns=others)


offer(
    PLOT.name,
    tables={"Prepared points": _points_table, WHOLE_TABLE: lambda view: source_table(view).frame},
    script=lambda view: data_script(view) + "print(X)\n",
)
