"""The numerical error of relaxed curves, as a Gaussian posterior.

Every segment is bisected, and one Newton step is taken. The method is of second order, so that
step recovers three quarters of the error in the curve, its length and its Log. It sets the scale
of the posterior, whose shape over the curve is the inverse of the length's Hessian.
"""

import numpy as np
from scipy.special import ndtr

from manifold_core.arrays import Floats
from manifold_core.geodesics.field import TensorField, unpack
from manifold_core.geodesics.polylines import Polylines, bisect
from manifold_core.geodesics.relaxation import Curves, relax
from manifold_core.geodesics.solver import Solution
from manifold_core.threads import lazy

_RICHARDSON = 4 / 3
# As shares of a length:
_UNCONVERGED_ERROR = 0.02
_CLOSE = 0.03
_SEARCH_ERROR = 0.003  # between routes that nearly tie, where the search may have missed a third


def log_of(field: TensorField, curves: Curves, end: int = 0) -> Floats:
    """The velocity at either `end` that leads to the other in unit time: −L M⁻¹ ∇L."""
    points = curves.lines.ends if end else curves.lines.starts
    gradient, length = curves.gradient[:, end], curves.length[:, None]
    matrices = unpack(field.tensor(points), points.shape[1])
    direction = -np.linalg.solve(matrices, gradient[..., None])[..., 0]
    norms = np.sqrt(np.abs((direction * gradient).sum(axis=1, keepdims=True)))
    return length * direction / np.maximum(norms, 1e-300)


class Posterior:
    """The errors of a solution, in the field's coordinates."""

    def __init__(self, field: TensorField, solution: Solution) -> None:
        self._field, self._best, self._runner_up = field, *solution
        self._finer = relax(field, bisect(self._best.lines), np.inf, iterations=1)

    @lazy
    def length_error(self) -> Floats:
        length = self._best.length
        tie, gap = _SEARCH_ERROR * length, np.abs(self._runner_up.length - length)
        # Where the search met a close second, one that it missed may be better by as much.
        missed = np.minimum(gap, tie) * (gap < _CLOSE * length)
        return np.sqrt(self._discretisation_error**2 + 2 * self.rival_weight * tie**2 + missed**2)

    @lazy
    def rival_weight(self) -> Floats:
        """The probability that the shortest path is another route, which nearly ties."""
        best, rival = self._best, self._runner_up
        noise = np.hypot(self._discretisation_error, _SEARCH_ERROR * best.length) + 1e-300
        middles = [
            curves.lines.nodes[curves.lines.offsets[:-1] + curves.lines.sizes // 2]
            for curves in (best, rival)
        ]
        is_distinct = np.linalg.norm(middles[0] - middles[1], axis=1) > 1
        return is_distinct * ndtr(-np.abs(rival.length - best.length) / noise)

    @lazy
    def log_covariance(self) -> Floats:
        field, best = self._field, self._best
        log = log_of(field, best)
        change = _RICHARDSON * (log_of(field, best._replace(gradient=self._finer.gradient)) - log)
        matrices = unpack(field.tensor(best.lines.starts), log.shape[1])
        # The step shows the error's size better than its direction.
        variance = np.einsum("nd,ndk,nk->n", change, matrices, change)
        variance += self._discretisation_error**2 + (10 * field.extent.error * best.length) ** 2
        rival = np.sqrt(self.rival_weight)[:, None] * (log_of(field, self._runner_up) - log)
        return variance[:, None, None] * np.linalg.inv(matrices) + _outer(change) + _outer(rival)

    def curve_covariance(self, points: Floats, rival_points: Floats) -> Floats:
        """At `points` (n, n_nodes, D) on the curves; the runner-up is at `rival_points` by then."""
        count, size, dimension = points.shape
        state = relax(self._field, bisect(Polylines.from_array(points)), np.inf, iterations=1)
        diagonal, coupling, inertia = (
            values.reshape(count, 2 * size - 1, *values.shape[1:]) for values in state.system[1:]
        )
        diagonal = np.tril(diagonal) + np.tril(diagonal, -1).mT
        damping = (state.damping[:, None] + 1e-9) * inertia
        blocks = _inverse_blocks(diagonal + damping[..., None, None] * np.eye(dimension), coupling)
        # A draw from N(0, s H⁻¹) is too long by s / 2 for each degree of freedom.
        freedom = self._best.lines.sizes * max(dimension - 1, 1)
        scale = 2 * self._discretisation_error / freedom
        step = _RICHARDSON * state.move.reshape(count, 2 * size - 1, dimension)[:, ::2]
        rival = np.sqrt(self.rival_weight)[:, None, None] * (rival_points - points)
        return scale[:, None, None, None] * blocks[:, ::2] + _outer(step) + _outer(rival)

    @lazy
    def _discretisation_error(self) -> Floats:
        best, finer = self._best, self._finer
        # Two midpoint rules extrapolate to a fourth-order length, to set against Simpson's.
        quadrature = (4 * finer.length - best.midpoint_length) / 3 - best.length
        floor = np.where(best.converged, self._field.extent.error, _UNCONVERGED_ERROR) * best.length
        error = np.sqrt((_RICHARDSON * finer.saving) ** 2 + quadrature**2 + floor**2)
        return np.where(best.length > 0, error, 0.0)


def _outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]


def _inverse_blocks(diagonal: Floats, coupling: Floats) -> Floats:
    """The diagonal blocks of a block-tridiagonal matrix's inverse, with both ends held fixed."""
    pivots, blocks = np.zeros_like(diagonal), np.zeros_like(diagonal)
    inner = range(1, diagonal.shape[1] - 1)
    for n in reversed(inner):
        onward = coupling[:, n] @ pivots[:, n + 1] @ coupling[:, n].mT
        pivots[:, n] = np.linalg.inv(diagonal[:, n] - onward)
    for n in inner:
        gain = pivots[:, n] @ coupling[:, n - 1].mT
        blocks[:, n] = pivots[:, n] + gain @ blocks[:, n - 1] @ gain.mT
    return blocks
