"""A measurement that only the lessons make."""

from scipy.spatial import KDTree

from manifold_core.arrays import Floats
from manifold_core.backend.datasets import DataSpec, prepared


def gap_to_data(spec: DataSpec, place: Floats) -> float:
    """The distance from `place` to the nearest data point."""
    return float(KDTree(prepared(spec).points).query(place)[0])
