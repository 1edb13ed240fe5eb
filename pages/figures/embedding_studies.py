"""Pictures that question an embedding: the ELBO across settings, and the methods side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats
from manifold_core.backend.embeddings.embedding_shapes import DataView
from manifold_core.backend.embeddings.embedding_studies import MethodResult, SweepResult

from .embedding import hide_colour_key, jittered
from .points import point_traces
from .theme import BLUE, GREEN, GREY, GRID, Figure, figure, plain

_COLUMNS, _ROWS = 4, 2
_MAX_LABEL_LENGTH = 12


def sweep_figure(trials: Sequence[SweepResult], title: str, current: int) -> Figure:
    """The ELBO above its gain over the null model, against a setting. A line marks `current`."""
    values = [trial.value for trial in trials]
    curves = {
        "y": ([trial.bound for trial in trials], "ELBO", BLUE),
        "y2": ([trial.gain for trial in trials], "Over the null model", GREEN),
    }
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": values,
            "y": heights,
            "yaxis": axis,
            "name": name,
            "line": {"color": colour},
            "marker": {"size": 9},
            "hovertemplate": f"%{{x}}: {name} %{{y:,.1f}}<extra></extra>",
        }
        for axis, (heights, name, colour) in curves.items()
    ]
    y_axis = {"showgrid": True, "exponentformat": "none", "separatethousands": True}
    line = {"type": "line", "x0": current, "x1": current, "yref": "paper", "y0": 0, "y1": 1}
    return figure(
        traces,
        title,
        "ELBO (nats)",
        equal_axes=False,
        showlegend=False,
        xaxis={"anchor": "y2", "tickvals": values},
        yaxis={**y_axis, "domain": [0.54, 1]},
        yaxis2={**y_axis, "domain": [0, 0.46], "title": {"text": "Over the null model"}},
        shapes=[line | {"line": {"color": GREY, "dash": "dot", "width": 1.5}}],
        margin={"t": 12},
    )


def comparison_figure(
    entries: Sequence[MethodResult],
    colour: pd.Series | None = None,
    truth: DataView | None = None,
    *,
    label: str = "",
    images: bool = False,
    revision: str = "kept",
) -> Figure:
    """A grid with a panel for each method so far, and one for the true coordinates if known.

    `label` names the classes that the 1-NN errors are for.
    """
    rows = entries[0].rows
    panels: list[tuple[str, Floats | None]] = [(_heading(e, label), e.picture) for e in entries]
    if truth is not None:
        panels.insert(0, (f"<b>Truth</b><br>{plain(', '.join(truth.names))}", truth.points[rows]))
    colour = None if colour is None else colour.iloc[rows]
    traces, headings = [], []
    axes: dict[str, Any] = {}
    for place, (heading, points) in enumerate(panels):
        number = str(place + 1) if place else ""
        row, column = divmod(place, _COLUMNS)
        left, top = column / _COLUMNS, 1 - row / _ROWS
        right, bottom = left + 0.96 / _COLUMNS, top - 0.97 / _ROWS
        frame = {"showticklabels": False, "ticks": "", "mirror": True, "linecolor": GRID}
        flat = points is not None and points.shape[1] == 1
        axes[f"xaxis{number}"] = frame | {"domain": [left, right], "anchor": f"y{number}"}
        axes[f"yaxis{number}"] = frame | {
            "domain": [bottom, top - 0.22 / _ROWS],
            "anchor": f"x{number}",
            **({"range": [-3, 3]} if flat else {"scaleanchor": f"x{number}"}),
        }
        where = {"x": left, "y": top - 0.22 / _ROWS, "xref": "paper", "yref": "paper"}
        anchors = {"xanchor": "left", "yanchor": "bottom", "align": "left", "showarrow": False}
        headings.append({"text": heading, "font": {"size": 13}, **where, **anchors})
        if points is None:
            continue
        panel = point_traces(jittered(points)[:, :2], colour, images=images, size=4)
        if place:
            hide_colour_key(panel)
        for trace in panel:
            trace["customdata"] = np.take(rows, trace["customdata"]).tolist()
            traces.append(
                trace | {"xaxis": f"x{number}", "yaxis": f"y{number}", "legendgroup": trace["name"]}
            )
    margin = {"l": 4, "r": 4, "t": 8, "b": 4}
    return figure(
        traces, revision=revision, equal_axes=False, annotations=headings, margin=margin, **axes
    )


def _heading(entry: MethodResult, label: str) -> str:
    scores, title = entry.scores, f"<b>{entry.attempt.method}</b>"
    if scores is None:
        return f"{title}<br>failed"
    if scores.r_squared is not None:
        return f"{title}<br>R² {scores.r_squared:.3f}"
    if scores.neighbor_error is not None:
        name = plain(label if len(label) <= _MAX_LABEL_LENGTH else f"{label[:_MAX_LABEL_LENGTH]}…")
        return f"{title}<br>1-NN error {scores.neighbor_error:.1%} ({name})"
    return f"{title}<br>trustworthiness {scores.trustworthiness:.3f}"
