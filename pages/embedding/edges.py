"""Showing and editing the neighbour graph: the short-circuit experiment."""

from typing import Any

import numpy as np
from dash import html

from manifold_core.arrays import Integers
from manifold_core.backend.embeddings.embedding import Embedding, Pair
from manifold_core.lllvm import RankedEdges

from ..common.address import Changes, link
from ..common.settings import View
from ..figures.embedding import Edges
from .settings import ADDED, PART, REMOVED, finished_fit

MAX_SUSPECTS = 8


def by_kind(view: View, graph: RankedEdges, result: Embedding | None) -> Edges:
    added, removed = (result.added, result.removed) if result else (view[ADDED], view[REMOVED])
    edges = {"Edges": graph.edges, "Added": np.array(added), "Removed": np.array(removed)}
    if result is None or view[PART] == "edges":
        edges["Most suspicious"] = graph.edges[:MAX_SUSPECTS]
    if result is not None:
        edges |= {"Pruned": result.pruned_edges, "Joining": result.model.joining_edges_}
    return edges


def editor(view: View, result: Embedding | None) -> list[Any]:
    """Buttons for the edges most worth trying, and how to read the ELBO."""
    buttons = []
    if result is not None and result.short_circuit:
        harm = _toggled(view, result, result.short_circuit)
        buttons.append(link("Add a short circuit", changes=harm, className="button primary"))
    if view[ADDED] or view[REMOVED]:
        buttons.append(link("Undo all", changes={ADDED: None, REMOVED: None}, className="button"))
    parts = [html.Div(buttons, className="row")]
    if result is None:
        return [*parts, html.P("Each edit is refitted at once.", className="muted")]

    def choices(title: str, edges: Integers) -> html.Div:
        links = [
            link(ADDED.format((pair,)), changes=_toggled(view, result, pair), className="edge")
            for pair in map(tuple, edges[:MAX_SUSPECTS].tolist())
        ]
        return html.Div([html.Span(title), *links], className="row", hidden=not links)

    return [
        *parts,
        *_redundant(view, result),
        html.P(_advice(result), className="muted"),
        choices("Remove a suspect:", result.model.edges_),
        choices("Restore a pruned edge:", result.pruned_edges),
    ]


def _redundant(view: View, result: Embedding) -> list[html.P]:
    notes = []
    for setting, applied, words in (
        (ADDED, result.added, "Already in the graph, so adding changes nothing"),
        (REMOVED, result.removed, "Not in the graph, so removing changes nothing"),
    ):
        if pairs := tuple(pair for pair in view[setting] if pair not in applied):
            notes.append(html.P(f"{words}: {setting.format(pairs)}.", className="doubt"))
    return notes


def _advice(result: Embedding) -> str:
    unedited = result.edits.full_runs[0] if result.edits else result.model
    if unedited.gain_ <= 0:
        return "The ELBO is below the null model's, so it may not notice a short circuit."
    if not (result.edits.before if result.edits else result.model).converged_:
        return (
            "The fit that is drawn did not run to convergence, so an edit is judged by running "
            "both graphs to the end. On such data the local optimum can matter more than an edge."
        )
    return (
        "On a clean surface a short circuit lowers the ELBO by tens of nats or more, and a "
        "harmless edge by a few. Removing edges tends to raise it in any case."
    )


def _toggled(view: View, result: Embedding, pair: Pair) -> Changes:
    """The edits that add this edge to the graph, or remove it if the graph has it."""
    edits = {setting: set(view[setting]) - {pair} for setting in (ADDED, REMOVED)}
    # Where an edit made the graph as it is, dropping that edit is enough.
    if pair not in (*result.added, *result.removed):
        is_present = bool((result.model.edges_ == pair).all(axis=1).any())
        edits[REMOVED if is_present else ADDED].add(pair)
    return {setting: tuple(sorted(pairs)) or None for setting, pairs in edits.items()}


def toggled(view: View, first: int, second: int) -> Changes:
    """The edits after two points were clicked."""
    (pair,) = ADDED.parse(ADDED.format(((first, second),)), view)
    return _toggled(view, finished_fit(view), pair)
