"""A fitted mixture of LANDs, as an ordinary density on R^D."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from manifold_core.arrays import Booleans, Floats
from manifold_core.geometry.normal import Logs, NormalCoordinates
from manifold_core.land.component import Component
from manifold_core.land.importance import Draws, Proposal, running_estimates
from manifold_core.land.moments import half_mahalanobis
from manifold_core.land.quadrature import Quadrature, grid_quadrature, sampled_quadrature

_DRAWS_FOR_A_SAMPLE = 12


@dataclass(frozen=True)
class Density:
    """One component: p(x) = exp(−½ uᵀ Σ⁻¹ u) / C̃, with u the normal coordinates of x."""

    normal: NormalCoordinates
    precision: Floats
    whitener: Floats
    normaliser: float  # C̃, over R^D (Eq. 12)
    normaliser_error: float  # its standard error; NaN on a grid
    effective_sample_size: float  # NaN on a grid
    riemannian_normaliser: float  # C (Eq. 6)
    proposal: Proposal

    @classmethod
    def from_component(
        cls, component: Component, proposal: Proposal, n_draws: int, rng: np.random.Generator
    ) -> "Density":
        """Normalise over R^D, whichever measure the component was fitted under.

        Any draws are fresh ones: Σ was chosen to make the sum over its own draws small.
        """
        normal, error, effective = component.site.normal, np.nan, np.nan
        if n_draws:
            rule, mass = _weighted_draws(normal, component.precision, proposal.draw(n_draws, rng))
            _, _, error, effective = running_estimates(mass).iloc[-1]
        else:
            rule, mass = component.mass()
        return cls(
            normal,
            component.precision,
            component.whitener,
            float(mass.sum()),
            error,
            effective,
            float(mass @ rule.volumes),
            proposal,
        )

    def log_density(self, points: Floats, logs: Logs | None = None) -> tuple[Floats, Booleans]:
        """The log density, and where the straight-line bound stood in for a Log that failed."""
        coordinates, converged, _ = logs or self.normal.at(points)
        values = -half_mahalanobis(coordinates, self.precision) - np.log(self.normaliser)
        if not converged.all():
            values[~converged] = self.lower_bound(points[~converged])
        return values, ~converged

    def lower_bound(self, points: Floats) -> Floats:
        """Eq. 11: uᵀΣ⁻¹u is at most the straight line's squared length over λ_min(Σ)."""
        lengths = self.normal.metric.straight_length(self.normal.origin, points)
        return -(lengths**2) * np.linalg.eigvalsh(self.precision)[-1] / 2 - np.log(self.normaliser)

    def importance_sampling(self, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Estimates of C̃ from 1 to `count` fresh draws."""
        return running_estimates(self._draw(count, rng)[1])

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws from the grid's cells in 2-D; otherwise by resampling importance samples."""
        if len(self.precision) == 2:
            rule = grid_quadrature(self.normal, self.whitener)
            mass = rule.weights * np.exp(-half_mahalanobis(rule.coordinates, self.precision))
            cells = rng.choice(len(mass), count, p=mass / mass.sum())
            return rule.positions[cells] + rule.sizes[cells] * rng.uniform(-0.5, 0.5, (count, 2))
        rule, mass = self._draw(_DRAWS_FOR_A_SAMPLE * count + 200, rng)
        # Evenly spaced quantiles repeat a draw only if it holds more than 1 / count of the mass.
        quantiles = (rng.permutation(count) + rng.random()) / max(count, 1)
        return rule.positions[np.searchsorted(np.cumsum(mass) / mass.sum(), quantiles)]

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[Quadrature, Floats]:
        return _weighted_draws(self.normal, self.precision, self.proposal.draw(count, rng))


def _weighted_draws(
    normal: NormalCoordinates, precision: Floats, draws: Draws
) -> tuple[Quadrature, Floats]:
    """The draws as a rule, and each one's term of the normaliser."""
    logs = normal.at(draws.points)
    rule = sampled_quadrature(normal.metric, draws, logs)
    return rule, rule.weights * _generous_height(logs, precision)


def _generous_height(logs: Logs, precision: Floats) -> Floats:
    """exp(−½ uᵀΣ⁻¹u). A failed draw counts as if it lay along Σ's widest axis: the bound of
    Eq. 11 would shrink the normaliser, and flatter the model."""
    widest = (logs.coordinates**2).sum(axis=1) * np.linalg.eigvalsh(precision)[0] / 2
    return np.exp(-np.where(logs.converged, half_mahalanobis(logs.coordinates, precision), widest))


def log_joints(
    weights: Floats, densities: list[Density], points: Floats
) -> tuple[Floats, Booleans]:
    """log π_k p_k(x) as (n_components, n_points), and which points needed the bound."""
    values, bounded = zip(*(density.log_density(points) for density in densities), strict=True)
    return np.array(values) + np.log(weights)[:, None], np.any(bounded, axis=0)
