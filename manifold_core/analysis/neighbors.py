"""Nearest rows, with distances that do not depend on how the search found them."""

from collections.abc import Iterator

import numpy as np

from manifold_core.arrays import Floats, Integers

MAX_REFERENCE_ROWS = 5000
_BLOCK_CELLS = 2_000_000


def blocks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    """Runs of rows that keep a temporary array small."""
    size = max(_BLOCK_CELLS // cells_per_row, 1)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def nearest(reference: Floats, rows: Floats, count: int) -> tuple[Floats, Integers]:
    """The distances to each row's `count` nearest in `reference`, rising, and their positions."""
    from sklearn.neighbors import NearestNeighbors

    # A brute-force search expands the square, which loses digits far from the origin.
    centre = np.median(reference, axis=0)
    method = "kd_tree" if rows.shape[1] <= 6 else "brute"
    search = NearestNeighbors(n_neighbors=count, algorithm=method).fit(reference - centre)
    found = search.kneighbors(rows - centre, return_distance=False)
    distances = np.empty(found.shape)
    for block in blocks(len(rows), count * rows.shape[1]):
        distances[block] = np.linalg.norm(reference[found[block]] - rows[block, None], axis=2)
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)
