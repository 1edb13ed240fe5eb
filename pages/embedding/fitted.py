"""The data beside its embedding, with the bound below; assets/embedding.js links the two plots."""

from contextlib import suppress
from typing import Any

import numpy as np
from dash import Output, State, dcc, html, no_update

from manifold_core.arrays import Floats
from manifold_core.backend import embedding_shapes as shapes
from manifold_core.backend.digests import digest
from manifold_core.backend.embedding import Embedding, held_out_rows, place
from manifold_core.lllvm import FitProgress

from ..common.address import link
from ..common.data import colour_values, current_data, data_spec
from ..common.fitting import signed
from ..common.layout import side_by_side, statistic
from ..common.live import Live
from ..common.plot import Plot
from ..common.settings import View
from ..figures.embedding import bound_figure, data_figure, embedding_figure, images_figure
from ..figures.points import sample_note
from ..figures.theme import Figure, message_figure
from . import edges
from .account import account
from .settings import CLICKED, FIT, NEW_ROWS, PART, PICTURE, TANGENTS, UNCERTAINTY, first_graph

DATA = Plot("embedding-data", "The data and its graph")
LATENT = Plot("embedding-latent", "Embedding")
BOUND = Plot("embedding-bound", "Lower bound")
IMAGES = Plot("embedding-images", "Reconstructions")
ACCOUNT, DRAWN = "embedding-account", "embedding-data-drawn"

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
    return [FIT.strip(), LIVE.region(view, plots, details, dcc.Store(id=DRAWN), edges.store())]


@LIVE.callback(
    Output(DRAWN, "data"),
    DATA.figure,
    DATA.caption,
    LATENT.figure,
    LATENT.caption,
    BOUND.figure,
    BOUND.caption,
    Output(ACCOUNT, "children"),
    FIT.tick,
    State(DRAWN, "data"),
)
def draw(view: View, _tick: object, drawn: object) -> list[Any]:
    result = FIT.result(view)
    # The data plot is the slowest to paint, and changes only when the fit ends.
    ignored = (CLICKED.name, UNCERTAINTY.name, NEW_ROWS.name)
    state = digest([{k: v for k, v in view.address.items() if k not in ignored}, result is None])
    left = [no_update] * 2 if state == drawn else _data(view, result)
    text = edges.editor(view, result) if view[PART] == "edges" else account(view, result)
    if result is None:
        return [state, *left, *_under_way(view, FIT.partial(view)), text]
    return [state, *left, *_embedding(view, result), *_bound(result), text]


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


def _common(view: View) -> dict[str, Any]:
    return {
        "colour": colour_values(view),
        "images": current_data(view).image_shape is not None,
        "revision": data_spec(view).content_digest,
    }


def _numbered(figure: Figure) -> Figure:
    """Add each point's number, by which edges are named, to its hover label."""
    for trace in figure["data"]:
        if "customdata" in trace:
            trace["hovertext"] = [row + 1 for row in trace["customdata"]]
            trace["hovertemplate"] = "Point %{hovertext}<br>" + trace["hovertemplate"]
    return figure


def _data(view: View, result: Embedding | None) -> tuple[Figure, str]:
    spec, editing = data_spec(view), view[PART] == "edges"
    graph = result.graph if result else first_graph(view)
    truth = shapes.true_view(spec) if view[PICTURE] == "truth" else None
    picture = truth or shapes.data_view(spec, int(view[PICTURE]))
    planes = result and view[TANGENTS] and not editing
    figure = data_figure(
        picture,
        edges=edges.by_kind(view, graph, result),
        tangents=shapes.tangents(result.model, picture) if result and planes else None,
        rows=graph.rows if editing else None,
        **_common(view),
    )
    size = f"{len(graph.edges):,} edges join {len(graph.rows):,} points"
    hint = (
        "Click two points to add or remove their edge."
        if editing
        else sample_note(len(picture.points))
    )
    return _numbered(figure), f"{size} in {len(current_data(view).columns):,} dimensions. {hint}"


def _under_way(view: View, progress: FitProgress | None) -> list[Any]:
    if progress is None:
        waiting = message_figure("The embedding appears here as it is fitted.")
        return [waiting, "", message_figure(""), ""]
    places = np.zeros((len(current_data(view).points), progress.embedding.shape[1]))
    places[progress.rows] = progress.embedding
    return [
        embedding_figure(places, rows=progress.rows, **_common(view)),
        f"Not finished: iteration {len(progress.lower_bounds)}.",
        bound_figure(progress.lower_bounds),
        statistic("So far", signed(progress.lower_bounds[-1], 1)),
    ]


def _embedding(view: View, result: Embedding) -> tuple[Figure, list[Any]]:
    model, editing, common = result.model, view[PART] == "edges", _common(view)
    uncertain = view[UNCERTAINTY] and not editing
    marks, caption = _new_rows(view, result) if view[NEW_ROWS] and not editing else ({}, [])
    reconstructs = common["images"] and not editing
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
        **common,
    )
    if reconstructs:
        figure["layout"]["clickanywhere"] = True
    elif not editing and model.n_components < 3:
        figure["layout"]["dragmode"] = "lasso"
    return _numbered(figure), caption


def _new_rows(view: View, result: Embedding) -> tuple[dict[str, Floats], list[Any]]:
    forget = link("Take them away.", changes={NEW_ROWS: None})
    try:
        new = place(data_spec(view), result.model, view[NEW_ROWS])
    except ValueError as error:
        return {}, [html.Span(f"{error} ", className="warning-text"), forget, " "]
    sentences = [f"Placed {len(new.ids):,} new rows.", *new.notes, sample_note(len(new.ids)), ""]
    return {"New rows": new.embedding}, [" ".join(sentences), forget, " "]


def _bound(result: Embedding) -> tuple[Figure, list[Any]]:
    before, model = result.compared or (None, result.model)
    if before is None:
        numbers = {"Bound": signed(model.lower_bound_, 1), "Gain": signed(model.gain_, 1)}
    else:
        numbers = {
            "Before": signed(before.lower_bound_, 1),
            "After": signed(model.lower_bound_, 1),
            "Change": f"{model.lower_bound_ - before.lower_bound_:+,.1f}".replace("-", "−"),
        }
    figure = bound_figure(model.lower_bounds_, before.lower_bounds_ if before else None)
    return figure, [statistic(*pair) for pair in numbers.items()]
