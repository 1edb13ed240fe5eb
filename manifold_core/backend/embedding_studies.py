"""Jobs that question an embedding: the bound across settings, and other methods beside it.

Each publishes its list of results as that grows. They begin with `fit`, whose own partial results
are not lists; `finished_part` tells the two apart.
"""

from dataclasses import dataclass
from typing import Any

from manifold_core import lllvm
from manifold_core.arrays import Floats, Integers
from manifold_core.backend.cache import cached
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.embedding import Recipe, fit
from manifold_core.backend.progress import last_partial, report
from manifold_core.baselines.embeddings import BASELINES, Attempt, embed_with
from manifold_core.baselines.scores import Scores, score_embedding, turned
from manifold_core.lllvm import SweepResult


@dataclass(frozen=True)
class MethodResult:
    """One method on the fitted `rows`. `picture` is turned to the true coordinates, if known."""

    attempt: Attempt
    rows: Integers
    scores: Scores | None = None
    picture: Floats | None = None


Entry = MethodResult


def finished_part(partial: object) -> list[Any]:
    return partial if isinstance(partial, list) else []


@cached
def sweep(spec: DataSpec, recipe: Recipe) -> list[SweepResult]:
    """The bound for each latent dimension and each k."""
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
