"""What a fit did and did not do, in sentences."""

from typing import Any

from dash import html

from manifold_core.backend.embedding import Embedding, held_out_rows

from ..common.address import link
from ..common.data import DATASET, current_data, data_spec
from ..common.settings import View
from .settings import PART

_STARTS = {
    "isomap": "Isomap",
    "spectral": "a Laplacian eigenmap",
    "pca": "PCA",
    "random": "random maps",
}


def account(view: View, result: Embedding | None) -> list[Any]:
    heading = html.H2("How far to trust it")
    if result is None:
        return [heading, html.P("This is told when the fit ends.", className="muted")]
    warnings = [html.Li(text, className="doubt") for text in result.model.warnings_]
    facts = [*_rows(view, result), _graph(result), _run(result)]
    if len(current_data(view).columns) == 2:
        roll = link("Try the Swiss roll.", changes={DATASET: "swiss_roll"})
        facts.append(["LL-LVM is meant for data with more columns than these two. ", roll])
    return [heading, html.Ul([*warnings, *map(html.Li, facts)])]


def _rows(view: View, result: Embedding) -> list[Any]:
    model, held_out = result.model, len(held_out_rows(data_spec(view)))
    n, fitted = len(model.embedding_), len(model.fitted_rows_)
    if model.uses_landmarks_:
        return [
            f"{fitted} evenly spread landmarks were fitted, and the rest of the {n:,} rows were "
            "placed among them. The graph and the bound describe the landmarks alone."
        ]
    facts = [f"{held_out} images were held out of the fit and placed afterwards."] * bool(held_out)
    if copies := n - fitted - held_out:
        facts.append(f"{copies:,} of the rows are repeats or far outliers, placed after the fit.")
    return facts


def _graph(result: Embedding) -> list[Any]:
    count = len(result.pruned_edges)
    text = f"Edges pruned as suspected short circuits: {count or 'none'}. "
    if result.before is not None:
        text += "The graph has your edits. "
    return [text, link("See the edges.", changes={PART: "edges"})]


def _run(result: Embedding) -> str:
    model = result.model
    run = f"{model.n_iter_} iterations from {_STARTS[model.init_]}"
    if model.stopped_early_:
        return (
            f"Stopped after {run}: later ones raised the bound but mixed up neighbours, so the "
            "bound and the gain are lower than the model could reach."
        )
    ending = "Converged after" if model.converged_ else "The bound was still rising after"
    return f"{ending} {run}. The gain is the bound less the evidence for no manifold at all."
