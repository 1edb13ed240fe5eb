"""Jobs that question an embedding: the ELBO across settings, other methods, and an added edge.

Each publishes its list of results as that grows. They begin with `fit`, whose own partial results
are not lists; `finished_part` tells the two apart.
"""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from manifold_core import lllvm
from manifold_core.arrays import Floats, Integers
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.embeddings.embedding import Embedding, Pair, Pairs, Recipe, fit
from manifold_core.backend.jobs.progress import last_partial, report
from manifold_core.backend.storage.cache import cached
from manifold_core.baselines.embeddings import BASELINES, Attempt, embed_with
from manifold_core.baselines.scores import (
    Scores,
    neighbor_error,
    r_squared,
    score_embedding,
    turned,
)
from manifold_core.lllvm import SweepResult


@dataclass(frozen=True)
class MethodResult:
    """One method on the fitted `rows`. `picture` is turned to the true coordinates, if known."""

    attempt: Attempt
    rows: Integers
    scores: Scores | None = None
    picture: Floats | None = None


def finished_part(partial: object) -> list[Any]:
    return partial if isinstance(partial, list) else []


@cached
def sweep(spec: DataSpec, recipe: Recipe) -> list[SweepResult]:
    """The ELBO for each latent dimension and each k."""
    trials = finished_part(last_partial())
    model = fit(spec, recipe).model
    changes = lllvm.default_changes(model)
    for varied, value in changes[len(trials) :]:
        name = "k" if varied == "n_neighbors" else "dimension"
        report(len(trials) / len(changes), f"{name} {value}", partial=trials)
        trials += lllvm.sweep(model, prepared(spec).all_columns, [(varied, value)])
    return trials


@cached
def comparison(spec: DataSpec, recipe: Recipe) -> list[MethodResult]:
    """LL-LVM and then each baseline, all on the rows that LL-LVM fitted."""
    entries = finished_part(last_partial())
    result, data = fit(spec, recipe), prepared(spec)
    rows = result.model.fitted_rows_
    columns = data.all_columns[rows]
    labels = None if data.labels is None else data.labels.iloc[rows]
    truth = None if data.true_coordinates is None else data.true_coordinates.to_numpy()[rows]

    def entry(attempt: Attempt) -> MethodResult:
        found = attempt.embedding
        if found is None:
            return MethodResult(attempt, rows)
        picture = found
        if truth is not None and truth.shape[1] == found.shape[1]:
            picture = turned(found, truth)
        return MethodResult(attempt, rows, score_embedding(columns, found, labels, truth), picture)

    entries = entries or [entry(Attempt("LL-LVM", result.model.embedding_[rows], result.seconds))]
    for method in list(BASELINES)[len(entries) - 1 :]:
        report(len(entries) / (len(BASELINES) + 1), method, partial=entries)
        entries.append(entry(embed_with(method, columns, recipe.n_components, recipe.n_neighbors)))
    return entries


def with_labels(results: list[MethodResult], labels: pd.Series) -> list[MethodResult]:
    """The results with their 1-NN errors for these `labels`, of which each point has one."""

    def relabelled(result: MethodResult) -> MethodResult:
        if result.scores is None or result.attempt.embedding is None:
            return result
        error = neighbor_error(result.attempt.embedding, labels.iloc[result.rows])
        return replace(result, scores=replace(result.scores, neighbor_error=error))

    return [relabelled(result) for result in results]


@dataclass(frozen=True)
class EdgeExperiment:
    """A fit with the `added` edges, and its R² to the true coordinates."""

    added: Pairs
    result: Embedding
    r_squared: float

    @property
    def change(self) -> float:
        """What the added edges did to the ELBO, in nats."""
        return self.result.edits.change if self.result.edits else 0.0


@cached
def edge_experiments(spec: DataSpec, recipe: Recipe) -> dict[str, EdgeExperiment]:
    """Fits with no extra edge ("none"), a "short" circuit, and a "harmless" edge as long."""
    truth, clean = prepared(spec).true_coordinates, fit(spec, recipe)
    if truth is None:
        raise ValueError("This experiment needs data whose true coordinates are known.")

    def experiment(edge: Pair | None) -> EdgeExperiment:
        added = () if edge is None else (edge,)
        result = fit(spec, replace(recipe, added=added))
        return EdgeExperiment(added, result, r_squared(result.model.embedding_, truth.to_numpy()))

    edges = {"none": None, "harmless": clean.harmless_edge, "short": clean.short_circuit}
    return {kind: experiment(edge) for kind, edge in edges.items()}
