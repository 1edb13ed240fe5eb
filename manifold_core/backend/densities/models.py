"""The LAND that a page's settings name: fitting it, scoring it, and choosing it automatically."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from manifold_core.arrays import Floats
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.jobs.progress import report
from manifold_core.backend.scales import MetricSpec, rounded
from manifold_core.backend.storage import memory
from manifold_core.backend.storage.cache import cached
from manifold_core.baselines.density import reference_held_out
from manifold_core.data.survey import sample_rows
from manifold_core.folds import HeldOut
from manifold_core.land import (
    LAND,
    MAX_FEATURES,
    Criterion,
    Estimator,
    Normaliser,
    held_out_scores,
    suggest_n_components,
)
from manifold_core.metrics import FAMILIES

Means = tuple[tuple[float, ...], ...]

# As many as the box beside a slider shows.
DIGITS = 4
MAX_PREVIEW_ROWS = 3000
_FOLDS = 5


@dataclass(frozen=True)
class Model:
    """Everything that decides a fit. The search tries `means` besides its usual starts."""

    metric: MetricSpec
    n_components: int = 1
    estimator: Estimator = "maximum_likelihood"
    background: bool = True
    normaliser: Normaliser = "auto"
    means: Means | None = None

    @property
    def data(self) -> DataSpec:
        return self.metric.data

    @property
    def has_background(self) -> bool:
        return self.background and self.estimator == "maximum_likelihood"

    def parameters(self) -> dict[str, Any]:
        """The arguments of `LAND`."""
        return {
            "n_components": self.n_components,
            "sigma": self.metric.sigma,
            "rho": self.metric.rho,
            "metric": self.metric.family,
            "background": self.background,
            "estimator": self.estimator,
            "normaliser": self.normaliser,
            "means_init": self.means,
        }


@dataclass(frozen=True)
class Chosen:
    """An automatic choice. It has no `metric` if none was clearly better than Gaussians."""

    n_components: int
    metric: MetricSpec | None
    means: Means | None
    n_tried: int


def default_components(data: DataSpec) -> int:
    """The K that a data set opens with: its own if it has one, and for an upload one that fits."""
    found = prepared(data)
    if found.table.facts.n_components or not data.dataset_id or found.n_dimensions > MAX_FEATURES:
        return found.n_components
    return memory.remember(
        data.dataset_id,
        ("components", data),
        lambda: suggest_n_components(found.points),
        lambda _: 0,
    )


def bounds_of_means(data: DataSpec) -> Floats:
    """The corners, (2, n_features), beyond which a starting mean makes no sense."""

    def make() -> Floats:
        X = prepared(data).points
        margin = 10 * np.ptp(X, axis=0).max()
        return np.array([X.min(axis=0) - margin, X.max(axis=0) + margin])

    return memory.remember(data.dataset_id, ("bounds of means", data), make, lambda _: 0)


def short_means(means: ArrayLike, sigma: float) -> Means:
    """Means to a ten-thousandth of σ, which is short enough for a link."""
    decimals = DIGITS - int(np.floor(np.log10(sigma)))
    return tuple(tuple(round(float(x), decimals) for x in mean) for mean in np.asarray(means))


def points_to_fold(data: DataSpec) -> Floats:
    """The points, if there are enough to cross-validate. The pages have no control for folds."""
    X = prepared(data).points
    if (count := len(pd.DataFrame(X).drop_duplicates())) < _FOLDS:
        raise ValueError(f"Held-out scores need {_FOLDS} different points; this data has {count}.")
    return X


@cached
def fitted(model: Model) -> LAND:
    return _fit(LAND(**model.parameters()), prepared(model.data).points)


def previewed(model: Model) -> LAND:
    """A rough fit that leaves the means where `model` has them. Its cost does not grow with N."""
    X, metric = prepared(model.data).points, model.metric
    rows = X[sample_rows(len(X), MAX_PREVIEW_ROWS)]
    rho = FAMILIES[metric.family].rescale_rho(metric.rho, len(rows) / len(X))
    return LAND(**replace(model, metric=replace(metric, rho=rho)).parameters()).preview(rows)


@cached
def choose(
    data: DataSpec,
    n_components: int | None,
    estimator: Estimator,
    background: bool,
    criterion: Criterion,
) -> Chosen:
    """Choose the family, σ and ρ, and K if it is None. Keeps the means that the search found."""
    land = LAND(
        n_components or "auto", estimator=estimator, background=background, criterion=criterion
    )
    _fit(land, points_to_fold(data))
    assert land.selection_ is not None
    if land.is_flat_:
        return Chosen(land.n_components_, None, None, len(land.selection_))
    assert land.metric_name_ is not None
    assert land.sigma_ is not None
    assert land.rho_ is not None
    sigma, rho = rounded(land.sigma_, DIGITS), rounded(land.rho_, DIGITS)
    metric = MetricSpec(data, land.metric_name_, sigma, rho)
    return Chosen(land.n_components_, metric, short_means(land.means_, sigma), len(land.selection_))


def held_out(model: Model) -> HeldOut:
    """On the folds of `references`. The model's means have seen those rows, so go unused."""
    return _held_out(replace(model, means=None))


@cached
def references(data: DataSpec, n_components: int) -> dict[str, HeldOut]:
    """Held-out scores of Gaussian mixtures and a KDE: see `reference_held_out`."""
    return reference_held_out(prepared(data).points, n_components)


@cached
def _held_out(model: Model) -> HeldOut:
    return held_out_scores(LAND(**model.parameters()), points_to_fold(model.data))


def _fit(land: LAND, X: Floats) -> LAND:
    # The pages read `converged_` and `is_normalised_`, and tell the user rather than the log.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return land.fit(X, progress=report)
