"""The sweep over σ as a job, and the quick densities beside it."""

import numpy as np
import pandas as pd
import pytest

from manifold_core.backend import likelihood
from manifold_core.backend.datasets import DataSpec
from manifold_core.backend.likelihood import normaliser_check, sketch_picture, sweep
from manifold_core.backend.models import Model, fitted, short_means
from manifold_core.backend.progress import reporting
from manifold_core.backend.stores import keys_containing
from manifold_core.land import sigma_curve
from manifold_core.land.cross_validation import CrossValidation

ARC = DataSpec("arc", size=60)


def test_a_cancelled_sweep_resumes_without_repeating_or_changing_anything(monkeypatch):
    scored, score = [], CrossValidation._score_fold
    monkeypatch.setattr(
        CrossValidation, "_score_fold", lambda *given: scored.append(1) or score(*given)
    )
    monkeypatch.setattr(
        likelihood,
        "sigma_curve",
        lambda X, count, _, rho, **rest: sigma_curve(X, count, [0.1, 0.2, 0.4], rho, 2, **rest),
    )
    monkeypatch.setattr(likelihood.references, "uncached", lambda *given: pd.DataFrame())
    call, lengths = sweep.call(ARC, 1, 1e-3), []
    whole, work = call.compute(), len(scored)

    def cancel_at_the_second_point(progress):
        if progress.revision == 2:
            raise KeyboardInterrupt

    scored.clear()
    with reporting(call, cancel_at_the_second_point), pytest.raises(KeyboardInterrupt):
        call.compute()
    with reporting(call, lambda progress: lengths.append(len(call.partial().curve))):
        resumed = call.compute()
    assert len(scored) == work
    assert lengths[0] == 2
    pd.testing.assert_frame_equal(resumed.curve, whole.curve)
    assert list(keys_containing(call.key)) == [call.partial_key]


def test_a_sketch_at_a_fits_means_is_that_fits_density():
    model = Model(ARC, 1, 0.15, 1e-3)
    land = fitted(model)
    found = sketch_picture(Model(ARC, 1, 0.15, 1e-3, means=short_means(land.means_, 0.15)))
    exact = land.score_samples(found.grid.places)
    dense = exact > exact.max() - 4
    assert np.median(np.abs(found.log_density.ravel() - exact)[dense]) < 0.03


def test_importance_sampling_closes_on_the_grid_value():
    check = normaliser_check(Model(ARC, 1, 0.15, 1e-3))
    first, last = check.estimates.iloc[0], check.estimates.iloc[-1]
    assert check.is_from_grid
    assert abs(last["normaliser"] - check.normaliser) < 4 * last["standard_error"]
    assert last["standard_error"] < min(0.02 * check.normaliser, first["standard_error"])
