"""Held-out scores in words. Every comparison uses the paired error of the difference."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from manifold_core.folds import Comparison, HeldOut, compare

from .fitting import signed

BASELINES = {
    "gaussian_mixture": "a Gaussian mixture (GMM) with the same K",
    "gaussian_mixture_bic": "a GMM with K chosen by BIC",
    "kernel_density": "a kernel density estimate",
}


def verdict(score: HeldOut, baselines: Mapping[str, HeldOut], subject: str = "The LAND") -> str:
    """Against as many Gaussians, and the best baseline that is not that very model."""
    others = ["kernel_density"]
    if not np.isclose(baselines["gaussian_mixture_bic"].mean, baselines["gaussian_mixture"].mean):
        others.append("gaussian_mixture_bic")
    name = max(others, key=lambda key: baselines[key].mean)
    same, other = (compare(score, baselines[key]) for key in ("gaussian_mixture", name))
    joint = "but" if {same.verdict, other.verdict} == {"better", "worse"} else "and"
    first, second = margin(same, BASELINES["gaussian_mixture"]), margin(other, BASELINES[name])
    return f"{subject} {first}, {joint} {second}."


def margin(lead: Comparison, other: str) -> str:
    """The rest of a sentence about a model that has this `lead` over the `other`."""
    if lead.verdict == "tie":
        return f"ties with {other} ({lead_text(lead)})"
    verb = "beats" if lead.verdict == "better" else "loses to"
    return f"{verb} {other} by {with_error(abs(lead.lead), lead.error)}"


def lead_text(lead: Comparison) -> str:
    return "+" * (lead.lead >= 0) + with_error(*lead)


def with_error(value: float, error: float) -> str:
    """A log-likelihood and its standard error, with digits enough to show that."""
    digits = 0 if error >= 10 else 2 if error >= 0.01 else 3
    return f"{signed(value, digits)}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{error:,.{digits}f}"


def sample_caveat(score: HeldOut, n_rows: int) -> str:
    """The sentence owed when held-out scores rest on a sample."""
    if len(score.rows) == n_rows:
        return ""
    return f"All models share folds of a random {len(score.rows):,} of the {n_rows:,} points."


def scores_frame(scores: Mapping[str, HeldOut], own: HeldOut) -> pd.DataFrame:
    """A row for each model: its score, both errors, and the `lead` that `own` has over it."""
    rows = [
        (name, each.mean, each.error, each.numerical_error, *compare(own, each))
        for name, each in scores.items()
    ]
    names = ["model", "held_out", "held_out_error", "numerical_error", "lead", "lead_error"]
    return pd.DataFrame(rows, columns=names)
