from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from manifold_core import DensityMetric, LocalMetric
from manifold_core.geodesics import FINE, ROUGH
from manifold_core.geodesics.eikonal.grid import graded_axis
from manifold_core.geodesics.eikonal.initialiser import EikonalInitialiser
from tests.metrics import reference

ARC = reference.arc(300, 0)


def bent_sheet(count, dimension, seed=0):
    others = np.random.default_rng(seed).normal(0, 0.1, (count, dimension - 2))
    return np.hstack([reference.arc(count, seed), others])


@pytest.mark.parametrize("dimension", [1, 2, 3, 10])
def test_a_constant_metric_has_straight_geodesics(dimension):
    X, ends = np.random.default_rng(0).normal(size=(2, 20, dimension))
    metric = LocalMetric(X, 0.5, 1e12)
    assert_allclose(metric.distance(X, ends), np.linalg.norm(ends - X, axis=1) / 1e6, rtol=1e-4)
    assert_allclose(metric.log(X, ends), ends - X, atol=1e-5)
    assert_allclose(metric.exp(X, ends), X + ends, atol=1e-8)


@pytest.mark.parametrize(
    ("family", "sigma", "rho"),
    [(LocalMetric, 0.05, 1e-3), (LocalMetric, 0.2, 1e-3), (DensityMetric, None, None)],
)
def test_paths_are_as_short_as_an_exhaustive_search_finds(family, sigma, rho):
    excesses = []
    for X in reference.shapes(3).values():
        metric = family(X, sigma, rho)
        search = reference.ExhaustiveSearch(
            partial(metric.matrix, approximate=True), [(-1.7, 1.7)] * 2
        )
        ends = np.vstack([X[4:14], np.random.default_rng(0).uniform(-1.2, 1.2, (3, 2))])
        for start in X[:2]:
            paths = metric.geodesics(start, ends)
            assert paths.converged.all()
            found = [reference.length_under(metric.matrix, curve, 4) for curve in paths.points]
            assert_allclose(paths.length, found, rtol=1e-3)
            excesses += list(found / search.lengths(start, ends) - 1)
    assert np.quantile(excesses, 0.99) < 0.005


@pytest.mark.parametrize(
    ("family", "sigma"), [(LocalMetric, None), (LocalMetric, 2.5), (DensityMetric, None)]
)
def test_clusters_far_narrower_than_sigma_are_resolved(family, sigma):
    X = reference.towns(1)
    metric = family(X, sigma)
    paths = metric.geodesics(X[:100], X[100:200])
    found = [reference.length_under(metric.matrix, curve, 4) for curve in paths.points]
    assert_allclose(paths.length, found, rtol=2e-3)
    assert (
        np.quantile(np.abs(metric.distance(X[100:200], X[:100]) / paths.length - 1), 0.99) < 0.005
    )


@pytest.mark.parametrize(("sigma", "rho"), [(0.0474, 10.3), (0.3, 1e3), (100, 1e-3), (1e4, 1e-3)])
def test_no_geodesic_is_longer_than_its_straight_line_at_extreme_settings(sigma, rho):
    metric = LocalMetric(ARC, sigma, rho)
    paths = metric.geodesics(ARC[:100], ARC[100:200])
    assert (paths.length <= (1 + 1e-12) * metric.straight_length(ARC[:100], ARC[100:200])).all()
    assert paths.converged.all()
    assert paths.length[0] == pytest.approx(
        reference.length(ARC, paths.points[0], sigma, rho), 1e-3
    )


def test_many_starts_to_one_end_share_one_search(monkeypatch):
    sources, routes = [], EikonalInitialiser.routes
    monkeypatch.setattr(
        EikonalInitialiser,
        "routes",
        lambda self, start, *rest: sources.append(start) or routes(self, start, *rest),
    )
    metric = LocalMetric(ARC, 0.1, 1e-3)
    inward = metric.geodesics(ARC[1:60], ARC[0])
    assert len(sources) == 1
    assert_array_equal(inward.points[:, 0], ARC[1:60])
    assert_allclose(inward.at(0.3), metric.geodesics(ARC[0], ARC[1:60]).at(0.7), atol=0.01)


@pytest.mark.parametrize("sigma", [0.05, 0.4])
def test_an_end_very_near_the_start_is_reached_in_a_straight_line(sigma):
    rng = np.random.default_rng(0)
    ends = ARC[0] + sigma * 10 ** rng.uniform(-5, -1.3, (200, 1)) * rng.normal(size=(200, 2))
    paths = LocalMetric(ARC, sigma, 1e-3).geodesics(ARC[0], ends)
    middles = reference.tensor(ARC, (ARC[0] + ends) / 2, sigma, 1e-3)
    assert_allclose(paths.length, np.sqrt((middles * (ends - ARC[0]) ** 2).sum(axis=1)), rtol=5e-3)
    assert paths.converged.all()


@pytest.mark.parametrize("sigma", [0.05, 0.1])
def test_both_directions_take_the_same_side_of_a_noise_free_circle(sigma):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 400)
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    metric = LocalMetric(X, sigma, 1e-3)
    assert_allclose(metric.distance(X[:60], X[-60:]), metric.distance(X[-60:], X[:60]), rtol=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_paths_in_three_dimensions_jump_a_spirals_arms_where_the_planes_do(seed):
    X = reference.shapes(seed)["spiral"]
    lifted = np.column_stack([X, np.zeros(len(X))])
    flat = LocalMetric(X, 0.07, 1e-3).distance(X[0], X[1:200])
    excess = LocalMetric(lifted, 0.07, 1e-3).distance(lifted[0], lifted[1:200]) / flat - 1
    assert np.quantile(np.abs(excess), 0.99) < 0.005


@pytest.mark.parametrize("dimension", [2, 3, 5])
def test_length_and_initial_velocity_match_a_general_optimiser(dimension):
    X = bent_sheet(80, dimension)
    start, end = np.zeros((2, dimension))
    start[:2], end[:2] = (-0.7, 0.7), (0.7, 0.7)
    metric = LocalMetric(X, 0.3, 1e-2)
    curve = reference.minimised_curve(X, start, end, 0.3, 1e-2)
    assert metric.distance(start, end)[0] == pytest.approx(
        reference.length(X, curve, 0.3, 1e-2), rel=3e-3
    )
    # The paper's misprinted equation keeps the speed constant too, but misses these nodes.
    shot = metric.exp(start, np.linspace(0, 1, 17)[:, None] * metric.log(start, end))
    assert_allclose(shot, curve, atol=0.015)


@settings(max_examples=20)
@given(
    st.sampled_from(["arc", "spiral", "ring", "clusters"]), st.floats(0.05, 0.4), st.integers(0, 99)
)
def test_distance_is_a_distance_and_the_length_of_the_curve(name, sigma, seed):
    X = reference.shapes(seed)[name]
    metric, corners = LocalMetric(X, sigma, 1e-3), np.vstack([X[:2], 1.3 * X[2]])
    following = np.roll(corners, 1, axis=0)
    paths = metric.geodesics(corners, following)
    assert_array_equal(paths.points[:, 0], corners)
    assert_array_equal(paths.points[:, -1], following)
    assert_allclose(paths.length, metric.distance(following, corners), rtol=5e-3)
    assert 2 * paths.length.max() <= 1.005 * paths.length.sum()
    assert (paths.length <= 1.001 * metric.straight_length(corners, following)).all()
    measured = reference.length(X, paths.points[0], sigma, 1e-3)
    assert paths.length[0] == pytest.approx(measured, rel=2e-3)


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e5, 3e9)])
def test_unit_and_offset_change_nothing(unit, offset):
    moved = ARC * unit + offset
    plain = LocalMetric(ARC, 0.1, 1e-3).geodesics(ARC[0], ARC[1:20])
    other = LocalMetric(moved, 0.1 * unit, 1e-3 * unit**2).geodesics(moved[0], moved[1:20])
    assert_allclose(other.length, plain.length, rtol=1e-7)
    assert_allclose((other.points - offset) / unit, plain.points, atol=1e-6)


@pytest.mark.parametrize(("dimension", "sigma"), [(2, 0.05), (2, 0.15), (4, 0.2)])
def test_exp_undoes_log(dimension, sigma):
    X = bent_sheet(300, dimension)
    metric = LocalMetric(X, sigma, 1e-3)
    velocities = metric.log(X[0], X[:20])
    assert np.quantile(np.linalg.norm(metric.exp(X[0], velocities) - X[:20], axis=1), 0.9) < 1e-6
    speeds = np.sqrt((velocities**2 * metric.tensor(X[0])).sum(axis=1))
    assert_allclose(speeds, metric.distance(X[0], X[:20]), rtol=3e-3)


def test_straight_length_matches_quadrature():
    ends = np.array([[1.0, 0.0], [8.0, -3.0], [-1.0, 0.1]])
    lines = [np.linspace([-1.0, 0.1], end, 200) for end in ends]
    expected = [reference.length(ARC, line, 0.05, 1e-3) for line in lines]
    assert_allclose(LocalMetric(ARC, 0.05, 1e-3).straight_length([-1, 0.1], ends), expected, 1e-3)


def test_a_far_outlier_changes_no_path_and_can_be_reached():
    X = np.vstack([ARC, [3e4, -4e4]])
    metric = LocalMetric(X, 0.08, 1e-3)
    alone = LocalMetric(ARC, 0.08, 1e-3).distance(ARC[0], ARC[1:30])
    assert_allclose(metric.distance(ARC[0], ARC[1:30]), alone, rtol=1e-3)
    assert metric.distance(ARC[0], X[-1])[0] == pytest.approx(5e4 / np.sqrt(1e-3), rel=1e-3)


def test_many_pairs_keep_their_order():
    metric, starts, ends = LocalMetric(ARC, 0.15, 1e-3), ARC[np.arange(600) % 2], np.r_[ARC, ARC]
    paths = metric.geodesics(starts, ends)
    assert paths.length[0] == 0
    for n in (1, 250, 599):
        assert paths.length[n] == pytest.approx(metric.distance(starts[n], ends[n])[0], rel=1e-3)
        assert paths.length[n] == pytest.approx(
            reference.length(ARC, paths.points[n], 0.15, 1e-3), 2e-3
        )
    assert metric.distance(ARC[0], np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize("family", [LocalMetric, DensityMetric])
@pytest.mark.parametrize("dimension", [1, 2, 4, 12])
def test_distance_field_matches_the_curves(family, dimension):
    X = bent_sheet(400, max(dimension, 2))[:, :dimension]
    metric, rows = family(X), slice(1, None, 4)
    errors = metric.distance_field(X[0], X)[rows] / metric.distance(X[0], X[rows]) - 1
    assert np.quantile(np.abs(errors), 0.99) < 0.02


def test_pairwise_distances_hold_every_pair():
    metric = DensityMetric(ARC)
    square = metric.pairwise_distances(ARC[:12])
    rows, columns = np.indices(square.shape).reshape(2, -1)
    assert_allclose(square.ravel(), metric.distance(ARC[rows], ARC[columns]), rtol=2e-3)
    assert_allclose(metric.pairwise_distances(ARC[:12], ARC[:5]), square[:, :5], rtol=2e-3)
    assert_allclose(metric.pairwise_distances(ARC[:12], approximate=True), square, rtol=0.02)
    with pytest.raises(ValueError, match="at most 25,000,000 distances"):
        metric.pairwise_distances(np.zeros((5001, 2)))


def test_normal_coordinates_move_with_their_origin_as_the_jacobian_says():
    X = bent_sheet(100, 3)
    metric, detail = LocalMetric(X, 0.3, 1e-2), FINE._replace(fineness=12.0)
    jacobian = metric.normal_coordinates(X[0], detail).at(X[1:9]).jacobian
    for k, nudge in enumerate(3e-3 * np.eye(3)):
        after, before = (
            metric.normal_coordinates(X[0] + side * nudge, detail).at(X[1:9]).coordinates
            for side in (1, -1)
        )
        assert_allclose(jacobian[:, :, k], (after - before) / 6e-3, atol=0.02 * abs(jacobian).max())


def test_log_warns_of_exactly_the_points_that_exp_misses():
    X = np.linspace([0, 0], [1, 2], 300)
    metric, ends = LocalMetric(X, 0.015, 1e-6), X[[10, 299]]
    with pytest.warns(RuntimeWarning, match="1 of 2 points, the first in row 1"):
        velocities = metric.log(X[0], ends)
    misses = np.linalg.norm(metric.exp(X[0], velocities) - ends, axis=1)
    assert misses[0] < 1e-6
    assert misses[1] > 1e-3


@pytest.mark.parametrize(
    "call",
    [
        lambda: LocalMetric(np.vstack([ARC, [1e20, 0]])).distance(ARC[0], ARC[1]),
        lambda: LocalMetric(ARC).distance([1e20, 0], ARC[0]),
        lambda: LocalMetric(ARC).distance(ARC[0], [1e100, 0]),
        lambda: LocalMetric(ARC).distance_field([1e20, 0], ARC),
    ],
)
def test_a_fill_value_out_of_reach_is_refused(call):
    with pytest.raises(ValueError, match="marks a missing value"):
        call()


@pytest.mark.parametrize(("source", "end"), [(0.0, 1e30), (1e17, 1e18)])
def test_a_grid_reaches_any_distance(source, end):
    nodes, index = graded_axis(np.sort(ARC[:, 0]), 0.2, source, 0.1, -end, end, ROUGH.resolution)
    assert nodes[index] == source
    assert nodes[0] < -end < end < nodes[-1]
    assert (np.diff(nodes) > 0).all()


def test_clusters_in_many_dimensions_are_crossed_at_the_best_places():
    rng = np.random.default_rng(5)
    X = rng.normal(3 * rng.normal(size=(8, 7))[np.arange(1200) % 8])
    metric, starts, ends = DensityMetric(X), X[:12], X[rng.integers(1200, size=12)]
    # Any route through a third row is an upper bound that owes nothing to the direct search.
    stops = X[np.argsort(metric.log_density(X))[:40]]
    there, onward = (
        metric.pairwise_distances(side, stops, approximate=True) for side in (starts[:3], ends[:3])
    )
    lengths = metric.distance(starts, ends)
    assert (lengths[:3] < 1.005 * (there + onward).min(axis=1)).all()
    asymmetry = np.abs(metric.distance(ends, starts) / lengths - 1)
    assert np.quantile(asymmetry, 0.9) < 0.005
    assert asymmetry.max() < 0.02
