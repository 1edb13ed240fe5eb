"""What an analysis found, and why, in plain sentences."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from manifold_core.analysis.clusters import NOISE
from manifold_core.analysis.record import Candidate, DensitySelection
from manifold_core.arrays import Booleans
from manifold_core.data.table import as_text, listed
from manifold_core.folds import Comparison
from manifold_core.metrics import FAMILIES

if TYPE_CHECKING:
    from manifold_core.analysis.result import Analysis

LAND_IN_FULL = "locally adaptive normal distribution (LAND)"
# Hennig's guide for the mean Jaccard index of a cluster under resampling.
STABLE = 0.75
_MIN_CONTRAST, _MAX_CONTRASTS = 0.2, 3
_MIN_AGREEMENT = 0.2


def summary(analysis: "Analysis") -> dict[str, str]:
    """A few sentences for each topic that the analysis has reached."""
    found = {"Clusters": _clusters(analysis), "Outliers": _outliers(analysis)}
    if selection := analysis.fit.selection:
        found |= {"Density": _density(selection), "Metric": _metric(selection)}
    return found | {"Dimensions": _dimensions(analysis)}


def number(value: float) -> str:
    """Four significant digits, and all those before the decimal point."""
    size = abs(float(value))
    return "−" * bool(value < 0) + (f"{size:,.0f}" if 1e3 <= size < 1e12 else f"{size:.4g}")


def fixed(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def described(candidate: Candidate) -> str:
    """A density's name, to follow "a"."""
    components = counted(candidate.size, "component")
    return {
        "gaussian_mixture": f"Gaussian mixture of {components}",
        "kernel_density": "kernel density estimate (KDE)",
        "land": f"LAND of {components}",
    }[candidate.name]


def sets_apart(contrasts: pd.Series, values: pd.DataFrame, inside: Booleans) -> str:
    """The columns that best tell a cluster from the other rows, with both medians."""
    strengths = (contrasts - 0.5).abs().sort_values(ascending=False, kind="stable")
    phrases = [
        f"{'higher' if contrasts[name] > 0.5 else 'lower'} {name} "
        f"({number(values[name][inside].median())} "
        f"against {number(values[name][~inside].median())})"
        for name in strengths.index[strengths >= _MIN_CONTRAST][:_MAX_CONTRASTS]
    ]
    return ", ".join(phrases) or "no single column"


def _clusters(analysis: "Analysis") -> str:
    sizes, given = analysis.clusters["size"], analysis.choices.clusters_given
    if len(sizes) == 1:
        why = "as was asked" if given else "as no valley of low density divides them beyond chance"
        parts = [f"The rows form one cluster, {why}."]
    else:
        why = "The number was given" if given else "Valleys of low density separate them"
        shown = listed([f"{size:,}" for size in sizes], limit=8)
        parts = [f"There are {len(sizes)} clusters, of {shown} rows. {why}.", _stability(analysis)]
        parts.append(_agreement(analysis))
    if noise := int((analysis.scores.cluster == NOISE).sum()):
        parts.append(f"{counted(noise, 'row')} {'lie' if noise > 1 else 'lies'} in no cluster.")
    return " ".join(filter(None, parts))


def _stability(analysis: "Analysis") -> str:
    if analysis.fit.stability is None:
        return ""
    weak = [str(k) for k in np.flatnonzero(analysis.fit.stability < STABLE) + 1]
    if not weak:
        return "Each is found again when the rows are resampled."
    subject = f"Clusters {listed(weak, limit=8)} are" if weak[1:] else f"Cluster {weak[0]} is"
    return f"{subject} unstable: often split or merged when the rows are resampled."


def _agreement(analysis: "Analysis") -> str:
    from sklearn.metrics import adjusted_rand_score

    indices = {}
    for name in analysis.table.names("label"):
        codes = pd.factorize(analysis.table.metadata[name])[0]
        if len(np.unique(codes[codes >= 0])) > 1:
            known = codes >= 0
            indices[name] = adjusted_rand_score(codes[known], analysis.scores.cluster[known])
    if not indices:
        return ""
    best = max(indices, key=lambda name: indices[name])
    verb = "have little to do with" if indices[best] < _MIN_AGREEMENT else "partly match"
    verb = "closely match" if indices[best] > 1 - _MIN_AGREEMENT else verb
    return f"The clusters {verb} “{best}” (adjusted Rand index {fixed(indices[best], 2)})."


def _outliers(analysis: "Analysis") -> str:
    rate, detector, scores = analysis.false_alarm_rate, analysis.fit.detector, analysis.scores
    n_rows, flagged = len(analysis.index), int((scores.outlier_score > analysis.threshold).sum())
    width = len(analysis.columns)
    gross = int((scores.outlier_score > max(detector.gross, analysis.threshold)).sum())
    parts = [
        f"{f'{flagged:,}' if flagged else 'None'} of the {n_rows:,} rows "
        f"{'are' if flagged > 1 else 'is'} flagged, judged on "
        f"{'both' if width == 2 else f'all {width:,}'} columns."
    ]
    if detector.can_calibrate(rate):
        parts.append(
            f"The threshold is set on held-out rows for {percent(rate)} false alarms, so about "
            f"{counted(round(rate * n_rows), 'ordinary row')} would be flagged by chance."
        )
    else:
        parts.append(
            f"The rows are too few to calibrate {percent(rate)} false alarms, so the threshold "
            "is extrapolated."
        )
    if gross and n_rows <= len(detector.calibration) + gross:
        parts.append(f"{gross:,} {'stand' if gross > 1 else 'stands'} far apart from all the rest.")
    if flagged:
        reasons = analysis.reasons(analysis.table, scores, 1)
        ids, names = analysis.table.row_ids, [f"“{name}”" for name in reasons["column"]]
        row = as_text(ids[reasons.index[0]])
        row = f"{ids.name} {row}" if row.isdigit() else f"“{row}”"
        parts.append(f"The most extreme is {row}, for its {listed(names)}.")
    return " ".join(parts)


def _density(selection: DensitySelection) -> str:
    adopted, *others = selection.candidates
    leads = []
    for other in others:
        verdict = Comparison(other.lead, other.error).verdict
        verb = {"better": "beats", "tie": "ties with", "worse": "trails"}[verdict]
        lead = f"{'+' * (other.lead > 0)}{fixed(other.lead, 2)} ± {other.error:.2f}"
        leads.append(f"{verb} a {described(other)} ({lead})")
    parts = [f"A {described(adopted)} is adopted."]
    if leads:
        parts.append(f"In mean log-likelihood of held-out rows, it {listed(leads)}.")
    text = " ".join(filter(None, [*parts, selection.remark]))
    return text.replace("LAND", LAND_IN_FULL, 1)


def _metric(selection: DensitySelection) -> str:
    family = FAMILIES.get(selection.metric)
    title = family.title if family else selection.metric
    return (
        f"Distances follow the {title.lower()} metric, with σ = {selection.sigma:.3g} and "
        f"ρ = {selection.rho:.3g}: no other family tells held-out rows from empty space "
        f"significantly better. {family.description if family else ''}"
    ).strip()


def _dimensions(analysis: "Analysis") -> str:
    choices, total = analysis.choices, len(analysis.columns)
    columns = f"{total:,} {'standardised ' * (choices.scaling == 'standardize')}columns"
    names = listed([f"“{name}”" for name in analysis.columns])
    parts = [f"The analysis uses {columns}: {names}."]
    if (n_axes := len(analysis.fit.clusters.axes)) < total:
        parts.append(f"Clusters are found in their first {n_axes} principal components.")
    if choices.n_dimensions < total:
        kind = "principal components" if choices.method == "pca" else "of them"
        parts.append(f"The metric and the density keep the first {choices.n_dimensions} {kind}.")
    return " ".join(parts + [choices.dimensions_reason] * (total > 2))
