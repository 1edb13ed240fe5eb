"""Mixture densities on a plane of the data: whole in 2-D, otherwise a slice or a marginal."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from manifold_core.arrays import Floats
from manifold_core.land import LAND, effective_sample_size

_MARGIN = 0.06
# Scott's rule is for Gaussians, and would blur what is curved about these densities.
_SHARPENING = 0.7


@dataclass(frozen=True)
class Grid:
    """Nodes in the plane of two `axes` of the data."""

    xs: Floats
    ys: Floats
    axes: tuple[int, int] = (0, 1)

    @classmethod
    def over(cls, window: Floats, axes: tuple[int, int], count: int) -> "Grid":
        """Square cells, `count` along the longer side, a little beyond the window's corners."""
        margin = _MARGIN * np.ptp(window, axis=0).max()
        low, high = window[0] - margin, window[1] + margin
        counts = np.ceil(count * (high - low) / (high - low).max() - 1e-6).astype(int)
        xs, ys = map(np.linspace, low, high, counts)
        return cls(xs, ys, axes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys), len(self.xs)

    @property
    def places(self) -> Floats:
        """The nodes in the plane, (n_nodes, 2), row by row."""
        return np.stack(np.meshgrid(self.xs, self.ys), axis=-1).reshape(-1, 2)

    def nodes(self, through: Floats) -> Floats:
        """The nodes in the whole space, their other coordinates being those of `through`."""
        nodes = np.tile(through, (len(self.xs) * len(self.ys), 1))
        nodes[:, self.axes] = self.places
        return nodes


@dataclass(frozen=True)
class DensityPicture:
    """A mixture on a grid. Arrays are indexed [y, x], and `means` has every coordinate."""

    grid: Grid
    log_density: Floats
    means: Floats
    # For each component, the geodesic distance in standard deviations. A marginal has none.
    deviations: list[Floats] = field(default_factory=list)
    effective_draws: float | None = None  # behind a marginal that was estimated


@dataclass(frozen=True)
class Cloud:
    """Importance samples of each component, with `masses` that sum to 1 over all of them."""

    points: list[Floats]
    masses: list[Floats]
    means: Floats


def section(land: LAND, grid: Grid, component: int = 0) -> DensityPicture:
    """The density at each node; above 2-D, in the slice through one component's mean."""
    found = land.density_.evaluate(grid.nodes(land.means_[component]))
    deviations = list(found.mahalanobis.reshape(-1, *grid.shape))
    return DensityPicture(grid, found.log_density.reshape(grid.shape), land.means_, deviations)


def draw_cloud(land: LAND, count: int) -> Cloud:
    """`count` seeded draws for each component, from which any marginal can be estimated."""
    points, masses, _ = land.weighted_sample(count, random_state=0)
    parts = len(points) // count
    return Cloud(np.split(points, parts), np.split(masses, parts), land.means_)


def marginal(cloud: Cloud, grid: Grid) -> DensityPicture:
    """The density of the grid's two coordinates: a smoothed histogram of each component's draws."""
    steps = np.array([grid.ys[1] - grid.ys[0], grid.xs[1] - grid.xs[0]])
    edges = [
        np.r_[side, side[-1] + step] - step / 2
        for side, step in zip((grid.ys, grid.xs), steps, strict=True)
    ]
    total = np.zeros(grid.shape)
    for points, mass in zip(cloud.points, cloud.masses, strict=True):
        places = points[:, grid.axes[::-1]]
        spread = np.sqrt(np.cov(places.T, aweights=mass, ddof=0).diagonal())
        widths = _SHARPENING * spread * effective_sample_size(mass) ** (-1 / 6) / steps
        cells = np.histogramdd(places, edges, weights=mass)[0]
        total += gaussian_filter(cells, np.clip(widths, 0.7, max(grid.shape)), mode="constant")
    with np.errstate(divide="ignore"):
        log_density = np.log(total / steps.prod())
    effective = effective_sample_size(np.concatenate(cloud.masses))
    return DensityPicture(grid, log_density, cloud.means, effective_draws=effective)


def gaussian_picture(
    mixture: GaussianMixture, grid: Grid, through: Floats | None
) -> DensityPicture:
    """A Gaussian mixture in the slice `through` a point or, given none, its exact marginal."""
    kept = list(grid.axes) if through is None else list(range(len(through)))
    nodes = grid.places if through is None else grid.nodes(through)
    joints, deviations = [], []
    for weight, mean, covariance in zip(
        mixture.weights_, mixture.means_, mixture.covariances_, strict=True
    ):
        part = multivariate_normal(mean[kept], covariance[np.ix_(kept, kept)])
        values = part.logpdf(nodes).reshape(grid.shape)
        joints.append(np.log(weight) + values)
        if through is not None:
            deviations.append(np.sqrt(2 * np.maximum(part.logpdf(mean) - values, 0)))
    return DensityPicture(grid, logsumexp(joints, axis=0), mixture.means_, deviations)
