"""One LAND: the best Σ at a given mean, under each of the three estimators."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.geometry.metric import LocalMetric
from manifold_core.geometry.normal import Detail, Logs, NormalCoordinates
from manifold_core.land.importance import Draws, Proposal, effective_size
from manifold_core.land.moments import half_mahalanobis, whiten
from manifold_core.land.precision import fit_precision
from manifold_core.land.quadrature import Quadrature, grid_quadrature, sampled_quadrature
from manifold_core.threads import lazy

Estimator = Literal["maximum_likelihood", "riemannian", "least_squares"]

_CAUTION = 0.01


@dataclass(frozen=True)
class Problem:
    """What is being fitted: distinct points with their counts, on one metric."""

    metric: LocalMetric
    points: Floats
    counts: Floats
    estimator: Estimator
    detail: Detail
    n_draws: int  # for importance sampling; 0 to integrate on the grid

    def shares(self, responsibilities: Floats) -> Floats:
        """Weights of the points that sum to 1 along the last axis."""
        masses = (responsibilities + 1e-200) * self.counts
        return masses / masses.sum(axis=-1, keepdims=True)


class Site:
    """A candidate mean, with all that does not depend on Σ or on the responsibilities."""

    def __init__(self, problem: Problem, mean: Floats, draws: Draws | None = None) -> None:
        self.problem, self.mean, self.draws = problem, np.array(mean), draws
        self.normal = NormalCoordinates(problem.metric, mean, problem.detail)
        self.logs = self.normal.at(problem.points)
        self._grid: tuple[Floats, Quadrature] | None = None

    @lazy
    def squared_distances(self) -> Floats:
        """Along geodesics, to the problem's points."""
        return np.einsum("nd,nd->n", self.logs.coordinates, self.logs.coordinates)

    @lazy
    def draw_logs(self) -> Logs:
        """Normal coordinates of the importance samples."""
        assert self.draws is not None
        return self.normal.at(self.draws.points)

    def quadrature(self, whitener: Floats) -> Quadrature:
        """A rule that resolves densities whose second moment is about (WᵀW)⁻¹."""
        if self.draws is not None:
            return self._sampled
        if self._grid is None or (
            whitener is not self._grid[0]
            and np.abs(np.linalg.solve(self._grid[0], whitener) - np.eye(2)).max() > 0.3
        ):
            self._grid = whitener, grid_quadrature(self.normal, whitener)
        return self._grid[1]

    def whitener(self, shares: Floats) -> Floats:
        """The W for which W u has the identity as its second moment under `shares`."""
        return whiten(self.logs.coordinates, shares, self.problem.points, self.mean)

    @lazy
    def _sampled(self) -> Quadrature:
        assert self.draws is not None
        return sampled_quadrature(self.problem.metric, self.draws, self.draw_logs)


@dataclass(frozen=True)
class Component:
    """A LAND during the fit, normalised under its estimator's own measure."""

    site: Site
    whitener: Floats
    white_precision: Floats
    log_normaliser: float

    @lazy
    def precision(self) -> Floats:
        """Σ⁻¹."""
        return self.whitener.T @ self.white_precision @ self.whitener

    @lazy
    def log_density(self) -> Floats:
        """At the problem's points."""
        return -half_mahalanobis(self.site.logs.coordinates, self.precision) - self.log_normaliser

    def merit(self, shares: Floats) -> float:
        """What the estimator maximises in the M step."""
        if self.site.problem.estimator == "least_squares":
            return -float(np.log(shares @ self.site.squared_distances + 1e-300))
        return float(shares @ self.log_density)

    def improves_on(self, other: "Component", shares: Floats) -> bool:
        """Whether this is better, and not just by having slipped between the importance samples."""
        if self.merit(shares) <= other.merit(shares):
            return False
        enough = 2 * self.whitener.size
        return self.site.draws is None or self._coverage >= min(enough, other._coverage)

    @lazy
    def _coverage(self) -> float:
        return effective_size(self.mass()[1])

    def mass(self) -> tuple[Quadrature, Floats]:
        """The quadrature rule, and exp(−½ uᵀΣ⁻¹u) dx at each of its nodes."""
        rule = self.site.quadrature(self.whitener)
        return rule, rule.weights * np.exp(-half_mahalanobis(rule.coordinates, self.precision))

    def proposal(self, shares: Floats, rng: np.random.Generator) -> Proposal:
        """Where to draw importance samples: mostly where this component has its mass, and partly
        at its points, in case its own samples missed some."""
        rule, mass = self.mass()
        mass = np.minimum(mass, mass.sum() / np.sqrt(len(mass))) + 1e-300
        data = self.site.problem.points
        return Proposal(
            np.r_[rule.positions, data], np.r_[4 * mass / mass.sum(), shares], data, rng
        )


def fit_component(site: Site, shares: Floats, previous: Component | None = None) -> Component:
    """The best Σ at `site` for points weighted by `shares`, which sum to 1."""
    whitener = site.whitener(shares)
    rule, identity = site.quadrature(whitener), np.eye(len(whitener))
    if site.problem.estimator == "least_squares":
        exponents = half_mahalanobis(rule.coordinates, whitener @ whitener)
        return Component(
            site, whitener, identity, float(np.log(rule.weights @ np.exp(-exponents) + 1e-300))
        )
    weights = (
        rule.weights * rule.volumes if site.problem.estimator == "riemannian" else rule.weights
    )
    guess = identity if previous is None else previous.white_precision
    caution = _CAUTION
    if site.draws is not None:
        # The fewer draws count for each entry of Σ, the more it would follow their noise.
        heights = np.exp(-half_mahalanobis(rule.coordinates, whitener @ guess @ whitener))
        caution += 1.5 * whitener.size / effective_size(weights * heights)
    fit = fit_precision(rule.coordinates, weights, whitener, guess, caution)
    return Component(site, whitener, *fit)
