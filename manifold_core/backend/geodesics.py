"""What the Geodesics page draws: curves, and the metric as seen in a plane of the data."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy.spatial import KDTree

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.backend import memory
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.metrics import LocalMetric
from manifold_core.threads import lazy

Place = tuple[float, float]

_SAMPLE = 2000
MOST_COMPARED = 8
_KEPT_METRICS = 2
_METRIC_BYTES = 1_000_000  # of its spline, on average over the slider's range
_PICTURE_NODES = 220
# Off the plane there is no spline to read, so each node of a picture costs a pass over the data.
_SLICE_TERMS = 2e7
_CONTOUR_NODES = 110
_ELLIPSES_ACROSS = 22


@dataclass(frozen=True)
class Routes:
    """Geodesics beside their straight lines. `points` is (n_curves, n_nodes, n_features)."""

    points: Floats
    length: Floats
    straight_length: Floats
    converged: Booleans
    sigma: float


@dataclass(frozen=True)
class Picture:
    """`values[j, i]` belongs to the place `(xs[i], ys[j])`."""

    xs: Floats
    ys: Floats
    values: Floats


class Terrain:
    """A data set seen along two of its axes (both, in order, if it is flat)."""

    def __init__(self, X: Floats, axes: tuple[int, int] = (0, 1)) -> None:
        self.X = X
        self.is_flat = X.shape[1] == 2
        self.axes = [0, 1] if self.is_flat else list(axes)
        self.plane = X[:, self.axes]
        # A drag of the ends reuses one metric, and any drag the metrics that it is compared to.
        # They are kept apart so that the values which a drag of σ passes do not pile up.
        self.metric = lru_cache(_KEPT_METRICS)(partial(LocalMetric, X))
        self._compared_metric = lru_cache(MOST_COMPARED)(partial(LocalMetric, X))

    @lazy
    def window(self) -> Floats:
        """The lower and upper corners of the first view: the data, without far outliers."""
        radii = np.linalg.norm(self.plane - np.median(self.plane, axis=0), axis=1)
        fence = 5 * np.quantile(radii, 0.9, method="lower")
        kept = self.plane[radii <= fence] if fence > 0 else self.plane
        low, high = kept.min(axis=0), kept.max(axis=0)
        side = (high - low).max() or 1.0
        margin = np.maximum(0.08 * side, (0.4 * side - (high - low)) / 2)
        return np.array([low - margin, high + margin])

    @lazy
    def bounds(self) -> Floats:
        """The corners between which an end may lie: all the data, and one window more."""
        side = np.ptp(self.window, axis=0).max()
        return np.array([self.plane.min(axis=0) - side, self.plane.max(axis=0) + side])

    @lazy
    def n_outside(self) -> int:
        return int((~self._in_window(self.plane)).sum())

    @lazy
    def far_ends(self) -> tuple[Place, Place]:
        """Two well-surrounded data points that lie far apart along the data, left one first."""
        rows = self._shuffled(0)[:_SAMPLE]
        sample = self.X[rows[self._in_window(self.plane[rows])]]
        isolation = KDTree(sample).query(sample, [min(6, len(sample))])[0].ravel()
        candidates = sample[isolation <= np.quantile(isolation, 0.9, method="higher")]
        candidates = candidates[: 150 if self.is_flat else 40]
        metric = LocalMetric(sample if self.is_flat else sample[: _SAMPLE // 4])
        first = candidates[metric.distance(candidates[0], candidates).argmax()]
        second = candidates[metric.distance(first, candidates).argmax()]
        left, right = sorted((float(x), float(y)) for x, y in (first[self.axes], second[self.axes]))
        return left, right

    def locate(self, place: Place) -> Floats:
        """The point that a place in the picture stands for: off the plane, the nearest datum."""
        if self.is_flat:
            return np.array(place)
        return self.X[np.square(self.plane - place).sum(axis=1).argmin()]

    def random_rows(self, count: int, seed: int) -> tuple[Integers, Integers]:
        """Rows for the starts and ends of up to `count` curves. A larger count only adds curves."""
        rows = self._shuffled(seed)
        return np.roll(rows, len(rows) // 2)[:count], rows[:count]

    def routes(self, sigma: float, rho: float, starts: Floats, ends: Floats) -> Routes:
        return _routes(self.metric(sigma, rho), starts, ends)

    def compared_routes(self, sigma: float, rho: float, starts: Floats, ends: Floats) -> Routes:
        return _routes(self._compared_metric(sigma, rho), starts, ends)

    def log_volume(self, sigma: float, rho: float, through: Floats) -> Picture:
        """log₁₀ √det M, in the plane that passes `through` a point."""
        nodes = _PICTURE_NODES
        if not self.is_flat:
            nodes = int(np.clip(np.sqrt(_SLICE_TERMS / len(self.X)), 24, 90))
        # The margin holds the kernels' tails, so that zooming out shows no edge.
        xs, ys = self._grid(nodes, min(3 * sigma, np.ptp(self.window, axis=0).max() / 2))
        tensor = self._tensor(self.metric(sigma, rho), xs, ys, through)
        return Picture(xs, ys, np.log10(tensor).sum(axis=2) / 2)

    def ellipses(self, sigma: float, rho: float, through: Floats) -> Floats:
        """Outlines (n_ellipses, n_nodes, 2) of steps that all have one length under the metric."""
        xs, ys = ((side[1:] + side[:-1]) / 2 for side in self._grid(_ELLIPSES_ACROSS))
        tensor = self._tensor(self.metric(sigma, rho), xs, ys, through)
        radii = tensor[..., self.axes].reshape(-1, 1, 2) ** -0.5
        radii *= 0.47 * min(xs[1] - xs[0], ys[1] - ys[0]) / radii.max()
        angles = np.linspace(0, 2 * np.pi, 17)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 1, 2) + radii * circle

    def distances(self, sigma: float, rho: float, source: Floats) -> tuple[Picture, float]:
        """Geodesic distance from `source` over flat data, and how far most of the data lies."""
        xs, ys = self._grid(_CONTOUR_NODES)
        nodes = self._nodes(xs, ys, source)
        sample = self.X[:: 1 + len(self.X) // _SAMPLE]
        found = self.metric(sigma, rho).distance_field(source, np.vstack([nodes, sample]))
        picture = Picture(xs, ys, found[: len(nodes)].reshape(len(ys), len(xs)))
        return picture, float(np.quantile(found[len(nodes) :], 0.98))

    def nearest_rows(self, points: Floats) -> Integers:
        return self._tree.query(points)[1]

    @lazy
    def _tree(self) -> KDTree:
        return KDTree(self.X)

    def _shuffled(self, seed: int) -> Integers:
        count = len(self.X)
        return np.random.default_rng(seed).choice(count, min(count, _SAMPLE), replace=False)

    def _in_window(self, places: Floats) -> Booleans:
        return np.asarray(((places >= self.window[0]) & (places <= self.window[1])).all(axis=1))

    def _grid(self, nodes: int, margin: float = 0) -> tuple[Floats, Floats]:
        low, high = self.window[0] - margin, self.window[1] + margin
        counts = np.ceil(nodes * (high - low) / (high - low).max()).astype(int)
        return np.linspace(low[0], high[0], counts[0]), np.linspace(low[1], high[1], counts[1])

    def _nodes(self, xs: Floats, ys: Floats, through: Floats) -> Floats:
        nodes = np.tile(through, (len(xs) * len(ys), 1))
        nodes[:, self.axes] = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        return nodes

    def _tensor(self, metric: LocalMetric, xs: Floats, ys: Floats, through: Floats) -> Floats:
        if self.is_flat:
            return metric.tensor_grid(xs, ys)
        return metric.tensor(self._nodes(xs, ys, through)).reshape(len(ys), len(xs), -1)


def _routes(metric: LocalMetric, starts: Floats, ends: Floats) -> Routes:
    paths = metric.geodesics(starts, ends)
    straight = metric.straight_length(starts, ends)
    return Routes(paths.points, paths.length, straight, paths.converged, metric.sigma)


def terrain_of(spec: DataSpec, axes: tuple[int, int] = (0, 1)) -> Terrain:
    """The terrain of a data set, kept in memory from one frame to the next."""
    return memory.remember(
        spec.dataset_id,
        ("terrain", spec, axes),
        lambda: Terrain(prepared(spec).points, axes),
        lambda terrain: (_KEPT_METRICS + MOST_COMPARED) * (2 * terrain.X.nbytes + _METRIC_BYTES),
    )


def even_stops(curve: Floats, count: int) -> Floats:
    """`count` points at equal ordinary distances along a polyline, from end to end."""
    travelled = np.r_[0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()]
    stops = np.linspace(0, travelled[-1], count)
    return np.column_stack([np.interp(stops, travelled, values) for values in curve.T])
