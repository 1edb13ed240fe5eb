import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from manifold_core import LocalMetric, default_scales
from manifold_core.geometry.field import evaluate
from tests.geometry import reference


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


@pytest.mark.parametrize("dimension", [2, 4])
def test_derivatives_match_finite_differences(dimension):
    rng = np.random.default_rng(0)
    field = LocalMetric(rng.normal(size=(50, dimension)), 1.0, 0.1).field
    position, step = rng.normal(size=(2, 1, dimension))

    def jet(at):
        outputs = np.empty((1, dimension)), *np.empty((2, 1, dimension, dimension))
        evaluate(field, at, step, np.int64(2), *outputs)
        return [output[0] for output in outputs]

    variance, slope, curvature = jet(position)
    for k, nudge in enumerate(1e-6 * np.eye(dimension)):
        after, before = jet(position + nudge), jet(position - nudge)
        assert_allclose(slope[:, k], (after[0] - before[0]) / 2e-6, rtol=1e-5, atol=1e-7)
        bend = (step[0] / variance) ** 2 @ (after[1] - before[1]) / 2e-6
        assert_allclose(curvature[k], bend, rtol=1e-5, atol=1e-7)


def test_defaults_follow_the_unit_and_ignore_a_far_outlier():
    X = reference.arc(300, 0)
    plain, scaled = default_scales(X), default_scales(1000 * X + 1e7)
    assert (scaled.sigma, scaled.rho) == pytest.approx((1e3 * plain.sigma, 1e6 * plain.rho))
    assert default_scales(np.vstack([X, [1e6, 1e6]])).sigma == pytest.approx(plain.sigma, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_by_default_a_spirals_arms_stay_apart_and_round_clusters_keep_a_broad_sigma(seed):
    random = np.random.default_rng(seed)
    angles = np.pi * np.sqrt(random.uniform(1, 16, 500))
    X = angles[:, None] * np.c_[np.cos(angles), np.sin(angles)] + random.normal(0, 0.2, (500, 2))
    metric, inner = LocalMetric(X), X[angles < 2 * np.pi]
    between = inner * (1 + np.pi / np.linalg.norm(inner, axis=1, keepdims=True))
    assert np.median(metric.tensor(between)) > 30 * np.median(metric.tensor(inner))
    blobs = random.normal(size=(500, 2)) + 20 * np.eye(2)[random.integers(2, size=500)]
    assert default_scales(blobs).sigma == pytest.approx(0.2 * blobs.std(axis=0).mean(), rel=0.01)


def test_by_default_nearly_all_geodesics_converge_across_a_column_of_ratings():
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=600), random.integers(1, 6, 600)]
    metric = LocalMetric(X)
    assert metric.sigma == pytest.approx(0.2 * np.sqrt(X.var(axis=0).mean()), rel=0.01)
    assert metric.geodesics(X[:200], X[200:400]).converged.mean() > 0.95


def test_metric_keeps_its_own_copy_and_pickles():
    X = reference.arc(50, 0)
    metric, expected = LocalMetric(X, 0.2, 1e-3), reference.tensor(X, np.zeros((1, 2)), 0.2, 1e-3)
    X += 5
    assert_allclose(pickle.loads(pickle.dumps(metric)).tensor([0, 0]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LocalMetric(np.eye(11), 1, 1), "at most 10 features"),
        (lambda: LocalMetric([[0, 1], [np.nan, 2]], 1, 1), "row 1 holds NaN"),
        (lambda: LocalMetric(np.eye(2), 0, 1), "sigma must be a positive number; got 0"),
        (lambda: LocalMetric(np.eye(2), 1, np.inf), "rho must be a positive number"),
        (lambda: LocalMetric(np.ones((5, 2))), "All points are identical"),
        (lambda: LocalMetric(np.eye(2)).tensor([1, 2, 3]), r"shape \(n, 2\)"),
        (lambda: LocalMetric(np.eye(2)).distance(np.eye(2), np.ones((3, 2))), "equally many"),
        (lambda: LocalMetric(np.eye(2), 1e3, 1).distance([0, 0], [1, 1]), "2e.03 times the data"),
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
