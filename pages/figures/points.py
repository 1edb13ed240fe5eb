"""The data as a scatter, coloured by any column."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.data.survey import sample_rows
from manifold_core.data.table import as_text

from .theme import CATEGORIES, GREY, INK, SEQUENTIAL, Trace, plain, typed

# Points are drawn as vectors, so that they export as vectors; more than this makes a plot slow.
MAX_POINTS = 3000
MAX_LABEL_LENGTH = 28
SYMBOLS = ("circle", "diamond")
MAX_CLASSES = len(SYMBOLS) * len(CATEGORIES)
MISSING_LABELS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "?")


def shown_rows(n_rows: int, max_points: int = MAX_POINTS) -> Integers:
    """The rows to draw: all of them, or a seeded sample from the whole table."""
    return sample_rows(n_rows, max_points)


def sample_note(n_rows: int, max_points: int = MAX_POINTS) -> str:
    """The sentence that a caption owes the reader when `shown_rows` is a sample."""
    if n_rows <= max_points:
        return ""
    return f"A random {max_points:,} of the {n_rows:,} points are drawn (seed 0)."


def point_traces(
    points: Floats,
    colour: pd.Series | None = None,
    *,
    max_points: int = MAX_POINTS,
    images: bool = False,
    **marker: Any,
) -> list[Trace]:
    """Traces for (n_rows, 2 or 3) points. Each point's `customdata` is its row, from 0.

    `colour` has a value for each row: classes get a legend and numbers a colour bar. With
    `images`, hovering a point shows the picture in that row of the current data set.
    """
    rows = shown_rows(len(points), max_points)
    spatial = points.shape[1] == 3
    size = (6 if len(rows) <= 1000 else 4) / (2 if spatial else 1)
    place = ", ".join(f"%{{{axis}:.5~g}}" for axis in "xyz"[: points.shape[1]])

    def trace(chosen: Integers, name: str, label: str, **style: Any) -> Trace:
        return {
            "type": "scatter3d" if spatial else "scatter",
            "mode": "markers",
            **{axis: typed(values) for axis, values in zip("xyz", points[chosen].T, strict=False)},
            "customdata": chosen.tolist(),
            "name": name,
            "showlegend": "symbol" in style,
            "meta": {"points": True, "images": images},
            "marker": {"size": size, "opacity": 0.8, **style, **marker},
            "hovertemplate": f"{label}{place}<extra></extra>",
        }

    if colour is None:
        return [trace(rows, "Data", "", color=GREY if spatial else INK, opacity=0.55)]
    values, title = colour.iloc[rows], _title(colour.name or "")
    missing = _is_missing(values)
    traces = []
    if missing.any():
        traces.append(trace(rows[missing], "missing", "missing<br>", color=GREY, symbol="circle"))
    rows, values = rows[~missing], values[~missing]
    if _is_quantity(values):
        numbers = values.to_numpy(dtype=float)
        style = {"color": typed(numbers), "colorbar": {"title": {"text": title}}}
        label = f"{title} %{{marker.color:{'.5~g' if (numbers % 1).any() else 'd'}}}<br>"
        scale = {"colorscale": SEQUENTIAL, "showscale": True}
        return [*traces, trace(rows, "Data", label, **scale, **style)]

    slots = _class_slots(values)
    classes = list(slots)
    rest = ~values.isin(classes).to_numpy()
    if rest.any():
        other = trace(rows[rest], "other", "%{text}<br>", color=GREY, symbol="x")
        traces.append(other | {"text": [hover_text(value) for value in values[rest]]})
    for value, name in zip(classes, short_names([as_text(c) for c in classes]), strict=True):
        lap, index = divmod(slots[value], len(CATEGORIES))
        members, label = rows[values.isin([value]).to_numpy()], f"{hover_text(value)}<br>"
        traces.append(
            trace(members, plain(name), label, color=CATEGORIES[index], symbol=SYMBOLS[lap])
        )
    return traces


def class_colours(colour: pd.Series, max_points: int = MAX_POINTS) -> dict[object, str]:
    """The colour that `point_traces` gives to each class that it names."""
    values = colour.iloc[shown_rows(len(colour), max_points)]
    slots = _class_slots(values[~_is_missing(values)])
    return {value: CATEGORIES[slot % len(CATEGORIES)] for value, slot in slots.items()}


# Every frame of a drag names the same rows.
@lru_cache(4 * MAX_POINTS, typed=True)
def hover_text(value: Any) -> str:
    return plain(_shortened(as_text(value), 3 * MAX_LABEL_LENGTH))


def short_names(names: Sequence[str]) -> list[str]:
    """Names cut in the middle to fit a legend, but never so far that two read alike."""
    shown, length = [_shortened(name, MAX_LABEL_LENGTH) for name in names], MAX_LABEL_LENGTH
    while len(set(shown)) < len(set(names)):
        length, counts = length * 5 // 4, Counter(shown)
        pairs = zip(names, shown, strict=True)
        shown = [_shortened(name, length) if counts[cut] > 1 else cut for name, cut in pairs]
    return shown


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
    return values.nunique() > MAX_CLASSES or bool((values.dropna() % 1 != 0).any())


def _is_missing(values: pd.Series) -> Booleans:
    marks = set(MISSING_LABELS)
    others = set(values.dropna().unique()) - marks
    # Among codes such as EU and AS, NA is North America or Namibia.
    if len(others) > 1 and all(re.fullmatch("[A-Z]{2}", str(other)) for other in others):
        marks.remove("NA")
    return (values.isna() | values.isin([*marks, np.inf, -np.inf])).to_numpy()


def _class_slots(values: pd.Series) -> dict[Any, int]:
    """The commonest classes, sorted, each with the number of its colour and symbol.

    Class 3 has the third colour even with no class 2, as its pen or its cluster has.
    """
    counts = values.value_counts()
    commonest = counts[counts > 0].index[:MAX_CLASSES]
    classes = sorted(commonest, key=lambda value: (isinstance(value, str), value))
    numbered = {str(slot + 1): slot for slot in range(len(CATEGORIES))}
    if all(as_text(value) in numbered for value in classes):
        return {value: numbered[as_text(value)] for value in classes}
    return {value: slot for slot, value in enumerate(classes)}


def _shortened(text: str, length: int) -> str:
    half = length // 2
    return text if len(text) <= length else f"{text[: half - 1]}…{text[-half:]}"


def _title(name: object) -> str:
    """A column's name ends in its unit, so it takes a second line before any of it is cut."""
    lines = textwrap.wrap(str(name), MAX_LABEL_LENGTH, max_lines=2, placeholder="…")
    return "<br>".join(map(plain, lines))
