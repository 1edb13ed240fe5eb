import weakref

import numpy as np
import pytest

from manifold_core.backend.datasets import DataSpec
from manifold_core.backend.geodesics import Terrain, even_stops, terrain_of
from manifold_core.backend.scales import scales_of


def arc(count=200, extra_dimensions=0):
    random = np.random.default_rng(0)
    angles = random.uniform(0, np.pi, count)
    points = np.column_stack([np.cos(angles), np.sin(angles), np.zeros((count, extra_dimensions))])
    return points + random.normal(0, 0.05, points.shape)


def variances(X, place, sigma, rho):
    """Eq. 3 and 4, written out."""
    squares = (X - place) ** 2
    return np.exp(-squares.sum(axis=1) / (2 * sigma**2)) @ squares + rho


@pytest.mark.parametrize(("extra_dimensions", "axes"), [(0, (0, 1)), (2, (2, 0))])
def test_the_heatmap_is_the_volume_in_the_shown_plane(extra_dimensions, axes):
    X = arc(extra_dimensions=extra_dimensions)
    picture = Terrain(X, axes).log_volume(0.2, 1e-3, X[0])
    for row, column in np.random.default_rng(1).integers(picture.values.shape, size=(40, 2)):
        place = X[0].copy()
        place[list(axes)] = picture.xs[column], picture.ys[row]
        expected = -np.log10(variances(X, place, 0.2, 1e-3)).sum() / 2
        assert picture.values[row, column] == pytest.approx(expected, abs=0.01)


def test_all_ellipses_are_steps_of_one_length():
    X = arc()
    lengths = []
    for outline in Terrain(X).ellipses(0.2, 1e-3, X[0]):
        centre = outline[:-1].mean(axis=0)
        lengths += list(((outline - centre) ** 2 / variances(X, centre, 0.2, 1e-3)).sum(axis=1))
    np.testing.assert_allclose(lengths, np.median(lengths), rtol=0.02)


def test_contours_of_a_flat_metric_are_circles():
    X = arc()
    picture, _ = Terrain(X).distances(0.2, 1e6, X[0])
    expected = np.hypot(*np.meshgrid(picture.xs - X[0, 0], picture.ys - X[0, 1])) / 1e3
    np.testing.assert_allclose(picture.values, expected, rtol=0.01)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 0), (1e3, 1e9)])
def test_the_first_ends_are_the_tips_of_an_arc_despite_an_outlier(unit, offset):
    terrain = Terrain(np.vstack([arc(), [[1e4, 0]]]) * unit + offset)
    np.testing.assert_allclose(
        (np.array(terrain.far_ends) - offset) / unit, [[-1, 0], [1, 0]], atol=0.25
    )
    assert terrain.n_outside == 1
    assert np.ptp(terrain.window, axis=0).max() < 3 * unit


@pytest.mark.parametrize("size", [3, 200])
def test_random_pairs_join_different_rows_and_more_of_them_keeps_the_first(size):
    terrain = Terrain(arc(size))
    starts, ends = terrain.random_rows(50, seed=0)
    assert len(starts) == len(ends) == min(size, 50)
    assert (starts != ends).all()
    assert np.array_equal(terrain.random_rows(2, seed=0), [starts[:2], ends[:2]])


def test_stops_are_evenly_spaced_along_uneven_nodes():
    corner = np.array([[0, 0], [0.1, 0], [2, 0], [2, 2]])
    np.testing.assert_allclose(even_stops(corner, 5), [[0, 0], [1, 0], [2, 0], [2, 1], [2, 2]])


def test_a_drag_of_sigma_leaves_no_metrics_behind():
    terrain = Terrain(arc())
    ends = terrain.X[0], terrain.X[1]
    compared = terrain.compared_routes(0.3, 1e-3, *ends)
    passed = [weakref.ref(terrain.metric(sigma, 1e-3)) for sigma in np.geomspace(0.05, 1, 20)]
    assert sum(metric() is not None for metric in passed) <= 2
    assert compared.length == terrain.routes(0.3, 1e-3, *ends).length


def test_a_class_with_a_data_set_each_stays_in_memory():
    specs = [DataSpec(seed=seed) for seed in range(50)]
    first = [(terrain_of(spec), scales_of(spec, "local")) for spec in specs]
    for spec, (terrain, scales) in zip(specs, first, strict=True):
        assert terrain_of(spec) is terrain
        assert scales_of(spec, "local") is scales
