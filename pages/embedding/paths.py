"""Two points' geodesic in the latent space beside their straight line, and what both decode to."""

from typing import Any

import numpy as np
from dash import html

from manifold_core.backend.embeddings import embedding_paths as backend
from manifold_core.backend.embeddings.embedding import Pair
from manifold_core.backend.embeddings.embedding_paths import LatentPaths
from manifold_core.data.table import as_text
from manifold_core.lllvm import OFF_DATA_FACTOR

from ..common.address import Changes
from ..common.layout import diagnostics, statistic
from ..common.live import Live
from ..common.plot import Plot
from ..common.settings import View
from ..figures import embedding_paths as figures
from ..figures.embedding import data_figure
from ..figures.labelling import labelled
from ..figures.theme import Figure, Trace, message_figure
from ..shared.data import current_data, data_spec
from .fitted import data_picture, figure_options, unfinished_embedding
from .settings import END, FIT, PICTURE, START, finished_fit, recipe
from .studies import edits_note

LATENT = Plot("embedding-path-latent", "In the latent space")
DATA = Plot("embedding-path-data", "In the data")
DECODED = Plot("embedding-path-decoded", "Decoded along each path")
LIVE = Live("embedding-path", "data", "embedding", "edges", "colour", PICTURE, START, END)

MAX_COLUMNS, N_IMAGES = 5, 9


def stage(view: View) -> list[Any]:
    plots = html.Div([LATENT.panel(), DATA.panel()], className="side-by-side embedding-paths")
    return [FIT.strip(), LIVE.region(view, plots, DECODED.panel())]


def picked(view: View, first: int, second: int) -> Changes:
    """The ends after two points were clicked."""
    return {START: START.naming(first, view), END: END.naming(second, view)}


def current_paths(view: View) -> LatentPaths:
    finished_fit(view)
    return backend.latent_paths(data_spec(view), recipe(view), _ends(view))


def _ends(view: View) -> Pair:
    start, end = START.position(view), END.position(view)
    if start is None or end is None:
        first, second = backend.default_ends(data_spec(view), recipe(view))
        if start is None:
            start = second if end == first else first
        if end is None:
            end = first if start == second else second
    if start == end:
        raise ValueError("A and B are the same point. Pick two different ones.")
    return start, end


@LIVE.callback(
    LATENT.figure,
    LATENT.caption,
    DATA.figure,
    DATA.caption,
    DECODED.figure,
    DECODED.caption,
    FIT.tick,
)
def draw(view: View, _tick: object) -> list[Any]:
    return [*draw_latent(view), *draw_data(view), *draw_decoded(view)]


def draw_latent(view: View) -> tuple[Figure, Any]:
    if (result := FIT.result(view)) is None:
        return unfinished_embedding(view, FIT.partial(view))
    paths, model = current_paths(view), result.model
    is_2d = model.n_components == 2
    volume = backend.log_volume(data_spec(view), recipe(view)) if is_2d else None
    figure = figures.latent_figure(
        model.embedding_, paths.points, volume, paths.converged, **figure_options(view)
    )
    lengths = map(statistic, ("Geodesic length", "Straight"), map("{:.4g}".format, paths.lengths))
    caption = [*edits_note(view, "This"), *lengths, _comparison(paths)]
    return labelled(figure, current_data(view)), caption


def _comparison(paths: LatentPaths) -> str:
    ratio = paths.lengths[1] / paths.lengths[0] if paths.lengths[0] else 1.0
    if paths.points.shape[2] == 1:
        return "(one path, in one dimension)"
    if ratio < 1.005:
        return "(as short)"
    if ratio < 2:
        return f"({ratio - 1:.0%} longer)"
    return f"({ratio:.1f} times as long)"


def _diagnostics(paths: LatentPaths) -> html.Details:
    outcome = "converged" if paths.converged else "did not converge"
    return diagnostics(
        f"The solver {outcome}; the length's numerical error is about {paths.length_error:.1g}. "
        "Lengths are in the units of the fitted columns, leave out what the model takes for "
        f"noise, and count up to {OFF_DATA_FACTOR} times where no point is near."
    )


def draw_data(view: View) -> tuple[Figure, list[Any]]:
    data, picture = current_data(view), data_picture(view)
    overlay: list[Trace] = []
    caption: list[Any] = []
    if FIT.result(view) is not None:
        paths = current_paths(view)
        ids = data.row_ids.iloc[list(paths.ends)]
        title = f"{ids.name} " if ids.dtype.kind in "iuf" else ""
        start, end = (title + as_text(each) for each in ids.tolist())
        caption = [f"A is {start} and B is {end}.", _diagnostics(paths)]
        if (decoded := picture.project(paths.decoded)) is not None:
            overlay = figures.path_traces(decoded, legend=False)
    figure = data_figure(picture, overlay=overlay, colour_key=True, **figure_options(view))
    return labelled(figure, data), caption


def draw_decoded(view: View) -> tuple[Figure, str]:
    if FIT.result(view) is None:
        return message_figure("These follow the fit."), ""
    data, paths = current_data(view), current_paths(view)
    if data.image_shape:
        shown = paths.decoded[:, :: backend.N_STEPS // (N_IMAGES - 1)]
        return figures.decoded_images_figure(np.stack([*map(data.images_from_columns, shown)])), ""
    chosen = backend.most_changed(paths, MAX_COLUMNS)
    values = backend.in_own_units(data_spec(view), paths)[..., chosen]
    figure = figures.profiles_figure(paths.fractions, values, [data.columns[c] for c in chosen])
    note = f"The {len(chosen)} of {len(data.columns):,} columns that change most. Export has all."
    return figure, note if len(chosen) < len(data.columns) else ""
