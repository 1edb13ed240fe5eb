"""The geometry that pictures of an embedding draw: views of the data, tangents and ellipses."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.decomposition import PCA

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.storage.cache import cached
from manifold_core.lllvm import LLLVM, choose_landmarks

_TANGENTS, _MAX_ELLIPSES = 60, 400
# Sizes on screen, as fractions of the picture's widest extent.
_TANGENT_SIZE, _ELLIPSE_SIZE, _ELLIPSOID_SIZE = 0.045, 0.012, 0.036


@dataclass(frozen=True)
class DataView:
    """The data in two or three dimensions, in the columns' own units.

    A row of `Prepared.all_columns` is drawn at ``row @ basis.T * scale + offset``. Without a
    `basis`, the points do not come from those columns.
    """

    points: Floats
    names: tuple[str, ...]
    basis: Floats | None = None
    scale: Floats | float = 1.0
    offset: Floats | float = 0.0

    def project(self, rows: Floats) -> Floats | None:
        return None if self.basis is None else rows @ self.basis.T * self.scale + self.offset


@cached
def data_view(spec: DataSpec, n_dimensions: int) -> DataView:
    """The first columns, if there are no more or they are used as they are; or else a PCA."""
    data = prepared(spec)
    if len(data.columns) <= n_dimensions or data.method == "columns":
        names = data.columns[:n_dimensions]
        basis, first = np.eye(len(names), len(data.columns)), slice(n_dimensions)
        points = data.all_columns[:, first] * data.scale[first] + data.centre[first]
        return DataView(points, names, basis, data.scale[first], data.centre[first])
    pca = PCA(n_dimensions, random_state=0)
    points = pca.fit_transform(data.all_columns)
    shares = pca.explained_variance_ratio_
    names = tuple(f"PC{n} ({share:.0%})" for n, share in enumerate(shares, 1))
    return DataView(points, names, pca.components_, offset=-pca.components_ @ pca.mean_)


def true_view(spec: DataSpec) -> DataView | None:
    """The points at their true coordinates, where two are known."""
    truth = prepared(spec).true_coordinates
    if truth is None or truth.shape[1] != 2:
        return None
    return DataView(truth.to_numpy(), tuple(truth.columns))


def tangents(model: LLLVM, view: DataView) -> Floats | None:
    """Small pieces of the local maps' ranges: (n, 2 ends or 4 corners, dimensions of the view).

    None where they would fill the view, and so show nothing.
    """
    rank = min(model.n_components, 2)
    if view.basis is None or rank >= view.points.shape[1]:
        return None
    centres = view.points[model.fitted_rows_] / view.scale
    distinct = np.unique(centres, axis=0, return_index=True)[1]
    chosen = choose_landmarks(
        centres, distinct, min(_TANGENTS, len(distinct)), np.random.RandomState(0)
    )
    directions = view.basis @ np.linalg.svd(model.local_maps_[chosen], full_matrices=False)[0]
    corners = [[-1], [1]] if rank == 1 else [[-1, -1], [1, -1], [1, 1], [-1, 1]]
    size = _TANGENT_SIZE * np.ptp(centres, axis=0).max()
    steps = size * np.array(corners) @ directions[..., :rank].mT
    return (centres[chosen, None] + steps) * view.scale


def ellipses(model: LLLVM) -> tuple[Integers, Floats]:
    """Outlines of the posterior covariances, all scaled by one factor so that they can be seen.

    Returns the row of each outline and its points. An outline is a bar in one dimension, and in
    three each point has three rings.
    """
    d = model.n_components
    rings = list(combinations(range(d), min(d, 2)))
    rows = model.fitted_rows_[:: -(-len(model.fitted_rows_) * len(rings) // _MAX_ELLIPSES)]
    variances, axes = np.linalg.eigh(model.embedding_covariances_[rows])
    radii = np.sqrt(np.maximum(variances, 0))
    size = _ELLIPSOID_SIZE if d == 3 else _ELLIPSE_SIZE
    radii *= size * np.ptp(model.embedding_, axis=0).max() / np.median(radii[:, -1])
    angles = np.linspace(0, 2 * np.pi, 3 if d == 1 else 17)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])[:, :d]
    outlines = [circle @ (axes * radii[:, None])[..., ring].mT for ring in rings]
    rows = np.tile(rows, len(rings))
    return rows, model.embedding_[rows, None] + np.concatenate(outlines)
