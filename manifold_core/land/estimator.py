"""`LAND`: the scikit-learn face of the package."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.folds import Folds, thin
from manifold_core.geometry.checks import check_data, check_points, check_positive
from manifold_core.geometry.metric import LocalMetric
from manifold_core.land.checks import check_count, check_estimator, check_option, draw_seed
from manifold_core.land.component import Estimator
from manifold_core.land.curve import Criterion, sigma_curve
from manifold_core.land.density import log_joints
from manifold_core.land.efforts import effort_for
from manifold_core.land.em import marginalise
from manifold_core.land.fitting import Fitter, Progress, Solution
from manifold_core.land.selection import select
from manifold_core.land.validation import Setting, Validation
from manifold_core.threads import serial_libraries

Normaliser = Literal["auto", "grid", "importance"]


class LAND(DensityMixin, BaseEstimator):
    """A mixture of locally adaptive normal distributions on one learned metric.

    Each component is p(x) = exp(−½ uᵀ Σ⁻¹ u) / C̃, where u = √M(μ) · Log_μ(x) and C̃ makes it
    integrate to 1 over R^D (Arvanitidis, Hansen and Hauberg).

    Parameters
    ----------
    n_components, sigma, rho : a value, or "auto" to choose it by cross-validated likelihood.
        σ is in the data's unit and ρ in that unit squared.
    estimator : "maximum_likelihood" over R^D; "riemannian", the paper's fit under the metric's
        own measure, then re-normalised; or intrinsic "least_squares".
    normaliser : "grid" (2-D only), "importance" sampling, or "auto" for the grid where it exists.
    criterion : what picks an automatic σ: "held_out" or "train" likelihood, or the "posterior"
        under a log-normal prior. ρ and K are always chosen on held-out points.
    folds : a count or a scikit-learn splitter, for the automatic choices.
    means_init : (n_components, n_features), tried besides the usual starts.
    random_state : seeds the optimiser and the importance samples.

    Attributes
    ----------
    n_components_, sigma_, rho_ : the values used
    metric_ : the `LocalMetric`. Above 2-D it holds at most 2,000 rows, `n_samples_fit_`, and its
        ρ is scaled to match.
    weights_ : (n_components,)
    means_ : (n_components, n_features)
    covariances_ : (n_components, n_features, n_features), in normal coordinates
    normalisers_, normaliser_errors_, effective_sample_sizes_ : (n_components,); the last two are
        NaN on a grid
    log_likelihoods_ : the estimator's likelihood after each of the final EM iterations
    n_bounded_ : how many fitted points needed the straight-line bound
    selection_ : a DataFrame of the settings tried and their held-out likelihood, or None
    converged_, n_iter_ : of the search for the means
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = 1,
        sigma: float | Literal["auto"] = "auto",
        rho: float | Literal["auto"] = "auto",
        *,
        estimator: Estimator = "maximum_likelihood",
        normaliser: Normaliser = "auto",
        criterion: Criterion = "held_out",
        folds: Folds = 5,
        means_init: ArrayLike | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.sigma = sigma
        self.rho = rho
        self.estimator = estimator
        self.normaliser = normaliser
        self.criterion = criterion
        self.folds = folds
        self.means_init = means_init
        self.random_state = random_state

    @serial_libraries()
    def fit(self, X: ArrayLike, y: None = None, progress: Progress | None = None) -> Self:
        """Fit to `X` (n_samples, n_features); `progress` gets the share done and a message."""
        everything = check_data(validate_data(self, X, dtype=np.float64, ensure_min_samples=3))
        data, seed = thin(everything), draw_seed(self.random_state)
        kept_share = len(data) / len(everything)
        estimator = check_estimator(self.estimator)
        check_option(self.criterion, Criterion, "criterion")
        check_option(self.normaliser, Normaliser, "normaliser")
        if self.normaliser == "grid" and data.shape[1] != 2:
            raise ValueError(f'normaliser="grid" needs 2 features; got {data.shape[1]}.')

        setting, starts = self._choose(data, kept_share, seed, progress)
        count = setting.n_components
        if self.means_init is not None:
            starts.append(Solution(check_points(self.means_init, data.shape[1], "means_init")))
            if len(starts[-1].means) != count:
                raise ValueError(f"means_init must have {count} rows; got {len(starts[-1].means)}.")
        effort = effort_for(data.shape[1], count, self.normaliser == "importance", trial=False)
        fitter = Fitter(data, count, estimator, effort, seed)
        metric = LocalMetric(data, setting.sigma, setting.rho)
        solution = fitter.search(
            metric, starts, progress=progress if self.selection_ is None else None
        )
        if progress is not None:
            progress(0.95, "Normalising")
        fit = fitter.finish(metric, solution)

        self.n_components_, self.sigma_, self.rho_ = count, setting.sigma, setting.rho / kept_share
        self.metric_, self.n_samples_fit_ = metric, len(data)
        self.weights_, self.means_ = fit.mixture.weights, fit.mixture.means
        self.densities_ = fit.densities
        self.covariances_ = np.linalg.inv([density.precision for density in fit.densities])
        self.normalisers_, self.normaliser_errors_, self.effective_sample_sizes_ = np.transpose(
            [(d.normaliser, d.normaliser_error, d.effective_sample_size) for d in fit.densities]
        )
        self.log_likelihoods_ = np.array(fit.mixture.history)
        self.n_bounded_ = int(fit.log_joints()[1])
        self.converged_, self.n_iter_ = solution.converged, solution.n_iterations
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density on R^D of each row."""
        return marginalise(self._log_joints(X)[0])[0]

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log density, in nats a point."""
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each component's responsibility for each row, (n_samples, n_components)."""
        return marginalise(self._log_joints(X)[0])[1].T

    def predict(self, X: ArrayLike) -> Integers:
        """The most responsible component for each row."""
        return self._log_joints(X)[0].argmax(axis=0)

    def fit_predict(self, X: ArrayLike, y: None = None) -> Integers:
        """`fit`, then `predict` on the same rows."""
        return self.fit(X).predict(X)

    def bounded(self, X: ArrayLike) -> Booleans:
        """Which rows' Log failed, so that their score is the straight-line bound of Eq. 11."""
        return self._log_joints(X)[1]

    def normal_coordinates(self, X: ArrayLike, component: int = 0) -> Floats:
        """The rows in a component's tangent space, where the norm is the geodesic distance."""
        points = self._checked(X)
        return self.densities_[component].normal.at(points).coordinates

    def sample(self, n_samples: int = 1) -> tuple[Floats, Integers]:
        """Random points (n_samples, n_features), and the component that each came from."""
        check_is_fitted(self)
        rng = np.random.default_rng(draw_seed(self.random_state))
        labels = rng.choice(
            self.n_components_, check_count(n_samples, "n_samples"), p=self.weights_
        )
        points = np.empty((n_samples, self.n_features_in_))
        for k in np.unique(labels):
            points[labels == k] = self.densities_[k].sample(int((labels == k).sum()), rng)
        return points, labels

    def importance_sampling(self, n_samples: int = 10_000, component: int = 0) -> pd.DataFrame:
        """A component's normaliser from 1, 2, … `n_samples` fresh draws (Fig. 4b).

        Columns: `n_samples`, `normaliser`, `standard_error` and `effective_sample_size`.
        """
        check_is_fitted(self)
        rng = np.random.default_rng([draw_seed(self.random_state), 1])
        return self.densities_[component].importance_sampling(
            check_count(n_samples, "n_samples"), rng
        )

    def _choose(
        self, data: Floats, kept_share: float, seed: int, progress: Progress | None
    ) -> tuple[Setting, list[Solution]]:
        """The setting to fit, and the means that the folds found for it."""
        count = (
            None if self.n_components == "auto" else check_count(self.n_components, "n_components")
        )
        sigma = None if self.sigma == "auto" else check_positive(self.sigma, "sigma")
        rho = None if self.rho == "auto" else check_positive(self.rho, "rho") * kept_share
        self.selection_ = None
        if count and sigma and rho:
            return Setting(count, sigma, rho), []
        validation = Validation(data, self.folds, self.estimator, seed)
        selection = select(validation, count, sigma, rho, progress)
        setting, self.selection_ = selection.setting, selection.table
        self.selection_["rho"] /= kept_share
        scores = validation.scores[setting][: None if data.shape[1] == 2 else 1]
        if sigma is None and self.criterion != "held_out":
            curve = sigma_curve(
                data, setting.n_components, None, setting.rho, self.folds,
                estimator=self.estimator, criterion=self.criterion, random_state=self.random_state,
            )  # fmt: skip
            setting = setting._replace(sigma=curve.attrs["best_sigma"])
        return setting, [
            Solution(score.solution.means, proposals=score.solution.proposals) for score in scores
        ]

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "densities_")
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _log_joints(self, X: ArrayLike) -> tuple[Floats, Booleans]:
        points = self._checked(X)
        return log_joints(self.weights_, self.densities_, points)
