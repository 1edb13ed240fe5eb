"""Shortest paths in 2-D: one sweep from a source serves any number of ends."""

import numpy as np

from ..arrays import Floats, Integers
from .descent import descend, mark_cells
from .field import Field, variance_grid, variances
from .grid import Resolution, graded_axis
from .marching import Sweep, march

ROUTING = Resolution(cell=0.4, fewest_cells=24.0, most_nodes=420.0, growth=0.25, first_share=1.0)
_MOST_MARKS = 512


class PlaneRouter:
    """Finds the valley that each shortest path lies in, by fast marching."""

    def __init__(self, field: Field, points: Floats) -> None:
        self.field = field
        self._marks = np.sort(points[:, :: 1 + points.shape[1] // _MOST_MARKS])
        self._low, self._high = points.min(axis=1), points.max(axis=1)

    def routes(self, start: Floats, ends: Floats) -> tuple[Floats, Integers, Integers]:
        """Polylines from `start` to `ends`, in the form that `shorten` takes."""
        nodes, sizes, owners = descend(self.sweep(start, ROUTING, ends)[0], ends - start)
        nodes += start
        return nodes, sizes, owners

    def sweep(
        self, source: Floats, resolution: Resolution, ends: Floats | None = None
    ) -> tuple[Sweep, Floats]:
        """March as far as `ends`, or else far enough for any density's tails; also give S there."""
        low, high = np.minimum(self._low, source), np.maximum(self._high, source)
        if ends is None:
            # No point of the data is further than its diameter at the speed of the empty plane.
            room = self.field.reach + 8 * np.hypot(*(high - low))
        else:
            low, high, room = np.minimum(low, ends.min(0)), np.maximum(high, ends.max(0)), 2.5
        # Beside a lone point the metric changes within √S, however much wider σ is.
        first_cells = np.maximum(np.sqrt(variances(self.field, source[None])[0]) * 1.5, 0.012)
        (xs, i), (ys, j) = (
            graded_axis(
                self._marks[d], source[d], first_cells[d], low[d] - room, high[d] + room, resolution
            )
            for d in range(2)
        )
        variance = variance_grid(self.field, xs, ys)
        xs, ys = xs - source[0], ys - source[1]
        if ends is None:
            wanted = np.ones((len(xs), len(ys)), bool)
        else:
            wanted = mark_cells(xs, ys, ends - source)
        return march(xs, ys, variance, (i, j), wanted), variance
