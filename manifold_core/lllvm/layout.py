"""From a table to what the model fits: which rows, in what units, joined by which edges."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.spatial.distance import cdist, pdist, squareform

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.lllvm import pruning
from manifold_core.lllvm.graph import Graph, joining_edges, neighbor_graph
from manifold_core.lllvm.landmarks import choose_landmarks, distinct_rows
from manifold_core.threads import lazy

# Time grows with the cube of the rows fitted: 700 take about three times as long as 500.
MOST_WHOLE_ROWS, LANDMARKS = 700, 500
# Rows times latent dimensions. A fit holds about ten square matrices of this size: 3 GB.
MOST_UNKNOWNS = 6000
# The shares of the edges, most suspicious first, that a fit tries to do without.
_TRIMS = (0.025, 0.05, 0.12)
# In multiples of the distance from the middle that holds nine rows in ten.
_FAR = 20


@dataclass(frozen=True, eq=False)
class Layout:
    """The fitted `rows` as `points`: their `varying` columns, less `centre`, over `unit`.

    `graph` numbers them from 0. Methods take and give edges as pairs of the table's own rows.
    """

    rows: Integers
    points: Floats
    varying: Booleans
    centre: Floats
    unit: float
    n_components: int
    graph: Graph
    joining_edges: Integers
    is_given: bool
    uses_landmarks: bool
    warnings: tuple[str, ...]

    @property
    def n_features(self) -> int:
        return self.points.shape[1]

    @property
    def log_volume(self) -> float:
        """What a log density of `points` exceeds that of the same rows in their own units by."""
        return self.n_features * (len(self.rows) - 1) * np.log(self.unit)

    @lazy
    def compact(self) -> Floats:
        """The points, rotated into no more columns than there are rows."""
        return self.points if self._basis is None else self.points @ self._basis

    def expand(self, vectors: Floats) -> Floats:
        """Column vectors in the space of `compact`, rotated back."""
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

    def ranked_edges(self, graph: Graph) -> tuple[Integers, Floats]:
        """A graph's edges and their scores as short circuits, the most suspicious first."""
        scores = self._suspicion if graph is self.graph else self._score(graph)
        order = np.argsort(-scores, kind="stable")
        return self.rows[graph.edges[order]], scores[order]

    def missing_from(self, graph: Graph) -> Integers:
        """The edges that a pruned graph has lost, the most suspicious first."""
        order = np.argsort(-self._suspicion, kind="stable")
        edges = self.graph.edges[order]
        return self.rows[edges[~graph.has(edges)]]

    def pruned_graphs(self) -> list[Graph]:
        """The graphs to choose from: whole, without its clear short circuits, and trimmed more."""
        if self.is_given:
            return [self.graph]
        distances = squareform(pdist(self.compact))
        trimmed = [
            pruning.without_suspects(self.graph, self._suspicion, distances, share)
            for share in _TRIMS
        ]
        # The heaviest trim parts groups, but on a surface it opens holes that would pass for folds.
        clear = pruning.short_circuits(self.compact, self.graph, trimmed[-2])
        graphs: dict[bytes, Graph] = {}
        for graph in (self.graph, self.graph.without_edges(clear), *trimmed):
            graphs.setdefault(graph.edges.tobytes(), graph)
        return list(graphs.values())

    def edited(self, data: Floats, edges: Integers, add: ArrayLike, remove: ArrayLike) -> "Layout":
        """The same points, joined by `edges` with some changes."""
        same = len(data) > self.rows[-1] and data.shape[1] == len(self.varying)
        if not (same and np.allclose(self.standardize(data[self.rows]), self.points)):
            raise ValueError("A refit needs the same data as the fit.")
        graph = Graph.from_pairs(len(self.rows), self._places(edges))
        graph = graph.without_edges(self._places(remove)).with_edges(self._places(add))
        _check_connected(graph, "Without those edges the graph")
        links = self.joining_edges[graph.has(self.joining_edges)]
        return replace(self, graph=graph, joining_edges=links, is_given=True)

    def _places(self, pairs: ArrayLike) -> Integers:
        ends = np.reshape(pairs, (-1, 2))
        if strangers := np.setdiff1d(ends, self.rows).tolist():
            raise ValueError(f"Row {strangers[0]} is not among the rows in the graph.")
        return np.searchsorted(self.rows, ends)

    @lazy
    def _suspicion(self) -> Floats:
        return self._score(self.graph)

    def _score(self, graph: Graph) -> Floats:
        return pruning.suspicion(self.compact, graph, self.n_components)


def lay_out(
    data: Floats,
    adjacency: ArrayLike | None,
    hold_out: ArrayLike,
    n_components: int,
    n_neighbors: int,
    n_landmarks: int | str,
    random: np.random.RandomState,
) -> Layout:
    """Choose the rows and build their graph, or take the user's `adjacency` over all the rows."""
    rows = np.setdiff1d(distinct_rows(data), _checked_rows(hold_out, len(data)))
    warnings = []
    if adjacency is None and len(far := _far_rows(data, rows)):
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
    most, count = (MOST_WHOLE_ROWS, LANDMARKS) if n_landmarks == "auto" else (int(n_landmarks),) * 2
    uses_landmarks = adjacency is None and len(rows) > most
    rows = rows if adjacency is None else np.arange(len(data))
    if (
        not n_components
        < (n := count if uses_landmarks else len(rows))
        <= MOST_UNKNOWNS / n_components
    ):
        raise ValueError(
            f"With {n_components} latent dimensions the graph can have from {n_components + 1} to "
            f"{MOST_UNKNOWNS // n_components:,} points, not {n:,}. Use n_landmarks and no graph."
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
        graph = Graph.from_adjacency(adjacency, n)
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
    return Layout(
        rows,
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


def _far_rows(data: Floats, rows: Integers) -> Integers:
    """The few of `rows` whose edges would set the noise level alone. More are a group or a tail."""
    if len(rows) < 20:
        return rows[:0]
    middle = np.median(data[rows[:: 1 + len(rows) // 500]], axis=0, keepdims=True)
    # The largest difference in any column takes no squares, which could overflow.
    distances = cdist(data, middle, "chebyshev")[rows, 0]
    far = rows[distances > _FAR * np.quantile(distances, 0.9, method="lower")]
    return far if len(far) <= max(3, len(rows) // 100) else rows[:0]


def _check_connected(graph: Graph, subject: str) -> None:
    if graph.pieces.any():
        raise ValueError(
            f"{subject} is disconnected: it has {graph.pieces.max() + 1} pieces, and LL-LVM needs "
            "a path between every two points."
        )
