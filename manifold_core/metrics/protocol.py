"""`Metric`: all that the LAND, the statistics and the pages know of a metric."""

from typing import Protocol, runtime_checkable

from numpy.typing import ArrayLike

from manifold_core.arrays import Booleans, Floats
from manifold_core.geodesics import FAIR, Discretisation, Geodesics
from manifold_core.metrics.normal import NormalCoordinates


@runtime_checkable
class Metric(Protocol):
    """A Riemannian metric on a box in R^D, or on all of it.

    Points are rows, (n_points, n_features), and a single one may come flat. Where two arguments
    pair up, a single point on either side serves every row of the other.

    Attributes
    ----------
    n_features : D
    scale : the length over which the tensor changes; σ for a learned metric
    bounds : (n_features, 2), the domain; infinite for a learned metric
    """

    n_features: int
    scale: float
    bounds: Floats

    @property
    def is_charted(self) -> bool:
        """Whether one eikonal solution gives normal coordinates of the whole plane."""
        ...

    def contains(self, points: ArrayLike) -> Booleans:
        """Which points lie in the domain."""
        ...

    def matrix(self, points: ArrayLike, approximate: bool = False) -> Floats:
        """The tensor M, (n_points, n_features, n_features).

        `approximate` reads what the solvers read, which may be a spline that is right to about
        0.1% and whose cost does not grow with the data.
        """
        ...

    def log_volume(self, points: ArrayLike, approximate: bool = False) -> Floats:
        """The natural logarithm of √det M, (n_points,)."""
        ...

    def curvature(self, points: ArrayLike, approximate: bool = False) -> Floats:
        """The Gaussian curvature of a 2-D metric, (n_points,)."""
        ...

    def geodesics(self, starts: ArrayLike, ends: ArrayLike) -> Geodesics:
        """Shortest curves within the domain, to about 0.5% in length."""
        ...

    def distance(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        """The lengths of `geodesics`, (n_curves,)."""
        ...

    def pairwise_distances(
        self, X: ArrayLike, Y: ArrayLike | None = None, approximate: bool = False
    ) -> Floats:
        """Distances from each row of `X` to each of `Y`, or of `X`; at most 25 million.

        `approximate` takes them from `distance_field`, which is much quicker for many rows.
        """
        ...

    def distance_field(self, source: ArrayLike, points: ArrayLike) -> Floats:
        """Distances from one source to very many points, within about 2%."""
        ...

    def straight_length(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        """The length under the metric of each straight line, (n_curves,)."""
        ...

    def log(self, x: ArrayLike, Y: ArrayLike) -> Floats:
        """Initial velocities, in data coordinates, of the shortest curves from `x` to `Y`.

        Warns of any that are right only to within an error that `exp` magnifies into a miss.
        """
        ...

    def exp(self, x: ArrayLike, V: ArrayLike) -> Floats:
        """Where the geodesics that leave `x` with velocities `V` are at time 1."""
        ...

    def parallel_transport(self, starts: ArrayLike, ends: ArrayLike, V: ArrayLike) -> Floats:
        """The vectors `V` at `starts`, carried along the shortest curves to `ends`."""
        ...

    def normal_coordinates(
        self, origin: ArrayLike, discretisation: Discretisation = FAIR
    ) -> NormalCoordinates:
        """The map y → √M(origin) · Log_origin(y), for many points at little cost each."""
        ...
