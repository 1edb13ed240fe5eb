"""The LAND that a page's settings name: fitting it, scoring it, and choosing it automatically."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.backend.cache import cached
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.progress import report
from manifold_core.backend.scales import rounded
from manifold_core.baselines.density import reference_scores
from manifold_core.land import LAND, Criterion, Estimator, Normaliser, held_out_scores

Means = tuple[tuple[float, ...], ...]

# As many as the box beside a slider shows.
DIGITS = 4
_FOLDS = 5


@dataclass(frozen=True)
class Model:
    """Everything that decides a fit. The search tries `means` besides its usual starts."""

    data: DataSpec
    n_components: int
    sigma: float
    rho: float
    estimator: Estimator = "maximum_likelihood"
    normaliser: Normaliser = "auto"
    means: Means | None = None

    def parameters(self) -> dict[str, Any]:
        """The arguments of `LAND`."""
        names = ("n_components", "sigma", "rho", "estimator", "normaliser")
        return {name: getattr(self, name) for name in names} | {"means_init": self.means}


@dataclass(frozen=True)
class Chosen:
    """An automatic choice. It `is_flat` if no curved model was clearly better than Gaussians."""

    model: Model
    is_flat: bool
    n_tried: int


def short_means(means: ArrayLike, sigma: float) -> Means:
    """Means to a ten-thousandth of σ, which is short enough for an address."""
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
    return LAND(**model.parameters()).fit(prepared(model.data).points, progress=report)


@cached
def choose(
    data: DataSpec, n_components: int | None, estimator: Estimator, criterion: Criterion
) -> Chosen:
    """Choose σ and ρ, and K if it is None. The model keeps the means that the search found."""
    X = points_to_fold(data)
    land = LAND(n_components or "auto", metric="local", estimator=estimator, criterion=criterion)
    land.fit(X, progress=report)
    assert land.selection_ is not None
    assert land.sigma_ is not None
    assert land.rho_ is not None
    sigma, rho = rounded(land.sigma_, DIGITS), rounded(land.rho_, DIGITS)
    means = short_means(land.means_, sigma)
    model = Model(data, land.n_components_, sigma, rho, estimator, means=means)
    return Chosen(model, land.is_flat_, len(land.selection_))


@cached
def held_out(
    data: DataSpec, n_components: int, sigma: float, rho: float, estimator: Estimator
) -> pd.Series:
    """`held_out` and `held_out_error`, on the folds of `references`.

    It takes no means to start from, since those have seen the held-out points.
    """
    land = LAND(n_components, sigma, rho, estimator=estimator)
    scores = held_out_scores(land, points_to_fold(data))
    return pd.Series({"held_out": scores.mean, "held_out_error": scores.error})


@cached
def references(data: DataSpec, n_components: int) -> pd.DataFrame:
    """Held-out scores of Gaussian mixtures and a kernel estimate: see `reference_scores`."""
    return reference_scores(prepared(data).points, n_components)
