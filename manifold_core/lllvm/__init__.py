"""LL-LVM: a probabilistic embedding built from local linear maps along a neighbour graph."""

from manifold_core.lllvm.estimator import LLLVM, ORIGINAL_SETTINGS, EmbeddingWarning, FitProgress
from manifold_core.lllvm.kernels import warm_up
from manifold_core.lllvm.sweeps import Trial, sweep

__all__ = [
    "LLLVM",
    "ORIGINAL_SETTINGS",
    "EmbeddingWarning",
    "FitProgress",
    "Trial",
    "sweep",
    "warm_up",
]
