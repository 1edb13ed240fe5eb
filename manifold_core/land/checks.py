"""Checks and limits on what callers ask of a LAND."""

import numbers
import warnings
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_random_state

from manifold_core.arrays import Floats
from manifold_core.checks import check_data
from manifold_core.metrics import FAMILIES, LearnedMetric, Metric

RandomState = int | np.random.RandomState | None

# Σ has 55 entries here, and importance sampling cannot pin down many more.
MAX_FEATURES = 10
_ROUNDING = 16 * np.finfo(float).eps


def check_rows(X: ArrayLike, metric: type[LearnedMetric] | Metric | None) -> Floats:
    """`X` as an array of rows that can have a density, under `metric` if that is an instance."""
    data = check_data(check_dense(X))
    n_features = data.shape[1]
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"A LAND takes at most {MAX_FEATURES} features; got {n_features}. "
            "Reduce them first, for example to principal components."
        )
    ranges = np.ptp(data, axis=0)
    if (is_constant := ranges <= _ROUNDING * np.abs(data).max(axis=0)).any():
        raise ValueError(
            f"Column {is_constant.argmax() + 1} of {n_features} is constant, so the rows have no "
            "density: the likelihood would grow without limit. Leave that column out."
        )
    sample = data[:: 1 + len(data) // 10_000]
    if np.linalg.matrix_rank((sample - sample.mean(axis=0)) / ranges, rtol=1e-12) < n_features:
        warnings.warn(
            "The rows lie in a subspace, as one column follows from the others. Their likelihood "
            "is then set by a floor on Σ, and means little. Leave that column out.",
            stacklevel=4,
        )
    if metric is not None and not isinstance(metric, type):
        if metric.n_features != n_features:
            raise ValueError(f"The metric has {metric.n_features} features; X has {n_features}.")
        if not (inside := metric.contains(data)).all():
            raise ValueError(f"Row {inside.argmin()} of X is outside the metric's domain.")
    return data


def check_dense(X: Any) -> Any:
    """`X`, unless it is sparse."""
    if issparse(X):
        raise ValueError("X is sparse, and a LAND needs a dense array. Use X.toarray().")
    return X


def check_metric(metric: object) -> type[LearnedMetric] | Metric:
    """The family that `metric` names, or the instance that it is."""
    if isinstance(metric, str) and metric in FAMILIES:
        return FAMILIES[metric]
    if isinstance(metric, Metric) or (
        isinstance(metric, type) and issubclass(metric, LearnedMetric)
    ):
        return metric
    raise ValueError(f"metric must be one of {tuple(FAMILIES)} or a Metric; got {metric!r}.")


def check_count(value: object, name: str) -> int:
    """`value` as a whole number of at least 1."""
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1; got {value!r}.")
    return int(value)


def check_option(value: object, options: Any, name: str) -> None:
    """Refuse a `value` that is not one of the Literal `options`."""
    if value not in get_args(options):
        raise ValueError(f"{name} must be one of {get_args(options)}; got {value!r}.")


def draw_seed(random_state: RandomState) -> int:
    """One integer, from which every thread makes its own generator."""
    return int(check_random_state(random_state).randint(2**31 - 1))
