"""What the Likelihood page draws: the curve over σ, quick densities, and the normaliser's check."""

from collections import UserDict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from manifold_core.backend.cache import cached, load, save
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.density_pictures import (
    Cloud,
    DensityPicture,
    Grid,
    draw_cloud,
    marginal,
    section,
)
from manifold_core.backend.digests import digest
from manifold_core.backend.geodesics import terrain_of
from manifold_core.backend.models import (
    DIGITS,
    Model,
    fitted,
    points_to_fold,
    references,
    short_means,
)
from manifold_core.backend.progress import last_partial, report
from manifold_core.backend.scales import rounded
from manifold_core.backend.stores import StorageError, storage_errors, store
from manifold_core.land import LAND, Criterion, Estimator, sigma_curve

SKETCH_DRAWS = 1200
_SKETCH_NODES = 130
_CHECK_DRAWS = {True: 20_000, False: 4000}  # in 2-D and above
_CHECK_ROWS = 160
# The share of its progress by which `sigma_curve` has scored every σ once.
_FIRST_PASS = 0.89


@dataclass(frozen=True)
class Sweep:
    """A `sigma_curve`, whole or so far, and the `reference_scores` once they are known."""

    curve: pd.DataFrame
    is_complete: bool
    references: pd.DataFrame | None = None

    def best_row(self, criterion: Criterion) -> int:
        return int(self.curve[criterion].argmax())

    def is_best_at_edge(self, criterion: Criterion) -> bool:
        return self.best_row(criterion) in (0, len(self.curve) - 1)

    def nearest_row(self, sigma: float) -> int:
        return int(np.abs(np.log(self.curve["sigma"] / sigma)).argmin())

    def model_at(self, row: int, like: Model) -> Model:
        """The model for a row of the curve, with the means that a fold found there."""
        sigma = rounded(self.curve["sigma"].iloc[row], DIGITS)
        return replace(like, sigma=sigma, means=short_means(self.curve.attrs["means"][row], sigma))


@dataclass(frozen=True)
class NormaliserCheck:
    """Running importance-sampling estimates, and the value that the fit itself uses."""

    estimates: pd.DataFrame
    normaliser: float
    is_from_grid: bool


class _Checkpoint(UserDict):
    """Finished folds, each stored once as it comes, so that they outlive a cancelled job."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def __contains__(self, name: object) -> bool:
        if name not in self.data and (value := load(self._key(name))) is not None:
            self.data[name] = value
        return name in self.data

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self.data[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[name] = value
        with suppress(StorageError):
            save(self._key(name), value)

    def discard(self) -> None:
        with suppress(StorageError), storage_errors():
            for name in self.data:
                store().delete(self._key(name))

    def _key(self, name: object) -> str:
        return f"{self._prefix}:{digest(name)}"


@cached
def sweep(
    data: DataSpec,
    n_components: int,
    rho: float,
    estimator: Estimator = "maximum_likelihood",
    criterion: Criterion = "held_out",
) -> Sweep:
    """The curve, published after each σ, and then its references. A cancelled run resumes."""
    X = points_to_fold(data)
    checkpoint = _Checkpoint(sweep.call(data, n_components, rho, estimator, criterion).key)
    like = Model(data, n_components, np.nan, rho, estimator)
    known, earlier = references.peek(data, n_components), last_partial()

    def publish(share: float, curve: pd.DataFrame) -> None:
        # A resumed run replays what it had, and the curve on screen must not shrink meanwhile.
        if earlier is None or len(curve) >= len(earlier.curve):
            so_far = Sweep(curve, False, known)
            stage = "; now refining them" if share > _FIRST_PASS else ""
            report(0.9 * share, f"{len(curve)} done{stage}", so_far)
            if X.shape[1] > 2:
                # Too slow to make while the pointer waits.
                for row in range(len(curve)):
                    sketch(so_far.model_at(row, like))

    curve = sigma_curve(
        X, n_components, None, rho,
        estimator=estimator, criterion=criterion, progress=publish, checkpoint=checkpoint,
    )  # fmt: skip
    report(0.9, "now the Gaussian mixtures and the kernel estimate", Sweep(curve, True, known))
    result = Sweep(curve, True, references(data, n_components))
    checkpoint.discard()
    return result


@cached
def sketch(model: Model) -> DensityPicture | Cloud:
    """A quick fit that leaves the means where `model` has them; see `sketch_picture`."""
    X = prepared(model.data).points
    land = LAND(**model.parameters()).preview(X)
    if X.shape[1] > 2:
        return draw_cloud(land, SKETCH_DRAWS)
    return section(land, _sketch_grid(model.data, (0, 1)))


def sketch_picture(model: Model, axes: tuple[int, int] = (0, 1)) -> DensityPicture | None:
    """In 2-D, made on the spot. Otherwise a marginal, or None until `sweep` has made the sketch."""
    found = sketch(model) if prepared(model.data).n_dimensions == 2 else sketch.peek(model)
    return marginal(found, _sketch_grid(model.data, axes)) if isinstance(found, Cloud) else found


@cached
def normaliser_check(model: Model, component: int = 0) -> NormaliserCheck:
    """Fig. 4b, at sample sizes that are evenly spread on a logarithmic axis."""
    land = fitted(model)
    report(None, "drawing samples")
    count = _CHECK_DRAWS[land.n_features_in_ == 2]
    rows = np.unique(np.geomspace(10, count, _CHECK_ROWS).round().astype(int)) - 1
    estimates = land.importance_sampling(count, component).iloc[rows].reset_index(drop=True)
    is_from_grid = land.integrator_ == "grid"
    return NormaliserCheck(estimates, float(land.normalisers_[component]), is_from_grid)


def _sketch_grid(data: DataSpec, axes: tuple[int, int]) -> Grid:
    return Grid.over(terrain_of(data, axes).window, axes, _SKETCH_NODES)
