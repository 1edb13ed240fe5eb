"""All that an analysis holds. These fields, and those of their types, are the file format."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from manifold_core.analysis.clusters import ClusterRule
from manifold_core.analysis.density import Density
from manifold_core.analysis.outliers import OutlierDetector
from manifold_core.analysis.projection import Preprocessing
from manifold_core.arrays import Floats, Integers
from manifold_core.data.prepared import Method, Scaling

DensityName: TypeAlias = Literal["gaussian_mixture", "kernel_density", "land"]


@dataclass(frozen=True)
class AnalysisChoices:
    """How the points were made and clustered. The user may have given either number."""

    method: Method
    scaling: Scaling
    trim: bool
    axis_names: tuple[str, ...]
    dimensions_chosen: bool
    dimensions_reason: str
    clusters_given: bool
    notes: tuple[str, ...]

    @property
    def n_dimensions(self) -> int:
        return len(self.axis_names)


@dataclass(frozen=True)
class Candidate:
    """One density's mean held-out log-likelihood, and the adopted one's paired lead over it.

    `size` is its number of components or kernels, and `n_rows` how many rows were held out.
    A trial on fewer rows has a lead, but no likelihood to set beside the others.
    """

    name: DensityName
    size: int
    n_rows: int
    held_out: float | None
    lead: float
    error: float


@dataclass(frozen=True)
class DensitySelection:
    """The metric, the LAND's number of components, and the densities with the adopted one first.

    `storage_loss` is the mean log-likelihood that a LAND loses by being stored, where measured.
    """

    metric: str
    sigma: float
    rho: float
    n_components: int
    candidates: tuple[Candidate, ...]
    storage_loss: float | None
    remark: str


@dataclass(frozen=True, eq=False)
class RowScores:
    """What the fitted models say of some rows."""

    cluster: Integers
    outlier_score: Floats
    log_density: Floats | None

    def above(self, threshold: float) -> Integers:
        """The positions of the rows whose outlier score is higher, the highest first."""
        rows = np.flatnonzero(self.outlier_score > threshold)
        return rows[np.argsort(-self.outlier_score[rows], kind="stable")]


@dataclass(frozen=True, eq=False)
class Fit:
    """The fitted numbers. The last three are None until a running analysis has reached them."""

    choices: AnalysisChoices
    projection: Preprocessing
    detector: OutlierDetector
    clusters: ClusterRule
    stability: Floats | None = None
    selection: DensitySelection | None = None
    density: Density | None = None

    def scores(self, scaled: Floats) -> RowScores:
        """Of rows from `projection.scaled`."""
        return RowScores(
            self.clusters.predict(scaled),
            self.detector.score(scaled),
            self.density.log_density(self.projection, scaled) if self.density else None,
        )
