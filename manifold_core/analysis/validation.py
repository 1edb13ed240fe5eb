"""Whether the numbers in an opened file fit together, so that no later step fails on them."""

import numpy as np

from manifold_core.analysis.clusters import NOISE
from manifold_core.analysis.neighbors import MAX_REFERENCE_ROWS
from manifold_core.analysis.outliers import N_NEIGHBORS
from manifold_core.analysis.record import Fit, RowScores
from manifold_core.analysis.whitening import Whitening
from manifold_core.checks import MAX_DIMENSION
from manifold_core.data import Table
from manifold_core.statistics.clustering.estimator import MAX_CLUSTERS

_MAX_ROWS = 2 * MAX_REFERENCE_ROWS


def check_fit(fit: Fit, scores: RowScores, table: Table, n_rows: int) -> None:
    """Raise ValueError unless every array has its shape and its range."""
    projection, detector, clusters, density = (
        fit.projection,
        fit.detector,
        fit.clusters,
        fit.density,
    )
    if density is None or fit.selection is None or not fit.selection.candidates:
        raise ValueError("The density is missing.")
    width, kept = len(projection.names.chosen), fit.choices.n_dimensions
    _require(2 <= kept <= min(width, MAX_DIMENSION) and len(table.columns) == table.frame.shape[1])
    _require(sorted(table.names("feature")) == sorted(projection.names.chosen))
    _require(len(table.features) == n_rows > 0)

    _check(projection.centre, width)
    _check(projection.scale, width, positive=True)
    _check(projection.basis, kept, width)
    _check(projection.origin, kept)

    count = len(detector.reference)
    _require(0 < detector.n_neighbors <= N_NEIGHBORS and detector.n_neighbors < count <= _MAX_ROWS)
    _check(detector.reference, count, width)
    _check(detector.held_out, count, positive=True)
    _check(detector.spreads, width, positive=True)
    _check(detector.weights, width, positive=True)
    _check(detector.calibration, max(len(detector.calibration), 1), positive=True)
    _require(bool((np.diff(detector.calibration) >= 0).all()))
    _check_whitening(detector.whitening, width)

    _require(0 < clusters.count <= MAX_CLUSTERS and 0 < len(clusters.labels) <= _MAX_ROWS)
    _check(clusters.reach, clusters.count)
    _check(clusters.axes, max(len(clusters.axes), 1), width)
    _check(clusters.reference, len(clusters.labels), len(clusters.axes))
    for labels, length in [(clusters.labels, len(clusters.labels)), (scores.cluster, n_rows)]:
        _check(labels, length)
        _require(bool(np.isin(labels, [NOISE, *range(1, clusters.count + 1)]).all()))
    if fit.stability is not None:
        _check(fit.stability, clusters.count)

    for part in filter(None, [density.kept.gaussians, density.kept.background]):
        count = len(part.weights)
        _require(0 < count <= _MAX_ROWS)
        _check(part.weights, count, positive=True)
        _check(part.means, count, kept)
        _check(part.factors, 1 if len(part.factors) == 1 else count, kept, kept)
    _require((density.residual is None) == (kept == width))
    if density.residual is not None:
        _check_whitening(density.residual, width)
    _check(scores.outlier_score, n_rows)
    _check(scores.log_density, n_rows)


def _check_whitening(whitening: Whitening, width: int) -> None:
    _require(whitening.rest > 0)
    _check(whitening.spreads, len(whitening.spreads), positive=True)
    _check(whitening.axes, len(whitening.spreads), width)


def _check(array: np.ndarray | None, *shape: int, positive: bool = False) -> None:
    if array is None or array.shape != shape:
        raise ValueError(f"An array does not have the shape {shape}.")
    _require(bool(np.isfinite(array).all() and (not positive or (array > 0).all())))


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("A number is out of its range.")
