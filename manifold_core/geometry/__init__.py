"""The learned metric: its tensor, geodesics, Exp and Log."""

import numpy as np

from manifold_core.geometry.checks import MAX_DIMENSION
from manifold_core.geometry.metric import Geodesics, LocalMetric
from manifold_core.geometry.scales import Scales, default_scales

__all__ = ["MAX_DIMENSION", "Geodesics", "LocalMetric", "Scales", "default_scales", "warm_up"]


def warm_up() -> None:
    """Compile or load every kernel. A fork made while one is compiling can hang."""
    for dimension in (2, 3):
        points = np.random.default_rng(0).random((12, dimension))
        metric = LocalMetric(points)
        metric.geodesics(points[:2], points[2:4])
        metric.straight_length(points[0], points[1])
        metric.exp(points[0], metric.log(points[0], points[1]))
        if dimension == 2:
            metric.tensor_grid(*points.T)
            metric.distance_field(points[0], points)
