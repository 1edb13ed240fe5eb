"""The locally linear latent variable model as a scikit-learn transformer."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from manifold_core.arrays import Floats, Integers
from manifold_core.lllvm import summary
from manifold_core.lllvm.ascent import Ascent
from manifold_core.lllvm.atlas import Atlas
from manifold_core.lllvm.inference import Maps, Problem, start_at_random, start_from_coordinates
from manifold_core.lllvm.layout import Layout, lay_out
from manifold_core.lllvm.search import Distortion, Entrant, Run, entrants, race
from manifold_core.lllvm.starts import STARTS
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
    """One run's state. While `racing`, it may be followed by another run that starts afresh."""

    rows: Integers
    embedding: Floats
    lower_bounds: Floats
    start: str
    racing: bool


Watcher = Callable[[FitProgress], None]


class LLLVM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The locally linear latent variable model of Park et al. (NIPS 2015).

    Each point yᵢ gets latent coordinates xᵢ and a linear map Cᵢ such that yⱼ − yᵢ ≈ Cᵢ(xⱼ − xᵢ)
    for its neighbours j. Variational EM gives a Gaussian posterior over each, and a lower bound
    on the evidence for the neighbour graph. The result does not depend on the data's units.

    Parameters
    ----------
    n_components : int
        Latent dimensions.
    n_neighbors : int
        Two points are joined when either is among this many nearest to the other.
    init : {"auto", "isomap", "spectral", "pca", "random"}
        The start. "auto" races the next three.
    prune : bool
        Whether to drop suspected short circuits where that keeps neighbourhoods better.
    alpha, epsilon : float
        The priors' pull of the coordinates, and of the mean map, towards zero.
    learn_alpha, learn_scale : bool
        Whether the M-step updates α, and the maps' prior variance u. It always updates γ.
    accelerate : bool
        Whether to extrapolate the EM steps. The bound never falls either way.
    early_stopping : bool
        Whether to keep an earlier state when later ones raise the bound but mix up neighbourhoods.
    max_iter, tol : int, float
        Stop after `max_iter` iterations, or when three add under `tol` for each entry of the data.
    n_landmarks : int or "auto"
        Fit at most this many rows and place the rest. "auto" fits up to 700, and else 500.
    random_state : int, RandomState or None
        Seeds the choice of landmarks and the random start.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    embedding_covariances_ : ndarray of shape (n_samples, n_components, n_components)
        About the centroid. They are too narrow, so use them only to compare points.
    fitted_rows_ : ndarray of shape (n_fitted,)
        The rows in the graph: the distinct ones but for far outliers, or the landmarks. The bound
        is about these.
    graph_ : sparse array of shape (n_fitted, n_fitted)
    local_maps_ : ndarray of shape (n_fitted, n_features, n_components)
    local_map_covariances_ : ndarray of shape (n_fitted, n_components, n_components)
        The covariance of any one row of each map.
    edges_, pruned_edges_, joining_edges_ : ndarray of shape (n_edges, 2)
        Pairs of rows, most suspicious first: the graph that was fitted, what pruning took from
        it, and the links that were added to connect it.
    suspicion_ : ndarray of shape (n_edges,)
        The score of each of `edges_` as a short circuit; only their order means anything.
    uses_landmarks_ : bool
    lower_bound_, lower_bounds_ : float, ndarray of shape (n_iter_,)
    gain_ : float
        The bound less the evidence for the same graph with no manifold.
    gamma_, alpha_, scale_ : float
        The noise precision γ, α, and u, in the data's units.
    init_, n_iter_, converged_, stopped_early_ : str, int, bool, bool
        The start that won, and how its run ended.
    warnings_ : list of str
        What was raised as an `EmbeddingWarning`.
    """

    _parameter_constraints: ClassVar[dict[str, list]] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "init": [StrOptions({"auto", "random", *STARTS})],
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
        progress: Watcher | None = None,
    ) -> Self:
        """Embed the rows of X, calling `progress` after each iteration.

        A `graph` is a connected, symmetric 0/1 matrix over all the rows. It is used as it is:
        nothing is merged, pruned or left to landmarks. Without one, the rows numbered in
        `hold_out` are placed but not fitted.
        """
        self._validate_params()
        data = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        return self._fit(data, self.lay_out(data, graph, hold_out), self.init, progress)

    def fit_transform(self, X: ArrayLike, y: None = None, **fit_params: Any) -> Floats:
        return self.fit(X, **fit_params).embedding_.copy()

    def lay_out(
        self, X: Floats, graph: ArrayLike | None = None, hold_out: ArrayLike = ()
    ) -> Layout:
        """The rows and the graph that `fit` would begin with. This takes no fitting."""
        random = check_random_state(self.random_state)
        return lay_out(
            X, graph, hold_out, self.n_components, self.n_neighbors, self.n_landmarks, random
        )

    def refit(
        self,
        X: ArrayLike,
        add: ArrayLike = (),
        remove: ArrayLike = (),
        *,
        early_stopping: bool = False,
        progress: Watcher | None = None,
    ) -> Self:
        """A new model of the same X, from the same kind of start, with some edges changed.

        `add` and `remove` are pairs from `fitted_rows_`. Nothing further is pruned. Only the
        bounds of full runs can be compared: if this fit stopped early, compare with `refit(X)`.
        """
        check_is_fitted(self)
        model = clone(self).set_params(early_stopping=early_stopping)
        data = validate_data(model, X, dtype=np.float64)
        layout = self._layout.edited(data, self.edges_, add, remove)
        return model._fit(data, layout, self.init_, progress)

    def transform(self, X: ArrayLike) -> Floats:
        """Place new rows by their nearest fitted rows. A fitted row gets its own coordinates."""
        return self.transform_with_covariances(X)[0]

    def transform_with_covariances(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """`transform`, and each row's covariance, of shape (n_components, n_components)."""
        check_is_fitted(self)
        data = validate_data(self, X, dtype=np.float64, reset=False)
        return self._atlas.embed(self._layout.standardize(data))

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The rows that latent coordinates stand for."""
        check_is_fitted(self)
        coordinates = check_array(X, dtype=np.float64)
        if coordinates.shape[1] != self._n_features_out:
            raise ValueError(
                f"Expected {self._n_features_out} latent coordinates, got {coordinates.shape[1]}."
            )
        return self._layout.restore(self._atlas.reconstruct(coordinates))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The share of the variance of X that survives being embedded and reconstructed."""
        rebuilt = self.inverse_transform(self.transform(X))
        data = np.asarray(X, dtype=np.float64)
        errors = np.stack([data - rebuilt, data - self._layout.centre]) / self._layout.unit
        lost, total = np.sum(errors**2, axis=(1, 2))
        return float(1 - lost / total)

    def _fit(self, data: Floats, layout: Layout, init: str, progress: Watcher | None) -> Self:
        def watch(run: Run, racing: bool = True) -> None:
            if progress is not None:
                latest = run.ascent.posterior.coordinates.T
                bounds = np.array(run.ascent.bounds) - layout.log_volume
                progress(FitProgress(layout.rows, latest, bounds, run.start, racing))

        with serial_libraries():
            run = self._choose_run(layout, init, watch)
            watch(run, racing=False)
            while len(run.ascent.bounds) < self.max_iter:
                if run.has_given_up or run.ascent.has_converged(self.tol):
                    break
                run.step()
                watch(run, racing=False)
            self._keep(run, layout)
        self.embedding_, self.embedding_covariances_ = self._atlas.embed(layout.standardize(data))
        # Copies of a row can have different places in a graph that the user gave.
        self.embedding_[layout.rows] = self._atlas.coordinates
        self.embedding_covariances_[layout.rows] = self._atlas.covariances
        self.warnings_ = [*layout.warnings, *summary.verdict(run)]
        for message in self.warnings_:
            warnings.warn(message, EmbeddingWarning, stacklevel=3)
        return self

    def _choose_run(self, layout: Layout, init: str, watch: Callable[[Run], None]) -> Run:
        settings = layout.n_features, self.epsilon, self.learn_alpha, self.learn_scale
        graphs = layout.pruned_graphs() if self.prune and init != "random" else [layout.graph]
        problems = [Problem(layout.compact, graph, *settings) for graph in graphs]
        distortion = Distortion(layout.compact)

        def run_from(problem: Problem, maps: Maps, start: str) -> Run:
            return Run(
                Ascent(problem, maps, self.accelerate), start, distortion, self.early_stopping
            )

        def begin(entrant: Entrant) -> Run:
            maps = start_from_coordinates(entrant.problem, entrant.coordinates, self.alpha)
            return run_from(entrant.problem, maps, entrant.start)

        if init == "random":
            random = check_random_state(self.random_state)
            maps = start_at_random(problems[0], self.n_components, self.alpha, random)
            return run_from(problems[0], maps, init)
        field = entrants(problems, init, self.n_components, distortion)
        return race(field, begin, self.max_iter, watch)

    def _keep(self, run: Run, layout: Layout) -> None:
        posterior, maps, graph = run.kept, run.kept.maps, run.problem.graph
        local = layout.expand(maps.mean).reshape(-1, self.n_components, graph.n).transpose(2, 0, 1)
        self._layout, self._n_features_out = layout, self.n_components
        self._atlas = Atlas(
            layout.points,
            posterior.coordinates.T.copy(),
            local.copy(),
            summary.relative_blocks(posterior.covariance, graph.n),
            maps.gamma,
            maps.alpha,
            min(self.n_neighbors, graph.n - 1),
        )
        self.fitted_rows_, self.uses_landmarks_ = layout.rows, layout.uses_landmarks
        self.local_maps_ = np.zeros((graph.n, self.n_features_in_, self.n_components))
        self.local_maps_[:, layout.varying] = local * layout.unit
        blocks = summary.point_blocks(maps.covariance, graph.n)
        self.local_map_covariances_ = blocks * layout.unit * layout.unit
        self.graph_ = graph.adjacency
        self.edges_, self.suspicion_ = layout.ranked_edges(graph)
        self.pruned_edges_ = layout.missing_from(graph)
        self.joining_edges_ = layout.rows[layout.joining_edges]
        self.lower_bounds_ = run.bounds - layout.log_volume
        self.lower_bound_ = float(self.lower_bounds_[-1])
        self.gain_ = float(posterior.bound - run.problem.null_bound)
        self.gamma_ = float(maps.gamma) / layout.unit / layout.unit
        self.scale_ = float(maps.scale) * layout.unit * layout.unit
        self.alpha_ = float(maps.alpha)
        self.init_, self.n_iter_ = run.start, len(run.bounds)
        self.stopped_early_ = self.n_iter_ < len(run.ascent.bounds)
        self.converged_ = not self.stopped_early_ and bool(run.ascent.has_converged(self.tol))
