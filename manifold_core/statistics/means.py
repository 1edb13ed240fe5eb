"""The Fréchet mean, and principal geodesic analysis about it."""

from operator import itemgetter
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from manifold_core.arrays import Floats
from manifold_core.checks import as_floats, check_data, check_points
from manifold_core.geodesics import FINE
from manifold_core.metrics import Metric

_CANDIDATES = 24
_SCREENED = 150
_STARTS = 2


def frechet_mean(metric: Metric, X: ArrayLike, weights: ArrayLike | None = None) -> Floats:
    """The point (n_features,) with the least mean squared geodesic distance to the rows of `X`.

    There can be several local minima, so the descent starts from the best of some rows.
    """
    metric.contains(X)  # refuses columns in another order
    points = check_points(X, metric.n_features, "X")
    shares = np.ones(len(points)) if weights is None else as_floats(weights, "weights")
    if shares.shape != (len(points),) or not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
        raise ValueError("weights must be a non-negative number for each row, and X have a row.")
    points, shares = points[shares > 0], shares[shares > 0] / shares.sum()
    sample = np.random.default_rng(0).permutation(len(points))[:_SCREENED]
    candidates = np.vstack([shares @ points, points[sample[:_CANDIDATES]]])
    candidates = np.clip(candidates, *metric.bounds.T)
    distances = metric.pairwise_distances(candidates, points[sample], approximate=True)
    starts = candidates[np.argsort(distances**2 @ shares[sample])[:_STARTS]]
    minima = [_descend(metric, points, shares, start) for start in starts]
    return min(minima, key=itemgetter(0))[1]


def _descend(metric: Metric, points: Floats, shares: Floats, start: Floats) -> tuple[float, Floats]:
    """The Fréchet variance and the mean, by L-BFGS on variables and values of order one."""
    variance = shares @ metric.distance(start, points) ** 2
    if variance == 0:
        return 0.0, start
    unit = np.minimum(np.sqrt(variance / np.diag(metric.matrix(start)[0])), 3 * metric.scale)

    def objective(offset: Floats) -> tuple[float, Floats]:
        mean = np.clip(start + unit * offset, *metric.bounds.T)
        paths = metric.geodesics(mean, points)
        gradient = -2 * metric.matrix(mean)[0] @ (shares @ paths.log)
        return float(shares @ paths.length**2 / variance), gradient * unit / variance

    # Lengths are smooth to about 1e-5, so a finer tolerance would only chase their noise.
    options = {"ftol": 1e-7, "gtol": 1e-4, "maxfun": 40, "maxls": 6}
    bounds = (metric.bounds - start[:, None]) / unit[:, None]
    result = minimize(
        objective, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return float(result.fun) * float(variance), np.clip(start + unit * result.x, *metric.bounds.T)


class PrincipalGeodesics(TransformerMixin, BaseEstimator):
    """Principal components of the rows' normal coordinates about their Fréchet mean.

    Attributes
    ----------
    mean_ : (n_features,)
    components_ : (n_components, n_features): velocities at the mean, orthonormal under the metric
    explained_variance_, explained_variance_ratio_ : (n_components,), in squared geodesic distance
    """

    def __init__(self, metric: Metric, n_components: int = 2) -> None:
        self.metric = metric
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        points = check_data(X)
        validate_data(self, X, ensure_min_samples=2)
        if self.n_components not in range(1, points.shape[1] + 1):
            raise ValueError(
                f"n_components must be from 1 to {points.shape[1]}; got {self.n_components!r}."
            )
        self.mean_ = frechet_mean(self.metric, X)
        self._normal = self.metric.normal_coordinates(self.mean_, FINE._replace(alternatives=2))
        coordinates = self._normal.at(points).coordinates
        variances, axes = np.linalg.eigh(coordinates.T @ coordinates / len(points))
        axes = axes[:, ::-1][:, : self.n_components]
        self._axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        self.components_ = np.linalg.solve(self._normal.root, self._axes).T
        self.explained_variance_ = variances[::-1][: self.n_components]
        self.explained_variance_ratio_ = self.explained_variance_ / max(variances.sum(), 1e-300)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Each row's geodesic distance from the mean along each component."""
        check_is_fitted(self)
        points = check_data(X)
        validate_data(self, X, reset=False)
        return self._normal.at(points).coordinates @ self._axes

    def inverse_transform(self, scores: ArrayLike) -> Floats:
        """Where geodesics from the mean with these `scores` arrive."""
        check_is_fitted(self)
        return self.metric.exp(
            self.mean_, check_points(scores, self.n_components, "scores") @ self.components_
        )
