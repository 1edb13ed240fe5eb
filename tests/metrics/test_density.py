import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group, spearmanr

from manifold_core import DensityMetric, LocalMetric, learn_metric, load_example
from tests.metrics import reference

ARC = reference.arc(300, 0)


@settings(max_examples=15)
@given(st.floats(0.05, 2), st.floats(1e-5, 10), st.integers(0, 1000))
def test_the_tensor_is_the_formula(sigma, rho, seed):
    X, points = np.random.default_rng(seed).normal(size=(2, 40, 2))

    def heights(at):
        return np.exp(-cdist(at, X, "sqeuclidean") / (2 * sigma**2)).sum(axis=1)

    q = (heights(points) / np.exp(np.median(np.log(heights(X))))) ** 2
    expected = 1 / (X.var(axis=0).sum() * (rho + 2 * q / (1 + q)) ** 2)
    metric = DensityMetric(X, sigma, rho)
    assert_allclose(metric.matrix(points), expected[:, None, None] * np.eye(2), rtol=1e-6)
    assert_allclose(metric.matrix(points, approximate=True)[:, 0, 0], expected, rtol=0.01)


@pytest.mark.parametrize(("dimension", "noise"), [(2, 0.08), (3, 0.1), (12, 0.05)])
def test_distances_ignore_the_axes_and_the_unit(dimension, noise):
    X = reference.noisy_spiral(500, dimension, noise, 0)[0]
    moved = 1e3 * X @ ortho_group.rvs(dimension, random_state=1) + 5e4
    plain, other = (DensityMetric(Y).distance(Y[:20], Y[-20:]) for Y in (X, moved))
    assert_allclose(other, plain, rtol=3e-3)


def test_distances_ignore_the_number_of_rows_and_a_constant_column():
    ends = [-0.9, 0.4], [0.9, 0.4]
    few, many = (DensityMetric(reference.arc(n, 1), 0.1).distance(*ends) for n in (3000, 100_000))
    assert few == pytest.approx(many, rel=0.03)
    padded = np.pad(ARC, [(0, 0), (1, 0)], constant_values=7)
    expected = DensityMetric(ARC).distance(ARC[0], ARC[1:20])
    assert_allclose(DensityMetric(padded).distance(padded[0], padded[1:20]), expected, rtol=2e-3)


def test_paths_in_many_dimensions_are_geodesics_of_the_whole_tensor(monkeypatch):
    X = reference.noisy_spiral(400, 30, 0.04, 0)[0]
    metric = DensityMetric(X)
    paths = metric.geodesics(X[:4], X[20:24])
    found = [reference.length_under(metric.matrix, curve, 4) for curve in paths.points]
    assert_allclose(paths.length, found, rtol=1e-3)
    normal = metric.normal_coordinates(X[0])
    logs, exact = normal.at(X[20:24]), metric.log(X[0], X[20:24]) @ normal.root
    assert_allclose(logs.coordinates, exact, atol=0.01 * np.linalg.norm(exact, axis=1).max())
    assert_allclose(metric.exp(X[:4], metric.log(X[:4], X[20:24])), X[20:24], atol=1e-6)
    # On all 30 axes, with no use of the symmetry.
    monkeypatch.delattr(DensityMetric, "_reduce")
    whole = metric.normal_coordinates(X[0]).at(X[20:24])
    assert_allclose(logs.coordinates, whole.coordinates, atol=1e-6)
    assert np.linalg.norm(logs.jacobian - whole.jacobian) < 0.02 * np.linalg.norm(whole.jacobian)
    assert_allclose(pickle.loads(pickle.dumps(metric)).distance(X[:4], X[20:24]), paths.length)


@pytest.mark.parametrize("family", [LocalMetric, DensityMetric])
def test_curvature_matches_differences_of_the_tensor(family):
    metric, step = family(ARC, 0.2), 1e-3

    def roots(points):
        return np.sqrt(np.einsum("ndd->dn", metric.matrix(points)))

    def derivative(function, axis):
        nudge = step * np.eye(2)[axis]
        return lambda points: (function(points + nudge) - function(points - nudge)) / (2 * step)

    def term(axis):
        slope = derivative(lambda points: roots(points)[1 - axis], axis)
        return derivative(lambda points: slope(points) / roots(points)[axis], axis)(ARC[:30])

    expected = -(term(0) + term(1)) / roots(ARC[:30]).prod(axis=0)
    assert_allclose(metric.curvature(ARC[:30]), expected, atol=2e-3 * np.abs(expected).max())


@pytest.mark.parametrize(("dimension", "noise", "goal"), [(3, 0.1, 0.98), (10, 0.11, 0.92)])
def test_a_learned_metric_orders_a_noisy_spiral(dimension, noise, goal):
    X, along = reference.noisy_spiral(1200, dimension, noise, 3)
    assert spearmanr(learn_metric(X).distance_field(X[0], X), along)[0] > goal


def test_a_learned_metric_unrolls_swiss_rolls():
    correlations = []
    for seed in range(5):
        table = load_example("swiss_roll", seed=seed)
        X, truth = table.features.to_numpy(), table.metadata[["arc length", "height"]].to_numpy()
        first = truth[:, 0].argmin()
        distances = learn_metric(X).distance_field(X[first], X)
        correlations.append(spearmanr(distances, np.linalg.norm(truth - truth[first], axis=1))[0])
    assert np.median(correlations) > 0.97


@pytest.mark.parametrize(
    "X",
    [
        np.eye(2),
        np.eye(5),
        np.linspace([0, 0, 0], [1, 2, 3], 50),
        np.repeat(ARC[:3], 900, axis=0),
        np.vstack([np.zeros((5000, 2)), [[1, 1]]]),
        np.vstack([ARC, [1e6, 1e6]]),
        ARC[:, :1],
        np.round(ARC * 3),
        np.random.default_rng(0).normal(size=(20, 50)),
    ],
)
def test_awkward_data_gets_a_working_metric(X):
    paths = learn_metric(X).geodesics(X[0], X[-1])
    assert 0 < paths.length[0] < np.inf
    assert paths.converged[0]
