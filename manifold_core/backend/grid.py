"""The nodes on which a field is drawn, and the part of a plane that a plot opens on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from manifold_core.arrays import Booleans, Floats
from manifold_core.spread import inliers


@dataclass(frozen=True)
class Grid:
    """Evenly spaced nodes in the plane of two `axes`. Values on it are indexed [y, x]."""

    xs: Floats
    ys: Floats
    axes: tuple[int, int] = (0, 1)

    @classmethod
    def over(
        cls, window: Floats, count: int, axes: tuple[int, int] = (0, 1), margin: float = 0
    ) -> Self:
        """Square cells, `count` along the longer side, to `margin` beyond the window's corners."""
        low, high = window[0] - margin, window[1] + margin
        counts = np.ceil(count * (high - low) / (high - low).max() - 1e-6).astype(int)
        xs, ys = map(np.linspace, low, high, np.maximum(counts, 2))
        return cls(xs, ys, axes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys), len(self.xs)

    @property
    def corners(self) -> Floats:
        """The lowest node and the highest, (2, 2)."""
        return np.array([[self.xs[0], self.ys[0]], [self.xs[-1], self.ys[-1]]])

    @property
    def steps(self) -> Floats:
        """A cell's width and height."""
        return np.ptp(self.corners, axis=0) / [len(self.xs) - 1, len(self.ys) - 1]

    @property
    def places(self) -> Floats:
        """The nodes in the plane, (n_nodes, 2), row by row."""
        return np.stack(np.meshgrid(self.xs, self.ys), axis=-1).reshape(-1, 2)

    def nodes(self, through: Floats) -> Floats:
        """The nodes in the whole space, their other coordinates being those of `through`."""
        nodes = np.tile(through, (len(self.xs) * len(self.ys), 1)).astype(float)
        nodes[:, self.axes] = self.places
        return nodes


def window_of(places: Floats) -> Floats:
    """The lower and upper corners of a first view of (n, 2) places, without far outliers."""
    kept = places[inliers(places)]
    low, high = kept.min(axis=0), kept.max(axis=0)
    side = (high - low).max() or 1.0
    margin = np.maximum(0.08 * side, (0.4 * side - (high - low)) / 2)
    return np.array([low - margin, high + margin])


def in_window(places: Floats, window: Floats) -> Booleans:
    """Which places lie between the window's corners."""
    return np.asarray(((places >= window[0]) & (places <= window[1])).all(axis=1))
