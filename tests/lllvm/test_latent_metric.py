import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.exceptions import NotFittedError

from manifold_core import LLLVM, load_example
from manifold_core.lllvm import OFF_DATA_FACTOR
from manifold_core.lllvm.latent_metric import LatentTensor
from tests.lllvm.samples import half_pipe, roll

pytestmark = pytest.mark.filterwarnings("ignore::manifold_core.lllvm.EmbeddingWarning")


def distant_pairs(truth, count, min_distance):
    pairs = np.random.default_rng(0).integers(len(truth), size=(20 * count, 2))
    distances = np.linalg.norm(truth[pairs[:, 0]] - truth[pairs[:, 1]], axis=1)
    return pairs[distances > min_distance][:count].T, distances[distances > min_distance][:count]


def test_geodesic_lengths_are_those_on_the_swiss_roll():
    errors = []
    for seed in range(2):
        data, truth = roll(400, seed)
        model = LLLVM(n_neighbors=7).fit(data)
        pairs, expected = distant_pairs(truth, 30, 4)
        paths = model.metric_.geodesics(*model.embedding_[pairs])
        assert paths.converged.all()
        errors.extend(np.abs(paths.length / expected - 1))
    # The prior smooths the maps, and that, not the solver, limits the accuracy.
    assert np.median(errors) < 0.05
    assert np.quantile(errors, 0.95) < 0.2


def test_geodesics_go_round_a_hole():
    data = load_example("dome", seed=1).features.to_numpy()
    model = LLLVM().fit(data)
    starts = np.flatnonzero(data[:, 2] > 0.7)[:8]
    ends = KDTree(data).query(data[starts] * [-1, -1, 1])[1]
    paths = model.metric_.geodesics(model.embedding_[starts], model.embedding_[ends])
    decoded = model.inverse_transform(paths.at(np.linspace(0, 1, 40)).reshape(-1, 2))
    # The hole's edge is a circle of radius 0.6: the way across is 1.29 long, and round it 1.88.
    assert np.linalg.norm(decoded[:, :2], axis=1).min() > 0.45
    steps = np.linalg.norm(np.diff(decoded.reshape(len(starts), -1, 3), axis=1), axis=2)
    np.testing.assert_allclose(steps.sum(axis=1), 1.88, rtol=0.15)
    straight = model.metric_.straight_length(model.embedding_[starts], model.embedding_[ends])
    assert (straight > 2 * paths.length).all()


@pytest.mark.parametrize("n_components", [1, 3])
def test_lengths_in_one_and_three_latent_dimensions(n_components):
    random = np.random.default_rng(0)
    truth = random.uniform(0, 2, (80 * n_components, n_components))
    data = np.column_stack([np.cos(truth[:, 0]), np.sin(truth[:, 0]), truth[:, 1:]])
    model = LLLVM(n_components).fit(data)
    pairs, expected = distant_pairs(truth, 4, 1)
    lengths = model.metric_.distance(*model.embedding_[pairs])
    np.testing.assert_allclose(lengths, expected, rtol=0.1)


def test_the_metric_is_lazy_picklable_in_the_datas_unit_and_renewed_by_a_fit():
    data, model = half_pipe(60)[0], LLLVM(n_neighbors=7)
    with pytest.raises(NotFittedError):
        _ = model.metric_
    size = len(pickle.dumps(model.fit(data)))
    metric, (start, end) = model.metric_, model.embedding_[:2]
    assert model.metric_ is metric
    assert len(pickle.dumps(model)) > size
    assert metric.contains(model.embedding_).all()
    length = metric.distance(start, end)
    assert pickle.loads(pickle.dumps(model)).metric_.distance(start, end) == pytest.approx(length)
    scaled = model.fit(1000 * data).metric_.distance(start, end)
    assert scaled == pytest.approx(1000 * length, rel=1e-3)


def test_the_tensor_is_the_mean_of_sampled_maps():
    model = LLLVM(n_neighbors=7).fit(half_pipe(60)[0])
    noise = np.random.default_rng(0).normal(size=(4000, *model.local_maps_.shape))
    maps = model.local_maps_ + noise @ np.linalg.cholesky(model.local_map_covariances_).mT
    sampled = LatentTensor(model.embedding_, (maps.mT @ maps).mean(axis=0))(model.embedding_)
    found = model.metric_.matrix(model.embedding_)
    np.testing.assert_allclose(found, sampled, atol=0.01 * found.max())


@settings(max_examples=25)
@given(seed=st.integers(0, 1000), n=st.integers(3, 40), d=st.integers(1, 3))
def test_the_tensor_is_positive_definite_everywhere_and_large_far_away(seed, n, d):
    random = np.random.default_rng(seed)
    coordinates, roots = random.standard_t(3, (n, d)), random.normal(size=(n, d + 1, d))
    tensor = LatentTensor(coordinates, roots.mT @ roots)
    places = random.normal(size=(50, d)) * np.geomspace(0.1, 1e6, 50)[:, None]
    assert np.linalg.eigvalsh(tensor(places)).min() > 0
    far = OFF_DATA_FACTOR**2 * np.sum(roots**2) / (n * d) * np.eye(d)
    np.testing.assert_allclose(tensor(np.full((1, d), 1e6))[0], far, atol=1e-9)
