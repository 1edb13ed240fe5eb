"""The direction in which the shortest path to each node of a grid leaves the source."""

import numpy as np
from numpy.typing import NDArray

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geodesics.eikonal.marching import EikonalSolution, difference_weights

Turns = NDArray[np.complex128]

# Directions further apart than this cosine belong to different shortest paths.
SAME_BRANCH = 0.8


@kernel
def carry_directions(solution: EikonalSolution, inverse_tensor: Floats, frozen: Floats) -> Turns:
    """At each node, the rotation from the straight line's direction to the shortest path's.

    Both are taken at the source, in normal coordinates; `frozen` is the metric there. The
    initial direction is constant along a path, so it is carried with the stencils of the march.
    """
    xs, ys, ny = solution.xs, solution.ys, len(solution.ys)
    distance, cone, stencil, flow = (
        solution.distance,
        solution.cone,
        solution.stencil,
        solution.flow,
    )
    weights_x, weights_y = difference_weights(xs), difference_weights(ys)
    turns = np.zeros((len(xs), ny), np.complex128)
    turns[solution.order[0] // ny, solution.order[0] % ny] = 1
    volume = np.sqrt(frozen[0] * frozen[1])
    for node in solution.order[1:]:
        i = node // ny
        j = node - i * ny
        code_x, code_y = stencil[i, j, 0], stencil[i, j, 1]
        back_i, back_j = i + np.sign(code_x), j + np.sign(code_y)
        flow_x, flow_y = flow[i, j, 0], flow[i, j, 1]
        own_x, from_x = _carried(
            turns[back_i, j], turns[i + code_x, j], weights_x, i, code_x, flow_x
        )
        own_y, from_y = _carried(
            turns[i, back_j], turns[i, j + code_y], weights_y, j, code_y, flow_y
        )
        if (from_x * from_y.conjugate()).real < SAME_BRANCH * own_x * own_y:
            from_x = from_y = from_x if own_x > own_y else from_y
        # Where a path runs almost along a grid line, the march has no upwind node across it.
        # Leaving that part of the flow out would cost an order of accuracy.
        if code_y == 0:
            flow_y = inverse_tensor[i, j, 1] * _slope_across(distance[i], cone[i], ys, j, frozen[1])
            from_y = -flow_y * _lagged(turns[back_i, j - 1], turns[back_i, j + 1], ys, j)
        elif code_x == 0:
            flow_x = inverse_tensor[i, j, 0] * _slope_across(
                distance[:, j], cone[:, j], xs, i, frozen[0]
            )
            from_x = -flow_x * _lagged(turns[i - 1, back_j], turns[i + 1, back_j], xs, i)
        drift = volume * (xs[i] * flow_y - ys[j] * flow_x) / (cone[i, j] ** 2 * (own_x + own_y))
        turn = (from_x + from_y) * complex(1, -drift)
        size = np.sqrt(turn.real**2 + turn.imag**2)
        turns[i, j] = turn * (1 / size) if 0 < size < np.inf else 1
    return turns


@kernel
def _carried(
    near: complex, far: complex, weights: Floats, index: int, code: int, flow: float
) -> tuple[float, complex]:
    """The node's own weight in flow · ∂/∂x, and the weighted value that arrives from upwind."""
    pick = 2 + (code if (near * far.conjugate()).real > SAME_BRANCH else np.sign(code))
    own, first, second = weights[index, pick, 0], weights[index, pick, 1], weights[index, pick, 2]
    return flow * own, -flow * (first * near + second * far)


@kernel
def _slope_across(distance: Floats, cone: Floats, nodes: Floats, k: int, frozen: float) -> float:
    """The distance's derivative at a node that is lower than both its neighbours on a line."""
    if not distance[k] <= min(distance[k - 1], distance[k + 1]):
        return 0.0
    before, after = nodes[k] - nodes[k - 1], nodes[k + 1] - nodes[k]
    stretch = distance[k] / cone[k]
    rise = (distance[k + 1] / cone[k + 1] - stretch) * before / after
    fall = (stretch - distance[k - 1] / cone[k - 1]) * after / before
    slope = cone[k] * (rise + fall) / (before + after) + stretch * frozen * nodes[k] / cone[k]
    lowest, highest = (
        (distance[k] - distance[k - 1]) / before,
        (distance[k + 1] - distance[k]) / after,
    )
    return min(max(slope, lowest / 2), highest / 2) if abs(slope) < np.inf else 0.0


@kernel
def _lagged(before: complex, after: complex, nodes: Floats, k: int) -> complex:
    """A central difference one node upwind; zero if a side is not yet known, or is another path."""
    if (before * after.conjugate()).real < SAME_BRANCH:
        return 0j
    return (after - before) * (1 / (nodes[k + 1] - nodes[k - 1]))
