import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from manifold_core.lllvm import diagnostics
from manifold_core.lllvm.graph import UnweightedGraph
from manifold_core.lllvm.inference import InferenceProblem, MapPosterior, iterate, random_maps
from tests.lllvm.samples import connected_graph


def random_problem(seed, n, dy, d, **learning):
    random = np.random.RandomState(seed)
    data = np.tanh(random.normal(size=(n, d)) @ random.normal(size=(d, dy)))
    data += 0.1 * random.normal(size=data.shape)
    data -= data.mean(axis=0)
    problem = InferenceProblem(data, connected_graph(data, 2), dy, 0.01, **learning)
    return problem, random_maps(problem, d, 0.5, random)


def test_plain_iterations_match_the_authors_implementation(shared):
    reference = np.load(shared / "data" / "lllvm_reference.npz")
    data, d = reference["Y"], int(reference["dx"])
    n, dy = data.shape
    order = np.arange(n * d).reshape(n, d).T.ravel()
    both = np.ix_(order, order)
    problem = InferenceProblem(
        data, UnweightedGraph.from_adjacency(reference["G"], n), dy, float(reference["epsilon"])
    )
    gamma, alpha = float(reference["gamma_0"]), float(reference["alpha"])
    maps = MapPosterior(
        reference["mean_C_0"][:, order], reference["cov_C_0"][both], gamma, 1.0, alpha
    )
    states = {}
    for step in range(1, 6):
        states[step] = iterate(problem, maps)
        maps = states[step].maps
    for step in (1, 5):
        state = states[step]
        for ours, theirs in [
            (state.coordinates.T, reference[f"mean_x_{step}"]),
            (state.covariance, reference[f"cov_x_{step}"][both]),
            (state.maps.mean, reference[f"mean_C_{step}"][:, order]),
            (state.maps.covariance, reference[f"cov_C_{step}"][both]),
            (state.maps.gamma, reference[f"gamma_{step}"]),
        ]:
            assert np.abs(ours - theirs).max() <= 1e-8 * np.abs(theirs).max()
        assert state.bound == pytest.approx(float(reference[f"bound_{step}"]), abs=1e-5)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    n=st.integers(5, 25),
    dy=st.integers(1, 6),
    d=st.integers(1, 3),
    learn_alpha=st.booleans(),
    learn_scale=st.booleans(),
)
def test_no_iteration_lowers_the_bound(seed, n, dy, d, learn_alpha, learn_scale):
    problem, maps = random_problem(seed, n, dy, d, learn_alpha=learn_alpha, learn_scale=learn_scale)
    bounds = []
    for _ in range(10):
        state = iterate(problem, maps)
        maps = state.maps
        bounds.append(state.bound)
    assert np.diff(bounds).min() > -1e-8


@pytest.mark.parametrize("learning", [False, True])
def test_the_bound_agrees_with_monte_carlo(learning):
    n, dy, d, draws = 6, 3, 2, 60_000
    problem, maps = random_problem(3, n, dy, d, learn_alpha=learning, learn_scale=learning)
    for _ in range(3):
        state = iterate(problem, maps)
        maps = state.maps
    random = np.random.default_rng(0)
    adjacency = problem.graph.adjacency.toarray()
    laplacian = np.diag(adjacency.sum(axis=1)) - adjacency

    def centred_normal(precision, copies=1):
        return multivariate_normal(cov=np.kron(np.eye(copies), np.linalg.inv(precision)))

    q_x = multivariate_normal(state.coordinates.ravel(), state.covariance)
    q_c = multivariate_normal(cov=maps.covariance)
    x, c_noise = q_x.rvs(draws, random), q_c.rvs((draws, dy), random)
    c = maps.mean + c_noise
    total = centred_normal(maps.alpha * np.eye(n) + 2 * laplacian, d).logpdf(x) - q_x.logpdf(x)
    c_prior = centred_normal((problem.epsilon + 2 * laplacian) / maps.scale, d)
    total += (c_prior.logpdf(c) - q_c.logpdf(c_noise)).sum(axis=1)

    x, c = x.reshape(draws, d, n), c.reshape(draws, dy, d, n)
    pull = np.zeros((draws, dy, n))
    for i, j in zip(*adjacency.nonzero(), strict=True):
        pull[..., i] += np.einsum("skr,sr->sk", c[..., i] + c[..., j], x[..., i] - x[..., j])
    precision = problem.epsilon + 2 * maps.gamma * laplacian
    mean = maps.gamma * pull @ np.linalg.inv(precision)
    total += centred_normal(precision).logpdf(problem.data.T - mean).sum(axis=1)
    error = total.std() / np.sqrt(draws)
    assert error < 0.03
    assert state.bound == pytest.approx(total.mean(), abs=4 * error)


def test_relative_covariances_are_those_about_the_centroid():
    n, d = 7, 2
    factor = np.random.default_rng(0).normal(size=(n * d, n * d))
    centring = np.kron(np.eye(d), np.eye(n) - 1 / n)
    expected = centring @ factor @ factor.T @ centring
    blocks = diagnostics.relative_blocks(factor @ factor.T, n)
    for point in range(n):
        np.testing.assert_allclose(blocks[point], expected[point::n, point::n])
