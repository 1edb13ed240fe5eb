"""The Embedding page: LL-LVM on all the chosen columns, and how far to trust it."""

from typing import Any

from dash import Input, State, callback, dcc, html

from manifold_core.backend.embeddings.embedding import as_table
from manifold_core.backend.storage import uploads

from ..common.address import ADDRESS, change_settings, explain, notify
from ..common.controls import control
from ..common.layout import workspace
from ..common.registry import register_page
from ..common.settings import Setting, View
from ..common.visitor import visitor
from ..shared.data import COLOUR, DATASET, current_data, data_spec
from ..shared.upload import Uploader
from . import edges, exports, fitted, paths, studies
from . import settings as chosen

__all__ = ["exports"]

UPLOAD = Uploader("new-rows", "Place new rows…")
ADOPT = "adopt-embedding"
# Where assets/pages/embedding.js puts two points that were clicked in turn.
PICKED = "embedding-picked"


@register_page("/embedding", "Embedding", order=50)
def layout(view: View) -> html.Div:
    part = view[chosen.PART]
    shown: list[Setting[Any]] = [chosen.PART, chosen.LATENT, chosen.NEIGHBOURS]
    advanced: list[Setting[Any]] = [chosen.PRUNE, chosen.EARLY_STOPPING, chosen.ORIGINAL]
    buttons = []
    if part == "fit":
        shown += [COLOUR, chosen.UNCERTAINTY]
        advanced = [chosen.PICTURE, chosen.TANGENTS, *advanced]
        adopt = html.Button("Use as the data set", id=ADOPT, className="button")
        buttons = [html.Div([adopt, UPLOAD.button()], className="embedding-actions")]
    elif part == "edges":
        shown += [chosen.ADDED, chosen.REMOVED]
        advanced = [COLOUR, chosen.PICTURE, *advanced]
    elif part == "path":
        shown += [chosen.START, chosen.END]
        advanced = [COLOUR, chosen.PICTURE, *advanced]
    elif part == "methods":
        shown.append(COLOUR)
    stage = {"path": paths.stage, "bound": studies.sweep_stage, "methods": studies.comparison_stage}
    return workspace(
        "Embedding",
        "What coordinates lie behind these columns? Fitted by the locally linear latent variable "
        "model (LL-LVM).",
        [*(control(setting, view) for setting in shown), *buttons],
        [*stage.get(part, fitted.stage)(view), dcc.Store(id=PICKED)],
        advanced=[control(setting, view) for setting in advanced],
    )


@callback(UPLOAD.done, prevent_initial_call=True)
def show_new_rows(key: object) -> None:
    if key:
        change_settings({chosen.NEW_ROWS: key})


@callback(Input(PICKED, "data"), State(ADDRESS, "data"), prevent_initial_call=True)
def use_picked_points(picked: Any, address: object) -> None:
    if not isinstance(picked, dict):
        return
    view = View(address)
    try:
        use = paths.picked if view[chosen.PART] == "path" else edges.toggled
        change_settings(use(view, *map(int, picked["rows"])))
    except Exception as error:
        notify(explain(error), kind="warning")


@callback(Input(ADOPT, "n_clicks"), State(ADDRESS, "data"), prevent_initial_call=True)
def adopt(clicks: int | None, address: object) -> None:
    """Store the embedding as a data set of the visitor's, and open it."""
    if not clicks:
        return
    view = View(address)
    try:
        table = as_table(data_spec(view), chosen.finished_fit(view).model)
        key = uploads.store_table(table, f"{current_data(view).title}, embedded", visitor())
    except Exception as error:
        notify(explain(error), kind="warning")
    else:
        change_settings({DATASET: key}, path="/geodesics")
