"""A data set as it was read: every row and column, and which columns are coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from manifold_core.arrays import Booleans
from manifold_core.threads import lazy

Role: TypeAlias = Literal["feature", "label", "id", "other"]


class TableError(ValueError):
    """A file cannot be read as a table. The message names the cause, in words for the user."""


@dataclass(frozen=True)
class Column:
    """What a column is taken for, and a phrase that says why.

    A ``feature`` is a coordinate, a ``label`` is a class and an ``id`` names its row. ``numeric``
    says whether the column holds numbers, and so whether it can be chosen as a feature.
    """

    name: str
    role: Role
    reason: str = ""
    numeric: bool = True


@dataclass(frozen=True)
class Part:
    """One sheet of a workbook, or one array of an archive."""

    name: str
    rows: int
    columns: int


@dataclass(frozen=True)
class Reading:
    """The value that each option of `read_table` took; None where the format has no such option.

    The readers are given the user's choices in the same form, with None for each one left to them.
    """

    format: str = ""
    part: str | None = None
    transpose: bool | None = None
    header: bool | None = None
    skip_rows: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    parts: tuple[Part, ...] = ()
    encoding: str | None = None
    genes: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.genes is not None:
            genes = [self.genes] if isinstance(self.genes, str) else map(str, self.genes)
            object.__setattr__(self, "genes", tuple(dict.fromkeys(genes)))


@dataclass(frozen=True)
class Facts:
    """What is known of a data set beyond its cells. Uploads leave these empty."""

    title: str = ""
    description: str = ""
    credit: str = ""
    image_shape: tuple[int, int] | None = None
    true_coordinates: tuple[str, ...] = ()
    preparation: dict[str, str | int | float | bool | None] = field(default_factory=dict)
    n_components: int | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """Rows and columns, with a role for each column.

    `frame` holds everything that was read, under unique text names and indexed from 0. `features`
    and `metadata` hold the rows in which every feature is finite, under that same index, so a gap
    in an unused column drops no row. `remarks` are the reader's share of `notes`.
    """

    frame: pd.DataFrame = field(repr=False)
    columns: tuple[Column, ...] = field(repr=False)
    name: str = ""
    reading: Reading = Reading()
    remarks: tuple[str, ...] = ()
    facts: Facts = field(default_factory=Facts)

    def names(self, role: Role) -> list[str]:
        """The names of the columns that have this role, in the file's order."""
        return [column.name for column in self.columns if column.role == role]

    @lazy
    def complete(self) -> Booleans:
        """For each row of `frame`, whether all its features are finite."""
        return (
            np.isfinite(self.frame[self.names("feature")]).all(axis="columns").to_numpy(dtype=bool)
        )

    @lazy
    def features(self) -> pd.DataFrame:
        """The coordinates of the complete rows, as float64."""
        return self._complete_rows(self.names("feature")).astype(np.float64)

    @lazy
    def metadata(self) -> pd.DataFrame:
        """The other columns of the complete rows."""
        return self._complete_rows([c.name for c in self.columns if c.role != "feature"])

    @lazy
    def row_ids(self) -> pd.Series:
        """The user's id of each complete row, or else its number in the table, from 1."""
        ids = self.names("id")
        if ids:
            return self.metadata[max(ids[::-1], key=lambda name: self.frame[name].nunique())]
        return pd.Series(self.features.index + 1, index=self.features.index, name="row")

    @lazy
    def notes(self) -> list[str]:
        """Sentences that say what was guessed and what was left out."""
        return [*self.remarks, *self._notes_on_columns(), *self._notes_on_rows(), *self._doubts()]

    def with_features(self, names: Sequence[str]) -> "Table":
        """The same table with exactly these columns as coordinates; no cell is copied."""
        known = {column.name: column for column in self.columns}
        for name in names:
            if name not in known:
                raise ValueError(f"There is no column named “{name}”.")
            if not known[name].numeric:
                raise ValueError(f"“{name}” cannot be a coordinate: {known[name].reason}.")
        chosen = set(names)

        def recast(column: Column) -> Column:
            if (column.name in chosen) == (column.role == "feature"):
                return column
            if column.name in chosen:
                return replace(column, role="feature", reason="chosen")
            return replace(column, role="other", reason="not chosen")

        return replace(self, columns=tuple(map(recast, self.columns)))

    def _complete_rows(self, names: list[str]) -> pd.DataFrame:
        return self.frame[names] if self.complete.all() else self.frame.loc[self.complete, names]

    def _notes_on_columns(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for column in self.columns:
            if column.role != "feature" and column.reason:
                by_reason.setdefault(column.reason, []).append(f"“{column.name}”")
        return [f"Not a coordinate: {listed(names)} ({why})." for why, names in by_reason.items()]

    def _notes_on_rows(self) -> list[str]:
        if self.complete.all():
            return []
        gaps = self.frame.loc[~self.complete, self.names("feature")]
        causes = [
            f"{kind} in {listed([f'“{name}”' for name in gaps.columns[found.any()]])}"
            for kind, found in [("a missing value", gaps.isna()), ("an infinity", np.isinf(gaps))]
            if found.any(axis=None)
        ]
        rows = listed([str(index + 1) for index in gaps.index[:5]], total=len(gaps))
        return [
            f"Left out {len(gaps):,} of {len(self.frame):,} rows for {' or '.join(causes)}: "
            f"data row{'s' * (len(gaps) > 1)} {rows}."
        ]

    def _doubts(self) -> list[str]:
        """What makes the chosen coordinates too few or too alike to learn a shape from."""
        names, rows = self.names("feature"), np.flatnonzero(self.complete)
        if len(names) < 2:
            found = f"Only “{names[0]}” is a coordinate" if names else "No column is a coordinate"
            return [f"{found}, and at least two are needed."]
        if len(rows) < 2:
            return [f"{'Only one' if len(rows) else 'No'} row has a value for every coordinate."]
        columns = (self.frame[name].to_numpy()[rows] for name in names)
        if all(values.min() == values.max() for values in columns):
            return [f"All {len(rows):,} points are identical."]
        return []


def listed(words: Sequence[str], total: int | None = None, limit: int = 5) -> str:
    """The first few words as a phrase: "a, b and c", or "a, b, c, d, e and 7 more"."""
    shown = list(words[:limit])
    hidden = (len(words) if total is None else total) - len(shown)
    if hidden:
        shown.append(f"{hidden:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def as_text(value: object) -> str:
    """A class or an id as the file has it: a whole number in full, with no decimal point."""
    return f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)
