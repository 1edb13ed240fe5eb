import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from manifold_core.backend.datasets import DataSpec
from manifold_core.backend.grid import Grid, window_of
from manifold_core.backend.paths import metric_pictures as pictures
from manifold_core.backend.paths.ends import random_rows
from manifold_core.backend.paths.geodesics import distance_matrix
from manifold_core.backend.paths.projection import Projection, projection_of
from manifold_core.backend.scales import metric_of, scales_of
from manifold_core.backend.storage import memory
from manifold_core.metrics import CustomMetric, LocalMetric
from tests.backend.specs import default_metric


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
    grid = Grid.over(window_of(X[:, axes]), 40, axes)
    picture = pictures.volume_picture(LocalMetric(X, 0.2, 1e-3), grid, X[0])
    for row, column in np.random.default_rng(1).integers(picture.values.shape, size=(40, 2)):
        place = X[0].copy()
        place[list(axes)] = grid.xs[column], grid.ys[row]
        expected = -np.log10(variances(X, place, 0.2, 1e-3)).sum() / 2
        assert picture.values[row, column] == pytest.approx(expected, abs=0.01)


def test_all_ellipses_are_steps_of_one_length_under_a_full_tensor():
    def sheared(points):
        return np.array([[2, 1], [1, 3]]) * (1 + points[:, :1, None] ** 2)

    grid = Grid.over(np.array([[0.0, 0], [1, 1]]), 5)
    outlines = pictures.ellipses(CustomMetric(sheared, [[-1, 2], [-1, 2]]), grid)
    steps = outlines - grid.places[:, None]
    lengths = np.einsum("nki,nij,nkj->nk", steps, sheared(grid.places), steps)
    np.testing.assert_allclose(lengths, np.median(lengths), rtol=0.01)


def test_contours_of_a_flat_metric_are_circles():
    X = arc()
    grid = Grid.over(window_of(X), 30)
    picture, _ = pictures.distance_picture(LocalMetric(X, 0.2, 1e6), grid, X[0], X)
    expected = np.linalg.norm(grid.places - X[0], axis=1) / 1e3
    np.testing.assert_allclose(picture.values.ravel(), expected, rtol=0.01)


def test_a_projection_passes_over_outliers_and_rows_without_a_place():
    projection = Projection(np.vstack([[[np.nan, 0]], arc(), [[1e4, 0]]]))
    assert projection.n_outside == 1
    assert np.ptp(projection.window, axis=0).max() < 3
    assert projection.nearest_row((9e3, 0)) == 201


@pytest.mark.parametrize("size", [3, 200])
def test_random_pairs_join_different_rows_and_more_of_them_keeps_the_first(size):
    starts, ends = random_rows(size, 50, seed=0)
    assert len(starts) == len(ends) == min(size, 50)
    assert (starts != ends).all()
    assert np.array_equal(random_rows(size, 2, seed=0), [starts[:2], ends[:2]])


def test_the_matrix_holds_the_geodesic_distances_and_has_a_limit():
    spec = default_metric(DataSpec(size=30))
    metric = metric_of(spec)
    expected = metric.pairwise_distances(metric.X)
    np.testing.assert_allclose(distance_matrix.uncached(spec), expected, rtol=0.02)
    with pytest.raises(ValueError, match="limited to 2,000 rows"):
        distance_matrix.uncached(default_metric(DataSpec(size=2001)))


def test_a_drag_of_sigma_leaves_few_metrics_behind():
    spec = default_metric(DataSpec())
    passed = [weakref.ref(metric_of(replace(spec, sigma=s))) for s in np.geomspace(0.05, 1, 40)]
    assert sum(metric() is not None for metric in passed) <= 10


def test_requests_that_want_one_value_at_once_make_it_once():
    together, made = threading.Barrier(4), []

    def make():
        made.append(object())
        # Time for the others to arrive.
        threading.Event().wait(0.1)
        return made[-1]

    def ask(_):
        together.wait()
        return memory.remember(None, together, make, lambda _: 0)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == made * 4


def test_a_class_with_a_data_set_each_stays_in_memory():
    specs = [DataSpec(seed=seed) for seed in range(50)]
    first = [(projection_of(spec), scales_of(spec, "local")) for spec in specs]
    for spec, (projection, scales) in zip(specs, first, strict=True):
        assert projection_of(spec) is projection
        assert scales_of(spec, "local") is scales
