"""The ends of a path: a place in the plane, a row, or the medoid of a class."""

from contextlib import suppress
from typing import TypeAlias

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.backend.paths import ends
from manifold_core.backend.paths.ends import Medoid
from manifold_core.backend.paths.projection import AxesOrLayout, projection_of
from manifold_core.data.table import as_text

from ..common.settings import Search, View
from ..shared.data import current_data, data_spec
from ..shared.model import shown_axes

# A place, if the data is 2-D; a position among the points, from 0; or a class.
Pick: TypeAlias = tuple[float, ...] | int | Medoid

POINT = "point:"
MAX_SUGGESTIONS = 20


class End(Search[Pick]):
    """An id, `column=class`, `point:n` for the nth point, or a place `x,y`.

    A place is in the models' coordinates, or within parentheses in the columns' own units.
    It may be followed by the plane in which it was picked: two axes from 1, or a layout. There,
    and anywhere above 2-D, it stands for the nearest row.
    """

    def parse(self, text: str, view: View) -> Pick:
        spec = data_spec(view)
        if text.startswith(POINT) and (number := text.removeprefix(POINT)).isdecimal():
            if not 1 <= int(number) <= (count := len(current_data(view).points)):
                raise ValueError(f"there are {count:,} points")
            return int(number) - 1
        if (place := _as_place(text.strip("()"))) is not None:
            if text.startswith("("):
                data, axes = current_data(view), list(shown_axes(view))
                x, y = ((place[:2] - data.axis_offset[axes]) / data.axis_scale[axes]).tolist()
                place = x, y, []
            return _at_place(*place, view)
        if (row := ends.row_with_id(spec, text)) is not None:
            return row
        classes, rows = ends.search(spec, text, ends.MAX_CLASSES)
        exact = [group for group in classes if text == str(group)]
        exact += [group for group in classes if text.lower() == group.name.lower()]
        if exact or len(classes) + len(rows) == 1:
            return (exact or classes)[0] if classes else rows[0]
        if classes or rows:
            raise ValueError("several rows or classes match it, so type more or choose one")
        raise ValueError("no row has that id, and no class that name")

    def format(self, value: Pick) -> str:
        if isinstance(value, tuple):
            return ",".join(map(str, value))
        return f"{POINT}{value + 1}" if isinstance(value, int) else str(value)

    def text(self, view: View) -> str:
        pick = view[self]
        if isinstance(pick, tuple):
            return describe(view, pick)
        return _id(view, pick) if isinstance(pick, int) else str(pick)

    def suggestions(self, text: str, view: View) -> dict[str, str]:
        classes, rows = ends.search(data_spec(view), text, MAX_SUGGESTIONS)
        found = {str(group): "the medoid of this class" for group in classes}
        return found | {_id(view, row): _label(view, row) for row in rows}


def row_of(view: View, pick: Pick) -> int | None:
    """The position of the point that an end stands for, or None for a free place."""
    if isinstance(pick, Medoid):
        return ends.medoid_row(data_spec(view), pick)
    return pick if isinstance(pick, int) else None


def locate(view: View, pick: Pick) -> Floats:
    row = row_of(view, pick)
    return np.array(pick, dtype=float) if row is None else current_data(view).points[row]


def describe(view: View, pick: Pick) -> str:
    """An end in words, for a caption."""
    data, row = current_data(view), row_of(view, pick)
    if row is None:
        x, y = locate(view, pick) * data.axis_scale + data.axis_offset
        return f"({x:.4g}, {y:.4g})"
    name = _id(view, row)
    if data.row_ids.dtype.kind in "iuf":
        name = f"{data.row_ids.name} {name}"
    if isinstance(pick, Medoid):
        return f"{name} (the medoid of {pick.column} {pick.name})"
    return f"{name} ({label})" if (label := _label(view, row)) else name


def _id(view: View, row: int) -> str:
    return as_text(current_data(view).row_ids.iloc[row])


def _label(view: View, row: int) -> str:
    data = current_data(view)
    for column in data.table.names("label")[:1]:
        for value in data.table.frame[column].loc[data.index[[row]]].dropna():
            return value if isinstance(value, str) else f"{column} {as_text(value)}"
    return ""


def _as_place(text: str) -> tuple[float, float, list[str]] | None:
    with suppress(ValueError):
        x, y, *rest = text.split(",")
        return float(x), float(y), [part.strip() for part in rest]
    return None


def _at_place(x: float, y: float, rest: list[str], view: View) -> Pick:
    data = current_data(view)
    numbers = {str(axis + 1): axis for axis in range(data.n_dimensions)}
    plane: AxesOrLayout
    if not rest:
        plane = shown_axes(view)
    elif len(rest) == 1 and rest[0] in data.layout_columns:
        plane = rest[0]
    elif len(rest) == len(numbers.keys() & rest) == 2:
        plane = numbers[rest[0]], numbers[rest[1]]
    else:
        raise ValueError("a place is two numbers, and then perhaps those of their two axes")
    projection = projection_of(data_spec(view), plane)
    low, high = projection.bounds
    if not (low[0] <= x <= high[0] and low[1] <= y <= high[1]):
        raise ValueError("it must lie near the data")
    return (x, y) if data.n_dimensions == 2 and not rest else projection.nearest_row((x, y))
