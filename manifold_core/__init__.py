"""Learned metrics, LAND densities and LL-LVM embeddings: arrays in, typed results out."""

from .data import Prepared, Table, load_example, prepare, read_table
from .geometry import Geodesics, LocalMetric, default_scales
from .land import LAND, sigma_curve
from .lllvm import LLLVM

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
