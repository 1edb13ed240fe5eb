"""Normal coordinates u = √M(μ) · Log_μ(y) about one point, in any dimension."""

from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Booleans, Floats
from manifold_core.geometry.calibration import calibrate
from manifold_core.geometry.chart import Chart, build_chart, read_chart
from manifold_core.geometry.field import evaluate
from manifold_core.geometry.grid import Resolution
from manifold_core.geometry.metric import LocalMetric
from manifold_core.geometry.plane import PlaneRouter
from manifold_core.geometry.relaxation import Curves
from manifold_core.threads import lazy


class Detail(NamedTuple):
    """How finely to work: the grid of a sweep, and the nodes of a relaxed curve."""

    resolution: Resolution
    fineness: float
    probes: int = 0  # relaxed curves that correct a sweep's directions


ROUGH = Detail(Resolution(0.6, 20.0, 150.0, 0.3, 0.1), 1.0)
FAIR = Detail(Resolution(0.33, 40.0, 260.0, 0.2, 0.1), 1.0)
FINE = Detail(Resolution(0.2, 70.0, 520.0, 0.11, 0.03), 1.8, 120)


class Logs(NamedTuple):
    """Normal coordinates of some points."""

    coordinates: Floats  # (n_points, n_features); their norm is the geodesic distance
    converged: Booleans
    jacobian: Floats  # ∂u/∂μ, (n_points, n_features, n_features); a flat guess, (1, …), in 2-D


class NormalCoordinates:
    """In 2-D one sweep gives them for the whole plane; otherwise each point needs a curve."""

    def __init__(self, metric: LocalMetric, origin: Floats, detail: Detail) -> None:
        self.metric, self.origin, self.detail = metric, origin, detail
        self._source = metric.scaled(origin)

    def __reduce__(self) -> tuple[type, tuple[LocalMetric, Floats, Detail]]:
        # The chart is quicker to rebuild than to store.
        return NormalCoordinates, (self.metric, self.origin, self.detail)

    @lazy
    def chart(self) -> Chart:
        """The sweep of a 2-D metric."""
        assert isinstance(self.metric.router, PlaneRouter)
        chart = build_chart(self.metric.router, self._source[0], self.detail.resolution)
        if not self.detail.probes:
            return chart
        data = self.metric.X
        ends = self.metric.scaled(
            data[np.random.default_rng(0).permutation(len(data))[: self.detail.probes]]
        )
        return calibrate(chart, ends - self._source, self._curves(ends))

    def at(self, points: Floats) -> Logs:
        """Normal coordinates of `points`, which are in the data's units."""
        ends = self.metric.scaled(points)
        if self.metric.n_features != 2:
            return self._by_curves(ends)
        chart, offsets = self.chart, ends - self._source
        coordinates, covered = read_chart(chart, offsets)
        converged = np.ones(len(ends), bool)
        if not covered.all():
            coordinates[~covered], converged[~covered], _ = self._by_curves(ends[~covered])
        return Logs(coordinates, converged, -np.diag(chart.frozen_root / self.metric.sigma)[None])

    def _curves(self, ends: Floats) -> Curves:
        starts = np.broadcast_to(self._source, ends.shape)
        return self.metric.solve(starts, ends, self.detail.fineness, nodes=False)

    def _by_curves(self, ends: Floats) -> Logs:
        source, dimension, curves = self._source, self.metric.n_features, self._curves(ends)
        variance, slope = np.empty((1, dimension)), np.empty((1, dimension, dimension))
        evaluate(self.metric.field, source, source, np.int64(1), variance, slope, slope.copy())
        root, length, gradient = np.sqrt(variance), curves.length[:, None], curves.gradient
        directions = -root * gradient
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-300)
        coordinates = length * directions
        # u = −√S · L ∇L, where L is the distance as a function of the origin.
        bending = gradient[:, :, None] * gradient[:, None] + length[:, :, None] * curves.hessian
        jacobian = coordinates[:, :, None] * slope / (2 * variance.T) - root.T * bending
        return Logs(coordinates, curves.converged, jacobian / self.metric.sigma)
