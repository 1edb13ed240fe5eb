"""How far to trust a fit, in sentences."""

from typing import Any

from dash import html

from manifold_core.backend.embeddings.embedding import Embedding, held_out_rows

from ..common.address import link
from ..common.layout import diagnostics
from ..common.settings import View
from ..shared.data import DATASET, current_data, data_spec
from ..shared.fitting import signed
from .settings import PART

_INITIALISATIONS = {
    "isomap": "Isomap",
    "spectral": "a Laplacian eigenmap",
    "pca": "PCA",
    "random": "random maps",
}
_ENDINGS = {
    "converged": "Converged after {run}.",
    "early_stopping": "Stopped early, after {run}: later ones raised the ELBO but mixed up "
    "neighbours.",
    "max_iter": "Not converged: the ELBO was still rising after {run}.",
    "rounding_error": "Not converged: after {run}, the next was lost in rounding error, as can "
    "happen on exactly flat data.",
}


def account(view: View, result: Embedding | None) -> list[Any]:
    heading = html.H2("How far to trust it")
    if result is None:
        return [heading, html.P("This appears when the fit ends.", className="muted")]
    warnings = [html.Li(text, className="doubt") for text in result.model.warnings_]
    facts = [_trustworthiness(result), *_rows(view, result), _graph(result)]
    if len(current_data(view).columns) == 2:
        roll = link("Try the Swiss roll.", changes={DATASET: "swiss_roll"})
        facts.append(["LL-LVM is meant for data with more columns than these two. ", roll])
    return [heading, html.Ul([*warnings, *map(html.Li, facts)]), _diagnostics(result)]


def _trustworthiness(result: Embedding) -> list[Any]:
    return [
        "Trustworthiness is ",
        html.Strong(f"{result.trustworthiness:.3f}"),
        ": 1 if neighbours in the embedding are neighbours in the data, and 0.5 by chance. ",
        link("Compare methods.", changes={PART: "methods"}),
    ]


def _rows(view: View, result: Embedding) -> list[Any]:
    model, held_out = result.model, len(held_out_rows(data_spec(view)))
    n, fitted = len(model.embedding_), len(model.fitted_rows_)
    if model.uses_landmarks_:
        return [
            f"{fitted} evenly spread landmarks were fitted, and the rest of the {n:,} rows were "
            "placed among them. The graph and the scores describe the landmarks alone."
        ]
    facts = [f"{held_out} images were held out of the fit and placed afterwards."] * bool(held_out)
    if copies := n - fitted - held_out:
        facts.append(f"Duplicates and far outliers, placed after the fit: {copies:,}.")
    return facts


def _graph(result: Embedding) -> list[Any]:
    text = f"Edges pruned as suspected short circuits: {len(result.pruned_edges) or 'none'}. "
    if result.edits:
        text += "The graph has your edits. "
    return [text, link("See the edges.", changes={PART: "edges"})]


def _diagnostics(result: Embedding) -> html.Details:
    model = result.model
    run = f"{model.n_iter_} EM iterations from {_INITIALISATIONS[model.init_]}"
    gain = (
        f"The ELBO over the null model is {signed(model.gain_, 1)} nats. The null model has the "
        "same graph and no manifold."
    )
    lines = [_ENDINGS[model.stop_reason_].format(run=run), gain]
    return diagnostics(html.Ul([html.Li(line) for line in lines]))
