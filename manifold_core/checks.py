"""Checks on the arrays and numbers that callers hand in."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats

MAX_DIMENSION = 50


def check_data(X: ArrayLike) -> Floats:
    """`X` as a finite (n_samples, n_features) array of a dimension that a metric can take."""
    data = as_floats(X, "X")
    if data.ndim != 2 or data.size == 0:
        raise ValueError(f"X must have the shape (n_samples, n_features); got {data.shape}.")
    if data.shape[1] > MAX_DIMENSION:
        raise ValueError(
            f"A metric takes at most {MAX_DIMENSION} features; got {data.shape[1]}. "
            "Reduce them first, for example to principal components."
        )
    return check_points(data, data.shape[1], "X")


def check_points(points: ArrayLike, dimension: int, name: str) -> Floats:
    """`points` as a finite (n_points, dimension) array; one point may come flat."""
    array = np.atleast_2d(as_floats(points, name))
    if array.ndim != 2 or array.shape[1] != dimension:
        raise ValueError(f"{name} must have the shape (n, {dimension}); got {np.shape(points)}.")
    if not np.isfinite(array).all():
        row = int(np.isfinite(array).all(axis=1).argmin())
        raise ValueError(f"{name} must be finite; row {row} holds NaN or infinity.")
    return array


def check_positive(value: object, name: str) -> float:
    """`value` as a finite float above zero."""
    if not (isinstance(value, numbers.Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{name} must be a positive number; got {value!r}.")
    return float(value)


def as_floats(values: ArrayLike, name: str) -> Floats:
    """`values` as an array of float64, of any shape."""
    try:
        # A plain cast would drop an imaginary part, and use the numbers under a mask.
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise ValueError("some are complex or masked")
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a dense array of real numbers, with none missing ({error})."
        ) from error
