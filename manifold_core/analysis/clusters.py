"""The clusters of an analysis: who belongs to each, and what sets each apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from manifold_core.analysis.neighbors import MAX_REFERENCE_ROWS, nearest
from manifold_core.arrays import Floats, Integers
from manifold_core.data.survey import sample_rows

NOISE = -1
_MIN_REFERENCE_MEMBERS = 20
_REACH = 2.0
_MAX_RANKED_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class ClusterRule:
    """Labelled rows. Any row takes the label of the nearest, if that is within its `reach`.

    Clusters are numbered from 1, for the largest. Distances are measured along `axes`.
    """

    axes: Floats
    reference: Floats
    labels: Integers
    reach: Floats

    @classmethod
    def of(cls, axes: Floats, points: Floats, labels: Integers) -> Self:
        """From a clusterer's `labels` of `points`, which count from 0."""
        members = [np.flatnonzero(labels == k) for k in range(labels.max() + 1)]
        # A sample of a large table could miss a small cluster.
        few = [rows[sample_rows(len(rows), _MIN_REFERENCE_MEMBERS)] for rows in members]
        rows = np.unique(np.concatenate([sample_rows(len(points), MAX_REFERENCE_ROWS), *few]))
        reference, first = np.unique(points[rows], axis=0, return_index=True)
        labels = labels[rows[first]]
        gaps = nearest(reference, reference, 2)[0][:, 1]
        reach = np.array([_REACH * gaps[labels == k].max() for k in range(len(members))])
        return cls(axes, reference, np.where(labels == NOISE, NOISE, labels + 1), reach)

    @property
    def count(self) -> int:
        return len(self.reach)

    def predict(self, scaled: Floats) -> Integers:
        """Each row's cluster, or −1 for none."""
        distances, found = nearest(self.reference, scaled @ self.axes.T, 1)
        labels = self.labels[found[:, 0]]
        return np.where(distances[:, 0] <= self.reach[labels.clip(min=1) - 1], labels, NOISE)


def contrasts(values: pd.DataFrame, labels: Integers, count: int) -> pd.DataFrame:
    """For each cluster and column, the chance that a member exceeds a row outside the cluster.

    That is the area under the ROC curve: ½ where the column says nothing of the cluster.
    """
    size = max(_MAX_RANKED_CELLS // values.shape[1] // count, 50)
    found = {}
    for k in range(1, count + 1):
        inside, outside = np.flatnonzero(labels == k), np.flatnonzero(labels != k)
        inside, outside = (rows[sample_rows(len(rows), size)] for rows in (inside, outside))
        if count > 1 and len(inside) and len(outside):
            ranks = values.iloc[np.r_[inside, outside]].rank().iloc[: len(inside)]
            found[k] = (ranks.mean() - (len(inside) + 1) / 2) / len(outside)
        else:
            found[k] = pd.Series(0.5, values.columns)
    return pd.DataFrame(found).T.rename_axis("cluster")
