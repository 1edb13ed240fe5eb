"""The Gaussian process latent variable model (Lawrence, 2005), fitted by maximum a posteriori."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from manifold_core.arrays import Floats

# For data of unit variance. They keep the kernel matrix well enough conditioned to factorise.
_LOG_LIMITS = (-10.0, 8.0)


@dataclass(frozen=True)
class GPLVMFit:
    """`embedding` is measured in length scales, so a dimension that is switched off is flat."""

    embedding: Floats
    relevances: Floats


def fit_gplvm(data: Floats, n_components: int = 2, max_iter: int = 200) -> GPLVMFit:
    """Fit coordinates x under which each column of `data` is a draw from N(0, K + I/β).

    Kᵢⱼ = s · exp(−½ Σ_q a_q (x_iq − x_jq)²). The coordinates have a standard normal prior and
    start from the principal components; s, β and the relevances a are learned with them.
    """
    centred = data - data.mean(axis=0)
    centred = centred / np.sqrt(np.mean(centred**2))
    start = PCA(n_components, random_state=0).fit_transform(centred)
    start = start / start[:, 0].std()
    logs = np.r_[np.zeros(n_components + 1), np.log(0.1)]
    best = optimize.minimize(
        negative_log_posterior,
        np.r_[start.ravel(), logs],
        args=(centred,),
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None)] * start.size + [_LOG_LIMITS] * len(logs),
        options={"maxiter": max_iter},
    )
    relevances = np.exp(best.x[start.size : -2])
    coordinates = best.x[: start.size].reshape(start.shape)
    return GPLVMFit(coordinates * np.sqrt(relevances), relevances)


def negative_log_posterior(parameters: Floats, data: Floats) -> tuple[float, Floats]:
    """Up to a constant, with its gradient. `parameters` is x by rows, then log a, s and 1/β."""
    n, n_features = data.shape
    d = (len(parameters) - 2) // (n + 1)
    x, relevances = parameters[: n * d].reshape(n, d), np.exp(parameters[n * d : -2])
    signal, noise = np.exp(parameters[-2:])
    stretched = x * np.sqrt(relevances)
    kernel = signal * np.exp(-np.minimum(cdist(stretched, stretched, "sqeuclidean") / 2, 50))
    factor = linalg.cholesky(kernel + noise * np.eye(n), lower=True, check_finite=False)
    inverse = linalg.lapack.dpotri(factor, lower=True)[0]
    inverse += np.tril(inverse, -1).T
    solved = inverse @ data
    value = (
        n_features * np.log(factor.diagonal()).sum() + (np.sum(solved * data) + np.sum(x**2)) / 2
    )

    by_covariance = (n_features * inverse - solved @ solved.T) / 2
    by_log_kernel = by_covariance * kernel
    pull = by_log_kernel @ x - by_log_kernel.sum(axis=1, keepdims=True) * x
    gradient = np.r_[
        (2 * relevances * pull + x).ravel(),
        relevances * np.sum(pull * x, axis=0),
        by_log_kernel.sum(),
        noise * np.trace(by_covariance),
    ]
    return float(value), gradient
