"""One iteration of variational EM for LL-LVM, and its evidence lower bound (ELBO).

Point i has latent coordinates xᵢ and a local map Cᵢ, with yⱼ − yᵢ ≈ Cᵢ(xⱼ − xᵢ) along the edges
of a graph with Laplacian L. The prior precisions are αI + 2L for each coordinate of x and
(ε11ᵀ + 2L) / u for each entry of C, and γ is the precision of the fit along an edge.

Matrices of size n·d put coordinate r of point i at index r·n + i, so that the slices on which
the updates act are contiguous.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize
from scipy.linalg import lapack

from manifold_core.arrays import Floats
from manifold_core.lllvm import kernels
from manifold_core.lllvm.graph import UnweightedGraph
from manifold_core.threads import lazy


@dataclass(frozen=True, eq=False)
class InferenceProblem:
    """What stays fixed during a fit.

    `data` is (n, m) and centred. It may be a rotation of `n_features` > m columns onto the
    subspace that they span, which changes neither the posterior of x nor the ELBO.
    """

    data: Floats
    graph: UnweightedGraph
    n_features: int
    epsilon: float
    learn_alpha: bool = False
    learn_scale: bool = False

    @lazy
    def dirichlet_energy(self) -> float:
        """tr(YᵀLY): the sum of squared differences along the edges."""
        return float(np.sum(self.data * (self.graph.laplacian @ self.data)))

    @lazy
    def null_bound(self) -> float:
        """The log evidence of the null model: the same graph with every map zero."""
        return self.expected_log_likelihood(self.best_gamma(self.dirichlet_energy))

    @lazy
    def log_determinant(self) -> float:
        """log det(ε11ᵀ + L)."""
        return np.log(self.graph.n * self.epsilon) + np.log(self.graph.eigenvalues[1:]).sum()

    def best_gamma(self, residual: float) -> float:
        return self.n_features * (self.graph.n - 1) / (2 * residual)

    def expected_log_likelihood(self, gamma: float) -> float:
        """E[log p(Y | x, C)]. `gamma` must be `best_gamma` of the expected residual."""
        n = self.graph.n
        per_column = self.log_determinant + (n - 1) * (np.log(2 * gamma) - 1)
        return self.n_features / 2 * (per_column - n * np.log(2 * np.pi))


@dataclass(frozen=True, eq=False)
class MapPosterior:
    """q(C) and the hyperparameters: all that the next iteration depends on."""

    mean: Floats  # (m, d·n)
    covariance: Floats  # (d·n, d·n), shared by the rows of C
    gamma: float
    scale: float
    alpha: float


@dataclass(frozen=True, eq=False)
class VariationalState:
    """The state after an iteration."""

    coordinates: Floats  # (d, n)
    covariance: Floats  # (d·n, d·n)
    maps: MapPosterior
    bound: float


def maps_from_coordinates(
    problem: InferenceProblem, coordinates: Floats, alpha: float
) -> MapPosterior:
    """Fit the maps to an initial embedding of shape (n, d), scaled to suit the prior of x."""
    x = (coordinates - coordinates.mean(axis=0)).T
    x = x * np.sqrt(x.size / (2 * np.sum(x * (x @ problem.graph.laplacian))))
    gamma = 10 * problem.best_gamma(problem.dirichlet_energy)
    scale = 2 * problem.dirichlet_energy / (problem.graph.n * problem.n_features)
    scale = scale if problem.learn_scale else 1.0
    mean, covariance, _, _ = _update_maps(problem, x, np.outer(x, x), gamma, scale)
    return MapPosterior(mean, covariance, gamma, scale, alpha)


def random_maps(
    problem: InferenceProblem, n_components: int, alpha: float, random: np.random.RandomState
) -> MapPosterior:
    """Standard normal maps, the authors' initialisation."""
    size = problem.graph.n * n_components
    mean = random.standard_normal((problem.data.shape[1], size))
    return MapPosterior(
        mean, np.eye(size), 10 * problem.best_gamma(problem.dirichlet_energy), 1.0, alpha
    )


def signal_fractions(problem: InferenceProblem, state: VariationalState) -> Floats:
    """For each latent direction, the mean's share of the expected Dirichlet energy of x.

    A direction that has collapsed to the prior scores near 0.
    """
    x = state.coordinates
    signal = x @ problem.graph.laplacian @ x.T
    return linalg.eigvalsh(signal, signal + _slice_sums(problem.graph, state.covariance)[2])


def iterate(problem: InferenceProblem, maps: MapPosterior) -> VariationalState:
    """Update q(x), q(C) and the hyperparameters in turn. No update can lower the ELBO.

    Raises `LinAlgError` when `maps` is not a valid state, as an extrapolated one may not be.
    """
    graph, dy = problem.graph, problem.n_features
    x, x_covariance, x_log_det = _update_coordinates(problem, maps)
    d, n = x.shape
    moment = np.outer(x, x)
    moment += x_covariance
    x_total, _, x_dirichlet = _slice_sums(graph, moment)
    mean, covariance, c_log_det, explained = _update_maps(
        problem, x, moment, maps.gamma, maps.scale
    )
    c_energy = _map_energy(problem, mean, covariance)

    # The residual's quadratic term follows from q(C) being the optimum, so Ψ− is not needed again.
    residual = problem.dirichlet_energy - explained / 2
    residual += (dy * n * d - np.trace(c_energy) / maps.scale) / (2 * maps.gamma)
    if not residual > 0:
        raise linalg.LinAlgError("The residual is lost in rounding error.")
    gamma, scale, alpha = problem.best_gamma(residual), maps.scale, maps.alpha
    if problem.learn_alpha:
        alpha = _best_alpha(graph, np.trace(x_total) / d)
    x_energy = alpha * x_total + 2 * x_dirichlet

    if problem.learn_scale:
        forward = _rebalancing(x_energy, c_energy / scale, n, dy)
        backward = linalg.inv(forward)
        x, mean = forward @ x, (backward @ mean.reshape(-1, d, n)).reshape(mean.shape)
        _transform(x_covariance, forward)
        _transform(covariance, backward)
        x_energy, c_energy = forward @ x_energy @ forward, backward @ c_energy @ backward
        change = 2 * n * np.linalg.slogdet(forward)[1]
        x_log_det, c_log_det = x_log_det + change, c_log_det - change
        scale = np.trace(c_energy) / (n * d * dy)

    x_prior_log_det = d * np.log(alpha + 2 * graph.eigenvalues).sum()
    c_prior_log_det = d * (problem.log_determinant + (n - 1) * np.log(2) - n * np.log(scale))
    x_divergence = (np.trace(x_energy) - n * d - x_log_det - x_prior_log_det) / 2
    c_divergence = (np.trace(c_energy) / scale - dy * (n * d + c_log_det + c_prior_log_det)) / 2
    bound = problem.expected_log_likelihood(gamma) - x_divergence - c_divergence
    updated = replace(maps, mean=mean, covariance=covariance, gamma=gamma, scale=scale, alpha=alpha)
    return VariationalState(x, x_covariance, updated, float(bound))


def _update_coordinates(
    problem: InferenceProblem, maps: MapPosterior
) -> tuple[Floats, Floats, float]:
    """q(x): its mean, its covariance and that covariance's log-determinant."""
    graph, y = problem.graph, problem.data
    n = graph.n
    moment = maps.mean.T @ maps.mean
    linalg.blas.daxpy(maps.covariance.ravel(), moment.ravel(), a=problem.n_features)
    prior = 2 * graph.laplacian.toarray()
    prior.flat[:: n + 1] += maps.alpha
    covariance, log_det = _posterior_covariance(graph, moment, 1.0, maps.gamma, prior)

    # Σⱼ (Mᵢ + Mⱼ)ᵀ(yᵢ − yⱼ) over neighbours, expanded so that nothing is stored for each edge.
    local = maps.mean.reshape(y.shape[1], -1, n)
    linear_term = np.einsum("kri,ik->ri", local, graph.laplacian @ y)
    linear_term -= np.einsum("kri,ik->ri", local, y) @ graph.adjacency
    neighbor_maps = (graph.adjacency @ maps.mean.reshape(-1, n).T).reshape(n, y.shape[1], -1)
    linear_term += np.einsum("ikr,ik->ri", neighbor_maps, y)
    return maps.gamma * (covariance @ linear_term.ravel()).reshape(-1, n), covariance, log_det


def _update_maps(
    problem: InferenceProblem, x: Floats, moment: Floats, gamma: float, scale: float
) -> tuple[Floats, Floats, float, float]:
    """q(C) from the second moment of x, which is overwritten.

    Returns its mean M, its covariance, that covariance's log-determinant, and ⟨M, H⟩, where
    Hᵢ = Σⱼ (yᵢ − yⱼ)(xᵢ − xⱼ)ᵀ.
    """
    graph, y = problem.graph, problem.data
    prior = (problem.epsilon + 2 * graph.laplacian.toarray()) / scale
    covariance, log_det = _posterior_covariance(graph, moment, -1.0, gamma, prior)
    laplacian, ly = graph.laplacian, graph.laplacian @ y
    cross = np.vstack(
        [along * ly + (laplacian @ along) * y - laplacian @ (along * y) for along in x[:, :, None]]
    ).T
    mean = gamma * cross @ covariance
    return mean, covariance, log_det, float(np.sum(mean * cross))


def _posterior_covariance(
    graph: UnweightedGraph, moment: Floats, sign: float, gamma: float, prior: Floats
) -> tuple[Floats, float]:
    """Invert (γ/2) Ψ±(moment) + I ⊗ prior in the memory of `moment`."""
    starts = graph.adjacency.indptr.astype(np.int64)
    neighbors = graph.adjacency.indices.astype(np.int64)
    kernels.precision(starts, neighbors, graph.green, moment, sign, float(gamma) / 2, prior)
    # The transpose is in LAPACK's order, which spares a copy; its lower triangle is our upper.
    factor, failed = lapack.dpotrf(moment.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise linalg.LinAlgError("The posterior precision is not positive definite.")
    log_det = -2 * float(np.log(factor.diagonal()).sum())
    covariance = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
    kernels.mirror(covariance)
    return covariance, log_det


def _slice_sums(graph: UnweightedGraph, matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Each slice's inner products with I, with 11ᵀ and with L: three d × d matrices."""
    n = graph.n
    slices = matrix.reshape(len(matrix) // n, n, -1, n)
    entries = graph.laplacian.tocoo()
    dirichlet = np.tensordot(entries.data, slices[:, entries.row, :, entries.col], axes=1)
    return np.einsum("risi->rs", slices), slices.sum(axis=1).sum(axis=2), dirichlet


def _map_energy(problem: InferenceProblem, mean: Floats, covariance: Floats) -> Floats:
    """The expected value of the quadratic form in the prior of C, as a d × d matrix."""
    graph = problem.graph
    _, common, dirichlet = _slice_sums(graph, covariance)
    local = mean.reshape(len(mean), -1, graph.n)
    totals = local.sum(axis=2)
    smoothed = (mean.reshape(-1, graph.n) @ graph.laplacian).reshape(local.shape)
    common = problem.n_features * common + totals.T @ totals
    dirichlet = problem.n_features * dirichlet + np.einsum("kri,ksi->rs", local, smoothed)
    return problem.epsilon * common + 2 * dirichlet


def _best_alpha(graph: UnweightedGraph, mean_square: float) -> float:
    """Solve Σᵢ 1 / (α + 2λᵢ) = mean_square. The sum lies between 1/α and n/α."""
    spectrum = 2 * graph.eigenvalues

    def excess(log_alpha: float) -> float:
        return np.sum(1 / (np.exp(log_alpha) + spectrum)) - mean_square

    return float(np.exp(optimize.brentq(excess, *np.log(np.array([0.5, graph.n]) / mean_square))))


def _rebalancing(x_energy: Floats, c_energy: Floats, n: int, dy: int) -> Floats:
    """The symmetric Q for which x → Qx, C → CQ⁻¹ best suits both priors.

    The likelihood is invariant under this change, so plain EM converges slowly along it.
    """

    def root(matrix: Floats) -> Floats:
        values, vectors = linalg.eigh(matrix)
        if values[0] <= 0:
            raise linalg.LinAlgError("A second moment is not positive definite.")
        return vectors * np.sqrt(values) @ vectors.T

    half = root(x_energy)
    values, vectors = linalg.eigh(half @ c_energy @ half)
    kappa = n * (dy - 1)
    vectors = linalg.solve(half, vectors)
    change = root(vectors * (2 * values / (kappa + np.sqrt(kappa**2 + 4 * values))) @ vectors.T)
    return change * np.sqrt(n * len(half) / np.trace(change @ x_energy @ change))


def _transform(covariance: Floats, change: Floats) -> None:
    """Apply a d × d matrix to every point's coordinates, on both sides and in place."""
    d = len(change)
    rows = (change @ covariance.reshape(d, -1)).reshape(len(covariance), d, -1)
    np.matmul(change, rows, out=covariance.reshape(rows.shape))
