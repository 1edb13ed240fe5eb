import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import multivariate_normal
from sklearn.neighbors import KernelDensity

from manifold_core import LAND, sigma_curve
from manifold_core.baselines.density import reference_held_out, reference_scores
from manifold_core.folds import HeldOut, compare, split
from manifold_core.geodesics import FINE
from manifold_core.geodesics.discretisation import GridResolution
from manifold_core.land import SigmaSweep, held_out_scores, suggest_n_components, sweep_sigma
from manifold_core.land.cross_validation import CrossValidation, FoldScore
from manifold_core.land.density import MixtureDensity
from manifold_core.land.initialisation import Start
from manifold_core.land.setting import Method, ModelSetting
from manifold_core.land.training import TrainingSet
from manifold_core.metrics import DensityMetric, LocalMetric, Scales
from tests.metrics import reference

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
    assert curve["wins"][2:4].sum() > 0.9
    assert curve["wins"].sum() == pytest.approx(1)


def test_held_out_is_what_separate_fits_on_the_folds_give(curve):
    folds = split(ARC, 3)
    scores = [LAND(1, 0.15, 1e-3 * 2 / 3).fit(ARC[train]).score(ARC[test]) for train, test in folds]
    assert curve["held_out"][3] == pytest.approx(np.mean(scores), abs=0.06)


def test_references_use_the_same_folds():
    flat = sigma_curve(ARC, sigmas=[1.0], rho=1e9, folds=3)["held_out"][0]
    scores = reference_scores(ARC, 1, 3)["held_out"]
    assert scores["gaussian_mixture"] == pytest.approx(flat, abs=0.005)
    assert min(scores["kernel_density"], scores["gaussian_mixture_bic"]) > flat + 0.5


def test_above_two_dimensions_rivals_are_fitted_to_the_very_rows_of_the_land(monkeypatch):
    X, seen = np.random.default_rng(0).normal(size=(3000, 3)), {"land": [], "kde": []}
    init, fit = TrainingSet.__init__, KernelDensity.fit
    monkeypatch.setattr(
        TrainingSet,
        "__init__",
        lambda self, X, *rest: seen["land"].append(X) or init(self, X, *rest),
    )
    monkeypatch.setattr(KernelDensity, "fit", lambda self, X: seen["kde"].append(X) or fit(self, X))
    ours = held_out_scores(LAND(1, 1.0, 1e9, folds=2), X)
    theirs = reference_held_out(X, 1, 2)
    assert len(seen["land"]) == 2
    assert all(any(np.array_equal(rows, kde) for kde in seen["kde"]) for rows in seen["land"])
    # So a flat LAND ties with the Gaussian, to within the error that it states.
    assert compare(ours, theirs["gaussian_mixture"]).verdict == "tie"
    assert 0 < ours.numerical_error < 0.05


def test_a_verdict_uses_the_paired_error_and_the_numerical_one():
    rng, rows = np.random.default_rng(0), np.arange(400)
    shared, noise = rng.normal(0, 5, 400), rng.normal(0, 0.1, 400)
    first, second = HeldOut(rows, shared + noise + 0.03), HeldOut(rows, shared)
    assert first.error > 0.2
    assert compare(first, second).error == pytest.approx(0.1 / 20, rel=0.1)
    assert [compare(first, second).verdict, compare(second, first).verdict] == ["better", "worse"]
    assert compare(HeldOut(rows, first.scores, 0.05), second).verdict == "tie"
    # One row that a model finds absurd is no evidence about the others.
    assert compare(second, HeldOut(rows, shared - 1e6 * (rows == 7))).verdict == "tie"
    with pytest.raises(ValueError, match="same rows"):
        compare(first, HeldOut(rows[::-1], shared))


def test_the_numerical_error_covers_the_change_under_a_much_finer_solver(monkeypatch):
    model, finest = (
        LAND(1, 0.08, 1e-3, folds=3),
        FINE._replace(resolution=GridResolution(0.1, 140.0, 900.0, 0.06, 0.02)),
    )
    stated, evaluate = held_out_scores(model, ARC), MixtureDensity.evaluate
    monkeypatch.setattr(
        MixtureDensity,
        "evaluate",
        lambda self, points: evaluate(self.rediscretised(finest, ARC), points),
    )
    assert abs(held_out_scores(model, ARC).mean - stated.mean) < 2 * stated.numerical_error
    assert stated.numerical_error < stated.error / 2


def test_a_lead_within_the_numerical_error_does_not_win():
    def best(error):
        curve = {"held_out": [-2, -1.0, -1.01, -1.5, -1.0001], "numerical_error": error}
        return SigmaSweep(pd.DataFrame(curve), []).best_row()

    assert [best(0.001), best(0.02)] == [1, 2]


def test_a_sweep_keeps_each_rows_score_under_any_family():
    sweep = sweep_sigma(ARC, sigmas=[0.1, 2.0], folds=2, metric="density")
    assert sweep.curve.attrs["metric"] == "density"
    assert_allclose([scores.mean for scores in sweep.held_out], sweep.curve["held_out"])
    assert sorted(sweep.held_out[0].rows) == list(range(200))
    assert compare(*sweep.held_out).verdict == "better"


def test_offering_a_start_again_keeps_a_better_fit_found_since():
    validation = CrossValidation(ARC, 3, Method("maximum_likelihood", True, 0))
    wide, narrow = (ModelSetting(1, LocalMetric, sigma, 1e-3) for sigma in (1.0, 0.07))
    validation.score(wide, "fold")
    objectives = []
    for starts in ([wide], [], [wide]):
        validation.score(narrow, "fold", starts, cold=not starts)
        objectives.append(sum(score.start.objective for score in validation.scores[narrow]))
    assert objectives[0] < objectives[1] <= objectives[2]


def test_above_two_dimensions_the_curve_stops_once_small_sigmas_have_clearly_lost():
    X = np.random.default_rng(0).normal(size=(90, 3))
    curve = sigma_curve(X, folds=3, metric="density")
    assert curve["sigma"][0] > 1.01 * DensityMetric.default_scales(X).sigma_range[0]
    assert curve["region"][0] == "too small"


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
    monkeypatch.setattr(LocalMetric, "default_scales", lambda X: scales)
    monkeypatch.setattr(CrossValidation, "_score_fold", peaked_at_three_tenths)
    curve = sigma_curve(ARC, folds=2)
    assert (len(curve), curve.attrs["at_edge"]) == (count, at_edge)
    assert_allclose(np.diff(np.log(curve["sigma"]), 2), 0, atol=1e-9)


def peaked_at_three_tenths(validation, fold, setting, *_):
    height = -(np.log(setting.sigma / 0.3) ** 2)
    scores = np.full(100, height)
    return FoldScore(Start(np.zeros((1, 2))), scores, 0 * scores, 0.0, {"train": height})


def test_automatic_choice_bends_on_the_arc_whatever_the_unit():
    plain, moved = LAND(folds=3).fit(ARC), LAND(folds=3).fit(ARC * 1000 - 7e3)
    assert (moved.sigma_, moved.rho_) == pytest.approx((1e3 * plain.sigma_, plain.rho_))
    assert plain.metric_name_ == "density"
    assert set(plain.selection_["metric"]) == {"local", "density"}
    fresh, gaussian = reference.arc(2000, 1), multivariate_normal(ARC.mean(axis=0), np.cov(ARC.T))
    assert plain.score(fresh) > gaussian.logpdf(fresh).mean() + 0.7


def test_automatic_choice_finds_gaussian_clusters():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [7, 0], [3, 6]])
    X, fresh = (rng.normal(centres[rng.integers(3, size=count)]) for count in (150, 3000))
    model = LAND("auto", sigma=2.0, folds=3).fit(X)
    assert model.n_components_ == suggest_n_components(X) == 3
    assert model.metric_name_ == "local"
    assert model.score(fresh) > -np.log(3 * 2 * np.pi * np.e) - 0.12


def test_automatic_choice_works_above_two_dimensions():
    rng = np.random.default_rng(0)
    X, fresh = (rng.normal(size=(n, 3)) + 8 * rng.integers(2, size=(n, 1)) for n in (80, 300))
    model = LAND("auto", metric="density", folds=2).fit(X)
    assert model.n_components_ == 2
    assert model.score(fresh) > -np.log(2) - 1.5 * np.log(2 * np.pi * np.e) - 0.4


def test_a_fold_in_which_a_column_is_constant_still_has_finite_scores():
    X = np.c_[ARC[:40, 0], np.arange(40) == 3]
    assert np.isfinite(held_out_scores(LAND(1, 0.2, 0.01, folds=2), X).scores).all()


def test_the_suggested_count_ignores_a_stray_row():
    X = np.random.default_rng(0).normal(size=(200, 2))
    assert [suggest_n_components(np.r_[X, [[far, 0]]]) for far in (7, 1000)] == [1, 1]


def test_the_training_rule_picks_the_peak_of_the_training_curve():
    model = LAND(rho=1e-3, criterion="train", folds=2).fit(ARC[:80])
    curve = sigma_curve(ARC[:80], rho=1e-3, folds=2, criterion="train")
    assert model.sigma_ == curve.attrs["best_sigma"]
    peak, chosen = curve.loc[curve["train"].idxmax()], curve.set_index("sigma").loc[model.sigma_]
    assert peak["train"] - chosen["train"] <= np.hypot(
        peak["numerical_error"], chosen["numerical_error"]
    )
    assert peak["sigma"] <= model.sigma_


def test_text_is_not_taken_for_a_splitter():
    with pytest.raises(ValueError, match="a count or a scikit-learn splitter; got '5'"):
        sigma_curve(np.random.default_rng(0).normal(size=(30, 2)), folds="5")
