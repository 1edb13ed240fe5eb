"""How large a cloud of points is, and which of them are far outliers."""

import numpy as np

from manifold_core.arrays import Booleans, Floats

_FENCE = 5


def inliers(points: Floats) -> Booleans:
    """Which points lie within five times the radius that holds nine in ten, about the median."""
    radii = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    radius = np.quantile(radii, 0.9, method="lower")
    # Where nearly all the points coincide, the few others are all the shape that there is.
    return radii <= (_FENCE * radius if radius > 0 else np.inf)


def spread(points: Floats) -> float:
    """The root mean variance of the axes, without far outliers."""
    return float(np.sqrt(points[inliers(points)].var(axis=0).mean()))
