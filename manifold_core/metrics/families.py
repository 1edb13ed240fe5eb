"""The families that are learned from rows, and a quick choice among them."""

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.metrics.cloud import PointCloud, seeded_sample
from manifold_core.metrics.density import DensityMetric
from manifold_core.metrics.learned import LearnedMetric, Rows, as_cloud
from manifold_core.metrics.local import LocalMetric

FAMILIES: dict[str, type[LearnedMetric]] = {
    family.name: family for family in (LocalMetric, DensityMetric)
}

default_scales = LocalMetric.default_scales

_HELD_OUT = 0.2
_MIN_ROWS = 30


def learn_metric(X: Rows) -> LearnedMetric:
    """A metric for `X` (n_samples, n_features) with no settings, in well under a second.

    Each family takes its default σ and ρ, which follow from leave-one-out likelihood. A metric
    should be small on rows that it has not seen, and large in the space between them. The
    density metric is kept unless another family does that better by three standard errors,
    since its distances do not depend on the axes.
    """
    cloud = as_cloud(X)
    chosen: LearnedMetric = DensityMetric(cloud)
    if len(cloud.distinct) < _MIN_ROWS:
        return chosen
    rng = np.random.default_rng(0)
    rows = rng.permutation(seeded_sample(cloud.distinct, 1500)) + cloud.centre
    test, train = np.split(rows, [int(_HELD_OUT * len(rows))])
    between, fold = (test + train[: len(test)]) / 2, PointCloud(train)

    def contrast(metric: LearnedMetric) -> Floats:
        """For each held-out row, the share of the midpoints at which the metric is larger."""
        refitted = metric.refit(fold)
        on, off = (refitted.log_volume(points, approximate=True) for points in (test, between))
        return (1 + np.sign(off - on[:, None]).mean(axis=1)) / 2

    best = contrast(chosen)
    for family in FAMILIES.values():
        if family is not DensityMetric:
            rival = family(cloud)
            lead = (scores := contrast(rival)) - best
            if lead.mean() > 3 * np.sqrt(2 * lead.var() / len(lead)):
                chosen, best = rival, scores
    return chosen
