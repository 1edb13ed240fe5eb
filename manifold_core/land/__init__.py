"""Locally adaptive normal distributions: fitting them, and choosing σ, ρ and K."""

import numpy as np

from manifold_core.folds import MOST_POINTS_ABOVE_2D
from manifold_core.land.curve import sigma_curve
from manifold_core.land.estimator import LAND
from manifold_core.land.selection import MOST_COMPONENTS

__all__ = ["LAND", "MOST_COMPONENTS", "MOST_POINTS_ABOVE_2D", "sigma_curve", "warm_up"]


def warm_up() -> None:
    """Compile or load the kernels that a fit needs beyond the geometry's."""
    points = np.random.default_rng(0).random((12, 2))
    LAND(sigma=0.5, rho=0.1).fit(points).score_samples(points + 100)
    LAND(sigma=0.5, rho=0.1).fit(points[:, :1])
