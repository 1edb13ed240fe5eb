"""Would each cluster be found again in another sample?"""

import numbers
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils import check_array, check_random_state

from manifold_core.arrays import Floats, Integers
from manifold_core.statistics.clustering.estimator import NOISE, GeodesicClustering
from manifold_core.statistics.clustering.sample import MAX_ROWS, distinct_rows

# The share of distinct rows in a bootstrap sample, whose repeated rows would count only once.
_SHARE = 1 - 1 / np.e


def cluster_stability(
    model: GeodesicClustering,
    X: ArrayLike,
    n_resamples: int = 20,
    progress: Callable[[float, Floats], None] | None = None,
) -> Floats:
    """Each cluster's mean Jaccard index with its best match among the clusters of resampled rows.

    `model` was fitted to `X`. It is fitted again, with the same `n_clusters`, to `n_resamples`
    random subsets, and each fit labels all the rows. 1 means always found whole; near 0.5 or below,
    the cluster is often split or merged. `progress` gets the share done and the means so far.
    """
    if not (isinstance(n_resamples, numbers.Integral) and n_resamples >= 1):
        raise ValueError(f"n_resamples must be a positive integer; got {n_resamples!r}.")
    labels, data = model.predict(X), check_array(X, dtype=np.float64)
    if not np.array_equal(labels, model.labels_):
        raise ValueError("X must be the rows that the model was fitted to.")
    random = check_random_state(model.random_state)
    # Some rows of each cluster stand for it, so the work does not grow with the table.
    scored = random.permutation(len(data))[: 4 * MAX_ROWS]
    scored = np.union1d(scored, np.unique(labels, return_index=True)[1])
    size = int(np.ceil(min(_SHARE * len(data), MAX_ROWS)))
    total = np.zeros(model.n_clusters_)
    for done in range(1, n_resamples + 1):
        subset = data[random.choice(len(data), size, replace=False)]
        refit = clone(model).set_params(random_state=random.randint(np.iinfo(np.int32).max))
        if model.n_clusters != "auto":
            refit.set_params(n_clusters=min(model.n_clusters_, len(distinct_rows(subset)[0])))
        total += _best_jaccard(labels[scored], refit.fit(subset).predict(data[scored]))
        if progress is not None:
            progress(done / n_resamples, total / done)
    return total / n_resamples


def _best_jaccard(labels: Integers, others: Integers) -> Floats:
    shared = contingency_matrix(labels, others)
    unions = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    indices = (shared / unions)[np.unique(labels) != NOISE][:, np.unique(others) != NOISE]
    return indices.max(axis=1, initial=0)
