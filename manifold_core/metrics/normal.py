"""Normal coordinates u = √M(μ) · Log_μ(y) about one point, whose norm is the distance from it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Booleans, Floats
from manifold_core.geodesics.discretisation import Discretisation
from manifold_core.geodesics.eikonal.calibration import calibrate
from manifold_core.geodesics.eikonal.chart import Chart, read_chart
from manifold_core.geodesics.eikonal.initialiser import EikonalInitialiser
from manifold_core.geodesics.field import unpack
from manifold_core.geodesics.relaxation import Curves
from manifold_core.geodesics.subspace import lift_derivatives
from manifold_core.threads import lazy

if TYPE_CHECKING:
    from manifold_core.metrics.base import BaseMetric

_NUDGE = 1e-3


class Logs(NamedTuple):
    """Normal coordinates of some points."""

    coordinates: Floats  # (n_points, n_features)
    converged: Booleans
    jacobian: Floats  # ∂u/∂μ, (n_points, n_features, n_features); on a chart −√M, as (1, 2, 2)


class NormalCoordinates:
    """Each point gets a geodesic of its own."""

    def __init__(
        self, metric: "BaseMetric", origin: Floats, discretisation: Discretisation
    ) -> None:
        self.metric, self.origin, self.discretisation = metric, origin, discretisation
        self._solver, self._basis = metric._solver, metric._basis
        self._source = metric._locate(origin, "origin")

    def __reduce__(self) -> tuple[type, tuple["BaseMetric", Floats, Discretisation]]:
        # A chart is quicker to rebuild than to store.
        return type(self), (self.metric, self.origin, self.discretisation)

    @lazy
    def root(self) -> Floats:
        """The symmetric square root of M at the origin."""
        return self._powers(self._source, 0.5)[0]

    def at(self, points: ArrayLike) -> Logs:
        """Normal coordinates of `points`, which are in the data's units."""
        return self._by_curves(self.metric._locate(points))

    def _curves(self, ends: Floats) -> Curves:
        """Geodesics to `ends`, with their derivatives at the start on all the solver's axes."""
        problem = self.metric._reduce(np.broadcast_to(self._source, ends.shape), ends)
        curves = problem.solver.solve(
            problem.starts, problem.ends, self.discretisation, nodes=False
        )
        if problem.starts.shape == ends.shape:
            return curves.best
        return lift_derivatives(curves.best, problem.axes @ self._basis)

    def _by_curves(self, ends: Floats) -> Logs:
        # u = −L R ∇L with R = M^(−½), where L is the distance as a function of the origin.
        curves, basis, (inverse_root, slopes) = self._curves(ends), self._basis, self._inverse_root
        length, gradient = curves.length[:, None], curves.gradient[:, 0] @ basis.T
        directions = -gradient @ inverse_root
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-300)
        bending = gradient[:, :, None] * gradient[:, None]
        bending += length[:, :, None] * (basis @ curves.hessian @ basis.T)
        jacobian = -np.tensordot(length * gradient, slopes.T, 1) - inverse_root @ bending
        return Logs(length * directions, curves.converged, jacobian)

    @lazy
    def _inverse_root(self) -> tuple[Floats, Floats]:
        """M^(−½) at the origin, and its derivative along each of the data's axes."""
        sizes = _NUDGE / np.linalg.norm(self._basis, axis=1)
        nudges = sizes[:, None] * self._basis
        after, before = (self._powers(self._source + side * nudges, -0.5) for side in (1, -1))
        return self._powers(self._source, -0.5)[0], (after - before) / (2 * sizes[:, None, None])

    def _powers(self, points: Floats, exponent: float) -> Floats:
        matrices = unpack(self._solver.field.tensor(points), points.shape[1])
        values, vectors = np.linalg.eigh(self._basis @ matrices @ self._basis.T)
        return (vectors * values[:, None] ** exponent) @ vectors.mT


class ChartCoordinates(NormalCoordinates):
    """One eikonal solution gives them for the whole plane."""

    @lazy
    def chart(self) -> Chart:
        """The solution, in units of the metric's scale."""
        initialiser, source = self._solver.initialiser, self._source[0]
        assert isinstance(initialiser, EikonalInitialiser)
        chart = initialiser.chart(source, self.discretisation.resolution)
        if not self.discretisation.probes:
            return chart
        data = self._solver.field.extent.data
        rows = np.random.default_rng(0).permutation(data.shape[1])[: self.discretisation.probes]
        ends = np.ascontiguousarray(data[:, rows].T)
        return calibrate(chart, ends - source, self._curves(ends))

    @lazy
    def root(self) -> Floats:
        return self._basis * self.chart.root

    def at(self, points: ArrayLike) -> Logs:
        ends = self.metric._locate(points)
        coordinates, covered = read_chart(self.chart, ends - self._source)
        converged = np.ones(len(ends), bool)
        if not covered.all():
            coordinates[~covered], converged[~covered], _ = self._by_curves(ends[~covered])
        return Logs(coordinates, converged, -self.root[None])
