"""Pictures of a density, and the order in which the Density page's results arrive."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from manifold_core.backend import density
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.density import Plane, details, picture, study
from manifold_core.backend.density_pictures import (
    Grid,
    draw_cloud,
    gaussian_picture,
    marginal,
    section,
)
from manifold_core.backend.models import Model, fitted, short_means
from manifold_core.backend.progress import reporting
from manifold_core.baselines.density import fit_gaussian_mixture
from manifold_core.land import LAND

MOONS = Model(DataSpec("moons", size=80), 2, 0.15, 1e-3)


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
    np.testing.assert_allclose(numbers.points["log_density"], land.score_samples(X))
    np.testing.assert_array_equal(numbers.points["cluster"], land.predict(X) + 1)
    assert list(numbers.least_likely(3).index) == list(np.argsort(land.score_samples(X))[:3])


def test_points_keep_their_rows_across_batches_and_samples(monkeypatch):
    monkeypatch.setattr(density, "_BATCH", {True: 30})
    monkeypatch.setattr(density, "MOST_DRAWN", 25)
    numbers, X = details(MOONS), prepared(MOONS.data).points
    assert list(numbers.points.index) == list(range(80))
    assert len(numbers.drawn) == 25
    np.testing.assert_allclose(
        numbers.tangent[1], fitted(MOONS).normal_coordinates(X[numbers.drawn], 1)
    )


@pytest.mark.parametrize("axes", [(0, 1), (2, 0)])
def test_a_marginal_matches_the_gaussians_closed_form(flat, axes):
    land, X = flat
    plane = X[:, axes]
    reach = 4 * plane.std(axis=0)
    grid = Grid.over(plane.mean(axis=0) + np.array([-reach, reach]), axes, 130)
    exact = multivariate_normal(plane.mean(axis=0), np.cov(plane.T, ddof=0)).pdf(grid.places)
    found = marginal(draw_cloud(land, density.MARGINAL_DRAWS), grid)
    assert mass(found) == pytest.approx(1, abs=0.01)
    total_variation = np.abs(np.exp(found.log_density).ravel() - exact).sum() / exact.sum() / 2
    assert total_variation < 0.1
    gaussian = gaussian_picture(fit_gaussian_mixture(X, 1), grid, None)
    np.testing.assert_allclose(np.exp(gaussian.log_density).ravel(), exact, atol=1e-4)


def test_a_slice_passes_through_the_mean_along_the_chosen_axes(flat):
    land, X = flat
    grid = Grid(np.linspace(0, 2, 5), np.linspace(4, 6, 4), (2, 0))
    found = section(land, grid)
    point = [grid.ys[1], land.means_[0, 1], grid.xs[3]]
    assert found.log_density[1, 3] == pytest.approx(land.score([point]), abs=1e-3)
    gaussian = fit_gaussian_mixture(X, 1)
    beside = gaussian_picture(gaussian, grid, land.means_[0])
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


@given(st.floats(-9, 9), st.floats(-1e6, 1e6))
def test_shortened_means_stay_put_at_any_scale_and_offset(power, sigmas_away):
    sigma = 10**power
    [[short]] = short_means([[sigmas_away * sigma]], sigma)
    assert abs(short - sigmas_away * sigma) <= 1e-4 * sigma
