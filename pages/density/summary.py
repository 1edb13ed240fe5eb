"""The tables beside the density: held-out scores, components and the least likely points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from dash import html

from manifold_core.backend.density import Details

from ..common.address import link
from ..common.fitting import folds_note, signed, with_error, with_sampling_error
from ..common.layout import diagnostics
from ..common.model import K
from ..figures.likelihood import REFERENCES
from .scene import N_UNLIKELY, Scene
from .settings import POINTS


def summary(scene: Scene) -> list[Any]:
    parts = _scores(scene)
    if scene.details is not None:
        components, unlikely = _components(scene.details), _least_likely(scene, scene.details)
        if scene.view[POINTS] == "likelihood":
            parts = unlikely + parts + components
        else:
            parts += components + unlikely
        parts.append(_diagnostics(scene.details))
    return parts


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> html.Table:
    head = html.Thead(html.Tr([html.Th(text) for text in header]))
    body = html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])
    return html.Table([head, body], className="table")


def _scores(scene: Scene) -> list[Any]:
    names = {scene.model.estimator: "This LAND"} | {key: v[0] for key, v in REFERENCES.items()}
    scores = scene.study.scores
    rows = [
        [title, with_error(score)] if (score := scores.get(name)) is not None else [title, "…"]
        for name, title in names.items()
    ]
    words = scene.verdict() or "All four are scored on the same five folds; higher is better."
    return [
        html.H2("Is it better than Gaussians?"),
        _table(["Held-out", "Nats a point"], rows),
        html.P(words),
        _next_step(scene),
        html.P(folds_note(scene.view), className="help"),
    ]


def _next_step(scene: Scene) -> html.P | None:
    """Too few components, or too bent a metric, put a mean where it looks like a fault."""
    scores = scene.study.scores
    if "gaussian_mixture_bic" not in scores:
        return None
    own = scores[scene.model.estimator]
    same, several = (
        scores[key]["held_out"] for key in ("gaussian_mixture", "gaussian_mixture_bic")
    )
    error = own["held_out_error"]
    advice: list[Any] = []
    if same - own["held_out"] > error:
        advice.append("A flatter metric would predict better: press “Choose σ and ρ for me”. ")
    if scene.model.n_components == 1 and several - max(own["held_out"], same) > 2 * error:
        advice += ["More components may predict better. ", link("Try K = 2.", changes={K: 2})]
    return html.P(advice) if advice else None


def _components(details: Details) -> list[Any]:
    rows = [[n, f"{weight:.0%}"] for n, weight in enumerate(details.components["weight"], 1)]
    return [html.H2("Components"), _table(["No.", "Weight"], rows)] if len(rows) > 1 else []


def _diagnostics(details: Details) -> html.Details:
    is_sampled = bool(np.isfinite(details.components["standard_error"]).all())
    rows = []
    for number, part in enumerate(details.components.to_dict("records"), 1):
        row = [number, f"{part['normaliser']:.4g}"]
        if is_sampled:
            row[-1] = with_sampling_error(part)
            row.append(f"{part['effective_sample_size']:,.0f}")
        rows.append(row)
    note = "By importance sampling, with its standard error and effective sample size (ESS)."
    failed = details.points["bounded"]
    return diagnostics(
        _table(["No.", "Normaliser", *(["ESS"] if is_sampled else [])], rows),
        html.P(note if is_sampled else "Normalised on a grid.", className="help"),
        html.P(f"Failed Log maps: {failed.sum():,} of {len(failed):,}."),
        html.P("A point whose Log map fails is scored by the straight line.", className="help"),
    )


def _least_likely(scene: Scene, details: Details) -> list[Any]:
    values = details.least_likely(N_UNLIKELY)["log_density"]
    columns = {"Row": scene.data.row_ids.iloc[values.index].astype(str)}
    if (labels := scene.data.labels) is not None:
        columns["Label"] = labels.iloc[values.index].astype(str).fillna("")
    columns["Log density"] = values.map(lambda v: signed(v) if v > -1e5 else f"−{-v:.2g}")
    rows = list(zip(*columns.values(), strict=True))
    table = html.Div(_table(list(columns), rows), className="least-likely")
    return [html.H2("Least likely points"), table]
