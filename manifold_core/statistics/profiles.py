"""What changes along a path: any columns against arc length, estimated from nearby rows."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.checks import check_data, check_points
from manifold_core.geodesics.polylines import cumulative_shares, interpolate
from manifold_core.statistics.resampling import Bundle
from manifold_core.statistics.rows import DataSupport

MAX_STOPS = 1000
BAND_LEVEL = 0.9


@dataclass(frozen=True)
class PathProfile:
    """What `path_profile` gives. Every array and frame has one row for each stop.

    Attributes
    ----------
    arc_length : the Euclidean length of the path so far, in the unit of `X`
    points : (n_stops, n_features)
    values : each column's weighted mean over the nearby rows
    low, high : a 90% band for `values`, or None without a bundle
    changes : each column's range along the path, in its standard deviations over all the rows;
        the greatest first, and negative where the maximum comes before the minimum
    classes : the class with the most weight among the nearby rows, or None without labels
    nearest : the position in `X` of the nearest row
    in_gap : where the path is in empty space, so that `values` come from rows far away
    """

    arc_length: Floats
    points: Floats
    values: pd.DataFrame
    low: pd.DataFrame | None
    high: pd.DataFrame | None
    changes: pd.Series
    classes: pd.Series | None
    nearest: Integers
    in_gap: Booleans

    @property
    def classes_passed(self) -> list[object]:
        """In order from the start, leaving out the stops in empty space."""
        if self.classes is None:
            return []
        return [name for name, _ in groupby(self.classes[~self.in_gap].dropna())]

    def to_frame(self) -> pd.DataFrame:
        """The arc length, whether in empty space, the class, the values and their band."""
        parts = [
            pd.DataFrame({"arc length": self.arc_length, "in empty space": self.in_gap}),
            self.classes,
            self.values,
            None if self.low is None else self.low.add_suffix(" (5%)"),
            None if self.high is None else self.high.add_suffix(" (95%)"),
        ]
        return pd.concat(parts, axis=1)


def path_profile(
    X: ArrayLike,
    curve: ArrayLike,
    values: pd.DataFrame | ArrayLike | None = None,
    labels: pd.Series | ArrayLike | None = None,
    *,
    bundle: Bundle | None = None,
    n_stops: int = 50,
    n_neighbors: int | None = None,
    random_state: int | None = 0,
) -> PathProfile:
    """Follow columns along a curve, by nearest-neighbour kernel regression at even stops.

    Parameters
    ----------
    X : (n_samples, n_features)
    curve : (n_nodes, n_features), such as ``metric.geodesics(a, b).points[0]``
    values : (n_samples, n_columns), by default `X`; missing values are passed over
    labels : (n_samples,), each row's class
    bundle : from `geodesic_bundle`. The band holds 90% of the profiles along its curves, each
        estimated from resampled rows, and compared at the same share of their lengths.
    n_neighbors : how many rows a stop averages; by default √n_samples, from 5 to 100

    Examples
    --------
    >>> X = np.column_stack([np.arange(101.0), np.zeros(101)])
    >>> path_profile(X, X[[20, 80]], 2 * X[:, 0], n_stops=3).values[0].round().tolist()
    [40.0, 100.0, 160.0]
    """
    rows = check_data(X)
    nodes = check_points(curve, rows.shape[1], "curve")
    table = _numbers(X if values is None else values, len(rows))
    if n_stops not in range(2, MAX_STOPS + 1):
        raise ValueError(f"n_stops must be from 2 to {MAX_STOPS:,}; got {n_stops!r}.")
    smoother, numbers = NeighborSmoother(rows, n_neighbors), table.to_numpy(float, na_value=np.nan)
    stops = even_stops(nodes[None], n_stops)[0]
    weights, nearest = smoother.weights(stops)

    def frame(array: Floats) -> pd.DataFrame:
        return pd.DataFrame(array, columns=table.columns)

    low = high = None
    if bundle is not None:
        low, high = map(frame, _band(smoother, bundle, numbers, n_stops, random_state))
    means = frame(_average(weights, numbers))
    length = np.linalg.norm(np.diff(nodes, axis=0), axis=1).sum()
    return PathProfile(
        arc_length=np.linspace(0, length, n_stops),
        points=stops,
        values=means,
        low=low,
        high=high,
        changes=_changes(means, table),
        classes=None if labels is None else _commonest(weights, pd.Series(labels)),
        nearest=nearest,
        in_gap=~DataSupport(rows).contains(stops),
    )


def even_stops(curves: Floats, count: int) -> Floats:
    """`count` points at equal Euclidean steps along each of (n_curves, n_nodes, D) polylines."""
    if curves.shape[1] < 2:
        raise ValueError("A curve needs at least two nodes.")
    runs = cumulative_shares(np.linalg.norm(np.diff(curves, axis=1), axis=2))
    return interpolate(np.ascontiguousarray(curves), runs, np.linspace(0, 1, count))


class NeighborSmoother:
    """Averages over the rows nearest to a place, with weights that fall to zero at the last."""

    def __init__(self, X: Floats, n_neighbors: int | None = None) -> None:
        if n_neighbors is None:
            n_neighbors = min(int(np.clip(np.sqrt(len(X)), 5, 100)), len(X))
        if n_neighbors not in range(1, len(X) + 1):
            raise ValueError(f"n_neighbors must be from 1 to {len(X):,}; got {n_neighbors!r}.")
        # In many dimensions the search expands the squares, which a large offset would swamp.
        self._centre, self.n_samples = np.median(X, axis=0), len(X)
        self._search = NearestNeighbors(n_neighbors=n_neighbors).fit(X - self._centre)

    def weights(self, points: Floats) -> tuple[csr_array, Integers]:
        """Epanechnikov weights, (n_points, n_samples), and each point's nearest row."""
        distances, rows = self._search.kneighbors(points - self._centre)
        # The floor keeps rows that tie with the last, as duplicates do.
        weights = 1.001 - (distances / (distances[:, -1:] + 1e-300)) ** 2
        starts = np.arange(len(points) + 1) * rows.shape[1]
        shape = len(points), self.n_samples
        return csr_array((weights.ravel(), rows.ravel(), starts), shape), rows[:, 0].copy()

    def predict(self, points: Floats, values: Floats) -> Floats:
        """The (n_samples, n_columns) `values`, as estimated at `points`."""
        return _average(self.weights(points)[0], values)


def _numbers(values: pd.DataFrame | ArrayLike, n_samples: int) -> pd.DataFrame:
    table = pd.DataFrame(values)
    if len(table) != n_samples:
        raise ValueError(f"values must have a row for each of X's {n_samples}; got {len(table)}.")
    for name, dtype in table.dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            raise ValueError(f"values must be numbers, and {name!r} is not. Pass it as labels.")
    return table.astype(float).replace([np.inf, -np.inf], np.nan)


def _average(weights: csr_array, values: Floats) -> Floats:
    used = np.unique(weights.indices)
    weights, values = weights[:, used], values[used]
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return (weights @ np.where(known, values, 0)) / (weights @ known)


def _band(
    smoother: NeighborSmoother, bundle: Bundle, values: Floats, n_stops: int, seed: int | None
) -> Floats:
    rng, profiles = np.random.default_rng(seed), []
    for stops in even_stops(bundle.points, n_stops):
        # The Bayesian bootstrap, which never leaves a stop without neighbours.
        weights = smoother.weights(stops)[0]
        weights.data *= rng.exponential(size=smoother.n_samples)[weights.indices]
        profiles.append(_average(weights, values))
    return np.quantile(profiles, [(1 - BAND_LEVEL) / 2, (1 + BAND_LEVEL) / 2], axis=0)


def _changes(means: pd.DataFrame, table: pd.DataFrame) -> pd.Series:
    ranges = (means.max() - means.min()) / table.std().where(table.max() > table.min())
    rises = means.fillna(-np.inf).to_numpy().argmax(0) >= means.fillna(np.inf).to_numpy().argmin(0)
    changes = (ranges * np.where(rises, 1, -1)).fillna(0.0).rename("change")
    return changes.sort_values(key=np.abs, ascending=False, kind="stable")


def _commonest(weights: csr_array, labels: pd.Series) -> pd.Series:
    if len(labels) != weights.shape[1]:
        raise ValueError(f"labels must have one for each of X's rows; got {len(labels)}.")
    codes, names = pd.factorize(labels)
    known = np.flatnonzero(codes >= 0)
    members = csr_array((np.ones(len(known)), (known, codes[known])), (len(codes), len(names) + 1))
    votes = weights @ members
    winners = np.where(votes.sum(axis=1) > 0, votes.argmax(axis=1), len(names))
    choices = np.array([*names, None], dtype=object)
    return pd.Series(choices[winners], name="class" if labels.name is None else labels.name)
