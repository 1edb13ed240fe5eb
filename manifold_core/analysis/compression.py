"""A fitted LAND as a mixture of many small Gaussians.

A LAND solves a geodesic for each row that it scores. That is too slow for a large table, and its
last digits change whenever the solver is improved. A mixture is quick, and stays as it was saved.
"""

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans

from manifold_core.analysis.density import Components, PointDensity
from manifold_core.arrays import Floats
from manifold_core.data.survey import sample_rows
from manifold_core.land import LAND, effective_sample_size

_N_DRAWS, _N_DRAWS_ABOVE_2D = 20_000, 12_000
_MAX_GAUSSIANS = 60
_DRAWS_PER_PARAMETER = 15
_N_STEPS = 40
_MAX_CHECKED_ROWS = 500


def compress(land: LAND, X: Floats) -> tuple[PointDensity, float]:
    """The mixture, and how much mean log-likelihood it loses on `X`, the LAND's own rows."""
    dimension = X.shape[1]
    n_draws = _N_DRAWS if dimension == 2 else _N_DRAWS_ABOVE_2D
    points, weights, parts = land.weighted_sample(n_draws // land.n_components_)
    points, weights = points[parts >= 0], weights[parts >= 0]
    n_parameters = (dimension + 1) * (dimension + 2) / 2
    affordable = effective_sample_size(weights) / (_DRAWS_PER_PARAMETER * n_parameters)
    gaussians = _weighted_em(
        points, weights, int(np.clip(affordable, land.n_components_, _MAX_GAUSSIANS))
    )

    background = None
    if land.background_weight_ > 0:
        share, covariance = np.array([land.background_weight_]), np.cov(X.T, ddof=0)[None]
        background = Components.from_covariances(share, X.mean(axis=0)[None], covariance)
    density = PointDensity(gaussians, background)
    rows = X[sample_rows(len(X), _MAX_CHECKED_ROWS)]
    return density, max(float((land.score_samples(rows) - density.log_density(rows)).mean()), 0.0)


def _weighted_em(points: Floats, weights: Floats, count: int) -> Components:
    """Gaussians whose weights sum as `weights` do. scikit-learn's mixture takes no weights."""
    labels = KMeans(count, n_init=1, random_state=0).fit_predict(points, sample_weight=weights)
    responsibilities = np.eye(count)[labels]
    # As if each had one more draw, with a tenth of the spread of them all.
    draw, prior = (
        weights.sum() / effective_sample_size(weights),
        np.cov(points.T, aweights=weights) / 100,
    )
    for _ in range(_N_STEPS):
        shares = (responsibilities * weights[:, None]).T
        shares = shares[shares.sum(axis=1) > draw]
        totals = shares.sum(axis=1)
        means = shares @ points / totals[:, None]
        offsets = points - means[:, None]
        scatter = (shares[..., None] * offsets).mT @ offsets
        covariances = (scatter + draw * prior) / (totals + draw)[:, None, None]
        found = Components.from_covariances(
            totals * weights.sum() / totals.sum(), means, covariances
        )
        responsibilities = softmax(found.log_terms(points), axis=1)
    return found
