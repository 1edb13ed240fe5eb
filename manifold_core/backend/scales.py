"""A data set's default σ and ρ, and the ranges of their sliders."""

from manifold_core.backend import memory
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.geometry.scales import Scales, default_scales


def scales_of(spec: DataSpec) -> Scales:
    """`default_scales` to three digits, so that the number on screen is the number in use."""

    def make() -> Scales:
        exact = default_scales(prepared(spec).points)
        sigmas, rhos = (
            (rounded(low), rounded(high)) for low, high in (exact.sigma_range, exact.rho_range)
        )
        return Scales(rounded(exact.sigma), rounded(exact.rho), sigmas, rhos)

    return memory.remember(spec.dataset_id, ("scales", spec), make, lambda _: 0)


def sigma_along(limits: tuple[float, float], position: float) -> float:
    """The σ at `position`, from 0 to 1, of a logarithmic sweep."""
    return rounded(limits[0] * (limits[1] / limits[0]) ** position)


def rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")
