"""Graded grids for fast marching: fine at the source and over the data, ever coarser elsewhere.

A far outlier, an empty gap or a heavy tail therefore costs a few nodes, and coarsens nothing.
"""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geodesics.discretisation import GridResolution

# The metric still varies this many σ away from the outermost points.
_MARGIN = 1.5
_FRINGE = 4.5


@kernel
def graded_axis(
    marks: Floats,
    size: float,
    source: float,
    first_cell: float,
    low: float,
    high: float,
    resolution: GridResolution,
) -> tuple[Floats, int]:
    """Nodes from `low` to `high`, and the index of the one at `source`.

    `marks` are sorted coordinates of the data on this axis, and `size` the width of the smallest
    detail worth resolving if the data itself is narrower.
    """
    trim = len(marks) // 20
    spread = 1.2 * (marks[-1 - trim] - marks[trim])
    cell = min(resolution.cell, max(spread, size) / resolution.min_cells)
    limit = int(resolution.max_nodes)
    lower, upper = np.empty(limit), np.empty(limit)
    growth, reach = resolution.growth, np.inf
    while True:
        # A step below the spacing of floats would never leave the source.
        near = max(min(first_cell, cell) / 3, 1e-13 * abs(source))
        first_cells = (near * resolution.first_share, near)
        below = _walk(marks, source, first_cells, low, cell, growth, reach, lower)
        above = _walk(marks, source, first_cells, high, cell, growth, reach, upper)
        if below + above >= limit:
            cell *= 1.1
            growth *= 1.02
        elif reach > resolution.reach:
            # Only now, so that the cells near the source are those of the whole grid.
            reach = resolution.reach
        else:
            return np.concatenate((lower[below:0:-1], upper[: above + 1])), below


@kernel
def _walk(
    marks: Floats,
    source: float,
    first_cells: tuple[float, float],
    end: float,
    cell: float,
    growth: float,
    reach: float,
    nodes: Floats,
) -> int:
    """Lay `nodes` from the source to past `end`; return the index of the last."""
    direction = 1.0 if end > source else -1.0
    margin = min(_MARGIN, 8 * cell)
    nodes[0] = source
    for count in range(1, len(nodes)):
        here = nodes[count - 1]
        after = min(np.searchsorted(marks, here), len(marks) - 1)
        gap = min(abs(marks[after] - here), abs(marks[max(after - 1, 0)] - here))
        radius = abs(here - source)
        over_data = cell + growth * (max(gap - margin, 0.0) + max(gap - _FRINGE, 0.0))
        over_fringe = max(cell, 2.5 * growth) + 2 * growth * max(gap - _FRINGE, 0.0)
        # Every bound must rise with `growth`, or some ends would be out of reach at any growth.
        near_source = min(
            first_cells[0] + max(0.7, growth) * radius, first_cells[1] + growth * radius
        )
        size = min(over_data, over_fringe, near_source) + growth * max(radius - reach, 0.0)
        nodes[count] = here + direction * size
        # Marching leaves the outermost two nodes alone.
        if count >= 4 and direction * (nodes[count - 2] - end) >= 0:
            return count
    return len(nodes)
