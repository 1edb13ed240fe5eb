"""Held-out scores and sweeps with known values, for the words and figures made from them."""

import numpy as np
import pandas as pd

from manifold_core.backend.datasets import DataSpec
from manifold_core.backend.densities.likelihood import FamilyCurve, SweepSpec
from manifold_core.folds import HeldOut
from manifold_core.land import SigmaSweep

N_ROWS = 300
# What all models share: it makes each one's error 0.29, and no difference's.
SHARED = 5 * np.resize([1, -1], N_ROWS)
OWN = np.sqrt(N_ROWS - 1) * np.resize([1, 1, -1, -1], N_ROWS)


def scores(mean, paired_error=0.0):
    """Scores whose difference from `scores(any)` has this standard error."""
    return HeldOut(np.arange(N_ROWS), mean + SHARED + paired_error * OWN)


def rivals(same_k, by_bic, kernel, paired_error=0.01):
    means = {"gaussian_mixture": same_k, "gaussian_mixture_bic": by_bic, "kernel_density": kernel}
    return {name: scores(mean, paired_error) for name, mean in means.items()}


def family_curve(held_out, train=None, region="supported", family="local", paired_error=0.0):
    """At σ = 0.1, 0.2 and 0.4, on the arc."""
    columns = {"sigma": [0.1, 0.2, 0.4], "held_out": held_out, "train": train or held_out}
    curve = pd.DataFrame(columns).assign(
        held_out_error=0.29, numerical_error=0.004, wins=[0.1, 0.7, 0.2], region=region
    )
    best = curve["sigma"][np.argmax(held_out)]
    curve.attrs = {"means": [[[0, 1]]] * 3, "metric": family, "best_sigma": best}
    sweep = SigmaSweep(curve, [scores(mean, paired_error) for mean in held_out])
    return FamilyCurve(SweepSpec(DataSpec(), family, 0.001), sweep, True)
