"""A Gaussian mixture with as many components as the density needs, and the saddles between them.

EM starts with too many components and merges the pairs that cost least likelihood, so that one run
visits every size and no cluster is left without a component. scikit-learn's mixture would start
again at each size, and has no prior to keep a component of a few rows from collapsing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logsumexp
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin

from manifold_core.arrays import Floats, Integers

_MAX_FEATURES = 10
_MIN_NOISE_FEATURES, _MIN_VARIANCE_STEP = 5, 2.0
_MAX_COMPONENTS = 100
# Small samples have the most local optima, and restarts cost them least.
_MAX_STARTS, _START_BUDGET = 4, 4000
_STEPS, _FINAL_STEPS = 8, 20
# Between AIC and BIC: a surplus component is merged later, but a missing one loses a cluster.
_PENALTY = 0.75
_SHRINKAGE = 0.1
_MIN_OVERLAP = 1e-3
_MAX_EXPONENT = 60.0
_RIDGELINE = expit(np.linspace(-8, 8, 41))[:, None, None, None]


@dataclass(frozen=True)
class Mixture:
    """M components fitted to n points. Log densities share an arbitrary constant."""

    responsibilities: Floats  # (M, n)
    labels: Integers  # (n,): the most probable component
    peaks: Floats  # (M,): log density at each mean
    saddles: Floats  # (M, M): lowest log density on the ridgeline between two means


@dataclass(frozen=True)
class _Gaussians:
    """Weighted Gaussians, whose log densities are linear in `_monomials` of a point."""

    means: Floats
    precisions: Floats
    coefficients: Floats

    @classmethod
    def from_moments(cls, moments: Floats, spacing: float) -> Self:
        dimension = round(np.sqrt(moments.shape[1])) - 1
        sums = moments.reshape(-1, dimension + 1, dimension + 1)
        counts = sums[:, :1, :1]
        means = sums[:, 1:, :1] / counts
        scatter = sums[:, 1:, 1:] - counts * means * means.mT
        ridge = _SHRINKAGE * np.einsum("mii->m", scatter) / counts.ravel() + spacing**2 / dimension
        # The subtraction above loses digits far from the origin.
        ridge += 1e-12 * np.einsum("mii->m", sums[:, 1:, 1:])
        precisions = counts * np.linalg.inv(scatter + ridge[:, None, None] * np.eye(dimension))
        linear = precisions @ means
        log_determinants = np.linalg.slogdet(precisions)[1][:, None, None]
        constant = means.mT @ linear - log_determinants - 2 * np.log(counts)
        forms = np.block([[constant, -linear.mT], [-linear, precisions]])
        return cls(means[..., 0], precisions, -0.5 * forms.reshape(len(sums), -1))

    def log_density(self, points: Floats) -> Floats:
        return logsumexp(self.coefficients @ _monomials(points).T, axis=0)

    def saddles(self, first: Integers, second: Integers) -> Floats:
        """The lowest density on each pair's ridgeline, which holds all its critical points."""
        linear = self.precisions @ self.means[..., None]
        curves = np.linalg.solve(
            _RIDGELINE * self.precisions[first] + (1 - _RIDGELINE) * self.precisions[second],
            _RIDGELINE * linear[first] + (1 - _RIDGELINE) * linear[second],
        )
        return np.min([self.log_density(points[..., 0]) for points in curves], axis=0)


@dataclass(frozen=True)
class _Fit:
    moments: Floats  # (M, monomials): their sums, weighted by responsibility
    responsibilities: Floats
    log_likelihoods: Floats


def fit_mixture(points: Floats, spacing: float, seed: int, size: int | None = None) -> Mixture:
    """The mixture of best penalised likelihood, or the largest with at most `size` components.

    `spacing`, the typical distance between neighbours, bounds the covariances from below.
    """
    scores = _leading_components(points)
    n_samples, dimension = scores.shape
    monomials = _monomials(scores)
    penalty = _PENALTY * (dimension + 1) * (np.log(n_samples) + dimension / 2)
    count = int(np.clip(n_samples // max(10, 3 * dimension), 1, _MAX_COMPONENTS))

    def score(fit: _Fit) -> float:
        return fit.log_likelihoods.sum() - penalty * len(fit.moments)

    fits, random = [], np.random.RandomState(seed)
    for _ in range(np.clip(_START_BUDGET // n_samples, 1, _MAX_STARTS)):
        centres = kmeans_plusplus(scores, count, random_state=random)[0]
        moments = np.eye(count)[pairwise_distances_argmin(scores, centres)].T @ monomials
        best = fit = _run_em(moments, monomials, spacing, 2 * _STEPS)
        while (surplus := len(fit.moments) - (size or 1)) > 0:
            moments = _merge_pairs(fit, monomials, spacing, penalty, surplus)
            fit = _run_em(moments, monomials, spacing, _STEPS)
            best = fit if size else max(best, fit, key=score)
        fits.append(_run_em(best.moments, monomials, spacing, _FINAL_STEPS))
    return _describe(max(fits, key=score), spacing)


def _leading_components(points: Floats) -> Floats:
    """Full covariances in many dimensions would need more rows than a cluster has."""
    _, lengths, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    variances = lengths[lengths > 1e-9 * lengths[0]] ** 2
    count = min(len(variances), _MAX_FEATURES)
    # A step down to many like variances marks noise, which would only cost parameters.
    for signal in range(min(count, len(variances) - _MIN_NOISE_FEATURES), 0, -1):
        last, noise = variances[signal - 1], variances[signal:]
        if last / noise[0] > _MIN_VARIANCE_STEP > noise[0] / np.median(noise):
            count = max(signal, 2)
            break
    scores = points @ axes[:count].T
    return scores - np.median(scores, axis=0)


def _monomials(points: Floats) -> Floats:
    """1, x and x xᵀ of each point, so that an E or M step is one matrix product."""
    extended = np.column_stack([np.ones(len(points)), points])
    return (extended[:, :, None] * extended[:, None]).reshape(len(points), -1)


def _run_em(moments: Floats, monomials: Floats, spacing: float, steps: int) -> _Fit:
    for _ in range(steps):
        moments = moments[moments[:, 0] >= min(2, moments[:, 0].max())]
        joint = _Gaussians.from_moments(moments, spacing).coefficients @ monomials.T
        highest = joint.max(axis=0)
        responsibilities = np.exp(np.maximum(joint - highest, -_MAX_EXPONENT))
        totals = responsibilities.sum(axis=0)
        responsibilities /= totals
        moments = responsibilities @ monomials
    return _Fit(moments, responsibilities, highest + np.log(totals))


def _merge_pairs(
    fit: _Fit, monomials: Floats, spacing: float, penalty: float, max_merges: int
) -> Floats:
    """The moments after merging the cheapest disjoint pairs: more at once while that pays."""
    count, shares = len(fit.moments), fit.responsibilities
    overlaps = shares @ shares.T / np.sqrt(fit.moments[:, 0])
    np.fill_diagonal(overlaps, -1)
    partners = np.argsort(-overlaps, axis=1, kind="stable")[:, : min(3, count - 1)]
    pairs = np.column_stack([np.arange(count).repeat(partners.shape[1]), partners.ravel()])
    first, second = np.unique(np.sort(pairs, axis=1), axis=0).T
    merged = _Gaussians.from_moments(fit.moments[first] + fit.moments[second], spacing)
    exponents = merged.coefficients @ monomials.T - fit.log_likelihoods
    ratios = np.maximum(1 - shares[first] - shares[second], 1e-12)
    losses = -np.log(ratios + np.exp(exponents.clip(-_MAX_EXPONENT, _MAX_EXPONENT))).sum(axis=1)

    moments, used = fit.moments.copy(), np.zeros(count, dtype=bool)
    removed: list[int] = []
    for pair in np.argsort(losses):
        if len(removed) >= np.clip(count // (12 if losses[pair] > penalty else 6), 1, max_merges):
            break
        kept, other = first[pair], second[pair]
        if not (used[kept] or used[other]):
            used[[kept, other]] = True
            moments[kept] += moments[other]
            removed.append(other)
    return np.delete(moments, removed, axis=0)


def _describe(fit: _Fit, spacing: float) -> Mixture:
    gaussians, shares = _Gaussians.from_moments(fit.moments, spacing), fit.responsibilities
    saddles = np.full((len(shares), len(shares)), -np.inf)
    first, second = np.nonzero(np.triu(shares @ shares.T > _MIN_OVERLAP, 1))
    if len(first):
        saddles[first, second] = saddles[second, first] = gaussians.saddles(first, second)
    return Mixture(shares, shares.argmax(axis=0), gaussians.log_density(gaussians.means), saddles)
