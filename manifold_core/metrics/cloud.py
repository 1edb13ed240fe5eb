"""What a learned metric needs to know of its data, whatever σ and ρ are."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin

from manifold_core.arrays import Floats
from manifold_core.checks import check_data
from manifold_core.geodesics.roadmaps import Roadmap, shores
from manifold_core.metrics.bandwidth import select_bandwidth
from manifold_core.metrics.base import column_names
from manifold_core.spread import inliers
from manifold_core.threads import lazy

MAX_CENTRES = 2000  # of the kernels that stand for the rows above 2-D
_SAMPLE = 2000
_MAX_AVERAGED = 30_000
_MAX_WAYPOINTS, _SHORES = 750, 250


class Quantised(NamedTuple):
    """Fewer points that stand for many."""

    points: Floats
    counts: Floats


class PointCloud:
    """The rows of a learned metric. Metrics that differ only in σ and ρ share one."""

    def __init__(self, X: ArrayLike) -> None:
        self.X, self.columns = check_data(X).copy(), column_names(X)
        some = np.sort(self.X[:: 1 + len(self.X) // 100], axis=0)
        self.centre = some[len(some) // 2]

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in ("X", "columns", "centre")}

    @lazy
    def centred(self) -> Floats:
        """The rows about the centre, as (n_features, n_samples)."""
        return np.subtract(self.X.T, self.centre[:, None], order="C")

    @lazy
    def sample(self) -> Floats:
        """At most 2,000 centred rows."""
        return seeded_sample(self.X, _SAMPLE) - self.centre

    @lazy
    def distinct(self) -> Floats:
        """At least two, and at most 2,000, different centred rows without far outliers."""
        for rows in (self.sample, self.centred.T):
            first = np.sort(np.unique(rows, axis=0, return_index=True)[1])[:_SAMPLE]
            if len(first) > 1:
                return rows[first][inliers(rows[first])]
        raise ValueError("All points are identical, so they have no shape to learn.")

    @lazy
    def mean(self) -> Floats:
        """Of the distinct rows: unlike the centre, it turns with the data."""
        return self.centre + self.distinct.mean(axis=0)

    @lazy
    def radius(self) -> float:
        """The root of the total variance, which no rotation or constant column changes."""
        radius = np.sqrt(self.sample[inliers(self.sample)].var(axis=0).sum())
        return float(radius or np.sqrt(self.distinct.var(axis=0).sum()))

    @lazy
    def principal_axes(self) -> Floats:
        """As columns, the one of the greatest variance first."""
        offsets = self.distinct - self.distinct.mean(axis=0)
        axes = np.linalg.eigh(offsets.T @ offsets)[1][:, ::-1]
        # A sign that the data decides keeps a rotated copy's coordinates the same.
        return np.ascontiguousarray(axes * np.where(((offsets @ axes) ** 3).sum(axis=0) < 0, -1, 1))

    @lazy
    def structure(self) -> tuple[int, float]:
        """How many principal axes hold more than Gaussian noise, and the best bandwidth on them."""
        dimension, bandwidth = select_bandwidth(self.distinct @ self.principal_axes)
        # Any narrower, and tight clusters or rounded values would be islands in a sea of cells.
        return dimension, max(bandwidth, self.radius / 70)

    @lazy
    def typical_squares(self) -> Floats:
        """Squared distances among a few hundred distinct rows."""
        rows = seeded_sample(self.distinct, 600)
        return cdist(rows, rows, "sqeuclidean")

    @lazy
    def roadmap(self) -> Roadmap:
        """Over the centred rows."""
        return roadmap_over(self.sample)

    @lazy
    def structured(self) -> Floats:
        """The rows on the principal axes that hold structure, (n_samples, d)."""
        return (self.X - self.mean) @ self.principal_axes[:, : self.structure[0]]

    @lazy
    def structured_centres(self) -> Quantised:
        return quantise(self.structured, MAX_CENTRES)

    @lazy
    def structured_roadmap(self) -> Roadmap:
        return roadmap_over(self.structured_centres.points)


def seeded_sample(rows: Floats, count: int) -> Floats:
    """All the rows if there are no more than `count`."""
    if len(rows) <= count:
        return rows
    return rows[np.random.default_rng(0).choice(len(rows), count, replace=False)]


def quantise(rows: Floats, count: int) -> Quantised:
    """The means of the rows nearest to each of `count` random ones."""
    if len(rows) <= count:
        return Quantised(rows, np.ones(len(rows)))
    rows = seeded_sample(rows, _MAX_AVERAGED)
    cells = pairwise_distances_argmin(rows, seeded_sample(rows, count))
    counts = np.bincount(cells).astype(float)
    totals = np.column_stack([np.bincount(cells, column) for column in rows.T])
    return Quantised(totals[counts > 0] / counts[counts > 0, None], counts[counts > 0])


def roadmap_over(rows: Floats) -> Roadmap:
    """Over the rows, or over local means and the rows from which gaps are crossed."""
    if len(rows) > _MAX_WAYPOINTS:
        outermost = shores(np.unique(rows, axis=0), _SHORES)
        rows = np.vstack([quantise(rows, _MAX_WAYPOINTS - _SHORES).points, outermost])
    return Roadmap.over(np.unique(rows, axis=0))
