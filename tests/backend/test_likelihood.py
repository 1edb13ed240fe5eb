"""The sweep over σ as a job, and the normaliser's check."""

import pandas as pd
import pytest

from manifold_core.backend.datasets import DataSpec
from manifold_core.backend.densities import likelihood
from manifold_core.backend.densities.likelihood import SweepSpec, normaliser_check, sweep
from manifold_core.backend.densities.models import Model
from manifold_core.backend.jobs.progress import reporting
from manifold_core.backend.scales import MetricSpec
from manifold_core.backend.storage.stores import keys_containing, store
from manifold_core.land import sweep_sigma
from manifold_core.land.cross_validation import CrossValidation

ARC = DataSpec("arc", size=60)


def test_a_cancelled_sweep_resumes_without_repeating_or_changing_anything(monkeypatch):
    scored, score = [], CrossValidation._score_fold
    monkeypatch.setattr(
        CrossValidation, "_score_fold", lambda *given: scored.append(1) or score(*given)
    )
    monkeypatch.setattr(
        likelihood,
        "sweep_sigma",
        lambda X, count, _, rho, **rest: sweep_sigma(X, count, [0.1, 0.2, 0.4], rho, 2, **rest),
    )
    monkeypatch.setattr(likelihood.references, "uncached", lambda *given: {})
    specs = SweepSpec(ARC, "local", 1e-3), SweepSpec(ARC, "density", 1e-3)
    call, lengths = sweep.call(specs), []
    whole, work = call.compute(), len(scored)
    first, second = (each.best_scores("held_out").rows for each in whole.families.values())
    assert list(first) == list(second)
    sweep.call(specs[::-1]).compute()
    assert len(scored) == work, "a finished curve was scored again"

    def cancel_at_the_second_point(progress):
        if progress.revision == 2:
            raise KeyboardInterrupt

    for key in list(keys_containing(":curve")):
        store().delete(key)
    scored.clear()
    with reporting(call, cancel_at_the_second_point), pytest.raises(KeyboardInterrupt):
        call.compute()
    with reporting(call, lambda _: lengths.append(len(call.partial().families["local"].curve))):
        resumed = call.compute()
    assert len(scored) == work
    assert lengths[0] == 2
    for name, each in whole.families.items():
        pd.testing.assert_frame_equal(resumed.families[name].curve, each.curve)
    assert len(list(keys_containing("sweep:"))) == 3, "two curves and the partial result, no folds"


def test_importance_sampling_closes_on_the_grid_value():
    check = normaliser_check(Model(MetricSpec(ARC, "local", 0.15, 1e-3)))
    first, last = check.estimates.iloc[0], check.estimates.iloc[-1]
    assert check.is_from_grid
    assert abs(last["normaliser"] - check.normaliser) < 4 * last["standard_error"]
    assert last["standard_error"] < min(0.02 * check.normaliser, first["standard_error"])
