"""Choosing the metric's family, σ, ρ and K by held-out likelihood."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.baselines.density import fit_gaussian_mixture_by_bic
from manifold_core.checks import check_data
from manifold_core.folds import compare
from manifold_core.land.background import far_outliers
from manifold_core.land.cross_validation import CrossValidation
from manifold_core.land.fitting import Progress
from manifold_core.land.setting import Setting
from manifold_core.metrics import LearnedMetric, Metric

MAX_COMPONENTS = 8
# A ρ of this many times the typical one leaves the metric constant to within 1%.
FLAT_RHO = 100
_MAX_SUGGESTION_ROWS = 1000
_MIN_GAIN = 2e-3


class Node(NamedTuple):
    """K, with σ in half octaves and ρ in half decades from a family's defaults."""

    n_components: int
    sigma_step: int = 0
    rho_step: int = 0


def suggest_n_components(X: ArrayLike) -> int:
    """Enough components for the data under any metric, quickly: as many as BIC gives Gaussians.

    A flat metric makes a LAND mixture a Gaussian one, and a curved metric needs no more.
    """
    data = check_data(X)
    data = data[np.random.default_rng(0).permutation(len(data))[:_MAX_SUGGESTION_ROWS]]
    data = np.unique(data[~far_outliers(data)], axis=0)
    return int(fit_gaussian_mixture_by_bic(data, _max_components(data)).n_components)


def select(
    validation: CrossValidation,
    metrics: Sequence[type[LearnedMetric] | Metric],
    n_components: int | None,
    sigma: float | None,
    rho: float | None,
    progress: Progress | None = None,
) -> Setting:
    """The best setting among `metrics`, searching over whichever of the three is None.

    Settings are ranked by quick fits, and each metric's best is then fitted properly.
    """
    first = n_components or suggest_n_components(validation.X)
    searches = [_Search(validation, each, n_components, sigma, rho, progress) for each in metrics]
    finalists = [search.setting(search.climb(Node(first))) for search in searches]
    if rho is None and isinstance(metrics[0], type):
        finalists.insert(0, searches[0].flat(first))
    for setting in finalists:
        validation.score(setting, "fold", [setting] if setting in validation.scores else [])
    best = max(finalists, key=lambda setting: validation.held_out(setting).mean)
    lead = compare(validation.held_out(best), validation.held_out(finalists[0]))
    return finalists[0] if lead.lead < lead.error else best


def tabulate(validation: CrossValidation) -> pd.DataFrame:
    """A row for each setting that was tried."""
    rows = []
    for setting in validation.scores:
        scores = validation.held_out(setting)
        rows.append(
            setting.describe()
            | {"held_out": scores.mean}
            | {"held_out_error": scores.error, "numerical_error": scores.numerical_error}
        )
    return pd.DataFrame(rows)


class _Search:
    """Hill climbing over the nodes of one family."""

    def __init__(
        self,
        validation: CrossValidation,
        metric: type[LearnedMetric] | Metric,
        n_components: int | None,
        sigma: float | None,
        rho: float | None,
        progress: Progress | None,
    ) -> None:
        self._validation, self._metric, self._progress = validation, metric, progress
        self._n_components, self._sigma, self._rho = n_components, sigma, rho
        if isinstance(metric, type):
            self._scales = metric.default_scales(validation.X)
            self._typical = cache(lambda sigma: metric.typical_rho(validation.X, sigma))

    def setting(self, node: Node) -> Setting:
        if not isinstance(self._metric, type):
            return Setting.of(node.n_components, self._metric)
        sigma = self._sigma or self._scales.sigma * 2 ** (node.sigma_step / 2)
        relative = self._scales.rho / self._typical(self._scales.sigma) * 10 ** (node.rho_step / 2)
        rho = self._rho or relative * self._typical(sigma)
        return Setting(node.n_components, self._metric, sigma, rho)

    def flat(self, n_components: int) -> Setting:
        sigma = self._sigma or 8 * self._scales.sigma
        return Setting(n_components, self._metric, sigma, 1e4 * FLAT_RHO * self._typical(sigma))

    def score(self, node: Node) -> float:
        setting, validation = self.setting(node), self._validation
        if setting not in validation.scores:
            if self._progress is not None:
                # How many settings the search will take is unknown, so the bar only nears its end.
                share = 0.9 * (1 - np.exp(-len(validation.scores) / 20))
                self._progress(share, f"Trying K = {node.n_components}, σ = {setting.sigma:.3g}")
            validation.score(setting, "screening", validation.nearest(setting), cold=False)
        return round(validation.held_out(setting).mean, 9)

    def climb(self, node: Node) -> Node:
        enough = self.score(node) + _MIN_GAIN
        for other in self._neighbours(node):
            if self.score(other) > enough:
                return self.climb(other)
        return node

    def _neighbours(self, node: Node) -> Iterator[Node]:
        count, i, j = node
        for other in [(count, i, j + 2), (count, i, j - 2), (count, i + 2, j), (count, i - 2, j)]:
            if abs(other[1]) <= 8 and abs(other[2]) <= 6:
                yield Node(*other)
        if self._n_components is None:
            for more in (count + 1, count - 1):
                if 1 <= more <= _max_components(self._validation.X):
                    yield Node(more, i, j)


def _max_components(X: Floats) -> int:
    return int(np.clip(len(np.unique(X, axis=0)) // (8 * (X.shape[1] + 1)), 1, MAX_COMPONENTS))
