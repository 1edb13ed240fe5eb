"""The Likelihood page's settings and jobs, and the figures and captions that show their results."""

from dataclasses import replace
from typing import Any, cast

from dash import html

from manifold_core.backend.cache import Call
from manifold_core.backend.density import Plane, picture
from manifold_core.backend.density_pictures import DensityPicture
from manifold_core.backend.geodesics import terrain_of
from manifold_core.backend.likelihood import (
    NormaliserCheck,
    Sweep,
    normaliser_check,
    sketch_picture,
    sweep,
)
from manifold_core.backend.models import Model
from manifold_core.land.curve import Criterion

from ..common.address import link
from ..common.data import current_data, data_spec
from ..common.fitting import (
    COMPONENT,
    CRITERION,
    MEANS,
    axis_titles,
    current_model,
    folds_note,
    plane_revision,
    verdict,
    with_error,
    with_sampling_error,
)
from ..common.jobs import Job
from ..common.layout import statistic
from ..common.model import SIGMA, scales, shown_axes
from ..common.settings import Choice, Switch, View
from ..figures.density import bare_figure, density_figure
from ..figures.labelling import labelled
from ..figures.likelihood import curve_figure, sampling_figure
from ..figures.points import point_traces, sample_note
from ..figures.theme import Figure, message_figure

MAX_POINTS = 600

BOUND = Switch(
    "bound",
    "Bound (Eq. 11)",
    default=False,
    group="curve",
    help="With straight lines for all geodesics.",
)
SHARE = Switch(
    "share",
    "Share that needed it",
    default=False,
    group="curve",
    help="Points whose geodesic was not found.",
)
NAIVE = Switch("naive", "Naive likelihood (Eq. 9)", default=False, group="curve")
BESIDE = Choice(
    "beside",
    "Beside the curve",
    default="density",
    options={"density": "Density", "normaliser": "Normaliser"},
)
EXTRAS = {"bound": BOUND, "bounded_share": SHARE, "naive": NAIVE}
WHY_NAIVE = (
    "The naive likelihood misleads: it is a density per unit of the metric's own volume, which "
    "changes with σ, so its values cannot be compared."
)


def criterion_of(view: View) -> Criterion:
    return cast(Criterion, view[CRITERION])


def sweep_call(view: View) -> Call[Sweep]:
    """A criterion needs a sweep of its own only to widen the range, so most share the usual one."""
    model, criterion = current_model(view), criterion_of(view)
    usual, own = (
        sweep.call(model.data, model.n_components, model.rho, model.estimator, name)
        for name in ("held_out", criterion)
    )
    if criterion != "held_out" and (done := usual.peek()) and not done.is_best_at_edge(criterion):
        return usual
    return own


def check_call(view: View) -> Call[NormaliserCheck]:
    return normaliser_check.call(current_model(view), int(view[COMPONENT]) - 1)


def picture_call(view: View) -> Call[DensityPicture]:
    """The very picture that the Density page opens on."""
    return picture.call(current_model(view), Plane(shown_axes(view)))


def _beside_call(view: View) -> Call[Any]:
    return check_call(view) if view[BESIDE] == "normaliser" else picture_call(view)


SWEEP = Job("sweep", sweep_call, label="Scoring each σ")
SIDE = Job("beside", _beside_call, label="Fitting this σ")


def sweep_so_far(view: View) -> Sweep | None:
    # The partial result is deleted once the whole is stored, so it must be read first.
    partial = SWEEP.partial(view)
    return SWEEP.result(view) or partial


def curve_view(view: View, found: Sweep) -> tuple[Figure, list[Any]]:
    model = current_model(view)
    models = [found.model_at(row, model) for row in range(len(found.curve))]
    # For assets/likelihood.js: what a click on each σ puts in the address.
    picks = [{"sigma": SIGMA.format(m.sigma), "means": MEANS.format(m.means)} for m in models]
    extras = [name for name, switch in EXTRAS.items() if view[switch]]
    figure = curve_figure(
        found.curve,
        found.references,
        criterion=view[CRITERION],
        extras=extras,
        current=model.sigma,
        span=scales(view).sigma_range,
        is_complete=found.is_complete,
        revision=data_spec(view).content_digest,
        meta={"picks": picks},
    )
    row = found.best_row(criterion_of(view))
    best, score = models[row], found.curve.iloc[row]
    numbers = [
        statistic("Best σ" if found.is_complete else "Best so far", f"{best.sigma:g}"),
        statistic("Held-out", with_error(score)),
    ]
    use = link("Use this σ", None, {SIGMA: best.sigma, MEANS: best.means})
    notes = [*_findings(view, found, score["held_out"]), WHY_NAIVE if view[NAIVE] else ""]
    return figure, [html.P([*numbers, use]), html.P(" ".join(notes))]


def _findings(view: View, found: Sweep, score: float) -> list[str]:
    if not found.is_complete:
        return ["The band is one standard error, and the upright line the current σ."]
    curve, notes = found.curve, []
    spread = curve["held_out"].max() - curve["held_out"].min()
    if found.is_best_at_edge(criterion_of(view)):
        notes.append("The best σ is at the end of a widened range: σ hardly matters for this data.")
    elif spread < curve["held_out_error"].min():
        notes.append("The whole curve is within its error: at this ρ, σ hardly matters.")
    if found.references is not None:
        notes.append(verdict(score, found.references["held_out"].to_dict(), "There the LAND"))
    used, count = curve.attrs["n_samples"], len(current_data(view).points)
    if used < count:
        notes.append(f"The curve uses a random {used:,} of the {count:,} points.")
    return [*notes, folds_note(view)]


def _best_picture(view: View, hovered: float | None) -> tuple[Model, DensityPicture | None, bool]:
    """The model at the `hovered` σ or the current one, its picture, and if that is a sketch."""
    current, found = current_model(view), sweep_so_far(view)
    near = None
    if found is not None:
        near = found.model_at(found.nearest_row(hovered or current.sigma), current)
    model = near if near and hovered else current
    if model == current and (whole := picture_call(view).peek()) is not None:
        return model, whole, False
    if near and model.means is None:
        model = replace(model, means=near.means)
    return model, sketch_picture(model, shown_axes(view)) if model.means else None, True


def density_view(view: View, hovered: float | None) -> tuple[Figure, list[Any]]:
    model, field, is_sketch = _best_picture(view, hovered)
    data, axes = current_data(view), shown_axes(view)
    terrain = terrain_of(model.data, axes)
    points = point_traces(terrain.plane, most=MAX_POINTS, size=4)
    frame = points, axis_titles(view), plane_revision(view)
    heading = statistic("σ", f"{model.sigma:g}")
    if field is None:
        empty = bare_figure(terrain.window, *frame, narrow=True)
        return labelled(empty, data, axes), [html.P([heading, "Not fitted yet."])]
    notes = [
        "A quick fit, at one fold's means." if is_sketch else "",
        "" if terrain.is_flat else "A marginal, smoothed from samples.",
        "Hover over the curve to see another σ, and click to use it on all pages.",
        sample_note(len(terrain.X), MAX_POINTS),
    ]
    more = None if is_sketch else link("Open on the Density page", "/density")
    quantity = "Density" if terrain.is_flat else "Marginal density"
    figure = density_figure({"": field}, *frame, quantity=quantity, narrow=True)
    return labelled(figure, data, axes), [html.P([heading, more]), html.P(" ".join(notes))]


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
