"""Finding the rows at which paths end: by id, by class, by a search or at random."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from manifold_core.arrays import Integers
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.storage import memory
from manifold_core.data.table import as_text
from manifold_core.statistics.rows import far_apart, medoid

MAX_CLASSES = 200  # of one column, the commonest
_RANDOM_POOL = 2000


@dataclass(frozen=True)
class Medoid:
    """The middle row of the class with this `name` in that `column`."""

    column: str
    name: str

    def __str__(self) -> str:
        return f"{self.column}={self.name}"


def first_ends(spec: DataSpec) -> tuple[int, int]:
    return memory.remember(
        spec.dataset_id, ("ends", spec), lambda: far_apart(prepared(spec).points), lambda _: 0
    )


def random_rows(n_rows: int, count: int, seed: int) -> tuple[Integers, Integers]:
    """Rows for the starts and ends of up to `count` curves. A larger count only adds curves."""
    rows = np.random.default_rng(seed).choice(n_rows, min(n_rows, _RANDOM_POOL), replace=False)
    return np.roll(rows, len(rows) // 2)[:count], rows[:count]


def classes_of(spec: DataSpec) -> dict[Medoid, object]:
    """The classes of every label column, each with its value there."""

    def make() -> dict[Medoid, object]:
        data = prepared(spec)
        return {
            Medoid(column, as_text(value)): value
            for column in data.table.names("label")
            for value, count in data.column(column).value_counts().head(MAX_CLASSES).items()
            if count
        }

    return memory.remember(spec.dataset_id, ("classes", spec), make, lambda _: 0)


def medoid_row(spec: DataSpec, group: Medoid) -> int:
    def make() -> int:
        data = prepared(spec)
        return medoid(data.points, data.column(group.column).isin([classes_of(spec)[group]]))

    return memory.remember(spec.dataset_id, ("medoid", spec, group), make, lambda _: 0)


def row_with_id(spec: DataSpec, text: str) -> int | None:
    """The first row with this id, or else with this id in another letter case."""
    ids = _ids(spec)
    found = np.flatnonzero(ids == text)
    if not len(found):
        found = np.flatnonzero(ids.str.lower() == text.lower())
    return int(found[0]) if len(found) else None


def search(spec: DataSpec, text: str, count: int) -> tuple[list[Medoid], list[int]]:
    """Up to `count` classes, and as many rows, whose names hold `text` in any letter case."""
    classes = [group for group in classes_of(spec) if text.lower() in str(group).lower()]
    rows = np.flatnonzero(_ids(spec).str.contains(text, case=False, regex=False, na=False))
    return classes[:count], rows[:count].tolist()


def _ids(spec: DataSpec) -> pd.Series:
    def make() -> pd.Series:
        ids = prepared(spec).row_ids
        return (ids.map(as_text) if ids.dtype.kind == "f" else ids).astype(str)

    return memory.remember(spec.dataset_id, ("ids", spec), make, lambda ids: ids.nbytes)
