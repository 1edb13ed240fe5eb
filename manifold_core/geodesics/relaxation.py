"""Relaxing polylines into geodesics by the Levenberg-Marquardt method, a batch at a time.

Each iteration asks the metric once for all the segments of all the unsettled curves, so a
tensor that is a plain Python function costs few calls.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geodesics.field import Jet, TensorField, squared_norm
from manifold_core.geodesics.newton import (
    Axes,
    NewtonSystem,
    axes_of,
    hold_at_bounds,
    linearise,
    newton_step,
)
from manifold_core.geodesics.polylines import Polylines, segments
from manifold_core.geodesics.spacing import measure, resolve, respace

_MAX_ITERATIONS = 12
_MAX_ROUNDS = 8
_CORNER, _HAIRPIN = 0.8, -0.5  # cosines of the turn at a node
_HOPELESS = 1.03  # a settled route this much longer than its rival is not refined


class Curves(NamedTuple):
    """Relaxed curves, with the derivatives of their lengths with respect to their ends."""

    lines: Polylines
    length: Floats
    midpoint_length: Floats  # the rougher measure, which Newton's method minimises
    converged: Booleans
    gradient: Floats  # (n_curves, 2, D): at the start and at the end
    hessian: Floats  # (n_curves, D, D): at the start

    @classmethod
    def join(cls, parts: Sequence["Curves"]) -> "Curves":
        if len(parts) == 1:
            return parts[0]
        lines, *others = zip(*parts, strict=True)
        return cls(Polylines.join(lines), *map(np.concatenate, others))

    def take(self, chosen: Integers) -> "Curves":
        lines, *others = self
        return Curves(lines.take(chosen), *(np.asarray(values)[chosen] for values in others))


class Iterate(NamedTuple):
    """The state of the method on a batch of curves."""

    lines: Polylines
    trial: Polylines
    system: NewtonSystem
    move: Floats  # of each node
    length: Floats
    saving: Floats  # that the move promises
    damping: Floats
    settled: Booleans
    gradient: Floats
    hessian: Floats


def shorten(
    field: TensorField, routes: Polylines, pairs: Integers, fineness: float, tolerance: float
) -> Curves:
    """Relax and respace each route in turn until it has converged.

    Routes with the same number in `pairs` join the same two points. `tolerance` is the share of
    the length that a further step may still save.
    """
    lines, pending = resolve(field, routes, fineness), np.arange(len(pairs))
    # Steps cannot be judged much more finely than the tensor is known.
    tolerance = max(tolerance, 20 * field.extent.error**2)
    shortest, order = np.full(pairs.max() + 1, np.inf), np.empty_like(pending)
    parts: list[Curves] = []
    for _ in range(_MAX_ROUNDS):
        state = relax(field, lines, tolerance)
        measured = measure(field, state.lines)
        length = measured.length
        # Nodes that have moved far no longer sit where the detail is.
        is_even = measured.max_detail * (lines.sizes - 1) < 2.5 * measured.total_detail
        is_resolved = np.abs(state.length - length) < 0.02 / fineness**2 * length
        converged = state.settled & is_even & is_resolved
        order[pending] = sum(len(part.length) for part in parts) + np.arange(len(pending))
        parts.append(
            Curves(state.lines, length, state.length, converged, state.gradient, state.hessian)
        )
        np.minimum.at(shortest, pairs[pending[converged]], length[converged])
        is_hopeless = state.settled & (length > _HOPELESS * shortest[pairs[pending]])
        again = np.flatnonzero(~(converged | is_hopeless))
        if not len(again):
            break
        lines = respace(state.lines, measured, fineness * np.where(state.settled, 1.3, 1.0))
        lines, pending = lines.take(again), pending[again]
    return parts[0] if len(parts) == 1 else Curves.join(parts).take(order)


def relax(
    field: TensorField, lines: Polylines, tolerance: float, iterations: int = _MAX_ITERATIONS
) -> Iterate:
    """Shorten `lines` with their number of nodes fixed, until a step saves under `tolerance`."""
    nodes, offsets = lines
    count, dimension = len(offsets) - 1, nodes.shape[1]
    state = Iterate(
        Polylines(nodes.copy(), offsets), Polylines(nodes.copy(), offsets),
        NewtonSystem.like(nodes), np.zeros_like(nodes),
        np.full(count, np.inf), np.ones(count), np.zeros(count), np.zeros(count, bool),
        np.zeros((count, 2, dimension)), np.zeros((count, dimension, dimension)),
    )  # fmt: skip
    active, axes, bounds = np.arange(count), axes_of(nodes), field.extent.bounds
    midpoints, steps = segments(lines, active)
    for _ in range(iterations):
        jet = field.jet(midpoints, steps, 2)
        active, midpoints, steps = _iterate(axes, state, active, jet, steps, bounds, tolerance)
        if not len(active):
            break
    return state


@kernel
def _iterate(
    axes: Axes,
    state: Iterate,
    active: Integers,
    jet: Jet,
    steps: Floats,
    bounds: Floats,
    tolerance: float,
) -> tuple[Integers, Floats, Floats]:
    """Accept or reject each active curve's trial, whose `jet` is given, and make its next one.

    Returns the curves that are still active, and the midpoints and steps of their trials.
    """
    (nodes, offsets), trial, system, move = state.lines, state.trial.nodes, state.system, state.move
    dimension, row, unsettled, count = len(axes), 0, np.empty_like(active), 0
    for c in active:
        first, last, length = offsets[c], offsets[c + 1] - 1, 0.0
        for s in range(row, row + last - first):
            length += np.sqrt(squared_norm(jet.tensor, s, steps, s))
        achieved, damping = (state.length[c] - length) / state.saving[c], state.damping[c]
        if achieved > 0:
            state.length[c] = length
            for n in range(first, last):
                for k in range(dimension):
                    nodes[n, k] = trial[n, k]
            linearise(axes, nodes, first, last, jet, row, system)
            hold_at_bounds(axes, nodes, first, last, bounds, system)
        row += last - first
        if achieved > 0.6:
            damping = damping / 5 if damping > 2e-3 else 0.0
        elif not achieved > 0.2:
            damping = max(5 * damping, 0.03)

        hessian = state.hessian[c]
        saving = newton_step(axes, system, first, last, damping, move, hessian)
        while saving < 0 and damping < 1e12:
            damping = max(4 * damping, 0.01)
            saving = newton_step(axes, system, first, last, damping, move, hessian)
        settled = 0 <= saving * max(1.0, 10 * damping) <= tolerance * state.length[c]
        state.saving[c], state.damping[c], state.settled[c] = saving, damping, settled
        for k in range(dimension):
            at_start, at_end = system.gradient[first, k], system.gradient[last, k]
            # The last step is too small to check, but it still sharpens the ends' directions.
            for m in range(dimension if settled else 0):
                at_start += system.coupling[first, k, m] * move[first + 1, m]
                at_end += system.coupling[last - 1, m, k] * move[last - 1, m]
            state.gradient[c, 0, k], state.gradient[c, 1, k] = at_start, at_end
        if not settled:
            unsettled[count] = c
            count += 1
            for n in range(first + 1, last):
                for k in range(dimension):
                    trial[n, k] = min(max(nodes[n, k] + move[n, k], bounds[0, k]), bounds[1, k])
            _untangle(axes, nodes, trial, first, last)
        elif damping > 0 and newton_step(axes, system, first, last, 0.0, trial, hessian) < 0:
            # Damping stiffens the Hessian that the caller gets, so it is kept only where needed.
            newton_step(axes, system, first, last, damping, trial, hessian)
    midpoints, steps = segments(state.trial, unsettled[:count])
    return unsettled[:count], midpoints, steps


@kernel
def _untangle(axes: Axes, nodes: Floats, trial: Floats, first: int, last: int) -> None:
    """Move a trial node to midway between its neighbours where the step has left a kink.

    Nodes move across the curve, so they run into each other inside a corner that is being cut.
    The length is not smooth there, and Newton's method would stall.
    """
    for _ in range(10):
        is_tangled = False
        for n in range(first + 1, last):
            dot = before = after = strain_before = strain_after = 0.0
            for k in range(len(axes)):
                back, ahead = trial[n - 1, k] - trial[n, k], trial[n + 1, k] - trial[n, k]
                dot, before, after = dot + back * ahead, before + back**2, after + ahead**2
                # Positive where the step has changed a segment by over half its length.
                old_back, old_ahead = nodes[n - 1, k] - nodes[n, k], nodes[n + 1, k] - nodes[n, k]
                strain_before += (back - old_back) ** 2 - old_back**2 / 4
                strain_after += (ahead - old_ahead) ** 2 - old_ahead**2 / 4
            turn = -dot / np.sqrt(before * after + 1e-300)
            is_ragged = turn < _CORNER or max(before, after) > 4 * min(before, after)
            if turn < _HAIRPIN or (is_ragged and max(strain_before, strain_after) > 0):
                is_tangled = True
                for k in range(len(axes)):
                    trial[n, k] = (trial[n - 1, k] + trial[n + 1, k]) / 2
        if not is_tangled:
            break
