"""The data beside its embedding, with the ELBO below; embedding.js links the two plots."""

from contextlib import suppress
from typing import Any

import numpy as np
from dash import Output, html

from manifold_core.arrays import Floats
from manifold_core.backend.embeddings import embedding_shapes as shapes
from manifold_core.backend.embeddings.embedding import Embedding, held_out_rows, place
from manifold_core.lllvm import FitProgress

from ..common.address import link
from ..common.layout import side_by_side, statistic
from ..common.live import Live
from ..common.plot import Plot
from ..common.settings import View
from ..figures.embedding import data_figure, elbo_figure, embedding_figure, images_figure
from ..figures.labelling import labelled
from ..figures.points import sample_note
from ..figures.theme import Figure, message_figure
from ..shared.data import colour_values, current_data, data_spec
from ..shared.fitting import signed
from . import edges
from .account import account
from .settings import CLICKED, FIT, NEW_ROWS, PART, PICTURE, TANGENTS, UNCERTAINTY, first_graph

DATA = Plot("embedding-data", "The data and its graph")
LATENT = Plot("embedding-latent", "Embedding")
BOUND = Plot("embedding-bound", "Evidence lower bound (ELBO)")
IMAGES = Plot("embedding-images", "Reconstructions")
ACCOUNT = "embedding-account"

_MODEL = ("data", "embedding", "edges")
LIVE = Live("embedding", *_MODEL, "colour", PART, PICTURE, TANGENTS, UNCERTAINTY, CLICKED, NEW_ROWS)
LIVE_IMAGES = Live("embedding-images", *_MODEL, CLICKED)


def stage(view: View) -> list[Any]:
    text = html.Section(id=ACCOUNT, className="panel embedding-account", tabIndex=0)
    below: list[Any] = [BOUND.panel(), text]
    with suppress(ValueError):
        if view[PART] == "fit" and current_data(view).image_shape:
            below.insert(1, LIVE_IMAGES.region(view, IMAGES.panel()))
    plots = side_by_side(DATA.panel(), LATENT.panel())
    details = html.Div(below, className="side-by-side embedding-details")
    return [FIT.strip(), LIVE.region(view, plots, details)]


@LIVE.callback(
    DATA.figure,
    DATA.caption,
    LATENT.figure,
    LATENT.caption,
    BOUND.figure,
    BOUND.caption,
    Output(ACCOUNT, "children"),
    FIT.tick,
)
def draw(view: View, _tick: object) -> list[Any]:
    result = FIT.result(view)
    left = _data(view, result)
    text = edges.editor(view, result) if view[PART] == "edges" else account(view, result)
    if result is None:
        progress = FIT.partial(view)
        return [*left, *unfinished_embedding(view, progress), *_unfinished_elbo(progress), text]
    return [*left, *_embedding(view, result), *_elbo(result), text]


@LIVE_IMAGES.callback(IMAGES.figure, FIT.tick)
def draw_images(view: View, _tick: object) -> Figure:
    result, data = FIT.result(view), current_data(view)
    if result is None:
        return message_figure("These follow the fit.")

    def images_at(places: Floats) -> Floats:
        return data.images_from_columns(result.model.inverse_transform(places))

    rows = held_out_rows(data_spec(view))
    clicked = images_at(np.array([view[CLICKED]]))[0] if view[CLICKED] else None
    originals = data.images_from_columns(data.all_columns[rows])
    return images_figure(originals, images_at(result.model.embedding_[rows]), clicked)


def figure_options(view: View) -> dict[str, Any]:
    """The keywords that every figure of the points takes."""
    return {
        "colour": colour_values(view),
        "images": current_data(view).image_shape is not None,
        "revision": data_spec(view).content_digest,
    }


def data_picture(view: View) -> shapes.DataView:
    truth = shapes.true_view(data_spec(view)) if view[PICTURE] == "truth" else None
    return truth or shapes.data_view(data_spec(view), int(view[PICTURE]))


def _labelled(figure: Figure, view: View) -> Figure:
    """Hovering shows a row's id, and while edges are edited the number by which they name it."""
    if view[PART] == "edges":
        for trace in figure["data"]:
            if "customdata" in trace:
                numbers = [f"Point {row + 1}" for row in trace["customdata"]]
                trace |= {"text": numbers, "hovertemplate": "%{text}<extra></extra>"}
    return labelled(figure, current_data(view))


def _data(view: View, result: Embedding | None) -> tuple[Figure, str]:
    editing = view[PART] == "edges"
    graph = result.graph if result else first_graph(view)
    picture = data_picture(view)
    planes = result and view[TANGENTS] and not editing
    figure = data_figure(
        picture,
        edges=edges.by_kind(view, graph, result),
        tangents=shapes.tangents(result.model, picture) if result and planes else None,
        rows=graph.rows if editing else None,
        **figure_options(view),
    )
    size = f"{len(graph.edges):,} edges join {len(graph.rows):,} points"
    hint = (
        "Click two points to add or remove their edge."
        if editing
        else sample_note(len(picture.points))
    )
    return _labelled(
        figure, view
    ), f"{size} in {len(current_data(view).columns):,} dimensions. {hint}"


def unfinished_embedding(view: View, progress: FitProgress | None) -> tuple[Figure, str]:
    if progress is None:
        return message_figure("The embedding appears here as it is fitted."), ""
    places = np.zeros((len(current_data(view).points), progress.embedding.shape[1]))
    places[progress.rows] = progress.embedding
    figure = embedding_figure(places, rows=progress.rows, **figure_options(view))
    return _labelled(figure, view), f"Not finished: iteration {len(progress.lower_bounds)}."


def _unfinished_elbo(progress: FitProgress | None) -> tuple[Figure, Any]:
    if progress is None:
        return message_figure(""), ""
    return elbo_figure(progress.lower_bounds), _nats("ELBO so far", progress.lower_bounds[-1])


def _embedding(view: View, result: Embedding) -> tuple[Figure, list[Any]]:
    model, editing, options = result.model, view[PART] == "edges", figure_options(view)
    uncertain = view[UNCERTAINTY] and not editing
    marks, caption = _new_rows(view, result) if view[NEW_ROWS] and not editing else ({}, [])
    reconstructs = options["images"] and not editing
    if view[CLICKED] and reconstructs:
        marks["Clicked"] = np.array([view[CLICKED]])
    if uncertain:
        caption.append("Larger outlines mark points that are less sure, relative to the rest. ")
    elif not caption:
        caption.append("The axes have no units, and their direction means nothing. ")
        if model.n_components == 1:
            caption.append("Height only keeps the points apart.")
        elif model.n_components == 2 and not (editing or reconstructs):
            caption.append("Drag round points to find them in the data.")
    figure = embedding_figure(
        model.embedding_,
        edges=edges.by_kind(view, result.graph, result) if editing else None,
        ellipses=shapes.ellipses(model) if uncertain else None,
        marks=marks,
        rows=model.fitted_rows_ if editing else None,
        **options,
    )
    if reconstructs:
        figure["layout"]["clickanywhere"] = True
    elif not editing and model.n_components < 3:
        figure["layout"]["dragmode"] = "lasso"
    return _labelled(figure, view), caption


def _new_rows(view: View, result: Embedding) -> tuple[dict[str, Floats], list[Any]]:
    forget = link("Remove them.", changes={NEW_ROWS: None})
    try:
        new = place(data_spec(view), result.model, view[NEW_ROWS])
    except ValueError as error:
        return {}, [html.Span(f"{error} ", className="warning-text"), forget, " "]
    count, lost = len(new.embedding), new.n_incomplete
    notes = [f"{lost:,} with missing values could not be placed."] if lost else []
    sentences = [f"Placed {count:,} new rows.", *notes, sample_note(count), ""]
    return {"New rows": new.embedding}, [" ".join(sentences), forget, " "]


def _elbo(result: Embedding) -> tuple[Figure, list[Any]]:
    model, edits = result.model, result.edits
    if edits is None:
        note = ["The fit was stopped early."] * model.stopped_early_
        return elbo_figure(model.lower_bounds_), [_nats("ELBO", model.lower_bound_), *note]
    before, after = edits.full_runs
    drawn = [_nats("Before", edits.before.lower_bound_), _nats("After", model.lower_bound_)]
    change = statistic("Change", f"{edits.change:+,.2f}".replace("-", "−"))
    caption: list[Any] = [*drawn, change]
    if edits.before.stopped_early_:
        ends = f"{signed(before.lower_bound_, 1)} → {signed(after.lower_bound_, 1)}"
        caption = [
            html.Div([*drawn, "stopped early, so not comparable"]),
            html.Div([statistic("Run to the end", ends), change]),
        ]
    return elbo_figure(after.lower_bounds_, before.lower_bounds_), caption


def _nats(label: str, value: float) -> html.Span:
    return statistic(label, signed(value, 1))
