"""Choosing the rows that stand in for a table too long to fit whole."""

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers

# Candidates for each landmark. More would cover the data no better and cost time in proportion.
_CANDIDATES_PER_LANDMARK = 20


def distinct_rows(data: Floats) -> Integers:
    """The first occurrence of each distinct row. Copies would use up each other's neighbours."""
    # Adding zero turns −0.0 into 0.0, whose hash differs.
    hashes = pd.util.hash_pandas_object(pd.DataFrame(data + 0.0, copy=False), index=False)
    return np.flatnonzero(~hashes.duplicated())


def choose_landmarks(
    data: Floats, rows: Integers, n_landmarks: int, random: np.random.RandomState
) -> Integers:
    """Pick `n_landmarks` of the distinct `rows`, spread evenly over the data.

    A random choice would leave gaps, across which the graph short-circuits. Farthest-point
    sampling leaves none but favours the noisiest rows, so each pick then moves to the row nearest
    the middle of its cell.
    """
    pool = random.permutation(rows)[: _CANDIDATES_PER_LANDMARK * n_landmarks]
    points = data[pool] - data[pool].mean(axis=0)
    points /= np.abs(points).max()
    squares = np.einsum("ij,ij->i", points, points)
    gaps = np.full(len(pool), np.inf)
    cells = np.zeros(len(pool), dtype=np.int64)
    for cell in range(n_landmarks):
        pick = gaps.argmax()
        to_pick = squares - 2 * (points @ points[pick]) + squares[pick]
        to_pick[pick] = -np.inf
        cells[to_pick < gaps] = cell
        gaps = np.minimum(gaps, to_pick)
    chosen = []
    for cell in range(n_landmarks):
        members = np.flatnonzero(cells == cell)
        offsets = np.linalg.norm(points[members] - points[members].mean(axis=0), axis=1)
        # Rounded, so that a tie, as in a cell of two, is broken by order and not by rounding error.
        chosen.append(members[np.round(offsets, 10).argmin()])
    return np.sort(pool[chosen])
