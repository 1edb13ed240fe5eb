"""The likelihood as a function of σ (Fig. 4d to 4g)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from manifold_core.arrays import Floats
from manifold_core.checks import check_positive
from manifold_core.folds import Folds, HeldOut, compare
from manifold_core.land.checks import (
    RandomState,
    check_count,
    check_metric,
    check_option,
    check_rows,
    draw_seed,
)
from manifold_core.land.component import Estimator
from manifold_core.land.cross_validation import Checkpoint, CrossValidation
from manifold_core.land.setting import Method, ModelSetting
from manifold_core.metrics import LearnedMetric, Metric
from manifold_core.metrics.cloud import PointCloud
from manifold_core.threads import serial_libraries

Criterion = Literal["held_out", "train", "posterior"]

_WIDENINGS = 2
_STEPS_ADDED = 3
_NEAR = np.log(2)  # within this of a σ that was fitted afresh, its means are good starts
_PRIOR_WIDTH = 1.0  # the standard deviation of log σ
_RESAMPLES = 500


@dataclass(frozen=True)
class SigmaSweep:
    """A `sigma_curve`, and for each of its rows the scores of the single held-out points."""

    curve: pd.DataFrame
    held_out: list[HeldOut]

    def best_row(self, criterion: Criterion = "held_out") -> int:
        """The peak, or the largest σ over which its lead is within their numerical errors."""
        name = "train" if criterion == "posterior" else criterion
        peak, errors = int(self.curve[criterion].argmax()), self.curve["numerical_error"].to_numpy()
        leads = self.curve[name].iloc[peak] - self.curve[name].to_numpy()
        is_tied = np.abs(leads) <= np.hypot(errors, errors[peak])
        # Only the run beside the peak: a far σ with a large error is no candidate.
        return peak + int(np.argmin(np.r_[is_tied[peak + 1 :], False]))


def sigma_curve(
    X: ArrayLike,
    n_components: int = 1,
    sigmas: ArrayLike | None = None,
    rho: float | None = None,
    folds: Folds = 5,
    *,
    progress: Callable[[float, pd.DataFrame], None] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Cross-validate a LAND mixture at each σ: the table of `sweep_sigma`, with its arguments.

    Returns
    -------
    A row for each σ, in increasing order. Likelihoods are mean log-likelihoods, in nats.

    sigma, train, held_out
    held_out_error : the standard error that comes from the choice of rows
    numerical_error : that from the geodesic solver and the normaliser
    wins : the share of resamples of the held-out rows in which this σ scores highest
    bound, bounded_share : Eq. 11 for all training points, and how many of them needed it
    naive : Eq. 9, under the metric's own volume
    posterior : from `train` and a log-normal prior about the default σ; sums to 1
    region : "too small", "supported" or "too large"

    Its `attrs` hold `metric` (the family's name), `best_sigma`, `rho`, `at_edge` (whether the peak
    is at an end), `n_samples` (the rows used) and `means` (one fold's, for each row).
    """
    report = None if progress is None else lambda share, sweep: progress(share, sweep.curve)
    return sweep_sigma(X, n_components, sigmas, rho, folds, progress=report, **settings).curve


@serial_libraries()
def sweep_sigma(
    X: ArrayLike,
    n_components: int = 1,
    sigmas: ArrayLike | None = None,
    rho: float | None = None,
    folds: Folds = 5,
    *,
    metric: str | Metric = "local",
    background: bool = True,
    estimator: Estimator = "maximum_likelihood",
    criterion: Criterion = "held_out",
    random_state: RandomState = 0,
    progress: Callable[[float, SigmaSweep], None] | None = None,
    checkpoint: Checkpoint | None = None,
) -> SigmaSweep:
    """Cross-validate a LAND mixture at each σ, keeping each held-out point's score.

    Parameters
    ----------
    X : (n_samples, n_features)
    sigmas : by default 20 values (10 above 2-D) scaled to the data. If the best is then at an
        end, the range is widened there, at most twice. Above 2-D it stops two steps after the
        held-out likelihood has clearly begun to fall towards small σ.
    rho : by default the family's
    folds : a count, which always gives the same folds, or a scikit-learn splitter
    metric : a family's name, or an instance. A learned one gives the family and ρ. Any other has
        no σ, and gives one row, at its length scale.
    background, estimator : as for `LAND`
    criterion : the column that picks the best σ
    random_state : seeds the optimiser
    progress : called with the share done and the sweep so far, after each σ
    checkpoint : a mapping that keeps finished work; pass it again to resume the same call
    """
    source = check_metric(metric)
    data, count = check_rows(X, source), check_count(n_components, "n_components")
    check_option(criterion, Criterion, "criterion")
    method = Method(estimator, background, draw_seed(random_state))
    default, settings, is_charted = _settings(data, count, source, sigmas, rho)
    validation = CrossValidation(data, folds, method, True, checkpoint)

    def report(share: float) -> SigmaSweep:
        sweep = _tabulate(validation, default, criterion)
        if progress is not None:
            progress(share, sweep)
        return sweep

    def score(setting: ModelSetting, share: float, cold: bool = False) -> SigmaSweep:
        validation.score(setting, "fold", validation.nearest(setting), cold)
        return report(share)

    # From the most promising σ outwards, so that the first points on screen are the telling ones.
    outwards = sorted(settings, key=lambda each: abs(np.log(each.sigma / default.sigma) - 1e-6))
    sweep, searched = score(outwards[0], 0.9 / len(settings), is_charted), [outwards[0].sigma]
    may_stop = sigmas is None and not is_charted and criterion == "held_out"
    for done, setting in enumerate(outwards[1:], 2):
        if may_stop and _is_past_use(sweep, setting.sigma):
            continue
        cold = is_charted and all(abs(np.log(setting.sigma / each)) > _NEAR for each in searched)
        searched += [setting.sigma] * cold
        sweep = score(setting, 0.9 * done / len(settings), cold)
    for _ in range(_WIDENINGS if sigmas is None and len(settings) > 1 else 0):
        if sweep.curve.attrs["at_edge"]:
            values = sweep.curve["sigma"].to_numpy()
            edge, inner = values[:2] if sweep.curve[criterion].argmax() == 0 else values[:-3:-1]
            for sigma in edge * (edge / inner) ** np.arange(1, _STEPS_ADDED + 1):
                sweep = score(default._replace(sigma=float(sigma)), 0.9)
    # The objective in μ has many optima. About the peak each σ gets every start, and then each
    # solution is offered to both its neighbours.
    ordered = sorted(validation.scores, key=lambda each: each.sigma) if is_charted else []
    peak = int(sweep.curve[criterion].argmax())
    for setting in ordered[max(peak - 1, 0) : peak + 2]:
        if setting.sigma not in searched:
            validation.score(setting, "fold")
    for neighbour, setting in [*pairwise(ordered), *pairwise(ordered[::-1])]:
        validation.score(setting, "fold", [neighbour], cold=False)
    return report(1.0)


def _is_past_use(sweep: SigmaSweep, sigma: float) -> bool:
    """Whether the curve is already low and falling on the way down to `sigma`.

    Without a chart, the smallest σ take many times longer than all the others together.
    """
    scores, peak = sweep.held_out, int(sweep.curve["held_out"].argmax())
    if peak < 2 or sigma > sweep.curve["sigma"][0] or scores[0].mean > scores[1].mean:
        return False
    return compare(scores[1], scores[peak]).verdict == "worse"


def _settings(
    X: Floats,
    count: int,
    metric: type[LearnedMetric] | Metric,
    sigmas: ArrayLike | None,
    rho: float | None,
) -> tuple[ModelSetting, list[ModelSetting], bool]:
    """The setting at the default σ, those to score, and whether their metrics are charted."""
    if not isinstance(metric, type | LearnedMetric):
        if sigmas is not None or rho is not None:
            raise ValueError(f"sigmas and rho do not apply to a {type(metric).__name__}.")
        return ModelSetting.of(count, metric), [ModelSetting.of(count, metric)], metric.is_charted
    family = metric if isinstance(metric, type) else type(metric)
    cloud = PointCloud(X)
    scales = family.default_scales(cloud)
    if rho is None:
        rho = scales.rho if isinstance(metric, type) else metric.refit(cloud).rho
    default = ModelSetting(count, family, scales.sigma, check_positive(rho, "rho"))
    is_charted = default.learn(cloud, 1.0).is_charted
    if sigmas is None:
        sigmas = np.geomspace(*scales.sigma_range, 20 if is_charted else 10)
    values = sorted({check_positive(sigma, "sigmas") for sigma in np.ravel(sigmas)})
    if not values:
        raise ValueError("sigmas must hold at least one value.")
    return default, [default._replace(sigma=sigma) for sigma in values], is_charted


def _tabulate(
    validation: CrossValidation, default: ModelSetting, criterion: Criterion
) -> SigmaSweep:
    settings = sorted(validation.scores, key=lambda each: each.sigma)
    held_out, folds = [*map(validation.held_out, settings)], [*map(validation.scores.get, settings)]
    rows = []
    for setting, scores, fits in zip(settings, held_out, folds, strict=True):
        assert fits is not None
        means = {name: np.mean([f.diagnostics[name] for f in fits]) for name in fits[0].diagnostics}
        rows.append(
            {"sigma": setting.sigma, "train": means.pop("train"), "held_out": scores.mean}
            | {"held_out_error": scores.error, "numerical_error": scores.numerical_error, **means}
        )
    curve = pd.DataFrame(rows)
    curve.insert(5, "wins", _wins(held_out))
    prior = -0.5 * (np.log(curve["sigma"] / default.sigma) / _PRIOR_WIDTH) ** 2
    curve["posterior"] = softmax(validation.n_rows * curve["train"] + prior)
    curve["region"] = _regions(curve)
    sweep = SigmaSweep(curve, held_out)
    curve.attrs = {
        "metric": default.family_name,
        "best_sigma": float(curve["sigma"][sweep.best_row(criterion)]),
        "rho": default.rho,
        "at_edge": int(curve[criterion].argmax()) in (0, len(curve) - 1),
        "n_samples": validation.n_rows,
        "means": [validation.scores[setting][0].start.means.tolist() for setting in settings],
    }
    return sweep


def _wins(held_out: list[HeldOut]) -> Floats:
    """How often each σ has the highest mean in a bootstrap of the held-out rows."""
    scores = np.array([each.scores for each in held_out])
    means = _resampling_weights(scores.shape[1]) @ scores.T
    return np.bincount(means.argmax(axis=1), minlength=len(scores)) / _RESAMPLES


@lru_cache(maxsize=1)
def _resampling_weights(count: int) -> Floats:
    """How often each of `count` rows is in each resample, over `count`."""
    rng = np.random.default_rng(1)
    return rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES) / count


def _regions(curve: pd.DataFrame) -> np.ndarray:
    """Supported: the run about the peak that keeps half its lead over the largest σ tried."""
    held_out, rows = curve["held_out"].to_numpy(), np.arange(len(curve))
    peak = held_out.argmax()
    allowance = max(curve["held_out_error"][peak], (held_out[peak] - held_out[-1]) / 2)
    poor = held_out < held_out[peak] - allowance
    first = rows[poor & (rows < peak)].max(initial=-1)
    last = rows[poor & (rows > peak)].min(initial=len(rows))
    return np.select([rows <= first, rows >= last], ["too small", "too large"], "supported")
