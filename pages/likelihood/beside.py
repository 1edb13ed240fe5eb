"""The plot beside the curves: the density at one σ, or its normaliser against sample size."""

from dataclasses import replace
from typing import Any

from dash import html

from manifold_core.backend.densities.density import grid_of, preview
from manifold_core.backend.densities.density_pictures import DensityPicture, Plane
from manifold_core.backend.densities.models import Model

from ..common.address import link
from ..common.layout import statistic
from ..common.settings import View
from ..figures.density import bare_figure, density_figure, point_style, row_traces
from ..figures.labelling import labelled
from ..figures.likelihood import sampling_figure
from ..figures.points import sample_note, shown_rows
from ..figures.theme import Figure, message_figure
from ..shared.data import current_data
from ..shared.fitting import (
    axis_titles,
    current_model,
    fit_warning,
    metric_statistics,
    plane_revision,
    with_sampling_error,
)
from ..shared.model import SIGMA, shown_axes
from .settings import check_call, picture_call, sweep_so_far

MAX_POINTS = 600

# A family's name, and a σ.
Hovered = tuple[str, float]


def _best_picture(view: View, hovered: Hovered | None) -> tuple[Model, DensityPicture | None, bool]:
    """The `hovered` model or the current one, its picture, and whether that is a preview."""
    current, found = current_model(view), sweep_so_far(view)
    name, sigma = hovered or (current.metric.family, current.metric.sigma)
    near = None
    if found is not None and (family := found.families.get(name)) is not None:
        near = family.model_at(family.nearest_row(sigma))
    model = near if near and hovered else current
    if model == current and (whole := picture_call(view).peek()) is not None:
        return model, whole, False
    if near and model.means is None:
        model = replace(model, means=near.means)
    return model, preview(model, shown_axes(view)), True


def density_view(view: View, hovered: Hovered | None) -> tuple[Figure, list[Any]]:
    model, field, is_preview = _best_picture(view, hovered)
    data, axes = current_data(view), shown_axes(view)
    rows = shown_rows(len(data.points), MAX_POINTS)
    points = row_traces(data.points[rows][:, axes], rows, **point_style(len(rows), 4.5))
    frame = points, axis_titles(view), plane_revision(view)
    numbers = html.P(metric_statistics(model.metric))
    if field is None:
        empty = bare_figure(grid_of(model.data, Plane(axes)), *frame, narrow=True)
        return labelled(empty, data, axes), [numbers, html.P("Not fitted yet.")]
    notes = [
        "A preview." * is_preview,
        "A marginal, smoothed from samples." * (field.kind == "marginal"),
        "Hover over a curve to see another σ, and click to use it on all pages.",
        sample_note(len(data.points), MAX_POINTS),
    ]
    more = None if is_preview else link("Open on the Density page", "/density")
    figure = density_figure(
        {"": field.in_units(data.axis_scale)},
        *frame,
        lines="none" if is_preview else "density",
        narrow=True,
    )
    words = html.P([" ".join(filter(None, notes)), " ", more])
    return labelled(figure, data, axes), [
        numbers,
        None if is_preview else fit_warning(field),
        words,
    ]


def check_view(view: View) -> tuple[Figure, list[Any]]:
    check = check_call(view).peek()
    if check is None:
        return message_figure("The estimates appear once this σ is fitted."), []
    name = "Grid" if check.is_from_grid else "The fit's own draws"
    last = check.estimates.iloc[-1]
    numbers = [
        statistic("Sampled", with_sampling_error(last)),
        statistic(name, f"{check.normaliser:.4g}"),
    ]
    note = (
        f"At σ = {view[SIGMA]:g}, {last['n_samples']:,.0f} draws give an effective sample size of "
        f"{last['effective_sample_size']:,.0f}. The band is two standard errors."
    )
    if not check.is_from_grid:
        note += " Above two dimensions there is no grid to compare with."
    figure = sampling_figure(check.estimates, check.normaliser, name, check_call(view).key)
    return figure, [html.P(numbers), html.P(note)]
