"""Correcting a chart's directions against relaxed curves.

A chart's error in direction is made near the source, and carried unchanged along each path.
It is small, about 0.005 radians, but a thin Σ magnifies it. Being a function of the direction
itself, it can be measured on a few paths and removed from all.
"""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.geodesics.eikonal.chart import Chart, read_chart
from manifold_core.geodesics.relaxation import Curves

_ANGLES = np.linspace(-np.pi, np.pi, 721)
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
    weights = weights / (2 - 2 * np.cos(_ANGLES[:, None] - angles) + _BANDWIDTH**2) ** 2
    corrections = weights @ errors / weights.sum(axis=1)
    straight = chart.xs[:, None] * chart.root[0] + 1j * chart.ys * chart.root[1]
    turned = np.interp(np.angle(chart.turn * straight), _ANGLES, corrections)
    return chart._replace(turn=chart.turn * (1 - turned**2 / 2 + 1j * turned))
