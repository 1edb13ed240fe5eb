"""A data set's clusters and their stability. They depend on no metric and no density."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from manifold_core.analysis.running import MAX_CLUSTERED_AXES, N_RESAMPLES
from manifold_core.arrays import Floats, Integers
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.jobs.progress import report
from manifold_core.backend.storage.cache import cached
from manifold_core.data.pca import principal_components
from manifold_core.statistics.clustering import GeodesicClustering, cluster_stability


@dataclass(frozen=True)
class Clusters:
    """`labels` has each row's cluster, from 1 and largest first, or 0 for noise."""

    labels: NDArray[np.uint8]
    sizes: Integers  # of the noise, then of each cluster
    stability: Floats | None = None


@cached
def clusters(data: DataSpec, n_clusters: int | None = None, all_columns: bool = False) -> Clusters:
    """The clusters, which are published at once, and then their stability.

    They are those of the points or, with `all_columns`, those that `analyse` finds.
    """
    X = prepared(data).all_columns if all_columns else prepared(data).points
    if all_columns:
        X = X @ principal_components(X, MAX_CLUSTERED_AXES)[0].T
    model = GeodesicClustering(n_clusters or "auto").fit(X)
    # Every frame loads these, so they take a byte a row.
    labels, sizes = (model.labels_ + 1).astype(np.uint8), np.bincount(model.labels_ + 1)
    report(0, "resampling", Clusters(labels, sizes))
    stability = cluster_stability(model, X, N_RESAMPLES, lambda done, _: report(done, "resampling"))
    return Clusters(labels, sizes, stability)
