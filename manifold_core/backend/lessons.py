"""The few measurements that only the lessons make."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from manifold_core.arrays import Floats
from manifold_core.backend.cache import cached
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.embedding import Embedding, Pairs, Recipe, fit
from manifold_core.baselines.scores import r_squared


@dataclass(frozen=True)
class EdgeTrial:
    """A fit with the `added` edges, and its R² to the true coordinates."""

    added: Pairs
    result: Embedding
    r_squared: float

    @property
    def change(self) -> float:
        """What the added edges did to the lower bound, in nats."""
        if self.result.compared is None:
            return 0.0
        before, after = self.result.compared
        return float(after.lower_bound_ - before.lower_bound_)


def gap_to_data(spec: DataSpec, place: Floats) -> float:
    """The distance from `place` to the nearest data point."""
    return float(KDTree(prepared(spec).points).query(place)[0])


@cached
def edge_trials(spec: DataSpec, recipe: Recipe) -> dict[str, EdgeTrial]:
    """Fits with no extra edge ("none"), a "harmless" one and a "short" circuit.

    The harmless edge is the control: it joins the two nearest points that have no edge yet.
    """
    data, clean = prepared(spec), fit(spec, recipe)
    if data.true_coordinates is None:
        raise ValueError("This experiment needs data whose true coordinates are known.")
    distances = cdist(data.all_columns, data.all_columns)
    distances[np.tril_indices_from(distances)] = np.inf
    distances[tuple(np.sort(clean.model.edges_).T)] = np.inf
    nearest = divmod(int(distances.argmin()), len(distances))
    edits: dict[str, Pairs] = {"none": (), "harmless": (nearest,), "short": (clean.short_circuit,)}
    trials = {}
    for kind, added in edits.items():
        result = fit(spec, replace(recipe, added=added))
        score = r_squared(result.model.embedding_, data.true_coordinates.to_numpy())
        trials[kind] = EdgeTrial(added, result, score)
    return trials
