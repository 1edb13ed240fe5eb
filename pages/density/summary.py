"""The tables beside the density: the verdict, clusters, components and the least likely points."""

from collections.abc import Sequence
from typing import Any

from dash import html

from manifold_core.analysis.findings import STABLE
from manifold_core.analysis.running import N_RESAMPLES
from manifold_core.backend.densities.clusters import Clusters
from manifold_core.backend.densities.density import Details
from manifold_core.data.table import as_text
from manifold_core.folds import compare

from ..common.address import link
from ..common.layout import diagnostics
from ..figures.likelihood import REFERENCES
from ..shared.fitting import signed, with_sampling_error
from ..shared.model import K
from ..shared.verdicts import lead_text, sample_caveat, with_error
from .scene import DensityScene
from .settings import ALL_COLUMNS, POINTS, SHOW

# By the verdicts against as many Gaussians, and against as many as BIC chooses.
ANSWERS = {
    ("better", "better"): "Yes: the LAND predicts better.",
    ("better", "tie"): "At the same K, yes. It ties with Gaussians whose K is chosen by BIC.",
    ("better", "worse"): "Only at the same K. With K chosen by BIC, Gaussians win.",
    ("tie", "better"): "Not clearly: it ties with Gaussians.",
    ("tie", "tie"): "Not clearly: it ties with Gaussians.",
}


def summary(scene: DensityScene) -> list[Any]:
    parts = _scores(scene) + (_clusters(scene, scene.clusters) if scene.clusters else [])
    if scene.details is not None:
        components, unlikely = _components(scene.details), _least_likely(scene, scene.details)
        if scene.view[POINTS] == "likelihood":
            parts = unlikely + parts + components
        else:
            parts += components + unlikely
        parts.append(_diagnostics(scene, scene.details))
    return parts


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]], kind: str = "") -> html.Table:
    head = html.Thead(html.Tr([html.Th(text) for text in header]))
    body = html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])
    return html.Table([head, body], className=f"table {kind}")


def _help(*words: str) -> html.P:
    return html.P(" ".join(words), className="help")


def _scores(scene: DensityScene) -> list[Any]:
    own, scores = scene.own_score, scene.scores
    rows: list[list[Any]] = [["This LAND", signed(own.mean) if own else "…", ""]]
    for name, (title, *_) in REFERENCES.items():
        if own and name in scores:
            lead = compare(own, scores[name])
            text = html.Span(lead_text(lead), className=lead.verdict)
            rows.append([title, signed(scores[name].mean), text])
        else:
            rows.append([title, "…", "…"])
    return [
        html.H2("Is it better than Gaussians?"),
        _answer(scene),
        _table(["Model", "Score", "LAND's lead"], rows, "scores"),
        _help(
            "Mean log-likelihood of held-out points, beside Gaussian mixtures (GMM) and a kernel "
            "density estimate (KDE). A lead within two paired errors is a tie.",
            "Only the LAND has a background, which helps on heavy tails."
            * scene.model.has_background,
            sample_caveat(own, len(scene.data.points)) if own else "",
        ),
    ]


def _answer(scene: DensityScene) -> html.P:
    """With a next step where the LAND does not win: its means can then look like a fault."""
    own, scores = scene.own_score, scene.scores
    if own is None or "gaussian_mixture_bic" not in scores:
        return html.P("The answer comes with the scores.")
    same, several, kernel = (compare(own, scores[name]).verdict for name in REFERENCES)
    parts: list[Any] = [html.Strong(ANSWERS.get((same, several), "No: Gaussians predict better."))]
    if kernel == "worse":
        parts.append(" A KDE beats the LAND.")
    if same == "worse":
        parts.append(" “Choose the metric for me” may help.")
    if same != "better":
        parts += [" ", link("See the Gaussians.", changes={SHOW: "gaussian_mixture"})]
    needs_more = compare(scores["gaussian_mixture_bic"], scores["gaussian_mixture"]).verdict
    count = scene.model.n_components + 1
    if several == "worse" and needs_more == "better" and count <= scene.view.given(K.limits)[1]:
        parts += [" ", link(f"Try K = {count}.", changes={K: count})]
    return html.P(parts)


def _clusters(scene: DensityScene, clusters: Clusters) -> list[Any]:
    data, is_on_all = scene.data, scene.view[ALL_COLUMNS]
    space = f"all {len(data.columns):,} columns" if is_on_all else f"{data.n_dimensions} dimensions"
    noise, *sizes = clusters.sizes.tolist()
    stability = ["…"] * len(sizes)
    if clusters.stability is not None:
        stability = [f"{value:.2f}" for value in clusters.stability]
    pairs = enumerate(zip(sizes, stability, strict=True), 1)
    rows = [[str(number), f"{size:,}", stable] for number, (size, stable) in pairs]
    rows += [["Noise", f"{noise:,}", ""]] * bool(noise)
    return [
        html.H2(f"{len(sizes)} cluster{'s' * (len(sizes) > 1)}"),
        _table(["Cluster", "Points", "Stability"], rows),
        _help(
            f"Groups that valleys of density separate in {space}. Stability is the Jaccard index "
            f"over {N_RESAMPLES} resamples. Do not rely on a cluster below {STABLE}."
        ),
    ]


def _components(details: Details) -> list[Any]:
    weights = details.components["weight"]
    rows = [[str(number), f"{weight:.1%}"] for number, weight in enumerate(weights, 1)]
    words = ["The parts of the mixture. One cluster may need several."]
    if details.background_weight is not None:
        rows.append(["Background", f"{details.background_weight:.1%}"])
        words.append("The background is broad, and takes the outliers.")
    heading = html.H2(f"{len(weights)} component{'s' * (len(weights) > 1)}")
    return [heading, _table(["Component", "Weight"], rows), _help(*words)]


def _diagnostics(scene: DensityScene, details: Details) -> html.Details:
    is_sampled, rows = not details.is_from_grid, []
    for number, part in enumerate(details.components.to_dict("records"), 1):
        size = [f"{part['effective_sample_size']:,.0f}"] if is_sampled else []
        rows.append([number, with_sampling_error(part), *size])
    note = "By importance sampling, with its standard error and effective sample size (ESS)."
    lines = [
        _table(["No.", "Normaliser", *["ESS"] * is_sampled], rows),
        _help(note if is_sampled else "Normalised on a grid."),
        html.P(f"Failed Log maps: {details.n_failed:,} of {details.n_scored:,}."),
        _help("A point whose Log map fails is scored by the straight line."),
    ]
    if draws := scene.pictures[scene.model.estimator].effective_draws:
        lines.append(html.P(f"The marginal rests on {draws:,.0f} effective samples."))
    if own := scene.own_score:
        errors = f"{with_error(own.mean, own.error)} between folds, ± {own.numerical_error:.3f}"
        lines.append(html.P(f"Held-out score: {errors} numerical."))
    return diagnostics(*lines)


def _least_likely(scene: DensityScene, details: Details) -> list[Any]:
    values = scene.log_densities(details.least_likely)
    columns = {"Row": scene.data.row_ids.iloc[values.index].map(as_text)}
    if (labels := scene.data.labels) is not None:
        columns["Label"] = labels.iloc[values.index].astype(str).fillna("")
    columns["Log density"] = values.map(lambda v: signed(v) if v > -1e5 else f"−{-v:.2g}")
    rows = list(zip(*columns.values(), strict=True))
    return [html.H2("Least likely points"), _table(list(columns), rows, "least-likely")]
