"""How much work goes into a fit that is kept, and into one that only scores a setting."""

from dataclasses import replace

from manifold_core.geometry.normal import FAIR, FINE, ROUGH
from manifold_core.land.fitting import Effort

_KEPT = Effort(
    search_points=2500,
    final_points=None,
    landmarks=16,
    spine_points=16,
    runners=4,
    iterations=25,
    search_draws=0,
    final_draws=0,
    search_detail=FAIR,
    final_detail=FINE,
)
_TRIAL = replace(
    _KEPT,
    final_points=5000,
    landmarks=8,
    spine_points=8,
    runners=2,
    iterations=8,
    search_detail=ROUGH,
    final_detail=FAIR,
)


def effort_for(n_features: int, n_components: int, sampled: bool, trial: bool) -> Effort:
    """The effort for a `trial` or a kept fit; `sampled` asks for importance sampling in 2-D."""
    effort = _TRIAL if trial else _KEPT
    if n_features == 2:
        return replace(effort, search_draws=4000, final_draws=40_000) if sampled else effort
    # Above 2-D every point and every draw costs a geodesic, so far fewer are afforded.
    # Rough curves give u to 0.1%, which is well within the sampling error of the normaliser.
    effort = replace(effort, landmarks=12, spine_points=3 if n_components == 1 else 1, runners=1)
    effort = replace(effort, search_detail=ROUGH, final_detail=ROUGH)
    if trial:
        points, draws = 100 + 100 * n_components, 150 + 30 * n_features
        effort = replace(effort, final_points=points, iterations=2)
        return replace(effort, search_points=points, search_draws=draws, final_draws=2 * draws)
    points, draws = 150 + 100 * n_components, 300 + 60 * n_features
    return replace(effort, search_points=points, iterations=8, search_draws=draws, final_draws=4000)
