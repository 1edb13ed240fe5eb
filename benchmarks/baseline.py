"""The unit B: the time of one geodesic by the textbook method, SciPy's `solve_bvp`."""

from functools import partial

import numpy as np
from scipy.integrate import solve_bvp

from benchmarks.harness import timed
from manifold_core import load_example
from manifold_core.arrays import Floats

_SIGMA, _RHO, _PAIRS = 0.15, 1e-3, 20


def bvp_seconds() -> float:
    """The mean over 20 pairs of points on the default arc."""
    # The unit is defined on rows stored one after another. By columns, NumPy takes a third as long.
    X = np.ascontiguousarray(load_example("arc").features)
    solves = (partial(_solve, X, X[n], X[_PAIRS + n]) for n in range(_PAIRS))
    with np.errstate(all="ignore"):
        return sum(map(timed, solves)) / _PAIRS


def _solve(X: Floats, start: Floats, end: Floats) -> None:
    times = np.linspace(0, 1, 30)
    line = np.column_stack([np.linspace(start, end, len(times)), np.tile(end - start, (30, 1))])

    def misses(first: Floats, last: Floats) -> Floats:
        return np.concatenate([first[:2] - start, last[:2] - end])

    solve_bvp(partial(_geodesic_equation, X), misses, times, line.T.copy(), tol=0.1, max_nodes=200)


def _geodesic_equation(X: Floats, _times: Floats, states: Floats) -> Floats:
    """γ″_d = −(2 γ′_d Σ_k J_dk γ′_k − Σ_k J_kd γ′_k²) / 2M_d, with J_dk = ∂M_d/∂x_k."""
    positions, velocities = states[:2].T, states[2:].T
    offsets = X - positions[:, None]
    squares = offsets**2
    weights = np.exp(-squares.sum(axis=2) / (2 * _SIGMA**2))
    metric = 1 / (np.einsum("tn,tnd->td", weights, squares) + _RHO)
    by_weight = np.einsum("tn,tnd,tnk->tdk", weights, squares, offsets) / _SIGMA**2
    by_offset = 2 * np.einsum("tn,tnd->td", weights, offsets)[..., None] * np.eye(2)
    jacobian = (by_offset - by_weight) * metric[..., None] ** 2
    force = np.einsum("tkd,tk->td", jacobian, velocities**2)
    force -= 2 * velocities * np.einsum("tdk,tk->td", jacobian, velocities)
    return np.vstack([states[2:], (force / (2 * metric)).T])
