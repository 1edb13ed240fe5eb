"""A metric that the user writes as a function."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import qmc

from manifold_core.arrays import Floats
from manifold_core.checks import MAX_DIMENSION, as_floats, check_positive
from manifold_core.geodesics.field import Extent, TensorField
from manifold_core.geodesics.graph import GraphInitialiser
from manifold_core.geodesics.roadmaps import Roadmap, lattice
from manifold_core.geodesics.solver import Initialiser
from manifold_core.metrics.base import BaseMetric
from manifold_core.metrics.function_field import STEPS, FunctionField
from manifold_core.threads import lazy

_SCALES_ACROSS = 20
_WAYPOINTS, _PROBES = 1024, 300


class CustomMetric(BaseMetric):
    """Any Riemannian metric on a box. Geodesics stay within the box.

    Parameters
    ----------
    function : maps points (n_points, n_features) to symmetric positive definite matrices
        (n_points, n_features, n_features), or to their diagonals (n_points, n_features). It is
        called with large batches, only within the bounds, and perhaps from several threads.
    bounds : (n_features, 2), the lowest and highest value on each axis
    scale : the length over which the tensor changes; by default a twentieth of each side

    Examples
    --------
    >>> def half_plane(points):
    ...     return np.eye(2) / points[:, 1, None, None] ** 2
    >>> CustomMetric(half_plane, [(-3, 3), (0.1, 4)]).distance([0, 1], [0, np.e]).round(3)
    array([1.])
    """

    def __init__(
        self, function: Callable[[Floats], ArrayLike], bounds: ArrayLike, scale: float | None = None
    ) -> None:
        if not callable(function):
            raise ValueError(f"function must be callable; got {function!r}.")
        self.function, self.bounds = function, _check_bounds(bounds)
        self.n_features = len(self.bounds)
        self._unit = np.ptp(self.bounds, axis=1) / _SCALES_ACROSS
        if scale is not None:
            self._unit = np.minimum(check_positive(scale, "scale"), _SCALES_ACROSS * self._unit)
        self.scale = float(np.exp(np.log(self._unit).mean()))
        # A mistake in the function is best reported where the metric is made.
        self.matrix(self._centre)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(bounds={self.bounds.tolist()})"

    @lazy
    def _centre(self) -> Floats:
        return self.bounds.mean(axis=1)

    @lazy
    def _basis(self) -> Floats:
        return np.diag(1 / self._unit)

    @lazy
    def _field(self) -> TensorField:
        """With the shortest step at which the function looks smooth."""
        corners = np.ascontiguousarray((self.bounds.T - self._centre) / self._unit)
        extent = Extent(corners, np.empty((self.n_features, 0)), np.inf, np.inf)
        probes = corners[1] * np.random.default_rng(0).uniform(
            -0.9, 0.9, (_PROBES, self.n_features)
        )
        for step in STEPS:
            field = FunctionField(
                partial(self._evaluate, step), self._centre, self._unit, extent, step
            )
            if field.is_smooth(probes):
                break
        return field

    @lazy
    def _initialiser(self) -> Initialiser:
        field = self._field
        if self.n_features == 2:
            return GraphInitialiser(field, lattice(field), min_batch=100)
        waypoints = qmc.Sobol(self.n_features, seed=0).random(_WAYPOINTS)
        roadmap = Roadmap.over(qmc.scale(waypoints, *field.extent.bounds))
        return GraphInitialiser(field, roadmap.weighted(field))

    def _evaluate(self, step: float, points: Floats) -> ArrayLike:
        # Rounding in the change of coordinates must not carry a point over the edge.
        return self.function(np.clip(points, *self.bounds.T))

    def _locate(self, points: ArrayLike, name: str = "points", limit: float = np.inf) -> Floats:
        checked = self._checked(points, name)
        if not (is_inside := self.contains(checked)).all():
            row = int(is_inside.argmin())
            raise ValueError(
                f"Row {row} of {name}, {checked[row].tolist()}, lies outside the metric's domain: "
                f"its bounds are {self.bounds.tolist()}."
            )
        return super()._locate(checked, name, limit)


def _check_bounds(bounds: ArrayLike) -> Floats:
    box = as_floats(bounds, "bounds")
    if box.ndim != 2 or box.shape[1] != 2 or not 1 <= len(box) <= MAX_DIMENSION:
        raise ValueError(
            f"bounds must have the shape (n_features, 2), for at most {MAX_DIMENSION} features; "
            f"got {box.shape}."
        )
    if not (np.isfinite(box).all() and (box[:, 0] < box[:, 1]).all()):
        raise ValueError(f"bounds must be finite, each low below its high; got {box.tolist()}.")
    return box.copy()
