import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import norm, special_ortho_group
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifold_core.statistics.clustering import GeodesicClustering, cluster_stability
from manifold_core.statistics.clustering.mixture import fit_mixture


def blobs(centres, size, seed=0):
    centres = np.array(centres, dtype=float)
    classes = np.arange(len(centres)).repeat(size)
    noise = np.random.default_rng(seed).standard_normal((len(classes), centres.shape[1]))
    return centres[classes] + noise, classes


def moons(size=300):
    return make_moons(size, noise=0.06, random_state=0)


def moons_in_noise():
    X, classes = moons()
    noise = 0.02 * np.random.default_rng(0).standard_normal((len(X), 18))
    return np.hstack([X, noise]) @ special_ortho_group.rvs(20, random_state=0), classes


SHAPES = {
    "moons": moons,
    "rings": lambda: make_circles(500, noise=0.05, factor=0.5, random_state=0),
    "moons in 20-D": moons_in_noise,
    "1-D": lambda: blobs([[0], [7], [14]], 80),
    "50-D": lambda: blobs(8 * np.eye(50)[:5], 80),
    "25 blobs": lambda: blobs(7 * np.indices((5, 5)).reshape(2, -1).T, 50),
    "unequal sizes": lambda: blobs([[0, 0], [60, 0], [60, 9]], [900, 30, 30]),
}


@parametrize_with_checks([GeodesicClustering()])
def test_it_is_a_scikit_learn_clusterer(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_are_found_with_and_without_their_number(name):
    X, classes = SHAPES[name]()
    for count in ("auto", classes.max() + 1):
        model = GeodesicClustering(count).fit(X)
        assert model.n_clusters_ == classes.max() + 1
        assert adjusted_rand_score(classes, model.labels_) > 0.97


def test_overlapping_gaussians_are_parted_nearly_as_well_as_by_the_bayes_rule():
    X, classes = blobs([[0, 0], [4, 0], [2, 3.5]], 250)
    nearest = np.linalg.norm(X[:, None] - [[0, 0], [4, 0], [2, 3.5]], axis=2).argmin(axis=1)
    found = GeodesicClustering().fit_predict(X)
    assert adjusted_rand_score(classes, found) > adjusted_rand_score(classes, nearest) - 0.03


def test_gaussians_with_no_valley_are_parted_when_their_number_is_given():
    X, classes = blobs([[0, 0], [0, 0]], 200)
    X *= np.array([[10, 0.3], [0.3, 10]])[classes]
    assert adjusted_rand_score(classes, GeodesicClustering(2).fit_predict(X)) > 0.85


@pytest.mark.parametrize("dimension", [1, 2, 5, 50])
@pytest.mark.parametrize("kind", ["standard_normal", "random"])
def test_a_blob_or_a_cube_is_one_cluster(kind, dimension):
    X = getattr(np.random.default_rng(0), kind)((400, dimension))
    labels = GeodesicClustering().fit_predict(X)
    assert labels.max() == 0
    assert np.mean(labels == -1) < 0.03


def test_real_data(shared):
    birds = pd.read_csv(shared / "data/uploads/penguins.csv").dropna(subset="body_mass_g")
    X = birds.iloc[:, 2:6]
    for count in (3, "auto"):
        found = GeodesicClustering(count).fit_predict((X - X.mean()) / X.std())
        assert adjusted_rand_score(birds.species, found) > 0.93
    jain = pd.read_csv(shared / "data/shapes/sipu_jain.csv")
    for count, goal in ((2, 0.99), ("auto", 0.89)):
        found = GeodesicClustering(count).fit_predict(jain.iloc[:, :2])
        assert adjusted_rand_score(jain["class"], found) > goal


@pytest.mark.parametrize("rounded", [False, True])
def test_unit_origin_rotation_and_constant_columns_change_nothing(rounded):
    X, _ = blobs([[0, 0], [5, 0], [2, 5]], [150, 100, 60])
    X = np.round(2 * X) if rounded else X
    expected = GeodesicClustering().fit_predict(X)
    assert expected.max() == 2
    turned = np.hstack([X, 0 * X]) @ special_ortho_group.rvs(4, random_state=0)
    for other in (1e-200 * X, 1e200 * X, X + 1e6, turned):
        np.testing.assert_array_equal(GeodesicClustering().fit_predict(other), expected)


def test_repeated_rows_count_once():
    X, _ = moons()
    expected = GeodesicClustering().fit_predict(X)
    nearly = np.vstack([X * (1 + 1e-15 * copy) for copy in range(4)])
    for repeated in (np.tile(X, (3, 1)), np.vstack([X, X[[7] * 500]]), nearly):
        found = GeodesicClustering().fit_predict(repeated)
        assert adjusted_rand_score(expected, found[: len(X)]) == 1


@pytest.mark.parametrize(("size", "steps"), [(500, 1), (30_000, 8)])
def test_rounded_rows_keep_their_density(size, steps):
    X, classes = blobs([[0, 0], [5, 0]], size)
    model = GeodesicClustering().fit(np.round(steps * X))
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(classes, model.labels_) > 0.93


@pytest.mark.parametrize("distance", [3, 1000, 1e300])
@pytest.mark.parametrize("count", [2, "auto"])
def test_a_far_row_is_noise_and_takes_no_cluster(distance, count):
    X, classes = moons()
    labels = GeodesicClustering(count).fit_predict(np.vstack([X, [distance, distance]]))
    assert labels[-1] == -1
    assert adjusted_rand_score(classes, labels[:-1]) > 0.99


def test_a_large_table_is_labelled_from_a_sample_and_so_are_new_rows():
    X, classes = blobs([[0, 0], [8, 0]], [4000, 16000])
    model = GeodesicClustering().fit(X)
    assert np.mean(model.labels_ == 1 - classes) > 0.99
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.predict([[8, 0.1], [0, 0.1], [4, 30]]).tolist() == [0, 1, -1]


@settings(max_examples=40, deadline=None)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 40), st.integers(1, 3)),
        elements=st.integers(-3, 3) | st.integers(-(10**6), 10**6),
    ),
    st.integers(1, 6),
)
def test_any_table_gives_exactly_the_clusters_asked_for(X, count):
    count = min(count, len(np.unique(X, axis=0)))
    for model in (GeodesicClustering(count).fit(X), GeodesicClustering().fit(X)):
        sizes = np.bincount(model.labels_[model.labels_ >= 0])
        assert len(sizes) == model.n_clusters_
        assert model.n_clusters in ("auto", len(sizes))
        assert sizes.min() > 0
        assert (np.diff(sizes) <= 0).all()


@pytest.mark.parametrize(
    ("count", "shape", "message"),
    [
        (0, (9, 2), "n_clusters must be"),
        (2.5, (9, 2), "n_clusters must be"),
        ("many", (9, 2), "n_clusters must be"),
        (101, (200, 2), "from 1 to 100"),
        (10, (9, 2), "as many distinct rows"),
        (2, (9, 51), "at most 50 features"),
    ],
)
def test_bad_input_is_named(count, shape, message):
    with pytest.raises(ValueError, match=message):
        GeodesicClustering(count).fit(np.random.default_rng(0).random(shape))


def test_the_saddle_of_two_gaussians_matches_its_closed_form():
    half = norm.ppf((np.arange(1500) + 0.5) / 1500)
    mixture = fit_mixture(np.concatenate([half, half + 4])[:, None], spacing=0.01, seed=0)
    expected = np.log((norm.pdf(0) + norm.pdf(4)) / (2 * norm.pdf(2)))
    assert mixture.peaks - mixture.saddles[0, 1] == pytest.approx([expected] * 2, abs=0.02)


def test_stability_tells_a_real_cluster_from_an_arbitrary_cut():
    X, _ = blobs([[0, 0], [30, 0]], [200, 60])
    model = GeodesicClustering(3).fit(X)
    calls = []
    stability = cluster_stability(model, X, 8, lambda *report: calls.append(report))
    real = model.predict([[30, 0]])[0]
    assert stability[real] > 0.9
    assert np.delete(stability, real).min() < 0.6
    assert [share for share, _ in calls] == [done / 8 for done in range(1, 9)]
    np.testing.assert_array_equal(calls[-1][1], stability)
    with pytest.raises(ValueError, match="rows that the model was fitted to"):
        cluster_stability(model, X[:100])
