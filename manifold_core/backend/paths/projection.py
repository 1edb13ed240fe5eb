"""A data set as a flat picture: along two of its axes, or in a layout that its file holds."""

from typing import TypeAlias

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.grid import in_window, window_of
from manifold_core.backend.storage import memory

# Two coordinates, from 0, or a key of `Prepared.layouts`.
AxesOrLayout: TypeAlias = tuple[int, int] | str


class Projection:
    """Each row's place, which is NaN where a layout has none.

    Attributes
    ----------
    window : the lower and upper corners of the first view
    bounds : the corners between which an end may be put: all the data, and one window more
    n_outside : how many rows lie outside the window
    """

    def __init__(self, places: Floats) -> None:
        self.places = places
        known = places[np.isfinite(places).all(axis=1)]
        if not len(known):
            raise ValueError("None of the rows has a place in this layout.")
        self.window = window_of(known)
        side = np.ptp(self.window, axis=0).max()
        self.bounds = np.array([known.min(axis=0) - side, known.max(axis=0) + side])
        self.n_outside = int((~in_window(known, self.window)).sum())

    def nearest_row(self, place: tuple[float, float]) -> int:
        return int(np.nanargmin(np.square(self.places - place).sum(axis=1)))


def projection_of(spec: DataSpec, plane: AxesOrLayout = (0, 1)) -> Projection:
    """Kept in memory from one frame to the next."""

    def make() -> Projection:
        data = prepared(spec)
        return Projection(data.layouts[plane] if isinstance(plane, str) else data.points[:, plane])

    key = ("projection", spec, plane)
    return memory.remember(spec.dataset_id, key, make, lambda made: made.places.nbytes)
