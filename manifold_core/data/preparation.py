"""From a table to points: columns as they are, or their leading principal components."""

from collections.abc import Sequence
from itertools import compress
from typing import cast, get_args

import numpy as np
import pandas as pd

from manifold_core.arrays import Booleans, Floats
from manifold_core.data import families, survey
from manifold_core.data.pca import MIN_RELATIVE_VARIANCE, principal_components
from manifold_core.data.prepared import Method, Prepared, Scaling
from manifold_core.data.table import Table, listed

DIMENSION_RANGE = (2, 50)
MIN_ROWS = 3


def prepare(
    table: Table,
    *,
    columns: Sequence[str] | None = None,
    method: Method | None = None,
    n_dimensions: int = 2,
    scaling: Scaling | None = None,
    trim: bool = False,
) -> Prepared:
    """Make the points on which a metric, a density or an embedding is built.

    Parameters
    ----------
    table : Table
    columns : sequence of str, optional
        The columns to use; by default the table's features, or its longitude and latitude.
        Constant ones are left out, with a note.
    method : {"columns", "pca"}, optional
        The first `n_dimensions` of `columns`, or that many principal components of them all. By
        default PCA, unless there are only two columns, or they are components already.
    n_dimensions : int
        From 2 to 50. It is lowered, with a note, if the data has fewer.
    scaling : {"none", "standardize", "common"}, optional
        Keep the units; give each column variance 1; or divide all by one factor, so that the
        points have a mean variance of 1. By default columns are standardised when their scales
        are very different, unless they are components or a map.
    trim : bool
        Leave out the few rows, if any, that lie very far from all the others.

    Raises
    ------
    ValueError
        If the rows do not spread over a plane. The text names the cause.

    Examples
    --------
    >>> from manifold_core.data import load_example
    >>> prepare(load_example("mnist_1"), n_dimensions=3).points.shape
    (500, 3)
    """
    _check_options(method, n_dimensions, scaling)
    names = default_columns(table) if columns is None else list(dict.fromkeys(columns))
    source, table = table, table.with_features(names)
    _check_counts(table, names)
    values = table.frame[names].to_numpy(np.float64)
    _check_magnitudes(values, names)
    requested, remarks = tuple(names), []
    if columns is None and is_map(table, names):
        remarks.append(f"Shown as a map, with “{names[0]}” across and “{names[1]}” up.")

    constant = survey.constant_columns(values)
    if method == "columns" and columns is not None:
        _check_spread(names[:n_dimensions], ~constant[:n_dimensions], method)
    # An image keeps its blank pixels, so that it can be drawn.
    if constant.any() and not table.facts.image_shape:
        _check_spread(names, ~constant, "pca")
        remarks.append(f"Not used, as the same in every row: {_quoted(names, constant)}.")
        names, values = list(compress(names, ~constant)), values[:, ~constant]
        table = table.with_features(names)
    share_a_unit = _share_a_unit(source, names)
    method = method or _default_method(table, values, share_a_unit)

    if method == "columns":
        # Rows are lost only to gaps in the columns that are drawn, never to gaps in spare ones.
        rows = np.isfinite(values[:, :n_dimensions]).all(axis=1)
        whole = np.isfinite(values)[rows].all(axis=0)
        if not whole.all():
            remarks.append(f"Not embedded, for gaps: {_quoted(names, ~whole)}.")
            names, values = list(compress(names, whole)), values[:, whole]
            table = table.with_features(names)
    used = n_dimensions if method == "columns" else len(names)
    index = table.frame.index[table.complete]
    values = values if table.complete.all() else values[table.complete]
    _check_rows(table, len(index))

    far = survey.far_rows(values[:, :used])
    outliers = [_note_on_outliers(index[far], trim)] if far.any() else []
    if trim and far.any():
        index, values = index[~far], values[~far]
    varies = ~survey.constant_columns(values)
    _check_spread(names[:used], varies[:used], method)

    scaling = scaling or cast(Scaling | None, table.facts.preparation.get("scaling"))
    if scaling is None:
        # Every column counts, drawn or not, since the embedding sees them all.
        differ = not share_a_unit and survey.scales_differ(values, varies)
        scaling = "standardize" if differ else "none"
        if scaling == "standardize":
            remarks.append("The columns were standardised, as their scales are very different.")
    centre = values.mean(axis=0)
    scaled = values - centre
    scale = np.ones(len(names))
    if scaling == "standardize":
        scale[varies] = np.sqrt(np.einsum("nd,nd->d", scaled, scaled) / len(scaled))[varies]
        scaled /= scale

    shares = np.empty(0)
    if method == "pca":
        basis, shares = principal_components(scaled, n_dimensions)
        rank = len(shares)
        points = scaled @ basis.T
    else:
        points = (values if scaling == "none" else scaled)[:, :used].copy()
        basis = np.eye(points.shape[1], len(names))
        variances = np.linalg.eigvalsh(np.corrcoef(points, rowvar=False))
        rank = int((variances > MIN_RELATIVE_VARIANCE * variances[-1]).sum())
    _check_rank(rank, points.shape[1], outliers, method == "pca" and scaling != "standardize")
    if points.shape[1] < n_dimensions:
        found = points.shape[1]
        remarks.append(f"The chosen columns have only {found} dimensions, not {n_dimensions}.")
    if scaling == "common":
        factor = np.sqrt(points.var(axis=0).mean())
        points, scale = points / factor, scale * factor

    return Prepared(
        points=np.ascontiguousarray(points),
        table=table,
        index=index,
        columns=tuple(names),
        requested_columns=requested,
        method=method,
        scaling=scaling,
        trim=trim,
        centre=centre,
        scale=scale,
        basis=basis,
        explained_variance=shares,
        far_rows=int(far.sum()),
        remarks=(*remarks, *outliers),
    )


def default_columns(table: Table) -> list[str]:
    """The features to open a table with, led by those that it is best seen along."""
    names, stated = table.names("feature"), table.facts.preparation
    if stated or any(column.reason in ("chosen", "not chosen") for column in table.columns):
        axes = str(stated.get("axes", "")).split(",")
        return sorted(names, key=lambda name: name not in axes)
    # A stored table keeps the roles that it was read with, which may include no annotations.
    aside = families.annotations(table.frame, names)
    names = [name for name in names if name not in aside]
    scores = families.components(table.frame, names, table.name)
    return scores or families.map_axes(table.frame, names) or names


def is_map(table: Table, names: list[str]) -> bool:
    """Whether these are just a longitude and a latitude."""
    return len(names) == 2 and bool(families.map_axes(table.frame, names))


def _share_a_unit(table: Table, names: list[str]) -> bool:
    """Whether the columns are of one set of components, one layout or one map.

    Their spreads then differ for a reason, and scaling them apart would distort the distances.
    """
    numeric = [column.name for column in table.columns if column.numeric]
    sets = [
        families.components(table.frame, table.names("feature"), table.name),
        families.components(table.frame, names),
        *families.layouts(numeric).values(),
    ]
    return is_map(table, names) or any(set(names) <= set(members) for members in sets)


def _default_method(table: Table, values: Floats, share_a_unit: bool) -> Method:
    if stated := table.facts.preparation.get("method"):
        return cast(Method, stated)
    as_they_are = share_a_unit or values.shape[1] == 2 or survey.are_uncorrelated(values)
    return "columns" if as_they_are else "pca"


def _quoted(names: Sequence[str], which: Booleans) -> str:
    return listed([f"“{name}”" for name in compress(names, which)])


def _note_on_outliers(rows: pd.Index, trim: bool) -> str:
    named = f"data row{'s' * (len(rows) > 1)} {listed([str(row + 1) for row in rows])}"
    if trim:
        return f"Left out {len(rows):,} far outlier{'s' * (len(rows) > 1)}: {named}."
    return f"Far outliers squeeze the other points together: {named}. They can be left out."


def _check_options(method: str | None, n_dimensions: int, scaling: str | None) -> None:
    for name, value, kind in [("method", method, Method), ("scaling", scaling, Scaling)]:
        if value not in (None, *get_args(kind)):
            raise ValueError(f"{name} must be one of {get_args(kind)}, not {value!r}.")
    low, high = DIMENSION_RANGE
    if not isinstance(n_dimensions, int | np.integer) or not low <= n_dimensions <= high:
        raise ValueError(f"n_dimensions must be from {low} to {high}, not {n_dimensions!r}.")


def _check_counts(table: Table, names: list[str]) -> None:
    if len(table.frame) < MIN_ROWS:
        count = "one row" if len(table.frame) == 1 else f"{len(table.frame)} rows"
        raise ValueError(f"The table has only {count}, and a shape needs at least {MIN_ROWS}.")
    if len(names) < 2:
        found = f"Only one column, “{names[0]}”, is" if names else "No column is"
        unused = [
            f"“{column.name}” ({column.reason})"
            for column in table.columns
            if column.role != "feature" and column.reason
        ]
        others = f" Not used: {listed(unused, limit=3)}." if unused else ""
        raise ValueError(f"{found} a numeric coordinate, and at least two are needed.{others}")


def _check_magnitudes(values: Floats, names: list[str]) -> None:
    limit = survey.MAX_MAGNITUDE
    huge = (np.fmax.reduce(values, axis=0) > limit) | (np.fmin.reduce(values, axis=0) < -limit)
    # An infinity is a gap, and costs only its row.
    suspects = values[:, huge]
    huge[huge] = (np.isfinite(suspects) & (np.abs(suspects) > limit)).any(axis=0)
    if huge.any():
        raise ValueError(
            f"Numbers beyond ±{limit:g}, in {_quoted(names, huge)}, are too large to compute "
            "with. Change their unit, or empty the cells if they mark missing values."
        )


def _check_rows(table: Table, count: int) -> None:
    if count < MIN_ROWS:
        gaps = (~np.isfinite(table.frame[table.names("feature")])).sum()
        raise ValueError(
            f"A shape needs at least {MIN_ROWS} complete rows, and there are {count}. "
            f"Most are lost to “{gaps.idxmax()}”, with {gaps.max():,} missing or infinite values."
        )


def _check_spread(names: list[str], varies: Booleans, method: Method) -> None:
    if not varies.any():
        raise ValueError("All the points are identical, so they have no shape.")
    if varies.sum() < 2 or (method == "columns" and not varies.all()):
        raise ValueError(
            f"Every row has the same value in {_quoted(names, ~varies)}, so the points do not "
            "spread that way. Choose other columns."
        )


def _check_rank(rank: int, n_dimensions: int, outliers: list[str], unit_bound: bool) -> None:
    if rank < 2:
        advice = " If the columns’ scales are very different, standardise them." * unit_bound
        raise ValueError(
            " ".join(["The points are collinear: they lie on one straight line.", *outliers])
            + f" A shape needs spread in two directions.{advice}"
        )
    if rank < n_dimensions:
        raise ValueError(
            f"These {n_dimensions} columns span only {rank} dimensions, as some are combinations "
            "of the others. Use fewer, or principal components."
        )
