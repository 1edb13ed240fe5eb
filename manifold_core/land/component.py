"""One LAND during a fit: the best Σ at a given mean, under each of the three estimators."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import softmax

from manifold_core.arrays import Floats
from manifold_core.land.integrator import Integrator, Quadrature
from manifold_core.land.moments import half_mahalanobis, whiten
from manifold_core.land.options import FitOptions, Stage
from manifold_core.land.precision import fit_precision
from manifold_core.land.proposal import Proposal
from manifold_core.land.training import TrainingSet
from manifold_core.metrics import Logs, Metric, NormalCoordinates
from manifold_core.threads import lazy

Estimator = Literal["maximum_likelihood", "riemannian", "least_squares"]

_REGULARISATION = 0.01
# In a component's root-mean-square radii: 3.5 standard deviations, if it is round.
_REACH = 2.5


@dataclass(frozen=True)
class FitProblem:
    """What is being fitted, and how finely."""

    data: TrainingSet
    metric: Metric
    estimator: Estimator
    options: FitOptions
    stage: Stage

    @property
    def points(self) -> Floats:
        """The distinct rows that this stage looks at."""
        return self.data.points[: self.stage.max_rows]

    @property
    def counts(self) -> Floats:
        """How often each of `points` occurs."""
        return self.data.counts[: self.stage.max_rows]

    @lazy
    def background_log_density(self) -> Floats:
        """At `points`; −∞ if there is no background."""
        if self.data.background is None:
            return np.full(len(self.points), -np.inf)
        return self.data.background.log_density(self.points)

    def point_weights(self, responsibilities: Floats) -> Floats:
        """Weights of the points that sum to 1 along the last axis."""
        masses = (responsibilities + 1e-200) * self.counts
        return masses / masses.sum(axis=-1, keepdims=True)

    def integrator_around(self, weights: Floats) -> Integrator:
        """For a component of which only its points' `weights` are known yet."""

        def proposal() -> Proposal:
            # A LAND's mass reaches about one length scale of the metric past its points.
            rng = np.random.default_rng(self.data.seed)
            return Proposal(self.points, weights, self.points, rng, blur=self.metric.scale)

        return self.options.integrator.around(proposal, self.data.seed)


@dataclass(frozen=True)
class Component:
    """A LAND that is normalised under its estimator's own measure."""

    problem: FitProblem
    normal: NormalCoordinates
    logs: Logs  # of the problem's points
    integrator: Integrator
    rule: Quadrature
    measure: Floats  # the rule's weights under the estimator's measure
    whitener: Floats  # W, for which W u has the identity as its second moment
    white_precision: Floats  # of W u
    log_normaliser: float

    @property
    def mean(self) -> Floats:
        """μ."""
        return self.normal.origin

    @lazy
    def precision(self) -> Floats:
        """Σ⁻¹."""
        return self.whitener.T @ self.white_precision @ self.whitener

    @lazy
    def log_density(self) -> Floats:
        """At the problem's points."""
        return -half_mahalanobis(self.logs.coordinates, self.precision) - self.log_normaliser

    def objective(self, weights: Floats) -> float:
        """What the estimator maximises in the M step."""
        if self.problem.estimator == "least_squares":
            return -float(np.log(weights @ (self.logs.coordinates**2).sum(axis=1) + 1e-300))
        return float(weights @ self.log_density)

    def improves_on(self, other: "Component", weights: Floats) -> bool:
        """Whether this is better, and not just by having slipped between importance samples."""
        if self.objective(weights) <= other.objective(weights):
            return False
        return self._effective_size >= min(2 * self.whitener.size, other._effective_size)

    def refitted(self, weights: Floats) -> "Component":
        """The best Σ for other `weights` at the same mean, which needs no new geodesics."""
        return _fit_covariance(self.problem, self.normal, self.logs, self.integrator, weights, self)

    def with_nodes(self, nodes: Quadrature, weights: Floats) -> "Component":
        """The best Σ once further random `nodes` have joined the rule."""
        rule = self.rule.pooled(nodes)
        return replace(self, rule=rule, measure=_measure(self.problem, rule)).refitted(weights)

    def moved(self, step: Floats, weights: Floats) -> "Component":
        """The best Σ at a nearby mean; this component, if that mean is outside the domain."""
        if not self.problem.metric.contains((self.mean + step)[None])[0]:
            return self
        return fit_component(self.problem, self.mean + step, weights, self.integrator, self)

    def riemannian_normaliser(self) -> float:
        """C of Eq. 6: the integral under the metric's own volume."""
        mass = self.rule.mass(self.precision)
        held = mass >= 1e-12 * mass.max()
        return float(mass[held] @ _volumes(self.problem.metric, self.rule.positions[held])) + 1e-300

    def adapted_integrator(self, weights: Floats, seed: int) -> Integrator:
        """An integrator for this component as it now is."""

        def proposal() -> Proposal:
            # Where it has its mass, and at its points, in case the draws missed some.
            mass, points = self.rule.mass(self.precision), self.problem.points
            mass = np.minimum(mass, mass.sum() / np.sqrt(len(mass))) + 1e-300
            masses = np.r_[1.5 * mass / mass.sum(), weights]
            rng, nearness = np.random.default_rng(seed), softmax(self.log_density / 4)
            return Proposal(np.r_[self.rule.positions, points], masses, points, rng, nearness)

        return self.integrator.around(proposal, seed)

    @lazy
    def _effective_size(self) -> float:
        return self.integrator.effective_size(self.rule, self.precision)


def fit_component(
    problem: FitProblem,
    mean: Floats,
    weights: Floats,
    integrator: Integrator,
    previous: Component | None = None,
) -> Component:
    """The best Σ at `mean` for points with `weights` that sum to 1, starting from `previous`."""
    discretisation = problem.stage.discretisation
    if problem.stage.is_local:
        radius = np.sqrt((weights @ (problem.points - mean) ** 2).sum())
        # Its mass reaches about one length scale of the metric further than its points.
        discretisation = discretisation.within(float(1 + _REACH * radius / problem.metric.scale))
    normal = problem.metric.normal_coordinates(mean, discretisation)
    logs = normal.at(problem.points)
    return _fit_covariance(problem, normal, logs, integrator, weights, previous)


def _fit_covariance(
    problem: FitProblem,
    normal: NormalCoordinates,
    logs: Logs,
    integrator: Integrator,
    weights: Floats,
    previous: Component | None,
) -> Component:
    whitener = whiten(logs.coordinates, weights, problem.points, normal.origin)
    known = previous.rule if previous is not None and previous.normal is normal else None
    rule = integrator.quadrature(normal, whitener, problem.stage.n_draws, known)
    measure = previous.measure if previous and rule is known else _measure(problem, rule)

    precision = np.eye(len(whitener)) if previous is None else previous.white_precision
    if problem.estimator == "least_squares":
        log_normaliser = float(np.log(rule.mass(whitener @ whitener).sum() + 1e-300))
    else:
        # The fewer draws there are for each entry of Σ, the more it would follow their noise.
        guess = whitener @ precision @ whitener
        effective = integrator.effective_size(rule._replace(weights=measure), guess)
        regularisation = _REGULARISATION + 1.5 * whitener.size / effective
        precision, log_normaliser = fit_precision(
            rule.coordinates, measure, whitener, precision, regularisation
        )
    return Component(
        problem, normal, logs, integrator, rule, measure, whitener, precision, log_normaliser
    )


def _measure(problem: FitProblem, rule: Quadrature) -> Floats:
    if problem.estimator == "riemannian":
        return rule.weights * _volumes(problem.metric, rule.positions)
    return rule.weights


def _volumes(metric: Metric, points: Floats) -> Floats:
    return np.exp(metric.log_volume(points, approximate=True))
