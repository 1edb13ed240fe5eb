"""The best Σ⁻¹ for a fixed mean. The model is an exponential family in it, so Newton's method
needs few steps."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import decay, kernel


@kernel
def fit_precision(
    coordinates: Floats, weights: Floats, whitener: Floats, guess: Floats, regularisation: float
) -> tuple[Floats, float]:
    """Maximise −½ tr P − log Σ_j weights_j exp(−½ v_jᵀ P v_j), where v = whitener · u.

    `whitener` makes the data's second moment the identity. Returns P and the log of the sum.
    A plain Gaussian's log-likelihood is mixed in with the weight `regularisation`. That keeps P
    positive definite, and does not move the optimum when the metric is constant.
    """
    dimension = len(whitener)
    rows, columns = np.triu_indices(dimension)
    count = len(rows)
    halves = np.where(rows == columns, 0.5, 1.0)
    features = _features(coordinates, whitener, rows, columns, halves)
    mass, weighted = np.empty(len(weights)), np.empty(len(weights))
    gradient, hessian = np.empty(count), np.empty((count, count))
    means = np.empty(count)

    precision = guess.copy()
    cost, total = _cost(features, weights, rows, columns, precision, regularisation, mass)
    for _ in range(50):
        covariance = np.linalg.inv(precision)
        for a in range(count):
            feature, mean = features[a], 0.0
            for n in range(len(mass)):
                weighted[n] = mass[n] * feature[n]
                mean += weighted[n]
            means[a] = mean / total
            i, j = rows[a], columns[a]
            gradient[a] = (
                halves[a] * ((1 + regularisation) * (i == j) - regularisation * covariance[i, j])
                - means[a]
            )
            for b in range(a + 1):
                other, product = features[b], 0.0
                for n in range(len(mass)):
                    product += weighted[n] * other[n]
                k, m = rows[b], columns[b]
                pairs = covariance[i, k] * covariance[j, m] + covariance[i, m] * covariance[j, k]
                hessian[a, b] = product / total - means[a] * means[b]
                hessian[a, b] += regularisation * halves[a] * halves[b] * pairs
                hessian[b, a] = hessian[a, b]
        step = np.linalg.solve(hessian, gradient)
        if not (step * gradient).sum() > 2e-6:
            break
        trial_cost, trial_total, trial = np.inf, total, precision.copy()
        for halving in range(40):
            for a in range(count):
                value = precision[rows[a], columns[a]] - step[a] * 0.5**halving
                trial[rows[a], columns[a]] = trial[columns[a], rows[a]] = value
            trial_cost, trial_total = _cost(
                features, weights, rows, columns, trial, regularisation, mass
            )
            if trial_cost < cost:
                break
        if not trial_cost < cost:
            break
        precision, cost, total = trial, trial_cost, trial_total
    return precision, np.log(total)


@kernel
def _features(
    coordinates: Floats, whitener: Floats, rows: np.ndarray, columns: np.ndarray, halves: Floats
) -> Floats:
    """The products v_i v_j that make up ½ vᵀ P v, one row for each entry of P's upper half."""
    white = whitener @ coordinates.T
    features = np.empty((len(rows), len(coordinates)))
    for a in range(len(rows)):
        feature, first, second = features[a], white[rows[a]], white[columns[a]]
        for n in range(len(feature)):
            feature[n] = halves[a] * first[n] * second[n]
    return features


@kernel
def _cost(
    features: Floats,
    weights: Floats,
    rows: np.ndarray,
    columns: np.ndarray,
    precision: Floats,
    regularisation: float,
    mass: Floats,
) -> tuple[float, float]:
    """The value to minimise and the normaliser; `mass` receives each node's share of that."""
    eigenvalues = np.linalg.eigvalsh(precision)
    if eigenvalues[0] <= 0:
        return np.inf, np.inf
    mass[:] = 0.0
    for a in range(len(rows)):
        feature, entry = features[a], precision[rows[a], columns[a]]
        for n in range(len(mass)):
            mass[n] += entry * feature[n]
    total = 0.0
    for n in range(len(mass)):
        mass[n] = weights[n] * decay(mass[n])
        total += mass[n]
    barrier = regularisation * np.log(eigenvalues).sum()
    return ((1 + regularisation) * eigenvalues.sum() - barrier) / 2 + np.log(total), total
