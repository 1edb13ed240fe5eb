"""Fewer dimensions, for a metric that depends on its last axes only through their norm."""

from dataclasses import dataclass

import numpy as np

from manifold_core.arrays import Floats, Integers
from manifold_core.geodesics.polylines import Polylines
from manifold_core.geodesics.relaxation import Curves
from manifold_core.geodesics.solver import Initialiser


@dataclass(frozen=True)
class LiftedInitialiser:
    """Searches on the first `n_axes`, and moves evenly along the others."""

    inner: Initialiser
    n_axes: int

    @property
    def min_batch(self) -> int:
        return min(self.inner.min_batch, 100)

    def routes(self, start: Floats, ends: Floats, alternatives: int) -> tuple[Polylines, Integers]:
        split = self.n_axes
        lines, pairs = self.inner.routes(start[:split], ends[:, :split].copy(), alternatives)
        owners = np.repeat(np.arange(len(pairs)), lines.sizes)
        shares = (np.arange(len(owners)) - lines.offsets[owners]) / (lines.sizes - 1)[owners]
        others = start[split:] + shares[:, None] * (ends[pairs[owners], split:] - start[split:])
        return Polylines(np.hstack([lines.nodes, others]), lines.offsets), pairs


def reduce_by_symmetry(first: Floats, second: Floats, n_axes: int) -> tuple[Floats, Floats, Floats]:
    """Each pair of vectors on the first `n_axes` and two more, and those axes, (n, n_axes + 2, D).

    A geodesic never leaves the plane that its two ends, or its start and its velocity, span on
    the last axes: a reflection in that plane is an isometry.
    """
    count, dimension = first.shape
    plane, coordinates = np.linalg.qr(np.stack([first[:, n_axes:], second[:, n_axes:]], axis=2))
    # With like signs, ends that are near each other stay near, and equal starts stay equal.
    signs = np.where(np.diagonal(coordinates, axis1=1, axis2=2) < 0, -1.0, 1.0)
    plane, coordinates = plane * signs[:, None], coordinates * signs[:, :, None]
    axes = np.zeros((count, n_axes + 2, dimension))
    axes[:, :n_axes, :n_axes], axes[:, n_axes:, n_axes:] = np.eye(n_axes), plane.mT
    is_same = (first == second).all(axis=1, keepdims=True)
    first = np.hstack([first[:, :n_axes], coordinates[:, :, 0]])
    second = np.hstack([second[:, :n_axes], coordinates[:, :, 1]])
    return first, np.where(is_same, first, second), axes


def lift_derivatives(curves: Curves, axes: Floats) -> Curves:
    """`curves` that were solved on the `axes` of `reduce_by_symmetry`, with derivatives on all.

    A move of the start off those axes is like one at right angles to the end, in the plane of the
    last two, less what that gains along the curve. This is exact for a constant metric or a start
    at that plane's origin, and otherwise near enough to steer a search.
    """
    angles = np.arctan2(*curves.lines.ends[:, -2:].T)
    across = np.column_stack([np.cos(angles), -np.sin(angles)])
    bend = np.einsum("nd,ndk,nk->n", across, curves.hessian[:, -2:, -2:], across)
    slope = (across * curves.gradient[:, 0, -2:]).sum(axis=1)
    bend += slope**2 / np.maximum(curves.length, 1e-300)
    off_axes = np.eye(axes.shape[2]) - axes.mT @ axes
    hessian = axes.mT @ curves.hessian @ axes + bend[:, None, None] * off_axes
    return curves._replace(gradient=curves.gradient @ axes, hessian=hessian)
