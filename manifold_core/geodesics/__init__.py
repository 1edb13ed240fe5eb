"""Solvers for geodesics, which know a metric only as a `TensorField`."""

from manifold_core.geodesics.discretisation import FAIR, FINE, ROUGH, Discretisation
from manifold_core.geodesics.paths import Geodesics

__all__ = ["FAIR", "FINE", "ROUGH", "Discretisation", "Geodesics"]
