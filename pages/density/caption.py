"""The words under the density."""

from typing import Any

from dash import html

from manifold_core.backend.paths.projection import projection_of

from ..common.layout import statistic
from ..figures.points import sample_note
from ..shared.dimensions import more_dimensions
from ..shared.fitting import fit_warning, metric_statistics
from ..shared.verdicts import sample_caveat
from .scene import DensityScene
from .settings import ALL_COLUMNS, LINES


def caption(scene: DensityScene) -> list[Any]:
    model = scene.model
    numbers = [*metric_statistics(model.metric), statistic("K", str(model.n_components))]
    if not scene.is_drawn:
        return [html.P(numbers), html.P("These settings are not fitted yet.")]
    if scene.is_preview:
        return [html.P(numbers), html.P("A preview: the full fit follows.")]
    if scene.details is not None and (weight := scene.details.background_weight) is not None:
        numbers.append(statistic("Background", f"{weight:.1%}"))
    found = "The density is" if scene.view[ALL_COLUMNS] else "The density and clusters are"
    words = [notes(scene), *more_dimensions(scene.view, f"{found} found")]
    return [html.P(numbers), fit_warning(*scene.pictures.values()), html.P(words)]


def notes(scene: DensityScene) -> str:
    """What the picture is, and what it leaves out."""
    count, words = len(scene.data.points), []
    if scene.baseline and scene.own_score:
        words += [scene.verdict(), sample_caveat(scene.own_score, count)]
    if scene.baseline == "least_squares" and scene.model.background:
        words.append("Least squares has no background component.")
    words.append(_about_picture(scene))
    outside = projection_of(scene.model.data, scene.plane.axes).n_outside
    if outside and not scene.is_tangent:
        words.append(f"Zoom out to find {outside:,} far outlier{'s' * (outside > 1)}.")
    if scene.details is not None:
        if scene.details.n_fitted < count:
            words.append(f"Fitted to a random {scene.details.n_fitted:,} points.")
        if scene.details.n_scored < count:
            words.append(f"A random {scene.details.n_scored:,} points are scored.")
    return " ".join(filter(None, [*words, sample_note(count)]))


def _about_picture(scene: DensityScene) -> str:
    dimensions, is_geodesic = scene.data.n_dimensions, scene.view[LINES] == "geodesic"
    picture = scene.pictures[scene.model.estimator]
    if scene.is_tangent:
        shown = "" if picture.kind == "whole" else f" Two of {dimensions} coordinates are shown."
        return (
            f"The data as seen from mean {scene.component + 1}: geodesics from it are straight "
            f"here, and keep their length. Zoom out for points far from it.{shown}"
        )
    if picture.kind == "marginal":
        return (
            f"A marginal of the {dimensions}-D density, smoothed from samples."
            + " Geodesic contours need a slice." * is_geodesic
        )
    if picture.kind == "slice":
        return (
            f"A coarse slice of the {dimensions}-D density through mean {scene.component + 1}; "
            "the points and the other means are projected on it."
        )
    if is_geodesic:
        return "Contours lie 1 and 2 standard deviations from each mean, along geodesics."
    return ""
