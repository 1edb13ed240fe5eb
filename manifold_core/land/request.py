"""What a `LAND`'s parameters ask for, and the setting that answers it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from manifold_core.arrays import Floats
from manifold_core.checks import check_positive
from manifold_core.folds import Folds, HeldOut
from manifold_core.land.background import far_outliers
from manifold_core.land.checks import (
    RandomState,
    check_count,
    check_metric,
    check_option,
    check_rows,
    draw_seed,
)
from manifold_core.land.cross_validation import CrossValidation
from manifold_core.land.curve import Criterion, sigma_curve
from manifold_core.land.fitting import Progress
from manifold_core.land.initialisation import Start
from manifold_core.land.selection import SettingSearch, suggest_n_components
from manifold_core.land.setting import Method, ModelSetting
from manifold_core.metrics import FAMILIES, LearnedMetric, LocalMetric, Metric
from manifold_core.threads import serial_libraries


@dataclass(frozen=True)
class Request:
    """Checked parameters, with None for each one that is to be chosen."""

    n_components: int | None
    metrics: list[type[LearnedMetric] | Metric]
    sigma: float | None
    rho: float | None
    method: Method
    criterion: Criterion
    folds: Folds
    random_state: RandomState

    @classmethod
    def checked(cls, parameters: Mapping[str, Any]) -> Self:
        """From the `parameters` of a `LAND`."""
        given = {name: value for name, value in parameters.items() if not _is_auto(value)}
        count = (
            check_count(given["n_components"], "n_components") if "n_components" in given else None
        )
        sigma, rho = (
            check_positive(given[name], name) if name in given else None
            for name in ("sigma", "rho")
        )
        metrics: list[type[LearnedMetric] | Metric] = list(FAMILIES.values())
        if "metric" in given or sigma or rho:
            metrics = [check_metric(given.get("metric", LocalMetric))]
        if (sigma or rho) and not isinstance(metrics[0], type):
            raise ValueError("A metric that is given as an instance takes no sigma or rho.")
        check_option(parameters["criterion"], Criterion, "criterion")
        seed = draw_seed(parameters["random_state"])
        method = Method(parameters["estimator"], parameters["background"], seed)
        others = (parameters[name] for name in ("criterion", "folds", "random_state"))
        return cls(count, metrics, sigma, rho, method, *others)

    @property
    def is_complete(self) -> bool:
        """Whether nothing is left to choose."""
        has_scales = bool(self.sigma and self.rho) or not isinstance(self.metrics[0], type)
        return bool(self.n_components) and has_scales

    def default(self, X: Floats) -> ModelSetting:
        """The first family at its default scales, where none are given."""
        count, metric = self.n_components or suggest_n_components(X), self.metrics[0]
        if not isinstance(metric, type):
            return ModelSetting.of(count, metric)
        if self.sigma and self.rho:
            return ModelSetting(count, metric, self.sigma, self.rho)
        scales = metric.default_scales(X)
        return ModelSetting(count, metric, self.sigma or scales.sigma, self.rho or scales.rho)

    def choose(
        self, X: Floats, progress: Progress | None
    ) -> tuple[ModelSetting, list[Start], pd.DataFrame | None]:
        """The setting to fit, the means that the folds found for it, and all that was tried."""
        if self.is_complete:
            return self.default(X), [], None
        # Far outliers score alike under every setting, and would only disturb the folds.
        rows = X[~far_outliers(X)] if self.method.has_background else X
        validation = CrossValidation(rows, self.folds, self.method)
        selection = SettingSearch(
            validation, self.metrics, self.n_components, self.sigma, self.rho, progress
        )
        setting = selection.run()
        starts = [Start(score.start.means) for score in validation.scores[setting][:2]]
        if self.sigma is None and self.criterion != "held_out" and isinstance(setting.metric, type):
            curve = sigma_curve(
                rows, setting.n_components, None, setting.rho, self.folds, metric=setting.metric,
                estimator=self.method.estimator, background=self.method.background,
                criterion=self.criterion, random_state=self.random_state,
            )  # fmt: skip
            setting = setting._replace(sigma=curve.attrs["best_sigma"])
        return setting, starts, selection.table()


@serial_libraries()
def held_out_scores(land: BaseEstimator, X: ArrayLike) -> HeldOut:
    """Cross-validate a `LAND` whose settings are all given, on its `folds`.

    Its `means_init` is not used, since those means may have seen the held-out rows.
    """
    request = Request.checked(land.get_params(deep=False))
    if not request.is_complete:
        raise ValueError('held_out_scores needs a LAND with no setting left at "auto".')
    data = check_rows(X, request.metrics[0])
    return CrossValidation(data, request.folds, request.method).score(request.default(data), "fold")


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
