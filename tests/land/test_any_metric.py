import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import truncnorm

from manifold_core import LAND, sigma_curve
from manifold_core.land import held_out_scores
from manifold_core.metrics import CustomMetric, DensityMetric
from tests.metrics import reference

ARC = reference.arc(200, 0)
BOX = np.array([[0.0, 4.0], [-3.0, 3.0]])


def constant(points):
    return np.tile([[2.0, 0.9], [0.9, 1.0]], (len(points), 1, 1))


def test_a_constant_full_tensor_on_a_box_gives_the_truncated_gaussian():
    across, up = truncnorm(-1, 3, loc=1), truncnorm(-6, 6, scale=0.5)
    X = np.c_[across.rvs(400, random_state=0), up.rvs(400, random_state=1)]
    model = LAND(metric=CustomMetric(constant, BOX), background=False).fit(X)
    assert (model.metric_name_, model.sigma_, model.integrator_) == (None, None, "importance")
    assert model.score(X) == pytest.approx(
        np.mean(across.logpdf(X[:, 0]) + up.logpdf(X[:, 1])), abs=0.04
    )
    cells = np.stack(np.meshgrid(*(np.linspace(*side, 61)[1::2] for side in BOX)), -1).reshape(
        -1, 2
    )
    assert np.exp(model.score_samples(cells)).mean() * 24 == pytest.approx(1, abs=0.03)
    assert model.metric_.contains(model.sample(50)[0]).all()
    assert list(np.isfinite(model.score_samples([[-1, 0], [1, 0]]))) == [False, True]


def test_a_metric_with_no_sigma_gives_one_row_and_refuses_rows_outside_it():
    X, metric = np.random.default_rng(0).normal([2, 0], 0.4, (60, 2)), CustomMetric(constant, BOX)
    curve = sigma_curve(X, folds=2, metric=metric)
    assert len(curve) == 1
    assert curve["held_out"][0] == pytest.approx(-np.log(2 * np.pi * np.e * 0.16), abs=0.3)
    with pytest.raises(ValueError, match="Row 60 of X is outside the metric's domain"):
        LAND(metric=metric).fit(np.r_[X, [[-1, 0]]])


def test_a_learned_instance_is_used_as_it_is_and_refitted_on_each_fold():
    metric = DensityMetric(ARC, sigma=0.1)
    model = LAND(metric=metric).preview(ARC[:100])
    assert model.metric_ is metric
    assert (model.metric_name_, model.sigma_, model.rho_) == ("density", 0.1, metric.rho)
    # The family by name never sees the held-out rows, so an equal score shows that this did not.
    by_name = sigma_curve(ARC, 1, [0.1], metric.rho, 2, metric="density")["held_out"][0]
    assert_allclose(held_out_scores(LAND(metric=metric, folds=2), ARC).mean, by_name)
    assert_allclose(sigma_curve(ARC, 1, [0.1], folds=2, metric=metric)["held_out"], by_name)
