"""What the Density page draws, worked out in the order in which it is wanted."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.densities.density_pictures import (
    NODES,
    Budget,
    DensityPicture,
    Plane,
    WeightedSample,
    budget_for,
    gaussian_picture,
    land_picture,
    marginal,
    section,
    weighted_sample,
)
from manifold_core.backend.densities.models import (
    Means,
    Model,
    fitted,
    held_out,
    previewed,
    references,
)
from manifold_core.backend.grid import Grid
from manifold_core.backend.jobs.progress import report
from manifold_core.backend.paths.projection import projection_of
from manifold_core.backend.storage.cache import cached
from manifold_core.baselines.density import fit_gaussian_mixture
from manifold_core.data.survey import sample_rows
from manifold_core.folds import HeldOut

Baseline = Literal["gaussian_mixture", "least_squares"]

N_SAMPLES = 300
N_UNLIKELY = 8
MAX_DRAWN = 3000
_PREVIEW_NODES, _PREVIEW_DRAWS = 110, 1200


@dataclass(frozen=True)
class Details:
    """A fit's numbers, of a size that does not grow with N. Tables are indexed by data row."""

    components: pd.DataFrame  # weight, normaliser, standard_error, effective_sample_size
    background_weight: float | None  # with which the components' weights sum to 1
    is_from_grid: bool
    covariances: Floats
    drawn: pd.DataFrame  # some rows of `row_scores`
    least_likely: pd.DataFrame  # likewise, the least likely first
    tangent: Floats  # normal coordinates of the drawn rows, (n_components, n_drawn, n_features)
    samples: Floats
    sample_components: Integers  # from 1
    n_fitted: int
    n_scored: int
    n_failed: int  # rows whose Log map failed


@dataclass(frozen=True)
class Study:
    """What is known so far. Keys are estimators, or those of `reference_held_out`."""

    pictures: dict[str, DensityPicture] = field(default_factory=dict)
    details: Details | None = None
    scores: dict[str, HeldOut] = field(default_factory=dict)


def budget_of(data: DataSpec) -> Budget:
    return budget_for(prepared(data).n_dimensions)


def grid_of(data: DataSpec, plane: Plane, count: int = _PREVIEW_NODES) -> Grid:
    return plane.grid(projection_of(data, plane.axes).window, count)


@cached
def study(model: Model, plane: Plane, baseline: Baseline | None = None) -> Study:
    """The pictures, then the points, then the held-out scores, each published when it is ready."""
    if fitted.peek(model) is None and prepare_preview(model):
        report(None, "fitting", Study())
    models = [model]
    if baseline == "least_squares":
        other = "maximum_likelihood" if model.estimator == baseline else baseline
        models.append(replace(model, estimator=other, means=None))  # type: ignore[arg-type]
    pictures: dict[str, DensityPicture] = {each.estimator: picture(each, plane) for each in models}
    if baseline == "gaussian_mixture":
        mixture = gaussian_mixture(model.data, model.n_components)
        pictures[baseline] = gaussian_picture(
            mixture, pictures[model.estimator], plane.through or 0
        )
    report(None, "scoring the points", Study(pictures))
    found = Study(pictures, details(model))
    for each in models:
        report(None, "cross-validating the LAND", found)
        found.scores[each.estimator] = held_out(each)
    report(None, "cross-validating Gaussian mixtures and a KDE", found)
    found.scores.update(references(model.data, model.n_components))
    return found


@cached
def picture(model: Model, plane: Plane) -> DensityPicture:
    land = fitted(model)
    if plane.kind(land.n_features_in_) == "marginal":
        # The sample is kept, since it serves any pair of axes.
        return marginal(_fitted_sample(model), grid_of(model.data, plane, NODES["marginal"]))
    return land_picture(land, projection_of(model.data, plane.axes).window, plane)


def preview(model: Model, axes: tuple[int, int] = (0, 1)) -> DensityPicture | None:
    """A rough picture within a frame's time. Above 2-D a marginal, if `prepare_preview` has run."""
    grid = grid_of(model.data, Plane(axes))
    if budget_of(model.data).is_2d:
        return section(previewed(model), grid)
    sample = _preview_sample.peek(model)
    return None if sample is None else marginal(sample, grid)


def previews(
    model: Model, plane: Plane, baseline: Baseline | None, shown_means: Means | None
) -> dict[str, DensityPicture]:
    """Stand-ins for the pictures of `study`, or none if they cannot all be had within a frame."""
    mixture = gaussian_mixture.peek(model.data, model.n_components) if baseline else None
    if plane.through is not None or (
        baseline and (baseline != "gaussian_mixture" or mixture is None)
    ):
        return {}
    if budget_of(model.data).is_2d:
        model = replace(model, normaliser="auto", means=model.means or shown_means)
    if (found := preview(model, plane.axes)) is None:
        return {}
    return {model.estimator: found} | (
        {baseline: gaussian_picture(mixture, found)} if baseline else {}
    )


def prepare_preview(model: Model) -> bool:
    """In a job, do what is too slow for `preview`. Returns whether there is any such work."""
    return not budget_of(model.data).is_2d and _preview_sample(model) is not None


@cached
def gaussian_mixture(data: DataSpec, n_components: int) -> GaussianMixture:
    return fit_gaussian_mixture(prepared(data).points, n_components)


def row_scores(model: Model) -> pd.DataFrame:
    """For each row that can be afforded: `log_density`, the likeliest `component` (from 1) and its
    `probability`, the probability of the `background`, and whether it has a `failed_log_map`."""
    return _evaluated(model)[0]


@cached
def details(model: Model) -> Details:
    land, (scores, drawn, tangent) = fitted(model), _evaluated(model)
    components = {
        "weight": (1 - land.background_weight_) * land.weights_,
        "normaliser": land.normalisers_,
        "standard_error": land.normaliser_errors_,
        "effective_sample_size": land.effective_sample_sizes_,
    }
    samples, labels = land.sample(N_SAMPLES)
    return Details(
        components=pd.DataFrame(components),
        background_weight=land.background_weight_ if model.has_background else None,
        is_from_grid=land.integrator_ == "grid",
        covariances=np.asarray(land.covariances_, float),
        drawn=scores.loc[drawn],
        least_likely=scores.nsmallest(N_UNLIKELY, "log_density"),
        tangent=tangent,
        samples=samples,
        sample_components=labels + 1,
        n_fitted=land.n_samples_fit_,
        n_scored=len(scores),
        n_failed=int(scores["failed_log_map"].sum()),
    )


@cached
def _evaluated(model: Model) -> tuple[pd.DataFrame, Integers, Floats]:
    """From one pass of geodesics: `row_scores`, the rows drawn, and their normal coordinates."""
    land, X, budget = fitted(model), prepared(model.data).points, budget_of(model.data)
    drawn = sample_rows(len(X), MAX_DRAWN)
    rows = np.union1d(sample_rows(len(X), budget.max_scored_rows or len(X)), drawn)
    tables, tangents = [], []
    for start in range(0, len(rows), budget.batch_rows):
        report(start / len(rows), "scoring the points")
        batch = rows[start : start + budget.batch_rows]
        found = land.evaluate(X[batch])
        columns = {
            "log_density": found.log_density,
            "component": found.responsibilities.argmax(axis=1) + 1,
            "probability": found.responsibilities.max(axis=1),
            "background": found.background,
            "failed_log_map": found.bounded,
        }
        tables.append(pd.DataFrame(columns, index=batch))
        tangents.append(found.coordinates[:, np.isin(batch, drawn)])
    return pd.concat(tables), drawn, np.concatenate(tangents, axis=1)


@cached
def _fitted_sample(model: Model) -> WeightedSample:
    land = fitted(model)
    report(None, "sampling the marginal")
    return weighted_sample(land)


@cached
def _preview_sample(model: Model) -> WeightedSample:
    return weighted_sample(previewed(model), _PREVIEW_DRAWS)
