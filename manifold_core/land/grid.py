"""Integration over the plane by the midpoint rule, on the cells of an eikonal solution."""

from collections.abc import Callable
from typing import Self

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geodesics.eikonal.chart import Chart, factor_in_cell
from manifold_core.land.integrator import Integral, Quadrature
from manifold_core.land.proposal import Proposal
from manifold_core.metrics import ChartCoordinates, NormalCoordinates

# In standard deviations. Cells are subdivided within the first radius. While Σ is being fitted
# they are kept out to the second, since Σ may end up ten times as wide as the second moment.
_RESOLVED_RADIUS, _FITTING_RADIUS = 7.0, 60.0
_MAX_WHITENER_CHANGE = 0.3
_REFINEMENTS = (2, 4, 8)


class GridIntegrator:
    """The `Integrator` for a metric whose normal coordinates are charted on the whole plane."""

    name = "grid"

    @classmethod
    def around(cls, proposal: Callable[[], Proposal], seed: int) -> Self:
        return cls()

    def quadrature(
        self, normal: NormalCoordinates, whitener: Floats, n_draws: int, previous: Quadrature | None
    ) -> Quadrature:
        if previous is not None:
            change = np.linalg.solve(previous.whitener, whitener) - np.eye(2)
            if np.abs(change).max() <= _MAX_WHITENER_CHANGE:
                return previous
        return _rule(normal, whitener, _FITTING_RADIUS, 1)[0]

    def effective_size(self, rule: Quadrature, precision: Floats) -> float:
        return np.inf

    def integrate(
        self,
        normal: NormalCoordinates,
        precision: Floats,
        n_draws: int,
        tolerance: float | None,
        persist: bool = True,
    ) -> tuple[Integral, Quadrature | None]:
        """With a `tolerance`, halve the cells until the sum changes by less than a fifth of it."""
        whitener, error = _whitener(precision), 0.0
        rule = _rule(normal, whitener, _RESOLVED_RADIUS, 1)[0]
        mass = rule.mass(precision)
        for refinement in _REFINEMENTS if tolerance else ():
            coarser, rule = mass.sum(), _rule(normal, whitener, _RESOLVED_RADIUS, refinement)[0]
            mass = rule.mass(precision)
            error = abs(mass.sum() - coarser)
            if tolerance and error < tolerance / 5 * mass.sum():
                break
        return Integral(float(mass.sum()) + 1e-300, error, np.nan), None

    def proposal_for(self, normal: NormalCoordinates, precision: Floats) -> Proposal:
        rng = np.random.default_rng(0)
        points = self.sample(normal, precision, 2000, rng)
        return Proposal(points, np.ones(len(points)), points, rng)

    def sample(
        self, normal: NormalCoordinates, precision: Floats, count: int, rng: np.random.Generator
    ) -> Floats:
        rule, sizes = _rule(normal, _whitener(precision), _RESOLVED_RADIUS, 2)
        mass = rule.mass(precision)
        cells = rng.choice(len(mass), count, p=mass / mass.sum())
        return rule.positions[cells] + sizes[cells] * rng.uniform(-0.5, 0.5, (count, 2))


def _whitener(precision: Floats) -> Floats:
    return np.ascontiguousarray(np.linalg.cholesky(precision).T, dtype=np.float64)


def _rule(
    normal: NormalCoordinates, whitener: Floats, radius: float, refinement: int
) -> tuple[Quadrature, Floats]:
    """The midpoints of the cells within `radius` standard deviations, and each cell's sides."""
    assert isinstance(normal, ChartCoordinates)
    splits = _splits(normal.chart, whitener, radius, refinement)
    coordinates, weights, positions, sizes = _midpoints(
        normal.chart, splits, normal.origin, normal.metric.scale
    )
    return Quadrature(coordinates, weights, positions, -normal.root[None], whitener), sizes


@kernel
def _splits(chart: Chart, whitener: Floats, radius: float, refinement: int) -> Floats:
    """How many parts each cell needs along each axis; zero where there is no mass."""
    xs, ys = chart.xs, chart.ys
    white = np.zeros((len(xs), len(ys), 2))
    for i in range(2, len(xs) - 2):
        for j in range(2, len(ys) - 2):
            u = chart.turn[i, j] * complex(xs[i] * chart.root[0], ys[j] * chart.root[1])
            for d in range(2):
                white[i, j, d] = (
                    whitener[d, 0] * u.real + whitener[d, 1] * u.imag
                ) * chart.stretch[i, j]
    splits = np.zeros((len(xs), len(ys), 2))
    for i in range(2, len(xs) - 3):
        for j in range(2, len(ys) - 3):
            across = up = gap = 0.0
            for d in range(2):
                a, b, c, e = (
                    white[i, j, d],
                    white[i + 1, j, d],
                    white[i, j + 1, d],
                    white[i + 1, j + 1, d],
                )
                across, up = max(across, abs(b - a), abs(e - c)), max(up, abs(c - a), abs(e - b))
                gap = max(gap, min(a, b, c, e), -max(a, b, c, e))
            if gap < _RESOLVED_RADIUS:
                # A thin ridge is integrated well once it is resolved along the steeper axis.
                splits[i, j, 0] = min(np.floor(1.5 * across) + 1, 64 if across >= up else 2)
                splits[i, j, 1] = min(np.floor(1.5 * up) + 1, 64 if up > across else 2)
                splits[i, j, 0] *= refinement
                splits[i, j, 1] *= refinement
            elif gap < radius:
                splits[i, j, 0] = splits[i, j, 1] = 1
    return splits


@kernel
def _midpoints(
    chart: Chart, splits: Floats, origin: Floats, scale: float
) -> tuple[Floats, Floats, Floats, Floats]:
    xs, ys, stretch, turn = chart.xs, chart.ys, chart.stretch, chart.turn
    count = 0
    for i in range(len(xs)):
        for j in range(len(ys)):
            count += int(splits[i, j, 0] * splits[i, j, 1])
    coordinates, positions, sizes = np.empty((count, 2)), np.empty((count, 2)), np.empty((count, 2))
    weights, n = np.empty(count), 0
    for i in range(2, len(xs) - 3):
        for j in range(2, len(ys) - 3):
            across, up = splits[i, j, 0], splits[i, j, 1]
            width, height = xs[i + 1] - xs[i], ys[j + 1] - ys[j]
            for a in range(int(across)):
                for b in range(int(up)):
                    s, t = (a + 0.5) / across, (b + 0.5) / up
                    x, y = xs[i] + s * width, ys[j] + t * height
                    u = factor_in_cell(stretch, turn, i, j, s, t)
                    u *= complex(x * chart.root[0], y * chart.root[1])
                    coordinates[n, 0], coordinates[n, 1] = u.real, u.imag
                    positions[n, 0], positions[n, 1] = origin[0] + scale * x, origin[1] + scale * y
                    sizes[n, 0], sizes[n, 1] = scale * width / across, scale * height / up
                    weights[n] = sizes[n, 0] * sizes[n, 1]
                    n += 1
    return coordinates, weights, positions, sizes
