import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal, multivariate_t
from sklearn.exceptions import ConvergenceWarning

from manifold_core import LAND
from manifold_core.land import component
from manifold_core.land.importance import ImportanceIntegrator
from manifold_core.land.proposal import Proposal
from tests.metrics import reference

ARC = reference.arc(300, 0)


def lattice(centre, width, count, span=3):
    """Nodes and weights that reach far into the tails."""
    t = np.linspace(-span, span, count)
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
        {"sigma": 0.08, "metric": "density"},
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


@pytest.mark.parametrize("kind", ["log-normal", "student"])
def test_heavy_tails_in_three_dimensions_are_normalised_and_sampled_alike(kind):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(300, 3)) if kind == "log-normal" else rng.standard_t(2, (300, 3))
    model = LAND(sigma=0.6, rho=0.05).fit(X)
    # A plain Student's t has nothing in common with the model's own proposal.
    wide = multivariate_t(np.median(X, axis=0), 1.5 * np.eye(3), df=2, seed=1)
    points = wide.rvs(6000)
    log_density = model.score_samples(points)
    ratios = np.exp(log_density - wide.logpdf(points))
    assert ratios.mean() == pytest.approx(1, abs=0.03 + 2 * ratios.std() / np.sqrt(6000))
    drawn = model.score_samples(model.sample(200)[0])
    expected = ratios @ log_density / ratios.sum()
    assert drawn.mean() == pytest.approx(expected, abs=3.5 * drawn.std() / np.sqrt(200))


def test_tight_clusters_are_normalised():
    rng = np.random.default_rng(0)
    towns = rng.uniform(0, 30, (6, 2))
    X = rng.normal(towns[rng.integers(6, size=400)], 0.05)
    model = LAND(6, sigma=2.0, rho=0.5, background=False).fit(X)
    total = 0.0
    for k, mean in enumerate(model.means_):
        points, weights = lattice(mean, 0.05, 300, span=7)
        found = model.evaluate(points)
        total += (np.exp(found.log_density) * found.responsibilities[:, k]) @ weights
    assert total == pytest.approx(1, abs=0.01)
    assert model.is_normalised_


def test_a_normaliser_that_misses_its_tolerance_says_so(monkeypatch):
    integrate = ImportanceIntegrator.integrate
    monkeypatch.setattr(
        ImportanceIntegrator,
        "integrate",
        lambda self, normal, precision, *_: integrate(self, normal, precision, 20, 0.01),
    )
    with pytest.warns(ConvergenceWarning, match="integrates to 1 only to within"):
        model = LAND(sigma=1.0, rho=1.0).fit(np.random.default_rng(0).normal(size=(40, 3)))
    assert not model.is_normalised_


def test_a_sampled_normaliser_is_not_flattered_by_the_draws_that_fitted_it():
    """The 55 entries of Σ can make the sum over a few draws far too small."""
    X = np.random.default_rng(0).normal(size=(200, 10))
    model = LAND(sigma=1.0, rho=1e9, means_init=X.mean(axis=0)).preview(X)
    exact = np.sqrt(np.linalg.det(2 * np.pi * 1e9 * model.covariances_[0]))
    assert abs(model.normalisers_[0] - exact) < 3 * model.normaliser_errors_[0]


def test_a_component_that_fresh_draws_catch_out_is_refitted_on_them(monkeypatch):
    """Fitted on too few draws, Σ spreads between them. A flat metric shows where it should be."""
    X = np.random.default_rng(0).normal(size=(300, 4))
    fit_precision, calls = component.fit_precision, []

    def misled(coordinates, *others):
        calls.append(len(coordinates))
        precision, log_normaliser = fit_precision(coordinates, *others)
        return precision / (1 if len(coordinates) > 2000 else 30), log_normaliser

    monkeypatch.setattr(component, "fit_precision", misled)
    monkeypatch.setattr(component.Component, "adapted_integrator", lambda self, *_: self.integrator)
    model = LAND(sigma=1.0, rho=1e9, background=False).fit(X)
    assert max(calls) > 2000
    assert_allclose(1e9 * model.covariances_[0], np.cov(X.T), atol=0.1)
    assert model.is_normalised_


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
    model = LAND(sigma=sigma, rho=1e-3, background=False).fit(X[40:])
    mean, metric = model.means_[0], model.metric_
    u = metric.log(mean, X[:40]) * np.sqrt(np.diag(metric.matrix(mean)[0]))
    exact = -np.sum(u @ np.linalg.inv(model.covariances_[0]) * u, 1) / 2 - np.log(
        model.normalisers_
    )
    assert np.quantile(np.abs(model.score_samples(X[:40]) - exact), 0.8) < 0.05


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


def test_a_sample_takes_a_seed_of_its_own(land):
    first, again, other = (land.sample(5, random_state=seed)[0] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.isin(first, other).any()


def test_a_weighted_sample_has_the_moments_of_the_density(land):
    points, weights = lattice(ARC.mean(axis=0), 1.0, 300)
    drawn, masses, components = land.weighted_sample(5000)
    assert_allclose(
        masses @ drawn, np.exp(land.score_samples(points)) * weights @ points, atol=0.03
    )
    assert masses[components == -1].sum() == pytest.approx(land.background_weight_)


def test_a_failed_log_gets_the_bound_in_the_score_and_in_the_normaliser_alike(monkeypatch):
    settings = {"sigma": 0.15, "rho": 1e-3, "background": False}
    model = LAND(**settings).fit(ARC)
    exact, bound = model.score_samples(ARC), model.density_.components[0].lower_bound(ARC)
    assert (bound <= exact + 1e-3).all()
    assert not model.bounded(ARC).any()
    at = type(model.density_.components[0].normal).at

    def failing(self, points):
        return at(self, points)._replace(converged=points[:, 0] < 0.6)

    monkeypatch.setattr(type(model.density_.components[0].normal), "at", failing)
    failed = ARC[:, 0] >= 0.6
    assert_allclose(model.score_samples(ARC), np.where(failed, bound, exact))
    assert (model.bounded(ARC) == failed).all()
    sampled = LAND(**settings, normaliser="importance").fit(ARC)
    assert sampled.n_bounded_ == failed.sum()
    points, weights = lattice(ARC.mean(axis=0), 1.0, 200)
    assert np.exp(sampled.score_samples(points)) @ weights == pytest.approx(1, abs=0.02)


def test_points_beyond_the_grid_get_their_own_geodesic(land):
    far = np.array([[3e3, -4e3]])
    assert np.linalg.norm(land.normal_coordinates(far)) == pytest.approx(5e3 / 1e-3**0.5, rel=1e-3)


def test_a_pickle_is_small_and_scores_alike(land):
    stored = pickle.dumps(land)
    assert len(stored) < 50_000
    assert_allclose(pickle.loads(stored).score_samples(ARC), land.score_samples(ARC))
