"""The ELBO across the latent dimension and the number of neighbours."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from manifold_core.lllvm.estimator import LLLVM, EmbeddingWarning

Change: TypeAlias = tuple[Literal["n_neighbors", "n_components"], int]

_NEIGHBOR_COUNTS = (4, 5, 6, 7, 8, 10, 12, 15, 20)
# A fourth dimension shows whether the ELBO has peaked at three, but costs more than all the rest.
_MAX_ROWS_IN_FOUR_DIMENSIONS = 500


@dataclass(frozen=True)
class SweepResult:
    """The ELBO (`bound`) and its `gain` over the null model, with one parameter changed."""

    varied: str
    value: int
    bound: float
    gain: float


def default_changes(model: LLLVM) -> list[Change]:
    """The latent dimensions and neighbour counts that `sweep` tries unless told otherwise."""
    n = len(model.fitted_rows_)
    largest = min(4 if n <= _MAX_ROWS_IN_FOUR_DIMENSIONS else 3, model.n_features_in_, n - 2)
    counts = sorted({*_NEIGHBOR_COUNTS, model.n_neighbors})
    dimensions: list[Change] = [("n_components", d) for d in range(1, largest + 1)]
    return [*dimensions, *(("n_neighbors", k) for k in counts if k < n)]


def sweep(
    model: LLLVM, X: ArrayLike, changes: Sequence[Change] | None = None
) -> Iterator[SweepResult]:
    """Refit a fitted model's rows: on its graph for each dimension, and unpruned for each k.

    So that the ELBOs can be compared, all start from Isomap and none stops early. They find the
    dimension of a clean surface, and the gain a k without short circuits; on noisy data and on
    images neither can be relied on.
    """
    data = np.asarray(X)[model.fitted_rows_]
    fixed = {"init": "isomap", "prune": False, "early_stopping": False, "n_landmarks": len(data)}
    for varied, value in default_changes(model) if changes is None else changes:
        trial = clone(model).set_params(**fixed, **{varied: value})
        with warnings.catch_warnings(action="ignore", category=EmbeddingWarning):
            trial.fit(data, graph=model.graph_ if varied == "n_components" else None)
        yield SweepResult(varied, value, trial.lower_bound_, trial.gain_)
