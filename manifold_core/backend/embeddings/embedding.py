"""LL-LVM fits for the pages: the graph before a fit, the fit, and what is done with it."""

import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.datasets import DataSpec, prepared, table_of
from manifold_core.backend.jobs.progress import report
from manifold_core.backend.storage.cache import cached
from manifold_core.baselines.scores import score_embedding
from manifold_core.data import Prepared, Table
from manifold_core.data.table import Column, Facts
from manifold_core.lllvm import (
    LLLVM,
    ORIGINAL_SETTINGS,
    EmbeddingWarning,
    FitProgress,
    RankedEdges,
    candidate_edges,
)

Pair: TypeAlias = tuple[int, int]
Pairs: TypeAlias = tuple[Pair, ...]

HELD_OUT_IMAGES = 4
MAX_NEW_ROWS = 100_000
_SECONDS_BETWEEN_REPORTS = 0.3


@dataclass(frozen=True)
class Recipe:
    """How to embed. `added` and `removed` are edges, as pairs of positions among the points."""

    n_components: int = 2
    n_neighbors: int = 10
    prune: bool = True
    original: bool = False
    early_stopping: bool = True
    added: Pairs = ()
    removed: Pairs = ()

    @property
    def unedited(self) -> "Recipe":
        return replace(self, added=(), removed=())

    @property
    def keywords(self) -> dict[str, Any]:
        """The arguments of `LLLVM`."""
        sizes = {"n_components": self.n_components, "n_neighbors": self.n_neighbors}
        ours = {"prune": self.prune, "early_stopping": self.early_stopping}
        return sizes | (ORIGINAL_SETTINGS if self.original else ours)


@dataclass(frozen=True)
class Edits:
    """What a user's edges did. `before` is the fit without them.

    Only the ELBOs of full runs can be compared, so `full_runs` holds the fits before and after the
    edits with no early stopping.
    """

    before: LLLVM
    full_runs: tuple[LLLVM, LLLVM]

    @property
    def change(self) -> float:
        """Of the ELBO, in nats."""
        return self.full_runs[1].lower_bound_ - self.full_runs[0].lower_bound_


@dataclass(frozen=True)
class Embedding:
    """A finished fit.

    `short_circuit` and `harmless_edge` are missing edges to try, unless the graph is complete.
    `added` and `removed` are those of the recipe's edges that changed the graph, and `edits` is
    None if there are none.
    """

    model: LLLVM
    seconds: float
    trustworthiness: float
    short_circuit: Pair | None
    harmless_edge: Pair | None
    added: Pairs = ()
    removed: Pairs = ()
    edits: Edits | None = None

    @property
    def graph(self) -> RankedEdges:
        return RankedEdges(self.model.fitted_rows_, self.model.edges_)

    @property
    def pruned_edges(self) -> Integers:
        """What pruning took out, unless the user has put it back."""
        present = _edge_set(self.model)
        pruned = (self.edits.before if self.edits else self.model).pruned_edges_
        return pruned[[tuple(edge) not in present for edge in pruned.tolist()]]


def held_out_rows(spec: DataSpec) -> Integers:
    """A few images that a fit never sees, so that their reconstructions are a fair test."""
    data = prepared(spec)
    count = HELD_OUT_IMAGES if data.image_shape else 0
    return np.sort(np.random.default_rng(0).choice(len(data.points), count, replace=False))


@cached
def initial_graph(spec: DataSpec, n_components: int, n_neighbors: int) -> RankedEdges:
    """The graph that a fit begins with. This is quick."""
    model = LLLVM(n_components, n_neighbors)
    return model.initial_graph(prepared(spec).all_columns, held_out_rows(spec))


@cached
def fit(spec: DataSpec, recipe: Recipe) -> Embedding:
    """Embed all the chosen columns, publishing each `FitProgress` as a partial result."""
    data, reporter = prepared(spec).all_columns, _ProgressReporter()
    # The page shows the model's own list of warnings.
    with warnings.catch_warnings(action="ignore", category=EmbeddingWarning):
        if recipe != recipe.unedited:
            return _edited(data, fit(spec, recipe.unedited), recipe, reporter)
        begin, model = time.perf_counter(), LLLVM(**recipe.keywords)
        model.fit(data, hold_out=held_out_rows(spec), progress=reporter)
    return _described(data, model, time.perf_counter() - begin)


def _edited(
    data: Floats, unedited: Embedding, recipe: Recipe, progress: "_ProgressReporter"
) -> Embedding:
    before, present = unedited.model, _edge_set(unedited.model)
    added = tuple(pair for pair in recipe.added if pair not in present)
    removed = tuple(pair for pair in recipe.removed if pair in present)
    if not (added or removed):
        return unedited
    refit, begin = partial(before.refit, data, progress=progress), time.perf_counter()
    model = refit(added, removed, early_stopping=before.stopped_early_)
    result = _described(data, model, time.perf_counter() - begin)
    full_before = refit() if before.stopped_early_ else before
    full_after = refit(added, removed) if model.stopped_early_ else model
    edits = Edits(before, (full_before, full_after))
    return replace(result, added=added, removed=removed, edits=edits)


def _described(data: Floats, model: LLLVM, seconds: float) -> Embedding:
    rows = model.fitted_rows_
    trustworthiness = score_embedding(data[rows], model.embedding_[rows]).trustworthiness
    edges = candidate_edges(data[rows], model.graph_)
    if edges is None:
        return Embedding(model, seconds, trustworthiness, None, None)
    (a, b), (c, d) = rows[np.array(edges)].tolist()
    return Embedding(model, seconds, trustworthiness, (a, b), (c, d))


def _edge_set(model: LLLVM) -> set[Pair]:
    return set(map(tuple, model.edges_.tolist()))


class _ProgressReporter:
    """Publishes a fit's progress no faster than a page can draw it."""

    def __init__(self) -> None:
        self._last = -np.inf

    def __call__(self, progress: FitProgress) -> None:
        if time.monotonic() - self._last < _SECONDS_BETWEEN_REPORTS:
            return
        self._last = time.monotonic()
        stage = "trying initialisations and graphs, " if progress.initializing else ""
        report(None, f"{stage}iteration {len(progress.lower_bounds)}", partial=progress)


@dataclass(frozen=True)
class PlacedRows:
    """The complete rows of another table, at their coordinates in an embedding."""

    data: Prepared
    embedding: Floats
    covariances: Floats

    @property
    def n_incomplete(self) -> int:
        return len(self.data.table.frame) - len(self.embedding)


def place(spec: DataSpec, model: LLLVM, upload: str) -> PlacedRows:
    """Put the rows of another stored table into a fitted embedding."""
    new = prepared(spec).for_rows(table_of(DataSpec(upload)))
    if len(new.points) > MAX_NEW_ROWS:
        raise ValueError(
            f"At most {MAX_NEW_ROWS:,} rows can be placed at a time, and the file has "
            f"{len(new.points):,}."
        )
    return PlacedRows(new, *model.transform_with_covariances(new.all_columns))


def coordinate_names(n_components: int) -> list[str]:
    return [f"LL-LVM {number}" for number in range(1, n_components + 1)]


def as_table(spec: DataSpec, model: LLLVM) -> Table:
    """The embedding as a data set of its own, with the ids and labels of its source."""
    if model.n_components < 2:
        raise ValueError("Geodesics and densities need at least two latent dimensions.")
    data, names = prepared(spec), coordinate_names(model.n_components)
    kept = [c for c in data.table.columns if c.role != "feature" and c.name not in names]
    coordinates = pd.DataFrame(model.embedding_, index=data.index, columns=names)
    frame = coordinates.join(data.table.frame[[column.name for column in kept]])
    columns = [Column(name, "feature") for name in names] + [replace(c, reason="") for c in kept]
    if not data.table.names("id") and "source row" not in frame:
        frame["source row"] = data.row_ids
        columns.append(Column("source row", "id"))
    facts = Facts(
        credit=data.table.facts.credit,
        true_coordinates=data.table.facts.true_coordinates,
        preparation={"method": "columns", "scaling": "none"},
        n_components=data.table.facts.n_components,
    )
    return Table(frame.reset_index(drop=True), tuple(columns), name="embedding", facts=facts)
