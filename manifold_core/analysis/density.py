"""The adopted density, in a form that needs no solver and so gives the same values for good."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import gammaln, logsumexp

from manifold_core.analysis.neighbors import blocks
from manifold_core.analysis.projection import Preprocessing
from manifold_core.analysis.whitening import Whitening
from manifold_core.arrays import Floats
from manifold_core.data.survey import sample_rows

# Both are part of the file format.
_BACKGROUND_FREEDOM, _RESIDUAL_FREEDOM = 3, 5
_MAX_RESIDUAL_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Components:
    """Weighted distributions, each of which `(x − mean) @ factor` makes standard.

    A single factor may serve all, as it does the kernels of a KDE.
    """

    weights: Floats
    means: Floats
    factors: Floats

    @classmethod
    def from_covariances(cls, weights: Floats, means: Floats, covariances: Floats) -> Self:
        """With `covariances` of the shape (n_components or 1, n_features, n_features)."""
        return cls(weights, means, np.linalg.inv(np.linalg.cholesky(covariances)).mT)

    def log_terms(self, points: Floats, freedom: float = np.inf) -> Floats:
        """(n_points, n_components): weighted Gaussians, or Student's t with that `freedom`."""
        if len(self.factors) == 1:
            squares = cdist(points @ self.factors[0], self.means @ self.factors[0], "sqeuclidean")
        else:
            squares = (((points - self.means[:, None]) @ self.factors) ** 2).sum(axis=2).T
        constants = np.log(self.weights) + np.linalg.slogdet(self.factors)[1]
        return constants + _log_standard(squares, points.shape[1], freedom)


@dataclass(frozen=True, eq=False)
class PointDensity:
    """Gaussians, and perhaps a broad Student's t."""

    gaussians: Components
    background: Components | None = None

    def log_density(self, points: Floats) -> Floats:
        """At `points`, (n_points, n_features)."""
        found = np.empty(len(points))
        for block in blocks(len(points), len(self.gaussians.weights) + self.gaussians.factors.size):
            terms = self.gaussians.log_terms(points[block])
            highest = terms.max(axis=1, keepdims=True)
            # Far below the highest term, exp is slow and adds nothing.
            sums = np.exp(np.maximum(terms - highest, -60)).sum(axis=1)
            found[block] = highest[:, 0] + np.log(sums)
        if self.background is None:
            return found
        broad = logsumexp(self.background.log_terms(points, _BACKGROUND_FREEDOM), axis=1)
        return np.logaddexp(found, broad)


@dataclass(frozen=True, eq=False)
class Density:
    """A density of all the chosen columns, so that no projection can hide a row.

    It is the adopted density of the kept coordinates, times one Student's t for the others.
    """

    kept: PointDensity
    residual: Whitening | None

    @classmethod
    def extending(cls, kept: PointDensity, projection: Preprocessing, scaled: Floats) -> Self:
        """`kept`, with the other directions fitted to the rows `scaled`."""
        rank = _rank_left(projection)
        rows = sample_rows(len(scaled), max(_MAX_RESIDUAL_CELLS // scaled.shape[1], 300))
        return cls(kept, Whitening.fit(projection.residuals(scaled[rows]), rank) if rank else None)

    def log_density(self, projection: Preprocessing, scaled: Floats) -> Floats:
        """For each unit of the columns' own."""
        found = self.kept.log_density(projection.points(scaled)) - np.log(projection.scale).sum()
        if self.residual is None:
            return found
        rank = _rank_left(projection)
        squares = (self.residual.apply(projection.residuals(scaled)) ** 2).sum(axis=1)
        standard = _log_standard(squares, rank, _RESIDUAL_FREEDOM)
        return found + standard - self.residual.log_volume(rank)


def _rank_left(projection: Preprocessing) -> int:
    return projection.basis.shape[1] - projection.basis.shape[0]


def _log_standard(squares: Floats, dimension: int, freedom: float) -> Floats:
    """The log density of a standard Student's t, or Gaussian, at these squared radii."""
    if np.isinf(freedom):
        return -(squares + dimension * np.log(2 * np.pi)) / 2
    power = (freedom + dimension) / 2
    constant = gammaln(power) - gammaln(freedom / 2) - dimension / 2 * np.log(freedom * np.pi)
    return constant - power * np.log1p(squares / freedom)
