"""The locally adaptive metric of Arvanitidis, Hansen and Hauberg, and its geodesics."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.geometry.chart import build_chart, read_chart
from manifold_core.geometry.checks import check_data, check_points, check_positive
from manifold_core.geometry.field import Field, build_field, variance_grid, variances
from manifold_core.geometry.graph import GraphRouter
from manifold_core.geometry.grid import Resolution
from manifold_core.geometry.plane import PlaneRouter
from manifold_core.geometry.relaxation import Curves, shorten
from manifold_core.geometry.scales import default_scales
from manifold_core.geometry.shooting import aim, shoot
from manifold_core.geometry.spacing import measure_lines, pad
from manifold_core.threads import lazy, map_on_cores

_FINENESS = 2.2
_FEWEST_NODES = 32
# In σ. Further out, floats cannot resolve the metric about a source, nor a grid span the distance.
_FARTHEST_SOURCE, _FARTHEST_END = 1e11, 1e40
_ARRIVED = 0.1  # in σ
_NARROWEST = 0.02  # in σ: the well that all the data makes must span a few of the finest cells
_PICTURE = Resolution(cell=0.4, fewest_cells=50.0, most_nodes=360.0, growth=0.15, first_share=1.0)


@dataclass(frozen=True)
class Geodesics:
    """Shortest curves. Each joins its two ends, whether or not it converged.

    Attributes
    ----------
    points : (n_curves, n_nodes, n_features)
        Nodes lie closer together where the metric changes fast, not at equal times.
    length : (n_curves,)
    converged : (n_curves,)
    """

    points: Floats
    length: Floats
    converged: Booleans


class LocalMetric:
    """A diagonal Riemannian metric that is small near the data.

    M_d(x) = 1 / (Σ_n w_n(x) (x_nd − x_d)² + ρ), with w_n(x) = exp(−‖x_n − x‖² / 2σ²).

    Parameters
    ----------
    X : (n_samples, n_features), with at most 10 features
    sigma : the kernel's width, in the data's unit; by default from `default_scales`
    rho : the floor of the local variance, in that unit squared; likewise

    Examples
    --------
    >>> metric = LocalMetric([[0.0, 0.0], [1.0, 0.0]], sigma=0.01, rho=4.0)
    >>> metric.distance([0.0, 5.0], [[6.0, 5.0]]).round(6)
    array([3.])
    """

    def __init__(self, X: ArrayLike, sigma: float | None = None, rho: float | None = None) -> None:
        self.X = check_data(X).copy()
        if sigma is None or rho is None:
            scales = default_scales(self.X)
            sigma, rho = (
                scales.sigma if sigma is None else sigma,
                scales.rho if rho is None else rho,
            )
        self.sigma, self.rho = check_positive(sigma, "sigma"), check_positive(rho, "rho")
        self.n_features = self.X.shape[1]
        self._centre = np.median(self.X[:: 1 + len(self.X) // 100], axis=0)

    def __reduce__(self) -> tuple[type, tuple[Floats, float, float]]:
        # Tables are quicker to rebuild than to store.
        return LocalMetric, (self.X, self.sigma, self.rho)

    def tensor(self, points: ArrayLike) -> Floats:
        """The metric's diagonal at `points`, (n_points, n_features), summed exactly."""
        return 1 / (variances(self._exact_field, self.scaled(points)) * self.sigma**2)

    def tensor_grid(self, xs: ArrayLike, ys: ArrayLike) -> Floats:
        """The diagonal on a 2-D grid, (len(ys), len(xs), 2), from the spline: for pictures."""
        self._require_plane("tensor_grid")
        across, up = (
            (np.ravel(v) - c) / self.sigma for v, c in zip((xs, ys), self._centre, strict=True)
        )
        return 1 / (variance_grid(self.field, across, up).transpose(1, 0, 2) * self.sigma**2)

    def geodesics(self, starts: ArrayLike, ends: ArrayLike) -> Geodesics:
        """Shortest curves from `starts` to `ends`; a single start or end serves every curve."""
        first, last = self._pairs(starts, ends)
        curves = self.solve(self.scaled(first), self.scaled(last))
        points = curves.points * self.sigma + self._centre
        points[:, 0], points[:, -1] = first, last
        return Geodesics(points, curves.length, curves.converged)

    def distance(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        """The lengths of `geodesics`, (n_curves,)."""
        first, last = self._pairs(starts, ends)
        return self.solve(self.scaled(first), self.scaled(last), nodes=False).length

    def distance_field(self, source: ArrayLike, points: ArrayLike) -> Floats:
        """Distances from one source to very many 2-D points, for pictures.

        They are within about 1%, out to eight times the data's diameter.
        """
        self._require_plane("distance_field")
        assert isinstance(self.router, PlaneRouter)
        origin, *others = self.scaled(source, "source")
        if others:
            raise ValueError(f"source must be a single point; got {len(others) + 1}.")
        _check_distance(origin, _FARTHEST_SOURCE)
        chart = build_chart(self.router, origin, _PICTURE)
        return np.hypot(*read_chart(chart, self.scaled(points) - origin)[0].T)

    def straight_length(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        """The length under the metric of each straight line, (n_curves,)."""
        lines = np.stack([self.scaled(side) for side in self._pairs(starts, ends)], axis=1)
        return measure_lines(self.field, lines)

    def log(self, x: ArrayLike, Y: ArrayLike) -> Floats:
        """Initial velocities, in data coordinates, of the shortest curves from `x` to `Y`.

        Warns of any that are right only to within an error that `exp` magnifies into a miss.
        """
        starts, ends = map(self.scaled, self._pairs(x, Y, ("x", "Y")))
        curves = self.solve(starts, ends, 2 * _FINENESS)
        momenta = -curves.gradient * curves.length[:, None]
        arrivals = ends.copy()
        for n in np.flatnonzero(curves.length > 0):
            momenta[n] = aim(self.field, self._data, curves.points[n], momenta[n])
            arrivals[n] = shoot(self.field, self._data, starts[n], momenta[n], 1.0)
        missed = np.flatnonzero(~(np.linalg.norm(arrivals - ends, axis=1) < _ARRIVED))
        if len(missed):
            warnings.warn(
                f"exp will not lead back to {len(missed)} of {len(ends)} points, the first in row "
                f"{missed[0]}: their geodesics are too sensitive to the initial velocity. "
                "Use geodesics() for the curves, or a larger sigma.",
                RuntimeWarning,
                stacklevel=2,
            )
        return momenta * variances(self.field, starts) * self.sigma

    def exp(self, x: ArrayLike, V: ArrayLike) -> Floats:
        """Where the geodesics that leave `x` with velocities `V` are at time 1."""
        origins, velocities = self._pairs(x, V, ("x", "V"))
        starts = self.scaled(origins)
        momenta = np.ascontiguousarray(velocities / (variances(self.field, starts) * self.sigma))
        ends = np.empty_like(starts)
        for n in range(len(starts)):
            ends[n] = shoot(self.field, self._data, starts[n], momenta[n], 1.0)
            if np.isnan(ends[n, 0]):
                raise ValueError(f"V[{n}] is too long: its geodesic circles the data without end.")
        return origins + (ends - starts) * self.sigma

    def scaled(self, points: ArrayLike, name: str = "points") -> Floats:
        """`points` centred and divided by σ, as `field`, `router` and `solve` take them."""
        checked = check_points(points, self.n_features, name)
        return np.ascontiguousarray((checked - self._centre) / self.sigma)

    @lazy
    def field(self) -> Field:
        """The local variance, as the kernels read it."""
        return build_field(self._data, self.rho / self.sigma**2)

    @lazy
    def router(self) -> PlaneRouter | GraphRouter:
        """The global search that gives each curve its start."""
        _check_distance(self._data, _FARTHEST_SOURCE)
        if self.n_features != 2:
            return GraphRouter(self.field, self._data)
        radius, floor = np.abs(self._data).max(), np.sqrt(self.rho / len(self.X)) / self.sigma
        if radius > 0 and max(radius, floor) < _NARROWEST:
            raise ValueError(
                f"sigma is {1 / radius:.3g} times the data's radius, and geodesics in the plane "
                f"allow {1 / _NARROWEST:g}. It is in the data's own unit; see default_scales."
            )
        return PlaneRouter.over(self.field, self._data)

    def solve(
        self, starts: Floats, ends: Floats, fineness: float = _FINENESS, nodes: bool = True
    ) -> Curves:
        """Geodesics between `scaled` points; without `nodes`, only their ends are kept."""
        _check_distance(starts, _FARTHEST_SOURCE)
        _check_distance(ends, _FARTHEST_END)
        router, count, dimension = self.router, len(starts), self.n_features

        def solve_batch(batch: tuple[Floats, Integers, Integers]) -> Curves:
            curves = shorten(self.field, *batch, fineness)
            return curves if nodes else curves._replace(points=curves.points[:, [0, -1]])

        def solve_group(members: Integers) -> list[Curves]:
            routes = router.routes(starts[members[0]], ends[members])
            return map_on_cores(solve_batch, _batches(*routes, 200 if dimension == 2 else 24))

        groups = _groups(starts)
        parts = [part for group in map_on_cores(solve_group, groups) for part in group]
        width = max([_FEWEST_NODES, *(part.points.shape[1] for part in parts)]) if nodes else 2
        whole = Curves(
            np.empty((count, width, dimension)), np.empty(count), np.empty(count, bool),
            np.empty((count, dimension)), np.empty((count, dimension, dimension)),
        )  # fmt: skip
        order, done = np.concatenate([*groups, np.arange(0)]), 0
        for part in parts:
            members = order[done : done + len(part.length)]
            done += len(members)
            if part.points.shape[1] == width:
                whole.points[members] = part.points
            else:
                for member, curve in zip(members, part.points, strict=True):
                    pad(curve, whole.points[member])
            for target, values in zip(whole[1:], part[1:], strict=True):
                target[members] = values
        return whole

    @lazy
    def _data(self) -> Floats:
        return (np.ascontiguousarray(self.X.T) - self._centre[:, None]) / self.sigma

    @lazy
    def _exact_field(self) -> Field:
        return build_field(self._data, self.rho / self.sigma**2, exact=True)

    def _pairs(
        self, starts: ArrayLike, ends: ArrayLike, names: tuple[str, str] = ("starts", "ends")
    ) -> tuple[Floats, Floats]:
        first = check_points(starts, self.n_features, names[0])
        last = check_points(ends, self.n_features, names[1])
        if len(first) != len(last) and 1 not in (len(first), len(last)):
            raise ValueError(
                f"{names[0]} and {names[1]} must be equally many, or one a single point; "
                f"got {len(first)} and {len(last)}."
            )
        first, last = np.broadcast_arrays(first, last)
        return first, last

    def _require_plane(self, method: str) -> None:
        if self.n_features != 2:
            raise ValueError(
                f"{method} needs 2-D data; this metric has {self.n_features} features."
            )


def _check_distance(points: Floats, farthest: float) -> None:
    """Refuse `scaled` points that lie beyond what the solvers can reach."""
    distance = max(points.max(initial=0), -points.min(initial=0))
    if distance > farthest:
        raise ValueError(
            f"A point lies {distance:.0e} σ from the middle of the data, and geodesics reach "
            f"{farthest:.0e} σ. Leave it out if it marks a missing value, or raise σ."
        )


def _groups(starts: Floats) -> list[Integers]:
    """Indices of the curves that share each start, and so share one search."""
    if (starts == starts[:1]).all():
        return [np.arange(len(starts))] if len(starts) else []
    labels = np.unique(starts, axis=0, return_inverse=True)[1]
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _batches(
    nodes: Floats, sizes: Integers, owners: Integers, size: int
) -> list[tuple[Floats, Integers, Integers]]:
    """Cut routes into batches of `size` owners, to share among cores."""
    if owners[-1] < size:
        return [(nodes, sizes, owners)]
    cuts = np.searchsorted(owners, np.arange(size, owners[-1] + 1, size))
    pieces = np.split(nodes, np.cumsum(sizes)[cuts - 1]), np.split(sizes, cuts)
    return list(zip(*pieces, np.split(owners % size, cuts), strict=True))
