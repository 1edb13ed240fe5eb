"""Newton's method on the length of a polyline, by the midpoint rule, in any dimension.

The Hessian is block tridiagonal, so a step costs one pass over the nodes. Nodes are held from
sliding along the curve, where they could only exploit the error of the midpoint rule.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geodesics.field import Jet, entry

# The axes' indices: a tuple in 2-D, so that numba unrolls the loops over them.
Axes: TypeAlias = tuple[int, int] | Integers


class NewtonSystem(NamedTuple):
    """The length's derivatives, with a row for each node of a batch of polylines."""

    gradient: Floats  # (n_nodes, D)
    diagonal: Floats  # (n_nodes, D, D): the lower triangles of the Hessian's diagonal blocks
    coupling: Floats  # the same shape: its blocks from each node to the next
    inertia: Floats  # (n_nodes,): how much damping weighs on each node

    @classmethod
    def like(cls, nodes: Floats) -> "NewtonSystem":
        blocks = (*nodes.shape, nodes.shape[1])
        return cls(np.empty_like(nodes), np.empty(blocks), np.empty(blocks), np.empty(len(nodes)))


def axes_of(nodes: Floats) -> Axes:
    return (0, 1) if nodes.shape[1] == 2 else np.arange(nodes.shape[1])


@kernel
def linearise(
    axes: Axes, nodes: Floats, first: int, last: int, jet: Jet, row: int, system: NewtonSystem
) -> None:
    """Fill in `system` for the nodes `first` to `last`, whose segments start at `row` of `jet`."""
    dimension = len(axes)
    gradient, diagonal, coupling, inertia = system
    tensor, jacobian, hessian = jet
    chord = 0.0
    for k in range(dimension):
        chord += (nodes[last, k] - nodes[first, k]) ** 2
        gradient[first, k] = 0.0
        for m in range(dimension):
            diagonal[first, k, m] = 0.0
    inertia[first] = 0.0
    # With e = vᵀMv for a segment's step v: ½ ∂e/∂v, ¼ ∂e/∂midpoint, and two directions.
    vectors = np.zeros((5, dimension))
    step, pull, push, previous, tangent = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    previous_stiffness = 0.0
    for n in range(first, last):
        s, square, span, bend = row + n - first, 1e-200, 1e-200, 0.0
        for k in range(dimension):
            step[k] = nodes[n + 1, k] - nodes[n, k]
            span += step[k] ** 2
            bend = max(bend, abs(hessian[s, k, k]))
        for k in range(dimension):
            momentum = force = 0.0
            for d in range(dimension):
                momentum += entry(tensor, s, k, d, dimension) * step[d]
                force += step[d] * jacobian[s, d, k]
            pull[k], push[k] = momentum, force / 4
            square += step[k] * pull[k]
        length = np.sqrt(square)
        per_length, per_square, per_span = 1 / length, 1 / square, 1 / np.sqrt(span)
        # Damping weighs most where the metric bends most, or one crease would stall every node.
        inertia[n + 1] = length / max(span, min(chord, 1.0)) + bend * per_length / 8
        inertia[n] += inertia[n + 1]
        # The hold acts along the mean of a node's two segments: one along each would stiffen bends.
        stiffness = 2.5 * length / span
        hold = previous_stiffness + stiffness if n > first else 0.0
        previous_stiffness = stiffness
        for k in range(dimension):
            tangent[k] = previous[k] + step[k] * per_span
            previous[k] = step[k] * per_span
        for k in range(dimension):
            gradient[n, k] += (push[k] - pull[k]) * per_length
            gradient[n + 1, k] = (push[k] + pull[k]) * per_length
            for m in range(k + 1):
                by_midpoint = hessian[s, k, m] / 8 - push[k] * push[m] * per_square
                by_step = entry(tensor, s, k, m, dimension) - pull[k] * pull[m] * per_square
                mixed = jacobian[s, k, m] / 2 - pull[k] * push[m] * per_square
                mirror = jacobian[s, m, k] / 2 - pull[m] * push[k] * per_square
                held = hold * tangent[k] * tangent[m]
                diagonal[n, k, m] += (by_step + by_midpoint - mixed - mirror) * per_length + held
                diagonal[n + 1, k, m] = (by_step + by_midpoint + mixed + mirror) * per_length
                coupling[n, k, m] = (by_midpoint - by_step - mixed + mirror) * per_length
                coupling[n, m, k] = (by_midpoint - by_step + mixed - mirror) * per_length


@kernel
def hold_at_bounds(
    axes: Axes, nodes: Floats, first: int, last: int, bounds: Floats, system: NewtonSystem
) -> None:
    """Fix each coordinate that presses against the edge of the domain."""
    for n in range(first + 1, last):
        for k in range(len(axes)):
            slope = system.gradient[n, k]
            if nodes[n, k] <= bounds[0, k] if slope > 0 else nodes[n, k] >= bounds[1, k]:
                system.gradient[n, k] = 0.0
                system.diagonal[n, k, k] = 1e8 * abs(system.diagonal[n, k, k])


@kernel
def newton_step(
    axes: Axes,
    system: NewtonSystem,
    first: int,
    last: int,
    damping: float,
    move: Floats,
    start_hessian: Floats,
) -> float:
    """Fill in `move`; return the length it should save, or −1 if the Hessian is indefinite.

    Elimination runs from the far end, and so leaves the Hessian with respect to the start.
    """
    dimension = len(axes)
    gradient, diagonal, coupling, inertia = system
    # A node's part of the LDLᵀ factor, times D: its own block with the pivots inverted, then the
    # rows of the node before it, then the right-hand side.
    side = 2 * dimension
    factors, scaled = np.empty((last - first + 1, side + 1, dimension)), np.empty(dimension)
    factors[-1] = 0.0
    for i in range(last - first - 1, -1, -1):
        n = first + i
        for k in range(dimension):
            for j in range(dimension):
                scaled[j] = factors[i + 1, dimension + k, j] * factors[i + 1, j, j]
            for r in range(k, dimension):
                value = diagonal[n, r, k] - _dot(factors, i + 1, dimension + r, scaled, dimension)
                factors[i, r, k] = value
            factors[i, k, k] += damping * inertia[n]
            factors[i, side, k] = -gradient[n, k] - _dot(factors, i + 1, side, scaled, dimension)
            for r in range(dimension if i else 0):
                factors[i, dimension + r, k] = coupling[n - 1, r, k]
        for k in range(dimension if i else 0):
            for j in range(k):
                scaled[j] = factors[i, k, j] * factors[i, j, j]
            for r in range(k, side + 1):
                factors[i, r, k] -= _dot(factors, i, r, scaled, k)
            if not factors[i, k, k] > 0:
                return -1.0
            factors[i, k, k] = 1 / factors[i, k, k]

    saving = 0.0
    for k in range(dimension):
        move[first, k] = move[last, k] = 0.0
        for m in range(k + 1):
            start_hessian[k, m] = start_hessian[m, k] = factors[0, k, m]
    for i in range(1, last - first):
        n = first + i
        for k in range(dimension - 1, -1, -1):
            value = factors[i, side, k]
            for m in range(dimension):
                value -= factors[i, dimension + m, k] * move[n - 1, m]
            for m in range(k + 1, dimension):
                value -= factors[i, m, k] * move[n, m]
            move[n, k] = value * factors[i, k, k]
            saving -= gradient[n, k] * move[n, k] / 2
    return max(saving, 0.0)


@kernel
def _dot(factors: Floats, node: int, row: int, vector: Floats, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += factors[np.uint64(node), np.uint64(row), j] * vector[j]
    return total
