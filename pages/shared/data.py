"""The settings that say which points are studied. Every page reads its data through them."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any, TypeVar

import pandas as pd

from manifold_core.backend.datasets import (
    DataSpec,
    column_names,
    default_positions,
    prepared,
    table_of,
)
from manifold_core.backend.storage import uploads
from manifold_core.data import Prepared, Table
from manifold_core.data.examples import EXAMPLES, SHAPES
from manifold_core.data.examples.generated import SIZE_RANGE, Shape
from manifold_core.data.preparation import DIMENSION_RANGE

from ..common.export import comment, python
from ..common.settings import Choice, Entry, Integer, Number, Setting, Switch, View

T = TypeVar("T")

NO_COLOUR = ""
MAX_LISTED_COLUMNS = 200
WHOLE_TABLE = "The whole table"


class UploadKey(Setting[str]):
    """The key of a stored data set."""

    def parse(self, text: str, view: View) -> str:
        try:
            if uploads.upload_id(text) is None:
                raise uploads.MissingDataError
            table_of(DataSpec(text))
        except uploads.MissingDataError:
            raise ValueError("it is not on this server, and may have been deleted") from None
        return text


class _Dataset(UploadKey):
    def parse(self, text: str, view: View) -> str:
        if text not in EXAMPLES:
            return super().parse(text, view)
        if text not in SHAPES:
            table_of(DataSpec(text))
        return text


class _Columns(Entry[tuple[int, ...]]):
    """Positions from 0, written from 1 and in runs, so that thousands of them fit in an address."""

    def parse(self, text: str, view: View) -> tuple[int, ...]:
        columns = source_table(view).columns
        positions: list[int] = []
        for run in text.split(","):
            match = re.fullmatch(r"([0-9]{1,6})(?:[-–]([0-9]{1,6}))?", "".join(run.split()))
            first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
            if not 1 <= first <= last <= len(columns) or len(positions) > 2 * len(columns):
                raise ValueError(f"give numbers from 1 to {len(columns)}, as in 1-3,5")
            positions += range(first - 1, last)
        for position in positions:
            if not columns[position].numeric:
                raise ValueError(f"“{columns[position].name}” is not a column of numbers")
        return tuple(dict.fromkeys(positions))

    def format(self, value: tuple[int, ...]) -> str:
        runs = [
            [p + 1 for _, p in run] for _, run in groupby(enumerate(value), lambda e: e[1] - e[0])
        ]
        return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


class _Dimensions(Integer):
    """The slider ends at the table's width. A link may ask for more, and gets what there is."""

    def parse(self, text: str, view: View) -> int:
        low, high = DIMENSION_RANGE
        if text not in map(str, range(low, high + 1)):
            raise ValueError(f"it must be a whole number from {low} to {high}")
        return int(text)


def _dimension_limits(view: View) -> tuple[int, int]:
    low, high = DIMENSION_RANGE
    numeric = sum(column.numeric for column in source_table(view).columns)
    return low, min(max(numeric, low + 1), high)


def source_table(view: View) -> Table:
    """The current table as it was read or generated, before any column is chosen."""
    return table_of(source_spec(view))


def _shape(view: View) -> Shape:
    return SHAPES.get(view[DATASET], SHAPES["arc"])


def source_spec(view: View) -> DataSpec:
    """The name of the current table, with no preparation chosen."""
    return DataSpec(view[DATASET], view[SIZE], view[NOISE], view[SEED]).source


def _chosen(setting: Setting[T], view: View) -> Any:
    """A setting's value, or None if it is left to the data."""
    return view[setting] if setting.name in view.address else None


def _selection(view: View) -> DataSpec:
    columns = _chosen(COLUMNS, view)
    return replace(
        source_spec(view), columns=columns, n_dimensions=view[DIMENSIONS], trim=view[TRIM]
    )


def _default_method(view: View) -> str:
    with suppress(ValueError):
        return prepared(_selection(view)).method
    return "pca" if len(view[COLUMNS]) > 2 else "columns"


def _default_scaling(view: View) -> str:
    with suppress(ValueError):
        return prepared(replace(_selection(view), method=_chosen(METHOD, view))).scaling
    return "none"


def _colour_options(view: View) -> dict[str, str]:
    table = source_table(view)
    features = [] if table.facts.image_shape else table.names("feature")
    names = [*table.names("label"), *table.names("other"), *features, *table.names("id")]
    # A menu of thousands is slow and of no use, but a link may still name any column.
    asked = [name for name in [view.address.get("colour")] if name in table.frame.columns]
    return {NO_COLOUR: "Nothing"} | {str(n): str(n) for n in names[:MAX_LISTED_COLUMNS] + asked}


def _default_colour(view: View) -> str:
    table = source_table(view)
    # The one coordinate along a curve adds nothing to its picture; those of a surface do.
    surface = table.facts.true_coordinates if len(table.facts.true_coordinates) > 1 else ()
    return next(iter([*table.names("label"), *surface]), NO_COLOUR)


_OF_DATASET: dict[str, Any] = {"group": "data", "follows": ("dataset",)}

DATASET = _Dataset("dataset", "The data set", default="arc", group="data", rebuilds=True)
SIZE = Integer(
    "size",
    "Sample size",
    default=lambda view: _shape(view).size,
    limits=SIZE_RANGE,
    log=True,
    help="How many points to sample from the shape.",
    **_OF_DATASET,
)
NOISE = Number(
    "noise",
    "Noise",
    default=lambda view: _shape(view).noise,
    limits=(0, 0.4),
    overshoot=2.5,
    step=0.005,
    help="Its standard deviation on each axis.",
    **_OF_DATASET,
)
SEED = Integer(
    "seed",
    "Seed",
    default=0,
    limits=(0, 100),
    overshoot=1e7,
    help="Each seed gives another sample.",
    **_OF_DATASET,
)
COLUMNS = _Columns(
    "columns",
    "Columns",
    default=lambda view: default_positions(source_spec(view)),
    help="The columns to use, by number, as in 1-3,5.",
    **_OF_DATASET,
)
METHOD = Choice(
    "method",
    "Coordinates",
    default=_default_method,
    options={"columns": "Columns", "pca": "PCA"},
    help="Columns as they are, or a principal component analysis of the ticked ones.",
    **_OF_DATASET,
)
DIMENSIONS = _Dimensions(
    "dimensions",
    "Dimensions",
    default=2,
    limits=_dimension_limits,
    help="How many the models use.",
    **_OF_DATASET,
)
SCALING = Choice(
    "scaling",
    "Scaling",
    default=_default_scaling,
    options={"none": "None", "standardize": "Standardise", "common": "Common"},
    help="Keep the units, give each column variance 1, or divide all by one factor.",
    **_OF_DATASET,
)
TRIM = Switch(
    "trim",
    "Leave out far outliers",
    default=False,
    help="Drops the few rows that lie very far from all the rest.",
    **_OF_DATASET,
)
COLOUR = Choice(
    "colour",
    "Colour by",
    default=_default_colour,
    options=_colour_options,
    help="Any column of the table.",
    group="colour",
    follows=("dataset",),
)


def data_spec(view: View) -> DataSpec:
    """The name of the current points: what cached functions take."""
    return replace(_selection(view), method=_chosen(METHOD, view), scaling=_chosen(SCALING, view))


def current_data(view: View) -> Prepared:
    """The current points, from memory. Raises ValueError if they cannot be prepared."""
    return prepared(data_spec(view))


def colour_values(view: View) -> pd.Series | None:
    """The value that colours each point, if a column is chosen for that."""
    return None if view[COLOUR] == NO_COLOUR else current_data(view).column(view[COLOUR])


def data_title(view: View) -> str:
    return source_table(view).facts.title


def data_script(view: View) -> str:
    """Lines of Python that end with the current `table`, its preparation `data`, and points `X`."""
    spec, data = data_spec(view), current_data(view)
    columns = column_names(spec)
    options: dict[str, Any]
    if spec.dataset in EXAMPLES:
        options = {"size": spec.size, "noise": spec.noise, "seed": spec.seed}
        loader, source, advice = "load_example", spec.dataset, ""
    else:
        upload, revision = uploads.find(spec.dataset)
        loader, source = "read_table", upload.file_name or "table.csv"
        options = {**revision.options, "labels": revision.labels_name}
        advice = "Run this in the folder that holds your file, or your pasted text under this name."
        if upload.file_name is None:
            columns = list(data.columns)
            advice = f"On the Data page, export “{WHOLE_TABLE}” and save it as {source}."
    preparation = {
        "columns": columns,
        "method": data.method,
        "n_dimensions": spec.n_dimensions,
        "scaling": data.scaling,
        "trim": spec.trim or None,
    }
    return (
        f"from manifold_core.data import {loader}, prepare\n\n"
        + comment(advice)
        + python(f"table = {loader}($source{_keywords(options)})", source=source, **options)
        + python(f"data = prepare(table{_keywords(preparation)})", **preparation)
        + "X = data.points\n\n"
    )


def _keywords(options: dict[str, Any]) -> str:
    return "".join(f", {name}=${name}" for name, value in options.items() if value is not None)
