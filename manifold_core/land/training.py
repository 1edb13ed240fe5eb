"""The rows of a fit, and all that is known of them before a metric is chosen."""

from threading import Lock

import numpy as np

from manifold_core.arrays import Booleans, Floats
from manifold_core.baselines.density import fit_gaussian_mixture
from manifold_core.land.background import Background, far_outliers, isolated
from manifold_core.metrics.cloud import PointCloud
from manifold_core.threads import lazy

MAX_SEARCH_ROWS = 2500
_ROWS_PER_COMPONENT = 3
# scikit-learn's EM is many small NumPy calls, and threads that run it at once fight over the GIL.
_ONE_AT_A_TIME = Lock()


class TrainingSet:
    """Rows that any number of metrics and mixtures can be fitted to.

    Attributes
    ----------
    X : the rows, without the far outliers if there is a background to take those
    points, counts : the distinct rows of `X` in random order, and how often each occurs
    background : a `Background`, or None
    far_share : the share of all the rows that were far outliers
    """

    def __init__(self, X: Floats, bounds: Floats | None, seed: int) -> None:
        """`bounds` is the background's domain, or None for no background."""
        self.n_rows, self.seed = len(X), seed
        self.X = X if bounds is None else X[~far_outliers(X)]
        self.far_share = 1 - len(self.X) / len(X)
        points, counts = np.unique(self.X, axis=0, return_counts=True)
        order = np.random.default_rng(0).permutation(len(points))
        self.points, self.counts = points[order], counts[order].astype(float)
        self.background = None if bounds is None else Background(self.points, bounds)
        self._gaussian_partitions: dict[int, Floats] = {}

    def check_size(self, n_components: int) -> None:
        """Refuse more components than the rows can support."""
        needed = _ROWS_PER_COMPONENT * n_components
        count = len(self.points) + self.n_rows - len(self.X)
        if count < needed:
            raise ValueError(
                f"{n_components} component(s) need at least {needed} distinct points to fit; "
                f"got {count}."
            )

    @lazy
    def cloud(self) -> PointCloud:
        """`X`, with what metrics that are learned from it can share."""
        return PointCloud(self.X)

    @lazy
    def is_isolated(self) -> Booleans:
        """Which of the searched points start in the background."""
        points = self.points[:MAX_SEARCH_ROWS]
        return np.zeros(len(points), bool) if self.background is None else isolated(points)

    def gaussian_partition(self, n_components: int) -> Floats:
        """A Gaussian mixture's responsibilities, (n_components, n_searched)."""
        points = self.points[:MAX_SEARCH_ROWS]
        if n_components == 1:
            return np.ones((1, len(points)))
        if n_components not in self._gaussian_partitions:
            # Repeats are capped, so that no Gaussian sits on one much-repeated point.
            repeats = np.minimum(self.counts[:MAX_SEARCH_ROWS], 3).astype(int) * ~self.is_isolated
            rows = np.repeat(points, repeats, 0)
            with _ONE_AT_A_TIME:
                mixture = fit_gaussian_mixture(rows, n_components, self.seed)
            self._gaussian_partitions[n_components] = mixture.predict_proba(points).T
        return self._gaussian_partitions[n_components]
