import numpy as np
import pytest

from manifold_core import CustomMetric, DensityMetric, LocalMetric
from manifold_core.geodesics.discretisation import STANDARD
from tests.metrics import reference

MUCH_FINER = STANDARD._replace(fineness=9.0, tolerance=1e-8, alternatives=4)


def deviations(errors, covariances):
    """Each error's size, in standard deviations for each axis."""
    whitened = np.linalg.solve(covariances, errors[..., None])[..., 0]
    return np.sqrt((errors * whitened).mean(axis=-1))


@pytest.mark.parametrize("dimension", [2, 4])
def test_stated_errors_cover_the_closed_form(dimension):
    sphere = reference.ShearedSphere(dimension)
    a, b = sphere.sample(80, 0), sphere.sample(80, 1)
    paths = CustomMetric(sphere.matrix, [(-3, 3)] * dimension).geodesics(a, b)
    assert np.mean(np.abs(paths.length - sphere.distance(a, b)) < 2 * paths.length_error) >= 0.9
    assert np.median(paths.length_error / paths.length) < 0.003


@pytest.mark.parametrize(
    ("family", "dimension", "sigma", "rho"),
    [
        (LocalMetric, 2, None, None),
        (LocalMetric, 2, 0.02, 1e-5),
        (LocalMetric, 3, None, None),
        (DensityMetric, 2, None, None),
        (DensityMetric, 2, 0.025, 1e-5),
        (DensityMetric, 5, None, None),
    ],
)
def test_stated_errors_cover_a_much_finer_solution(family, dimension, sigma, rho):
    X = np.random.default_rng(0).permutation(reference.noisy_spiral(400, dimension, 0.06, 0)[0])
    metric = family(X, sigma, rho)
    paths, finer = (
        metric.geodesics(X[:40], X[40:80]),
        metric._geodesics(X[:40], X[40:80], MUCH_FINER),
    )
    truth = [reference.length_under(metric.matrix, curve, 2) for curve in finer.points]
    assert np.mean(np.abs(paths.length - truth) < 2 * paths.length_error) >= 0.9
    assert np.median(paths.length_error / paths.length) < 0.003
    assert np.mean(deviations(paths.log - finer.log, paths.log_covariance) < 2) >= 0.9
    middle = paths.points.shape[1] // 2
    places = np.array([finer.at(t)[n, 0] for n, t in enumerate(paths.times[:, middle])])
    stated = np.einsum("ndd->n", paths.curve_covariance[:, middle]) ** 0.5
    assert np.mean(np.linalg.norm(paths.points[:, middle] - places, axis=1) < 2 * stated) >= 0.9


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_tie_between_two_routes_widens_every_error(dimension):
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = np.pad(np.c_[np.cos(angles), np.sin(angles)], [(0, 0), (0, dimension - 2)])
    paths = LocalMetric(ring, 0.15, 1e-3).geodesics(ring[0], ring[[100, 85]])
    middle = paths.curve_covariance[:, paths.points.shape[1] // 2]
    for tied, clear in (
        paths.length_error**2,
        np.trace(paths.log_covariance.T),
        np.trace(middle.T),
    ):
        assert tied > 25 * clear
