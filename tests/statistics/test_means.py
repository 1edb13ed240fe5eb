import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import spearmanr

from manifold_core import CustomMetric, DensityMetric, LocalMetric, PrincipalGeodesics, frechet_mean
from tests.metrics import reference

HALF_PLANE = CustomMetric(reference.half_plane, [(-4, 4), (0.1, 6)])


def test_the_mean_on_the_half_plane_minimises_the_closed_form():
    rng = np.random.default_rng(0)
    X, weights = rng.uniform([-2, 0.3], [2, 3], (30, 2)), rng.random(30)
    best = minimize(lambda mean: weights @ reference.half_plane_distance(mean, X) ** 2, [0, 1]).x
    assert_allclose(frechet_mean(HALF_PLANE, X, weights), best, atol=5e-3)
    assert_allclose(frechet_mean(HALF_PLANE, X[:1]), X[0])


@pytest.mark.parametrize("family", [LocalMetric, DensityMetric])
def test_an_arcs_mean_lies_on_it_and_its_first_component_runs_along_it(family):
    X = reference.arc(200, 0)
    metric = family(X)
    model = PrincipalGeodesics(metric, n_components=1).fit(X)
    assert np.linalg.norm(model.mean_) == pytest.approx(1, abs=0.15)
    variance = (metric.distance(model.mean_, X) ** 2).mean()
    assert variance <= 1.001 * (metric.pairwise_distances(X[:40], X) ** 2).mean(axis=1).min()
    angles = np.arctan2(X[:, 0], X[:, 1])
    assert abs(spearmanr(model.transform(X)[:, 0], angles)[0]) > 0.9


def test_points_on_one_geodesic_have_one_component():
    steps = np.linspace(-1, 1, 21)
    X = np.column_stack([np.tanh(steps), 1 / np.cosh(steps)])
    model = PrincipalGeodesics(HALF_PLANE).fit(X)
    assert_allclose(model.mean_, [0, 1], atol=2e-3)
    assert_allclose(model.explained_variance_, [steps.var(), 0], atol=1e-3)
    assert_allclose(model.transform(X)[:, 0], steps, atol=5e-3)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=5e-3)


def test_under_a_constant_metric_they_are_principal_components():
    X = np.random.default_rng(0).normal(size=(60, 3)) * [3, 1, 0.2]
    model = PrincipalGeodesics(CustomMetric(np.ones_like, [(-12, 12)] * 3)).fit(X)
    assert_allclose(model.mean_, X.mean(axis=0), atol=1e-3)
    assert_allclose(model.explained_variance_, np.linalg.eigvalsh(np.cov(X.T, ddof=0))[:0:-1], 1e-3)
