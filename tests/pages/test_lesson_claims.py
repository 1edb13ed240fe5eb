"""Each lesson's figure, at the settings that its text names, must show what the text claims."""

import json

import numpy as np
import pytest
from plotly.io.json import to_json_plotly
from sklearn.linear_model import LinearRegression

from manifold_core import load_example
from manifold_core.land import sweep_sigma
from manifold_core.metrics import FAMILIES
from pages.common.settings import View
from pages.figures.theme import untyped
from pages.geodesics.work import Work
from pages.lessons.catalogue import ITEMS, LESSONS, shown
from pages.lessons.experiments import EXPERIMENTS
from pages.shared.fitting import current_model


@pytest.fixture(autouse=True)
def home():
    """The lessons share their jobs' results, so these tests keep the run's one home."""


def show(key, *, compute=True, **settings):
    """The first panel's traces by name, each as its finite places, and its caption as text."""
    exhibit, view = ITEMS[key].exhibit, View({"lesson": key, **settings})
    view.check_all()
    assert not view.problems
    if compute and (call := exhibit.work(shown(view))):
        call.function(*call.arguments, **call.keywords)
    figure, caption = exhibit.panels[0].draw(shown(view))
    traces = {}
    for trace in figure["data"]:
        if "x" in trace:
            places = np.column_stack([untyped(trace["x"]), untyped(trace["y"])])
            traces[trace.get("name")] = places[np.isfinite(places).all(axis=1)]
    return traces, str(json.loads(to_json_plotly(caption)))


def test_the_papers_lessons_and_experiments_keep_the_papers_model():
    for item in [
        *LESSONS[:6],
        *(each for each in EXPERIMENTS if each.dataset in ("arc", "mnist_1")),
    ]:
        model = current_model(item.exhibit.view(View({"metric": "density", "dataset": "moons"})))
        assert model.metric.family == "local"
        assert item.exhibit.path == "/geodesics" or not model.background


def test_the_geodesic_keeps_to_the_arc_and_leaves_it_late_for_the_middle():
    assert np.hypot(*show("metric")[0]["Geodesic"].T) == pytest.approx(1, abs=0.2)
    path = show("metric", lesson_b="0.1,0.3")[0]["Geodesic"]
    assert path[np.hypot(*path.T) > 0.75][-1, 0] > -0.3


def test_the_path_rises_as_sigma_falls_and_then_drops_at_once():
    *rising, dropped = (
        show("bending", bend_sigma=sigma, bend_curves="pair")[0]["Geodesic"][:, 1].max()
        for sigma in (2, 0.6, 0.25, 0.1, 0.032, 0.027)
    )
    assert rising == sorted(rising)
    assert max(rising[0], dropped) < 0.15 < 0.9 < rising[-1]


def test_the_arc_straightens_in_the_tangent_space_unless_the_metric_is_flat():
    def tangent(sigma):
        return show("normal", compute=False, normal_show="tangent", normal_sigma=sigma)[0]["Data"]

    def bend(points):
        """The sag of a parabola along the points, against their length."""
        centred = points - points.mean(axis=0)
        along, across = np.linalg.svd(centred, full_matrices=False)[2] @ centred.T
        return np.polyval(np.polyfit(along, across, 2), along).std() / along.std()

    arc = load_example("arc").features.to_numpy()
    assert bend(tangent(0.08)) < bend(arc) / 3
    # A LAND whose Log map is linear is a Gaussian.
    assert LinearRegression().fit(arc, tangent(2)).score(arc, tangent(2)) > 0.95


def test_the_naive_likelihood_prefers_the_flattest_metric():
    traces, _ = show("normalising")
    sigmas, train = traces["Training"].T
    assert (np.diff(traces["Naive"][sigmas > 0.09, 1]) > 0).all()
    assert sigmas[train.argmax()] < 0.15
    assert train[-1] < train.max() - 0.5


def test_training_promises_more_than_new_points_get_on_the_small_arc_only():
    gaps = {}
    for sample in ("arc", "few"):
        traces, _ = show("choosing", lesson_sample=sample)
        (sigmas, train), held_out = traces["Training"].T, traces["Held-out"][:, 1]
        assert max(held_out[0], held_out[-1]) < held_out.max() - 0.3
        gaps[sample] = train - held_out
    assert np.median(np.abs(gaps["arc"])) < 0.05
    assert gaps["few"].min() > 0
    assert np.median(gaps["few"]) > 0.1
    assert sigmas[gaps["few"].argmax()] < 0.1


def test_the_density_metric_wins_on_the_spiral_and_nothing_does_on_a_gaussian(monkeypatch):
    def thinned(X, n_components, _sigmas, rho, *, metric, **options):
        """Four of the curve's twenty σ: the whole would take over a minute."""
        sigmas = np.geomspace(*FAMILIES[metric].default_scales(X).sigma_range, 20)[[4, 7, 11, 19]]
        return sweep_sigma(X, n_components, sigmas, rho, metric=metric, **options)

    monkeypatch.setattr("manifold_core.backend.densities.likelihood.sweep_sigma", thinned)
    traces, caption = show("family")
    peaks = {name: places[:, 1].max() for name, places in traces.items() if name and len(places)}
    assert peaks["Density"] > peaks["Local variance"] + 0.3
    assert "The density metric beats the local variance metric" in caption
    for name, family in FAMILIES.items():
        sigmas, scores = traces[family.title].T
        beside = current_model(shown(View({"lesson": "family", "family_metric": name}))).metric
        assert beside.sigma == pytest.approx(sigmas[scores.argmax()], rel=0.01)
    _, caption = show("family", family_data="gaussian")
    assert "metric ties with the" in caption
    assert "LAND beats a Gaussian mixture" not in caption


def test_samples_of_the_ring_disagree_between_opposite_points_only():
    def paths(**settings):
        views = ({"ring_sample": n, "ring_resample": 0, **settings} for n in range(1, 21))
        return [show("sampling", **view)[0]["Geodesic"] for view in views]

    assert 6 <= sum(path[:, 1].mean() > 0 for path in paths()) <= 14
    assert all((path * [-1, 1]).min() > -0.2 for path in paths(ring_b="0,1"))


def test_the_rings_bundle_splits_and_favours_its_samples_side():
    traces, caption = show("sampling")
    own, first, second = (
        np.sign(places[:, 1].mean())
        for start in ("Geodesic", "Route 1", "Route 2")
        for name, places in traces.items()
        if str(name).startswith(start) and len(places)
    )
    assert own == first == -second
    assert "take 2 routes" in caption
    view = shown(View({"lesson": "sampling"}))
    work = Work(view)
    assert work.resampled.bundle.lengths.std() > 10 * work.paths.length_error[0]
