"""The Likelihood and Density pages' tables and scripts, and what they say about a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dash import Dash

from manifold_core.backend import uploads
from manifold_core.backend.density import Study
from manifold_core.backend.likelihood import Sweep
from manifold_core.backend.models import Chosen
from manifold_core.baselines import density as baselines
from manifold_core.land import sigma_curve
from pages.common.choosing import within_limits
from pages.common.fitting import MEANS, current_model, settings_of, verdict, with_sampling_error
from pages.common.settings import View
from pages.density import exports as density
from pages.density.scene import Scene
from pages.density.settings import STUDY
from pages.density.summary import summary
from pages.likelihood import exports as likelihood
from pages.likelihood.scene import SIDE, SWEEP, curve_view
from tests.exported import assert_script_gives


@pytest.fixture(autouse=True)
def quick_references(monkeypatch):
    """The searches for K and a bandwidth take seconds, and are not what is tested here."""
    monkeypatch.setattr(
        baselines, "fit_gaussian_mixture_by_bic", lambda X: baselines.fit_gaussian_mixture(X, 1)
    )
    monkeypatch.setattr(baselines, "fit_kernel_density", lambda X: baselines.KernelDensity().fit(X))


def computed(job, **address):
    view = View(address)
    call = job.work(view)
    call.function(*call.arguments, **call.keywords)
    return view


@pytest.mark.parametrize(
    "address",
    [
        {"dataset": "moons", "show": "gaussian_mixture", "means": "0,1;1,-0.5", "component": "2"},
        {"show": "least_squares", "estimator": "riemannian", "normaliser": "importance"},
        {"dataset": "s_curve", "dimensions": "3", "show": "gaussian_mixture", "across": "3"},
    ],
)
def test_the_density_script_gives_the_numbers_in_the_tables(address, tmp_path):
    view = computed(STUDY, size="50", **address)
    assert not view.problems
    points, grid = density.points_table(view), density.density_table(view)
    scores = density.scores_table(view).set_index("model")
    expected = {
        "log_density": points["log_density"],
        "cluster": points["cluster"],
        "picture.ravel()": grid.iloc[:, 2],
        "rival_picture.ravel()": grid.iloc[:, 3],
        "grid.places": grid.iloc[:, :2],
        "tangent": density.tangent_table(view).filter(like="normal "),
        "samples": density.samples_table(view).iloc[:, :-1],
        "land.means_": density.components_table(view).filter(like="mean "),
        "scores.sort_index()": scores.sort_index(),
    }
    assert_script_gives(density.script(view), tmp_path, expected)


def test_the_likelihood_scripts_give_the_numbers_in_the_tables(tmp_path, monkeypatch):
    def short_curve(X, n_components, sigmas=None, rho=None, **options):
        return sigma_curve(X, n_components, sigmas or [0.1, 0.3], rho, **options)

    for module in ("manifold_core", "manifold_core.backend.likelihood"):
        monkeypatch.setattr(f"{module}.sigma_curve", short_curve)
    view = computed(SWEEP, size="30", rho="0.002", estimator="least_squares")
    columns = ["sigma", "train", "held_out", "held_out_error", "bound", "naive", "posterior"]
    expected = {
        f"curve[{columns}]": likelihood.curve_table(view)[columns],
        "references": likelihood.references_table(view).set_index("model"),
    }
    assert_script_gives(likelihood.curve_script(view), tmp_path, expected)

    view = computed(SIDE, size="40")
    expected = {"picture.ravel()": likelihood.beside_table(view)["log_density"]}
    assert_script_gives(likelihood.beside_script(view), tmp_path, expected)

    view = computed(SIDE, size="40", beside="normaliser")
    table = likelihood.beside_table(view)
    expected = {f"estimates['normaliser'][{list(table['n_samples'] - 1)}]": table["normaliser"]}
    assert_script_gives(likelihood.beside_script(view), tmp_path, expected)


def test_a_far_outlier_is_named_and_leaves_the_picture_sharp():
    places = np.r_[np.random.default_rng(0).normal(size=(60, 2)), [[4000, -3000]]]
    frame = pd.DataFrame({"id": [f"s{n}" for n in range(61)], "a": places[:, 0], "b": places[:, 1]})
    key = uploads.store_file(frame.to_csv(index=False).encode(), "far.csv", "owner")
    view = computed(STUDY, dataset=key, scaling="none")
    table = density.points_table(view)
    assert table["id"][table["log_density"].idxmin()] == "s60"
    assert np.ptp(density.density_table(view)["a"]) < 10
    assert "1 far outlier" in str(Scene(view).caption())


@pytest.mark.parametrize("job", [STUDY, SWEEP])
def test_too_few_points_to_hold_any_out_are_named_as_the_cause(job):
    key = uploads.store_file(b"a,b\n0.1,1.5\n1.2,0.3\n2.5,2.2\n0.7,3.1\n", "four.csv", "owner")
    with pytest.raises(ValueError, match="need 5 different points; this data has 4"):
        computed(job, dataset=key)


def test_nothing_is_exported_before_it_is_computed():
    for export in (density.points_table, density.script, likelihood.curve_table):
        with pytest.raises(ValueError, match="Wait until"):
            export(View({"size": "40"}))


@pytest.mark.parametrize("text", ["", "1", "0,0;1,1", "nan,0", "1e9,0", "0,0;1", "x,y"])
def test_impossible_starting_means_are_dropped(text):
    view = View({"means": text})
    assert view[MEANS] is None
    assert "one point near the data" in view.problems["means"]


@pytest.mark.parametrize("rho", [1e-20, 1e-3, 1e12])
def test_any_automatic_choice_survives_the_address(rho):
    found = replace(
        current_model(View()), n_components=2, rho=rho, means=((0.1, -1e-5), (1.0, 0.5))
    )
    model = within_limits(Chosen(found, rho > 1, 10), View())
    view = View(
        {setting.name: setting.format(value) for setting, value in settings_of(model).items()}
    )
    assert current_model(view) == model
    assert (model == found) == (rho == 1e-3)


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        (
            (-2, -1.5, -1.2),
            "1.00 nats a point better than a Gaussian mixture with the same K, and is 0.20",
        ),
        ((-2, -0.5, -0.7), "but is 0.50 nats a point worse than a Gaussian mixture chosen by BIC."),
        (
            (-0.9, -0.9, -0.6),
            "0.10 nats a point worse than a Gaussian mixture with the same K, and is 0.40",
        ),
        ((-1.001, -1.3, -1.0), "and is level with a kernel estimate."),
    ],
)
def test_the_verdict_says_who_wins(scores, words):
    names = "gaussian_mixture", "gaussian_mixture_bic", "kernel_density"
    assert words in verdict(-1.0, dict(zip(names, scores, strict=True)))


@pytest.mark.parametrize(("criterion", "is_at_edge"), [("held_out", False), ("train", True)])
def test_a_best_sigma_at_the_edge_is_said_hardly_to_matter(criterion, is_at_edge):
    columns = {"sigma": [0.1, 0.2, 0.4], "held_out": [-2, -1, -2], "train": [0, -0.5, -1.5]}
    curve = pd.DataFrame(columns).assign(held_out_error=0.1, region="supported")
    curve.attrs = {"means": [[[0, 1]]] * 3, "n_samples": 300}
    _, caption = curve_view(View({"criterion": criterion}), Sweep(curve, True))
    assert ("σ hardly matters" in str(caption)) == is_at_edge


@pytest.mark.parametrize(
    ("k", "same_k", "by_bic", "advice"),
    [
        ("1", -2.5, -1.0, ["Try K = 2"]),
        ("1", -2.5, -1.9, []),
        ("3", -2.5, -1.0, []),
        ("3", -1.5, -1.0, ["flatter metric"]),
    ],
)
def test_a_model_that_clearly_loses_comes_with_a_next_step(k, same_k, by_bic, advice):
    scores = {"maximum_likelihood": -2.0, "gaussian_mixture": same_k, "kernel_density": -1.5}
    table = pd.DataFrame({"held_out": scores | {"gaussian_mixture_bic": by_bic}})
    study = Study(scores=dict(table.assign(held_out_error=0.1).iterrows()))
    with Dash().server.test_request_context():
        text = str(summary(Scene(View({"k": k}), study)))
    assert [words for words in ("Try K = 2", "flatter metric") if words in text] == advice


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(5571.2, 204.0, "5571 ± 200"), (0.78968, 0.00493, "0.7897 ± 0.0049")],
)
def test_a_sampled_normaliser_is_written_without_an_exponent(value, error, text):
    assert with_sampling_error({"normaliser": value, "standard_error": error}) == text
