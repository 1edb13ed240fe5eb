"""How many dimensions to keep, and what a 2-D picture loses."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.data.pca import principal_components
from manifold_core.data.preparation import DIMENSION_RANGE
from manifold_core.data.prepared import Prepared
from manifold_core.data.survey import sample_rows

MAX_ROWS = 1000
N_NEIGHBORS = 10
MIN_TRUSTWORTHINESS = 0.99
# Spreads that differ by less than this factor, beyond sampling error, count as level.
SPREAD_RATIO = 1.25
MIN_NOISE_DIMENSIONS = 3


@dataclass(frozen=True)
class DimensionSuggestion:
    """What `suggest_dimensions` gives.

    Attributes
    ----------
    n_dimensions : int
        How many leading coordinates to keep.
    reason : {"neighbors", "noise", "all", "limit"}
        They are the fewest that keep neighbourhoods; the others are level noise; every one is
        needed; or even the most that can be kept are too few.
    trustworthiness, trustworthiness_2d : float
        Of that many coordinates and of the first two, against all the chosen columns.
    neighbors_lost_2d : float
        The share of a row's `n_neighbors` nearest neighbours that are not its nearest in 2-D.
    n_neighbors, n_rows : int
        The size of a neighbourhood, and of the sample of rows on which all this was measured.
    """

    n_dimensions: int
    reason: Literal["neighbors", "noise", "all", "limit"]
    trustworthiness: float
    trustworthiness_2d: float
    neighbors_lost_2d: float
    n_neighbors: int
    n_rows: int

    @property
    def explanation(self) -> str:
        """A sentence that gives the number and the reason."""
        count, score = self.n_dimensions, f"trustworthiness {self.trustworthiness:.2f}"
        return {
            "neighbors": f"{count} dimensions are the fewest that keep neighbours near ({score}).",
            "noise": f"{count} dimensions stand out, and the rest look like noise.",
            "all": f"All {count} dimensions are needed to keep neighbours near.",
            "limit": f"Even {count} dimensions, the limit, lose some neighbours ({score}).",
        }[self.reason]


def suggest_dimensions(data: Prepared) -> DimensionSuggestion:
    """The fewest leading coordinates in which points that look near really are near.

    That is a trustworthiness (Venna and Kaski) of 0.99, unless the spectrum drops to a level floor
    sooner: noise also decides who is whose neighbour, but is not worth keeping. The coordinates are
    made as `data` made its own, and the answer does not depend on how many it kept.

    Examples
    --------
    >>> from manifold_core.data import load_example, prepare
    >>> suggest_dimensions(prepare(load_example("swiss_roll"))).n_dimensions
    3
    """
    # Imported late: scikit-learn is slow to load, and the first page does not need it.
    from sklearn.manifold import trustworthiness

    rows = data.index[sample_rows(len(data.index), MAX_ROWS)]
    full = data.transform_columns(data.table.frame.loc[rows, list(data.columns)])
    # Copies of a row are neighbours in any picture, and would flatter it.
    full = full[np.sort(np.unique(full, axis=0, return_index=True)[1])]
    full = full - full.mean(axis=0)
    low, high = DIMENSION_RANGE
    n_neighbors = min(N_NEIGHBORS, (len(full) - 1) // 2)
    if full.shape[1] == low or not n_neighbors:
        return DimensionSuggestion(low, "all", 1.0, 1.0, 0.0, n_neighbors, len(full))
    leading = full[:, :high]
    if data.method == "pca":
        leading = full @ principal_components(full, high)[0].T

    @cache
    def score(count: int) -> float:
        return float(trustworthiness(full, leading[:, :count], n_neighbors=n_neighbors))

    signal = _dimensions_above_noise(leading)
    limit = signal or max(leading.shape[1], low)
    count = low + bisect_left(range(low, limit), MIN_TRUSTWORTHINESS, key=score)
    reason: Literal["neighbors", "noise", "all", "limit"] = "neighbors"
    if count == full.shape[1]:
        reason = "all"
    elif score(count) < MIN_TRUSTWORTHINESS and count in (signal, high):
        reason = "noise" if signal else "limit"
    true, shown = (_neighbors(points, n_neighbors) for points in (full, leading[:, :low]))
    kept = (true[:, :, None] == shown[:, None, :]).any(axis=2).mean()
    return DimensionSuggestion(
        count, reason, score(count), score(low), float(1 - kept), n_neighbors, len(full)
    )


def _dimensions_above_noise(leading: Floats) -> int | None:
    """How many coordinates come before a drop in spread after which all the rest are level."""
    spreads = leading.std(axis=0)
    for count in range(len(spreads) - MIN_NOISE_DIMENSIONS, DIMENSION_RANGE[0] - 1, -1):
        rest = spreads[count:]
        # The sample spreads of white noise fill this range (Marchenko and Pastur).
        margin = min(np.sqrt(len(rest) / len(leading)), 0.5)
        is_level = rest.max() * (1 - margin) <= SPREAD_RATIO * rest.min() * (1 + margin)
        if is_level and spreads[:count].min() > SPREAD_RATIO * rest.max():
            return count
    return None


def _neighbors(points: Floats, count: int) -> Integers:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=count).fit(points).kneighbors(return_distance=False)
