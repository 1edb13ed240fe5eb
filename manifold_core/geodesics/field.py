"""All that the solvers know of a metric: its tensor and two derivatives, a batch at a time.

Solvers work in coordinates whose unit is the length over which the tensor changes, such as σ.
That makes every tolerance independent of the data's unit and offset.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba.extending import overload

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel


class Jet(NamedTuple):
    """The tensor M at points x, and derivatives with a velocity v held fixed at each."""

    tensor: Floats  # packed: (n, 1) for a multiple of I, (n, D) for a diagonal, or (n, D²)
    jacobian: Floats  # (n, D, D): ∂(Mv)_i / ∂x_k
    hessian: Floats  # (n, D, D): ∂²(vᵀMv) / ∂x_i ∂x_k; unset if only the first order was asked


class Extent(NamedTuple):
    """Where a metric is defined, and where it varies."""

    bounds: Floats  # (2, D): the lower and upper corners of the domain
    data: Floats  # (d, n) on the first d axes; further than `cutoff` from all, M = `ceiling` · I
    cutoff: float
    ceiling: float  # infinite for a metric that never levels off
    detail: float = 1.0  # how many nodes a curve needs for each unit of its way, relative to usual
    error: float = 1e-4  # the share of a length that a spline or finite differences may be off by


class TensorField(Protocol):
    """A metric tensor at every point. Arrays are C-contiguous float64."""

    @property
    def extent(self) -> Extent: ...

    def tensor(self, points: Floats) -> Floats:
        """M at `points` (n, D), packed as in `Jet`."""
        ...

    def jet(self, points: Floats, velocities: Floats, order: int) -> Jet:
        """M and its derivatives up to `order`, which is 1 or 2."""
        ...

    def unrounded(self) -> "TensorField":
        """The same field in double precision throughout. It may be slower."""
        ...

    def inverse_on_grid(self, xs: Floats, ys: Floats) -> Floats:
        """The reciprocal of a 2-D tensor's diagonal at every (x, y), (len(xs), len(ys), 2)."""
        ...


def jet_of(field: TensorField, points: Floats, velocities: Floats, order: Any) -> Jet:
    """`field.jet`, which a kernel can call too if `field` is a named tuple and `jet` a kernel."""
    return field.jet(points, velocities, order)


@overload(jet_of, strict=False)
def _compiled_jet_of(field: Any, points: Any, velocities: Any, order: Any) -> Callable[..., Jet]:
    jet = field.instance_class.jet
    return lambda field, points, velocities, order: jet(field, points, velocities, order)


def unbounded(dimension: int) -> Floats:
    """The bounds of the whole space."""
    return np.repeat([[-np.inf], [np.inf]], dimension, axis=1)


def unpack(tensor: Floats, dimension: int) -> Floats:
    """Packed tensors as matrices, (n, D, D)."""
    if tensor.shape[1] > dimension:
        return tensor.reshape(-1, dimension, dimension)
    return tensor[:, :, None] * np.eye(dimension)


def speeds(field: TensorField, points: Floats, velocities: Floats) -> Floats:
    """√(vᵀMv), for points and velocities (..., D) that broadcast together."""
    points, velocities = np.broadcast_arrays(points, velocities)
    flat = [np.array(side.reshape(-1, side.shape[-1]), order="C") for side in (points, velocities)]
    return norms(field.tensor(flat[0]), flat[1]).reshape(points.shape[:-1])


@kernel
def norms(tensor: Floats, vectors: Floats) -> Floats:
    """√(vᵀMv) for each row."""
    values = np.empty(len(vectors))
    for n in range(len(vectors)):
        values[n] = np.sqrt(squared_norm(tensor, n, vectors, n))
    return values


@kernel
def squared_norm(tensor: Floats, row: int, vectors: Floats, n: int) -> float:
    """vᵀMv for one `row` of packed tensors and the vector `n`."""
    dimension, width, total = vectors.shape[1], tensor.shape[1], 0.0
    if width <= dimension:
        for d in range(dimension):
            total += tensor[row, min(d, width - 1)] * vectors[n, d] ** 2
        return total
    for d in range(dimension):
        for k in range(dimension):
            total += vectors[n, d] * tensor[row, d * dimension + k] * vectors[n, k]
    return total


@kernel
def entry(tensor: Floats, row: int, i: int, k: int, dimension: int) -> float:
    """M_ik of one `row` of packed tensors."""
    width = tensor.shape[1]
    if width > dimension:
        return tensor[row, i * dimension + k]
    return tensor[row, min(i, width - 1)] if i == k else 0.0
