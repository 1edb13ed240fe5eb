"""A table made ready for the models, with the ways to and from its own columns."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.data.table import Table, listed
from manifold_core.threads import lazy

Method: TypeAlias = Literal["columns", "pca"]
Scaling: TypeAlias = Literal["none", "standardize", "common"]


@dataclass(frozen=True, eq=False)
class Prepared:
    """What `prepare` gives. Every array and frame has one row for each point, in one order.

    Attributes
    ----------
    points : ndarray of shape (n_samples, n_dimensions)
        The coordinates on which metrics and densities are built.
    table : Table
        The source, with `columns` as its features.
    index : Index
        The position of each point in ``table.frame``.
    columns : tuple of str
        The chosen columns. Without PCA, the first `n_dimensions` of them are the points.
    centre, scale : ndarray of shape (n_columns,)
        `all_columns` is the chosen columns less `centre`, over `scale`.
    basis : ndarray of shape (n_dimensions, n_columns)
        The directions in `all_columns` along which the points are measured.
    explained_variance : ndarray
        The share of each of the leading principal components, up to ten; empty without PCA.
    far_rows : int
        How many far outliers were found, whether or not `trim` left them out.
    """

    points: Floats = field(repr=False)
    table: Table = field(repr=False)
    index: pd.Index = field(repr=False)
    columns: tuple[str, ...] = field(repr=False)
    method: Method
    scaling: Scaling
    trim: bool
    centre: Floats = field(repr=False)
    scale: Floats = field(repr=False)
    basis: Floats = field(repr=False)
    explained_variance: Floats = field(repr=False)
    far_rows: int
    remarks: tuple[str, ...]

    @property
    def n_dimensions(self) -> int:
        return self.points.shape[1]

    @property
    def title(self) -> str:
        return self.table.facts.title or self.table.name

    @property
    def n_components(self) -> int:
        """The number of mixture components to start from."""
        return self.table.facts.n_components or 1

    @property
    def notes(self) -> list[str]:
        """Sentences on everything that was guessed or left out, in reading and in preparing."""
        return [*self.table.notes, *self.remarks]

    @lazy
    def axis_names(self) -> tuple[str, ...]:
        """A title for each coordinate of `points`, which says what it is measured in."""
        if self.method == "pca":
            shares = self.explained_variance[: self.n_dimensions]
            return tuple(f"PC{n} ({share:.1%} of variance)" for n, share in enumerate(shares, 1))
        unit = {"none": "", "standardize": " (standardised)", "common": " (rescaled)"}
        return tuple(name + unit[self.scaling] for name in self.columns[: self.n_dimensions])

    @lazy
    def all_columns(self) -> Floats:
        """All the chosen columns, centred and scaled: the input of an embedding."""
        return self.transform_columns(self.table.frame[list(self.columns)].loc[self.index])

    @lazy
    def row_ids(self) -> pd.Series:
        """The user's id of each point, or else its row number from 1."""
        return self.table.row_ids.loc[self.index]

    @lazy
    def metadata(self) -> pd.DataFrame:
        """The columns that are not coordinates."""
        return self.table.metadata.loc[self.index]

    def column(self, name: str) -> pd.Series:
        """Any column of the table, as it was read."""
        return self.table.frame[name].loc[self.index]

    @property
    def labels(self) -> pd.Series | None:
        """The first column of classes, if there is one."""
        names = self.table.names("label")
        return self.column(names[0]) if names else None

    @property
    def true_coordinates(self) -> pd.DataFrame | None:
        """The coordinates that an embedding should recover, where they are known."""
        names = list(self.table.facts.true_coordinates)
        return self.table.frame.loc[self.index, names] if names else None

    @property
    def image_shape(self) -> tuple[int, int] | None:
        """The height and width of a row's image, if the chosen columns are all of its pixels."""
        shape = self.table.facts.image_shape
        pixels = tuple(self.table.frame.columns[: shape[0] * shape[1]]) if shape else ()
        return shape if self.columns == pixels else None

    @lazy
    def images(self) -> Floats | None:
        """Each point's image from 0 to 1, of shape (n_samples, height, width), or None."""
        return self.images_from_columns(self.all_columns) if self.image_shape else None

    def images_at(self, points: ArrayLike) -> Floats:
        """The images that positions among `points` stand for, of shape (p, height, width)."""
        return self.images_from_columns((np.atleast_2d(points) - self._origin) @ self.basis)

    def images_from_columns(self, rows: ArrayLike) -> Floats:
        """The images that rows like those of `all_columns` stand for."""
        if self.image_shape is None:
            raise ValueError("The rows of this data set are not images.")
        low, high = self._pixel_range
        pixels = (np.atleast_2d(rows) * self.scale + self.centre - low) / (high - low)
        return pixels.clip(0, 1).reshape(-1, *self.image_shape)

    def transform(self, rows: Table | pd.DataFrame | ArrayLike) -> Floats:
        """New rows, placed as `points` were."""
        return self.transform_columns(rows) @ self.basis.T + self._origin

    def transform_columns(self, rows: Table | pd.DataFrame | ArrayLike) -> Floats:
        """New rows, centred and scaled as `all_columns` were.

        A frame is matched by name and an array by position. A table gives its complete rows: see
        `matching`.
        """
        if isinstance(rows, Table):
            rows = self.matching(rows).features
        if isinstance(rows, pd.DataFrame):
            self._check_names(rows)
            rows = rows[list(self.columns)]
        values = np.atleast_2d(np.asarray(rows, dtype=np.float64))
        if values.shape[1] != len(self.columns):
            raise ValueError(f"Expected {len(self.columns)} columns, and got {values.shape[1]}.")
        return np.ascontiguousarray((values - self.centre) / self.scale)

    def matching(self, new: Table) -> Table:
        """A table of new rows with this data set's columns as its features.

        Columns are matched by name. A file without a header is matched by position, if it has as
        many columns as the original file or as were chosen.
        """
        if not new.reading.header and not set(self.columns) <= set(new.frame.columns):
            for names in (list(self.table.frame.columns), self.table.names("feature")):
                if len(names) == len(new.columns):
                    new = _renamed(new, names)
                    break
        self._check_names(new.frame)
        return new.with_features(self.columns)

    def _check_names(self, frame: pd.DataFrame) -> None:
        if missing := [f"“{name}”" for name in self.columns if name not in frame.columns]:
            raise ValueError(f"The new rows have no column {listed(missing)}.")

    @property
    def _origin(self) -> Floats:
        # Columns that are used as they are keep their own offset.
        kept = self.method == "columns" and self.scaling == "none"
        return self.centre[: self.n_dimensions] * kept

    @lazy
    def _pixel_range(self) -> tuple[float, float]:
        pixels = self.table.features.to_numpy()
        return pixels.min(), pixels.max()


def _renamed(table: Table, names: list[str]) -> Table:
    columns = tuple(replace(old, name=new) for old, new in zip(table.columns, names, strict=True))
    return replace(table, frame=table.frame.set_axis(names, axis=1), columns=columns)
