"""`BaseMetric`: the whole of `Metric`, from a tensor field and a search for routes."""

import warnings
from abc import abstractmethod
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.arrays import Booleans, Floats
from manifold_core.checks import check_points
from manifold_core.geodesics.differential import gaussian_curvature, transport
from manifold_core.geodesics.discretisation import FAIR, PRECISE, STANDARD, Discretisation
from manifold_core.geodesics.distances import distances_from
from manifold_core.geodesics.eikonal.initialiser import EikonalInitialiser
from manifold_core.geodesics.field import TensorField, unpack
from manifold_core.geodesics.paths import BoundaryProblem, Geodesics
from manifold_core.geodesics.shooting import shoot
from manifold_core.geodesics.solver import GeodesicSolver, Initialiser
from manifold_core.metrics.normal import ChartCoordinates, NormalCoordinates
from manifold_core.metrics.protocol import Metric
from manifold_core.threads import lazy, map_on_cores

MAX_PAIRS = 25_000_000
# In units of the scale. Further out, floats cannot resolve the metric about a point.
_MAX_OFFSET = 1e11
_ARRIVED = 0.1


class BaseMetric(Metric):
    """A family supplies `_field` and `_initialiser`, in coordinates (x − `_centre`) @ `_basis`."""

    _columns: list[Hashable] | None = None

    @property
    @abstractmethod
    def _centre(self) -> Floats: ...

    @property
    @abstractmethod
    def _basis(self) -> Floats: ...

    @property
    @abstractmethod
    def _field(self) -> TensorField: ...

    @property
    @abstractmethod
    def _initialiser(self) -> Initialiser: ...

    @property
    def _exact_field(self) -> TensorField:
        """Where `_field` is an approximation, the tensor as defined."""
        return self._field

    def __getstate__(self) -> dict[str, Any]:
        # Tables and graphs are quicker to rebuild than to store.
        kind = type(self)
        return {k: v for k, v in vars(self).items() if not isinstance(getattr(kind, k, 0), lazy)}

    @property
    def is_charted(self) -> bool:
        return isinstance(self._initialiser, EikonalInitialiser)

    def contains(self, points: ArrayLike) -> Booleans:
        checked, (low, high) = self._checked(points, "points"), self.bounds.T
        # Allowing for rounding lets a curve that runs along the edge be read back.
        slack = 1e-9 * (high - low)
        return ((checked >= low - slack) & (checked <= high + slack)).all(axis=1)

    def matrix(self, points: ArrayLike, approximate: bool = False) -> Floats:
        matrices = unpack(self._packed(points, approximate), self.n_features)
        return self._basis @ matrices @ self._basis.T

    def log_volume(self, points: ArrayLike, approximate: bool = False) -> Floats:
        tensor, dimension = self._packed(points, approximate), self.n_features
        if tensor.shape[1] > dimension:
            logs = np.linalg.slogdet(unpack(tensor, dimension))[1]
        else:
            logs = np.log(tensor) @ np.full(tensor.shape[1], dimension / tensor.shape[1])
        return logs / 2 + np.linalg.slogdet(self._basis)[1]

    def curvature(self, points: ArrayLike, approximate: bool = False) -> Floats:
        self._require_2d("curvature")
        field = self._field if approximate else self._exact_field
        return gaussian_curvature(field, self._locate(points))

    def geodesics(self, starts: ArrayLike, ends: ArrayLike) -> Geodesics:
        first, last = self._pairs(starts=starts, ends=ends)
        return self._geodesics(first, last, STANDARD)

    def distance(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        solver, first, last, _ = self._problem(*self._pairs(starts=starts, ends=ends))
        return solver.solve(first, last, STANDARD, nodes=False).best.length

    def pairwise_distances(
        self, X: ArrayLike, Y: ArrayLike | None = None, approximate: bool = False
    ) -> Floats:
        rows = self._checked(X, "X")
        columns = rows if Y is None else self._checked(Y, "Y")
        if len(rows) * len(columns) > MAX_PAIRS:
            raise ValueError(
                f"pairwise_distances gives at most {MAX_PAIRS:,} distances; got {len(rows):,} × "
                f"{len(columns):,}. Use a sample of the rows, or distance_field."
            )
        if len(rows) > len(columns):
            return self.pairwise_distances(columns, rows, approximate).T
        solve = self.distance_field if approximate else self.distance
        distances = np.zeros((len(rows), len(columns)))

        def fill(row: int) -> None:
            first = row + 1 if Y is None else 0
            distances[row, first:] = solve(rows[row], columns[first:])

        map_on_cores(fill, range(len(rows)))
        return distances + distances.T if Y is None else distances

    def distance_field(self, source: ArrayLike, points: ArrayLike) -> Floats:
        origin = self._single(source, "source")
        solver, first, last, _ = self._problem(*self._pairs(source=origin, points=points))
        return distances_from(solver, first[0], last) if len(last) else np.empty(0)

    def straight_length(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        solver, first, last, _ = self._problem(*self._pairs(starts=starts, ends=ends))
        return solver.straight_lengths(first, last)

    def log(self, x: ArrayLike, Y: ArrayLike) -> Floats:
        starts, ends = self._pairs(x=x, Y=Y)
        velocities, misses = self._geodesics(starts, ends, PRECISE).aimed_log()
        if len(missed := np.flatnonzero(~(misses < _ARRIVED))):
            warnings.warn(
                f"exp will not lead back to {len(missed)} of {len(misses)} points, the first in "
                f"row {missed[0]}: their geodesics magnify any error in the initial velocity, or "
                "run along the domain's edge. Use geodesics(x, Y).at(t) for points along them.",
                RuntimeWarning,
                stacklevel=2,
            )
        return velocities

    def exp(self, x: ArrayLike, V: ArrayLike) -> Floats:
        origins, velocities = self._pairs(x=x, V=V)
        solver, starts, steps, axes = self._reduce(
            self._locate(origins, "x"), velocities @ self._basis
        )
        ends = shoot(solver.field, starts, steps, np.ones(len(starts)))
        if len(lost := np.flatnonzero(np.isnan(ends[:, 0]))):
            raise ValueError(
                f"V[{lost[0]}] is too long: its geodesic leaves the domain, or winds without end."
            )
        return origins + ((ends - starts)[:, None] @ axes)[:, 0]

    def parallel_transport(self, starts: ArrayLike, ends: ArrayLike, V: ArrayLike) -> Floats:
        first, last, vectors = self._pairs(starts=starts, ends=ends, V=V)
        nodes = (self._geodesics(first, last, PRECISE).points - self._centre) @ self._basis
        return transport(self._field, nodes, vectors @ self._basis) @ self._inverse_basis

    def normal_coordinates(
        self, origin: ArrayLike, discretisation: Discretisation = FAIR
    ) -> NormalCoordinates:
        kind = ChartCoordinates if self.is_charted else NormalCoordinates
        return kind(self, self._single(origin, "origin"), discretisation)

    @lazy
    def _solver(self) -> GeodesicSolver:
        return GeodesicSolver(self._field, self._initialiser)

    @lazy
    def _inverse_basis(self) -> np.ndarray:
        return np.linalg.inv(self._basis)

    def _reduce(self, first: Floats, second: Floats) -> BoundaryProblem:
        """Pairs of vectors for a solver. A family with symmetries may pose them in fewer axes."""
        return BoundaryProblem(self._solver, first, second, self._inverse_basis[None])

    def _problem(self, starts: Floats, ends: Floats) -> BoundaryProblem:
        return self._reduce(self._locate(starts, "starts"), self._locate(ends, "ends"))

    def _geodesics(self, starts: Floats, ends: Floats, discretisation: Discretisation) -> Geodesics:
        problem = self._problem(starts, ends)
        solution = problem.solver.solve(problem.starts, problem.ends, discretisation)
        return Geodesics(starts, ends, problem, solution)

    def _packed(self, points: ArrayLike, approximate: bool) -> Floats:
        field = self._field if approximate else self._exact_field
        return field.tensor(self._locate(points, limit=np.inf))

    def _locate(
        self, points: ArrayLike, name: str = "points", limit: float = _MAX_OFFSET
    ) -> Floats:
        """`points` in the solvers' coordinates."""
        located = (self._checked(points, name) - self._centre) @ self._basis
        check_offset(located, limit)
        return located

    def _checked(self, points: ArrayLike, name: str) -> Floats:
        given = column_names(points)
        if given is not None and self._columns not in (None, given):
            raise ValueError(
                f"{name} must have the columns that the metric was learned from, in that order: "
                f"{self._columns}; got {given}."
            )
        return check_points(points, self.n_features, name)

    def _single(self, point: ArrayLike, name: str) -> Floats:
        points = self._checked(point, name)
        if len(points) != 1:
            raise ValueError(f"{name} must be a single point; got {len(points)}.")
        return points[0]

    def _pairs(self, **sides: ArrayLike) -> tuple[Floats, ...]:
        arrays = [self._checked(points, name) for name, points in sides.items()]
        if len({len(array) for array in arrays} - {1}) > 1:
            counts = " and ".join(str(len(array)) for array in arrays)
            raise ValueError(
                f"{' and '.join(sides)} must be equally many, or a single point; got {counts}."
            )
        return np.broadcast_arrays(*arrays)

    def _require_2d(self, method: str) -> None:
        if self.n_features != 2:
            raise ValueError(
                f"{method} needs 2-D data; this metric has {self.n_features} features."
            )


def column_names(points: object) -> list[Hashable] | None:
    """The names of a DataFrame's columns, or of one of its rows, if they are text."""
    names = points.keys() if isinstance(points, pd.DataFrame | pd.Series) else []
    return list(names) if len(names) and all(isinstance(name, str) for name in names) else None


def check_offset(located: Floats, limit: float = _MAX_OFFSET) -> None:
    """Refuse points that lie beyond what the solvers can resolve."""
    offset = max(located.max(initial=0), -located.min(initial=0))
    if offset > limit:
        raise ValueError(
            f"A point lies {offset:.0e} σ from the middle of the data, and geodesics reach "
            f"{limit:.0e} σ. Leave it out if it marks a missing value, or raise σ."
        )
