"""`LearnedMetric`: what the families that are learned from rows have in common."""

from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.checks import check_positive
from manifold_core.geodesics.eikonal.initialiser import EikonalInitialiser
from manifold_core.geodesics.field import Extent, TensorField, unbounded
from manifold_core.geodesics.graph import GraphInitialiser
from manifold_core.geodesics.roadmaps import Roadmap
from manifold_core.geodesics.solver import Initialiser
from manifold_core.metrics.base import BaseMetric, check_offset
from manifold_core.metrics.cloud import PointCloud
from manifold_core.metrics.function_field import FunctionField
from manifold_core.threads import lazy

Rows: TypeAlias = ArrayLike | PointCloud

# The kernel is below a millionth of its height this many σ away.
_USUAL_CUTOFF = 5.3


@dataclass(frozen=True)
class Scales:
    """Values that give a good first picture, and the ends of a logarithmic search."""

    sigma: float
    rho: float
    sigma_range: tuple[float, float]
    rho_range: tuple[float, float]


class LearnedMetric(BaseMetric):
    """A metric that is small near its rows, with a kernel width σ and a floor ρ.

    A new family gives the three class attributes and `_tensor`. Its ρ is then taken to have no
    unit; otherwise it overrides `typical_rho` and `rescale_rho`. For speed it may replace
    `_field` with kernels, in place of `_tensor`.
    """

    name: ClassVar[str]  # in `LAND(metric=…)` and in links
    title: ClassVar[str]
    description: ClassVar[str]
    rho_description: ClassVar[str] = "Smaller makes empty space costlier."
    _refinement: ClassVar[float] = 1.0

    def __init__(self, X: Rows, sigma: float | None = None, rho: float | None = None) -> None:
        self._cloud = cloud = as_cloud(X)
        if sigma is None or rho is None:
            scales = self.default_scales(cloud)
            sigma = scales.sigma if sigma is None else sigma
            rho = scales.rho if rho is None else rho
        self.sigma, self.rho = check_positive(sigma, "sigma"), check_positive(rho, "rho")
        self.X, self._columns = cloud.X, cloud.columns
        self.n_features, self.scale = self.X.shape[1], self.sigma
        self.bounds = unbounded(self.n_features).T

    def __repr__(self) -> str:
        rows = "{:,} × {}".format(*self.X.shape)
        return f"{type(self).__name__}(<{rows}>, sigma={self.sigma:.4g}, rho={self.rho:.4g})"

    def _tensor(self, points: Floats) -> Floats:
        """The tensor in the data's units: (n,) for a multiple of I, (n, D) or (n, D, D)."""
        raise NotImplementedError(f"{type(self).__name__} must define its tensor.")

    @classmethod
    def default_scales(cls, X: Rows) -> Scales:
        """σ is the bandwidth of the kernel density estimate that best predicts unseen rows."""
        cloud = as_cloud(X)
        sigma = cloud.structure[1]
        rho = 0.01 * cls.typical_rho(cloud, sigma)
        return Scales(
            sigma, rho, (sigma / 3, max(8 * sigma, 2 * cloud.radius)), (rho / 1e4, rho * 1e4)
        )

    @classmethod
    def typical_rho(cls, X: Rows, sigma: float) -> float:
        """What ρ is small or large against: far above it, the metric is flat."""
        return 1.0

    @classmethod
    def rescale_rho(cls, rho: float, share: float) -> float:
        """The ρ that gives the same metric on that `share` of the rows."""
        return rho

    @classmethod
    def summed_shape(cls, X: Rows) -> tuple[int, int]:
        """How many rows, on how many axes, one node of a curve sums over above 2-D."""
        n_rows, n_axes = as_cloud(X).X.shape
        return n_rows, n_axes

    def refit(self, X: Rows) -> Self:
        """The same metric, learned from other rows."""
        cloud = as_cloud(X)
        return type(self)(cloud, self.sigma, self.rescale_rho(self.rho, len(cloud.X) / len(self.X)))

    def with_scales(self, sigma: float | None = None, rho: float | None = None) -> Self:
        """Other settings on the same rows. It is quicker than a new metric above 2-D."""
        return type(self)(self._cloud, sigma, rho)

    @property
    def _centre(self) -> Floats:
        return self._cloud.centre

    @lazy
    def _basis(self) -> Floats:
        return np.eye(self.n_features) / self.sigma

    @lazy
    def _field(self) -> TensorField:
        extent = Extent(unbounded(self.n_features), self._data, _USUAL_CUTOFF, np.inf)
        return FunctionField(self._tensor, self._centre, np.diag(self._inverse_basis), extent)

    @lazy
    def _data(self) -> Floats:
        """The rows in the solvers' coordinates, (n_features, n_samples)."""
        return self._cloud.centred / self.sigma

    @lazy
    def _initialiser(self) -> Initialiser:
        return self._initialiser_for(self._field)

    def _roadmap(self) -> Roadmap:
        return self._cloud.roadmap

    def _initialiser_for(self, field: TensorField) -> Initialiser:
        """Fast marching for a diagonal tensor in 2-D, and otherwise a graph."""
        data = field.extent.data
        check_offset(data)
        if len(data) == 2 and field.tensor(np.zeros((1, 2))).shape[1] <= 2:
            return EikonalInitialiser(field, self._refinement)
        return GraphInitialiser(field, self._roadmap().weighted(field, self.sigma))


def as_cloud(X: Rows) -> PointCloud:
    return X if isinstance(X, PointCloud) else PointCloud(X)
