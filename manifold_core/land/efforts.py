"""How much work goes into a fit that is kept, and into one that only scores a setting."""

from dataclasses import replace

from ..geometry.normal import FAIR, FINE, ROUGH
from .fitting import Effort

_ON_GRID = Effort(
    search_points=2500, final_points=None, landmarks=24, runners=4, iterations=40,
    search_draws=0, final_draws=0, final_detail=FINE,
)  # fmt: skip


def effort_for(n_features: int, n_components: int, sampled: bool, trial: bool) -> Effort:
    """Above 2-D every point and every draw costs a geodesic, so far fewer are afforded."""
    if n_features == 2:
        effort = _ON_GRID
        if trial:
            effort = replace(
                effort, final_points=5000, landmarks=12, runners=2, iterations=20, final_detail=FAIR
            )
        return replace(effort, search_draws=4000, final_draws=40_000) if sampled else effort
    if trial:
        draws = 150 + 30 * n_features
        return Effort(
            100 + 100 * n_components, 100 + 100 * n_components, 12, 1, 2, draws, draws, ROUGH
        )
    return Effort(300 + 100 * n_components, None, 12, 1, 8, 300 + 60 * n_features, 4000, FINE)
