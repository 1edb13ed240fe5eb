import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifold_core import LAND, DensityMetric, LocalMetric, sigma_curve
from manifold_core.land.initialisation import Start, warm_start
from manifold_core.land.setting import Method
from tests.metrics import reference

ARC = reference.arc(300, 0)


@settings(max_examples=10)
@given(st.sampled_from(["arc", "ring", "clusters"]), st.integers(1, 3), st.integers(0, 99))
def test_the_likelihood_never_falls(name, count, seed):
    X, rng = reference.shapes(seed)[name], np.random.default_rng(seed)
    method, metric = Method("maximum_likelihood", True, 0), LocalMetric(X, 0.15, 1e-3)
    problem = method.problem(method.training_set(X, metric), metric, count, "fold")
    mixture = warm_start(problem, Start(X[:count], rng.dirichlet([1] * (count + 1), 300).T))
    mixture.run(8, move_means=True)
    assert np.diff(mixture.log_likelihoods).min() > -1e-12
    assert mixture.log_likelihoods[-1] > mixture.log_likelihoods[0]


def test_maximum_likelihood_matches_the_moments_of_the_data():
    model = LAND(sigma=0.15, rho=1e-3, background=False).fit(ARC)
    observed, drawn = (
        model.normal_coordinates(ARC),
        model.normal_coordinates(model.sample(50_000)[0]),
    )
    root = np.linalg.cholesky(observed.T @ observed / 300)
    white = np.linalg.solve(root, drawn.T)
    assert_allclose(white @ white.T / 50_000, np.eye(2), atol=0.08)


def test_least_squares_is_the_frechet_mean_and_the_second_moment():
    model = LAND(sigma=0.15, rho=1e-3, estimator="least_squares").fit(ARC)
    mean, u = model.means_[0], model.normal_coordinates(ARC)
    around = mean + 0.05 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    assert np.argmin([np.sum(model.metric_.distance(x, ARC) ** 2) for x in around]) == 0
    assert_allclose(model.covariances_[0], u.T @ u / 300, atol=1e-3 * np.mean(u**2))


def test_each_estimator_wins_under_its_own_measure():
    ours, papers = (
        LAND(sigma=0.12, rho=1e-3, estimator=name, background=False).fit(ARC)
        for name in ("maximum_likelihood", "riemannian")
    )

    def riemannian_score(model):
        drawn, masses, _ = model.weighted_sample(50_000)
        return model.score(ARC) - np.log(masses @ np.exp(model.metric_.log_volume(drawn)))

    assert ours.score(ARC) > papers.score(ARC)
    assert riemannian_score(papers) > riemannian_score(ours)


@pytest.mark.parametrize("seed", range(3))
def test_two_moons_are_told_apart(seed):
    X, truth = make_moons(400, noise=0.08, random_state=seed)
    model = LAND(2, metric=DensityMetric(X)).fit(X)
    assert adjusted_rand_score(truth, model.predict(X)) >= 0.95
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("extra", [np.tile(ARC[7], (60, 1)), [[40.0, 30.0]], [[2.0, 2.0]] * 30])
def test_no_component_collapses_on_duplicates_or_an_outlier(extra):
    X = np.vstack([ARC, extra])
    model = LAND(3, sigma=0.12, rho=1e-3).fit(X)
    # A Gaussian as narrow as the spacing of the arc's points would peak near 4.
    assert model.score_samples(X).max() < 4
    assert model.score(reference.arc(1000, 1)) > -1.3


def test_collinear_points_give_a_warning_and_a_finite_density_on_their_line():
    X = np.random.default_rng(0).normal(size=(100, 1)) * [1, 2]
    with pytest.warns(UserWarning, match="lie in a subspace"):
        model = LAND(sigma=0.3, rho=0.1).fit(X)
    assert np.isfinite(model.score_samples(X)).all()
    assert model.score(X) > model.score(X + np.array([0.5, -0.25])) + 3


def test_a_seed_repeats_and_units_only_shift_the_score():
    plain, again = (LAND(2, 0.12, 1e-3, random_state=3).fit(ARC) for _ in range(2))
    assert_array_equal(plain.score_samples(ARC), again.score_samples(ARC))
    moved = 1000 * ARC + 5e4
    other = LAND(2, 120.0, 1e3, random_state=3).fit(moved)
    assert_allclose(other.score_samples(moved) + np.log(1e6), plain.score_samples(ARC), atol=1e-4)


def test_many_points_fit_as_well_as_few():
    X, shares = reference.arc(30_000, 2), []
    model = LAND(sigma=0.08, rho=0.1).fit(X, progress=lambda share, _: shares.append(share))
    assert model.score(ARC) > -0.8
    assert model.n_samples_fit_ == 30_000
    assert shares == sorted(shares)
    assert shares


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 0}, "n_components must be a whole number"),
        ({"n_components": 200, "sigma": 1, "rho": 1}, "at least 600 distinct points"),
        ({"sigma": "best"}, "sigma must be a positive number; got 'best'"),
        ({"estimator": "ml"}, "estimator must be one of"),
        ({"metric": "flat"}, "metric must be one of .*'density'.* or a Metric; got 'flat'"),
        ({"metric": LocalMetric(ARC, 1, 1), "sigma": 1}, "instance takes no sigma or rho"),
        ({"metric": LocalMetric(np.eye(3), 1, 1)}, "metric has 3 features; X has 2"),
        ({"background": "no"}, "background must be one of"),
        ({"folds": 1}, "folds must be from 2"),
        ({"sigma": 1, "rho": 1, "means_init": np.eye(2)}, "means_init must have 1 rows"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        LAND(**settings).fit(ARC)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.c_[ARC, np.full(300, 0.1)], "Column 3 of 3 is constant"),
        (np.c_[1 + 2e-16 * np.sign(ARC[:, 0]), ARC[:, 1]], "Column 1 of 2 is constant"),
        (csr_array(ARC), "sparse"),
        (np.random.default_rng(0).random((50, 11)), "at most 10 features"),
    ],
)
def test_rows_that_can_have_no_density_are_refused(X, message):
    for call in (LAND().fit, LAND().preview, sigma_curve):
        with pytest.raises(ValueError, match=message):
            call(X)


def test_a_fit_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="did not converge in 1 iterations"):
        assert not LAND(2, 0.12, 1e-3, max_iter=1).fit(ARC[:100]).converged_


def test_a_preview_at_a_fits_means_is_close_to_that_fit():
    model = LAND(2, 0.15, 1e-3).fit(ARC)
    preview = LAND(2, 0.15, 1e-3, means_init=model.means_).preview(ARC)
    assert_array_equal(preview.means_, model.means_)
    assert np.quantile(np.abs(preview.score_samples(ARC) - model.score_samples(ARC)), 0.9) < 0.1


def test_it_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), LAND(rho=1e-3))
    search = GridSearchCV(pipeline, {"land__sigma": [0.15, 3.0]}, cv=KFold(2)).fit(ARC)
    assert search.best_params_ == {"land__sigma": 0.15}


@parametrize_with_checks([LAND(sigma=2.0, rho=100.0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(2))
def test_the_search_finds_the_middle_of_an_arc_in_three_dimensions(seed):
    X = np.c_[reference.arc(200, seed), np.random.default_rng(seed).normal(0, 0.1, 200)]
    model = LAND(sigma=0.12, rho=2e-3).fit(X)
    assert np.linalg.norm(model.means_[0] - [0, 0.9, 0]) < 0.35
