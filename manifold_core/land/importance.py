"""Integration by importance sampling (Eq. 13), for any metric in any dimension."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from manifold_core.arrays import Booleans, Floats
from manifold_core.land.exponent import exponents
from manifold_core.land.integrator import Integral, Quadrature
from manifold_core.land.proposal import Draws, Proposal
from manifold_core.metrics import Logs, NormalCoordinates

_DRAWS_PER_SAMPLE = 12
_MAX_BATCHES = 4
_IN_REACH = 1.2  # tolerances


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
        return _rule(draws, normal, whitener)[0]

    def effective_size(self, rule: Quadrature, precision: Floats) -> float:
        return effective_sample_size(rule.mass(precision))

    def integrate(
        self,
        normal: NormalCoordinates,
        precision: Floats,
        n_draws: int,
        tolerance: float | None,
        persist: bool = True,
    ) -> tuple[Integral, Quadrature | None]:
        """From fresh draws, since Σ was chosen to make the sum over the fit's own draws small."""
        rng, batches, rules = np.random.default_rng([self.seed, 1]), [], []
        for done in range(1, _MAX_BATCHES + 1):
            mass, rule = _terms(self.proposal.draw(n_draws, rng), normal, precision)
            batches.append(mass)
            rules.append(rule)
            _, value, error, effective = running_estimates(np.concatenate(batches) / done).iloc[-1]
            found = Integral(value + 1e-300, error, effective)
            if tolerance is None or error <= tolerance * value:
                break
            if not persist and error * np.sqrt(done / _MAX_BATCHES) > _IN_REACH * tolerance * value:
                return found, reduce(Quadrature.pooled, rules)
        return found, None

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
    draws = proposal.draw(count, rng)
    return draws.points, _terms(draws, normal, precision)[0]


def _terms(draws: Draws, normal: NormalCoordinates, precision: Floats) -> tuple[Floats, Quadrature]:
    (rule, logs, inside), mass = (
        _rule(draws, normal, np.eye(len(precision))),
        np.zeros(len(draws.points)),
    )
    mass[inside] = rule.weights * np.exp(-exponents(normal, precision, rule.positions, logs))
    return mass, rule


def _rule(
    draws: Draws, normal: NormalCoordinates, whitener: Floats
) -> tuple[Quadrature, Logs, Booleans]:
    """The draws that lie in the domain, their normal coordinates, and which they are."""
    inside = normal.metric.contains(draws.points)
    points, logs = draws.points[inside], normal.at(draws.points[inside])
    return (
        Quadrature(logs.coordinates, draws.weights[inside], points, logs.jacobian, whitener),
        logs,
        inside,
    )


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
