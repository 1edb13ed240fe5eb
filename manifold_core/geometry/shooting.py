"""The geodesic equation: Exp by integrating it, and Log by aiming that same integrator."""

import numpy as np
from scipy.linalg import null_space

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geometry.field import Field, evaluate, variances

_STRIDE = 0.15  # of a step, in σ or in log S
_MOST_STEPS = 20_000
_FASTER = 1e-4


@kernel
def shoot(field: Field, data: Floats, start: Floats, momentum: Floats, duration: float) -> Floats:
    """Where the geodesic from `start` with `momentum` M·v is after `duration`; NaN if lost.

    Hamilton's equations for H = ½ Σ S_d p_d², by Runge-Kutta. The step is a smooth function of
    the state, not the outcome of error control, so that Newton's method can aim the result.
    """
    dimension = len(field.axes)
    state, trial = np.empty((2, dimension)), np.empty((2, dimension))
    for d in range(dimension):
        state[0, d], state[1, d] = start[d], momentum[d]
    rates, variance = np.zeros((5, 2, dimension)), np.empty((1, dimension))
    slope, unused = np.empty((1, dimension, dimension)), np.empty((1, dimension, dimension))
    position, remaining, step = trial[:1], duration, 0.0
    for _ in range(_MOST_STEPS):
        for stage in range(4):
            lead = step if stage == 3 else step / 2
            for d in range(dimension):
                trial[0, d] = state[0, d] + lead * rates[stage, 0, d]
                trial[1, d] = state[1, d] + lead * rates[stage, 1, d]
            evaluate(field, position, position, np.int64(1), variance, slope, unused)
            speed = sharpness = felt = 0.0
            for k in range(dimension):
                force = 0.0
                for d in range(dimension):
                    force -= slope[0, d, k] * trial[1, d] ** 2 / 2
                    sharpness += (slope[0, d, k] / variance[0, d]) ** 2
                rates[stage + 1, 0, k], rates[stage + 1, 1, k] = variance[0, k] * trial[1, k], force
                speed += rates[stage + 1, 0, k] ** 2
                sharpness += (1 - field.rho / variance[0, k]) / variance[0, k]
                felt += variance[0, k] - field.rho
            if stage == 0:
                stride = _STRIDE / np.sqrt(1 + sharpness)
                if felt < 1e-12 * field.rho:
                    stride = max(stride, _clearance(data, trial[0]) - field.reach)
                step = min(stride / np.sqrt(speed), remaining)
        for part in range(2):
            for d in range(dimension):
                middle = rates[2, part, d] + rates[3, part, d]
                state[part, d] += step * (rates[1, part, d] + 2 * middle + rates[4, part, d]) / 6
        remaining -= step
        if remaining <= 0:
            return state[0]
    return np.full(dimension, np.nan)


@kernel
def _clearance(data: Floats, position: Floats) -> float:
    """The distance to the nearest of `data` (n_features, n_samples)."""
    nearest = np.inf
    for n in range(data.shape[1]):
        square = 0.0
        for d in range(len(position)):
            square += (data[d, n] - position[d]) ** 2
        nearest = min(nearest, square)
    return np.sqrt(nearest)


def aim(field: Field, data: Floats, curve: Floats, momentum: Floats) -> Floats:
    """Correct the initial `momentum` of a relaxed `curve` until `shoot` arrives at its end.

    An error can grow a hundred-thousandfold along the data, far out of Newton's reach. So the
    target moves out along the curve, as fast as the shot stays near it.
    """
    middles = variances(field, (curve[1:] + curve[:-1]) / 2)
    times = np.r_[0, np.cumsum(np.sqrt((np.diff(curve, axis=0) ** 2 / middles).sum(axis=1)))]
    times /= times[-1]
    last = len(curve) - 1
    reached, advance, aimed = 0, last, momentum
    while reached < last and advance > 0:
        node = min(reached + advance, last)
        corrected = _hit(field, data, curve[0], aimed, times[node], curve[node], node == last)
        if corrected is None:
            advance = (node - reached) // 2
        else:
            reached, aimed = node, corrected
    # A shot that turned far has found another geodesic, which is not the shortest.
    scale = np.sqrt(middles[0])
    turned = np.linalg.norm((aimed - momentum) * scale) / np.linalg.norm(momentum * scale)
    return aimed if turned < 0.1 else momentum


def _hit(
    field: Field,
    data: Floats,
    start: Floats,
    momentum: Floats,
    duration: float,
    target: Floats,
    final: bool,
) -> Floats | None:
    """Newton's method on the miss; None where it is too far off to converge."""
    scale = min(1.0, float(np.linalg.norm(target - start)))
    allowed, best = scale, None
    for _ in range(8):
        end = shoot(field, data, start, momentum, duration)
        miss = float(np.linalg.norm(end - target))
        if not miss < allowed:
            break
        allowed, best = miss, momentum if miss < 0.01 * scale else None
        if miss < (1e-7 if final else 0.003) * scale:
            break
        # Only a turn is magnified, so turns are nudged apart from speed, and by far less.
        turns = np.linalg.norm(momentum) * null_space(momentum[None]).T
        for size in (1e-10, 1e-13):
            nudges = size * turns
            moved = [shoot(field, data, start, momentum + turn, duration) - end for turn in nudges]
            if np.abs(moved).max(initial=0) < 0.03:
                break
        nudges = np.vstack([nudges, _FASTER * momentum])
        moved.append(shoot(field, data, start, momentum, (1 + _FASTER) * duration) - end)
        if not np.isfinite(moved).all():
            break
        momentum = momentum + np.linalg.lstsq(np.transpose(moved), target - end)[0] @ nudges
    return best
