"""Showing and editing the neighbour graph: the short-circuit experiment."""

from typing import Any

import numpy as np
from dash import Input, State, callback, dcc, html

from manifold_core.arrays import Integers
from manifold_core.backend.embedding import Embedding
from manifold_core.lllvm import RankedEdges

from ..common.address import ADDRESS, Changes, change_settings, explain, link, notify
from ..common.settings import View
from ..figures.embedding import Edges
from .settings import ADDED, PART, REMOVED, finished_fit

PICKED = "embedding-picked"
SUSPECTS = 8


def store() -> dcc.Store:
    """Where the browser puts two points that were clicked in turn."""
    return dcc.Store(id=PICKED)


def by_kind(view: View, graph: RankedEdges, result: Embedding | None) -> Edges:
    edges = {
        "Edges": graph.edges,
        "Added": np.array(view[ADDED], dtype=np.int64),
        "Removed": np.array(view[REMOVED], dtype=np.int64),
    }
    if result is None or view[PART] == "edges":
        edges["Most suspicious"] = graph.edges[:SUSPECTS]
    if result is not None:
        edges |= {"Pruned": result.pruned_edges, "Joining": result.model.joining_edges_}
    return edges


def editor(view: View, result: Embedding | None) -> list[Any]:
    """Buttons for the edges most worth trying, and what an edit did to the bound."""
    buttons = []
    if result is not None and result.short_circuit:
        harm = _toggled(view, result.short_circuit, present=False)
        buttons.append(link("Add a short circuit", changes=harm, className="button primary"))
    if view[ADDED] or view[REMOVED]:
        buttons.append(link("Undo all", changes={ADDED: None, REMOVED: None}, className="button"))
    parts = [html.Div(buttons, className="row")]
    if result is None:
        return [*parts, html.P("Each edit is refitted at once.", className="muted")]

    def choices(title: str, edges: Integers, present: bool) -> html.Div:
        links = [
            link(ADDED.format((pair,)), changes=_toggled(view, pair, present), className="edge")
            for pair in map(tuple, edges[:SUSPECTS].tolist())
        ]
        return html.Div([html.Span(title), *links], className="row", hidden=not links)

    return [
        *parts,
        html.P(_reading(result), className="muted"),
        choices("Remove a suspect:", result.model.edges_, present=True),
        choices("Restore a pruned edge:", result.pruned_edges, present=False),
    ]


def _reading(result: Embedding) -> str:
    if (result.compared or [result.model])[0].gain_ <= 0:
        return "The gain is negative, so the bound cannot be relied on to notice a short circuit."
    if result.before is not None and not result.before.converged_:
        return (
            "These bounds come from running both graphs to the end, past the fit that is drawn. "
            "On such data the optimum that a run happens to find can matter more than an edge."
        )
    return (
        "On a clean surface a short circuit lowers the bound by tens of nats or more, and a "
        "harmless edge by a few. Removing edges tends to raise it in any case."
    )


def _toggled(view: View, pair: tuple[int, int], present: bool) -> Changes:
    """The edits with one more, which may just take back an earlier one."""
    undone, done = (ADDED, REMOVED) if present else (REMOVED, ADDED)
    if pair in view[undone]:
        return {undone: tuple(other for other in view[undone] if other != pair) or None}
    return {done: tuple(sorted({*view[done], pair}))}


@callback(Input(PICKED, "data"), State(ADDRESS, "data"), prevent_initial_call=True)
def toggle_edge(picked: object, address: object) -> None:
    if not isinstance(picked, dict):
        return
    view = View(address)
    try:
        (pair,) = ADDED.parse(str(picked.get("edge")), view)
        present = list(pair) in finished_fit(view).model.edges_.tolist()
    except Exception as error:
        notify(explain(error), kind="warning")
    else:
        change_settings(_toggled(view, pair, present))
