"""Correcting a chart's directions against relaxed curves.

A chart's error in direction is made near the source, and carried unchanged along each path.
It is small, about 0.005 radians, but a thin Σ magnifies it. Being a function of the direction
itself, it can be measured on a few paths and removed from all.
"""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geodesics.eikonal.chart import Chart, read_chart
from manifold_core.geodesics.eikonal.directions import Turns
from manifold_core.geodesics.relaxation import Curves

_ANGLES = np.linspace(-np.pi, np.pi, 721)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_BANDWIDTH = 0.02  # radians
_SAME_PATH = 0.1  # radians; a curve further off has gone round the other side of something


def calibrate(chart: Chart, offsets: Floats, curves: Curves) -> Chart:
    """`chart`, turned to agree with `curves`, which run from its source to `offsets`."""
    charted = read_chart(chart, offsets)[0] @ [1, 1j]
    errors = np.angle((-curves.gradient[:, 0] / chart.root) @ [1, 1j] * charted.conj())
    usable = curves.converged & (curves.length > 0) & (np.abs(errors) < _SAME_PATH)
    if not usable.any():
        return chart
    angles, errors, squares = np.angle(charted[usable]), errors[usable], curves.length[usable] ** 2
    # A short path has not yet gathered the whole error, and matters less.
    weights = squares / (squares + np.quantile(squares, 0.2))
    cosines = _DIRECTIONS @ [np.cos(angles), np.sin(angles)]
    weights = weights / (2 - 2 * cosines + _BANDWIDTH**2) ** 2
    return chart._replace(turn=_turned(chart, weights @ errors / weights.sum(axis=1)))


@kernel
def _turned(chart: Chart, corrections: Floats) -> Turns:
    """The chart's turns with the `corrections`, which are given at `_ANGLES`, added."""
    turns, per_radian = np.empty_like(chart.turn), (len(corrections) - 1) / (2 * np.pi)
    for i in range(len(chart.xs)):
        for j in range(len(chart.ys)):
            u = chart.turn[i, j] * complex(chart.xs[i] * chart.root[0], chart.ys[j] * chart.root[1])
            place = (np.arctan2(u.imag, u.real) + np.pi) * per_radian
            k = min(int(place), len(corrections) - 2)
            angle = corrections[k] + (place - k) * (corrections[k + 1] - corrections[k])
            turns[i, j] = chart.turn[i, j] * complex(1 - angle**2 / 2, angle)
    return turns
