import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from manifold_core import LAND, LocalMetric
from manifold_core.geometry.normal import NormalCoordinates
from manifold_core.land.efforts import effort_for
from manifold_core.land.fitting import Fitter, Solution
from manifold_core.land.importance import Proposal
from tests.geometry import reference

ARC = reference.arc(300, 0)


def lattice(centre, width, count):
    """Nodes and weights that reach far into the tails."""
    t = np.linspace(-3, 3, count)
    nodes, weights = width * np.sinh(t), width * np.cosh(t) * (t[1] - t[0])
    points = np.stack(np.meshgrid(*[nodes] * len(centre)), axis=-1).reshape(-1, len(centre))
    return centre + points, np.prod(np.meshgrid(*[weights] * len(centre)), axis=0).ravel()


@pytest.fixture(scope="module")
def land():
    return LAND(sigma=0.1, rho=1e-3).fit(ARC)


@pytest.mark.parametrize(
    "settings",
    [
        {"sigma": 0.04},
        {"sigma": 0.15, "n_components": 2},
        {"sigma": 1.5},
        {"sigma": 0.1, "estimator": "riemannian"},
        {"sigma": 0.1, "estimator": "least_squares"},
    ],
)
def test_density_integrates_to_one(settings):
    points, weights = lattice(ARC.mean(axis=0), 1.0, 600)
    model = LAND(rho=1e-3, **settings).fit(ARC)
    assert np.exp(model.score_samples(points)) @ weights == pytest.approx(1, abs=0.005)


def test_density_integrates_to_one_in_three_dimensions():
    X = np.c_[ARC[:80], np.random.default_rng(0).normal(0, 0.25, 80)]
    model = LAND(sigma=0.35, rho=0.05).fit(X)
    points, weights = lattice(X.mean(axis=0), 0.5, 25)
    error = model.normaliser_errors_[0] / model.normalisers_[0]
    assert error < 0.015
    assert np.exp(model.score_samples(points)) @ weights == pytest.approx(1, abs=3 * error)
    drawn = model.sample(150)[0]
    centre = (np.exp(model.score_samples(points)) * weights) @ points
    assert (np.abs(drawn.mean(axis=0) - centre) < 4 * drawn.std(axis=0) / np.sqrt(150)).all()


def test_a_sampled_normaliser_is_not_flattered_by_the_draws_that_fitted_it():
    """The 55 entries of Σ can make the sum over a few draws far too small."""
    X = np.random.default_rng(0).normal(size=(200, 10))
    effort = replace(effort_for(10, 1, sampled=True, trial=True), final_draws=300)
    fitter = Fitter(X, 1, "maximum_likelihood", effort, 0)
    (density,) = fitter.finish(LocalMetric(X, 1.0, 1e9), Solution(X.mean(axis=0)[None])).densities
    exact = np.sqrt(np.linalg.det(2 * np.pi * 1e9 * np.linalg.inv(density.precision)))
    assert abs(density.normaliser - exact) < 3 * density.normaliser_error


def test_one_clusters_draws_also_find_mass_that_has_spread_to_another():
    rng = np.random.default_rng(0)
    own, other = rng.normal(size=(2, 200, 8)) + np.array([0, 40])[:, None, None] * np.eye(8)[0]
    proposal = Proposal(own, np.ones(len(own)), np.r_[own, other], rng)
    draws = proposal.draw_evenly(8000, rng)
    for cluster in (own, other):
        heights = multivariate_normal(cluster.mean(axis=0)).pdf(draws.points)
        assert heights @ draws.weights == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("name", "sigma"), [("arc", 0.1), ("arc", 0.2), ("ring", 0.06), ("spiral", 0.06)]
)
def test_log_density_is_what_exact_geodesics_give(name, sigma):
    X = reference.shapes(4)[name]
    model = LAND(sigma=sigma, rho=1e-3).fit(X[40:])
    mean, metric = model.means_[0], model.metric_
    u = metric.log(mean, X[:40]) * np.sqrt(metric.tensor(mean))
    exact = -np.sum(u @ np.linalg.inv(model.covariances_[0]) * u, 1) / 2 - np.log(
        model.normalisers_
    )
    assert np.median(np.abs(model.score_samples(X[:40]) - exact)) < 0.03


def test_there_is_no_crease_along_the_axes_through_the_mean(land):
    angles = np.linspace(0, 2 * np.pi, 720)
    circle = land.means_[0] + 0.06 * np.column_stack([np.cos(angles), np.sin(angles)])
    distance = np.linalg.norm(land.normal_coordinates(circle), axis=1)
    assert np.abs(np.diff(distance, 2)).max() < 5e-4 * distance.mean()


@pytest.mark.parametrize(
    "covariance", [[[1, 0.3], [0.3, 0.5]], [[1, 0.998], [0.998, 1]], [[1e4, 0], [0, 1]]]
)
def test_a_large_rho_gives_the_gaussian(covariance):
    X = np.random.default_rng(0).multivariate_normal([3, -2], covariance, 400)
    gaussian = multivariate_normal(X.mean(axis=0), np.cov(X.T, bias=True))
    model = LAND(sigma=X.std(), rho=1e9 * X.var()).fit(X)
    assert model.score(X) == pytest.approx(gaussian.logpdf(X).mean(), abs=0.01)


def test_it_beats_a_gaussian_on_the_arc(land):
    fresh = reference.arc(3000, 1)
    gaussian = multivariate_normal(ARC.mean(axis=0), np.cov(ARC.T))
    assert land.score(fresh) > gaussian.logpdf(fresh).mean() + 0.5


def test_importance_sampling_converges_on_the_grid_value(land):
    estimates = land.importance_sampling(20_000).set_index("n_samples")
    for count in (200, 2000, 20_000):
        normaliser, error, effective = estimates.loc[count]
        assert abs(normaliser - land.normalisers_[0]) < 4 * error
        assert 0.3 * count < effective < count
    assert error < 0.01 * normaliser
    sampled = LAND(sigma=0.1, rho=1e-3, normaliser="importance").fit(ARC)
    assert sampled.score(ARC) == pytest.approx(land.score(ARC), abs=0.03)


def test_samples_follow_the_density():
    model = LAND(2, 0.15, 1e-3).fit(ARC)
    points, weights = lattice(ARC.mean(axis=0), 1.0, 400)
    log_density = model.score_samples(points)
    mass = np.exp(log_density) * weights
    drawn, labels = model.sample(20_000)
    assert_allclose(drawn.mean(axis=0), mass @ points, atol=0.02)
    assert model.score(drawn) == pytest.approx(mass @ log_density, abs=0.03)
    assert_allclose(np.bincount(labels) / 20_000, model.weights_, atol=0.015)


def test_the_bound_is_a_bound_and_stands_in_where_log_fails(land, monkeypatch):
    exact, bound = land.score_samples(ARC), land.densities_[0].lower_bound(ARC)
    assert (bound <= exact + 1e-3).all()
    assert not land.bounded(ARC).any()
    at = NormalCoordinates.at

    def failing(self, points):
        return at(self, points)._replace(converged=points[:, 0] < 0.9)

    monkeypatch.setattr(NormalCoordinates, "at", failing)
    failed = ARC[:, 0] >= 0.9
    assert_allclose(land.score_samples(ARC), np.where(failed, bound, exact))
    assert (land.bounded(ARC) == failed).all()
    assert LAND(sigma=0.1, rho=1e-3).fit(ARC).n_bounded_ == failed.sum()


def test_points_beyond_the_grid_get_their_own_geodesic(land):
    far = np.array([[3e3, -4e3]])
    assert np.linalg.norm(land.normal_coordinates(far)) == pytest.approx(5e3 / 1e-3**0.5, rel=1e-3)


def test_a_pickle_is_small_and_scores_alike(land):
    stored = pickle.dumps(land)
    assert len(stored) < 50_000
    assert_allclose(pickle.loads(stored).score_samples(ARC), land.score_samples(ARC))
