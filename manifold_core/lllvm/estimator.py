"""The locally linear latent variable model as a scikit-learn transformer."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from manifold_core.arrays import Floats, Integers
from manifold_core.lllvm import diagnostics
from manifold_core.lllvm.atlas import Atlas
from manifold_core.lllvm.em import VariationalEM
from manifold_core.lllvm.inference import (
    InferenceProblem,
    MapPosterior,
    maps_from_coordinates,
    random_maps,
)
from manifold_core.lllvm.initializers import INITIALIZERS
from manifold_core.lllvm.latent_metric import LatentGeometry
from manifold_core.lllvm.multistart import (
    InitialEmbedding,
    MonitoredRun,
    TrustworthinessLoss,
    best_short_run,
    initial_embeddings,
)
from manifold_core.lllvm.training_graph import TrainingGraph, build_training_graph
from manifold_core.metrics import CustomMetric
from manifold_core.threads import serial_libraries

# The authors' choices, as keywords for `LLLVM`.
ORIGINAL_SETTINGS: dict[str, Any] = {
    "init": "random",
    "prune": False,
    "epsilon": 1e-3,
    "learn_scale": False,
    "accelerate": False,
    "early_stopping": False,
}


class EmbeddingWarning(UserWarning):
    """The fit finished, but its result should be read with care."""


@dataclass(frozen=True)
class FitProgress:
    """One run's state. While `initializing`, a run from another initialisation may follow."""

    rows: Integers
    embedding: Floats
    lower_bounds: Floats
    init: str
    initializing: bool


@dataclass(frozen=True)
class RankedEdges:
    """A neighbour graph over some `rows`. Its `edges` are pairs of rows, by short-circuit score."""

    rows: Integers
    edges: Integers


ProgressCallback = Callable[[FitProgress], None]


class LLLVM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The locally linear latent variable model of Park et al. (NIPS 2015).

    Each point yᵢ gets latent coordinates xᵢ and a linear map Cᵢ such that yⱼ − yᵢ ≈ Cᵢ(xⱼ − xᵢ)
    for its neighbours j. Variational EM gives a Gaussian posterior over each, and a lower bound
    on the evidence (ELBO) for the neighbour graph. The data's unit does not matter.

    Parameters
    ----------
    n_components : int
        Latent dimensions.
    n_neighbors : int
        Two points are joined when either is among this many nearest to the other.
    init : {"auto", "isomap", "spectral", "pca", "random"}
        The initial embedding. "auto" gives each of the next three a short run, and keeps the best.
    prune : bool
        Whether to drop suspected short circuits where that keeps neighbourhoods better.
    alpha, epsilon : float
        The prior precisions that draw the coordinates, and the mean map, towards zero.
    learn_alpha, learn_scale : bool
        Whether the M-step updates α, and the maps' prior variance u. It always updates γ.
    accelerate : bool
        Whether to extrapolate the EM steps by SQUAREM. The ELBO never falls either way.
    early_stopping : bool
        Whether to keep an earlier state when later ones raise the ELBO but lower trustworthiness.
    max_iter, tol : int, float
        Stop after `max_iter` steps, rejected extrapolations included, or when three accepted ones
        add under `tol` for each entry of the data.
    n_landmarks : int or "auto"
        Fit at most this many rows and place the rest. "auto" fits up to 700, and else 500.
    random_state : int, RandomState or None
        Seeds the choice of landmarks and the random initialisation.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    embedding_covariances_ : ndarray of shape (n_samples, n_components, n_components)
        About the centroid. They are too narrow, so use them only to compare points.
    fitted_rows_ : ndarray of shape (n_fitted,)
        The rows in the graph: the distinct ones but for far outliers, or the landmarks. The ELBO
        is about these.
    metric_ : CustomMetric
        On the latent space: E[CᵀC] near the points, so that lengths are in the data's units, and
        up to `OFF_DATA_FACTOR` times longer away from them. Its bounds hold every row but far
        outliers. It is built on first use.
    graph_ : sparse array of shape (n_fitted, n_fitted)
    local_maps_ : ndarray of shape (n_fitted, n_features, n_components)
    local_map_covariances_ : ndarray of shape (n_fitted, n_components, n_components)
        The covariance of any one row of each map.
    edges_, pruned_edges_, joining_edges_ : ndarray of shape (n_edges, 2)
        Pairs of rows, by `suspicion_`: the graph that was fitted, what pruning took from
        it, and the links that were added to connect it.
    suspicion_ : ndarray of shape (n_edges,)
        The score of each of `edges_` as a short circuit; only their order means anything.
    uses_landmarks_ : bool
    lower_bound_, lower_bounds_ : float, ndarray of shape (n_iter_,)
        The ELBO, at the end and after each iteration.
    gain_ : float
        The ELBO over the null model: the same graph with every map zero.
    gamma_, alpha_, scale_ : float
        The noise precision γ, α, and u, in the data's units.
    init_, n_iter_, converged_, stopped_early_ : str, int, bool, bool
        The initialisation that was kept, and how its run ended.
    stop_reason_ : {"converged", "early_stopping", "max_iter", "rounding_error"}
        The last means that a plain EM step broke down, as it can on exactly flat data.
    warnings_ : list of str
        What was raised as an `EmbeddingWarning`.
    """

    _parameter_constraints: ClassVar[dict[str, list]] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "init": [StrOptions({"auto", "random", *INITIALIZERS})],
        "prune": ["boolean"],
        "alpha": [Interval(Real, 0, None, closed="neither")],
        "epsilon": [Interval(Real, 0, None, closed="neither")],
        "learn_alpha": ["boolean"],
        "learn_scale": ["boolean"],
        "accelerate": ["boolean"],
        "early_stopping": ["boolean"],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "n_landmarks": [StrOptions({"auto"}), Interval(Integral, 3, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 2,
        n_neighbors: int = 10,
        *,
        init: str = "auto",
        prune: bool = True,
        alpha: float = 1e-3,
        epsilon: float = 1e-5,
        learn_alpha: bool = False,
        learn_scale: bool = True,
        accelerate: bool = True,
        early_stopping: bool = True,
        max_iter: int = 40,
        tol: float = 1e-3,
        n_landmarks: int | str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.init = init
        self.prune = prune
        self.alpha = alpha
        self.epsilon = epsilon
        self.learn_alpha = learn_alpha
        self.learn_scale = learn_scale
        self.accelerate = accelerate
        self.early_stopping = early_stopping
        self.max_iter = max_iter
        self.tol = tol
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        graph: ArrayLike | None = None,
        hold_out: ArrayLike = (),
        progress: ProgressCallback | None = None,
    ) -> Self:
        """Embed the rows of X, calling `progress` after each iteration.

        A `graph` is a connected, symmetric 0/1 matrix over all the rows. It is used as it is:
        nothing is merged, pruned or left to landmarks. Without one, the rows numbered in
        `hold_out` are placed but not fitted.
        """
        self._validate_params()
        data = _validated(self, X, ensure_min_samples=2)
        return self._fit(data, self._training_graph(data, graph, hold_out), self.init, progress)

    def fit_transform(self, X: ArrayLike, y: None = None, **fit_params: Any) -> Floats:
        return self.fit(X, **fit_params).embedding_.copy()

    def initial_graph(self, X: ArrayLike, hold_out: ArrayLike = ()) -> RankedEdges:
        """The rows and the graph that `fit` would begin with. This takes no fitting."""
        self._validate_params()
        training = self._training_graph(check_array(_dense(X), dtype=np.float64), None, hold_out)
        return RankedEdges(training.rows, training.ranked_edges(training.graph)[0])

    def refit(
        self,
        X: ArrayLike,
        add: ArrayLike = (),
        remove: ArrayLike = (),
        *,
        early_stopping: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Self:
        """A new model of the same X, from the same initialiser, with some edges changed.

        `add` and `remove` are pairs from `fitted_rows_`. Nothing further is pruned. Only the
        ELBOs of full runs can be compared: if this fit stopped early, compare with `refit(X)`.
        """
        check_is_fitted(self)
        model = clone(self).set_params(early_stopping=early_stopping)
        data = _validated(model, X)
        training = self._training.edited(data, self.edges_, add, remove)
        return model._fit(data, training, self.init_, progress)

    def transform(self, X: ArrayLike) -> Floats:
        """Place new rows by their nearest fitted rows. A fitted row gets its own coordinates."""
        return self.transform_with_covariances(X)[0]

    def transform_with_covariances(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """`transform`, and each row's covariance, of shape (n_components, n_components)."""
        check_is_fitted(self)
        data = _validated(self, X, reset=False)
        return self._atlas.embed(self._training.standardize(data))

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The rows that latent coordinates stand for."""
        check_is_fitted(self)
        coordinates = check_array(_dense(X), dtype=np.float64)
        if coordinates.shape[1] != self._n_features_out:
            raise ValueError(
                f"Expected {self._n_features_out} latent coordinates, got {coordinates.shape[1]}."
            )
        return self._training.restore(self._atlas.reconstruct(coordinates))

    @property
    def metric_(self) -> CustomMetric:
        check_is_fitted(self)
        return self._latent_geometry.metric

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The fraction of the variance of X that survives being embedded and reconstructed."""
        rebuilt = self.inverse_transform(self.transform(X))
        data = np.asarray(X, dtype=np.float64)
        errors = np.stack([data - rebuilt, data - self._training.centre]) / self._training.unit
        lost, total = np.sum(errors**2, axis=(1, 2))
        return float(1 - lost / total)

    def _training_graph(
        self, data: Floats, graph: ArrayLike | None, hold_out: ArrayLike
    ) -> TrainingGraph:
        random = check_random_state(self.random_state)
        return build_training_graph(
            data, graph, hold_out, self.n_components, self.n_neighbors, self.n_landmarks, random
        )

    def _fit(
        self, data: Floats, training: TrainingGraph, init: str, progress: ProgressCallback | None
    ) -> Self:
        def report(run: MonitoredRun, initializing: bool = True) -> None:
            if progress is not None:
                latest = run.em.state.coordinates.T
                bounds = np.array(run.em.bounds) - training.log_jacobian
                progress(FitProgress(training.rows, latest, bounds, run.init, initializing))

        with serial_libraries():
            run = self._initialize(training, init, report)
            report(run, initializing=False)
            while (stop_reason := run.stop_reason(self.max_iter, self.tol)) is None:
                run.step()
                report(run, initializing=False)
            self._store(run, training)
        self.stop_reason_ = stop_reason
        self.converged_ = stop_reason == "converged"
        self.stopped_early_ = stop_reason == "early_stopping"
        placed = self._atlas.embed(training.standardize(data))
        self.embedding_, self.embedding_covariances_ = placed
        # Copies of a row can have different places in a graph that the user gave.
        self.embedding_[training.rows] = self._atlas.coordinates
        self.embedding_covariances_[training.rows] = self._atlas.covariances
        self._latent_geometry = LatentGeometry(
            self._atlas.coordinates,
            self.local_maps_,
            self.local_map_covariances_,
            covered=np.delete(self.embedding_, training.outliers, axis=0),
        )
        self.warnings_ = [*training.warnings, *diagnostics.collapse_warnings(run)]
        for message in self.warnings_:
            warnings.warn(message, EmbeddingWarning, stacklevel=3)
        return self

    def _initialize(
        self, training: TrainingGraph, init: str, report: Callable[[MonitoredRun], None]
    ) -> MonitoredRun:
        settings = training.n_features, self.epsilon, self.learn_alpha, self.learn_scale
        graphs = training.pruned_graphs() if self.prune and init != "random" else [training.graph]
        problems = [InferenceProblem(training.reduced, graph, *settings) for graph in graphs]
        loss = TrustworthinessLoss(training.reduced)

        def run_from(problem: InferenceProblem, maps: MapPosterior, name: str) -> MonitoredRun:
            em = VariationalEM(problem, maps, self.accelerate)
            return MonitoredRun(em, name, loss, self.early_stopping)

        def begin(initial: InitialEmbedding) -> MonitoredRun:
            maps = maps_from_coordinates(initial.problem, initial.coordinates, self.alpha)
            return run_from(initial.problem, maps, initial.init)

        if init == "random":
            random = check_random_state(self.random_state)
            maps = random_maps(problems[0], self.n_components, self.alpha, random)
            return run_from(problems[0], maps, init)
        candidates = initial_embeddings(problems, init, self.n_components, loss)
        return best_short_run(candidates, begin, self.max_iter, report)

    def _store(self, run: MonitoredRun, training: TrainingGraph) -> None:
        state, maps, graph = run.checkpoint, run.checkpoint.maps, run.problem.graph
        local = (
            training.expand(maps.mean).reshape(-1, self.n_components, graph.n).transpose(2, 0, 1)
        )
        self._training, self._n_features_out = training, self.n_components
        self._atlas = Atlas(
            training.points,
            state.coordinates.T.copy(),
            local.copy(),
            diagnostics.relative_blocks(state.covariance, graph.n),
            maps.gamma,
            maps.alpha,
            min(self.n_neighbors, graph.n - 1),
        )
        self.fitted_rows_, self.uses_landmarks_ = training.rows, training.uses_landmarks
        self.local_maps_ = np.zeros((graph.n, self.n_features_in_, self.n_components))
        self.local_maps_[:, training.varying] = local * training.unit
        blocks = diagnostics.point_blocks(maps.covariance, graph.n)
        self.local_map_covariances_ = blocks * training.unit * training.unit
        self.graph_ = graph.adjacency
        self.edges_, self.suspicion_ = training.ranked_edges(graph)
        self.pruned_edges_ = training.missing_from(graph)
        self.joining_edges_ = training.rows[training.joining_edges]
        self.lower_bounds_ = run.bounds - training.log_jacobian
        self.lower_bound_ = float(self.lower_bounds_[-1])
        self.gain_ = float(state.bound - run.problem.null_bound)
        self.gamma_ = float(maps.gamma) / training.unit / training.unit
        self.scale_ = float(maps.scale) * training.unit * training.unit
        self.alpha_ = float(maps.alpha)
        self.init_, self.n_iter_ = run.init, len(run.bounds)


def _dense(X: ArrayLike) -> ArrayLike:
    # scikit-learn's own refusal is a TypeError.
    if sparse.issparse(X):
        raise ValueError("LL-LVM does not take sparse input. Pass X.toarray().")
    return X


def _validated(model: LLLVM, X: ArrayLike, **checks: Any) -> Floats:
    return validate_data(model, _dense(X), dtype=np.float64, **checks)
