import pickle
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from scipy import sparse
from sklearn.manifold import trustworthiness
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifold_core.baselines.scores import r_squared
from manifold_core.data import prepare, read_table
from manifold_core.lllvm import LLLVM, ORIGINAL_SETTINGS, EmbeddingWarning, candidate_edges, em
from manifold_core.lllvm.graph import neighbor_graph
from manifold_core.lllvm.inference import iterate
from manifold_core.lllvm.multistart import TrustworthinessLoss
from tests.lllvm.samples import half_pipe, roll

pytestmark = pytest.mark.filterwarnings("ignore::manifold_core.lllvm.EmbeddingWarning")


@pytest.fixture(scope="module")
def pipe_model():
    return LLLVM(n_neighbors=7).fit(half_pipe()[0])


@parametrize_with_checks([LLLVM(max_iter=3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_works_in_a_pipeline_and_a_grid_search():
    data, truth = half_pipe(80)
    pipeline = make_pipeline(StandardScaler(), LLLVM(max_iter=7), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"lllvm__n_neighbors": [6, 9]}, cv=2)
    assert search.fit(data, truth[:, 0] > 1.5).best_score_ > 0.85
    unsupervised = GridSearchCV(LLLVM(max_iter=7), {"n_components": [1, 2]}, cv=2).fit(data)
    assert unsupervised.best_params_ == {"n_components": 2}


def test_prunes_a_rolls_short_circuits_and_unrolls_it():
    data, truth = roll(400, 0)
    model = LLLVM(n_neighbors=10).fit(data)

    def spans(edges):
        return np.abs(truth[edges[:, 0], 0] - truth[edges[:, 1], 0])

    assert spans(model.pruned_edges_)[0] > 5
    assert spans(model.edges_).max() < 5
    assert r_squared(model.embedding_, truth) > 0.98
    assert model.converged_
    assert model.warnings_ == []


def test_a_short_circuit_lowers_the_bound_and_heads_the_ranking(pipe_model):
    data, truth = half_pipe()
    ends = sorted([truth[:, 0].argmin(), truth[:, 0].argmax()])
    whole, shorted = pipe_model.refit(data), pipe_model.refit(data, add=[ends])
    assert shorted.lower_bound_ < whole.lower_bound_ - 5
    assert shorted.edges_[0].tolist() == ends
    mended = shorted.refit(data, remove=[ends])
    assert mended.lower_bound_ == pytest.approx(whole.lower_bound_, abs=1e-6)


def test_refit_refuses_what_it_cannot_do(pipe_model):
    data, _ = half_pipe()
    with pytest.raises(ValueError, match="disconnected"):
        pipe_model.refit(data, remove=pipe_model.edges_[(pipe_model.edges_ == 0).any(axis=1)])
    with pytest.raises(ValueError, match="Row 500 is not"):
        pipe_model.refit(data, add=[(0, 500)])
    with pytest.raises(ValueError, match="same data"):
        pipe_model.refit(data[::-1])


@pytest.mark.parametrize("factor", [1e-100, 1e-3, 1e6])
def test_units_change_nothing_but_the_density(pipe_model, factor):
    data, _ = half_pipe()
    model = LLLVM(n_neighbors=7).fit((data + 100) * factor)
    np.testing.assert_allclose(model.embedding_, pipe_model.embedding_, atol=1e-5)
    np.testing.assert_allclose(model.local_maps_ / factor, pipe_model.local_maps_, atol=1e-5)
    shift = 3 * (len(data) - 1) * np.log(factor)
    assert model.lower_bound_ + shift == pytest.approx(pipe_model.lower_bound_, abs=1e-4)


def test_new_points_go_in_and_come_back(pipe_model):
    data, truth = half_pipe(200, seed=1)
    placed = pipe_model.transform(data)
    assert r_squared(placed, truth) > 0.97
    assert (
        np.mean((pipe_model.inverse_transform(placed) - data) ** 2) < 0.01 * data.var(axis=0).mean()
    )
    np.testing.assert_array_equal(pipe_model.transform(half_pipe()[0]), pipe_model.embedding_)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipe_model)).transform(data), placed)


def test_local_maps_are_tangent_to_the_surface(pipe_model):
    normals = half_pipe()[0] * [1, 1, 0]
    planes = np.linalg.qr(pipe_model.local_maps_)[0]
    assert np.median(np.linalg.norm(np.einsum("nk,nkd->nd", normals, planes), axis=1)) < 0.2
    assert np.linalg.eigvalsh(pipe_model.embedding_covariances_).min() > 0


def test_duplicates_and_constant_columns_change_nothing(pipe_model):
    data = np.column_stack([half_pipe()[0], np.full(90, 0.1)])
    model = LLLVM(n_neighbors=7).fit(np.tile(data, (4, 1)))
    np.testing.assert_allclose(model.embedding_, np.tile(pipe_model.embedding_, (4, 1)), atol=1e-7)
    assert model.lower_bound_ == pytest.approx(pipe_model.lower_bound_)
    assert (model.inverse_transform([[0, 0]])[:, 3] == 0.1).all()


def test_more_columns_than_rows():
    data, truth = half_pipe(60)
    wide = np.sin(data @ np.random.default_rng(0).normal(size=(3, 200)) / 2)
    model = LLLVM(n_neighbors=6).fit(wide)
    assert model.local_maps_.shape == (60, 200, 2)
    assert r_squared(model.embedding_, truth) > 0.8
    assert model.score(wide) > 0.9


def test_landmarks_stand_in_for_a_long_table():
    data, truth = roll(6000, 0)
    model = LLLVM(n_neighbors=7, n_landmarks=200).fit(data)
    assert len(model.fitted_rows_) == 200
    assert r_squared(model.embedding_, truth) > 0.98


def test_a_given_graph_is_used_as_it_is():
    data, _ = half_pipe(40)
    graph = kneighbors_graph(data, 6).toarray()
    graph[0, np.linalg.norm(data - data[0], axis=1).argmax()] = 1
    graph = (graph + graph.T) > 0
    model = LLLVM().fit(data, graph=graph)
    assert sorted(model.edges_.tolist()) == np.argwhere(np.triu(graph)).tolist()


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.ones((3, 3)), "6 × 6"),
        (np.ones((6, 6)), "zero diagonal"),
        (np.eye(6, k=1), "symmetric"),
        (0.5 - np.eye(6) / 2, "only 0 and 1"),
        (np.eye(6)[::-1], "disconnected: it has 3 pieces"),
    ],
)
def test_a_bad_graph_is_refused_with_the_cause(graph, message):
    with pytest.raises(ValueError, match=message):
        LLLVM().fit(half_pipe(6)[0], graph=graph)


def test_identical_rows_are_refused():
    with pytest.raises(ValueError, match="4 distinct rows, and the data has 1"):
        LLLVM().fit(np.ones((20, 3)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.vstack([half_pipe(30)[0], half_pipe(30, 1)[0] + 20]), "2 pieces were joined"),
        (half_pipe(8)[0], "7 neighbours and not 10"),
        (np.random.default_rng(0).normal(size=(80, 30)), "collapse"),
        (half_pipe(30)[1], "nothing to unroll"),
    ],
)
def test_doubtful_results_come_with_a_warning(data, message):
    with pytest.warns(EmbeddingWarning, match=message):
        assert np.isfinite(LLLVM().fit_transform(data)).all()


@pytest.mark.parametrize("settings", [{}, {"learn_alpha": True}, ORIGINAL_SETTINGS])
def test_no_plain_step_is_rejected_and_progress_follows_the_fit(settings):
    seen, settings = [], settings | {"tol": 0, "max_iter": 15, "early_stopping": False}
    model = LLLVM(**settings).fit(half_pipe(50)[0], progress=seen.append)
    # A plain step that lowered the ELBO would have ended the run, with another reason.
    assert model.stop_reason_ == "max_iter"
    assert model.n_iter_ >= (11 if model.accelerate else 15)
    np.testing.assert_array_equal(seen[-1].lower_bounds, model.lower_bounds_)


@pytest.mark.parametrize("fault", ["falls", "raises"])
def test_a_rejected_step_is_not_convergence(monkeypatch, fault):
    calls = count(1)

    def faulty(problem, maps):
        state = iterate(problem, maps)
        if next(calls) < 3:
            return state
        if fault == "raises":
            raise np.linalg.LinAlgError
        return replace(state, bound=state.bound - 1e3)

    monkeypatch.setattr(em, "iterate", faulty)
    model = LLLVM(init="isomap", prune=False).fit(half_pipe(50)[0])
    assert (model.converged_, model.stop_reason_, model.n_iter_) == (False, "rounding_error", 2)


def test_sparse_input_is_refused(pipe_model):
    data = sparse.csr_array(half_pipe()[0])
    model = pipe_model
    for method in (LLLVM().fit, model.transform, model.refit, model.score, model.inverse_transform):
        with pytest.raises(ValueError, match="sparse"):
            method(data)


def test_the_control_edge_is_as_long_as_the_short_circuit_but_stays_on_the_surface():
    data, truth = roll(600, 0)
    distances = np.linalg.norm(truth[:, None] - truth, axis=2)
    graph = neighbor_graph(distances, 7)
    short, harmless = candidate_edges(data, graph.adjacency)
    lengths = [np.linalg.norm(data[i] - data[j]) for i, j in (short, harmless)]
    assert lengths[1] == pytest.approx(lengths[0], rel=0.05)
    assert distances[tuple(short)] > 4 * lengths[0]
    assert distances[tuple(harmless)] < 1.25 * lengths[1]
    assert candidate_edges(data[:5], 1 - np.eye(5)) is None


def test_the_loss_is_one_less_scikit_learns_trustworthiness():
    data = np.random.default_rng(0).normal(size=(60, 5))
    expected = 1 - trustworthiness(data, data[:, :2], n_neighbors=10)
    assert TrustworthinessLoss(data)(data[:, :2]) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["penguins.csv", "spiral.txt", "small_plink.eigenvec"])
def test_clustered_files_keep_their_neighbourhoods(shared, name):
    data = prepare(read_table(shared / "data" / "uploads" / name)).all_columns
    assert trustworthiness(data, LLLVM().fit_transform(data), n_neighbors=10) > 0.94


@pytest.mark.parametrize("n_landmarks", ["auto", 60])
def test_a_far_outlier_is_placed_but_does_not_swamp_the_fit(n_landmarks):
    data, truth = half_pipe()
    with pytest.warns(EmbeddingWarning, match="Far outliers .* 1 of 91 rows"):
        model = LLLVM(n_neighbors=7, n_landmarks=n_landmarks).fit(np.vstack([data, [1e6, 0, 0]]))
    assert 90 not in model.fitted_rows_
    assert np.isfinite(model.embedding_).all()
    assert r_squared(model.embedding_[:90], truth) > 0.98


def test_a_distant_cluster_is_fitted_but_not_a_wild_row_beyond_it():
    data = np.vstack([half_pipe(140)[0], half_pipe(12, 1)[0] + 40, [1e6, 0, 0]])
    rows = LLLVM().initial_graph(data).rows
    assert 152 not in rows
    assert np.sum(rows >= 140) >= 10


@pytest.mark.parametrize("rows", [[90], [-1], [1.5], np.arange(90) < 10])
def test_held_out_rows_must_be_row_numbers(rows):
    with pytest.raises(ValueError, match="hold_out must list row numbers from 0 to 89"):
        LLLVM().fit(half_pipe()[0], hold_out=rows)
