"""One LAND: the best Σ at a given mean, under each of the three estimators."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..geometry.field import variances
from ..geometry.metric import LocalMetric
from ..geometry.normal import Detail, Logs, NormalCoordinates
from .importance import Draws, Proposal
from .precision import fit_precision
from .quadrature import Quadrature, grid_quadrature

Estimator = Literal["maximum_likelihood", "riemannian", "least_squares"]

_THINNEST = 2e-4  # of the total variance, in any direction
_NEIGHBOURS = 10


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
        self.problem, self.mean, self.draws = problem, mean, draws
        self.normal = NormalCoordinates(problem.metric, mean, problem.detail)
        self.logs = self.normal.at(problem.points)
        self.squared_distances = np.einsum("nd,nd->n", self.logs.coordinates, self.logs.coordinates)
        self._grid: tuple[np.ndarray, Quadrature] | None = None

    @cached_property
    def draw_logs(self) -> Logs:
        """Normal coordinates of the importance samples."""
        assert self.draws is not None
        return self.normal.at(self.draws.points)

    def quadrature(self, whitener: Floats) -> Quadrature:
        """A rule that resolves densities whose second moment is about (WᵀW)⁻¹."""
        if self.draws is not None:
            return self._sampled
        if self._grid is None or np.abs(whitener @ self._grid[0] - np.eye(2)).max() > 0.3:
            self._grid = np.linalg.inv(whitener), grid_quadrature(self.normal, whitener)
        return self._grid[1]

    def second_moment(self, shares: Floats) -> Floats:
        """The mean of u uᵀ under `shares`, which sum to 1, widened so that it cannot collapse.

        A component that rests on a few distinct points, however often they repeat, is made to
        reach its ten nearest. The term vanishes with the square of their effective number.
        """
        coordinates = self.logs.coordinates
        moment = (shares * coordinates.T) @ coordinates
        reach, shape = self._surroundings
        fewness = min(3 * float(shares @ shares), 1.0) ** 2
        return moment + np.diag(shape * (_THINNEST * moment.trace() + fewness * reach))

    @cached_property
    def _surroundings(self) -> tuple[float, Floats]:
        """The squared distance to the tenth nearest point, and each axis's share of the spread."""
        rank = min(_NEIGHBOURS, len(self.squared_distances) - 1)
        reach = np.partition(self.squared_distances, rank)[rank]
        shape = np.square(np.abs(self.problem.points[:500] - self.mean).sum(axis=0))
        return reach, np.clip(len(shape) * shape / shape.sum(), 1e-6, 1.0) / len(shape)

    @cached_property
    def _sampled(self) -> Quadrature:
        assert self.draws is not None
        metric, points = self.problem.metric, self.draws.points
        variance = variances(metric.field, metric.scaled(points)) * metric.sigma**2
        volumes = np.exp(-0.5 * np.log(variance).sum(axis=1))
        return Quadrature(
            self.draw_logs.coordinates, self.draws.weights, volumes, points, 0 * points
        )


@dataclass(frozen=True)
class Component:
    """A LAND during the fit, normalised under its estimator's own measure."""

    site: Site
    whitener: Floats
    white_precision: Floats
    log_normaliser: float

    @cached_property
    def precision(self) -> Floats:
        """Σ⁻¹."""
        return self.whitener.T @ self.white_precision @ self.whitener

    @cached_property
    def log_density(self) -> Floats:
        """At the problem's points."""
        return -half_mahalanobis(self.site.logs.coordinates, self.precision) - self.log_normaliser

    def merit(self, shares: Floats) -> float:
        """What the estimator maximises in the M step."""
        if self.site.problem.estimator == "least_squares":
            return -float(np.log(shares @ self.site.squared_distances + 1e-300))
        return float(shares @ self.log_density)

    def mass(self) -> tuple[Quadrature, Floats]:
        """The quadrature rule, and exp(−½ uᵀΣ⁻¹u) dx at each of its nodes."""
        rule = self.site.quadrature(self.whitener)
        return rule, rule.weights * np.exp(-half_mahalanobis(rule.coordinates, self.precision))

    def proposal(self, shares: Floats, rng: np.random.Generator) -> Proposal:
        """Where to draw importance samples: mostly where this component has its mass, and partly
        at its points, in case its own samples missed some."""
        rule, mass = self.mass()
        mass = np.minimum(mass, mass.sum() / np.sqrt(len(mass))) + 1e-300
        points = np.r_[rule.positions, self.site.problem.points]
        return Proposal(points, np.r_[4 * mass / mass.sum(), shares], rng)


def half_mahalanobis(coordinates: Floats, precision: Floats) -> Floats:
    """½ uᵀ Σ⁻¹ u for each row."""
    return np.einsum("nd,nd->n", coordinates @ (precision / 2), coordinates)


def fit_component(site: Site, shares: Floats, previous: Component | None = None) -> Component:
    """The best Σ at `site` for points weighted by `shares`, which sum to 1."""
    eigenvalues, vectors = np.linalg.eigh(site.second_moment(shares))
    # The symmetric root changes little between neighbouring sites, so `previous` is a good guess.
    whitener = (vectors / np.sqrt(eigenvalues)) @ vectors.T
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
    return Component(site, whitener, *fit_precision(rule.coordinates, weights, whitener, guess))
