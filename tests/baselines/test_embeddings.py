import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from threadpoolctl import threadpool_info

from manifold_core.baselines.embeddings import BASELINES, embed_with, embed_with_all
from manifold_core.baselines.gplvm import fit_gplvm, negative_log_posterior
from manifold_core.baselines.scores import neighbor_error, r_squared
from tests.lllvm.samples import half_pipe


def test_the_gplvm_objective_and_its_gradient():
    random = np.random.default_rng(0)
    data, parameters = random.normal(size=(8, 3)), random.normal(size=8 * 2 + 4)
    x, (*relevances, signal, noise) = parameters[:16].reshape(8, 2), np.exp(parameters[16:])
    covariance = signal * np.exp(-((x[:, None] - x) ** 2) @ relevances / 2) + noise * np.eye(8)
    likelihood = multivariate_normal(cov=covariance).logpdf(data.T).sum()
    value, gradient = negative_log_posterior(parameters, data)
    assert value == pytest.approx(-likelihood - 12 * np.log(2 * np.pi) + np.sum(x**2) / 2)
    numeric = approx_fprime(parameters, lambda p: negative_log_posterior(p, data)[0], 1e-7)
    np.testing.assert_allclose(gradient, numeric, atol=1e-4)


def test_the_gplvm_switches_off_a_dimension_that_a_curve_does_not_need():
    random = np.random.default_rng(0)
    t = np.linspace(-1, 1, 50)
    data = np.sin(np.outer(t, random.uniform(0.5, 2, 12)) + random.uniform(0, 6, 12))
    fit = fit_gplvm(data + 0.02 * random.normal(size=data.shape))
    spread = fit.embedding.std(axis=0)
    assert r_squared(fit.embedding, t) > 0.98
    assert spread.min() < 0.3 * spread.max()


def test_every_baseline_runs_and_one_failure_stops_no_other(monkeypatch):
    monkeypatch.setitem(BASELINES, "LLE", lambda data, d, k: np.linalg.inv(np.zeros((2, 2))))
    data, truth = half_pipe(60)
    attempts = {attempt.method: attempt for attempt in embed_with_all(data * 1e30)}
    assert attempts.pop("LLE").failure == "Singular matrix"
    assert len(attempts) == 5
    assert all(r_squared(attempt.embedding, truth) > 0.8 for attempt in attempts.values())


def test_scores_by_hand():
    line = np.array([[0.0], [1.0], [1.1], [3.0], [10.0]])
    assert neighbor_error(line, ["a", "a", None, "b", "b"]) == 0.25
    assert neighbor_error(line, [None] * 5) is None
    square = np.array([[0.0, 0], [2, 0], [0, 1], [2, 1]])
    assert r_squared(5 * square[:, :1] + 1, square) == pytest.approx(0.8)


def test_a_baseline_starts_no_threads_of_blas_or_openmp(monkeypatch):
    def count_threads(data, *_):
        return np.array([pool["num_threads"] for pool in threadpool_info()])

    monkeypatch.setitem(BASELINES, "PCA", count_threads)
    assert set(embed_with("PCA", np.eye(3)).embedding) == {1}


@pytest.mark.parametrize(("method", "size"), [("Isomap", 250), ("GP-LVM", 40)])
def test_the_same_numbers_give_the_same_embedding_to_the_last_digit(method, size):
    data = np.random.default_rng(0).normal(size=(size, 3))
    first, second = (embed_with(method, each) for each in (data, np.asfortranarray(data)))
    assert not first.failure
    np.testing.assert_array_equal(first.embedding, second.embedding)
