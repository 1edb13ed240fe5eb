"""The likelihood as a function of σ (Fig. 4d to 4g)."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from manifold_core.folds import Folds, thin
from manifold_core.geometry.checks import check_data, check_positive
from manifold_core.geometry.scales import default_scales
from manifold_core.land.checks import check_count, check_estimator, check_option, draw_seed
from manifold_core.land.component import Estimator
from manifold_core.land.validation import Checkpoint, Setting, Validation
from manifold_core.threads import serial_libraries

Criterion = Literal["held_out", "train", "posterior"]

_WIDENINGS = 2
_STEPS_ADDED = 3
_PRIOR_WIDTH = 1.0  # the standard deviation of log σ


@serial_libraries()
def sigma_curve(
    X: ArrayLike,
    n_components: int = 1,
    sigmas: ArrayLike | None = None,
    rho: float | None = None,
    folds: Folds = 5,
    *,
    estimator: Estimator = "maximum_likelihood",
    criterion: Criterion = "held_out",
    random_state: int | np.random.RandomState | None = 0,
    progress: Callable[[float, pd.DataFrame], None] | None = None,
    checkpoint: Checkpoint | None = None,
) -> pd.DataFrame:
    """Cross-validate a LAND mixture at each σ.

    Parameters
    ----------
    X : (n_samples, n_features)
    sigmas : by default 20 values (10 above 2-D) scaled to the data. If the best is then at an
        end, the range is widened there, at most twice.
    rho : by default from `default_scales`
    folds : a count, which always gives the same folds, or a scikit-learn splitter
    criterion : the column that picks the best σ
    random_state : seeds the optimiser
    progress : called with the share done and the curve so far, after each σ
    checkpoint : a mapping that keeps finished work; pass it again to resume the same call

    Returns
    -------
    A row for each σ, in increasing order, with likelihoods in nats a point: `sigma`, `train`,
    `held_out`, `held_out_error` (its standard error), `bound` (Eq. 11 for all training points),
    `bounded_share` (how many of them needed it), `naive` (Eq. 9), `posterior` (from `train` and
    a log-normal prior about the default σ; sums to 1) and `region` ("too small", "supported" or
    "too large"). Its `attrs` hold `best_sigma`, `rho`, `at_edge` (whether the best σ is at an
    end), `n_samples` (the rows used) and `means` (one fold's, for each row).
    """
    everything = check_data(X)
    count = check_count(n_components, "n_components")
    check_option(criterion, Criterion, "criterion")
    scales = default_scales(everything)
    rho = scales.rho if rho is None else check_positive(rho, "rho")
    data = thin(everything)
    rho_scale = len(data) / len(everything)
    if sigmas is None:
        values = list(np.geomspace(*scales.sigma_range, 20 if data.shape[1] == 2 else 10))
    else:
        values = sorted({check_positive(sigma, "sigmas") for sigma in np.ravel(sigmas)})
        if not values:
            raise ValueError("sigmas must hold at least one value.")
    validation = Validation(
        data, folds, check_estimator(estimator), draw_seed(random_state), True, checkpoint
    )

    def setting(sigma: float) -> Setting:
        return Setting(count, float(sigma), rho * rho_scale)

    def report(share: float) -> pd.DataFrame:
        curve = _tabulate(validation, scales.sigma, criterion)
        curve.attrs["rho"] = rho
        if progress is not None:
            progress(share, curve)
        return curve

    # From the most promising σ outwards, so that the first points on screen are the telling ones.
    outwards = sorted(values, key=lambda sigma: abs(np.log(sigma / scales.sigma) - 1e-6))
    for done, sigma in enumerate(outwards, 1):
        validation.held_out(setting(sigma))
        curve = report(0.9 * done / len(values))
    for _ in range(_WIDENINGS if sigmas is None else 0):
        if curve.attrs["at_edge"]:
            upwards = curve.attrs["best_sigma"] == values[-1]
            edge, ratio = (
                (values[-1], values[1] / values[0])
                if upwards
                else (values[0], values[0] / values[1])
            )
            for sigma in edge * ratio ** np.arange(1, _STEPS_ADDED + 1):
                values = sorted([*values, sigma])
                validation.held_out(setting(sigma))
                curve = report(0.9)
    # The objective in μ has many optima: carry each solution back the other way too.
    if data.shape[1] == 2:
        for sweep in (values, values[::-1]):
            for neighbour, sigma in pairwise(sweep):
                validation.revisit(setting(sigma), setting(neighbour))
    return report(1.0)


def _tabulate(validation: Validation, default_sigma: float, criterion: Criterion) -> pd.DataFrame:
    settings, rows = sorted(validation.scores), []
    for setting in settings:
        held_out, scores = validation.held_out(setting), validation.scores[setting]
        averages = {
            name: np.mean([getattr(score, name) for score in scores])
            for name in ("train", "bound", "bounded_share", "naive")
        }
        error = held_out.std(ddof=1) / np.sqrt(len(held_out))
        rows.append(
            {"sigma": setting.sigma, "train": averages.pop("train"), "held_out": held_out.mean()}
            | {"held_out_error": error, **averages}
        )
    curve = pd.DataFrame(rows)
    prior = -0.5 * (np.log(curve["sigma"] / default_sigma) / _PRIOR_WIDTH) ** 2
    curve["posterior"] = softmax(len(validation.X) * curve["train"] + prior)
    curve["region"] = _regions(curve)
    best = int(curve[criterion].argmax())
    curve.attrs = {
        "best_sigma": float(curve["sigma"][best]),
        "at_edge": best in (0, len(curve) - 1),
        "n_samples": len(validation.X),
        "means": [validation.scores[setting][0].solution.means.tolist() for setting in settings],
    }
    return curve


def _regions(curve: pd.DataFrame) -> np.ndarray:
    """Supported: the run about the peak that keeps half its lead over the largest σ tried."""
    held_out, rows = curve["held_out"].to_numpy(), np.arange(len(curve))
    peak = held_out.argmax()
    allowance = max(curve["held_out_error"][peak], (held_out[peak] - held_out[-1]) / 2)
    poor = held_out < held_out[peak] - allowance
    first = rows[poor & (rows < peak)].max(initial=-1)
    last = rows[poor & (rows > peak)].min(initial=len(rows))
    return np.select([rows <= first, rows >= last], ["too small", "too large"], "supported")
