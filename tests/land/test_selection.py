import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import multivariate_normal

from manifold_core import LAND, sigma_curve
from manifold_core.baselines.density import reference_scores
from manifold_core.folds import split
from manifold_core.geometry import Scales
from manifold_core.land.fitting import Solution
from manifold_core.land.validation import FoldScore, Validation
from tests.geometry import reference

ARC = reference.arc(200, 0)
SIGMAS = [0.015, 0.03, 0.07, 0.15, 0.4, 1.0]


@pytest.fixture(scope="module")
def curve():
    return sigma_curve(ARC, sigmas=SIGMAS, rho=1e-3, folds=3)


def test_the_curve_has_three_regions_and_the_naive_one_misleads(curve):
    assert curve.attrs["best_sigma"] in (0.07, 0.15)
    assert list(curve["region"].drop_duplicates()) == ["too small", "supported", "too large"]
    assert curve["naive"].is_monotonic_increasing
    assert (curve["bound"] < curve["train"]).all()
    assert curve["posterior"].sum() == pytest.approx(1)


def test_held_out_is_what_separate_fits_on_the_folds_give(curve):
    folds = split(ARC, 3)
    scores = [LAND(1, 0.15, 1e-3).fit(ARC[train]).score(ARC[test]) for train, test in folds]
    assert curve["held_out"][3] == pytest.approx(np.mean(scores), abs=0.06)


def test_references_use_the_same_folds():
    flat = sigma_curve(ARC, sigmas=[1.0], rho=1e9, folds=3)["held_out"][0]
    scores = reference_scores(ARC, 1, 3)["held_out"]
    assert scores["gaussian_mixture"] == pytest.approx(flat, abs=0.005)
    assert min(scores["kernel_density"], scores["gaussian_mixture_bic"]) > flat + 0.5


def test_copies_of_a_row_stay_in_one_fold():
    X = np.repeat(ARC, 2, axis=0)
    for train, test in split(X, 5):
        assert not set(train // 2) & set(test // 2)


def test_an_interrupted_curve_resumes_to_the_same_numbers():
    def stop(share, partial):
        if len(partial) == 2:
            raise InterruptedError

    settings, checkpoint = {"sigmas": [0.1, 0.2, 0.4], "folds": 2}, {}
    with pytest.raises(InterruptedError):
        sigma_curve(ARC, progress=stop, checkpoint=checkpoint, **settings)
    kept = dict(checkpoint)
    assert len(kept) == 2
    assert_frame_equal(
        sigma_curve(ARC, checkpoint=checkpoint, **settings), sigma_curve(ARC, **settings)
    )
    assert all(checkpoint[key] is value for key, value in kept.items())


@pytest.mark.parametrize(("high", "count", "at_edge"), [(1.6, 20, False), (0.002, 26, True)])
def test_a_best_sigma_at_the_edge_widens_the_range_at_most_twice(monkeypatch, high, count, at_edge):
    scales = Scales(0.1, 1e-3, (high / 20, high), (1e-6, 10))
    monkeypatch.setattr("manifold_core.land.curve.default_scales", lambda X: scales)
    monkeypatch.setattr(Validation, "_score", peaked_at_three_tenths)
    curve = sigma_curve(ARC, folds=2)
    assert (len(curve), curve.attrs["at_edge"]) == (count, at_edge)
    assert_allclose(np.diff(np.log(curve["sigma"]), 2), 0, atol=1e-9)


def peaked_at_three_tenths(validation, setting, neighbours, afresh, fold):
    height = -(np.log(setting.sigma / 0.3) ** 2)
    return FoldScore(Solution(np.zeros((1, 2))), np.full(5, height), height, height, height, 0.0)


def test_automatic_choice_bends_on_the_arc_whatever_the_unit():
    plain, moved = LAND(folds=3).fit(ARC), LAND(folds=3).fit(ARC * 1000 - 7e3)
    assert (moved.sigma_, moved.rho_) == pytest.approx((1e3 * plain.sigma_, 1e6 * plain.rho_))
    fresh, gaussian = reference.arc(2000, 1), multivariate_normal(ARC.mean(axis=0), np.cov(ARC.T))
    assert plain.score(fresh) > gaussian.logpdf(fresh).mean() + 0.5


def test_automatic_choice_finds_gaussian_clusters():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [7, 0], [3, 6]])
    X, fresh = (rng.normal(centres[rng.integers(3, size=count)]) for count in (150, 3000))
    model = LAND("auto", sigma=2.0, folds=3).fit(X)
    assert model.n_components_ == 3
    assert model.score(fresh) > -np.log(3 * 2 * np.pi * np.e) - 0.12


def test_the_training_rule_picks_the_peak_of_the_training_curve():
    model = LAND(rho=1e-3, criterion="train", folds=2).fit(ARC[:80])
    curve = sigma_curve(ARC[:80], rho=1e-3, folds=2)
    assert model.sigma_ == curve["sigma"][curve["train"].argmax()]


def test_text_is_not_taken_for_a_splitter():
    with pytest.raises(ValueError, match="a count or a scikit-learn splitter; got '5'"):
        sigma_curve(np.random.default_rng(0).normal(size=(30, 2)), folds="5")
