import numpy as np
import pytest

from manifold_core import (
    CustomMetric,
    DensityMetric,
    LocalMetric,
    distance_intervals,
    geodesic_bundle,
)
from tests.metrics import reference


@pytest.mark.parametrize("family", [LocalMetric, DensityMetric])
def test_opposite_points_of_a_ring_split_between_two_routes_and_near_ones_do_not(family):
    angles = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    metric, seen = family(ring, 0.1), []
    bundle = geodesic_bundle(
        metric, ring[0], ring[150], 60, progress=lambda *step: seen.append(step)
    )
    assert bundle.shares == pytest.approx([0.5, 0.5], abs=0.15)
    sides = np.sign(bundle.points[:, 40, 1])
    assert len(set(zip(bundle.routes, sides, strict=True))) == 2
    assert [len(so_far.lengths) / 60 for _, so_far in seen] == [share for share, _ in seen]
    low, high = bundle.interval()
    assert 0.7 * bundle.length < low < bundle.length <= high < 1.1 * bundle.length
    assert geodesic_bundle(metric, ring[0], ring[70], 20).shares.tolist() == [1]


def test_intervals_cover_the_distance_under_endless_data_as_often_as_they_say():
    source, points = [-0.9, 0.4], [[0.9, 0.4], [0, 1.1], [-0.5, 0.85]]
    truth = DensityMetric(reference.arc(300_000, 999), 0.12, 1e-3).distance(source, points)
    covered = []
    for seed in range(50):
        metric = DensityMetric(reference.arc(300, seed), 0.12, 1e-3)
        low, high = distance_intervals(metric, source, points, n_resamples=20, random_state=seed)
        covered.append((low < truth) & (truth < high))
    # Two standard errors of this many trials; benchmarks/uncertainty.py runs far more.
    assert np.mean(covered) == pytest.approx(0.9, abs=0.07)


def test_only_a_learned_metric_can_be_resampled():
    with pytest.raises(ValueError, match="learned from rows"):
        geodesic_bundle(CustomMetric(np.exp, [(0, 1)] * 2), [0, 0], [1, 1])
