"""Densities, likelihood curves and embeddings."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from manifold_core import LAND, LLLVM, Prepared
from manifold_core.backend.densities.density_pictures import Plane, land_picture
from manifold_core.backend.grid import window_of
from manifold_core.folds import HeldOut

from ..figures.density import density_figure
from ..figures.embedding import embedding_figure
from ..figures.labelling import labelled
from ..figures.likelihood import curve_figure
from .progress import progress_bar
from .rows import Colour, Data, ShownRows, at_cell_size, colour_values, model_input


def plot_density(
    land: LAND,
    data: Data,
    *,
    colour: Colour = None,
    axes: Sequence[int] = (0, 1),
    log: bool = False,
) -> go.Figure:
    """A LAND's density under `data`; above 2-D, its marginal on two `axes`.

    A LAND that is not fitted yet is fitted on `data`, in place, with a progress bar. The other
    parameters are those of `plot_metric`.
    """
    X = model_input(data)
    is_fitted = hasattr(land, "means_")
    rows = ShownRows.of(data, land.n_features_in_ if is_fitted else X.shape[-1], colour, axes)
    if not is_fitted:
        with progress_bar("LAND") as progress:
            land.fit(X, progress=progress)
    picture = land_picture(land, window_of(rows.places), Plane(rows.axes))
    if rows.source:
        picture = picture.in_units(rows.source.axis_scale)
    return rows.finish(density_figure({"LAND": picture}, rows.traces(), rows.titles, log=log))


def plot_likelihood(
    curves: pd.DataFrame | Sequence[pd.DataFrame], baselines: Mapping[str, HeldOut] | None = None
) -> go.Figure:
    """One `sigma_curve` or several, and the `reference_held_out` of simpler models if given."""
    levels = {name: scores.mean for name, scores in (baselines or {}).items()}
    return go.Figure(curve_figure(curves, levels))


def plot_embedding(model: LLLVM, data: Data, *, colour: Colour = None) -> go.Figure:
    """The rows of `data` in LL-LVM's latent space, of up to three dimensions.

    A model that is not fitted yet is fitted on `data`, in place, with a progress bar. Of a
    Prepared, it takes `all_columns`.
    """
    if model.n_components > 3:
        raise ValueError(f"At most 3 latent dimensions can be drawn; got {model.n_components}.")
    Y = model_input(data, all_columns=True)
    values = colour_values(colour, data, len(Y))
    if not hasattr(model, "embedding_"):
        with progress_bar("LL-LVM") as progress:
            model.fit(Y, progress=progress)
    figure = embedding_figure(model.transform(Y), values)
    return at_cell_size(labelled(figure, data) if isinstance(data, Prepared) else figure)
