"""Second-order fast marching: the distance from one source to every node of a 2-D grid.

The metric is diagonal, so the eikonal equation T_x² / M_x + T_y² / M_y = 1 is causal on the usual
four-neighbour stencil. Differences are corrected by their error on the cone that the metric
frozen at the source would give. That removes the creases along the axes, and makes the result
exact for a constant metric.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.compiled import kernel


class EikonalSolution(NamedTuple):
    """What marching leaves at each node; the distance is infinite where it stopped short."""

    xs: Floats  # relative to the source, as is `ys`
    ys: Floats
    distance: Floats  # (nx, ny)
    cone: Floats  # (nx, ny): the distance under the frozen metric
    flow: Floats  # (nx, ny, 2): the velocity of the shortest path on arrival
    stencil: NDArray[np.int8]  # (nx, ny, 2): side and order of the difference on each axis
    order: Integers  # flat indices of the nodes, nearest first


@kernel
def difference_weights(nodes: Floats) -> Floats:
    """[node, stencil + 2]: weights of the node and two upwind ones, for stencils −2 to 2."""
    weights = np.zeros((len(nodes), 5, 3))
    for i in range(len(nodes)):
        for side in (-1, 1):
            if 0 <= i + side < len(nodes):
                near = nodes[i] - nodes[i + side]
                weights[i, 2 + side, 0], weights[i, 2 + side, 1] = 1 / near, -1 / near
                if 0 <= i + 2 * side < len(nodes):
                    far = nodes[i] - nodes[i + 2 * side]
                    weights[i, 2 + 2 * side, 0] = 1 / near + 1 / far
                    weights[i, 2 + 2 * side, 1] = -far / (near * (far - near))
                    weights[i, 2 + 2 * side, 2] = near / (far * (far - near))
    return weights


@kernel
def march(
    xs: Floats, ys: Floats, inverse_tensor: Floats, source: tuple[int, int], wanted: Booleans
) -> EikonalSolution:
    """March from the node `source`, until every node marked in `wanted` has been reached.

    The outermost two rings of nodes are never entered, which spares all bounds checks. The heap
    and the update are written in place: a call for each would cost more than the arithmetic.
    """
    nx, ny = len(xs), len(ys)
    size, unsigned = nx * ny, np.uint64
    speeds, goals = inverse_tensor.reshape(size, 2), wanted.reshape(size)
    start = source[0] * ny + source[1]
    frozen_x, frozen_y = 1 / speeds[start, 0], 1 / speeds[start, 1]
    weights_x, weights_y = difference_weights(xs), difference_weights(ys)
    cone, strength = np.empty(size), np.empty(size)
    place = np.full(size, -2, np.int32)  # in the heap; −1 before entering it, −2 if closed
    for i in range(nx):
        for j in range(ny):
            node, xx, yy = unsigned(i * ny + j), xs[i] ** 2, ys[j] ** 2
            cone[node] = np.sqrt(frozen_x * xx + frozen_y * yy)
            # The correction shrinks where travel is faster than at the source, as the error does.
            local = np.sqrt(xx / speeds[node, 0] + yy / speeds[node, 1])
            strength[node] = min(local / cone[node], 1.0)
        if 2 <= i < nx - 2:
            place[i * ny + 2 : (i + 1) * ny - 2] = -1

    distance, flow = np.full(size, np.inf), np.zeros((size, 2))
    stencil, order = np.zeros((size, 2), np.int8), np.empty(size, np.int64)
    keys, heap = np.full(size + 2, np.inf), np.empty(size + 2, np.int32)
    keys[0], keys[1], heap[1], waiting = -np.inf, 0.0, start, 1
    reached, missing = 0, goals.sum()
    while waiting > 0 and missing > 0:
        current, now = np.int64(heap[1]), keys[1]
        key, moved = keys[waiting], heap[waiting]
        keys[waiting] = np.inf
        waiting -= 1
        if waiting > 0:
            slot = np.int64(1)
            while 2 * slot <= waiting:
                child = 2 * slot + (keys[unsigned(2 * slot + 1)] < keys[unsigned(2 * slot)])
                if keys[unsigned(child)] >= key:
                    break
                keys[unsigned(slot)] = keys[unsigned(child)]
                heap[unsigned(slot)] = heap[unsigned(child)]
                place[unsigned(heap[unsigned(child)])] = slot
                slot = child
            keys[unsigned(slot)], heap[unsigned(slot)], place[unsigned(moved)] = key, moved, slot
        distance[current], place[current], order[reached] = now, -2, current
        reached += 1
        missing -= goals[current]

        row = current // ny
        column = current - row * ny
        for turn in range(4):
            i, j = int(row + (turn == 0) - (turn == 1)), int(column + (turn == 2) - (turn == 3))
            flat = i * ny + j
            node = unsigned(flat)
            if place[node] == -2:
                continue
            per_cone = 1 / cone[node]
            a_x, b_x, code_x = _upwind(
                distance, cone, flat, ny, weights_x, i,
                frozen_x * xs[unsigned(i)] * per_cone, strength[node],
            )  # fmt: skip
            a_y, b_y, code_y = _upwind(
                distance, cone, flat, 1, weights_y, j,
                frozen_y * ys[unsigned(j)] * per_cone, strength[node],
            )  # fmt: skip
            speed_x, speed_y = speeds[node, 0], speeds[node, 1]
            key, slope_x, slope_y = _solve(
                a_x, b_x + a_x * now, speed_x, a_y, b_y + a_y * now, speed_y
            )
            key = now + max(key, 0.0)

            slot = np.int64(place[node])
            if slot == -1:
                waiting += 1
                slot = np.int64(waiting)
            elif key >= keys[unsigned(slot)]:
                continue
            flow[node, 0], flow[node, 1] = speed_x * slope_x, speed_y * slope_y
            stencil[node, 0], stencil[node, 1] = code_x * (slope_x != 0), code_y * (slope_y != 0)
            while keys[unsigned(slot >> 1)] > key:
                parent = unsigned(slot >> 1)
                keys[unsigned(slot)], heap[unsigned(slot)] = keys[parent], heap[parent]
                place[unsigned(heap[parent])] = slot
                slot >>= 1
            keys[unsigned(slot)], heap[unsigned(slot)], place[node] = key, flat, slot
    return EikonalSolution(
        xs, ys, distance.reshape(nx, ny), cone.reshape(nx, ny),
        flow.reshape(nx, ny, 2), stencil.reshape(nx, ny, 2), order[:reached],
    )  # fmt: skip


@kernel
def _upwind(
    distance: Floats,
    cone: Floats,
    node: int,
    stride: int,
    weights: Floats,
    index: int,
    cone_slope: float,
    strength: float,
) -> tuple[float, float, int]:
    """The derivative along one axis as a·T + b, and the stencil behind it; zeros if none."""
    before, after = distance[np.uint64(node - stride)], distance[np.uint64(node + stride)]
    side = -1 if before < after else 1
    near = min(before, after)
    near_node, far_node = np.uint64(node + side * stride), np.uint64(node + 2 * side * stride)
    far = distance[far_node]
    code = 0 if near == np.inf else 2 * side if far < near else side
    row, pick = np.uint64(index), np.uint64(code + 2)
    own, first, second = weights[row, pick, 0], weights[row, pick, 1], weights[row, pick, 2]
    on_cone = own * cone[np.uint64(node)] + first * cone[near_node] + second * cone[far_node]
    known = first * near + second * min(far, near) + strength * (cone_slope - on_cone)
    return own, known if code != 0 else 0.0, code


@kernel
def _solve(
    a_x: float, b_x: float, speed_x: float, a_y: float, b_y: float, speed_y: float
) -> tuple[float, float, float]:
    """T, T_x and T_y from the eikonal equation, with T_x = a_x T + b_x and so on."""
    square = speed_x * a_x * a_x + speed_y * a_y * a_y
    half = speed_x * a_x * b_x + speed_y * a_y * b_y
    discriminant = square - speed_x * speed_y * (a_x * b_y - a_y * b_x) ** 2
    if discriminant >= 0:
        value = (np.sqrt(discriminant) - half) / square
        slope_x, slope_y = a_x * value + b_x, a_y * value + b_y
        if slope_x * a_x >= 0 and slope_y * a_y >= 0:
            return value, slope_x, slope_y
    slope_x, slope_y = np.sign(a_x) / np.sqrt(speed_x), np.sign(a_y) / np.sqrt(speed_y)
    along_x, along_y = (slope_x - b_x) / a_x, (slope_y - b_y) / a_y
    return (along_x, slope_x, 0.0) if along_x < along_y else (along_y, 0.0, slope_y)
