import numpy as np
import pytest
from numpy.testing import assert_allclose

from manifold_core import CustomMetric, Metric, PullbackMetric
from tests.metrics import reference

HALF_PLANE = CustomMetric(reference.half_plane, [(-4, 4), (0.1, 6)])
A, B = np.random.default_rng(0).uniform([-3, 0.15], [3, 3], (2, 100, 2))


def sphere_metric(kind, sphere):
    bounds = [(-3, 3)] * len(sphere.shear)
    if kind == "custom":
        return CustomMetric(sphere.matrix, bounds)
    return PullbackMetric(lambda z: sphere.embed(z).astype(kind), bounds)


def inner(metric, points, first, second):
    return np.einsum("nd,ndk,nk->n", first, metric.matrix(points), second)


def test_the_half_plane_matches_its_closed_forms():
    assert isinstance(HALF_PLANE, Metric)
    paths, truth = HALF_PLANE.geodesics(A, B), reference.half_plane_distance(A, B)
    assert_allclose(paths.length, truth, rtol=1e-3)
    assert paths.converged.all()
    assert_allclose(HALF_PLANE.curvature(A), -1, atol=1e-3)
    assert_allclose(HALF_PLANE.log_volume(A), -2 * np.log(A[:, 1]))
    times = np.array([0, 0.3, 0.5, 1])
    along = reference.half_plane_distance(A[:, None], paths.at(times))
    assert_allclose(along / truth[:, None], np.tile(times, (100, 1)), atol=2e-3)
    many = np.random.default_rng(1).uniform([-3, 0.15], [3, 3], (600, 2))
    field = HALF_PLANE.distance_field(A[0], many)
    assert_allclose(field, reference.half_plane_distance(A[0], many), rtol=0.02)


def test_exp_and_a_path_beyond_its_ends_follow_a_vertical_line():
    assert_allclose(HALF_PLANE.exp([0, 1], [0, 1]), [[0, np.e]], atol=1e-4)
    assert_allclose(HALF_PLANE.log([0, 1], [0, np.e]), [[0, 1]], atol=1e-4)
    beyond = HALF_PLANE.geodesics([0, 1], [0, 2]).at([-1, 2, 4])[0]
    assert_allclose(beyond, [[0, 0.5], [0, 4], [np.nan, np.nan]], atol=5e-3)


@pytest.mark.parametrize("kind", ["custom", "float64", "float32"])
@pytest.mark.parametrize("dimension", [2, 4])
def test_a_sheared_sphere_matches_its_closed_forms(kind, dimension):
    sphere = reference.ShearedSphere(dimension)
    metric, a, b = sphere_metric(kind, sphere), sphere.sample(50, 0), sphere.sample(50, 1)
    assert_allclose(metric.distance(a, b), sphere.distance(a, b), rtol=1e-3)
    assert_allclose(metric.matrix(a), sphere.matrix(a), atol=2e-3)
    if dimension == 2:
        assert_allclose(metric.curvature(a), 1, atol=0.05)


@pytest.mark.parametrize("dimension", [2, 4])
def test_transport_on_a_sphere_is_the_rotation_between_the_points(dimension):
    sphere = reference.ShearedSphere(dimension)
    metric, a, b = sphere_metric("custom", sphere), sphere.sample(20, 2), sphere.sample(20, 3)
    v, w = np.random.default_rng(0).normal(size=(2, 20, dimension))
    moved_v, moved_w = metric.parallel_transport(a, b, v), metric.parallel_transport(a, b, w)
    assert_allclose(inner(metric, b, moved_v, moved_w), inner(metric, a, v, w), atol=1e-9)

    def pushed(points, vectors):
        return (
            sphere.embed(points + 1e-6 * vectors) - sphere.embed(points - 1e-6 * vectors)
        ) / 2e-6

    p, q, u = sphere.embed(a), sphere.embed(b), pushed(a, v)
    rotated = u - ((q * u).sum(axis=1) / (1 + (p * q).sum(axis=1)))[:, None] * (p + q)
    misses = np.linalg.norm(pushed(b, moved_v) - rotated, axis=1)
    assert (misses < 0.01 * np.linalg.norm(u, axis=1)).all()
    assert_allclose(metric.exp(a[:5], metric.log(a[:5], b[:5])), b[:5], atol=1e-6)


def test_a_decoders_own_jacobian_and_an_output_of_images_give_the_same_metric():
    weights = np.random.default_rng(0).normal(size=(2, 12))
    exact = PullbackMetric(
        lambda z: np.tanh(z @ weights),
        [(-1, 1)] * 2,
        jacobian=lambda z: (1 - np.tanh(z @ weights) ** 2)[:, :, None] * weights.T,
    )
    images = PullbackMetric(lambda z: np.tanh(z @ weights).reshape(-1, 3, 4), [(-1, 1)] * 2)
    assert_allclose(images.matrix(A / 4), exact.matrix(A / 4), atol=1e-6)


def bumps(points):
    """Hills to go round, on ground whose cheap direction turns."""
    centres = np.random.default_rng(4).uniform(-1, 1, (12, 2))
    height = 1 + 30 * np.exp(-((points[:, None] - centres) ** 2).sum(axis=2) / 0.03).sum(axis=1)
    angle = 2 * points[:, 0] + points[:, 1]
    dear = np.column_stack([np.cos(angle), np.sin(angle)])
    return height[:, None, None] * (np.eye(2) + 4 * dear[:, :, None] * dear[:, None])


def test_a_full_tensor_with_many_routes_gets_a_global_search():
    bounds = [(-1.2, 1.2)] * 2
    metric, search = CustomMetric(bumps, bounds), reference.ExhaustiveSearch(bumps, bounds)
    points = np.random.default_rng(0).uniform(-1.15, 1.15, (29, 2))
    excesses = [
        metric.distance(p, points[4:]) / search.lengths(p, points[4:]) - 1 for p in points[:4]
    ]
    assert np.quantile(np.abs(excesses), 0.99) < 0.005


def test_a_path_that_would_leave_the_domain_runs_along_its_edge():
    def guarded(points):
        assert (points[:, 1] <= 1).all()
        return reference.half_plane(points)

    paths = CustomMetric(guarded, [(-4, 4), (0.2, 1)]).geodesics([-3, 0.5], [3, 0.5])
    # Two arcs of unit circles, and the straight stretch between their tops.
    expected = 2 * np.arccosh(2) + 6 - np.sqrt(3)
    assert paths.length[0] == pytest.approx(expected, rel=1e-3)
    assert paths.converged[0]


def test_axes_of_very_different_units_change_nothing():
    unit = np.array([1e4, 1e-3])
    stretched = CustomMetric(
        lambda x: 1 / (x[:, 1:] / unit[1] * unit) ** 2,
        np.array([(-4, 4), (0.1, 6)]) * unit[:, None],
    )
    assert_allclose(
        stretched.distance(A[:9] * unit, B[:9] * unit), HALF_PLANE.distance(A[:9], B[:9]), 1e-4
    )


def constant(matrix):
    return CustomMetric(lambda x: np.tile(matrix, (len(x), 1, 1)), [(0, 1)] * 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: constant([[1.0, 2.0], [2.0, 1.0]]), "not positive definite at"),
        (lambda: constant([[1.0, 0.5], [0.0, 1.0]]), "not symmetric at"),
        (lambda: constant([[1.0, 0.0], [0.0, np.nan]]), "not finite at"),
        (lambda: constant(np.eye(3)), "must return the shape"),
        (lambda: CustomMetric(lambda x: x, [(-0.1, 1)] * 2).distance([1, 1], [0.5, 1]), "definite"),
        (lambda: PullbackMetric(lambda z: z[:, :1], [(0, 1)] * 2), "not positive definite"),
        (lambda: PullbackMetric(lambda z: z[0], [(0, 1)] * 2), "a row for each"),
        (lambda: CustomMetric(np.exp, [(0, 1), (1, 1)]), "each low below its high"),
        (lambda: CustomMetric(np.exp, [0, 1]), r"shape \(n_features, 2\)"),
        (lambda: HALF_PLANE.distance([0, 1], [[0, 2], [0, -1]]), "Row 1 of ends.* outside"),
        (lambda: HALF_PLANE.matrix([9, 1]), "outside the metric's domain"),
        (lambda: HALF_PLANE.exp([0, 1], [0, 5]), "leaves the domain"),
        (lambda: CustomMetric(np.exp, [(0, 1)] * 3).curvature([0, 0, 0]), "needs 2-D"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_relu_decoders_paths_converge_and_are_as_long_as_their_images():
    rng = np.random.default_rng(0)
    first, bias, second = rng.normal(size=(2, 40)), rng.normal(size=40), rng.normal(size=(40, 30))

    def decoder(z):
        return np.maximum(z @ first + bias, 0) @ second

    paths = PullbackMetric(decoder, [(-3, 3)] * 2).geodesics(*rng.uniform(-2, 2, (2, 30, 2)))
    images = decoder(paths.at(np.linspace(0, 1, 500)))
    assert_allclose(paths.length, np.linalg.norm(np.diff(images, axis=1), axis=2).sum(axis=1), 5e-3)
    assert paths.converged.mean() > 0.9


def test_no_curves_and_curves_of_no_length_have_results_of_the_right_shape():
    assert HALF_PLANE.geodesics(A[0], A[:0]).curve_covariance.shape == (0, 32, 2, 2)
    still = HALF_PLANE.geodesics(A[0], A[0])
    assert (still.length[0], still.length_error[0]) == (0, 0)
    assert_allclose(still.at([0.5, 2])[0], [A[0], A[0]])
