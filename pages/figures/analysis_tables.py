"""An `Analysis` as tables of plain text, which the page and the report both show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manifold_core.analysis import Analysis
from manifold_core.analysis.clusters import NOISE
from manifold_core.analysis.findings import STABLE, counted, described, fixed, number, percent
from manifold_core.analysis.record import RowScores
from manifold_core.data import Table
from manifold_core.data.table import as_text
from manifold_core.metrics import FAMILIES

from .analysis import MAX_MARKED, cluster_name, telling_columns
from .points import sample_note

MAX_LISTED = 20
MAX_VALUE_COLUMNS = 6
MAX_CROSS_TABLES = 4


@dataclass(frozen=True)
class TextTable:
    """Cells of text under a title, and a note on how to read them."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def captions(analysis: Analysis) -> tuple[str, str, str]:
    """Of the figures of rows, profiles and outlier scores."""
    total, shown = len(analysis.columns), len(telling_columns(analysis))
    rows = [sample_note(len(analysis.index))]
    if total > 2:
        rows.append(f"Two of {total:,} dimensions: here clusters may overlap, and outliers hide.")
    if len(analysis.scores.above(analysis.threshold)) > MAX_MARKED:
        rows.append(f"The {MAX_MARKED} most extreme are ringed.")
    profiles = "Medians in the columns’ own units, shaded against all the other rows."
    if analysis.fit.clusters.count == 1:
        profiles = "Medians in the columns’ own units. There is no other cluster to compare with."
    elif shown < total:
        profiles += f" These {shown} of the {total:,} columns differ most."
    scores = (
        "The score is a row’s distance to its nearest rows, allowing for how the columns vary "
        "together. Each row is scored as if it were new."
    )
    if analysis.scores.outlier_score.max() > 10 * analysis.threshold:
        scores += " The last bar holds all scores over ten times the threshold."
    return " ".join(filter(None, rows)), profiles, scores


def cluster_tables(analysis: Analysis, labels: Sequence[str] | None = None) -> list[TextTable]:
    """Sizes, profiles, and a cross-table with each of `labels`: by default the first few."""
    names = telling_columns(analysis)
    low, middle, high = (analysis.profiles(quantile)[names] for quantile in (0.25, 0.5, 0.75))
    spans = [
        [name]
        + [
            f"{number(m)} ({number(a)} to {number(b)})"
            for m, a, b in zip(middle[name], low[name], high[name], strict=True)
        ]
        for name in names
    ]
    header = ["Column", *map(cluster_name, middle.index)]
    profiles = TextTable("Profiles", header, spans, "The median, and the range of the middle half.")
    if analysis.fit.clusters.count == 1:
        return [profiles]
    sizes = TextTable(
        "What sets each cluster apart",
        ["Cluster", "Rows", "Share", "Stability", "Median, against all the other rows"],
        [
            [
                str(k),
                f"{size:,}",
                percent(share),
                "…" if np.isnan(jaccard) else f"{jaccard:.2f}",
                text,
            ]
            for k, size, share, jaccard, text in analysis.clusters.itertuples()
        ],
        "Stability is the mean Jaccard index with the best match among the clusters of resampled "
        f"rows. Do not rely on a cluster below {STABLE}.",
    )
    labels = analysis.table.names("label")[:MAX_CROSS_TABLES] if labels is None else labels
    return [sizes, *(_cross_table(analysis, name) for name in labels), profiles]


def outlier_table(analysis: Analysis, max_rows: int = MAX_LISTED) -> TextTable:
    """The flagged rows, the most extreme first."""
    flagged = analysis.scores.above(analysis.threshold)
    note = f"The {max_rows} most extreme of {len(flagged):,}. " * (len(flagged) > max_rows)
    header, rows = _lines(analysis, analysis.table, analysis.scores, flagged[:max_rows])
    note += "The percentile is among held-out rows." if rows else "No row is flagged."
    return TextTable("Flagged rows", header, rows, note)


def new_rows_table(
    analysis: Analysis, table: Table, scores: RowScores, max_rows: int = MAX_LISTED
) -> TextTable:
    """The least ordinary of some new rows."""
    total, flagged = len(scores.cluster), len(scores.above(analysis.threshold))
    note = f"{flagged:,} of {counted(total, 'new row')} {'is' if flagged == 1 else 'are'} flagged."
    if lost := len(table.frame) - total:
        note += f" {counted(lost, 'more row')} could not be scored, for a missing value."
    note += f" The {max_rows} least ordinary are listed." * (total > max_rows)
    header, rows = _lines(analysis, table, scores, scores.above(-np.inf)[:max_rows])
    return TextTable(f"New rows from {table.facts.title or table.name}", header, rows, note)


def diagnostic_tables(analysis: Analysis) -> list[TextTable]:
    """The settings, and the densities that were compared."""
    choices, selection = analysis.choices, analysis.fit.selection
    scalings = {"none": "none", "standardize": "standardised", "common": "one common factor"}
    settings = {
        "Rows": f"{len(analysis.index):,}",
        "Columns": f"{len(analysis.columns):,}",
        "Scaling": scalings[choices.scaling],
        "Coordinates": "principal components" if choices.method == "pca" else "the columns",
        "Dimensions": str(choices.n_dimensions),
        "Clusters": str(analysis.fit.clusters.count) + " (given)" * choices.clusters_given,
        "False-alarm rate": percent(analysis.false_alarm_rate),
        "Outlier threshold": number(analysis.threshold),
        "Held-out rows behind it": f"{len(analysis.fit.detector.calibration):,}",
    }
    if selection is None:
        return [TextTable("Settings", [], list(settings.items()))]
    family = FAMILIES.get(selection.metric)
    settings["Metric"] = family.title if family else selection.metric
    settings["Bandwidth σ and floor ρ"] = f"{selection.sigma:.3g} and {selection.rho:.3g}"
    rows = [
        [
            described(each),
            f"{each.n_rows:,}",
            "a trial only" if each.held_out is None else fixed(each.held_out, 3),
            f"{fixed(each.lead, 3)} ± {each.error:.3f}" if position else "adopted",
        ]
        for position, each in enumerate(selection.candidates)
    ]
    header = ["Density", "Held-out rows", "Mean log-likelihood", "Lead of the adopted one"]
    note = (
        "In nats, on the kept dimensions. A lead is paired on the same rows, ± its standard error."
    )
    if selection.storage_loss is not None:
        note += f" The LAND loses {selection.storage_loss:.3f} by being stored as a mixture."
    return [
        TextTable("Densities compared", header, rows, note),
        TextTable("Settings", [], list(settings.items())),
    ]


def _cross_table(analysis: Analysis, label: str) -> TextTable:
    counts = analysis.cross_table(label)
    rows = [[name, *(f"{n:,}" for n in line)] for name, *line in counts.itertuples()]
    return TextTable(f"Clusters against {label}", [label, *map(cluster_name, counts)], rows)


def _lines(
    analysis: Analysis, table: Table, scores: RowScores, rows: np.ndarray
) -> tuple[list[str], list[list[str]]]:
    """A wide table shows only the values of the responsible columns."""
    reasons = analysis.reasons(table, scores, len(rows))
    names = list(analysis.columns) if len(analysis.columns) <= MAX_VALUE_COLUMNS else []
    labels, lines = table.names("label")[:1], []
    percentiles = analysis.fit.detector.percentile(scores.outlier_score[rows])
    for row, percentile in zip(rows, percentiles, strict=True):
        blamed = reasons[reasons.index == table.features.index[row]].itertuples(index=False)
        why = [f"{name} {number(x)} (expected {number(y)})" for name, x, y in blamed]
        lines.append(
            [
                as_text(table.row_ids.iloc[row]),
                *map(as_text, table.metadata[labels].iloc[row].astype(object).fillna("")),
                "none" if scores.cluster[row] == NOISE else str(scores.cluster[row]),
                f"{np.floor(100 * percentile) / 100:.2f}",
                "; ".join(why) or "not flagged",
                *map(number, table.features.iloc[row][names]),
            ]
        )
    header = [str(table.row_ids.name), *labels, "Cluster", "Percentile", "Responsible columns"]
    return header + names, lines
