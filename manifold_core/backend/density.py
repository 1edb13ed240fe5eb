"""What the Density page draws, worked out in the order in which it is wanted."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.cache import cached
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.density_pictures import (
    Cloud,
    DensityPicture,
    Grid,
    draw_cloud,
    gaussian_picture,
    marginal,
    section,
)
from manifold_core.backend.geodesics import terrain_of
from manifold_core.backend.models import Model, fitted, held_out, references
from manifold_core.backend.progress import report
from manifold_core.baselines.density import fit_gaussian_mixture

Rival = Literal["gaussian_mixture", "least_squares"]

MARGINAL_DRAWS = 6000
N_SAMPLES = 300
MOST_DRAWN = 3000
# Above 2-D each node of a slice, and each point, costs a geodesic for every component.
MOST_SCORED_ABOVE_2D = 100_000
_NODES, _MARGINAL_NODES, _SLICE_NODES = 260, 130, 44
_BATCH = {True: 200_000, False: 1000}  # points between reports, in 2-D and above


@dataclass(frozen=True)
class Plane:
    """Above 2-D: the marginal on two axes or, given a component, the slice `through` its mean."""

    axes: tuple[int, int] = (0, 1)
    through: int | None = None


@dataclass(frozen=True)
class Details:
    """A fit's numbers. The index of `points` and the values of `drawn` are rows of the data."""

    components: pd.DataFrame  # weight, normaliser, standard_error, effective_sample_size
    covariances: Floats
    points: pd.DataFrame  # log_density, cluster (from 1), probability, bounded
    drawn: Integers
    tangent: Floats  # normal coordinates of the drawn rows, (n_components, n_drawn, n_features)
    samples: Floats
    sample_clusters: Integers
    n_fitted: int
    converged: bool

    def least_likely(self, count: int) -> pd.DataFrame:
        return self.points.nsmallest(count, "log_density")


@dataclass(frozen=True)
class Study:
    """What is known so far. Keys are estimators, or the rows of `reference_scores`."""

    pictures: dict[str, DensityPicture] = field(default_factory=dict)
    details: Details | None = None
    scores: dict[str, pd.Series] = field(default_factory=dict)  # held_out, held_out_error


@cached
def study(model: Model, plane: Plane, rival: Rival | None = None) -> Study:
    """The pictures, then the points, then the held-out scores, each published when it is ready."""
    models = [model]
    if rival == "least_squares":
        other = "maximum_likelihood" if model.estimator == rival else rival
        models.append(replace(model, estimator=other, means=None))  # type: ignore[arg-type]
    pictures: dict[str, DensityPicture] = {each.estimator: picture(each, plane) for each in models}
    if rival == "gaussian_mixture":
        land = pictures[model.estimator]
        is_marginal = land.effective_draws is not None
        through = None if is_marginal else land.means[plane.through or 0]
        mixture = gaussian_mixture(model.data, model.n_components)
        pictures[rival] = gaussian_picture(mixture, land.grid, through)
    if prepared(model.data).n_dimensions > 2:
        report(None, "scoring the points", Study(pictures))
    found = Study(pictures, details(model))
    for each in models:
        report(None, "drawn; now scoring it on held-out points", found)
        found.scores[each.estimator] = held_out(
            each.data, each.n_components, each.sigma, each.rho, each.estimator
        )
    report(None, "drawn; now scoring Gaussian mixtures and a kernel estimate", found)
    scores = references(model.data, model.n_components)
    found.scores.update({name: scores.loc[name] for name in scores.index})
    return found


@cached
def picture(model: Model, plane: Plane) -> DensityPicture:
    land, window = fitted(model), terrain_of(model.data, plane.axes).window
    is_flat = land.n_features_in_ == 2
    if not is_flat and plane.through is None:
        return marginal(cloud(model), Grid.over(window, plane.axes, _MARGINAL_NODES))
    grid = Grid.over(window, plane.axes, _NODES if is_flat else _SLICE_NODES)
    return section(land, grid, plane.through or 0)


@cached
def cloud(model: Model) -> Cloud:
    land = fitted(model)
    report(None, "sampling the marginal")
    return draw_cloud(land, MARGINAL_DRAWS)


@cached
def gaussian_mixture(data: DataSpec, n_components: int) -> GaussianMixture:
    return fit_gaussian_mixture(prepared(data).points, n_components)


@cached
def details(model: Model) -> Details:
    land, X = fitted(model), prepared(model.data).points
    is_flat = X.shape[1] == 2
    rows = _some(np.arange(len(X)), len(X) if is_flat else MOST_SCORED_ABOVE_2D)
    drawn = _some(rows, MOST_DRAWN)
    tables, tangents = [], []
    for start in range(0, len(rows), _BATCH[is_flat]):
        report(start / len(rows), "scoring the points")
        batch = rows[start : start + _BATCH[is_flat]]
        found = land.evaluate(X[batch])
        columns = {
            "log_density": found.log_density,
            "cluster": found.responsibilities.argmax(axis=1) + 1,
            "probability": found.responsibilities.max(axis=1),
            "bounded": found.bounded,
        }
        tables.append(pd.DataFrame(columns, index=batch))
        tangents.append(found.coordinates[:, np.isin(batch, drawn)])
    components = {
        "weight": land.weights_,
        "normaliser": land.normalisers_,
        "standard_error": land.normaliser_errors_,
        "effective_sample_size": land.effective_sample_sizes_,
    }
    samples, clusters = land.sample(N_SAMPLES)
    return Details(
        pd.DataFrame(components), np.asarray(land.covariances_, float), pd.concat(tables), drawn,
        np.concatenate(tangents, axis=1), samples, clusters + 1, land.n_samples_fit_,
        bool(land.converged_),
    )  # fmt: skip


def ellipses(covariance: Floats, radii: tuple[float, ...]) -> Floats:
    """Outlines (n_radii, n_nodes, 2) at so many standard deviations of a centred Gaussian."""
    angles = np.linspace(0, 2 * np.pi, 121)
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) @ np.linalg.cholesky(covariance).T
    return np.multiply.outer(radii, outline)


def _some(rows: Integers, most: int) -> Integers:
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
