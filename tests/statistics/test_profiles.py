import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manifold_core.metrics import LocalMetric
from manifold_core.statistics.profiles import even_stops, path_profile
from manifold_core.statistics.resampling import Bundle
from manifold_core.statistics.rows import DataSupport, far_apart, medoid

SEMICIRCLE = np.column_stack([f(np.linspace(0, np.pi, 200)) for f in (np.cos, np.sin)])


def arc(count=2000, seed=0):
    random = np.random.default_rng(seed)
    angles = random.uniform(0, np.pi, count)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    return points + random.normal(0, 0.03, points.shape), angles


def test_a_profile_recovers_known_functions_and_the_order_of_the_classes():
    X, angles = arc()
    noise = np.random.default_rng(1).normal(size=len(X))
    values = pd.DataFrame({"noise": noise, "falls": -angles, "peaks": np.sin(angles), "flat": 7.0})
    values.loc[::3, "falls"] = np.nan
    labels = pd.cut(angles, [0, 1, 2, 4], labels=["early", "middle", "late"])
    profile = path_profile(X, SEMICIRCLE, values, labels)
    np.testing.assert_allclose(profile.arc_length, np.linspace(0, np.pi, 50), atol=1e-3)
    np.testing.assert_allclose(profile.values["falls"], -profile.arc_length, atol=0.07)
    np.testing.assert_allclose(profile.values["peaks"], np.sin(profile.arc_length), atol=0.07)
    assert list(profile.changes.index) == ["falls", "peaks", "noise", "flat"]
    # The range of a uniform variable is √12 standard deviations.
    assert profile.changes["falls"] == pytest.approx(-np.sqrt(12), rel=0.05)
    assert profile.classes_passed == ["early", "middle", "late"]
    assert not profile.in_gap.any()
    nearest = np.linalg.norm(X - profile.points[:, None], axis=2).argmin(axis=1)
    np.testing.assert_array_equal(profile.nearest, nearest)


def test_a_chord_crosses_empty_space_and_a_geodesic_does_not():
    X, _ = arc(400)
    ends = X[list(far_apart(X))]
    assert path_profile(X, ends).in_gap.mean() > 0.8
    assert path_profile(X, LocalMetric(X).geodesics(*ends).points[0]).in_gap.mean() < 0.05


def test_the_band_covers_the_true_mean_about_nine_times_in_ten():
    bundle = Bundle(1.0, np.ones(100), np.array([SEMICIRCLE] * 100), np.zeros(100, int))
    covered = []
    for seed in range(10):
        noise = np.random.default_rng(100 + seed).normal(size=2000)
        profile = path_profile(arc(seed=seed)[0], SEMICIRCLE, noise, bundle=bundle, n_stops=30)
        covered.append((profile.low[0] < 0) & (profile.high[0] > 0))
    assert 0.82 < np.mean(covered) < 0.96


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(2, 60), st.integers(1, 30), st.integers(0, 100))
def test_a_profile_stays_within_its_column_whatever_the_offset(n_rows, n_features, seed):
    random = np.random.default_rng(seed)
    X, values = random.normal(size=(n_rows, n_features)), random.normal(size=n_rows)
    near, far = (path_profile(X + shift, X[:2] + shift, values).values[0] for shift in (0, 1e6))
    assert values.min() <= near.min() <= near.max() <= values.max()
    np.testing.assert_allclose(near, far, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": [1, 2]}, "a row for each"),
        ({"values": ["a"] * 200}, "must be numbers"),
        ({"labels": ["a"]}, "one for each"),
        ({"n_stops": 1}, "n_stops"),
        ({"n_neighbors": 201}, "n_neighbors"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        path_profile(SEMICIRCLE, SEMICIRCLE, **arguments)


def test_stops_are_evenly_spaced_along_uneven_nodes():
    corner = np.array([[[0, 0], [0.1, 0], [2, 0], [2, 2]]])
    np.testing.assert_allclose(even_stops(corner, 5)[0], [[0, 0], [1, 0], [2, 0], [2, 1], [2, 2]])


def test_on_a_line_the_medoid_of_a_class_is_its_median():
    X = np.random.default_rng(0).exponential(size=(202, 1))
    members = np.arange(202) % 2 == 1
    assert X[medoid(X, members), 0] == np.median(X[members])
    with pytest.raises(ValueError, match="at least one"):
        medoid(X, X[:, 0] < 0)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 0), (1e3, 1e9)])
def test_the_rows_far_apart_are_the_tips_of_an_arc_despite_an_outlier(unit, offset):
    X = np.vstack([arc(200)[0], [[1e4, 0]]])
    tips = X[list(far_apart(X * unit + offset))]
    np.testing.assert_allclose(tips, [[-1, 0], [1, 0]], atol=0.25)


@pytest.mark.parametrize("n_features", [2, 20])
def test_the_support_holds_new_rows_from_the_same_source(n_features):
    X, new = np.random.default_rng(0).normal(size=(2, 1000, n_features))
    support = DataSupport(X)
    assert support.contains(new).mean() == pytest.approx(0.99, abs=0.012)
    assert not support.contains(new + 10).any()
