"""LL-LVM fits for the pages: the graph before a fit, the fit, and what is done with it."""

import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats, Integers
from manifold_core.backend.cache import cached
from manifold_core.backend.datasets import DataSpec, prepared, table_of
from manifold_core.backend.progress import report
from manifold_core.data import Table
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
class Embedding:
    """A finished fit. If its edges were edited, `before` is the model from which that was done.

    `compared` then holds those two run to their ends, since only such ELBOs can be compared.
    `short_circuit` and `harmless_edge` are missing edges to try, unless the graph is complete.
    """

    model: LLLVM
    seconds: float
    short_circuit: Pair | None
    harmless_edge: Pair | None
    before: LLLVM | None = None
    compared: tuple[LLLVM, LLLVM] | None = None

    @property
    def graph(self) -> RankedEdges:
        return RankedEdges(self.model.fitted_rows_, self.model.edges_)

    @property
    def pruned_edges(self) -> Integers:
        """What pruning took out, unless the user has put it back."""
        present = set(map(tuple, self.model.edges_.tolist()))
        pruned = (self.before or self.model).pruned_edges_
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
    before = None if recipe == recipe.unedited else fit(spec, recipe.unedited).model
    begin, compared = time.perf_counter(), None
    # The page shows the model's own list of warnings.
    with warnings.catch_warnings(action="ignore", category=EmbeddingWarning):
        if before is None:
            model = LLLVM(**recipe.keywords)
            model.fit(data, hold_out=held_out_rows(spec), progress=reporter)
        else:
            refit = partial(before.refit, data, progress=reporter)
            model = refit(recipe.added, recipe.removed, early_stopping=before.stopped_early_)
            compared = (
                refit() if before.stopped_early_ else before,
                refit(recipe.added, recipe.removed) if model.stopped_early_ else model,
            )
    seconds = time.perf_counter() - begin
    return Embedding(model, seconds, *_edges_to_try(data, model), before, compared)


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


def _edges_to_try(data: Floats, model: LLLVM) -> tuple[Pair | None, Pair | None]:
    edges = candidate_edges(data[model.fitted_rows_], model.graph_)
    if edges is None:
        return None, None
    (a, b), (c, d) = model.fitted_rows_[np.array(edges)].tolist()
    return (a, b), (c, d)


@dataclass(frozen=True)
class NewRows:
    ids: pd.Series
    metadata: pd.DataFrame
    embedding: Floats
    covariances: Floats
    notes: list[str]


def place(spec: DataSpec, model: LLLVM, upload: str) -> NewRows:
    """Put the rows of another stored table into a fitted embedding."""
    data = prepared(spec)
    table = data.matching(table_of(DataSpec(upload)))
    if not 0 < len(table.features) <= MAX_NEW_ROWS:
        raise ValueError(
            f"From 1 to {MAX_NEW_ROWS:,} complete rows can be placed at a time, and the file has "
            f"{len(table.features):,}."
        )
    placed = model.transform_with_covariances(data.transform_columns(table.features))
    lost = len(table.frame) - len(table.features)
    notes = [f"{lost:,} with missing values could not be placed."] if lost else []
    return NewRows(table.row_ids, table.metadata, *placed, notes)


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
