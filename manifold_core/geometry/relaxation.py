"""Newton's method on the length of a polyline, in any dimension.

The Hessian is block tridiagonal, so a step costs one pass over the nodes. Nodes are held from
sliding along the curve, where they could only exploit the error of the midpoint rule.
"""

from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geometry.field import Field, evaluate
from manifold_core.geometry.spacing import pad, resolve, respace, survey

_TOLERANCE = 1e-5  # on the share of the length that a further step would save
_MOST_STEPS = 12
_MOST_ROUNDS = 6


class Curves(NamedTuple):
    """Relaxed curves. The derivatives are those of the length, with respect to the start."""

    points: Floats  # (n_curves, n_nodes, n_features)
    length: Floats
    converged: Booleans
    gradient: Floats  # (n_curves, n_features)
    hessian: Floats  # (n_curves, n_features, n_features)


class _System(NamedTuple):
    gradient: Floats  # (n_nodes, n_features)
    diagonal: Floats  # (n_nodes, n_features, n_features)
    coupling: Floats  # the same, from each node to the next
    inertia: Floats  # (n_nodes,): how much damping weighs on each node


@kernel
def _linearise(field: Field, curve: Floats) -> tuple[float, _System]:
    """The length by the midpoint rule, with its first and second derivatives."""
    dimension, count = len(field.axes), len(curve) - 1
    middles, steps = np.empty((count, dimension)), np.empty((count, dimension))
    for n in range(count):
        for d in range(dimension):
            middles[n, d] = (curve[n + 1, d] + curve[n, d]) / 2
            steps[n, d] = curve[n + 1, d] - curve[n, d]
    variance, blocks = np.empty_like(steps), (count + 1, dimension, dimension)
    slope, curvature = np.empty(blocks), np.empty(blocks)
    evaluate(field, middles, steps, np.int64(2), variance, slope, curvature)

    gradient, inertia = np.zeros_like(curve), np.zeros(count + 1)
    tangents, holds = np.zeros_like(curve), np.zeros(count + 1)
    diagonal, coupling = np.zeros(blocks), np.empty(blocks)
    metric, pull, push = np.empty(dimension), np.empty(dimension), np.empty(dimension)
    total = 0.0
    for n in range(count):
        # With e = Σ step² / S, `pull` is ½ ∂e/∂step and `push` is ¼ ∂e/∂middle.
        square = span = 1e-200
        for d in range(dimension):
            metric[d] = 1 / variance[n, d]
            pull[d] = steps[n, d] * metric[d]
            square += steps[n, d] * pull[d]
            span += steps[n, d] ** 2
        length = np.sqrt(square)
        per_length = 1 / length
        per_square = per_length * per_length
        total += length
        for node in (n, n + 1):
            inertia[node] += length / max(span, 1.0)
            holds[node] += 2.5 * length / span
        for k in range(dimension):
            value = 0.0
            for d in range(dimension):
                value -= pull[d] ** 2 * slope[n, d, k] / 4
            push[k] = value
            gradient[n, k] += (value - pull[k]) * per_length
            gradient[n + 1, k] += (value + pull[k]) * per_length
        for k in range(dimension):
            tangents[n, k] += steps[n, k] / np.sqrt(span)
            tangents[n + 1, k] += steps[n, k] / np.sqrt(span)
            for m in range(dimension):
                middle = -curvature[n, k, m] / 8
                for d in range(dimension):
                    middle += pull[d] ** 2 * metric[d] * slope[n, d, k] * slope[n, d, m] / 4
                middle -= push[k] * push[m] * per_square
                step = (metric[k] if k == m else 0.0) - pull[k] * pull[m] * per_square
                mixed = -pull[k] * (metric[k] * slope[n, k, m] / 2 + push[m] * per_square)
                mirror = -pull[m] * (metric[m] * slope[n, m, k] / 2 + push[k] * per_square)
                diagonal[n, k, m] += (step + middle - mixed - mirror) * per_length
                diagonal[n + 1, k, m] += (step + middle + mixed + mirror) * per_length
                coupling[n, k, m] = (middle - step - mixed + mirror) * per_length
    # Along the mean of its two segments only: a hold along each would also stiffen every bend.
    for n in range(1, count):
        for k in range(dimension):
            for m in range(dimension):
                diagonal[n, k, m] += holds[n] * tangents[n, k] * tangents[n, m]
    return total, _System(gradient, diagonal, coupling, inertia)


@kernel
def _newton_step(
    field: Field, system: _System, damping: float, move: Floats, start_hessian: Floats
) -> float:
    """Fill in `move`; return the length it should save, or −1 if the Hessian is indefinite.

    Elimination runs from the far end, and so leaves the Hessian with respect to the start.
    """
    dimension, last = len(field.axes), len(move) - 1
    gradient, diagonal, coupling, inertia = system
    # Row k of node n: its block, then the coupling to node n − 1, then the right-hand side.
    rows = np.zeros((last + 1, dimension, 2 * dimension + 1))
    side = 2 * dimension
    for n in range(last - 1, -1, -1):
        for k in range(dimension):
            value = -gradient[n, k]
            for d in range(dimension):
                value -= coupling[n, k, d] * rows[n + 1, d, side]
            rows[n, k, side] = value
            for m in range(dimension):
                value = diagonal[n, k, m]
                for d in range(dimension):
                    value -= coupling[n, k, d] * rows[n + 1, d, dimension + m]
                rows[n, k, m] = value + (damping * inertia[n] if k == m else 0.0)
                rows[n, k, dimension + m] = coupling[max(n - 1, 0), m, k]
        if n == 0:
            break
        for k in range(dimension):
            if not rows[n, k, k] > 0:
                return -1.0
            scale = 1 / rows[n, k, k]
            for column in range(side + 1):
                rows[n, k, column] *= scale
            for m in range(dimension):
                if m != k:
                    factor = rows[n, m, k]
                    for column in range(side + 1):
                        rows[n, m, column] -= factor * rows[n, k, column]

    saving = 0.0
    for k in range(dimension):
        move[0, k] = move[last, k] = 0.0
        for m in range(dimension):
            start_hessian[k, m] = rows[0, k, m]
    for n in range(1, last):
        for k in range(dimension):
            value = rows[n, k, side]
            for m in range(dimension):
                value -= rows[n, k, dimension + m] * move[n - 1, m]
            move[n, k] = value
            saving -= gradient[n, k] * value / 2
    return max(saving, 0.0)


@kernel
def _relax(
    field: Field, curve: Floats, tolerance: float, gradient: Floats, hessian: Floats
) -> tuple[Floats, float, bool]:
    """Levenberg-Marquardt steps: the curve, its midpoint length, and whether it has settled."""
    length, system = _linearise(field, curve)
    move, damping, settled = np.zeros_like(curve), 0.0, False
    for _ in range(_MOST_STEPS):
        saving = _newton_step(field, system, damping, move, hessian)
        while saving < 0 and damping < 1e12:
            damping = max(4 * damping, 0.01)
            saving = _newton_step(field, system, damping, move, hessian)
        settled = 0 <= saving * max(1.0, 10 * damping) <= tolerance * length
        if settled:
            break
        trial = curve + move
        trial_length, trial_system = _linearise(field, trial)
        achieved = (length - trial_length) / saving
        if achieved > 0:
            curve, length, system = trial, trial_length, trial_system
        if achieved > 0.6:
            damping = damping / 5 if damping > 2e-3 else 0.0
        elif not achieved > 0.2:
            damping = max(5 * damping, 0.03)
    # Damping would stiffen the Hessian that the caller gets.
    if settled and damping > 0 and _newton_step(field, system, 0.0, move.copy(), hessian) < 0:
        _newton_step(field, system, damping, move, hessian)
    for k in range(len(field.axes)):
        gradient[k] = system.gradient[0, k]
        if settled:
            # The last step is too small to check, but it still sharpens the initial direction.
            for m in range(len(field.axes)):
                gradient[k] += system.coupling[0, k, m] * move[1, m]
    return curve, length, settled


@kernel
def shorten(
    field: Field, nodes: Floats, sizes: Integers, owners: Integers, fineness: float
) -> Curves:
    """Relax polylines, laid end to end in `nodes`, and keep the shortest of each owner's."""
    dimension, count = len(field.axes), owners[-1] + 1
    best = [nodes[:2].copy() for _ in range(count)]
    lengths, converged = np.full(count, np.inf), np.zeros(count, np.bool_)
    gradients, hessians = np.zeros((count, dimension)), np.zeros((count, dimension, dimension))
    gradient, hessian = np.zeros(dimension), np.zeros((dimension, dimension))
    first, widest = 0, 2
    for n in range(len(sizes)):
        curve, owner = nodes[first : first + sizes[n]].copy(), owners[n]
        first += sizes[n]
        span = 0.0
        for d in range(dimension):
            span += abs(curve[-1, d] - curve[0, d])
        if span == 0:
            best[owner], lengths[owner], converged[owner] = curve[:: len(curve) - 1].copy(), 0, True
            continue
        curve = resolve(field, curve, fineness)
        for _ in range(_MOST_ROUNDS):
            curve, rough_length, settled = _relax(field, curve, _TOLERANCE, gradient, hessian)
            pieces, needs = survey(field, curve)
            length = pieces.sum()
            # Nodes that have moved far no longer sit where the detail is.
            even = needs.max() * len(needs) < 2.5 * needs.sum()
            done = settled and even and abs(rough_length - length) < 0.02 / fineness**2 * length
            if length < lengths[owner] * (1.0005 if done and not converged[owner] else 1.0):
                best[owner], lengths[owner], converged[owner] = curve, length, done
                for k in range(dimension):
                    gradients[owner, k] = gradient[k]
                    for m in range(dimension):
                        hessians[owner, k, m] = hessian[k, m]
            if done:
                break
            curve = respace(curve, needs, fineness * (1.3 if settled else 1.0))
    for curve in best:
        widest = max(widest, len(curve))
    points = np.empty((count, widest, dimension))
    for owner in range(count):
        pad(best[owner], points[owner])
    return Curves(points, lengths, converged, gradients, hessians)
