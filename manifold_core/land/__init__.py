"""Locally adaptive normal distributions: fitting them, and choosing the metric and K."""

import numpy as np

from manifold_core.folds import MAX_ROWS_ABOVE_2D
from manifold_core.land.checks import MAX_FEATURES
from manifold_core.land.component import Estimator
from manifold_core.land.curve import Criterion, SigmaSweep, sigma_curve, sweep_sigma
from manifold_core.land.density import Evaluation
from manifold_core.land.estimator import LAND
from manifold_core.land.importance import effective_sample_size
from manifold_core.land.options import Normaliser
from manifold_core.land.request import held_out_scores
from manifold_core.land.selection import MAX_COMPONENTS, suggest_n_components

__all__ = [
    "LAND",
    "MAX_COMPONENTS",
    "MAX_FEATURES",
    "MAX_ROWS_ABOVE_2D",
    "Criterion",
    "Estimator",
    "Evaluation",
    "Normaliser",
    "SigmaSweep",
    "effective_sample_size",
    "held_out_scores",
    "sigma_curve",
    "suggest_n_components",
    "sweep_sigma",
    "warm_up",
]


def warm_up() -> None:
    """Compile or load the kernels that a fit needs beyond the geometry's."""
    points = np.random.default_rng(0).random((12, 2))
    LAND(sigma=0.5, rho=0.1).fit(points).score_samples(points + 100)
    LAND(sigma=0.5, rho=0.1).preview(points[:, :1])
