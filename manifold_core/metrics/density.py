"""A conformal metric under which travel is cheap where the data is dense."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geodesics.field import Extent, Jet, TensorField, unbounded
from manifold_core.geodesics.paths import BoundaryProblem
from manifold_core.geodesics.roadmaps import Roadmap
from manifold_core.geodesics.solver import GeodesicSolver, Initialiser
from manifold_core.geodesics.subspace import LiftedInitialiser, reduce_by_symmetry
from manifold_core.metrics.bspline import read_spline, read_spline_on_grid
from manifold_core.metrics.cloud import MAX_CENTRES
from manifold_core.metrics.kernel_sums import (
    KernelSums,
    Reals,
    cutoff_for,
    gather,
    grid_points,
    project,
    scratch_for,
)
from manifold_core.metrics.learned import LearnedMetric, Rows, as_cloud
from manifold_core.threads import lazy

_MOMENTS = ((0, 0),)
_CELL = 0.3
_DETAIL = 0.5  # a sum of kernels is smoother than a local variance of the same σ
_NOISE_WIDTHS = 4  # the kernel's width on the noise axes, in typical distances along them


class DensityMetric(LearnedMetric):
    """M(x) = I / (r · s(x))², with the speed s = ρ + 2q / (1 + q) and q = p̃(x)^β.

    p̃ is a Gaussian kernel density estimate over its median on the data, and r is the root of the
    data's total variance. The speed is about 1 on the data, never above 2 + ρ, and ρ far from
    it. So distances follow ridges and sheets, stay true within them, and do not depend on the
    axes, the unit or the number of rows.

    Above 2-D the kernel has the width σ on the d leading principal axes that hold structure,
    and is broad on the others, where the data is Gaussian noise. β = min(2, 6 / d).

    Parameters
    ----------
    X : (n_samples, n_features), with at most 50 features
    sigma : the kernel's width, in the data's unit; by default by leave-one-out likelihood
    rho : the speed in empty space, without a unit; by default 0.01
    """

    name = "density"
    title = "Density"
    description = "Travel is cheap where points are dense, whichever way the axes lie."
    rho_description = "The speed in a gap; on the data it is 1."
    _refinement = 1.5

    @classmethod
    def summed_shape(cls, X: Rows) -> tuple[int, int]:
        cloud = as_cloud(X)
        return min(len(cloud.X), MAX_CENTRES), min(cloud.X.shape[1], cloud.structure[0] + 2)

    def log_density(self, points: ArrayLike) -> Floats:
        """log p̃, which is 0 at a typical row. It levels off far from the data."""
        field = self._exact_field
        return _log_density(field, self._locate(points, limit=np.inf), 0)[0]

    @lazy
    def _n_structured(self) -> int:
        return self.n_features if self.n_features <= 2 else self._cloud.structure[0]

    @lazy
    def _centre(self) -> Floats:
        return self._cloud.centre if self.n_features <= 2 else self._cloud.mean

    @lazy
    def _basis(self) -> Floats:
        axes = np.eye(self.n_features) if self.n_features <= 2 else self._cloud.principal_axes
        return axes / self.sigma

    @lazy
    def _data(self) -> Floats:
        rows = self._cloud.centred if self.n_features <= 2 else self._cloud.structured.T
        return np.ascontiguousarray(rows / self.sigma)

    @lazy
    def _field(self) -> TensorField:
        return self._field_with(exact=False)

    @lazy
    def _exact_field(self) -> "DensityField":
        return self._field_with(exact=True)

    @lazy
    def _initialiser(self) -> Initialiser:
        n_axes = self._n_structured
        initialiser = self._initialiser_for(self._restricted(n_axes))
        return initialiser if n_axes == self.n_features else LiftedInitialiser(initialiser, n_axes)

    def _roadmap(self) -> Roadmap:
        return self._cloud.roadmap if self.n_features <= 2 else self._cloud.structured_roadmap

    def _reduce(self, first: Floats, second: Floats) -> BoundaryProblem:
        n_axes = self._n_structured
        if self.n_features <= n_axes + 2:
            return super()._reduce(first, second)
        first, second, axes = reduce_by_symmetry(first, second, n_axes)
        solver = GeodesicSolver(self._restricted(n_axes + 2), self._initialiser)
        return BoundaryProblem(solver, first, second, axes @ self._inverse_basis)

    def _restricted(self, n_axes: int) -> TensorField:
        """The field on its first axes alone."""
        field = self._field
        assert isinstance(field, DensityField)
        return field._replace(extent=field.extent._replace(bounds=unbounded(n_axes)))

    def _field_with(self, exact: bool) -> "DensityField":
        """Beyond the cutoff, all the rows together add the `neglected` share of ρ to the speed."""
        cloud, data, n_axes = self._cloud, self._data, self._n_structured
        # Log density spreads more widely over the rows with each further axis.
        power, neglected = min(2.0, 6 / n_axes), 1e-12 if exact else 1e-4
        cutoff = cutoff_for(1e3 * (neglected * min(self.rho, 1.0)) ** (-1 / power))
        if n_axes == 2 and not exact:
            sums = KernelSums.tabulated(data, _MOMENTS, _CELL, cutoff)
        elif n_axes <= 2:
            sums = KernelSums.direct(data, np.ones(len(self.X)), cutoff, exact)
        else:
            centres, counts = cloud.structured_centres
            sums = KernelSums.direct(centres.T / self.sigma, counts, cutoff, exact)
        sample = (cloud.sample + (cloud.centre - self._centre)) @ self._basis
        noise = np.median((sample[:, n_axes:] ** 2).sum(axis=1))
        factor = (self.sigma / cloud.radius) ** 2
        extent = Extent(unbounded(self.n_features), data, cutoff, factor / self.rho**2, _DETAIL)
        field = DensityField(
            extent, sums, 1 + _NOISE_WIDTHS**2 * noise, 0.0, power, self.rho, factor
        )
        return field._replace(log_median=float(np.median(_log_density(field, sample, 0)[0])))


class DensityField(NamedTuple):
    """The metric with σ = 1, on principal axes. The sums span the first of them."""

    extent: Extent
    sums: KernelSums
    noise_variance: float  # the kernel's, on the other axes
    log_median: float
    power: float
    rho: float
    factor: float  # M = factor / speed²

    def tensor(self, points: Floats) -> Floats:
        return _jet(self, points, points, 0).tensor

    @kernel
    def jet(self, points: Floats, velocities: Floats, order: int) -> Jet:
        return _jet(self, points, velocities, order)

    def unrounded(self) -> "DensityField":
        return self._replace(sums=self.sums.unrounded())

    def inverse_on_grid(self, xs: Floats, ys: Floats) -> Floats:
        if self.sums.points.size:
            return np.repeat(1 / self.tensor(grid_points(xs, ys)), 2).reshape(len(xs), len(ys), 2)
        return _inverse_on_grid(self, xs, ys)


@kernel
def _jet(field: DensityField, points: Floats, velocities: Floats, order: int) -> Jet:
    (count, dimension), power = points.shape, field.power
    logs, gradients, hessian = _log_density(field, points, order)
    tensor, jacobian = np.empty((count, 1)), np.empty_like(hessian)
    for n in range(count):
        q = np.exp(power * logs[n])
        speed = field.rho + 2 * q / (1 + q)
        tensor[n, 0] = field.factor / speed**2
        if order == 0:
            continue
        # The first and second derivatives of M with respect to log p̃.
        rate = 2 * power * q / ((1 + q) ** 2 * speed)
        first = -2 * tensor[n, 0] * rate
        second = first * (power * (1 - q) / (1 + q) - 3 * rate)
        square = 0.0
        for d in range(dimension):
            square += velocities[n, d] ** 2
        for d in range(dimension):
            for k in range(dimension):
                jacobian[n, d, k] = first * velocities[n, d] * gradients[n, k]
                outer = gradients[n, d] * gradients[n, k]
                hessian[n, d, k] = square * (second * outer + first * hessian[n, d, k])
    return Jet(tensor, jacobian, hessian)


@kernel
def _inverse_on_grid(field: DensityField, xs: Floats, ys: Floats) -> Floats:
    heights = read_spline_on_grid(field.sums.spline, _MOMENTS, xs, ys)
    inverse, per_median = np.empty((len(xs), len(ys), 2)), np.exp(-field.log_median)
    for a in range(len(xs)):
        for b in range(len(ys)):
            q = (heights[a, b, 0] * per_median) ** 2  # β is 2 in the plane
            inverse[a, b, 0] = inverse[a, b, 1] = (field.rho + 2 * q / (1 + q)) ** 2 / field.factor
    return inverse


@kernel
def _log_density(field: DensityField, points: Floats, order: int) -> tuple[Floats, Floats, Floats]:
    """log p̃, with its gradient and Hessian as far as `order` asks."""
    (count, dimension), sums = points.shape, field.sums
    n_axes, rows = len(sums.points) - 1, count if order else 0
    values, gradients = np.full(count, 1e-100), np.zeros((rows, dimension))
    hessians = np.zeros((rows, dimension, dimension))
    if sums.rounded.size:
        _add_sums(sums, sums.rounded, points, order, (values, gradients, hessians))
    elif sums.points.size:
        _add_sums(sums, sums.points, points, order, (values, gradients, hessians))
    tabulated = sums.spline.coefficients.size > 0
    moments = read_spline(sums.spline, _MOMENTS, points[: count if tabulated else 0], order)
    for n in range(len(moments)):
        values[n] += moments[n, 0, 0]
        for d in range(2 if order else 0):
            gradients[n, d] += moments[n, 1 + d, 0]
            for k in range(2):
                hessians[n, d, k] += moments[n, 3 + d + k, 0]
    for n in range(count):
        per_value, values[n] = 1 / values[n], np.log(values[n]) - field.log_median
        for d in range(n_axes if order else 0):
            gradients[n, d] *= per_value
        for d in range(n_axes if order else 0):
            for k in range(n_axes):
                hessians[n, d, k] = (
                    hessians[n, d, k] * per_value - gradients[n, d] * gradients[n, k]
                )
        for d in range(n_axes, dimension):
            values[n] -= points[n, d] ** 2 / (2 * field.noise_variance)
            if order:
                gradients[n, d] = -points[n, d] / field.noise_variance
                hessians[n, d, d] = -1 / field.noise_variance
    return values, gradients, hessians


@kernel
def _add_sums(
    sums: KernelSums, rows: Reals, points: Floats, order: int, totals: tuple[Floats, Floats, Floats]
) -> None:
    """Add the kernels of the `rows` outside the spline, and their derivatives, to `totals`."""
    (values, gradients, hessians), n_axes, zero = totals, len(rows) - 1, rows.dtype.type(0)
    (scratch, chosen), products = scratch_for(rows), np.empty((2, n_axes + 4))
    weight, pair = scratch[n_axes], (n_axes + 1, n_axes + 2)
    for p in range(len(points)):
        count, height = gather(sums, rows, points[p], scratch, chosen, 0), zero
        for n in range(count):
            height += weight[n]
        values[p] += height
        for first in range(0, n_axes if order and count else 0, 2):
            stop = min(first + 2, n_axes)
            for d in range(first, stop):
                offset, pull, slope = scratch[d], scratch[pair[d % 2]], zero
                for n in range(count):
                    pull[n] = weight[n] * offset[n]
                    slope += pull[n]
                gradients[p, d] = slope
            project(scratch, count, pair, stop if order == 2 else 0, products)
            for d in range(first, stop if order == 2 else 0):
                for k in range(d + 1):
                    hessians[p, d, k] = hessians[p, k, d] = products[d % 2, k]
                hessians[p, d, d] -= height
