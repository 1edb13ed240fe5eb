"""A fitted mixture of LANDs, as an ordinary density on R^D."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from manifold_core.arrays import Booleans, Floats, Integers
from manifold_core.geodesics import Discretisation
from manifold_core.land.background import Background
from manifold_core.land.em import MixtureFit, marginalise
from manifold_core.land.exponent import exponents, straight_line_bound
from manifold_core.land.importance import weighted_draws
from manifold_core.land.integrator import Integral, Integrator
from manifold_core.land.moments import half_mahalanobis
from manifold_core.metrics import Logs, NormalCoordinates
from manifold_core.threads import map_on_cores

_CHECK_DRAWS = 100
_MAX_REFITS = 2


class Evaluation(NamedTuple):
    """All that a LAND says of some rows. Those outside the metric's domain have no density, and
    belong to the background."""

    log_density: Floats  # (n_samples,)
    responsibilities: Floats  # (n_samples, n_components), given that a row is not background
    background: Floats  # (n_samples,): the probability that it is
    bounded: Booleans  # (n_samples,): whether a Log failed, so that the straight line stood in
    coordinates: Floats  # (n_components, n_samples, n_features): normal coordinates
    mahalanobis: Floats  # (n_components, n_samples): √(uᵀΣ⁻¹u)


@dataclass(frozen=True)
class ComponentDensity:
    """p(x) = exp(−½ uᵀ Σ⁻¹ u) / C̃, with u the normal coordinates of x."""

    normal: NormalCoordinates
    precision: Floats
    normaliser: Integral  # C̃ (Eq. 12)
    integrator: Integrator

    def weighted_draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Importance samples, and each one's term of C̃."""
        proposal = self.integrator.proposal_for(self.normal, self.precision)
        return weighted_draws(proposal, self.normal, self.precision, count, rng)

    def lower_bound(self, points: Floats) -> Floats:
        """On the log density, from the straight line alone (Eq. 11)."""
        return -straight_line_bound(self.normal, self.precision, points) - np.log(
            self.normaliser.value
        )

    def rediscretised(self, discretisation: Discretisation, points: Floats) -> "ComponentDensity":
        """The same component under other settings of the solver.

        Σ would have absorbed any linear change in the normal coordinates, so the one that is
        seen at the training `points` is taken out.
        """
        normal = self.normal.metric.normal_coordinates(self.normal.origin, discretisation)
        old, new = self.normal.at(points).coordinates, normal.at(points).coordinates
        roots = np.exp(-half_mahalanobis(old, self.precision) / 4)[:, None]
        change = np.eye(old.shape[1]) + np.linalg.lstsq(roots * new, roots * (old - new), 1e-4)[0]
        precision = change @ self.precision @ change.T
        # Both sums are over the same draws, so a few give their ratio.
        before = self.integrator.integrate(self.normal, self.precision, _CHECK_DRAWS, None)[0]
        after = self.integrator.integrate(normal, precision, _CHECK_DRAWS, None)[0]
        normaliser = self.normaliser._replace(
            value=self.normaliser.value * after.value / before.value
        )
        return ComponentDensity(normal, precision, normaliser, self.integrator)


@dataclass(frozen=True)
class MixtureDensity:
    """(1 − background_weight) Σ weights · components + background_weight · background."""

    components: list[ComponentDensity]
    weights: Floats
    background: Background | None
    background_weight: float

    @property
    def integral_error(self) -> float:
        """The standard error of the density's integral, which should be 1."""
        errors = [part.normaliser.error / part.normaliser.value for part in self.components]
        return float(np.linalg.norm((1 - self.background_weight) * self.weights * errors))

    def rediscretised(self, discretisation: Discretisation, points: Floats) -> "MixtureDensity":
        """The same parameters under other settings of the solver."""
        parts = [part.rediscretised(discretisation, points) for part in self.components]
        return replace(self, components=parts)

    def evaluate(self, points: Floats, logs: Sequence[Logs] | None = None) -> Evaluation:
        """At `points`, whose `logs` from each mean may be known already."""
        inside = self.components[0].normal.metric.contains(points)
        if not inside.all():
            return self._padded(points, inside)
        if logs is None:
            logs = [part.normal.at(points) for part in self.components]
        pairs = zip(self.components, logs, strict=True)
        values = np.array([exponents(c.normal, c.precision, points, log) for c, log in pairs])
        normalisers = np.log([[part.normaliser.value] for part in self.components])
        log_density, responsibilities, background = self.mix(-values - normalisers, points)
        bounded = ~np.all([log.converged for log in logs], axis=0)
        coordinates = np.array([log.coordinates for log in logs])
        distances = np.sqrt(2 * np.maximum(values, 0))
        return Evaluation(
            log_density, responsibilities.T, background, bounded, coordinates, distances
        )

    def mix(self, log_densities: Floats, points: Floats) -> tuple[Floats, Floats, Floats]:
        """From the components' `log_densities` at `points`: the mixture's, the components'
        responsibilities among themselves, and the background's."""
        log_density, responsibilities = marginalise(log_densities, self.weights)
        if self.background is None:
            return log_density, responsibilities, np.zeros(len(points))
        parts = np.array([log_density, self.background.log_density(points)])
        weights = np.array([1 - self.background_weight, self.background_weight])
        log_density, (_, background) = marginalise(parts, weights)
        return log_density, responsibilities, background

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Floats, Integers]:
        """Random points and their components; for the background's, the most responsible one."""
        labels = rng.choice(len(self.weights), count, p=self.weights)
        is_background = rng.random(count) < self.background_weight
        points = np.empty((count, len(self.components[0].precision)))
        for k in np.unique(labels[~is_background]):
            part, chosen = self.components[k], (labels == k) & ~is_background
            points[chosen] = part.integrator.sample(part.normal, part.precision, chosen.sum(), rng)
        if self.background is not None and is_background.any():
            points[is_background] = self.background.sample(is_background.sum(), rng)
            labels[is_background] = self.evaluate(points[is_background]).responsibilities.argmax(1)
        return points, labels

    def weighted_sample(
        self, count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Integers]:
        """`count` points for each part, weights that sum to 1, and each point's part."""
        parts = []
        for k, (weight, part) in enumerate(zip(self.weights, self.components, strict=True)):
            points, mass = part.weighted_draws(count, rng)
            mass *= (1 - self.background_weight) * weight / mass.sum()
            parts.append((points, mass, np.full(count, k)))
        if self.background is not None:
            mass = np.full(count, self.background_weight / count)
            parts.append((self.background.sample(count, rng), mass, np.full(count, -1)))
        points, mass, labels = map(np.concatenate, zip(*parts, strict=True))
        return points, mass, labels

    def _padded(self, points: Floats, inside: Booleans) -> Evaluation:
        """Rows outside the domain are evaluated at a mean instead, and then overwritten."""
        found = self.evaluate(np.where(inside[:, None], points, self.components[0].normal.origin))
        found.log_density[~inside], found.background[~inside] = -np.inf, 1.0
        found.responsibilities[~inside], found.bounded[~inside] = self.weights, False
        found.coordinates[:, ~inside], found.mahalanobis[:, ~inside] = np.nan, np.inf
        return found


def normalise(mixture: MixtureFit) -> MixtureDensity:
    """Normalise each component over R^D, whichever measure it was fitted under."""
    data, options = mixture.problem.data, mixture.problem.options
    weights, point_weights = (
        mixture.weights[:-1] / mixture.weights[:-1].sum(),
        mixture.point_weights,
    )

    def density(k: int) -> ComponentDensity:
        # Errors add in squares, so these shares of the tolerance make up the whole.
        tolerance = options.tolerance and options.tolerance / np.sqrt(weights[k])
        component = mixture.components[k]
        for refits in range(_MAX_REFITS + 1):
            normal, precision = component.normal, component.precision
            seed = data.seed + k + refits * len(weights)
            integrator = component.adapted_integrator(point_weights[k], seed)
            found, nodes = integrator.integrate(
                normal, precision, options.normaliser_draws, tolerance, refits == _MAX_REFITS
            )
            if nodes is None:
                break
            # Σ has spread into gaps among its draws, which the normaliser's fresh ones found.
            component = component.with_nodes(nodes, point_weights[k])
        return ComponentDensity(normal, precision, found, integrator)

    background = data.far_share + (1 - data.far_share) * mixture.weights[-1]
    components = map_on_cores(density, range(len(weights)))
    return MixtureDensity(components, weights, data.background, float(background))
