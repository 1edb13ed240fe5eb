"""Lessons on LL-LVM, and the exhibits that its experiments share."""

from typing import Any

import numpy as np
from dash import html

from manifold_core.backend.embeddings import embedding_shapes as shapes
from manifold_core.backend.embeddings.embedding_studies import EdgeExperiment, edge_experiments
from manifold_core.backend.storage.cache import Call
from manifold_core.lllvm import FitProgress

from ..common.address import Changes
from ..common.layout import statistic
from ..common.plot import Plot
from ..common.settings import Choice, View
from ..embedding import fitted, studies
from ..embedding.settings import ADDED, FIT, NEIGHBOURS, ORIGINAL, PART, first_graph, recipe
from ..figures.embedding import Edges, data_figure, elbo_figure, embedding_figure
from ..figures.embedding_studies import comparison_figure
from ..figures.theme import Figure, message_figure
from ..shared.data import DATASET, colour_values, data_spec
from ..shared.fitting import signed
from .lesson import OF_LESSON, Exhibit, Formula, Lesson, Panel, own

METHOD = Choice(
    "lesson_method",
    "Method",
    default="LL-LVM",
    options={name: name for name in ("LL-LVM", "GP-LVM", "Isomap", "PCA")},
    **OF_LESSON,
)
LESSON_NEIGHBOURS = own(NEIGHBOURS, "lesson_neighbours", default=7)
AUTHORS = own(ORIGINAL, "lesson_original")
EDGE = Choice(
    "lesson_edge",
    "Extra edge",
    default="short",
    options={"none": "None", "harmless": "Harmless", "short": "Short circuit"},
    **OF_LESSON,
)


def _first_edges(view: View) -> Edges:
    return {"Edges": first_graph(view).edges}


def _roll(view: View, edges: Edges, tangents: Any = None) -> Figure:
    return data_figure(shapes.data_view(data_spec(view), 3), colour_values(view), edges, tangents)


def _under_way(view: View, progress: object, words: str) -> tuple[Figure, str]:
    if not isinstance(progress, FitProgress):
        return message_figure("The embedding appears here once it is fitted."), words
    figure = embedding_figure(progress.embedding, colour_values(view), revision="under way")
    return figure, f"{words} This is iteration {len(progress.lower_bounds)}."


def _draw_maps(view: View) -> tuple[Figure, str]:
    if (result := FIT.result(view)) is None:
        return _roll(view, _first_edges(view)), "Lines join neighbours. Drag to turn the roll."
    planes = shapes.tangents(result.model, shapes.data_view(data_spec(view), 3))
    caption = "Each blue square is the plane of one local map. Drag to turn the roll."
    return _roll(view, {"Edges": result.model.edges_}, planes), caption


def _draw_method(view: View) -> tuple[Figure, Any]:
    name = view[METHOD]
    entry = next((each for each in studies.entries(view) if each.attempt.method == name), None)
    if entry is None:
        progress = studies.COMPARISON.partial(view) if name == "LL-LVM" else None
        return _under_way(view, progress, f"{name} is not finished.")
    if entry.attempt.embedding is None or entry.scores is None:
        return message_figure(f"{name} failed."), entry.attempt.failure
    picture = shapes.DataView(entry.attempt.embedding, (f"{name} 1", f"{name} 2"))
    figure = data_figure(picture, colour_values(view), revision=str(view[NEIGHBOURS]))
    score = statistic("R² to the flat sheet", f"{entry.scores.r_squared:.3f}")
    return figure, html.P([score, "Colour is the true distance along the roll."])


def trials_call(view: View) -> Call[dict[str, EdgeExperiment]]:
    return edge_experiments.call(data_spec(view), recipe(view).unedited)


def _trial(view: View) -> EdgeExperiment | None:
    trials = trials_call(view).peek()
    return None if trials is None else trials[view[EDGE]]


def _added(view: View) -> Changes:
    trial = _trial(view)
    return {ADDED: trial.added} if trial and trial.added else {}


def _edges(trial: EdgeExperiment) -> Edges:
    return {"Edges": trial.result.model.edges_, "Added": np.array(trial.added)}


def _draw_graph(view: View) -> tuple[Figure, str]:
    if (trial := _trial(view)) is None:
        return _roll(view, _first_edges(view)), "The graph before any edge is added."
    count = len(trial.result.model.edges_)
    words = "The purple one was added." if trial.added else "None was added."
    return _roll(view, _edges(trial)), f"There are {count:,} edges. {words} Drag to turn the roll."


def _draw_edited(view: View) -> tuple[Figure, Any]:
    if (trial := _trial(view)) is None:
        return _under_way(view, trials_call(view).partial(), "Fitting three graphs in turn.")
    places = trial.result.model.embedding_
    picture = shapes.DataView(places, ("LL-LVM 1", "LL-LVM 2"))
    figure = data_figure(picture, colour_values(view), _edges(trial), revision=view[EDGE])
    figure["layout"] |= {"showlegend": False, "margin": {"t": 6}}
    return figure, statistic("R² to the flat sheet", f"{trial.r_squared:.3f}")


def _draw_bound(view: View) -> tuple[Figure, Any]:
    if (trial := _trial(view)) is None:
        return message_figure("The ELBOs follow the fits."), None
    if trial.result.edits is None:
        model = trial.result.model
        return elbo_figure(model.lower_bounds_), statistic("ELBO", signed(model.lower_bound_, 1))
    before, after = trial.result.edits.full_runs
    change = statistic("Change in the ELBO", f"{signed(trial.change, 1)} nats")
    return elbo_figure(after.lower_bounds_, before.lower_bounds_), change


def _draw_methods(view: View) -> tuple[Figure, str]:
    spec, colour = data_spec(view), colour_values(view)
    if not (entries := studies.entries(view)):
        caption = "The data on two principal components. The methods appear one by one."
        return data_figure(shapes.data_view(spec, 2), colour), caption
    truth = shapes.true_view(spec)
    caption = f"All embed the same {len(entries[0].rows):,} rows."
    if truth is not None:
        caption += " Each is turned to match the true coordinates."
    return comparison_figure(
        entries, colour, truth, label=studies.label_name(view), revision=str(recipe(view))
    ), caption


_METHODS = Panel(Plot("lesson-methods", studies.GRID.title), _draw_methods, studies.GRID)
_EDGE_PANELS = [
    Panel(Plot("lesson-graph", "The roll and its graph"), _draw_graph, fitted.DATA),
    Panel(Plot("lesson-edited", "Embedding"), _draw_edited, fitted.LATENT),
    Panel(Plot("lesson-bound", "Evidence lower bound"), _draw_bound, fitted.BOUND),
]


def methods_exhibit(dataset: str) -> Exhibit:
    return Exhibit(
        "/embedding",
        [_METHODS],
        [AUTHORS],
        lambda view: {DATASET: dataset, PART: "methods", ORIGINAL: view[AUTHORS]},
        studies.COMPARISON.work,
    )


EDGE_EXHIBIT = Exhibit(
    "/embedding",
    _EDGE_PANELS,
    [EDGE],
    lambda view: {DATASET: "swiss_roll", PART: "edges"},
    trials_call,
    _added,
)

UNROLLING = Lesson(
    "unrolling",
    "Local linear maps unroll a surface",
    "LL-LVM paper",
    [
        "A rolled-up sheet is curved, but any small patch of it is nearly flat. The locally linear "
        "latent variable model, **LL-LVM**, gives each point *y* flat coordinates *x*, and a "
        "linear map *C* of its own, which takes steps on the sheet to steps in the data. For "
        "neighbours *i* and *j*:",
        Formula(
            r"y_j - y_i \;\approx\; C_i\,(x_j - x_i)",
            "y j minus y i is approximately C i times x j minus x i.",
        ),
        "A prior keeps neighbouring maps alike, and variational EM infers maps and coordinates "
        "together. Patches that agree wherever they overlap add up to one flat sheet.",
        "**GP-LVM** is close kin. Integrate out the maps, and LL-LVM too is a zero-mean Gaussian "
        "over the data, given the coordinates. In GP-LVM a kernel sets that Gaussian's "
        "*covariance*: points near in *x* are near in the data, but neighbours in the data may be "
        "torn apart. In LL-LVM the graph and *x* set its *precision*, which holds them together.",
    ],
    "Choose GP-LVM, which starts from PCA and has no graph to tell it the layers apart. Then "
    "choose Isomap, which is far simpler and does as well here. Back on LL-LVM, set k to 3: the "
    "patches overlap too little, and the sheet warps.",
    Exhibit(
        "/embedding",
        [
            Panel(Plot("lesson-maps", "The roll and its local maps"), _draw_maps, fitted.DATA),
            Panel(Plot("lesson-unrolled", "In two dimensions"), _draw_method, studies.GRID),
        ],
        [METHOD, LESSON_NEIGHBOURS],
        lambda view: {
            DATASET: "swiss_roll",
            NEIGHBOURS: view[LESSON_NEIGHBOURS],
            PART: "fit" if view[METHOD] == "LL-LVM" else "methods",
        },
        studies.COMPARISON.work,
    ),
)

WRONG_EDGE = Lesson(
    "edge",
    "One wrong edge ruins an embedding, and the ELBO notices",
    "LL-LVM paper",
    [
        "Methods that work from a neighbour graph believe every edge. An edge that jumps between "
        "two layers of the roll, a **short circuit**, claims that two distant parts of the sheet "
        "touch. The embedding folds to make it so.",
        "Isomap or LLE would return the folded picture without complaint. LL-LVM is a probability "
        "model, so each fit comes with an **evidence lower bound** (ELBO) for the data *Y*, given "
        "the graph *G*:",
        Formula(
            r"\log p(Y \mid G) \;\ge\; \mathbb{E}_q\!\left[\log"
            r" \frac{p(Y, C, x \mid G)}{q(C)\,q(x)}\right]",
            "The log evidence of Y given G is at least the expectation under q of the log of the "
            "joint density over q.",
        ),
        "No smooth set of maps explains both the false edge and the true ones around it, so the "
        "ELBO drops. That takes no knowledge of the true sheet, so it can be tried on real data.",
        "Compare only graphs that are nearly the same. Fewer edges nearly always score higher, so "
        "the ELBO cannot choose the number of neighbours.",
    ],
    "Choose None to see the sheet that one edge spoiled. Then choose Harmless, an edge just as "
    "long that lies along the sheet: the sheet stays flat, and the ELBO barely moves.",
    EDGE_EXHIBIT,
)
