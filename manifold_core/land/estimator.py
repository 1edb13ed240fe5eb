"""`LAND`: the scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.checks import check_points
from manifold_core.folds import Folds, thin
from manifold_core.land.checks import (
    RandomState,
    check_count,
    check_dense,
    check_option,
    check_rows,
    draw_seed,
)
from manifold_core.land.component import Estimator
from manifold_core.land.curve import Criterion
from manifold_core.land.density import Evaluation
from manifold_core.land.fitting import Progress, finish, initialise, search_means
from manifold_core.land.importance import running_estimates
from manifold_core.land.initialisation import Start
from manifold_core.land.options import Normaliser, Quality
from manifold_core.land.request import Request
from manifold_core.land.selection import FLAT_RHO
from manifold_core.land.setting import ModelSetting
from manifold_core.metrics import LearnedMetric, Metric
from manifold_core.threads import serial_libraries


class LAND(DensityMixin, BaseEstimator):
    """A mixture of locally adaptive normal distributions on one metric, with a background.

    Each component is p_k(x) = exp(−½ uᵀ Σ⁻¹ u) / C̃, where u = √M(μ) · Log_μ(x) and C̃ makes it
    integrate to 1 over R^D (Arvanitidis, Hansen and Hauberg). The whole density is
    (1 − w) Σ_k π_k p_k(x) + w t(x), where t is a broad Student's t.

    Parameters
    ----------
    n_components, sigma, rho : a value, or "auto" to choose it by cross-validated likelihood.
        σ is in the data's unit. So is the paper's ρ, squared.
    metric : "auto" to choose the family likewise, or to take the paper's if σ or ρ is given; a
        name in `FAMILIES`; or any `Metric`, which is used as it is.
    background : whether there is one. Only maximum likelihood has it.
    estimator : "maximum_likelihood" over R^D; "riemannian", the paper's fit under the metric's
        own measure, then re-normalised; or intrinsic "least_squares".
    normaliser : "grid" (a learned metric in 2-D), "importance" sampling, or "auto".
    criterion : what picks an automatic σ: "held_out" or "train" likelihood, or the "posterior"
        under a log-normal prior. All else is chosen on held-out points.
    folds : a count or a scikit-learn splitter, for the automatic choices.
    means_init : (n_components, n_features), tried besides the usual starts.
    max_iter : the most EM iterations that move the means.
    random_state : seeds the optimiser and the importance samples.

    Attributes
    ----------
    n_components_, metric_name_, sigma_, rho_ : the values used; None where a metric has none
    metric_ : the `Metric`. If learned here, it has not seen far outliers, and above 2-D holds at
        most 2,000 rows, with ρ scaled to match.
    is_flat_ : whether ρ makes the metric constant, and so the components Gaussian
    weights_ : π, (n_components,), which sum to 1
    background_weight_ : w
    means_ : (n_components, n_features)
    covariances_ : (n_components, n_features, n_features), in normal coordinates
    integrator_ : "grid" or "importance"
    normalisers_, normaliser_errors_, effective_sample_sizes_ : (n_components,); the last is NaN
        on a grid
    is_normalised_ : whether the normalisers met their tolerance
    log_likelihoods_ : the estimator's likelihood after each of the final EM iterations
    n_samples_fit_, n_bounded_ : the rows fitted, and how many needed the straight-line bound
    selection_ : a DataFrame of the settings tried and their held-out likelihood, or None
    converged_, n_iter_ : of the search for the means
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = 1,
        sigma: float | Literal["auto"] = "auto",
        rho: float | Literal["auto"] = "auto",
        *,
        metric: str | Metric = "auto",
        background: bool = True,
        estimator: Estimator = "maximum_likelihood",
        normaliser: Normaliser = "auto",
        criterion: Criterion = "held_out",
        folds: Folds = 5,
        means_init: ArrayLike | None = None,
        max_iter: int = 50,
        random_state: RandomState = 0,
    ) -> None:
        self.n_components = n_components
        self.sigma = sigma
        self.rho = rho
        self.metric = metric
        self.background = background
        self.estimator = estimator
        self.normaliser = normaliser
        self.criterion = criterion
        self.folds = folds
        self.means_init = means_init
        self.max_iter = max_iter
        self.random_state = random_state

    @serial_libraries()
    def fit(self, X: ArrayLike, y: None = None, progress: Progress | None = None) -> Self:
        """Fit to `X` (n_samples, n_features); `progress` gets the share done and a message."""
        data, request = self._check(X)
        setting, starts, self.selection_ = request.choose(data, progress)
        later = progress if self.selection_ is None else None
        self._fit(data, request, setting, starts, "full", later)
        if not self.converged_:
            warnings.warn(
                f"EM did not converge in {self.max_iter} iterations. Raise max_iter, or fit fewer "
                "components.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if not self.is_normalised_:
            warnings.warn(
                f"The density integrates to 1 only to within {2 * self.density_.integral_error:.1%}"
                " (two standard errors). Try fewer features, or a larger rho.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    @serial_libraries()
    def preview(self, X: ArrayLike) -> Self:
        """Fit roughly and quickly: the means stay at `means_init` or at the best start, and an
        "auto" setting takes its default."""
        data, request = self._check(X)
        self.selection_ = None
        self._fit(data, request, request.default(data), [], "preview", None)
        return self

    def evaluate(self, X: ArrayLike) -> Evaluation:
        """Densities, responsibilities and normal coordinates, from one pass of geodesics."""
        check_is_fitted(self, "density_")
        return self.density_.evaluate(self._validated(X, reset=False))

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density on R^D of each row."""
        return self.evaluate(X).log_density

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log-likelihood."""
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each component's responsibility, (n_samples, n_components), background apart."""
        return self.evaluate(X).responsibilities

    def background_proba(self, X: ArrayLike) -> Floats:
        """The probability that each row came from the background: that it is an outlier."""
        return self.evaluate(X).background

    def predict(self, X: ArrayLike) -> Integers:
        """The most responsible component for each row."""
        return self.predict_proba(X).argmax(axis=1)

    def fit_predict(self, X: ArrayLike, y: None = None) -> Integers:
        """`fit`, then `predict` on the same rows."""
        return self.fit(X).predict(X)

    def bounded(self, X: ArrayLike) -> Booleans:
        """Which rows' Log failed, so that their score is the straight-line bound of Eq. 11."""
        return self.evaluate(X).bounded

    def normal_coordinates(self, X: ArrayLike, component: int = 0) -> Floats:
        """The rows in a component's tangent space, where the norm is the geodesic distance."""
        check_is_fitted(self, "density_")
        normal = self.density_.components[component].normal
        return normal.at(self._validated(X, reset=False)).coordinates

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None
    ) -> tuple[Floats, Integers]:
        """Random points (n_samples, n_features), and the component that each came from.

        A point from the background gets the component that `predict` gives it. Without a
        `random_state`, the estimator's is used.
        """
        rng = self._generator(random_state)
        return self.density_.sample(check_count(n_samples, "n_samples"), rng)

    def weighted_sample(
        self, n_samples: int, random_state: RandomState = None
    ) -> tuple[Floats, Floats, Integers]:
        """Importance samples, `n_samples` for each component: the points, weights that sum to 1,
        and the components, with −1 for the background. Above 2-D far cheaper than `sample`."""
        rng = self._generator(random_state)
        return self.density_.weighted_sample(check_count(n_samples, "n_samples"), rng)

    def importance_sampling(self, n_samples: int = 10_000, component: int = 0) -> pd.DataFrame:
        """A component's normaliser from 1, 2, … `n_samples` fresh draws (Fig. 4b).

        Columns: `n_samples`, `normaliser`, `standard_error` and `effective_sample_size`.
        """
        rng, count = self._generator(None), check_count(n_samples, "n_samples")
        return running_estimates(self.density_.components[component].weighted_draws(count, rng)[1])

    def _check(self, X: ArrayLike) -> tuple[Floats, Request]:
        request = Request.checked(self.get_params(deep=False))
        check_option(self.normaliser, Normaliser, "normaliser")
        check_count(self.max_iter, "max_iter")
        return check_rows(self._validated(X, reset=True), request.metrics[0]), request

    def _fit(
        self,
        X: Floats,
        request: Request,
        setting: ModelSetting,
        starts: Sequence[Start],
        quality: Quality,
        progress: Progress | None,
    ) -> None:
        count, metric, rows = setting.n_components, setting.metric, thin(X)
        data = request.method.training_set(rows, metric)
        if isinstance(metric, type):
            metric = setting.learn(data.cloud, len(rows) / len(X))
        problem = request.method.problem(data, metric, count, quality, self.normaliser)
        if self.means_init is not None:
            starts = [*starts, Start(check_points(self.means_init, X.shape[1], "means_init"))]
            if len(starts[-1].means) != count:
                raise ValueError(f"means_init must have {count} rows; got {len(starts[-1].means)}.")

        finalists = initialise(problem, count, starts, cold=quality == "full")
        searched = search_means(finalists, self.max_iter, progress)
        if progress is not None:
            progress(0.95, "Normalising")
        mixture, density = finish(searched)

        parts, is_learned = density.components, isinstance(metric, LearnedMetric)
        self.density_, self.metric_, self.metric_name_ = density, metric, setting.family_name
        self.n_components_, self.n_samples_fit_ = count, len(rows)
        self.sigma_ = setting.sigma if is_learned else None
        self.rho_ = setting.rho if is_learned else None
        self.weights_, self.background_weight_ = density.weights, density.background_weight
        self.means_ = mixture.means
        self.covariances_ = np.linalg.inv([part.precision for part in parts])
        self.integrator_ = problem.options.integrator.name
        self.normalisers_, self.normaliser_errors_, self.effective_sample_sizes_ = np.transpose(
            [part.normaliser for part in parts]
        )
        self.is_normalised_ = bool(density.integral_error <= problem.options.max_error)
        self.log_likelihoods_ = np.array(mixture.log_likelihoods)
        converged = np.all([component.logs.converged for component in mixture.components], axis=0)
        self.n_bounded_ = int(mixture.problem.counts @ ~converged)
        self.converged_, self.n_iter_ = searched.converged, searched.n_iter

    @property
    def is_flat_(self) -> bool:
        """Whether ρ makes the metric constant, and so the components Gaussian."""
        metric = self.metric_
        if not isinstance(metric, LearnedMetric):
            return False
        return bool(metric.rho > FLAT_RHO * metric.typical_rho(metric.X, metric.sigma))

    def _validated(self, X: ArrayLike, reset: bool) -> Floats:
        return validate_data(
            self,
            check_dense(X),
            reset=reset,
            dtype=np.float64,
            ensure_min_samples=3 if reset else 1,
        )

    def _generator(self, random_state: RandomState) -> np.random.Generator:
        check_is_fitted(self, "density_")
        return np.random.default_rng(
            draw_seed(self.random_state if random_state is None else random_state)
        )
