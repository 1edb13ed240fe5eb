"""What the Likelihood page draws: each family's curve over σ, and the normaliser's check."""

from collections import UserDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from manifold_core.backend.datasets import DataSpec
from manifold_core.backend.densities.density import budget_of, prepare_preview
from manifold_core.backend.densities.models import (
    DIGITS,
    Model,
    fitted,
    points_to_fold,
    references,
    short_means,
)
from manifold_core.backend.jobs.progress import last_partial, report
from manifold_core.backend.scales import MetricSpec, rounded
from manifold_core.backend.storage.cache import cached, load, save
from manifold_core.backend.storage.digests import digest
from manifold_core.backend.storage.stores import StorageError, storage_errors, store
from manifold_core.folds import HeldOut
from manifold_core.land import Criterion, Estimator, SigmaSweep, sweep_sigma
from manifold_core.metrics import FAMILIES

_CHECK_ROWS = 160
# The share of its progress by which `sweep_sigma` has scored every σ once.
_FIRST_PASS = 0.89


@dataclass(frozen=True)
class SweepSpec:
    """All that decides one family's curve."""

    data: DataSpec
    family: str
    rho: float
    n_components: int = 1
    estimator: Estimator = "maximum_likelihood"
    background: bool = True
    criterion: Criterion = "held_out"

    def model_at(self, curve: pd.DataFrame, row: int) -> Model:
        """The model for a row of its curve, with the means that a fold found there."""
        sigma = rounded(curve["sigma"].iloc[row], DIGITS)
        metric = MetricSpec(self.data, self.family, sigma, self.rho)
        means = short_means(curve.attrs["means"][row], sigma)
        return Model(metric, self.n_components, self.estimator, self.background, means=means)


@dataclass(frozen=True)
class FamilyCurve:
    """One family's curve, whole or so far."""

    spec: SweepSpec
    sweep: SigmaSweep
    is_complete: bool

    @property
    def curve(self) -> pd.DataFrame:
        return self.sweep.curve

    def model_at(self, row: int) -> Model:
        return self.spec.model_at(self.curve, row)

    def best_scores(self, criterion: Criterion) -> HeldOut:
        return self.sweep.held_out[self.sweep.best_row(criterion)]

    def is_best_at_edge(self, criterion: Criterion) -> bool:
        return int(self.curve[criterion].argmax()) in (0, len(self.curve) - 1)

    def nearest_row(self, sigma: float) -> int:
        return int(np.abs(np.log(self.curve["sigma"] / sigma)).argmin())


@dataclass(frozen=True)
class Sweep:
    """The families that have any score yet, by name, and the baselines once they are known."""

    families: dict[str, FamilyCurve]
    references: dict[str, HeldOut] | None = None
    is_complete: bool = False

    @property
    def first(self) -> FamilyCurve:
        return next(iter(self.families.values()))

    def starting_with(self, family: str) -> Self:
        ordered = sorted(self.families.items(), key=lambda item: item[0] != family)
        return replace(self, families=dict(ordered))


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
def sweep(specs: tuple[SweepSpec, ...]) -> Sweep:
    """Each curve in turn, published after each σ, and the baselines. A cancelled run resumes."""
    data, count = specs[0].data, specs[0].n_components
    # A resumed run replays what it had, and the curves on screen must not shrink meanwhile.
    shown: dict[str, FamilyCurve] = earlier.families if (earlier := last_partial()) else {}

    def publish(index: int, share: float, so_far: SigmaSweep) -> None:
        spec, size = specs[index], len(so_far.curve)
        if spec.family in shown and size < len(shown[spec.family].curve):
            return
        shown[spec.family] = FamilyCurve(spec, so_far, share >= 1)
        announce(index, share, "refining" if share > _FIRST_PASS else f"{size} done")
        for row in range(size):
            prepare_preview(spec.model_at(so_far.curve, row))

    def announce(index: int, share: float, stage: str) -> None:
        words = f"{FAMILIES[specs[index].family].title.lower()} metric, {stage}"
        found = Sweep(shown, references.peek(data, count))
        report(0.95 * (index + share) / len(specs), words, found)

    # In 2-D a σ is scored sooner than the baselines are; above, it takes many times as long.
    is_slow = not budget_of(data).is_2d
    if is_slow:
        report(None, "Gaussian mixtures and a KDE")
        references(data, count)
    for index, spec in enumerate(specs):
        if is_slow:
            announce(index, 0, "starting")
        whole = _family_sweep(spec, partial(publish, index))
        shown.pop(spec.family, None)
        publish(index, 1, whole)
        report(None, "Gaussian mixtures and a KDE")
        baselines = references(data, count)
    return Sweep({spec.family: shown[spec.family] for spec in specs}, baselines, True)


def _family_sweep(spec: SweepSpec, progress: Callable[[float, SigmaSweep], None]) -> SigmaSweep:
    """Kept by itself, so that a change to one family's ρ costs the others nothing."""
    key = sweep.call((spec,)).key
    if (found := load(f"{key}:curve")) is None:
        checkpoint = _Checkpoint(key)
        found = sweep_sigma(
            points_to_fold(spec.data), spec.n_components, None, spec.rho,
            metric=spec.family, background=spec.background, estimator=spec.estimator,
            criterion=spec.criterion, progress=progress, checkpoint=checkpoint,
        )  # fmt: skip
        with suppress(StorageError):
            save(f"{key}:curve", found)
        checkpoint.discard()
    return found


@cached
def normaliser_check(model: Model, component: int = 0) -> NormaliserCheck:
    """Fig. 4b, at sample sizes that are evenly spread on a logarithmic axis."""
    land = fitted(model)
    report(None, "drawing samples")
    count = budget_of(model.data).normaliser_draws
    rows = np.unique(np.geomspace(10, count, _CHECK_ROWS).round().astype(int)) - 1
    estimates = land.importance_sampling(count, component).iloc[rows].reset_index(drop=True)
    return NormaliserCheck(
        estimates, float(land.normalisers_[component]), land.integrator_ == "grid"
    )
