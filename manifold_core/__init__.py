"""Learned metrics, LAND densities and LL-LVM embeddings: arrays in, typed results out."""

from manifold_core.data import Prepared, Table, load_example, prepare, read_table
from manifold_core.geometry import Geodesics, LocalMetric, default_scales
from manifold_core.land import LAND, sigma_curve
from manifold_core.lllvm import LLLVM

__all__ = [
    "LAND",
    "LLLVM",
    "Geodesics",
    "LocalMetric",
    "Prepared",
    "Table",
    "default_scales",
    "load_example",
    "prepare",
    "read_table",
    "sigma_curve",
]
