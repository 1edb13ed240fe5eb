"""The densities that a LAND is compared with: Gaussian mixtures and a KDE."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity

from manifold_core.arrays import Floats
from manifold_core.checks import check_data
from manifold_core.folds import Folds, HeldOut, split
from manifold_core.spread import spread
from manifold_core.threads import serial_libraries

_MAX_BANDWIDTH_ROWS = 1000


@serial_libraries()
def fit_gaussian_mixture(X: Floats, n_components: int, random_state: int = 0) -> GaussianMixture:
    """The best of three EM runs, with a variance floor that scales with the data."""
    mixture = GaussianMixture(
        n_components,
        reg_covar=1e-6 * spread(X) ** 2,
        n_init=3 if n_components > 1 else 1,
        random_state=random_state,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(X)


def fit_gaussian_mixture_by_bic(X: Floats, max_components: int = 10) -> GaussianMixture:
    """The Gaussian mixture with the lowest Bayesian information criterion."""
    # BIC cannot stop a component that collapses onto a few rows.
    supported = len(np.unique(X, axis=0)) // (3 * (X.shape[1] + 1))
    counts = range(1, int(np.clip(supported, 1, max_components)) + 1)
    return min((fit_gaussian_mixture(X, count) for count in counts), key=lambda fit: fit.bic(X))


def fit_kernel_density(X: Floats) -> KernelDensity:
    """A Gaussian kernel estimate whose bandwidth is cross-validated within `X`."""
    sample = X[np.random.default_rng(0).permutation(len(X))[:_MAX_BANDWIDTH_ROWS]]
    bandwidths, likelihoods = spread(X) * np.geomspace(0.02, 1.5, 16), np.zeros(16)
    # `GridSearchCV` would work out the same distances for every bandwidth.
    for train, test in split(sample, min(5, len(np.unique(sample, axis=0)))):
        squares = cdist(sample[test], sample[train], "sqeuclidean")
        nearest = squares.min(axis=1)
        for n, width in enumerate(bandwidths):
            heights = np.exp(-np.minimum((squares - nearest[:, None]) / (2 * width**2), 50))
            logs = np.log(heights.sum(axis=1)) - nearest / (2 * width**2)
            likelihoods[n] += (logs - X.shape[1] * np.log(width)).sum()
    # The best bandwidth shrinks at a known rate as the points grow in number.
    bandwidth = bandwidths[likelihoods.argmax()] * (len(sample) / len(X)) ** (1 / (X.shape[1] + 4))
    # One leaf makes the sums exact: the tree's own bounds lose the far tails to rounding.
    return KernelDensity(bandwidth=bandwidth, leaf_size=len(X)).fit(X)


def reference_held_out(X: ArrayLike, n_components: int = 1, folds: Folds = 5) -> dict[str, HeldOut]:
    """Each baseline's held-out scores, fitted and scored on the same rows as a LAND's folds.

    Keys: "gaussian_mixture" with the same number of components, "gaussian_mixture_bic" and
    "kernel_density".
    """
    data = check_data(X)
    fitters = {
        "gaussian_mixture": lambda train: fit_gaussian_mixture(train, n_components),
        "gaussian_mixture_bic": fit_gaussian_mixture_by_bic,
        "kernel_density": fit_kernel_density,
    }
    pairs = split(data, folds)
    rows = np.concatenate([test for _, test in pairs])
    return {
        name: HeldOut(rows, np.concatenate([fit(data[a]).score_samples(data[b]) for a, b in pairs]))
        for name, fit in fitters.items()
    }


def reference_scores(X: ArrayLike, n_components: int = 1, folds: Folds = 5) -> pd.DataFrame:
    """`reference_held_out` as a table: `held_out` and its standard error, `held_out_error`."""
    found = reference_held_out(X, n_components, folds)
    rows = [(scores.mean, scores.error) for scores in found.values()]
    return pd.DataFrame(rows, index=list(found), columns=["held_out", "held_out_error"])
