"""The figures of an `Analysis`: its rows by cluster, the clusters' profiles, and outlier scores."""

from typing import Any

import numpy as np
import pandas as pd

from manifold_core.analysis import Analysis
from manifold_core.analysis.clusters import NOISE
from manifold_core.analysis.findings import number, percent
from manifold_core.analysis.record import RowScores
from manifold_core.arrays import Floats, Integers
from manifold_core.data import Table
from manifold_core.data.families import map_axes

from .density import group_marker
from .points import hover_text, short_names, shown_rows
from .theme import BLUE, GREY, GRID, INK, VERMILION, Figure, Trace, figure, plain, typed

NewRows = tuple[Table, RowScores]

MAX_PROFILE_COLUMNS = 12
MAX_MARKED = 300
_MAX_LABELLED_CLUSTERS = 8
_N_BINS = 40
_LOWER, _HIGHER = "86,180,233", "230,159,0"
_DIVERGING = [
    [0, f"rgba({_LOWER},0.75)"],
    [0.5, f"rgba({_LOWER},0)"],
    [0.5, f"rgba({_HIGHER},0)"],
    [1, f"rgba({_HIGHER},0.75)"],
]


def rows_figure(analysis: Analysis, new: NewRows | None = None) -> Figure:
    """The rows on a map or their first two coordinates, by cluster, with the outliers ringed."""
    table, scores = analysis.table, analysis.scores
    plane, flagged = _plane(analysis, table), _most_extreme(analysis, scores)
    drawn = np.union1d(shown_rows(len(plane)), flagged)
    size = 6 if len(drawn) <= 1000 else 4
    traces = []
    for cluster in [*analysis.clusters.index, NOISE]:
        style = {"color": GREY} if cluster == NOISE else group_marker(cluster)
        members = drawn[scores.cluster[drawn] == cluster]
        marker = {"size": size, "opacity": 0.8, **style}
        traces.append(_marks(cluster_name(cluster), table, plane, members, marker))
    ring = {"symbol": "circle-open", "size": 12, "color": INK}
    traces.append(_marks("Outlier", table, plane, flagged, ring))
    if new:
        placed, odd = _plane(analysis, new[0]), _most_extreme(analysis, new[1])
        usual = shown_rows(len(placed), MAX_MARKED)
        usual = usual[new[1].outlier_score[usual] <= analysis.threshold]
        cross = {"symbol": "x", "size": 7, "color": INK}
        traces.append(_marks("New row", new[0], placed, usual, cross))
        ringed = ring | {"symbol": "circle-x-open", "size": 14, "line": {"width": 2}}
        traces.append(_marks("New outlier", new[0], placed, odd, ringed))
    titles = _map_columns(analysis) or analysis.choices.axis_names[:2]
    traces = [trace for trace in traces if trace["hovertext"]]
    return figure(traces, *titles, revision=repr(titles), equal_axes=False, showlegend=True)


def profiles_figure(analysis: Analysis) -> Figure:
    """Each cluster's medians, shaded by how far it lies above or below the other rows."""
    names = telling_columns(analysis)
    medians = analysis.profiles()[names].T
    texts = [[number(value) for value in line] for line in medians.to_numpy()]
    heatmap = {
        "type": "heatmap",
        "z": analysis.contrasts[names].T.to_numpy().tolist(),
        "text": texts,
        "texttemplate": "%{text}" if medians.shape[1] <= _MAX_LABELLED_CLUSTERS else "",
        "textfont": {"color": INK, "size": 13},
        "x0": 1,
        "showscale": medians.shape[1] > 1,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "colorscale": _DIVERGING if medians.shape[1] > 1 else [[0, GRID], [1, GRID]],
        "colorbar": {"tickvals": [0.02, 0.5, 0.98], "ticktext": ["lower", "alike", "higher"]},
        "hovertemplate": "Cluster %{x}: median %{text}<extra></extra>",
    }
    bare = {"showline": False, "ticks": "", "fixedrange": True}
    labels = [plain(name) for name in short_names(names)]
    return figure(
        [heatmap],
        "Cluster",
        revision=repr((names, medians.shape)),
        equal_axes=False,
        xaxis=bare | {"tickvals": medians.columns.tolist()},
        yaxis=bare
        | {"tickvals": list(range(len(names))), "ticktext": labels, "autorange": "reversed"},
        margin={"t": 8},
    )


def scores_figure(analysis: Analysis) -> Figure:
    """A histogram of the rows' outlier scores, with the threshold."""
    scores, threshold = np.log10(analysis.scores.outlier_score), np.log10(analysis.threshold)
    # One wild row must not squeeze all the others into a single bar: the last bar takes it.
    low, high = scores.min(), max(min(scores.max(), threshold + 1), threshold + 0.05)
    width = (high - low) / _N_BINS
    bins, counts = np.unique(
        np.ceil((scores.clip(max=high) - threshold) / width), return_counts=True
    )
    edges = 10 ** (threshold + width * (bins[:, None] + [-1, -1, 0, 0, 0]))
    heights = counts[:, None] * np.array([0, 1, 1, 0, 0]) + 0.5 * np.array([1, 0, 0, 1, 1])

    def bars(name: str, chosen: Any, colour: str) -> Trace:
        outline = {"x": typed(edges[chosen].ravel()), "y": typed(heights[chosen].ravel())}
        style = {"fill": "toself", "fillcolor": colour, "mode": "none", "hoverinfo": "skip"}
        return {"type": "scatter", "name": name, **outline, **style}

    line = {
        "type": "scatter",
        "name": f"Threshold for {percent(analysis.false_alarm_rate)} false alarms",
        "x": [analysis.threshold] * 2,
        "y": [0.5, int(counts.max())],
        "mode": "lines",
        "line": {"color": INK, "dash": "dash", "width": 1.5},
        "hoverinfo": "x",
    }
    traces = [bars("Ordinary", bins <= 0, BLUE), bars("Flagged", bins > 0, VERMILION), line]
    axis = {"type": "log", "tickformat": ",~g"}
    return figure(
        traces,
        "Outlier score",
        "Rows",
        revision=repr((low, high)),
        equal_axes=False,
        xaxis=axis | {"range": [low - 2 * width, high + 2 * width]},
        yaxis=axis | {"dtick": 1 if counts.max() >= 10 else "D2"},
    )


def telling_columns(analysis: Analysis) -> list[str]:
    """The columns that differ most between clusters, in the table's order."""
    strengths: pd.Series = (analysis.contrasts - 0.5).abs().max()
    chosen = set(strengths.nlargest(MAX_PROFILE_COLUMNS).index)
    return [name for name in analysis.columns if name in chosen]


def cluster_name(cluster: int) -> str:
    return "No cluster" if cluster == NOISE else f"Cluster {cluster}"


def _map_columns(analysis: Analysis) -> list[str]:
    return map_axes(analysis.table.frame, analysis.columns)


def _plane(analysis: Analysis, table: Table) -> Floats:
    if names := _map_columns(analysis):
        return table.features[names].to_numpy()
    if analysis.choices.method == "columns":
        return table.features[list(analysis.columns[:2])].to_numpy()
    projection = analysis.fit.projection
    return projection.points(projection.scaled(table.features))[:, :2]


def _most_extreme(analysis: Analysis, scores: RowScores) -> Integers:
    return scores.above(analysis.threshold)[:MAX_MARKED]


def _marks(name: str, table: Table, plane: Floats, rows: Integers, marker: dict[str, Any]) -> Trace:
    ids = table.row_ids.iloc[rows]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": typed(plane[rows, 0]),
        "y": typed(plane[rows, 1]),
        "marker": marker,
        "hovertext": [hover_text(value) for value in ids.tolist()],
        "hovertemplate": f"<b>{hover_text(ids.name)} %{{hovertext}}</b><br>{name}<extra></extra>",
    }
