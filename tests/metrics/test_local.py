import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from manifold_core import DensityMetric, LocalMetric, default_scales
from tests.metrics import reference


@settings(max_examples=25)
@given(st.integers(1, 10), st.floats(0.05, 5), st.floats(1e-6, 10), st.integers(0, 1000))
def test_tensor_is_the_formula(dimension, sigma, rho, seed):
    X, points = np.random.default_rng(seed).normal(size=(2, 40, dimension))
    expected = reference.tensor(X, points, sigma, rho)
    assert_allclose(LocalMetric(X, sigma, rho).tensor(points), expected, rtol=1e-7)


@pytest.mark.parametrize("sigma", [0.03, 0.15, 3.0])
@pytest.mark.parametrize("outlier", [[0.0, 0.0], [1e6, -1e6]])
def test_spline_matches_the_sum_even_beside_a_far_outlier(sigma, outlier):
    X = np.vstack([reference.arc(300, 0), outlier])
    xs = np.r_[np.linspace(-1.5, 1.5, 40), outlier[0] + sigma]
    ys = np.r_[np.linspace(-0.5, 1.5, 30), outlier[1] + sigma]
    points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    grid = LocalMetric(X, sigma, 1e-3).tensor_grid(xs, ys)
    assert_allclose(grid.reshape(-1, 2), reference.tensor(X, points, sigma, 1e-3), rtol=5e-3)


@pytest.mark.parametrize("family", [LocalMetric, DensityMetric])
@pytest.mark.parametrize(("dimension", "far"), [(2, 0), (2, 1e5), (3, 0), (6, 0)])
def test_derivatives_match_finite_differences(family, dimension, far):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, dimension))
    X[:20] += far
    field = family(X, 1.0, 0.1)._field.unrounded()
    points, velocities = rng.normal(size=(2, 5, dimension))
    points[:2] += far
    jet = field.jet(points, velocities, 2)
    for k, nudge in enumerate(1e-4 * np.eye(dimension)):
        after, before = (field.jet(points + side * nudge, velocities, 1) for side in (1, -1))
        change = (after.tensor - before.tensor) * velocities / 2e-4
        assert_allclose(jet.jacobian[:, :, k], change, atol=1e-5 * np.abs(jet.jacobian).max())
        bend = np.einsum("nd,ndk->nk", velocities, after.jacobian - before.jacobian) / 2e-4
        assert_allclose(jet.hessian[:, k], bend, atol=1e-4 * np.abs(jet.hessian).max())


@settings(max_examples=25)
@given(
    st.integers(3, 13), st.integers(2, 400), st.sampled_from([0, 8, 100, 1e5]), st.integers(0, 99)
)
def test_sums_in_blocks_and_single_precision_are_the_whole_sum(dimension, count, apart, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, dimension)) + apart * rng.integers(3, size=(count, 1))
    points = X[rng.integers(count, size=30)] + rng.normal(size=(30, dimension)) / 2
    metric, velocities = LocalMetric(X, 1.0, 1e-3), rng.normal(size=points.shape)
    found = np.einsum("ndd->nd", metric.matrix(points, approximate=True))
    assert_allclose(found, reference.tensor(X, points, 1.0, 1e-3), rtol=1e-3)
    fields, located = (metric._field, metric._field.unrounded()), metric._locate(points)
    for rounded, exact in zip(
        *(field.jet(located, velocities, 2) for field in fields), strict=True
    ):
        assert_allclose(rounded, exact, atol=1e-3 * np.abs(exact).max())


@pytest.mark.parametrize("name", ["arc", "spiral", "ring", "clusters"])
def test_the_default_sigma_ignores_a_turn_and_a_constant_column(name):
    X, turn = reference.shapes(0)[name], np.radians(5)
    plain = default_scales(X)
    turned = X @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    for other in (default_scales(turned), default_scales(np.pad(X, [(0, 0), (0, 1)]))):
        assert (other.sigma, other.rho) == pytest.approx((plain.sigma, plain.rho), rel=1e-3)


def test_a_data_frames_columns_must_come_in_the_order_that_was_learned():
    frame = pd.DataFrame(reference.arc(50, 0), columns=["x", "y"])
    metric = LocalMetric(frame)
    assert_allclose(metric.tensor(frame), metric.tensor(frame.to_numpy()))
    for swapped in (frame[["y", "x"]], frame[["y", "x"]].iloc[0]):
        with pytest.raises(ValueError, match=r"in that order: \['x', 'y'\]"):
            metric.distance(swapped, [0, 0])


def test_defaults_follow_the_unit_and_ignore_a_far_outlier():
    X = reference.arc(300, 0)
    plain, scaled = default_scales(X), default_scales(1000 * X + 1e7)
    assert (scaled.sigma, scaled.rho) == pytest.approx((1e3 * plain.sigma, 1e6 * plain.rho))
    assert default_scales(np.vstack([X, [1e6, 1e6]])).sigma == pytest.approx(plain.sigma, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_by_default_a_spirals_arms_stay_apart(seed):
    random = np.random.default_rng(seed)
    angles = np.pi * np.sqrt(random.uniform(1, 16, 500))
    X = angles[:, None] * np.c_[np.cos(angles), np.sin(angles)] + random.normal(0, 0.2, (500, 2))
    metric, inner = LocalMetric(X), X[angles < 2 * np.pi]
    between = inner * (1 + np.pi / np.linalg.norm(inner, axis=1, keepdims=True))
    assert np.median(metric.tensor(between)) > 30 * np.median(metric.tensor(inner))


def test_by_default_nearly_all_geodesics_converge_across_a_column_of_ratings():
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=600), random.integers(1, 6, 600)]
    metric = LocalMetric(X)
    assert metric.geodesics(X[:200], X[200:400]).converged.mean() > 0.95


def test_metric_keeps_its_own_copy_and_pickles():
    X = reference.arc(50, 0)
    metric, expected = LocalMetric(X, 0.2, 1e-3), reference.tensor(X, np.zeros((1, 2)), 0.2, 1e-3)
    X += 5
    assert_allclose(pickle.loads(pickle.dumps(metric)).tensor([0, 0]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LocalMetric(np.eye(51), 1, 1), "at most 50 features"),
        (lambda: LocalMetric([[0, 1], [np.nan, 2]], 1, 1), "row 1 holds NaN"),
        (lambda: LocalMetric(np.eye(2), 0, 1), "sigma must be a positive number; got 0"),
        (lambda: LocalMetric(np.eye(2), 1, np.inf), "rho must be a positive number"),
        (lambda: LocalMetric(np.ones((5, 2))), "All points are identical"),
        (lambda: LocalMetric(np.eye(2)).tensor([1, 2, 3]), r"shape \(n, 2\)"),
        (lambda: LocalMetric(np.eye(2)).distance(np.eye(2), np.ones((3, 2))), "equally many"),
        (lambda: LocalMetric(csr_array(np.eye(2))), "X must be a dense array"),
        (lambda: LocalMetric(np.eye(2)).distance_field(np.eye(2), [0, 0]), "single point; got 2"),
        (lambda: LocalMetric(np.eye(2) * 1j), "X must be a dense array of real numbers"),
        (lambda: LocalMetric(np.ma.masked_equal(np.eye(2), 1)), "complex or masked"),
        (lambda: LocalMetric([[0, 1], [pd.NA, 2]]), "with none missing"),
        (lambda: LocalMetric(np.eye(3)).tensor_grid([0], [0]), "needs 2-D data"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_default_sigma_spans_the_gap_between_neighbours_in_noisy_dimensions():
    X = reference.noisy_spiral(600, 10, 0.1, 0)[0]
    spacing = np.median(KDTree(X).query(X, [2])[0])
    assert 0.7 * spacing < default_scales(X).sigma < 1.5 * spacing
