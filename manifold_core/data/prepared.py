"""A table made ready for the models, with the ways to and from its own columns."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.data import families
from manifold_core.data.matching import ColumnNames
from manifold_core.data.table import Table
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
    requested_columns : tuple of str
        The same, before any was left out for being constant or for its gaps.
    centre, scale : ndarray of shape (n_columns,)
        `all_columns` is the chosen columns less `centre`, over `scale`.
    basis : ndarray of shape (n_dimensions, n_columns)
        The directions in `all_columns` along which the points are measured.
    explained_variance : ndarray
        The share of each of the leading principal components: ten, or `n_dimensions` if that is
        more and the data has them. Empty without PCA.
    far_rows : int
        How many far outliers were found, whether or not `trim` left them out.
    """

    points: Floats = field(repr=False)
    table: Table = field(repr=False)
    index: pd.Index = field(repr=False)
    columns: tuple[str, ...] = field(repr=False)
    requested_columns: tuple[str, ...] = field(repr=False)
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
    def own_axis_names(self) -> tuple[str, ...]:
        """A title for each coordinate in its own unit, as `to_frame` gives it."""
        return self.axis_names if self.method == "pca" else self.columns[: self.n_dimensions]

    @property
    def axis_scale(self) -> Floats:
        """In their own units, the points are ``points * axis_scale + axis_offset``."""
        ones = np.ones(self.n_dimensions)
        return ones if self.method == "pca" else self.scale[: self.n_dimensions]

    @property
    def axis_offset(self) -> Floats:
        """See `axis_scale`."""
        zeros = np.zeros(self.n_dimensions)
        return zeros if self.method == "pca" else self.centre[: self.n_dimensions] - self._origin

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

    def row_of(self, row_id: object) -> int:
        """The position of the first point with this id, which may be given as text."""
        found = np.flatnonzero(self.row_ids.astype(str).to_numpy() == str(row_id).strip())
        if not len(found):
            raise ValueError(f"No point has the id “{row_id}”.")
        return int(found[0])

    @lazy
    def layout_columns(self) -> dict[str, tuple[str, str]]:
        """The first two columns of each UMAP or t-SNE that the table holds."""
        found = families.layouts([column.name for column in self.table.columns if column.numeric])
        return {title: (names[0], names[1]) for title, names in found.items()}

    @lazy
    def layouts(self) -> dict[str, Floats]:
        """Each point's place in those layouts, of shape (n_samples, 2); NaN where it has none."""
        return {
            title: self.table.frame.loc[self.index, list(names)].to_numpy(np.float64)
            for title, names in self.layout_columns.items()
        }

    @lazy
    def annotations(self) -> tuple[str, ...]:
        """The numeric columns that are not chosen, nor ids, classes or a layout."""
        drawn = {name for names in self.layout_columns.values() for name in names}
        others = (c.name for c in self.table.columns if c.role == "other" and c.numeric)
        return tuple(name for name in others if name not in drawn)

    @lazy
    def numbers(self) -> pd.DataFrame:
        """The chosen columns and then the annotations, in their own units."""
        return self.table.frame.loc[self.index, [*self.columns, *self.annotations]]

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
        return self.images_from_columns((self._checked(points) - self._origin) @ self.basis)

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

    def inverse_transform(self, points: ArrayLike) -> Floats:
        """The values of `columns`, in their own units, that (p, n_dimensions) points stand for.

        What the points do not measure is filled in with the data's mean.
        """
        return (self._checked(points) - self._origin) @ self.basis * self.scale + self.centre

    def to_frame(self, points: ArrayLike, *, reconstruct: bool = False) -> pd.DataFrame:
        """Points in their own units, under `own_axis_names`.

        With `reconstruct`, principal components are followed by the columns that they stand for.
        """
        values = self._checked(points) * self.axis_scale + self.axis_offset
        if not (reconstruct and self.method == "pca"):
            return pd.DataFrame(values, columns=list(self.own_axis_names))
        values = np.hstack([values, self.inverse_transform(points)])
        return pd.DataFrame(values, columns=[*self.own_axis_names, *self.columns])

    def transform_columns(self, rows: Table | pd.DataFrame | ArrayLike) -> Floats:
        """New rows, centred and scaled as `all_columns` were.

        A frame is matched by name and an array by position. A table gives its complete rows: see
        `matching`.
        """
        if isinstance(rows, Table):
            rows = self.matching(rows).features
        if isinstance(rows, pd.DataFrame):
            rows = rows.set_axis(self.column_names.respell(rows), axis=1)[list(self.columns)]
        values = np.atleast_2d(np.asarray(rows, dtype=np.float64))
        if values.shape[1] == len(self.requested_columns) > len(self.columns):
            values = values[:, pd.Index(self.requested_columns).get_indexer(self.columns)]
        if values.shape[1] != len(self.columns):
            raise ValueError(f"Expected {len(self.columns)} columns, and got {values.shape[1]}.")
        return np.ascontiguousarray((values - self.centre) / self.scale)

    def for_rows(self, rows: Table | pd.DataFrame | ArrayLike) -> "Prepared":
        """New rows, prepared as these were, with their own ids and annotations: see `matching`."""
        table = self.column_names.new_rows(rows)
        points, index = self.transform(table.features), table.features.index
        return replace(self, points=points, table=table, index=index, far_rows=0, remarks=())

    def matching(self, new: Table) -> Table:
        """A table of new rows with this data set's columns as features: see `ColumnNames`."""
        return self.column_names.matching(new)

    @lazy
    def column_names(self) -> ColumnNames:
        """What new rows are matched against."""
        table = self.table
        orders = (table.frame.columns, table.names("feature"), self.requested_columns)
        return ColumnNames(self.columns, tuple(map(tuple, orders)))

    def _checked(self, points: ArrayLike) -> Floats:
        values = np.atleast_2d(np.asarray(points, dtype=np.float64))
        if values.shape[-1] != self.n_dimensions:
            raise ValueError(
                f"Expected points with {self.n_dimensions} coordinates, and got {values.shape[-1]}."
            )
        return values

    @property
    def _origin(self) -> Floats:
        # Columns that are used as they are keep their own offset.
        kept = self.method == "columns" and self.scaling == "none"
        return self.centre[: self.n_dimensions] * kept

    @lazy
    def _pixel_range(self) -> tuple[float, float]:
        pixels = self.table.features.to_numpy()
        return pixels.min(), pixels.max()
