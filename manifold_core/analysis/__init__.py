"""One call from a table to its clusters, density and outliers, and a file to keep them in."""

from manifold_core.analysis.result import Analysis, load_analysis
from manifold_core.analysis.running import analyse

__all__ = ["Analysis", "analyse", "load_analysis"]
