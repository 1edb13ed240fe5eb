"""Clusters as what valleys of the density separate. docs/clusters.md gives the method."""

from manifold_core.statistics.clustering.estimator import GeodesicClustering
from manifold_core.statistics.clustering.stability import cluster_stability

__all__ = ["GeodesicClustering", "cluster_stability"]
