"""Routes and charts under a diagonal 2-D metric, by fast marching on a graded grid."""

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.compiled import kernel
from manifold_core.geodesics.discretisation import GridResolution
from manifold_core.geodesics.eikonal.backtracking import backtrack, mark_cells
from manifold_core.geodesics.eikonal.chart import Chart, build_chart
from manifold_core.geodesics.eikonal.grid import graded_axis
from manifold_core.geodesics.eikonal.marching import march
from manifold_core.geodesics.field import Jet, TensorField, entry
from manifold_core.geodesics.polylines import Polylines

_ROUTING = GridResolution(cell=0.4, min_cells=24.0, max_nodes=600.0, growth=0.25, first_share=1.0)
_MIN_CELL = 0.2
_MAX_MARKS, _MAX_PROBES = 512, 128
_ROOM = 2.5  # about the data and the ends, for a route to swing through
_TAILS = 8  # diameters about the data, which hold any density's mass
_ALONG_AXES = np.tile(np.eye(2), (_MAX_PROBES, 1))


class EikonalInitialiser:
    """One solution from a source serves any number of ends."""

    min_batch = 250

    def __init__(self, field: TensorField, refinement: float = 1.0) -> None:
        """`refinement` divides the cells over the data, for a metric that is steep beside it."""
        data = field.extent.data
        sample = data[:, :: 1 + data.shape[1] // _MAX_MARKS]
        self._field, self._marks = field, np.ascontiguousarray(np.sort(sample))
        self._corners = np.array([data.min(axis=1), data.max(axis=1)])
        self._min_size = min((self._corners[1] - self._corners[0]).max() / 4, 0.2) or 0.2
        widths, roundness = self._widths(sample.T[:: 1 + sample.shape[1] // _MAX_PROBES])
        # In clusters far narrower than σ, and across rounded values, cells must be narrower too.
        self._shares = np.minimum(np.sort(widths, axis=0)[len(widths) // 2] / 0.5, 1 / refinement)
        # Where thin data runs along an axis, the metric has a crease about this many σ wide, with
        # a route on either side. A grid that does not resolve it takes the longer one too often.
        crease = np.sort(roundness)[len(roundness) // 10] ** 0.5
        self._routing = _ROUTING._replace(cell=min(max(crease / 1.5, _MIN_CELL), _ROUTING.cell))

    def routes(self, start: Floats, ends: Floats, alternatives: int) -> tuple[Polylines, Integers]:
        """An end beside the cut locus gets a route from either side, whatever `alternatives` is."""
        low, high = self._box(np.concatenate([start[None], ends]))
        xs, ys, inverse, source = self._grid(start, low - _ROOM, high + _ROOM, self._routing)
        offsets = ends - start
        lines, pairs = backtrack(
            march(xs, ys, inverse, source, mark_cells(xs, ys, offsets)), offsets
        )
        lines.nodes[:] += start
        return lines, pairs

    def chart(self, source: Floats, resolution: GridResolution) -> Chart:
        """Normal coordinates about `source`, far enough out for any density's tails."""
        low, high = self._box(source[None])
        room = self._field.extent.cutoff + _TAILS * np.hypot(*(high - low))
        return build_chart(*self._grid(source, low - room, high + room, resolution))

    def _box(self, points: Floats) -> tuple[Floats, Floats]:
        points = np.concatenate([points, self._corners])
        return points.min(axis=0), points.max(axis=0)

    def _widths(self, points: Floats) -> tuple[Floats, Floats]:
        """How far from each point the tensor changes along each axis, and how round it is."""
        jet = self._field.jet(np.repeat(points, 2, axis=0), _ALONG_AXES[: 2 * len(points)], 2)
        return _widths_of(jet, self._min_size / 50)

    def _grid(
        self, source: Floats, low: Floats, high: Floats, resolution: GridResolution
    ) -> tuple[Floats, Floats, Floats, tuple[int, int]]:
        """Nodes relative to `source`, the inverse tensor on them, and the source's index."""
        first_cells = self._widths(source[None])[0][0]
        (xs, i), (ys, j) = (
            graded_axis(
                self._marks[d], self._min_size, source[d], first_cells[d], low[d], high[d],
                resolution._replace(cell=resolution.cell * self._shares[d]),
            )
            for d in range(2)
        )  # fmt: skip
        return xs - source[0], ys - source[1], self._field.inverse_on_grid(xs, ys), (i, j)


@kernel
def _widths_of(jet: Jet, min_width: float) -> tuple[Floats, Floats]:
    """From a jet that has each point twice, with a unit velocity along either axis."""
    widths, roundness = np.empty((len(jet.tensor) // 2, 2)), np.empty(len(jet.tensor) // 2)
    for n in range(len(widths)):
        diagonal = entry(jet.tensor, 2 * n, 0, 0, 2), entry(jet.tensor, 2 * n, 1, 1, 2)
        roundness[n] = min(diagonal) / max(diagonal)
        for d in range(2):
            bend = abs(jet.hessian[2 * n + d, d, d]) / diagonal[d]
            widths[n, d] = max(2 / np.sqrt(bend + 1e-9), min_width)
    return widths, roundness
