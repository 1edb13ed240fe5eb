"""Paths between two points of an embedding, under the metric that the model induces."""

from dataclasses import dataclass

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.embeddings.embedding import Pair, Recipe, fit
from manifold_core.backend.grid import Grid
from manifold_core.backend.paths.metric_pictures import Picture, volume_picture
from manifold_core.backend.storage import memory
from manifold_core.backend.storage.cache import cached
from manifold_core.lllvm import LLLVM, choose_landmarks

# Along each path, the ends included: a multiple of eight steps, so that nine images are even.
N_STEPS = 64
_PICTURE_NODES = 160
_CANDIDATE_ENDS = 24
_SOLVER_BYTES = 30_000_000


@dataclass(frozen=True)
class LatentPaths:
    """The geodesic and then the straight line between two points, at `N_STEPS` equal steps.

    The steps are equal in the coordinates. Under the metric, a gap would take nearly all of them.
    """

    ends: Pair
    points: Floats  # (2, N_STEPS + 1, n_components)
    decoded: Floats  # (2, N_STEPS + 1, n_columns), like rows of `Prepared.all_columns`
    lengths: Floats  # (2,)
    length_error: float
    converged: bool

    @property
    def fractions(self) -> Floats:
        return np.linspace(0, 1, N_STEPS + 1)


def _model(spec: DataSpec, recipe: Recipe) -> LLLVM:
    """Kept in memory, since its metric builds a graph for the first geodesic."""
    key = "latent metric", fit.call(spec, recipe).key
    return memory.remember(
        spec.dataset_id,
        key,
        lambda: fit(spec, recipe).model,
        lambda model: _SOLVER_BYTES + 2 * model.local_maps_.nbytes,
    )


@cached
def log_volume(spec: DataSpec, recipe: Recipe) -> Picture:
    """log₁₀ √det M over the domain of a two-dimensional embedding's metric."""
    metric = _model(spec, recipe).metric_
    return volume_picture(metric, Grid.over(metric.bounds.T, _PICTURE_NODES))


@cached
def default_ends(spec: DataSpec, recipe: Recipe) -> Pair:
    """Of a few evenly spread points, the two whose straight line is longest under the metric."""
    model = _model(spec, recipe)
    rows = model.fitted_rows_
    rows = rows[np.unique(model.embedding_[rows], axis=0, return_index=True)[1]]
    count = min(_CANDIDATE_ENDS, len(rows))
    rows = choose_landmarks(model.embedding_, rows, count, np.random.RandomState(0))
    pairs = rows[np.array(np.triu_indices(count, 1))]
    first, second = pairs[:, model.metric_.straight_length(*model.embedding_[pairs]).argmax()]
    return int(first), int(second)


@cached
def latent_paths(spec: DataSpec, recipe: Recipe, ends: Pair) -> LatentPaths:
    model = _model(spec, recipe)
    metric, places = model.metric_, model.embedding_[list(ends)]
    if not metric.contains(places).all():
        raise ValueError("An end is a far outlier, which lies outside the embedding. Pick another.")
    start, end = places[:, None]
    geodesic = metric.geodesics(start, end)
    points = np.stack([_evenly_spaced(nodes) for nodes in (geodesic.points[0], places)])
    return LatentPaths(
        ends,
        points,
        np.stack([model.inverse_transform(path) for path in points]),
        np.concatenate([geodesic.length, metric.straight_length(start, end)]),
        float(geodesic.length_error[0]),
        bool(geodesic.converged[0]),
    )


def _evenly_spaced(nodes: Floats) -> Floats:
    along = np.r_[0, np.linalg.norm(np.diff(nodes, axis=0), axis=1).cumsum()]
    stops = np.linspace(0, along[-1], N_STEPS + 1)
    return np.column_stack([np.interp(stops, along, axis) for axis in nodes.T])


def most_changed(paths: LatentPaths, count: int) -> Integers:
    """The positions of the columns with the widest range along the paths, in the table's order."""
    ranges = np.ptp(paths.decoded, axis=(0, 1))
    return np.sort(np.argsort(-ranges, kind="stable")[:count])


def in_own_units(spec: DataSpec, paths: LatentPaths) -> Floats:
    """`paths.decoded`, as the table has its columns."""
    data = prepared(spec)
    return paths.decoded * data.scale + data.centre


def point_on_rim(dome: DataSpec, longitude: float) -> int:
    """The point of the dome example that is nearest to its rim at this longitude, in degrees."""
    angle, points = np.radians(longitude), prepared(dome).numbers[["x", "y", "z"]].to_numpy()
    return int(np.argmax(points @ [np.cos(angle), np.sin(angle), 0]))
