"""Which density predicts held-out rows best: a Gaussian mixture, a KDE or a LAND."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from manifold_core.analysis.compression import compress
from manifold_core.analysis.density import Components, PointDensity
from manifold_core.analysis.neighbors import MAX_REFERENCE_ROWS
from manifold_core.analysis.record import Candidate, DensityName, DensitySelection
from manifold_core.arrays import Floats, Integers
from manifold_core.baselines.density import (
    fit_gaussian_mixture_by_bic,
    fit_kernel_density,
    reference_held_out,
)
from manifold_core.data.survey import sample_rows
from manifold_core.folds import Comparison, HeldOut, compare, split, thin
from manifold_core.land import LAND, MAX_FEATURES, held_out_scores, suggest_n_components
from manifold_core.metrics import LearnedMetric, learn_metric
from manifold_core.threads import map_on_cores

Progress: TypeAlias = Callable[[float, str], None]

_N_FOLDS = 5
_MAX_COMPARED_ROWS, _MAX_COMPARED_ROWS_ABOVE_2D = 1500, 750
# Above 2-D each row costs a geodesic for each component, so a trial is one fit of limited size.
_MAX_TRIAL_GEODESICS = 2000
# Of the metric's own σ. Likelihood favours a smoother metric than distances do.
_WIDENINGS = (2.0, 1.0, 4.0)


def select_density(
    points: Floats, usual: Floats, progress: Progress
) -> tuple[DensitySelection, PointDensity]:
    """Learn the metric from `points`, and the density from those that are `usual`.

    The baselines are cheap, and are cross-validated at once. A LAND gets a trial on one fold first,
    against the better baseline. In 2-D it goes on if it is within a standard error. Above that,
    where it costs far more and loses more in storage, it must be a standard error ahead.
    """
    progress(0.0, "Choosing the metric")
    metric, count = learn_metric(points), suggest_n_components(usual)
    X = usual[sample_rows(len(usual), MAX_REFERENCE_ROWS)]
    limit = _MAX_COMPARED_ROWS if X.shape[1] == 2 else _MAX_COMPARED_ROWS_ABOVE_2D
    compared = X[sample_rows(len(X), limit)]

    progress(0.05, "Cross-validating a Gaussian mixture and a KDE")
    baselines = reference_held_out(compared, 1, _N_FOLDS)
    scores: dict[DensityName, HeldOut] = {
        "gaussian_mixture": baselines["gaussian_mixture_bic"],
        "kernel_density": baselines["kernel_density"],
    }
    densities = {name: _fit_baseline(name, X) for name in scores}
    sizes = {name: len(density.gaussians.weights) for name, density in densities.items()}
    best = max(scores, key=lambda name: scores[name].mean)
    scales = _rounded(metric.sigma), _rounded(metric.rho)
    found = DensitySelection(metric.name, *scales, count, _ranked(scores, sizes), None, "")
    if X.shape[1] > MAX_FEATURES:
        remark = f"A LAND was not tried, as it takes at most {MAX_FEATURES} dimensions."
        return replace(found, remark=remark), densities[best]

    widening, n_rows, lead = _trial(metric, count, compared, best, progress)
    is_2d = X.shape[1] == 2
    if lead.lead > (lead.error if is_2d else -lead.error):
        trial = Candidate("land", count, n_rows, None, *lead)
        remark = "The LAND had a quick trial, on one fold."
        return replace(found, candidates=(*found.candidates, trial), remark=remark), densities[best]

    progress(0.65, "Cross-validating a LAND")
    sizes["land"] = count
    land = _land(metric, count, compared, widening)
    scores["land"] = held_out_scores(land, compared) if is_2d else _previews(land, compared)
    if scores["land"].mean > scores[best].mean:
        progress(0.85, "Fitting the LAND")
        land = _land(metric, count, thin(X), widening)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            land = land.fit(X) if is_2d else land.preview(X)
        densities["land"], loss = compress(land, X)
        # What would be adopted is the stored copy, so that is what must win.
        scores["land"] = replace(scores["land"], scores=scores["land"].scores - loss)
        found = replace(found, storage_loss=loss)
        if scores["land"].mean > scores[best].mean:
            found = replace(found, sigma=_rounded(widening * metric.sigma))
    found = replace(found, candidates=_ranked(scores, sizes))
    return found, densities[found.candidates[0].name]


def _fit_baseline(name: DensityName, X: Floats) -> PointDensity:
    if name == "gaussian_mixture":
        mixture = fit_gaussian_mixture_by_bic(X)
        parts = mixture.weights_, mixture.means_, mixture.covariances_
    else:
        covariance = fit_kernel_density(X).bandwidth_ ** 2 * np.eye(X.shape[1])
        parts = np.full(len(X), 1 / len(X)), X, covariance[None]
    return PointDensity(Components.from_covariances(*parts))


def _land(metric: LearnedMetric, count: int, X: Floats, widening: float) -> LAND:
    """A LAND in the metric's family, with scales that suit as many rows as `X` has."""
    scales = metric.default_scales(X)
    return LAND(count, widening * scales.sigma, scales.rho, metric=metric.name, folds=_N_FOLDS)


def _trial(
    metric: LearnedMetric, count: int, X: Floats, rival: DensityName, progress: Progress
) -> tuple[float, int, Comparison]:
    """The best widening of σ on one fold, that fold's size, and the `rival`'s lead there."""
    train, test = split(X, _N_FOLDS)[0]
    widenings: tuple[float, ...] = _WIDENINGS
    if X.shape[1] > 2:
        train, widenings = train[: _MAX_TRIAL_GEODESICS // count], widenings[:1]
    tried = {}
    for done, widening in enumerate(widenings):
        progress(0.35 + 0.3 * done / len(widenings), "Trying a LAND")
        land = _land(metric, count, X[train], widening).preview(X[train])
        tried[widening] = _scored(land, X, test)
    best = max(tried, key=lambda widening: tried[widening].mean)
    other = HeldOut(test, _fit_baseline(rival, X[train]).log_density(X[test]))
    return best, len(test), compare(other, tried[best])


def _previews(land: LAND, X: Floats) -> HeldOut:
    """Cross-validation of quick fits, whose means stay where they started."""
    folds = map_on_cores(
        lambda fold: _scored(clone(land).preview(X[fold[0]]), X, fold[1]), split(X, _N_FOLDS)
    )
    return HeldOut(
        np.concatenate([fold.rows for fold in folds]),
        np.concatenate([fold.scores for fold in folds]),
        float(np.linalg.norm([fold.numerical_error for fold in folds]) / len(folds)),
    )


def _scored(land: LAND, X: Floats, rows: Integers) -> HeldOut:
    error = np.linalg.norm(land.weights_ * land.normaliser_errors_ / land.normalisers_)
    return HeldOut(rows, land.score_samples(X[rows]), float(error))


def _ranked(
    scores: dict[DensityName, HeldOut], sizes: dict[DensityName, int]
) -> tuple[Candidate, ...]:
    names = sorted(scores, key=lambda name: -scores[name].mean)
    return tuple(
        Candidate(name, sizes[name], len(each.rows), each.mean, *compare(scores[names[0]], each))
        for name, each in ((name, scores[name]) for name in names)
    )


def _rounded(value: float) -> float:
    """To the digits that are shown, so that a link gives the very same metric."""
    return float(f"{value:.3g}")
