"""From a table to what the model fits: which rows, in what units, joined by which edges."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.spatial.distance import pdist, squareform

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.lllvm import pruning
from manifold_core.lllvm.graph import UnweightedGraph, joining_edges, neighbor_graph
from manifold_core.lllvm.landmarks import choose_landmarks, distinct_rows
from manifold_core.spread import inliers
from manifold_core.threads import lazy

# Time grows with the cube of the rows fitted: 700 take about three times as long as 500.
MAX_ROWS_WITHOUT_LANDMARKS, DEFAULT_LANDMARKS = 700, 500
# Rows times latent dimensions. A fit holds about ten square matrices of this size: 3 GB.
MAX_LATENT_VARIABLES = 6000
# The fractions of the edges, highest short-circuit score first, that a fit tries removing.
_PRUNED_FRACTIONS = (0.025, 0.05, 0.12)


@dataclass(frozen=True, eq=False)
class TrainingGraph:
    """The fitted `rows` as `points`: their `varying` columns, less `centre`, over `unit`.

    `outliers` are the rows left out as too far. `graph` numbers the fitted rows from 0.
    Methods take and give edges as pairs of the table's own rows.
    """

    rows: Integers
    outliers: Integers
    points: Floats
    varying: Booleans
    centre: Floats
    unit: float
    n_components: int
    graph: UnweightedGraph
    joining_edges: Integers
    is_given: bool
    uses_landmarks: bool
    warnings: tuple[str, ...]

    @property
    def n_features(self) -> int:
        return self.points.shape[1]

    @property
    def log_jacobian(self) -> float:
        """The log Jacobian of the scaling: subtract it to get a log density in the data's units."""
        return self.n_features * (len(self.rows) - 1) * np.log(self.unit)

    @lazy
    def reduced(self) -> Floats:
        """The points, rotated into no more columns than there are rows."""
        return self.points if self._basis is None else self.points @ self._basis

    def expand(self, vectors: Floats) -> Floats:
        """Column vectors in the space of `reduced`, rotated back."""
        return vectors if self._basis is None else self._basis @ vectors

    @lazy
    def _basis(self) -> Floats | None:
        wide = self.n_features > len(self.rows)
        return linalg.qr(self.points.T, mode="economic")[0] if wide else None

    def standardize(self, data: Floats) -> Floats:
        points = data[:, self.varying]
        points -= self.centre[self.varying]
        points /= self.unit
        return points

    def restore(self, points: Floats) -> Floats:
        data = np.tile(self.centre, (len(points), 1))
        data[:, self.varying] += points * self.unit
        return data

    def ranked_edges(self, graph: UnweightedGraph) -> tuple[Integers, Floats]:
        """A graph's edges and their scores as short circuits, the highest score first."""
        scores = self._scores if graph is self.graph else self._score(graph)
        order = np.argsort(-scores, kind="stable")
        return self.rows[graph.edges[order]], scores[order]

    def missing_from(self, graph: UnweightedGraph) -> Integers:
        """The edges that a pruned graph has lost, the highest score first."""
        order = np.argsort(-self._scores, kind="stable")
        edges = self.graph.edges[order]
        return self.rows[edges[~graph.has(edges)]]

    def pruned_graphs(self) -> list[UnweightedGraph]:
        """The graphs to choose from: whole, without its clear short circuits, and pruned more."""
        if self.is_given:
            return [self.graph]
        distances = squareform(pdist(self.reduced))
        pruned = [
            pruning.prune(self.graph, self._scores, distances, fraction)
            for fraction in _PRUNED_FRACTIONS
        ]
        # Not the most pruned graph: on a surface it has holes, whose detours look like folds'.
        clear = pruning.short_circuits(self.reduced, self.graph, pruned[-2])
        graphs: dict[bytes, UnweightedGraph] = {}
        for graph in (self.graph, self.graph.without_edges(clear), *pruned):
            graphs.setdefault(graph.edges.tobytes(), graph)
        return list(graphs.values())

    def edited(
        self, data: Floats, edges: Integers, add: ArrayLike, remove: ArrayLike
    ) -> "TrainingGraph":
        """The same points, joined by `edges` with some changes."""
        same = len(data) > self.rows[-1] and data.shape[1] == len(self.varying)
        if not (same and np.allclose(self.standardize(data[self.rows]), self.points)):
            raise ValueError("A refit needs the same data as the fit.")
        graph = UnweightedGraph.from_pairs(len(self.rows), self._positions(edges))
        graph = graph.without_edges(self._positions(remove)).with_edges(self._positions(add))
        _check_connected(graph, "Without those edges the graph")
        links = self.joining_edges[graph.has(self.joining_edges)]
        return replace(self, graph=graph, joining_edges=links, is_given=True)

    def _positions(self, pairs: ArrayLike) -> Integers:
        ends = np.reshape(pairs, (-1, 2))
        if absent := np.setdiff1d(ends, self.rows).tolist():
            raise ValueError(f"Row {absent[0]} is not among the rows in the graph.")
        return np.searchsorted(self.rows, ends)

    @lazy
    def _scores(self) -> Floats:
        return self._score(self.graph)

    def _score(self, graph: UnweightedGraph) -> Floats:
        return pruning.short_circuit_scores(self.reduced, graph, self.n_components)


def build_training_graph(
    data: Floats,
    adjacency: ArrayLike | None,
    hold_out: ArrayLike,
    n_components: int,
    n_neighbors: int,
    n_landmarks: int | str,
    random: np.random.RandomState,
) -> TrainingGraph:
    """Choose the rows and build their graph, or take the user's `adjacency` over all the rows."""
    rows = np.setdiff1d(distinct_rows(data), _checked_rows(hold_out, len(data)))
    warnings = []
    far = _outliers(data, rows) if adjacency is None else rows[:0]
    if len(far):
        rows = np.setdiff1d(rows, far)
        warnings.append(
            f"Far outliers were placed but not fitted, as they would swamp the rest: {len(far):,} "
            f"of {len(data):,} rows. Where they lie in the embedding means little."
        )
    if len(rows) < n_components + 2:
        raise ValueError(
            f"{n_components} latent dimensions need at least {n_components + 2} distinct rows, "
            f"and the data has {len(rows)}."
        )
    max_rows, count = MAX_ROWS_WITHOUT_LANDMARKS, DEFAULT_LANDMARKS
    if n_landmarks != "auto":
        max_rows = count = int(n_landmarks)
    uses_landmarks = adjacency is None and len(rows) > max_rows
    rows = rows if adjacency is None else np.arange(len(data))
    n = count if uses_landmarks else len(rows)
    if not n_components < n <= MAX_LATENT_VARIABLES / n_components:
        raise ValueError(
            f"With {n_components} latent dimensions the graph can have from {n_components + 1} to "
            f"{MAX_LATENT_VARIABLES // n_components:,} points, not {n:,}. "
            "Use n_landmarks and no graph."
        )
    if uses_landmarks:
        rows = choose_landmarks(data, rows, count, random)

    # A constant column would count as perfectly explained, and so distort the noise level.
    varying = np.ptp(data[rows], axis=0) > 0
    centre = np.where(varying, data[rows].mean(axis=0), data[rows[0]])
    points = (data[rows] - centre)[:, varying]
    unit = float(np.abs(points).max())
    points /= unit

    links = np.empty((0, 2), dtype=np.int64)
    if adjacency is not None:
        graph = UnweightedGraph.from_adjacency(adjacency, n)
        _check_connected(graph, "The graph")
    else:
        if n_neighbors >= n:
            warnings.append(
                f"There are only {n} distinct points to fit, so each has {n - 1} neighbours and "
                f"not {n_neighbors}. With every pair joined, nothing curved can be unrolled."
            )
        distances = squareform(pdist(points))
        graph = neighbor_graph(distances, min(n_neighbors, n - 1))
        links = joining_edges(graph, distances)
        if len(links):
            graph = graph.with_edges(links)
            warnings.append(
                f"The neighbour graph is disconnected. Its {len(links) + 1} pieces were joined by "
                "their shortest links, so where they lie relative to each other means little. "
                "More neighbours may connect them."
            )
    given = adjacency is not None
    return TrainingGraph(
        rows,
        far,
        points,
        varying,
        centre,
        unit,
        n_components,
        graph,
        links,
        given,
        uses_landmarks,
        tuple(warnings),
    )


def _checked_rows(hold_out: ArrayLike, count: int) -> Integers:
    rows = np.ravel(hold_out)
    if rows.dtype == bool or not np.isin(rows, np.arange(count)).all():
        raise ValueError(f"hold_out must list row numbers from 0 to {count - 1}.")
    return rows


def _outliers(data: Floats, rows: Integers) -> Integers:
    """The far outliers among `rows`, whose long edges alone would set the noise level.

    Only the farthest few are left out: many far rows are a cluster or a tail, which needs fitting.
    """
    if len(rows) < 20:
        return rows[:0]
    points = data[rows]
    # A distance that overflows is far enough.
    with np.errstate(over="ignore"):
        far = rows[~inliers(points)]
    distances = np.abs(data[far] - np.median(points[:: 1 + len(rows) // 500], axis=0)).max(axis=1)
    return far[np.argsort(-distances, kind="stable")[: max(3, len(rows) // 100)]]


def _check_connected(graph: UnweightedGraph, subject: str) -> None:
    if graph.components.any():
        raise ValueError(
            f"{subject} is disconnected: it has {graph.components.max() + 1} pieces, and LL-LVM "
            "needs a path between every two points."
        )
