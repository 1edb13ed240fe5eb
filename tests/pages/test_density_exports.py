"""The Likelihood and Density pages' tables and scripts."""

import numpy as np
import pandas as pd
import pytest

from manifold_core.backend.densities import clusters
from manifold_core.backend.storage import uploads
from manifold_core.baselines import density as baselines
from manifold_core.land import sweep_sigma
from pages.common.settings import View
from pages.density import exports as density
from pages.density.caption import notes
from pages.density.scene import current_scene
from pages.density.settings import CLUSTERS, STUDY
from pages.likelihood import exports as likelihood
from pages.likelihood.settings import SIDE, SWEEP
from pages.shared.model import K
from tests.exported import assert_script_gives


@pytest.fixture(autouse=True)
def quick_references(monkeypatch):
    """The searches for K and a bandwidth take seconds, and are not what is tested here."""
    monkeypatch.setattr(
        baselines, "fit_gaussian_mixture_by_bic", lambda X: baselines.fit_gaussian_mixture(X, 1)
    )
    monkeypatch.setattr(baselines, "fit_kernel_density", lambda X: baselines.KernelDensity().fit(X))
    for module in (clusters, density):
        monkeypatch.setattr(module, "N_RESAMPLES", 2)


def stored(frame):
    return uploads.store_file(frame.to_csv(index=False).encode(), "table.csv", "owner")


def computed(job, **address):
    view = View(address)
    for each in (job, CLUSTERS) if job is STUDY else (job,):
        call = each.work(view)
        call.function(*call.arguments, **call.keywords)
    return view


@pytest.mark.parametrize(
    "address",
    [
        {"dataset": "moons", "show": "gaussian_mixture", "means": "0,1;1,-0.5", "component": "2"},
        {"show": "least_squares", "estimator": "riemannian", "normaliser": "importance"},
        {
            "dataset": "s_curve",
            "dimensions": "3",
            "show": "gaussian_mixture",
            "across": "3",
            "rho": "1",
            "cluster_all": "1",
        },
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
        "component": points["component"],
        "background": points["background"],
        "stability": density.clusters_table(view)["stability"].dropna(),
        "picture.ravel()": grid.iloc[:, 2],
        "baseline_picture.ravel()": grid.iloc[:, 3],
        "drawn.grid.places": grid.iloc[:, :2],
        "tangent": density.tangent_table(view).filter(like="normal "),
        "samples": density.samples_table(view).iloc[:, :-1],
        "means": density.components_table(view).filter(like="mean ").dropna(),
        f"[scores[name].mean for name in {list(scores.index)}]": scores["held_out"],
    }
    assert_script_gives(density.script(view), tmp_path, expected)


def test_the_likelihood_scripts_give_the_numbers_in_the_tables(tmp_path, monkeypatch):
    def short_sweep(X, n_components, sigmas=None, rho=None, **options):
        return sweep_sigma(X, n_components, [0.1, 0.3], rho, **options)

    for module in ("manifold_core.land", "manifold_core.backend.densities.likelihood"):
        monkeypatch.setattr(f"{module}.sweep_sigma", short_sweep)
    view = computed(SWEEP, size="30", rho="0.002", estimator="least_squares")
    columns = ["sigma", "train", "held_out", "numerical_error", "wins", "bound", "posterior"]
    curves = likelihood.curve_table(view).groupby("metric")
    expected = {f"curves['{name}'][{columns}]": curve[columns] for name, curve in curves}
    assert len(expected) == 2
    baseline_scores = likelihood.references_table(view)["held_out"]
    expected["[score.mean for score in references.values()]"] = baseline_scores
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
    view = computed(STUDY, dataset=stored(frame), scaling="none")
    table = density.points_table(view)
    assert table["id"][table["log_density"].idxmin()] == "s60"
    assert np.ptp(density.density_table(view)["a"]) < 10
    assert "1 far outlier" in notes(current_scene(view))
    assert table["background"].iloc[-1] > 0.99
    weights = density.components_table(view).set_index("component")["weight"]
    assert weights.sum() == pytest.approx(1)
    assert weights["background"] >= 1 / 61


def test_an_upload_opens_with_a_fitting_k_and_exports_in_its_own_units():
    centres = np.repeat([[0, 0], [8, 0], [0, 8]], 40, axis=0)
    own = (centres + np.random.default_rng(0).normal(size=(120, 2))) * [0.02, 900] + [1, 5000]
    view = computed(STUDY, dataset=stored(pd.DataFrame(own, columns=["length", "mass"])))
    assert view[K] == 3
    grid, points = density.density_table(view), density.points_table(view)
    cell = np.prod([np.diff(np.unique(grid[name])).mean() for name in ("length", "mass")])
    assert np.exp(grid["log_density"]).sum() * cell == pytest.approx(1, abs=0.03)
    # Three equal Gaussians have this mean log density, in the columns' units.
    exact = -1 - np.log(3 * 2 * np.pi * 0.02 * 900)
    assert points["log_density"].mean() == pytest.approx(exact, abs=0.3)
    assert points["cluster"].value_counts().tolist() == [40] * 3
    samples = density.samples_table(view)[["length", "mass"]]
    np.testing.assert_allclose(samples.std(), own.std(axis=0), rtol=0.2)
    means = density.components_table(view)[["mean length", "mean mass"]].dropna().to_numpy()
    for blob in np.split(own, 3):
        assert ((blob.min(axis=0) < means) & (means < blob.max(axis=0))).all(axis=1).sum() == 1


@pytest.mark.parametrize("job", [STUDY, SWEEP])
def test_too_few_points_to_hold_any_out_are_named_as_the_cause(job):
    key = uploads.store_file(b"a,b\n0.1,1.5\n1.2,0.3\n2.5,2.2\n0.7,3.1\n", "four.csv", "owner")
    with pytest.raises(ValueError, match="need 5 different points; this data has 4"):
        computed(job, dataset=key)


def test_nothing_is_exported_before_it_is_computed():
    for export in (density.points_table, density.script, likelihood.curve_table):
        with pytest.raises(ValueError, match="Wait until"):
            export(View({"size": "40"}))
