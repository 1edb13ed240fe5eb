"""The locally adaptive metric of Arvanitidis, Hansen and Hauberg: M_d = 1 / S_d, where S_d is
the local variance Σ_n w_n(x) (x_nd − x_d)² + ρ."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from manifold_core.arrays import Floats
from manifold_core.compiled import kernel
from manifold_core.geodesics.field import Extent, Jet, TensorField, unbounded
from manifold_core.metrics.bspline import read_spline, read_spline_on_grid
from manifold_core.metrics.kernel_sums import (
    KernelSums,
    Reals,
    cutoff_for,
    gather,
    grid_points,
    project,
    scratch_for,
)
from manifold_core.metrics.learned import LearnedMetric, Rows, Scales, as_cloud
from manifold_core.threads import lazy

# S_x = Σ w x_n² − 2x Σ w x_n + x² Σ w, and likewise S_y.
_MOMENTS = ((0, 0), (1, 0), (2, 0), (0, 1), (0, 2))
_CELL = 0.4


class LocalMetric(LearnedMetric):
    """A diagonal Riemannian metric that is small near the data.

    M_d(x) = 1 / (Σ_n w_n(x) (x_nd − x_d)² + ρ), with w_n(x) = exp(−‖x_n − x‖² / 2σ²).

    Parameters
    ----------
    X : (n_samples, n_features), with at most 50 features
    sigma : the kernel's width, in the data's unit; by default from `default_scales`
    rho : the floor of the local variance, in that unit squared; likewise

    Examples
    --------
    >>> metric = LocalMetric([[0.0, 0.0], [1.0, 0.0]], sigma=0.01, rho=4.0)
    >>> metric.distance([0.0, 5.0], [[6.0, 5.0]]).round(6)
    array([3.])
    """

    name = "local"
    title = "Local variance"
    description = "Travel is cheap along the axes on which nearby points vary."
    rho_description = "The least variance: it caps a gap's cost."

    @classmethod
    def default_scales(cls, X: Rows) -> Scales:
        """σ spans the neighbours that the best kernel density estimate uses; ρ follows from it."""
        cloud = as_cloud(X)
        (n_axes, bandwidth), radius = cloud.structure, cloud.radius
        # A neighbour lies about one bandwidth away on each axis that holds structure. This kernel
        # is round on every axis, so it must also span the noise on the others.
        noise = (cloud.distinct @ cloud.principal_axes[:, n_axes:]).var(axis=0).sum()
        sigma = float(np.sqrt(2 * max(n_axes, 2) * bandwidth**2 + noise))
        # Thin parts are also long, so the smaller σ is, the more a gap must cost to be avoided.
        typical = cls.typical_rho(cloud, sigma)
        rho = 0.04 * min(sigma / radius, 0.25) * typical
        sigmas = min(sigma / 3, radius / 50), max(4 * sigma, 2.3 * radius)
        return Scales(
            sigma, rho, sigmas, (rho / 1e3, 60 * cls.typical_rho(cloud, max(sigma, radius / 7)))
        )

    @classmethod
    def typical_rho(cls, X: Rows, sigma: float) -> float:
        """The local variance at a typical row, on each axis that varies."""
        cloud = as_cloud(X)
        squares, n_axes = (
            cloud.typical_squares,
            np.linalg.matrix_rank(cloud.distinct - cloud.distinct[0]),
        )
        variance = np.median((np.exp(-0.5 * squares / sigma**2) * squares).mean(axis=1))
        # Beside a lone point, the local variance is still a fair share of σ².
        return float(max(variance * len(cloud.X) / n_axes, min(sigma, cloud.radius) ** 2 / 4))

    @classmethod
    def rescale_rho(cls, rho: float, share: float) -> float:
        # The weights are not normalised, so the local variance grows with the number of rows.
        return rho * share

    def tensor(self, points: ArrayLike) -> Floats:
        """The metric's diagonal at `points`, (n_points, n_features), summed exactly."""
        return self._packed(points, approximate=False) / self.sigma**2

    def tensor_grid(self, xs: ArrayLike, ys: ArrayLike) -> Floats:
        """The diagonal on a 2-D grid, (len(ys), len(xs), 2), from the spline: for pictures."""
        self._require_2d("tensor_grid")
        across, up = (
            (np.ravel(v) - c) / self.sigma for v, c in zip((xs, ys), self._centre, strict=True)
        )
        return 1 / (self._field.inverse_on_grid(across, up).transpose(1, 0, 2) * self.sigma**2)

    @lazy
    def _field(self) -> TensorField:
        return self._field_with(exact=False)

    @lazy
    def _exact_field(self) -> TensorField:
        return self._field_with(exact=True)

    def _field_with(self, exact: bool) -> "LocalField":
        """Beyond the cutoff, all the rows together add the `neglected` share of ρ."""
        data, rho, neglected = self._data, self.rho / self.sigma**2, 1e-12 if exact else 1e-3
        cutoff = cutoff_for(30 * len(self.X) / (neglected * rho))
        if self.n_features == 2 and not exact:
            sums = KernelSums.tabulated(data, _MOMENTS, _CELL, cutoff)
        else:
            sums = KernelSums.direct(data, np.ones(len(self.X)), cutoff, exact)
        return LocalField(Extent(unbounded(self.n_features), data, cutoff, 1 / rho), sums, rho)


class LocalField(NamedTuple):
    """The metric with σ = 1."""

    extent: Extent
    sums: KernelSums
    rho: float

    def tensor(self, points: Floats) -> Floats:
        return _jet(self, points, points, 0).tensor

    @kernel
    def jet(self, points: Floats, velocities: Floats, order: int) -> Jet:
        return _jet(self, points, velocities, order)

    def unrounded(self) -> "LocalField":
        return self._replace(sums=self.sums.unrounded())

    def inverse_on_grid(self, xs: Floats, ys: Floats) -> Floats:
        if self.sums.points.size:
            return 1 / self.tensor(grid_points(xs, ys)).reshape(len(xs), len(ys), 2)
        return _variance_on_grid(self, xs, ys)


@kernel
def _jet(field: LocalField, points: Floats, velocities: Floats, order: int) -> Jet:
    count, dimension = points.shape
    blocks = (count if order else 0, dimension, dimension)
    # First S, ∂S_d/∂x_k and Σ_d c_d ∇²S_d with c_d = (v_d / S_d)², all that vᵀMv needs.
    variance, slopes, bends = np.full(points.shape, field.rho), np.zeros(blocks), np.zeros(blocks)
    tabulated = field.sums.spline.coefficients.size > 0
    moments = read_spline(field.sums.spline, _MOMENTS, points[: count if tabulated else 0], order)
    for n in range(len(moments)):
        for d in range(2):
            variance[n, d] += max(_central(moments, n, 0, d, points[n, d]), 0.0)
    sums, jet = field.sums, Jet(variance, slopes, bends)
    if sums.rounded.size:
        _add_sums(sums, sums.rounded, points, velocities, order, jet)
    elif sums.points.size:
        _add_sums(sums, sums.points, points, velocities, order, jet)
    for n in range(len(moments) if order else 0):
        for d in range(2):
            x, share = points[n, d], (velocities[n, d] / variance[n, d]) ** 2
            slopes[n, d, d] += 2 * (x * moments[n, 0, 0] - moments[n, 0, 1 + 2 * d])
            bends[n, d, d] += 2 * share * moments[n, 0, 0]
            for k in range(2):
                slopes[n, d, k] += _central(moments, n, 1 + k, d, x)
                mixed = 2 * share * (x * moments[n, 1 + k, 0] - moments[n, 1 + k, 1 + 2 * d])
                bends[n, d, k] += mixed
                bends[n, k, d] += mixed
                for m in range(2):
                    bends[n, k, m] += share * _central(moments, n, 3 + k + m, d, x)
    _invert(jet, velocities, order)
    return jet


@kernel
def _invert(jet: Jet, velocities: Floats, order: int) -> None:
    """From S and its derivatives to those of M = 1 / S, in place."""
    (tensor, slopes, bends), dimension = jet, velocities.shape[1]
    for n in range(len(tensor)):
        for d in range(dimension):
            tensor[n, d] = 1 / tensor[n, d]
    for n in range(len(tensor) if order else 0):
        for k in range(dimension):
            for m in range(dimension):
                bends[n, k, m] = -bends[n, k, m]
        for d in range(dimension):
            momentum = velocities[n, d] * tensor[n, d]
            for k in range(dimension):
                factor = 2 * momentum**2 * tensor[n, d] * slopes[n, d, k]
                for m in range(dimension):
                    bends[n, k, m] += factor * slopes[n, d, m]
            for k in range(dimension):
                slopes[n, d, k] *= -momentum * tensor[n, d]


@kernel
def _central(moments: Floats, n: int, part: int, axis: int, x: float) -> float:
    """Σ w (x_n − x)² on one axis, or with a derivative of w in place of w."""
    return moments[n, part, 2 + 2 * axis] + x * (
        x * moments[n, part, 0] - 2 * moments[n, part, 1 + 2 * axis]
    )


@kernel
def _variance_on_grid(field: LocalField, xs: Floats, ys: Floats) -> Floats:
    moments = read_spline_on_grid(field.sums.spline, _MOMENTS, xs, ys)
    variance = np.empty((len(xs), len(ys), 2))
    for a in range(len(xs)):
        for b in range(len(ys)):
            variance[a, b, 0] = field.rho + max(_central(moments, a, b, 0, xs[a]), 0.0)
            variance[a, b, 1] = field.rho + max(_central(moments, a, b, 1, ys[b]), 0.0)
    return variance


@kernel
def _add_sums(
    sums: KernelSums, rows: Reals, points: Floats, velocities: Floats, order: int, jet: Jet
) -> None:
    """Add what the `rows` outside the spline contribute to S and its derivatives."""
    (variance, slopes, bends), dimension, real = jet, points.shape[1], rows.dtype.type
    (scratch, chosen), products = scratch_for(rows), np.empty((2, dimension + 4))
    weight, blend = scratch[dimension], scratch[dimension + 1]
    pair = dimension + 2, dimension + 3
    for_slopes, for_bends = scratch[pair[0]], scratch[pair[1]]
    shares, moments = np.empty(dimension), np.empty(dimension)
    for p in range(len(points)):
        count = gather(sums, rows, points[p], scratch, chosen, 3 if order else 0)
        for d in range(dimension if count else 0):
            offset, moment = scratch[d], real(0)
            for n in range(count):
                moment += weight[n] * offset[n] * offset[n]
            moments[d] = moment
            variance[p, d] += moment
        if count == 0 or order == 0:
            continue
        # The shares c_d are scaled by the largest, which keeps them within single precision.
        largest, total_weight, total_blend = 1e-300, real(0), 0.0
        for d in range(dimension):
            shares[d] = (velocities[p, d] / variance[p, d]) ** 2
            largest, total_blend = max(largest, shares[d]), total_blend + shares[d] * moments[d]
        for n in range(count):
            blend[n] = real(0)
            total_weight += weight[n]
        for d in range(dimension if order == 2 else 0):
            offset, share = scratch[d], real(shares[d] / largest)
            for n in range(count):
                blend[n] += share * offset[n] * offset[n]
        for d in range(dimension):
            offset, share, first_moment = scratch[d], real(4 * shares[d] / largest), real(0)
            for n in range(count):
                pull = weight[n] * offset[n]
                for_slopes[n], for_bends[n] = pull * offset[n], pull * (blend[n] - share)
                first_moment += pull
            project(scratch, count, pair, dimension, products)
            for k in range(dimension):
                slopes[p, d, k] = products[0, k]
                bends[p, d, k] += largest * products[1, k] / 2
                bends[p, k, d] += largest * products[1, k] / 2
            slopes[p, d, d] -= 2 * first_moment
            bends[p, d, d] += 2 * shares[d] * total_weight - total_blend
