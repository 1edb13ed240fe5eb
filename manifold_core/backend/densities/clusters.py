"""A data set's clusters and their stability. They depend on no metric and no density."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.jobs.progress import report
from manifold_core.backend.storage.cache import cached
from manifold_core.statistics.clustering import GeodesicClustering, cluster_stability

N_RESAMPLES = 20


@dataclass(frozen=True)
class Clusters:
    """`labels` has each row's cluster, from 1 and largest first, or 0 for noise."""

    labels: NDArray[np.uint8]
    sizes: Integers  # of the noise, then of each cluster
    stability: Floats | None = None


@cached
def clusters(data: DataSpec, n_clusters: int | None = None) -> Clusters:
    """The clusters, which are published at once, and then their stability."""
    X = prepared(data).points
    model = GeodesicClustering(n_clusters or "auto").fit(X)
    # Every frame loads these, so they take a byte a row.
    labels, sizes = (model.labels_ + 1).astype(np.uint8), np.bincount(model.labels_ + 1)
    report(0, "resampling", Clusters(labels, sizes))
    stability = cluster_stability(model, X, N_RESAMPLES, lambda done, _: report(done, "resampling"))
    return Clusters(labels, sizes, stability)
