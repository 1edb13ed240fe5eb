"""`Geodesics`: solved curves in the data's own coordinates, with their numerical errors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Booleans, Floats
from manifold_core.checks import as_floats
from manifold_core.geodesics.polylines import Polylines, cumulative_shares, interpolate, pad
from manifold_core.geodesics.posterior import Posterior, log_of
from manifold_core.geodesics.shooting import aim, shoot
from manifold_core.geodesics.solver import GeodesicSolver, Solution
from manifold_core.geodesics.spacing import measure
from manifold_core.threads import lazy

_MIN_NODES = 32


class BoundaryProblem(NamedTuple):
    """Pairs of points in a solver's coordinates."""

    solver: GeodesicSolver
    starts: Floats
    ends: Floats
    axes: Floats  # (n_pairs or 1, solver's D, data's D): a step z there is z @ axes in the data


class Geodesics:
    """Shortest curves. Each joins its two ends, whether or not it converged.

    The errors are those of the solver, for the metric as given, and are worked out when first
    asked for. A near tie between two routes widens them.

    Attributes
    ----------
    points : (n_curves, n_nodes, n_features)
        Nodes lie closer together where the metric changes fast: see `times` and `at`.
    length : (n_curves,)
    converged : (n_curves,)
    """

    def __init__(
        self, starts: Floats, ends: Floats, problem: BoundaryProblem, solution: Solution
    ) -> None:
        self._starts, self._problem, self._solution = starts, problem, solution
        self._field, lines = problem.solver.field, solution.best.lines
        self._nodes = pad(lines, int(lines.sizes.max(initial=_MIN_NODES)))
        self.points: Floats = self._in_data(self._nodes)
        self.points[:, 0], self.points[:, -1] = starts, ends
        self.length: Floats = solution.best.length
        self.converged: Booleans = solution.best.converged

    def __repr__(self) -> str:
        return f"<Geodesics: {len(self.length)} curves, {self.converged.sum()} converged>"

    @lazy
    def times(self) -> Floats:
        """The share of its curve's length at each node, (n_curves, n_nodes)."""
        return self._times_of(self._nodes)

    def at(self, t: ArrayLike) -> Floats:
        """Points (n_curves, len(t), n_features) at constant speed, from t = 0 to t = 1.

        Outside that range the geodesic is continued from its nearer end, and is NaN once it has
        left the domain.
        """
        times = np.atleast_1d(as_floats(t, "t"))
        if times.ndim != 1 or not np.isfinite(times).all():
            raise ValueError("t must be a finite number, or a list of them.")
        nodes = interpolate(self._nodes, self.times, np.clip(times, 0, 1))
        for end, beyond in enumerate([-times, times - 1]):
            if len(columns := np.flatnonzero(beyond > 0)):
                onward = -log_of(self._field, self._solution.best, end)
                origins, velocities = np.repeat([self._nodes[:, -end], onward], len(columns), 1)
                shots = shoot(
                    self._field, origins, velocities, np.tile(beyond[columns], len(nodes))
                )
                nodes[:, columns] = shots.reshape(len(nodes), len(columns), nodes.shape[2])
        return self._in_data(nodes)

    @lazy
    def log(self) -> Floats:
        """Each curve's initial velocity, (n_curves, n_features), to within `log_covariance`."""
        return (log_of(self._field, self._solution.best)[:, None] @ self._problem.axes)[:, 0]

    def aimed_log(self) -> tuple[Floats, Floats]:
        """`log`, corrected on the integrator of `exp`, and by how many σ that still misses."""
        field, starts = self._field, self._problem.starts
        velocities = aim(field, self._nodes, self.times, log_of(field, self._solution.best))
        arrivals = shoot(field, starts, velocities, np.ones(len(starts)))
        misses = np.linalg.norm(arrivals - self._problem.ends, axis=1)
        return (velocities[:, None] @ self._problem.axes)[:, 0], misses

    @lazy
    def length_error(self) -> Floats:
        """One standard deviation of the error in `length`, (n_curves,)."""
        return self._posterior.length_error

    @lazy
    def log_covariance(self) -> Floats:
        """Of the error in `log`, (n_curves, n_features, n_features)."""
        axes = self._problem.axes
        return axes.mT @ self._posterior.log_covariance @ axes

    @lazy
    def curve_covariance(self) -> Floats:
        """Of the error in `points`, (n_curves, n_nodes, n_features, n_features)."""
        lines, axes = self._solution.runner_up.lines, self._problem.axes[:, None]
        rival = pad(lines, int(lines.sizes.max(initial=2)))
        rival = interpolate(rival, self._times_of(rival), self.times)
        return axes.mT @ self._posterior.curve_covariance(self._nodes, rival) @ axes

    @lazy
    def _posterior(self) -> Posterior:
        return Posterior(self._field, self._solution)

    def _times_of(self, nodes: Floats) -> Floats:
        lengths = measure(self._field, Polylines.from_array(nodes)).lengths
        return cumulative_shares(lengths.reshape(len(nodes), nodes.shape[1] - 1))

    def _in_data(self, nodes: Floats) -> Floats:
        axes = self._problem.axes
        origins = self._starts[:, None] - self._problem.starts[:, None] @ axes
        # NumPy multiplies by one small matrix far faster than by a stack of them.
        steps = nodes.reshape(-1, nodes.shape[2]) @ axes[0] if len(axes) == 1 else nodes @ axes
        return steps.reshape(*nodes.shape[:2], axes.shape[2]) + origins
