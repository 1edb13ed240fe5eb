"""The words and numbers under the Geodesics plot."""

from typing import Any

import numpy as np
from dash import html

from manifold_core.backend.paths.geodesics import SolvedPaths
from manifold_core.backend.paths.trajectories import empty_shares
from manifold_core.backend.scales import rounded
from manifold_core.metrics import FAMILIES

from ..common.address import link
from ..common.layout import statistic
from ..shared.dimensions import more_dimensions
from ..shared.model import RHO, SIGMA
from .ends import describe
from .settings import END, START
from .work import Work

# Less may be a thin patch of the data, and no gap.
MIN_EMPTY_SHARE = 0.05
# In log₁₀ of the volume, over the whole picture.
MAX_FLAT_RANGE = 0.02


def caption(work: Work, hint: str, notes: list[str]) -> list[Any]:
    paths, spec = work.paths, work.metric
    title = FAMILIES[spec.family].title
    conditions = f"{title} metric, σ = {spec.sigma:.4g}, ρ = {spec.rho:.4g}."
    numbers = [html.Span("Not solved yet. ")] if paths is None else _lengths(work, paths)
    # A warning takes the hint's place, so that the caption keeps its height during a drag.
    warning = paths and _warning(work, paths)
    offer = more_dimensions(work.view, "Paths are solved")
    lines = [
        [*numbers, html.Span(conditions, className="conditions")],
        _sampling_error(work),
        [_ends(work), " ", warning or hint, " ", " ".join(notes), *offer],
    ]
    return [html.P(line) for line in lines if line]


def _lengths(work: Work, paths: SolvedPaths) -> list[Any]:
    if not work.is_pair:
        return [
            statistic("Curves", str(len(paths.length))),
            statistic("Median geodesic", f"{np.median(paths.length):.4g}"),
            statistic("Median straight line", f"{np.median(paths.straight_length):.4g}"),
        ]
    length = statistic("Geodesic length", f"{paths.length[0]:.4g}")
    length.children.append(f" ± {rounded(paths.length_error[0], 1):g} (numerical)")
    return [length, statistic("Straight line", f"{paths.straight_length[0]:.4g}")]


def _ends(work: Work) -> str:
    view = work.view
    if work.kind == "random":
        return ""
    start = f"From A, {describe(view, view[START])}"
    return f"{start}, to B, {describe(view, view[END])}." if work.is_pair else f"{start}."


def _sampling_error(work: Work) -> list[Any]:
    if not (bundle := work.bundle):
        return []
    low, high = bundle.interval()
    shares = ", ".join(f"{share:.0%}" for share in bundle.shares[:4])
    taken = "all take one route"
    if len(bundle.shares) > 1:
        taken = f"take {len(bundle.shares)} routes ({shares}{'…' * (len(bundle.shares) > 4)})"
    words = f"The paths of {len(bundle.lengths)} resamples {taken}."
    if work.resampled and work.resampled.intervals:
        words += " Export holds an interval for each row's distance."
    return [statistic("Population length, 90% interval", f"{low:.3g} to {high:.3g}"), words]


def _warning(work: Work, paths: SolvedPaths) -> html.Span | None:
    converged = np.concatenate([each.converged for each in (paths, *work.compared)])
    shares = empty_shares(work.metric.data, paths.points)
    crossing = shares >= MIN_EMPTY_SHARE
    words: list[Any] = []
    if not converged.all():
        which = f"{(~converged).sum()} of {len(converged)}" if len(converged) > 1 else "The curve"
        words.append(f"{which} did not converge (dotted): a shorter path may exist. ")
    if crossing.any() and work.is_pair:
        words.append(f"{shares[0]:.0%} of this path crosses empty space. ")
    elif crossing.any():
        words.append(f"{crossing.sum()} of {len(crossing)} cross empty space. ")
    field = work.backdrop.field if work.backdrop and work.layers.quantity == "volume" else None
    if field and np.ptp(field.values) < MAX_FLAT_RANGE:
        reset = link("Use the default σ and ρ", changes={SIGMA: None, RHO: None})
        words += ["The metric is flat, so geodesics are straight. ", reset, "."]
    return html.Span(words, className="warning-text") if words else None
