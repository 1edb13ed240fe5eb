"""The geodesic equation: Exp by integrating it, and Log by aiming that same integrator."""

import numpy as np

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geodesics.field import Extent, Jet, TensorField, entry, jet_of, speeds

_STRIDE = 0.15  # of a step, in the field's unit or in log M
_MAX_STEPS = 20_000
_MAX_CORRECTIONS = 8
_FASTER = 1e-4


def shoot(field: TensorField, starts: Floats, velocities: Floats, durations: Floats) -> Floats:
    """Where geodesics are after their `durations`; NaN for one that left the domain or got lost."""
    # A field of kernels is integrated in compiled code. Any other runs the same source in Python.
    integrate = _integrate if isinstance(field, tuple) else _integrate.py_func  # type: ignore[attr-defined]
    # Along the data, a geodesic magnifies any rounding thousands of times.
    state = np.array([starts, velocities])
    return integrate(field.unrounded(), field.extent, state, np.array(durations))


@kernel
def _integrate(field: TensorField, extent: Extent, state: Floats, remaining: Floats) -> Floats:
    """The classical Runge-Kutta method on positions and velocities, `state` (2, n, D).

    The step is a continuous function of the state, not the outcome of error control, so that
    Newton's method can aim the result.
    """
    ends, active = np.full(state.shape[1:], np.nan), np.arange(len(remaining))
    for _ in range(_MAX_STEPS):
        if len(active) == 0:
            break
        # For a literal order, numba would compile a copy of the jet.
        jet = jet_of(field, state[0], state[1], np.int64(2))
        steps = _time_steps(jet, state, remaining, extent)
        rates = _rates(jet, state)
        after = _advance(state, rates, steps, 1 / 6)
        for lead, weight in ((0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
            trial = _advance(state, rates, steps, lead)
            rates = _rates(jet_of(field, trial[0], trial[1], np.int64(1)), trial)
            after = _advance(after, rates, steps, weight)
        state, remaining, active = _retire(after, remaining, steps, active, extent.bounds, ends)
    return ends


@kernel
def _rates(jet: Jet, state: Floats) -> Floats:
    """ẋ = v and M v̇ = ½ Jᵀv − Jv, where J = ∂(Mv)/∂x."""
    dimension, rates = state.shape[2], np.empty_like(state)
    for n in range(state.shape[1]):
        for k in range(dimension):
            force = 0.0
            for d in range(dimension):
                force += (jet.jacobian[n, d, k] / 2 - jet.jacobian[n, k, d]) * state[1, n, d]
            rates[0, n, k], rates[1, n, k] = state[1, n, k], force
        if jet.tensor.shape[1] > dimension:
            _solve_in_place(jet.tensor[n].copy().reshape(dimension, dimension), rates[1, n])
        else:
            for k in range(dimension):
                rates[1, n, k] /= entry(jet.tensor, n, k, k, dimension)
    return rates


@kernel
def _solve_in_place(matrix: Floats, vector: Floats) -> None:
    """Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix."""
    for k in range(len(vector)):
        for m in range(len(vector)):
            factor = matrix[m, k] / matrix[k, k] if m != k else 0.0
            vector[m] -= factor * vector[k]
            for d in range(len(vector)):
                matrix[m, d] -= factor * matrix[k, d]
    for k in range(len(vector)):
        vector[k] /= matrix[k, k]


@kernel
def _time_steps(jet: Jet, state: Floats, remaining: Floats, extent: Extent) -> Floats:
    dimension, steps = state.shape[2], np.empty_like(remaining)
    for n in range(len(remaining)):
        speed = energy = momentum = slope = bend = 1e-300
        lowest = np.inf
        for k in range(dimension):
            value = 0.0
            for d in range(dimension):
                value += entry(jet.tensor, n, k, d, dimension) * state[1, n, d]
                slope += jet.jacobian[n, k, d] ** 2
                bend += jet.hessian[n, k, d] ** 2
            speed, momentum = speed + state[1, n, k] ** 2, momentum + value**2
            energy += value * state[1, n, k]
            lowest = min(lowest, entry(jet.tensor, n, k, k, dimension))
        stride = _STRIDE / np.sqrt(1 + slope / momentum + np.sqrt(bend) / max(energy, 1e-150))
        if lowest > (1 - 1e-12) * extent.ceiling:
            stride = max(stride, _clearance(extent.data, state[0, n]) - extent.cutoff)
        steps[n] = min(stride / np.sqrt(speed), remaining[n])
    return steps


@kernel
def _clearance(data: Floats, position: Floats) -> float:
    """The distance to the nearest of `data` (d, n_samples)."""
    nearest = np.inf
    for n in range(data.shape[1]):
        square = 0.0
        for d in range(len(data)):
            square += (data[d, n] - position[d]) ** 2
        nearest = min(nearest, square)
    return np.sqrt(nearest)


@kernel
def _advance(state: Floats, rates: Floats, steps: Floats, share: float) -> Floats:
    after = np.empty_like(state)
    for part in range(2):
        for n in range(len(steps)):
            for d in range(state.shape[2]):
                after[part, n, d] = state[part, n, d] + share * steps[n] * rates[part, n, d]
    return after


@kernel
def _retire(
    state: Floats, remaining: Floats, steps: Floats, active: Integers, bounds: Floats, ends: Floats
) -> tuple[Floats, Floats, Integers]:
    """Record the `ends` of those that have arrived, and keep those that are still under way."""
    kept, count = np.empty_like(active), 0
    for n in range(len(active)):
        is_inside = True
        for d in range(state.shape[2]):
            is_inside &= bounds[0, d] - 1e-3 < state[0, n, d] < bounds[1, d] + 1e-3
        if is_inside and steps[n] < remaining[n]:
            kept[count] = n
            count += 1
        elif is_inside:
            for d in range(state.shape[2]):
                ends[active[n], d] = min(max(state[0, n, d], bounds[0, d]), bounds[1, d])
    going, left = np.empty((2, count, state.shape[2])), np.empty(count)
    for n in range(count):
        for d in range(state.shape[2]):
            going[0, n, d], going[1, n, d] = state[0, kept[n], d], state[1, kept[n], d]
        left[n], kept[n] = remaining[kept[n]] - steps[kept[n]], active[kept[n]]
    return going, left, kept[:count]


def aim(field: TensorField, points: Floats, times: Floats, velocities: Floats) -> Floats:
    """Correct initial `velocities` until `shoot` arrives at the ends of the relaxed curves.

    The curves pass their `points` (n, n_nodes, D) at `times`. An error can grow a
    hundred-thousandfold along the data, far beyond where Newton's method converges. So each
    target moves out along its curve, as fast as the shot stays near it.
    """
    starts, last, aimed = points[:, 0], points.shape[1] - 1, velocities.copy()
    reached, advance = np.zeros(len(points), int), np.where(velocities.any(axis=1), last, 0)
    while len(going := np.flatnonzero((reached < last) & (advance > 0))):
        node = np.minimum(reached + advance, last)[going]
        corrected, hit = _correct(
            field,
            starts[going],
            aimed[going],
            times[going, node],
            points[going, node],
            node == last,
        )
        advance[going[~hit]] = (node - reached[going])[~hit] // 2
        reached[going[hit]], aimed[going[hit]] = node[hit], corrected[hit]
    # A shot that turned far has found another geodesic, which is not the shortest.
    turned = speeds(field, starts, aimed - velocities) > 0.1 * speeds(field, starts, velocities)
    return np.where(turned[:, None], velocities, aimed)


def _correct(
    field: TensorField,
    starts: Floats,
    velocities: Floats,
    durations: Floats,
    targets: Floats,
    is_final: Booleans,
) -> tuple[Floats, Booleans]:
    """Newton's method on each miss: the best velocities, and which of them came close."""
    scale = np.minimum(np.linalg.norm(targets - starts, axis=1), 1.0)
    best, best_miss, going = velocities.copy(), scale.copy(), np.arange(len(starts))
    for _ in range(_MAX_CORRECTIONS):
        ends = shoot(field, starts[going], velocities, durations[going])
        miss = np.linalg.norm(ends - targets[going], axis=1)
        closer = miss < best_miss[going]
        best[going[closer]], best_miss[going[closer]] = velocities[closer], miss[closer]
        again = closer & (miss > np.where(is_final, 1e-7, 0.003)[going] * scale[going])
        going, velocities, ends = going[again], velocities[again], ends[again]
        if not len(going):
            break
        nudges, moved = _sensitivities(field, starts[going], velocities, durations[going], ends)
        sizes = np.linalg.norm(moved, axis=2, keepdims=True) + 1e-300
        velocities = velocities + np.einsum(
            "nd,ndk,nkm->nm", targets[going] - ends, np.linalg.pinv(moved / sizes), nudges / sizes
        )
    return best, best_miss < 0.01 * scale


def _sensitivities(
    field: TensorField, starts: Floats, velocities: Floats, durations: Floats, ends: Floats
) -> tuple[Floats, Floats]:
    """D small changes of each velocity, and how far each moves the end; both (n, D, D)."""
    dimension = starts.shape[1]
    # Only a turn is magnified, so turns are nudged apart from speed, and by far less.
    turns = np.linalg.svd(velocities[:, None])[2][:, 1:]
    turns *= np.linalg.norm(velocities, axis=1)[:, None, None]
    nudges = np.concatenate([_FASTER * velocities[:, None], turns], axis=1)
    moved, going = np.empty_like(nudges), np.arange(len(starts))
    # A function's own rounding, which a compiled field does not have, would drown the smallest.
    for size in (1e-10, 1e-13) if isinstance(field, tuple) else (1e-5, 1e-8):
        nudges[going, 1:] = size * turns[going]
        tried = velocities[going, None] + nudges[going]
        tried[:, 0] = velocities[going]
        times = durations[going, None] * np.r_[1 + _FASTER, np.ones(dimension - 1)]
        shots = shoot(
            field,
            np.repeat(starts[going], dimension, 0),
            tried.reshape(-1, dimension),
            times.ravel(),
        )
        moved[going] = np.nan_to_num(shots.reshape(tried.shape) - ends[going, None])
        going = going[np.abs(moved[going, 1:]).max(axis=(1, 2), initial=0) > 0.03]
    return nudges, moved
