"""The Gaussian kernel density estimate that best predicts each point from the others."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import decay, kernel

MAX_KERNEL_DIMENSION = 10
_MAX_QUERIES = 300
_PATIENCE = 3
_STRAYS = 0.02  # the share of the most isolated points, which would otherwise decide it


def select_bandwidth(scores: Floats) -> tuple[int, float]:
    """How many leading principal `scores` the estimate should span, and its bandwidth.

    The remaining axes are modelled as Gaussian noise. Both are chosen by leave-one-out
    likelihood, so neither depends on the data's axes, nor on columns that are constant.
    """
    variances = scores.var(axis=0)
    rank = int((variances > 1e-12 * variances[0]).sum())
    queries = np.random.default_rng(0).permutation(len(scores))[:_MAX_QUERIES]
    squares = np.zeros((len(queries), len(scores)))
    squares[np.arange(len(queries)), queries] = np.inf
    best_gain, best, gaussian = -np.inf, (1, 1.0), 0.0
    for dimension in range(1, min(rank, MAX_KERNEL_DIMENSION) + 1):
        column = scores[:, dimension - 1] - scores[:, dimension - 1].mean()
        squares += (column[queries, None] - column) ** 2
        variance = variances[dimension - 1]
        gaussian = gaussian - (np.log(variance) + column[queries] ** 2 / variance) / 2
        if dimension < min(rank, 2):
            continue
        nearest = squares.min(axis=1)
        kept = np.argsort(nearest)[: len(queries) - int(_STRAYS * len(queries))]
        bandwidth, likelihood = _maximise(squares[kept], nearest[kept], dimension, variances[0])
        gain = likelihood - np.asarray(gaussian)[kept].mean()
        if gain > best_gain:
            best_gain, best = gain, (dimension, bandwidth)
        if dimension >= best[0] + _PATIENCE:
            break
    return max(best[0], min(scores.shape[1], 2)), best[1]


def _maximise(
    squares: Floats, nearest: Floats, dimension: int, largest: float
) -> tuple[float, float]:
    """The best bandwidth and its mean log-likelihood, up to the constant that a Gaussian has too.

    EM sets h² to the mean squared distance to the kernel that explains a point, for each axis.
    The secant method finds that fixed point in a few passes.
    """
    floor = np.log(1e-8 * largest)
    guess, previous = max(np.log(3 * nearest.mean() / dimension + 1e-300), floor), None
    for _ in range(12):
        likelihood, mean_square = _leave_one_out(squares, nearest, np.exp(guess))
        residual = max(np.log(mean_square / dimension + 1e-300), floor) - guess
        if abs(residual) < 1e-4:
            break
        slope = -0.5 if previous is None else (residual - previous[1]) / (guess - previous[0])
        previous = guess, residual
        guess = max(guess + np.clip(residual / max(-slope, 0.02), -1, 1), floor)
    return float(np.exp(guess / 2)), likelihood - dimension * guess / 2


@kernel
def _leave_one_out(squares: Floats, nearest: Floats, variance: float) -> tuple[float, float]:
    """The mean log of the kernels' mean height, and the mean squared distance under them."""
    likelihood = mean_square = 0.0
    for n in range(len(squares)):
        total = moment = 0.0
        for m in range(squares.shape[1]):
            exponent = min((squares[n, m] - nearest[n]) / (2 * variance), 100.0)
            weight = decay(exponent)
            total += weight
            moment += weight * exponent
        likelihood += np.log(total / (squares.shape[1] - 1)) - nearest[n] / (2 * variance)
        mean_square += nearest[n] + 2 * variance * moment / total
    return likelihood / len(squares), mean_square / len(squares)
