"""Mixture densities on a plane of the data: whole in 2-D, otherwise a slice or a marginal."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from manifold_core.arrays import Floats
from manifold_core.backend.grid import Grid
from manifold_core.land import LAND, effective_sample_size

Kind = Literal["whole", "marginal", "slice"]

MARGINAL_DRAWS = 6000
# Along a grid's longer side. Each node of a slice costs a geodesic for every component.
NODES: dict[Kind, int] = {"whole": 260, "marginal": 130, "slice": 44}
_MARGIN = 0.06
# Scott's rule is for Gaussians, and would blur what is curved about these densities.
_SHARPENING = 0.7


class Budget(NamedTuple):
    """What can be afforded. In 2-D one solution gives a mean's Log map at all points; above, each
    point costs a geodesic."""

    is_2d: bool
    max_scored_rows: int | None
    batch_rows: int  # between reports of progress
    normaliser_draws: int


def budget_for(n_features: int) -> Budget:
    """The one place where the Likelihood and Density pages ask whether the data is 2-D."""
    if n_features == 2:
        return Budget(True, None, 200_000, 20_000)
    return Budget(False, 100_000, 1000, 4000)


@dataclass(frozen=True)
class Plane:
    """Above 2-D: the marginal on two axes or, given a component, the slice `through` its mean."""

    axes: tuple[int, int] = (0, 1)
    through: int | None = None

    def kind(self, n_features: int) -> Kind:
        if budget_for(n_features).is_2d:
            return "whole"
        return "marginal" if self.through is None else "slice"

    def grid(self, window: Floats, count: int) -> Grid:
        """Nodes to a little beyond the window, and at least as wide as high, as plots are."""
        width, height = np.ptp(window, axis=0)
        wide = window + np.array([[-1, 0], [1, 0]]) * max(height - width, 0) / 2
        return Grid.over(wide, count, self.axes, _MARGIN * max(width, height))


@dataclass(frozen=True)
class DensityPicture:
    """A mixture on a grid. Arrays are indexed [y, x], and `means` has every coordinate."""

    grid: Grid
    kind: Kind
    log_density: Floats
    means: Floats
    # For each component, the geodesic distance in standard deviations. A marginal has none.
    deviations: list[Floats] = field(default_factory=list)
    effective_draws: float | None = None  # behind a marginal that was estimated
    converged: bool = True
    is_normalised: bool = True

    @property
    def median_log_density(self) -> float:
        """Half of the picture's mass lies where the density is higher. 0 if it has none."""
        values = np.sort(self.log_density[np.isfinite(self.log_density)])
        if not values.size:
            return 0.0
        mass = np.exp(values - values[-1]).cumsum()
        return float(values[np.searchsorted(mass, mass[-1] / 2)])

    def in_units(self, scale: Floats) -> Self:
        """The values for coordinates that are `scale` (n_features,) times these. Nodes stay."""
        kept = scale[list(self.grid.axes)] if self.kind == "marginal" else scale
        return replace(self, log_density=self.log_density - np.log(kept).sum())


@dataclass(frozen=True)
class WeightedSample:
    """Importance samples of each part of a LAND, with `masses` that sum to 1 over all of them."""

    points: list[Floats]
    masses: list[Floats]
    means: Floats
    converged: bool
    is_normalised: bool


def land_picture(land: LAND, window: Floats, plane: Plane) -> DensityPicture:
    """A fitted LAND of any dimension, between the two corners of `window`."""
    kind = plane.kind(land.n_features_in_)
    grid = plane.grid(window, NODES[kind])
    if kind == "marginal":
        return marginal(weighted_sample(land), grid)
    return section(land, grid, plane.through or 0)


def section(land: LAND, grid: Grid, component: int = 0) -> DensityPicture:
    """The density at each node; above 2-D, in the slice through one component's mean."""
    found = land.evaluate(grid.nodes(land.means_[component]))
    return DensityPicture(
        grid,
        Plane(grid.axes, component).kind(land.n_features_in_),
        found.log_density.reshape(grid.shape),
        land.means_,
        list(found.mahalanobis.reshape(-1, *grid.shape)),
        converged=land.converged_,
        is_normalised=land.is_normalised_,
    )


def weighted_sample(land: LAND, count: int = MARGINAL_DRAWS) -> WeightedSample:
    """`count` seeded draws for each component, from which any marginal can be estimated."""
    points, masses, labels = land.weighted_sample(count, random_state=0)
    parts = [labels == label for label in np.unique(labels[masses > 0])]
    split = [points[part] for part in parts], [masses[part] for part in parts]
    return WeightedSample(*split, land.means_, land.converged_, land.is_normalised_)


def marginal(sample: WeightedSample, grid: Grid) -> DensityPicture:
    """The density of the grid's two coordinates: a smoothed histogram of each component's draws."""
    steps = grid.steps[::-1]
    edges = [
        np.r_[side, side[-1] + step] - step / 2
        for side, step in zip((grid.ys, grid.xs), steps, strict=True)
    ]
    total = np.zeros(grid.shape)
    for points, mass in zip(sample.points, sample.masses, strict=True):
        places, shares = points[:, grid.axes[::-1]], mass / mass.sum()
        spread = np.sqrt(np.cov(places.T, aweights=shares, ddof=0).diagonal())
        widths = _SHARPENING * spread * effective_sample_size(shares) ** (-1 / 6) / steps
        cells = np.histogramdd(places, edges, weights=mass)[0]
        total += gaussian_filter(cells, np.clip(widths, 0.7, max(grid.shape)), mode="constant")
    with np.errstate(divide="ignore"):
        log_density = np.log(total / steps.prod())
    return DensityPicture(
        grid,
        "marginal",
        log_density,
        sample.means,
        effective_draws=effective_sample_size(np.concatenate(sample.masses)),
        converged=sample.converged,
        is_normalised=sample.is_normalised,
    )


def gaussian_picture(
    mixture: GaussianMixture, like: DensityPicture, component: int = 0
) -> DensityPicture:
    """A Gaussian mixture on the nodes of `like`: its exact marginal, or the very same slice."""
    grid, is_marginal = like.grid, like.kind == "marginal"
    kept = list(grid.axes) if is_marginal else list(range(like.means.shape[1]))
    nodes = grid.nodes(like.means[component])[:, kept]
    joints, deviations = [], []
    for weight, mean, covariance in zip(
        mixture.weights_, mixture.means_, mixture.covariances_, strict=True
    ):
        part = multivariate_normal(mean[kept], covariance[np.ix_(kept, kept)])
        values = part.logpdf(nodes).reshape(grid.shape)
        joints.append(np.log(weight) + values)
        if not is_marginal:
            deviations.append(np.sqrt(2 * np.maximum(part.logpdf(mean) - values, 0)))
    return DensityPicture(grid, like.kind, logsumexp(joints, axis=0), mixture.means_, deviations)


def ellipses(covariance: Floats, radii: tuple[float, ...]) -> Floats:
    """Outlines (n_radii, n_nodes, 2) at so many standard deviations of a centred Gaussian."""
    angles = np.linspace(0, 2 * np.pi, 121)
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) @ np.linalg.cholesky(covariance).T
    return np.multiply.outer(radii, outline)
