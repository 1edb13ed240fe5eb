"""The ELBO across k and the latent dimension, and the comparison with other methods."""

from typing import Any

import pandas as pd
from dash import Output, callback, html

from manifold_core.backend.embeddings.embedding_shapes import true_view
from manifold_core.backend.embeddings.embedding_studies import (
    MethodResult,
    SweepResult,
    comparison,
    finished_part,
    sweep,
    with_labels,
)

from ..common.address import change_settings, link, notify
from ..common.jobs import Job
from ..common.layout import side_by_side
from ..common.live import Live
from ..common.plot import Plot
from ..common.settings import View
from ..figures.embedding_studies import comparison_figure, sweep_figure
from ..figures.labelling import labelled
from ..figures.theme import Figure, message_figure
from ..shared.data import COLOUR, colour_values, current_data, data_spec
from .settings import ADDED, LATENT, NEIGHBOURS, PART, REMOVED, recipe

BY_NEIGHBOURS = Plot("embedding-by-neighbours", "ELBO against k, on unpruned graphs")
BY_DIMENSION = Plot("embedding-by-dimension", "ELBO against the latent dimension")
GRID = Plot("embedding-methods", "The same rows by each method")
SCORES = "embedding-scores"

SWEEP = Job(
    "embedding-sweep", lambda view: sweep.call(data_spec(view), recipe(view)), label="Refitting"
)
COMPARISON = Job(
    "embedding-comparison",
    lambda view: comparison.call(data_spec(view), recipe(view)),
    label="Running each method",
)
LIVE_SWEEP = Live("embedding-sweep", "data", "embedding", "edges")
LIVE_GRID = Live("embedding-methods", "data", "embedding", "edges", "colour")

_ON_NEIGHBOURS = (
    "The ELBO cannot choose k: the graph is built from the data, and fewer edges nearly always "
    "score higher. Its gain over the null model, the same graph with no manifold, corrects for "
    "that on a clean surface, where it peaks just before short circuits appear. On noisy data and "
    "on images it may keep rising while the embedding gets worse."
)
_ON_DIMENSION = (
    "On clean synthetic surfaces the ELBO peaks at the true dimension, at times by only a few "
    "nats. On images it keeps rising, and on noisy tables it is often flat, so it does not count "
    "their dimensions. The graph is the same throughout, so both curves have the same shape."
)


def sweep_stage(view: View) -> list[Any]:
    plots = side_by_side(BY_NEIGHBOURS.panel(caption=_ON_NEIGHBOURS), BY_DIMENSION.panel())
    advice = "Nothing is chosen for you. Click a point to see the embedding with that value."
    region = LIVE_SWEEP.region(view, html.Div(plots, className="embedding-sweeps"))
    return [SWEEP.strip(), region, html.P(advice, className="muted")]


def comparison_stage(view: View) -> list[Any]:
    scores = html.Section(id=SCORES, className="panel embedding-scores", tabIndex=0)
    return [COMPARISON.strip(), LIVE_GRID.region(view, GRID.panel(), scores)]


def trials(view: View) -> list[SweepResult]:
    return SWEEP.result(view) or finished_part(SWEEP.partial(view))


def entries(view: View) -> list[MethodResult]:
    """The methods that have finished, with 1-NN errors for `scored_labels`."""
    done = COMPARISON.result(view) or finished_part(COMPARISON.partial(view))
    labels = scored_labels(view)
    return done if labels is None else with_labels(done, labels)


def scored_labels(view: View) -> pd.Series | None:
    """The column that colours the points if it holds classes, or else the first that does."""
    data = current_data(view)
    is_label = view[COLOUR] in data.table.names("label")
    return data.column(view[COLOUR]) if is_label else data.labels


def label_name(view: View) -> str:
    labels = scored_labels(view)
    return "" if labels is None else str(labels.name)


def edits_note(view: View, subject: str) -> list[Any]:
    """Edits are made in another view, and would otherwise change these results unseen."""
    if not (view[ADDED] or view[REMOVED]):
        return []
    warning = html.Span(f"{subject} uses your edited graph. ", className="warning-text")
    return [warning, link("Undo the edits.", changes={ADDED: None, REMOVED: None}), " "]


@LIVE_SWEEP.callback(BY_NEIGHBOURS.figure, BY_DIMENSION.figure, BY_DIMENSION.caption, SWEEP.tick)
def draw_sweeps(view: View, _tick: object) -> list[Any]:
    done, asked = trials(view), recipe(view)

    def curve(varied: str, title: str) -> Figure:
        if chosen := [trial for trial in done if trial.varied == varied]:
            return sweep_figure(chosen, title, getattr(asked, varied))
        return message_figure("The curve fills in as each fit ends.")

    return [
        curve("n_neighbors", "Neighbours k"),
        curve("n_components", "Latent dimensions"),
        [*edits_note(view, "This plot"), _ON_DIMENSION],
    ]


@callback(BY_NEIGHBOURS.clicked, prevent_initial_call=True)
def choose_neighbours(click: Any) -> None:
    if click and click.get("points"):
        change_settings({NEIGHBOURS: click["points"][0]["x"], PART: None})


@callback(BY_DIMENSION.clicked, prevent_initial_call=True)
def choose_dimension(click: Any) -> None:
    if not (click and click.get("points")):
        return
    # The sweep goes one further than can be drawn, so that a peak at three shows as a peak.
    if (dimension := click["points"][0]["x"]) in (1, 2, 3):
        change_settings({LATENT: dimension, PART: None})
    else:
        notify("An embedding of more than three dimensions cannot be drawn.")


@LIVE_GRID.callback(GRID.figure, GRID.caption, Output(SCORES, "children"), COMPARISON.tick)
def draw_comparison(view: View, _tick: object) -> list[Any]:
    done, data, spec = entries(view), current_data(view), data_spec(view)
    if not done:
        return [message_figure("The methods appear here one by one."), "", ""]
    label = label_name(view)
    figure = comparison_figure(
        done,
        colour_values(view),
        true_view(spec),
        label=label,
        images=data.image_shape is not None,
        revision=f"{spec.content_digest} {recipe(view)}",
    )
    n_fitted, n_rows = len(done[0].rows), len(data.points)
    share = f" of the {n_rows:,}" if n_fitted < n_rows else ""
    caption = [f"All embed the same {n_fitted:,}{share} rows."]
    if data.true_coordinates is not None and data.true_coordinates.shape[1] == int(view[LATENT]):
        caption.append("Each is turned to match the true coordinates.")
    if view[LATENT] == "3":
        caption.append("Two of the three dimensions are drawn; the scores use all.")
    caption.append(
        "LL-LVM picks its graph and initialisation by trustworthiness, which favours it there."
    )
    notes = [*edits_note(view, "Only LL-LVM"), " ".join(caption)]
    return [labelled(figure, data), notes, _score_table(done, label)]


def _score_table(done: list[MethodResult], label: str) -> list[Any]:
    rows = []
    for title, field, form, better in (
        ("Trustworthiness (1 is best)", "trustworthiness", "{:.3f}", max),
        (f"1-NN error for {label}", "neighbor_error", "{:.1%}", min),
        ("R² to the true coordinates", "r_squared", "{:.3f}", max),
    ):
        values = [getattr(entry.scores, field, None) for entry in done]
        if known := [value for value in values if value is not None]:
            texts = ["–" if value is None else form.format(value) for value in values]
            best = form.format(better(known))
            rows.append((title, [html.Strong(text) if text == best else text for text in texts]))
    rows.append(("Seconds", [f"{entry.attempt.seconds:.2f}" for entry in done]))
    head = html.Tr([html.Th("Score"), *(html.Th(entry.attempt.method) for entry in done)])
    body = [html.Tr([html.Th(title, scope="row"), *map(html.Td, cells)]) for title, cells in rows]
    failures = [
        html.P(f"{entry.attempt.method} failed: {entry.attempt.failure}", className="muted")
        for entry in done
        if entry.attempt.failure
    ]
    return [html.Table([html.Thead(head), html.Tbody(body)], className="table"), *failures]
