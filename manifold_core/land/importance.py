"""Integration by importance sampling (Eq. 13), for any metric in any dimension."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats
from manifold_core.land.exponent import exponents
from manifold_core.land.integrator import Integral, Quadrature
from manifold_core.land.proposal import Proposal
from manifold_core.metrics import NormalCoordinates

_DRAWS_PER_SAMPLE = 12
_MAX_BATCHES = 4


@dataclass(frozen=True)
class ImportanceIntegrator:
    """The `Integrator` that needs only the Log map of single points.

    A fit always sees the same draws, so that two candidate means are compared on equal terms.
    """

    proposal: Proposal
    seed: int
    name = "importance"

    @classmethod
    def around(cls, proposal: Callable[[], Proposal], seed: int) -> Self:
        return cls(proposal(), seed)

    def quadrature(
        self, normal: NormalCoordinates, whitener: Floats, n_draws: int, previous: Quadrature | None
    ) -> Quadrature:
        if previous is not None:
            return previous
        draws = self.proposal.draw_evenly(n_draws, np.random.default_rng(self.seed))
        inside = normal.metric.contains(draws.points)
        points, weights = draws.points[inside], draws.weights[inside]
        logs = normal.at(points)
        return Quadrature(logs.coordinates, weights, points, logs.jacobian, whitener)

    def effective_size(self, rule: Quadrature, precision: Floats) -> float:
        return effective_sample_size(rule.mass(precision))

    def integrate(
        self, normal: NormalCoordinates, precision: Floats, n_draws: int, tolerance: float | None
    ) -> Integral:
        """From fresh draws, since Σ was chosen to make the sum over the fit's own draws small."""
        rng, batches = np.random.default_rng([self.seed, 1]), []
        for _ in range(_MAX_BATCHES):
            batches.append(weighted_draws(self.proposal, normal, precision, n_draws, rng)[1])
            estimates = running_estimates(np.concatenate(batches) / len(batches))
            _, value, error, effective = estimates.iloc[-1]
            if tolerance is None or error <= tolerance * value:
                break
        return Integral(value + 1e-300, error, effective)

    def proposal_for(self, normal: NormalCoordinates, precision: Floats) -> Proposal:
        return self.proposal

    def sample(
        self, normal: NormalCoordinates, precision: Floats, count: int, rng: np.random.Generator
    ) -> Floats:
        """By systematic resampling, which repeats a draw only if it holds over 1 / count."""
        n_draws = _DRAWS_PER_SAMPLE * count + 200
        points, mass = weighted_draws(self.proposal, normal, precision, n_draws, rng)
        quantiles = (rng.permutation(count) + rng.random()) / count
        return points[np.searchsorted(np.cumsum(mass) / mass.sum(), quantiles)]


def weighted_draws(
    proposal: Proposal,
    normal: NormalCoordinates,
    precision: Floats,
    count: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Independent draws, and each one's term of the normaliser: zero outside the domain."""
    draws, mass = proposal.draw(count, rng), np.zeros(count)
    inside = normal.metric.contains(draws.points)
    points = draws.points[inside]
    heights = np.exp(-exponents(normal, precision, points, normal.at(points)))
    mass[inside] = draws.weights[inside] * heights
    return draws.points, mass


def effective_sample_size(mass: Floats) -> float:
    """How many equally weighted draws these are worth."""
    return float(_running_effective_sizes(mass)[-1])


def running_estimates(mass: Floats) -> pd.DataFrame:
    """The integral from the first 1, 2, … terms of `mass`, which sum to the estimate from all."""
    sizes, effective = np.arange(1, len(mass) + 1), _running_effective_sizes(mass)
    estimates = np.cumsum(mass) * len(mass) / sizes
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = estimates * np.sqrt(np.maximum(sizes / effective - 1, 0) / (sizes - 1))
    return pd.DataFrame(
        {
            "n_samples": sizes,
            "normaliser": estimates,
            "standard_error": errors,
            "effective_sample_size": effective,
        }
    )


def _running_effective_sizes(mass: Floats) -> Floats:
    relative = mass / (mass.max() + 1e-300) + 1e-150
    return np.cumsum(relative) ** 2 / np.cumsum(relative**2)
