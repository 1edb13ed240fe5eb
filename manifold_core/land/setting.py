"""What decides a model: the settings that selection varies, and those that it holds fixed."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.land.checks import check_option
from manifold_core.land.component import Estimator, FitProblem
from manifold_core.land.options import Normaliser, Quality, choose_options
from manifold_core.land.training import TrainingSet
from manifold_core.metrics import LearnedMetric, Metric
from manifold_core.metrics.cloud import PointCloud


class ModelSetting(NamedTuple):
    """One model to fit or score. ρ is stated for all the rows, however many a fit sees.

    `metric` is a family, or an instance, whose own σ and ρ then stand here.
    """

    n_components: int
    metric: type[LearnedMetric] | Metric
    sigma: float
    rho: float

    @classmethod
    def of(cls, n_components: int, metric: Metric) -> "ModelSetting":
        """For an instance. One that is not learned has its length scale for σ, and no ρ."""
        if isinstance(metric, LearnedMetric):
            return cls(n_components, metric, metric.sigma, metric.rho)
        return cls(n_components, metric, metric.scale, np.nan)

    @property
    def family_name(self) -> str | None:
        """None for a metric that is not learned."""
        return self.metric.name if isinstance(self.metric, type | LearnedMetric) else None

    def describe(self) -> dict[str, object]:
        """The fields, with the family's name for the metric."""
        return self._asdict() | {"metric": self.family_name}

    def learn(self, X: PointCloud, share: float) -> Metric:
        """The metric on the rows `X`, which stand for this `share` of all the rows."""
        if isinstance(self.metric, type):
            return self.metric(X, self.sigma, self.metric.rescale_rho(self.rho, share))
        return self.metric.refit(X) if isinstance(self.metric, LearnedMetric) else self.metric


@dataclass(frozen=True)
class Method:
    """How every setting is fitted."""

    estimator: Estimator
    background: bool
    seed: int

    def __post_init__(self) -> None:
        check_option(self.estimator, Estimator, "estimator")
        check_option(self.background, Literal[True, False], "background")

    @property
    def has_background(self) -> bool:
        """The paper's two estimators stay as published, with none."""
        return self.background and self.estimator == "maximum_likelihood"

    def training_set(self, X: Floats, metric: type[LearnedMetric] | Metric) -> TrainingSet:
        """The rows `X`, ready for `metric` or any other with the same domain."""
        everywhere = np.tile([-np.inf, np.inf], (X.shape[1], 1))
        bounds = everywhere if isinstance(metric, type) else metric.bounds
        return TrainingSet(X, bounds if self.has_background else None, self.seed)

    def problem(
        self,
        data: TrainingSet,
        metric: Metric,
        n_components: int,
        quality: Quality,
        normaliser: Normaliser = "auto",
    ) -> FitProblem:
        """One fit, at its first stage."""
        options = choose_options(metric, n_components, quality, normaliser)
        return FitProblem(data, metric, self.estimator, options, options.initial)
