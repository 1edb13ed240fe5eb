"""Pictures of a density, and the order in which the Density page's results arrive."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.densities import density
from manifold_core.backend.densities.density import details, picture, preview, row_scores, study
from manifold_core.backend.densities.density_pictures import (
    Plane,
    gaussian_picture,
    marginal,
    section,
    weighted_sample,
)
from manifold_core.backend.densities.models import (
    MAX_PREVIEW_ROWS,
    Model,
    fitted,
    previewed,
    short_means,
)
from manifold_core.backend.grid import Grid
from manifold_core.backend.jobs.progress import reporting
from manifold_core.backend.scales import MetricSpec
from manifold_core.baselines.density import fit_gaussian_mixture
from manifold_core.land import LAND
from manifold_core.metrics import LocalMetric
from tests.backend.specs import default_metric

MOONS = Model(MetricSpec(DataSpec("moons", size=80), "local", 0.15, 1e-3), 2)


def mass(found):
    grid = found.grid
    return np.exp(found.log_density).sum() * np.diff(grid.xs)[0] * np.diff(grid.ys)[0]


@pytest.fixture(scope="module")
def flat():
    """In 3-D, a LAND whose ρ makes it a Gaussian, and the data."""
    shape = np.array([[1, 0.5, 0.8], [0, 0.6, -0.3], [0, 0, 0.4]])
    X = np.random.default_rng(0).normal(size=(80, 3)) @ shape + [5, -2, 1]
    return LAND(1, sigma=1.0, rho=1e6).fit(X), X


def test_the_picture_and_the_points_are_the_models_own_numbers():
    land, X = fitted(MOONS), prepared(MOONS.data).points
    found, numbers = picture(MOONS, Plane()), details(MOONS)
    i, j = 70, 90
    assert found.log_density[j, i] == pytest.approx(
        land.score([[found.grid.xs[i], found.grid.ys[j]]])
    )
    np.testing.assert_allclose(row_scores(MOONS)["log_density"], land.score_samples(X))
    np.testing.assert_array_equal(row_scores(MOONS)["component"], land.predict(X) + 1)
    assert list(numbers.least_likely.index[:3]) == list(np.argsort(land.score_samples(X))[:3])


def test_points_keep_their_rows_across_batches_and_samples(monkeypatch):
    budget = density.budget_of(MOONS.data)._replace(batch_rows=30)
    monkeypatch.setattr(density, "budget_of", lambda data: budget)
    monkeypatch.setattr(density, "MAX_DRAWN", 25)
    numbers, X = details(MOONS), prepared(MOONS.data).points
    assert list(row_scores(MOONS).index) == list(range(80))
    assert len(numbers.drawn) == 25
    np.testing.assert_allclose(
        numbers.tangent[1], fitted(MOONS).normal_coordinates(X[numbers.drawn.index], 1)
    )


@pytest.mark.parametrize("axes", [(0, 1), (2, 0)])
def test_a_marginal_matches_the_gaussians_closed_form(flat, axes):
    land, X = flat
    plane = X[:, axes]
    reach = 4 * plane.std(axis=0)
    grid = Grid.over(plane.mean(axis=0) + np.array([-reach, reach]), 130, axes)
    exact = multivariate_normal(plane.mean(axis=0), np.cov(plane.T, ddof=0)).pdf(grid.places)
    found = marginal(weighted_sample(land), grid)
    assert mass(found) == pytest.approx(1, abs=0.01)
    total_variation = np.abs(np.exp(found.log_density).ravel() - exact).sum() / exact.sum() / 2
    assert total_variation < 0.1
    assert mass(found.in_units(np.array([2, 2, 2]))) == pytest.approx(mass(found) / 4)
    gaussian = gaussian_picture(fit_gaussian_mixture(X, 1), found)
    # Half of a plane Gaussian's mass lies where its density is above half of the peak.
    assert np.exp(gaussian.median_log_density) == pytest.approx(exact.max() / 2, rel=0.02)
    np.testing.assert_allclose(np.exp(gaussian.log_density).ravel(), exact, atol=1e-4)


def test_a_slice_passes_through_the_mean_along_the_chosen_axes(flat):
    land, X = flat
    grid = Grid(np.linspace(0, 2, 5), np.linspace(4, 6, 4), (2, 0))
    found = section(land, grid)
    point = [grid.ys[1], land.means_[0, 1], grid.xs[3]]
    assert found.log_density[1, 3] == pytest.approx(land.score([point]), abs=1e-3)
    gaussian = fit_gaussian_mixture(X, 1)
    beside = gaussian_picture(gaussian, found)
    assert beside.log_density[1, 3] == pytest.approx(gaussian.score([point]))


def test_the_picture_is_published_before_any_held_out_score(monkeypatch):
    call, published = study.call(MOONS, Plane()), []

    def interrupt(*arguments):
        published.append(call.partial())
        raise KeyboardInterrupt

    monkeypatch.setattr(density, "held_out", interrupt)
    monkeypatch.setattr(density, "references", interrupt)
    with reporting(call, lambda progress: None), pytest.raises(KeyboardInterrupt):
        call.compute()
    assert 0.9 < mass(published[0].pictures["maximum_likelihood"]) < 1.01


@pytest.mark.parametrize("family", ["local", "density"])
def test_a_preview_at_a_fits_means_is_that_fits_density(family):
    metric = default_metric(DataSpec("arc", size=60), family)
    land = fitted(Model(metric))
    found = preview(Model(metric, means=short_means(land.means_, metric.sigma)))
    exact = land.score_samples(found.grid.places)
    dense = exact > exact.max() - 4
    assert np.median(np.abs(found.log_density.ravel() - exact)[dense]) < 0.03


def test_a_preview_of_many_rows_sees_few_of_them_under_the_same_metric():
    metric = MetricSpec(DataSpec("arc", size=30_000), "local", 0.1, 0.1)
    land, X = previewed(Model(metric)), prepared(metric.data).points
    assert land.n_samples_fit_ == MAX_PREVIEW_ROWS
    # The paper's metric is a sum over rows, so a tenth of them make it ten times as large.
    ratio = land.metric_.tensor(X[:50]) / LocalMetric(X, 0.1, 0.1).tensor(X[:50])
    assert np.median(ratio) == pytest.approx(10, rel=0.1)


@given(st.floats(-9, 9), st.floats(-1e6, 1e6))
def test_shortened_means_stay_put_at_any_scale_and_offset(power, sigmas_away):
    sigma = 10**power
    [[short]] = short_means([[sigmas_away * sigma]], sigma)
    assert abs(short - sigmas_away * sigma) <= 1e-4 * sigma
