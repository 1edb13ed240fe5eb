"""Learned metrics, LAND densities and LL-LVM embeddings: arrays in, typed results out."""

from manifold_core.analysis import Analysis, analyse, load_analysis
from manifold_core.data import (
    Prepared,
    Table,
    as_table,
    load_example,
    prepare,
    read_table,
    suggest_dimensions,
)
from manifold_core.geodesics import Geodesics
from manifold_core.land import LAND, sigma_curve
from manifold_core.lllvm import LLLVM
from manifold_core.metrics import (
    CustomMetric,
    DensityMetric,
    LearnedMetric,
    LocalMetric,
    Metric,
    PullbackMetric,
    default_scales,
    learn_metric,
)
from manifold_core.statistics.clustering import GeodesicClustering, cluster_stability
from manifold_core.statistics.means import PrincipalGeodesics, frechet_mean
from manifold_core.statistics.profiles import path_profile
from manifold_core.statistics.resampling import distance_intervals, geodesic_bundle
from manifold_core.statistics.rows import medoid

__all__ = [
    "LAND",
    "LLLVM",
    "Analysis",
    "CustomMetric",
    "DensityMetric",
    "GeodesicClustering",
    "Geodesics",
    "LearnedMetric",
    "LocalMetric",
    "Metric",
    "Prepared",
    "PrincipalGeodesics",
    "PullbackMetric",
    "Table",
    "analyse",
    "as_table",
    "cluster_stability",
    "default_scales",
    "distance_intervals",
    "frechet_mean",
    "geodesic_bundle",
    "learn_metric",
    "load_analysis",
    "load_example",
    "medoid",
    "path_profile",
    "prepare",
    "read_table",
    "sigma_curve",
    "suggest_dimensions",
]
