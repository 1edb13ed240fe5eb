"""How a fit is done for a given metric: which integrator, and how much work at each stage."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from manifold_core.folds import MAX_ROWS_ABOVE_2D
from manifold_core.geodesics import FAIR, FINE, ROUGH, Discretisation
from manifold_core.land.grid import GridIntegrator
from manifold_core.land.importance import ImportanceIntegrator
from manifold_core.land.integrator import Integrator
from manifold_core.land.training import MAX_SEARCH_ROWS
from manifold_core.metrics import Metric

Normaliser = Literal["auto", "grid", "importance"]
# A fit that is kept, one that scores a setting on a fold, one that only ranks settings, and one
# that follows a slider.
Quality = Literal["full", "fold", "screening", "preview"]

# Beyond this, a quick fit starts from the means of a Gaussian mixture alone.
_MAX_LONG_COMPONENTS = 4


@dataclass(frozen=True)
class Stage:
    """How finely one stage of a fit works."""

    discretisation: Discretisation
    max_rows: int | None  # distinct points
    n_draws: int = 0  # importance samples for each component
    is_local: bool = False  # whether a chart may be coarse far from its component's points


@dataclass(frozen=True)
class FitOptions:
    """The starts are ranked at the `initial` stage, the means move at `search`, and Σ and the
    weights get their last values at `final`."""

    integrator: type[Integrator]
    initial: Stage
    search: Stage
    final: Stage
    n_landmarks: int  # for starts that are clusters under geodesic distance; 0 for none
    n_candidates: int  # means tried for each cluster of a start
    n_finalists: int = 1  # starts whose means move a little before the best is chosen
    max_iter: int = 1000  # of the search
    max_final_iter: int = 30
    normaliser_draws: int = 0
    tolerance: float | None = None  # of the normaliser's relative standard error
    max_error: float = np.inf  # beyond which the user is told
    checks: tuple[Discretisation, ...] = ()  # that measure the solver's error, the cheapest first
    has_cheap_logs: bool = True  # whether a mean's Log map costs the same for any number of points


def choose_options(
    metric: Metric, n_components: int, quality: Quality, normaliser: Normaliser = "auto"
) -> FitOptions:
    """Where a fit depends on whether its metric is charted."""
    if not metric.is_charted:
        if normaliser == "grid":
            raise ValueError(
                'normaliser="grid" needs 2 features and a learned metric; got '
                f"{type(metric).__name__} with {metric.n_features}."
            )
        return _pointwise_options(metric.n_features, n_components, quality)
    options = _charted_options(n_components, quality)
    if normaliser != "importance":
        return options
    return replace(
        options,
        integrator=ImportanceIntegrator,
        initial=replace(options.initial, n_draws=4000),
        search=replace(options.search, n_draws=4000),
        final=replace(options.final, n_draws=20_000),
        normaliser_draws=40_000,
    )


def _charted_options(n_components: int, quality: Quality) -> FitOptions:
    """The more components there are, the shorter each is, and the less its mean needs a search."""
    rough, fair = (Stage(each, MAX_SEARCH_ROWS, is_local=True) for each in (ROUGH, FAIR))
    if quality == "full":
        return FitOptions(
            GridIntegrator, rough, fair, Stage(FINE, None), n_landmarks=6 * n_components + 10,
            n_candidates=int(np.clip(24 // n_components, 2, 16)),
            n_finalists=4 if n_components <= 2 else 2, tolerance=0.003, max_error=0.005,
        )  # fmt: skip
    is_long = n_components <= _MAX_LONG_COMPONENTS
    options = FitOptions(
        GridIntegrator, rough, rough, rough, n_landmarks=(8 * n_components - 4) * is_long,
        n_candidates=min(12 // n_components, 8) * is_long, max_iter=4 // n_components,
        max_final_iter=5,
    )  # fmt: skip
    # One or two components are thin enough to magnify any error in a chart's directions, which
    # only the finest chart corrects.
    is_thin = n_components <= 2
    if quality == "fold":
        checks, max_iter = (FINE,) if is_thin else (ROUGH, FINE), min(6 // n_components, 3)
        return replace(options, final=Stage(FAIR, None), max_iter=max_iter, checks=checks)
    if quality == "preview":
        final = Stage(FINE, MAX_SEARCH_ROWS) if is_thin else fair
        return replace(options, final=final if is_long else rough, max_iter=0)
    return options


def _pointwise_options(n_features: int, n_components: int, quality: Quality) -> FitOptions:
    """Every point and every draw costs a geodesic, so far fewer are afforded.

    Rough curves give u to 0.1%, which is well within the sampling error of the normaliser.
    """
    rows, draws = 100 + 100 * n_components, 150 + 30 * n_features
    search = Stage(ROUGH, rows, draws)
    options = FitOptions(
        ImportanceIntegrator, search, search, Stage(ROUGH, None, draws),
        n_landmarks=6 * n_components + 6, n_candidates=3 if n_components == 1 else 1,
        normaliser_draws=2 * draws, has_cheap_logs=False,
    )  # fmt: skip
    if quality == "full":
        search = Stage(ROUGH, rows + 50, 2 * draws)
        final = Stage(ROUGH, MAX_ROWS_ABOVE_2D, 4 * draws)
        options = replace(options, search=search, final=final, normaliser_draws=2000)
        return replace(options, tolerance=0.01, max_error=0.015)
    if quality == "fold":
        return replace(options, max_iter=2, checks=(ROUGH._replace(fineness=1.8),))
    landmarks = options.n_landmarks * (n_components <= _MAX_LONG_COMPONENTS)
    return replace(options, final=search, n_landmarks=landmarks, max_iter=0, normaliser_draws=draws)
