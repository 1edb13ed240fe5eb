"""The data as a scatter, coloured by any column."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from manifold_core.arrays import Floats, Integers
from manifold_core.data.survey import sample_rows

from .theme import CATEGORIES, GREY, INK, SEQUENTIAL, Trace, plain, typed

# Points are drawn as vectors, so that they export as vectors; more than this makes a plot slow.
MOST_POINTS = 3000
MOST_CLASSES = 16
LONGEST_LABEL = 28
SYMBOLS = ("circle", "diamond")


def shown_rows(n_rows: int, most: int = MOST_POINTS) -> Integers:
    """The rows to draw: all of them, or a seeded sample from the whole table."""
    return sample_rows(n_rows, most)


def sample_note(n_rows: int, most: int = MOST_POINTS) -> str:
    """The sentence that a caption owes the reader when `shown_rows` is a sample."""
    if n_rows <= most:
        return ""
    return f"A random {most:,} of the {n_rows:,} points are drawn (seed 0)."


def point_traces(
    points: Floats,
    colour: pd.Series | None = None,
    *,
    most: int = MOST_POINTS,
    images: bool = False,
    **marker: Any,
) -> list[Trace]:
    """Traces for (n_rows, 2 or 3) points. Each point's `customdata` is its row, from 0.

    `colour` has a value for each row: classes get a legend and numbers a colour bar. With
    `images`, hovering a point shows the picture in that row of the current data set.
    """
    rows = shown_rows(len(points), most)
    spatial = points.shape[1] == 3
    size = (6 if len(rows) <= 1000 else 4) / (2 if spatial else 1)

    def trace(chosen: Integers, name: str, label: str, **style: Any) -> Trace:
        return {
            "type": "scatter3d" if spatial else "scatter",
            "mode": "markers",
            **{axis: typed(values) for axis, values in zip("xyz", points[chosen].T, strict=False)},
            "customdata": chosen.tolist(),
            "name": name,
            "showlegend": "symbol" in style,
            "meta": {"images": images},
            "marker": {"size": size, "opacity": 0.8, **style, **marker},
            "hovertemplate": f"{label}%{{x:.4~g}}, %{{y:.4~g}}<extra></extra>",
        }

    if colour is None:
        return [trace(rows, "Data", "", color=GREY if spatial else INK, opacity=0.55)]
    values, title = colour.iloc[rows], _title(colour.name or "")
    if _is_quantity(values):
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        style = {"color": typed(numbers), "colorbar": {"title": {"text": title}}}
        label = f"{title} %{{marker.color:.4~g}}<br>"
        return [trace(rows, "Data", label, colorscale=SEQUENTIAL, showscale=True, **style)]

    commonest = values.value_counts()
    classes = commonest[commonest > 0].index[:MOST_CLASSES]
    traces = []
    for index, value in enumerate(sorted(classes, key=lambda v: (isinstance(v, str), v))):
        lap, place = divmod(index, len(CATEGORIES))
        name = _label(f"{value:g}" if isinstance(value, float) else value)
        members = rows[values.isin([value]).to_numpy()]
        traces.append(
            trace(members, name, f"{name}<br>", color=CATEGORIES[place], symbol=SYMBOLS[lap])
        )
    rest = ~values.isin(classes).to_numpy()
    if rest.any():
        name = "missing" if values[rest].isna().all() else "other"
        other = trace(rows[rest], name, "%{text}<br>", color=GREY, symbol="circle")
        traces.insert(0, other | {"text": [_label(value) for value in values[rest]]})
    return traces


def stack_colour_bars(field_bar: dict[str, Any], traces: Sequence[Trace]) -> None:
    """If the points have a colour bar too, put it under that of the field on which they lie."""
    for trace in traces:
        if bar := trace.get("marker", {}).get("colorbar"):
            field_bar |= {"y": 1, "yanchor": "top", "len": 0.48}
            bar |= {"y": 0, "yanchor": "bottom", "len": 0.48}


def picture(pixels: Floats, low: float, high: float) -> Image.Image:
    """A (height, width) array as a grey picture, black at `low` and white at `high`."""
    levels = np.clip((pixels - low) / ((high - low) or 1), 0, 1)
    return Image.fromarray(np.round(255 * levels).astype(np.uint8))


def _is_quantity(values: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
        return False
    return values.nunique() > MOST_CLASSES or bool((values.dropna() % 1 != 0).any())


def _label(value: object) -> str:
    text = str(value)
    return plain(text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…")


def _title(name: object) -> str:
    """A column's name ends in its unit, so it takes a second line before any of it is cut."""
    lines = textwrap.wrap(str(name), LONGEST_LABEL, max_lines=2, placeholder="…")
    return "<br>".join(map(plain, lines))
