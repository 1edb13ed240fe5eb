"""What is in this table: its clusters and outliers, the scores of new rows, and what to hand on."""

from typing import Any

from dash import Dash, Input, Output, callback, clientside_callback, dcc, html

from ..common.address import change_settings
from ..common.controls import control
from ..common.export import offer
from ..common.layout import side_by_side, workspace
from ..common.live import Live
from ..common.plot import Plot
from ..common.registry import register_page
from ..common.settings import View
from ..density.settings import ALL_COLUMNS, N_CLUSTERS
from ..figures import analysis as figures
from ..figures import analysis_tables as tables
from ..figures.theme import message_figure
from ..shared.data import DATASET, data_title
from ..shared.upload import Uploader, file_button, transfer_area
from . import actions, exports, panels
from .settings import CLUSTERS, JOB, LABEL, MODEL, NEW_ROWS, RATE, SCORING, adopted, so_far

PLOTS = (
    Plot("analysis-rows-plot", "Clusters and outliers"),
    Plot("analysis-profiles-plot", "Cluster profiles"),
    Plot("analysis-scores-plot", "Outlier scores"),
)
TEXTS = ("findings", "new", "clusters", "outliers", "details", "downloads")
LIVE = Live("analysis", "data", "analysis", N_CLUSTERS, ALL_COLUMNS, *MODEL)
SAVED = Live("saved-analyses", DATASET)
UPLOAD = Uploader("scored-rows", "Score new rows…")

for _plot in PLOTS:
    offer(_plot.name, tables=exports.TABLES, script=exports.script)


def install_routes(app: Dash) -> None:
    prefix = f"{app.config.routes_pathname_prefix}analysis"
    app.server.register_blueprint(actions.routes, url_prefix=prefix)


@register_page("/analysis", "Analysis", order=15)
def layout(view: View) -> html.Div:
    def text(name: str) -> html.Section:
        return html.Section(id=f"analysis-{name}", className="panel analysis-text")

    has_choice = len(view.given(LABEL.options)) > 1
    controls = [
        control(CLUSTERS, view),
        control(RATE, view),
        control(LABEL, view) if has_choice else None,
        _group("New rows", UPLOAD.button(), help="A second file, matched by column name."),
        _group(
            "Download",
            html.Div(id="analysis-downloads", className="row"),
            help="An offline page, a CSV, or a file to open again, which holds the data too.",
        ),
        _saving(view),
    ]
    rows, profiles, scores = (plot.panel() for plot in PLOTS)
    results = [text("new"), text("findings"), side_by_side(rows, profiles), text("clusters")]
    results += [scores, text("outliers"), text("details")]
    stores = [dcc.Store(id="analysis-choices"), dcc.Store(id="analysis-saved")]
    stage = [JOB.strip(), SCORING.strip(), LIVE.region(view, *results), *stores]
    question = "Which clusters and outliers does this table hold?"
    return workspace("Analysis", question, controls, stage)


def _group(title: str, *children: Any, help: str = "") -> html.Div:
    note = html.P(help, className="help") if help else None
    return html.Div([html.H2(title), *children, note], className="analysis-group")


def _saving(view: View) -> html.Div:
    title = data_title(view)
    title = title if title.endswith("analysis") else f"{title} analysis"
    name = dcc.Input(id="analysis-name", type="text", value=title)
    save = html.Button("Save", value="save-analysis", className="button primary")
    return _group(
        "Saved analyses",
        transfer_area(
            html.Div([html.Label(["Name", name]), save], className="analysis-saving"),
            SAVED.region(view, html.Ul(id="analysis-list")),
        ),
        transfer_area(file_button("Open an analysis file…", "analysis/open")),
    )


@LIVE.callback(
    *(plot.figure for plot in PLOTS),
    *(plot.caption for plot in PLOTS),
    *(Output(f"analysis-{name}", "children") for name in TEXTS),
    Output("analysis-choices", "data"),
    JOB.tick,
    SCORING.tick,
)
def draw(view: View, *_ticks: Any) -> list[Any]:
    analysis = so_far(view)
    if analysis is None:
        empty = [message_figure("No result yet.")] * len(PLOTS) + [""] * len(PLOTS)
        return [*empty, *[[]] * (len(TEXTS) - 1), panels.downloads(view, False), {"waiting": True}]
    new, is_finished = SCORING.result(view), analysis.fit.density is not None
    labels = [view[LABEL]] if view[LABEL] in analysis.table.names("label") else []
    choices = {
        "changes": {
            each.name: each.format(value) for each, value in adopted(view, analysis).items()
        },
        "untouched": not any(each.name in view.address for each in MODEL),
    }
    return [
        figures.rows_figure(analysis, new),
        figures.profiles_figure(analysis),
        figures.scores_figure(analysis),
        *tables.captions(analysis),
        panels.findings(view, analysis),
        panels.new_rows(view, analysis, new),
        [panels.text_table(table) for table in tables.cluster_tables(analysis, labels)],
        panels.text_table(tables.outlier_table(analysis)),
        panels.details(analysis),
        panels.downloads(view, is_finished),
        choices if is_finished else {"waiting": True},
    ]


@SAVED.callback(Output("analysis-list", "children"), Input("analysis-saved", "data"))
def list_saved(view: View, _changed: Any) -> list[html.Li]:
    return panels.saved_list(view)


@callback(UPLOAD.done, prevent_initial_call=True)
def score_new_rows(key: object) -> None:
    if isinstance(key, str):
        change_settings({NEW_ROWS: key})


clientside_callback(
    "choices => { if (choices) explorer.analysis.adopt(choices); }",
    Input("analysis-choices", "data"),
)
