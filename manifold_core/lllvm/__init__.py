"""LL-LVM: a probabilistic embedding built from local linear maps along a neighbour graph."""

from manifold_core.lllvm.estimator import LLLVM, ORIGINAL_SETTINGS, EmbeddingWarning, FitProgress
from manifold_core.lllvm.kernels import warm_up

__all__ = ["LLLVM", "ORIGINAL_SETTINGS", "EmbeddingWarning", "FitProgress", "warm_up"]
