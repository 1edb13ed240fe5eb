import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_t

from manifold_core import LAND
from manifold_core.land.background import Background, far_outliers
from tests.metrics import reference

ARC, FRESH = reference.arc(300, 0), reference.arc(2000, 1)


@pytest.fixture(scope="module")
def clean():
    return {count: LAND(count, 0.12, 1e-3).fit(ARC) for count in (1, 2)}


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("distance", [2.0, 12.0, 600.0])
def test_one_far_row_costs_the_others_nothing_and_gets_no_component(clean, count, distance):
    row = ARC.mean(axis=0) + distance * np.array([[0.6, 0.8]])
    model = LAND(count, 0.12, 1e-3).fit(np.r_[ARC, row])
    assert model.score(FRESH) > clean[count].score(FRESH) - 0.03
    assert model.background_proba(row)[0] > 0.99
    assert model.weights_.min() > 0.1
    assert model.score(row) > -45


def test_the_weight_is_the_share_of_outliers_and_the_whole_integrates_to_one():
    noise = multivariate_t(ARC.mean(axis=0), np.cov(ARC.T), df=3, seed=0).rvs(60)
    model = LAND(2, 0.12, 1e-3).fit(np.r_[ARC, noise])
    assert model.background_weight_ == pytest.approx(60 / 360, abs=0.06)
    assert model.weights_.sum() == pytest.approx(1)
    assert_allclose(model.predict_proba(noise).sum(axis=1), 1)
    wide = multivariate_t(ARC.mean(axis=0), 0.3 * np.eye(2), df=2, seed=1)
    points = wide.rvs(100_000)
    ratios = np.exp(model.score_samples(points) - wide.logpdf(points))
    assert ratios.mean() == pytest.approx(1, abs=0.015)
    drawn, labels = model.sample(20_000)
    assert model.score(drawn) == pytest.approx(
        np.mean(ratios * model.score_samples(points)), abs=0.04
    )
    assert set(labels) == {0, 1}


@pytest.mark.parametrize("settings", [{"background": False}, {"estimator": "riemannian"}])
def test_it_can_be_switched_off(settings):
    model = LAND(1, 0.15, 1e-3, **settings).preview(ARC)
    assert model.background_weight_ == 0
    assert model.score([[30, 30]]) < -1000


def test_a_small_distant_cluster_is_data_and_a_lone_row_beyond_it_is_not():
    X = np.r_[ARC, 0.1 * ARC[:15] + 50, [[1e4, 0]]]
    assert list(np.flatnonzero(far_outliers(X))) == [315]


def test_a_truncated_background_integrates_to_one_over_its_domain():
    bounds = np.array([[-1.5, 1.5], [-0.3, 1.4]])
    background, rng = Background(ARC, bounds), np.random.default_rng(0)
    uniform = rng.uniform(*bounds.T, (200_000, 2))
    assert np.exp(background.log_density(uniform)).mean() * 3 * 1.7 == pytest.approx(1, abs=0.01)
    drawn = background.sample(1000, rng)
    assert ((bounds[:, 0] <= drawn) & (drawn <= bounds[:, 1])).all()
