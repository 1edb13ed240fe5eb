"""Riemannian metrics: one protocol, and a file for each family."""

import numpy as np

from manifold_core.metrics.custom import CustomMetric
from manifold_core.metrics.density import DensityMetric
from manifold_core.metrics.families import FAMILIES, default_scales, learn_metric
from manifold_core.metrics.learned import LearnedMetric, Scales
from manifold_core.metrics.local import LocalMetric
from manifold_core.metrics.normal import ChartCoordinates, Logs, NormalCoordinates
from manifold_core.metrics.protocol import Metric
from manifold_core.metrics.pullback import PullbackMetric

__all__ = [
    "FAMILIES",
    "ChartCoordinates",
    "CustomMetric",
    "DensityMetric",
    "LearnedMetric",
    "LocalMetric",
    "Logs",
    "Metric",
    "NormalCoordinates",
    "PullbackMetric",
    "Scales",
    "default_scales",
    "learn_metric",
    "warm_up",
]


def warm_up() -> None:
    """Compile or load every kernel. A fork made while one is compiling can hang."""
    for dimension in (2, 3):
        points = np.random.default_rng(0).random((12, dimension))
        # The far row is left out of a spline, and summed directly.
        for rows in (points, np.vstack([points, 1e4 * points[0]])):
            for family in FAMILIES.values():
                metric = family(rows)
                metric.geodesics(points[:2], points[2:4]).at([0.5, 1.1])
                metric.distance_field(points[0], points)
    CustomMetric(np.exp, [(0, 1), (0, 1)]).log([0.4, 0.4], [0.5, 0.5])
