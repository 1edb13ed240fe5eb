"""Shortest paths in 2-D: one sweep from a source serves any number of ends."""

from typing import NamedTuple, Self

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geometry.descent import descend, mark_cells
from manifold_core.geometry.field import Field, variance_grid, variances
from manifold_core.geometry.grid import Resolution, graded_axis
from manifold_core.geometry.marching import Sweep, march

_ROUTING = Resolution(cell=0.4, fewest_cells=24.0, most_nodes=600.0, growth=0.25, first_share=1.0)
_FINEST_CELL = 0.2
_MOST_MARKS = 512


class PlaneRouter(NamedTuple):
    """Finds the valley that each shortest path lies in, by fast marching."""

    field: Field
    marks: Floats  # (2, n): a sample of the data's coordinates, sorted on each axis
    low: Floats
    high: Floats
    routing: Resolution

    @classmethod
    def over(cls, field: Field, points: Floats) -> Self:
        """The router for the field of `points`, which is (2, n_samples)."""
        sample = points[:, :: 1 + points.shape[1] // _MOST_MARKS]
        # Where thin data runs along an axis, the metric has a crease about this many σ wide, with
        # a route on either side. A grid that does not resolve it takes the longer one too often.
        logarithms = np.log(variances(field, np.ascontiguousarray(sample.T)))
        widths = np.sort(np.exp(-np.abs(logarithms[:, 0] - logarithms[:, 1]) / 2))
        cell = min(max(widths[len(widths) // 10] / 1.5, _FINEST_CELL), _ROUTING.cell)
        marks, routing = np.ascontiguousarray(np.sort(sample)), _ROUTING._replace(cell=float(cell))
        return cls(field, marks, points.min(axis=1), points.max(axis=1), routing)

    def routes(self, start: Floats, ends: Floats) -> tuple[Floats, Integers, Integers]:
        """Polylines from `start` to `ends`, in the form that `shorten` takes."""
        offsets = ends - start
        nodes, sizes, owners = descend(
            sweep_plane(self, start.copy(), self.routing, offsets)[0], offsets
        )
        nodes += start
        return nodes, sizes, owners


@kernel
def sweep_plane(
    router: PlaneRouter, source: Floats, resolution: Resolution, offsets: Floats
) -> tuple[Sweep, Floats]:
    """March to the `offsets` from `source`, and also give S on the grid.

    With no offsets, march far enough for any density's tails.
    """
    low, high, diameter = np.empty(2), np.empty(2), 0.0
    for d in range(2):
        low[d], high[d] = min(router.low[d], source[d]), max(router.high[d], source[d])
        for offset in offsets[:, d]:
            low[d], high[d] = min(low[d], source[d] + offset), max(high[d], source[d] + offset)
        diameter = np.hypot(diameter, high[d] - low[d])
    # No point of the data is further than its diameter at the speed of the empty plane.
    room = 2.5 if len(offsets) else router.field.reach + 8 * diameter
    # Beside a lone point the metric changes within √S, however much wider σ is.
    at_source = variances(router.field, source.reshape(1, 2))[0]
    first_x, first_y = np.sqrt(at_source[0]) * 1.5, np.sqrt(at_source[1]) * 1.5
    xs, i = graded_axis(
        router.marks[0], source[0], max(first_x, 0.012), low[0] - room, high[0] + room, resolution
    )
    ys, j = graded_axis(
        router.marks[1], source[1], max(first_y, 0.012), low[1] - room, high[1] + room, resolution
    )
    variance = variance_grid(router.field, xs, ys)
    for d, nodes in enumerate((xs, ys)):
        for n in range(len(nodes)):
            nodes[n] -= source[d]
    wanted = mark_cells(xs, ys, offsets) if len(offsets) else np.ones((len(xs), len(ys)), np.bool_)
    return march(xs, ys, variance, (i, j), wanted), variance
