"""A tensor field from a plain NumPy function, with derivatives by central differences."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.checks import as_floats
from manifold_core.geodesics.field import Extent, Jet, speeds
from manifold_core.metrics.kernel_sums import grid_points

# Mixed second derivatives take D (D − 1) more evaluations, and only speed up convergence.
_MAX_DIMENSION_FOR_MIXED = 10
# For differences, as shares of the scale: one that suits float64, one for float32, and one that
# averages over the kinks of a ReLU network.
STEPS = (0.0025, 0.07, 0.3)
_ENTRIES_A_BATCH = 2_000_000


class FunctionField:
    """`function` takes points x = `centre` + `unit` · z, and is called only within the bounds."""

    def __init__(
        self,
        function: Callable[[Floats], ArrayLike],
        centre: Floats,
        unit: Floats,
        extent: Extent,
        step: float = STEPS[0],
    ) -> None:
        self.extent = extent._replace(error=max(extent.error, step**2 / 30))
        self._function, self._centre, self._unit = function, centre, unit
        self._step = step
        dimension = len(centre)
        pairs = combinations(range(dimension if dimension <= _MAX_DIMENSION_FOR_MIXED else 0), 2)
        self._pairs = np.array(list(pairs), int).reshape(-1, 2).T
        axes = self._step * np.eye(dimension)
        diagonals = axes[self._pairs].sum(axis=0)
        self._stencil = np.vstack([np.zeros(dimension), axes, -axes, diagonals, -diagonals])

    def tensor(self, points: Floats) -> Floats:
        count, dimension = points.shape
        if count == 0:
            return np.empty((0, 1))
        places = self._centre + self._unit * np.clip(points, *self.extent.bounds)
        values = as_floats(self._function(places), "The metric's tensor")
        if values.shape == (count, dimension, dimension):
            _check_positive_definite(values, places)
            return (values * np.outer(self._unit, self._unit)).reshape(count, -1).copy(order="C")
        if values.shape not in [(count,), (count, dimension)]:
            raise ValueError(
                f"For points of shape {places.shape}, the metric's function must return the shape "
                f"{(count, dimension, dimension)}, or {places.shape} for a diagonal; "
                f"got {values.shape}."
            )
        values = values.reshape(count, -1)
        _refuse_unless(((values > 0) & (values < np.inf)).all(axis=1), "positive definite", places)
        return np.ascontiguousarray(values * self._unit**2)

    def jet(self, points: Floats, velocities: Floats, order: int) -> Jet:
        count, dimension = points.shape
        stencil = self._stencil[: None if order == 2 else 1 + 2 * dimension]
        size = max(_ENTRIES_A_BATCH // (len(stencil) * dimension**2), 1)
        parts = [
            self._differences(points[n : n + size], velocities[n : n + size], stencil)
            for n in range(0, max(count, 1), size)
        ]
        return Jet(
            *(np.ascontiguousarray(np.concatenate(part)) for part in zip(*parts, strict=True))
        )

    def unrounded(self) -> "FunctionField":
        return self

    def inverse_on_grid(self, xs: Floats, ys: Floats) -> Floats:
        return 1 / self.tensor(grid_points(xs, ys)).reshape(len(xs), len(ys), 2)

    def is_smooth(self, points: Floats) -> bool:
        """Whether second differences at `points` are free of rounding noise and kinks."""
        direction = self._step * np.random.default_rng(0).uniform(-1, 1, points.shape)
        line = points + np.arange(-2, 3)[:, None, None] * direction
        logs = np.log(speeds(self, line, direction))
        second, fourth = (
            np.linalg.norm(np.diff(part, len(part) - 1, 0)) for part in (logs[1:4], logs)
        )
        return bool(fourth < 0.3 * second + 0.2 * self._step**2 * np.sqrt(len(points)))

    def _differences(self, points: Floats, velocities: Floats, stencil: Floats) -> Jet:
        (count, dimension), step, (low, high) = points.shape, self._step, self.extent.bounds
        # At the edge of the domain, derivatives are taken one step inside it.
        inner = np.clip(points, low + step, high - step)
        at_edge = np.flatnonzero((inner != points).any(axis=1))
        places = (stencil[:, None] + inner).reshape(-1, dimension)
        values = self.tensor(np.concatenate([places, points[at_edge]]))
        tensors = values[: len(places)].reshape(len(stencil), count, values.shape[1])
        if values.shape[1] > dimension:
            matrices = tensors.reshape(len(stencil), count, dimension, dimension)
            momenta = np.einsum("sndk,nk->snd", matrices, velocities)
        else:
            momenta = tensors * velocities
        energies = np.einsum("snd,nd->sn", momenta, velocities)
        after, before = slice(1, 1 + dimension), slice(1 + dimension, 1 + 2 * dimension)
        jacobian = (momenta[after] - momenta[before]).transpose(1, 2, 0) / (2 * step)
        bends = (energies[after] + energies[before] - 2 * energies[0]) / step**2
        hessian = bends.T[:, None] * np.eye(dimension)
        if len(stencil) > 1 + 2 * dimension:
            (rows, columns), diagonal = self._pairs, energies[1 + 2 * dimension :]
            both = (diagonal[: len(rows)] + diagonal[len(rows) :] - 2 * energies[0]) / step**2
            mixed = (both - bends[rows] - bends[columns]).T / 2
            hessian[:, rows, columns] = hessian[:, columns, rows] = mixed
        tensors[0, at_edge] = values[len(places) :]
        return Jet(tensors[0], jacobian, hessian)


def _check_positive_definite(matrices: Floats, places: Floats) -> None:
    if not np.isfinite(matrices).all():
        _refuse_unless(np.isfinite(matrices).all(axis=(1, 2)), "finite", places)
    # Gaussian elimination on all the matrices at once: LAPACK would be called once for each.
    rest = matrices.transpose(1, 2, 0)
    sizes = np.abs(np.einsum("ddn->dn", rest))
    skew = np.abs(rest - rest.transpose(1, 0, 2)) <= 1e-5 * (sizes + sizes[:, None])
    _refuse_unless(skew.all(axis=(0, 1)), "symmetric", places)
    for size in sizes:
        _refuse_unless(rest[0, 0] > 1e-13 * size, "positive definite", places)
        rest = rest[1:, 1:] - rest[1:, :1] * (rest[:1, 1:] / rest[0, 0])


def _refuse_unless(holds: np.ndarray | np.bool, quality: str, places: Floats) -> None:
    if not holds.all():
        point = ", ".join(f"{x:.6g}" for x in places[holds.argmin()])
        raise ValueError(
            f"The metric's tensor is not {quality} at ({point}). It must be symmetric and positive "
            "definite everywhere within the bounds, their edges included."
        )
