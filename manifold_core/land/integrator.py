"""What a fit needs of numerical integration. `grid.py` and `importance.py` provide it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.land.moments import half_mahalanobis
from manifold_core.land.proposal import Proposal
from manifold_core.metrics import NormalCoordinates


class Quadrature(NamedTuple):
    """∫ f(u(x)) dx ≈ Σ weights · f(coordinates), where u are the normal coordinates of x."""

    coordinates: Floats  # (n_nodes, n_features)
    weights: Floats
    positions: Floats  # (n_nodes, n_features), in the data's units
    jacobian: Floats  # ∂u/∂μ, as in `Logs`
    whitener: Floats  # the rule resolves densities whose second moment is about (WᵀW)⁻¹

    def mass(self, precision: Floats) -> Floats:
        """exp(−½ uᵀΣ⁻¹u) dx at each node."""
        return self.weights * np.exp(-half_mahalanobis(self.coordinates, precision))

    def pooled(self, other: "Quadrature") -> "Quadrature":
        """The mean of two random rules about one mean, each counting by its number of nodes."""
        share = len(self.weights) / (len(self.weights) + len(other.weights))
        return Quadrature(
            np.r_[self.coordinates, other.coordinates],
            np.r_[share * self.weights, (1 - share) * other.weights],
            np.r_[self.positions, other.positions],
            np.r_[self.jacobian, other.jacobian],
            self.whitener,
        )


class Integral(NamedTuple):
    """∫ exp(−½ uᵀΣ⁻¹u) dx."""

    value: float
    error: float
    effective_sample_size: float  # NaN if the nodes are not random


class Integrator(Protocol):
    """Integrates one component's density over the data's space."""

    name: str

    @classmethod
    def around(cls, proposal: Callable[[], Proposal], seed: int) -> Self:
        """An integrator for a component whose mass lies roughly as `proposal()` says."""

    def quadrature(
        self, normal: NormalCoordinates, whitener: Floats, n_draws: int, previous: Quadrature | None
    ) -> Quadrature:
        """A rule to fit Σ on; the `previous` one at this mean, if that still serves."""

    def effective_size(self, rule: Quadrature, precision: Floats) -> float:
        """How many independent draws the rule is worth for a density with this Σ⁻¹."""

    def integrate(
        self,
        normal: NormalCoordinates,
        precision: Floats,
        n_draws: int,
        tolerance: float | None,
        persist: bool = True,
    ) -> tuple[Integral, Quadrature | None]:
        """The normaliser. With a `tolerance`, work on until the relative error is within it.

        Unless told to `persist`, stop once that is out of reach, and also return the new nodes.
        """

    def proposal_for(self, normal: NormalCoordinates, precision: Floats) -> Proposal:
        """A distribution to draw importance samples of the component from."""

    def sample(
        self, normal: NormalCoordinates, precision: Floats, count: int, rng: np.random.Generator
    ) -> Floats:
        """Random points from the component, (count, n_features)."""
