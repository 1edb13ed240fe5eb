"""LL-LVM: a probabilistic embedding built from local linear maps along a neighbour graph."""

from manifold_core.lllvm.estimator import (
    LLLVM,
    ORIGINAL_SETTINGS,
    EmbeddingWarning,
    FitProgress,
    RankedEdges,
)
from manifold_core.lllvm.kernels import warm_up
from manifold_core.lllvm.landmarks import choose_landmarks
from manifold_core.lllvm.latent_metric import OFF_DATA_FACTOR
from manifold_core.lllvm.pruning import candidate_edges
from manifold_core.lllvm.sweeps import SweepResult, default_changes, sweep

__all__ = [
    "LLLVM",
    "OFF_DATA_FACTOR",
    "ORIGINAL_SETTINGS",
    "EmbeddingWarning",
    "FitProgress",
    "RankedEdges",
    "SweepResult",
    "candidate_edges",
    "choose_landmarks",
    "default_changes",
    "sweep",
    "warm_up",
]
