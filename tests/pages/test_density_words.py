"""What the Likelihood and Density pages say about a model, and what they do with a choice."""

from dataclasses import replace

import numpy as np
import pytest
from dash import Dash

from manifold_core.backend.datasets import DataSpec
from manifold_core.backend.densities.density import Study, preview
from manifold_core.backend.densities.likelihood import Sweep
from manifold_core.backend.densities.models import Chosen, references
from manifold_core.backend.jobs.progress import reporting
from manifold_core.backend.scales import MetricSpec
from manifold_core.backend.storage import uploads
from manifold_core.metrics import FAMILIES, DensityMetric
from pages import density, likelihood
from pages.common.settings import View
from pages.density.caption import caption
from pages.density.scene import DensityScene
from pages.density.summary import summary
from pages.likelihood.curves import curve_view, waiting_view
from pages.likelihood.settings import SWEEP, sweep_specs
from pages.shared.choosing import CHOICE, adopted, outcome
from pages.shared.fitting import MEANS, current_model, with_sampling_error
from pages.shared.model import K
from pages.shared.verdicts import verdict
from tests.scores import family_curve, rivals, scores


@pytest.fixture(autouse=True)
def links():
    with Dash().server.test_request_context():
        yield


def text_of(value):
    return str(value).replace("\\xa0", " ").replace("\xa0", " ")


@pytest.mark.parametrize(
    ("others", "words"),
    [
        # Each score's own error is 0.29, and would hide this lead.
        (
            rivals(-1.03, -1.5, -1.2),
            "beats a Gaussian mixture (GMM) with the same K by 0.03 ± 0.01",
        ),
        (
            rivals(-1.03, -2, -2, 0.28),
            "ties with a Gaussian mixture (GMM) with the same K (+0.03 ±",
        ),
        (rivals(4169, -2, -2, 4198), "with the same K (−4,170 ± 4,198)"),
        (rivals(-2, -0.5, -0.7, 0.02), "but loses to a GMM with K chosen by BIC by 0.50 ± 0.02."),
        (rivals(-0.5, -0.5, -2), "but beats a kernel density estimate"),
        (rivals(-2, -1.3, -1.01), "and ties with a kernel density estimate"),
    ],
)
def test_a_verdict_rests_on_the_paired_error(others, words):
    others = {name: replace(each, numerical_error=1e-4) for name, each in others.items()}
    assert words in text_of(verdict(scores(-1), others))


@pytest.mark.parametrize(
    ("others", "answer", "advice"),
    [
        (rivals(-2.5, -2.4, -1.5), "Yes: the LAND", []),
        (rivals(-2.5, -1.0, -1.5), "Only at the same K", ["Try K = 2"]),
        (rivals(-2.1, -2.1, -1.5, 0.2), "Not clearly", ["See the Gaussians"]),
        (rivals(-1.5, -1.5, -1.5), "No: Gaussians predict", ["for me", "See the Gaussians"]),
    ],
)
def test_the_answer_comes_first_with_a_next_step(others, answer, advice):
    parts = summary(
        DensityScene(View(), Study(scores={"maximum_likelihood": scores(-2), **others}))
    )
    text = str(parts[1])
    assert answer in text
    assert [each for each in ("Try K = 2", "for me", "See the Gaussians") if each in text] == advice


@pytest.mark.parametrize(
    ("error", "words"), [(0.05, "beats the local variance metric by 0.20"), (0.15, "ties with the")]
)
def test_the_families_are_compared_at_their_best(error, words):
    families = {
        "local": family_curve([-2, -1, -2]),
        "density": family_curve([-3, -0.8, -2], family="density", paired_error=error),
    }
    figure, words_under = curve_view(View(), Sweep(families, rivals(-2, -2, -2), True))
    assert "density metric, σ = 0.2" in str(words_under[0])
    assert f"The density metric {words}" in text_of(words_under)
    assert "± 0.290 between folds (band) and ± 0.004 numerical" in str(words_under)
    pick = figure["layout"]["meta"]["picks"][1][2]
    assert current_model(View(pick)).metric == MetricSpec(
        current_model(View()).data, "density", 0.4, 0.001
    )


def test_above_two_dimensions_the_baselines_are_drawn_before_any_land_is_fitted(monkeypatch):
    def stop(*given, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("manifold_core.backend.densities.likelihood.sweep_sigma", stop)
    monkeypatch.setattr(references, "uncached", lambda *given: rivals(-3, -2, -1))
    view = View({"dataset": "s_curve", "size": "40", "dimensions": "3"})
    call = SWEEP.work(view)
    assert waiting_view(view)[0]["data"] == []
    with reporting(call, lambda _: None), pytest.raises(KeyboardInterrupt):
        call.compute()
    figure, words = likelihood.draw_curve(view, 0)
    assert [trace["y"][0] for trace in figure["data"]] == pytest.approx([-3, -2, -1])
    assert "scores to beat" in str(words)


def test_a_newly_registered_family_gets_its_curve(monkeypatch):
    third = type("Third", (DensityMetric,), {"name": "third", "title": "Third"})
    monkeypatch.setitem(FAMILIES, "third", third)
    names = [spec.family for spec in sweep_specs(View())]
    assert names == ["local", "density", "third"]
    found = Sweep({name: family_curve([-9, len(name), -9], family=name) for name in names})
    lines = {trace.get("name"): trace.get("line") for trace in curve_view(View(), found)[0]["data"]}
    assert len({lines[title]["color"] for title in ("Local variance", "Density", "Third")}) == 3


def test_a_click_on_another_family_starts_no_new_sweep():
    first, second = (View({"metric": name, "sigma": "0.3"}) for name in ("local", "density"))
    assert SWEEP.work(first).key == SWEEP.work(second).key
    assert SWEEP.work(View({"families": "0"})).key != SWEEP.work(first).key


@pytest.mark.parametrize(("criterion", "is_at_edge"), [("held_out", False), ("train", True)])
def test_a_best_sigma_at_the_edge_is_said_to_be_so(criterion, is_at_edge):
    found = Sweep({"local": family_curve([-2, -1, -2], [0, -0.5, -1.5])}, is_complete=True)
    _, words = curve_view(View({"criterion": criterion}), found)
    assert ("at the end of a widened range" in str(words)) == is_at_edge


@pytest.mark.parametrize(("flag", "words"), [("is_normalised", "tolerance"), ("converged", "EM")])
def test_a_fit_that_missed_its_tolerance_says_so(flag, words):
    view = View({"size": "40"})
    good = replace(preview(current_model(view)), converged=True, is_normalised=True)
    for picture, is_said in ((good, False), (replace(good, **{flag: False}), True)):
        text = str(caption(DensityScene(view, Study({"maximum_likelihood": picture}))))
        assert (words in text) == is_said


@pytest.mark.parametrize("page", [density, likelihood])
def test_past_ten_dimensions_a_page_offers_the_way_on(page):
    rows = np.random.default_rng(0).normal(size=(40, 12))
    key = uploads.store_file("\n".join(",".join(map(str, r)) for r in rows).encode(), "a.csv", "me")
    text = str(page.layout(View({"dataset": key, "dimensions": "12"})))
    assert "at most 10 dimensions, and this data has 12" in text
    assert "?dimensions=10" in text
    assert "data-job" not in text


@pytest.mark.parametrize("family", ["local", "density"])
@pytest.mark.parametrize("rho", [1e-20, 1e-3, 1e12])
def test_any_automatic_choice_survives_the_link(family, rho):
    metric = MetricSpec(DataSpec(), family, 0.2, rho)
    changes = adopted(Chosen(2, metric, ((0.1, -1e-5), (1.0, 0.5)), 10))
    view = View({setting.name: setting.format(value) for setting, value in changes.items()})
    model = current_model(view)
    assert not view.problems
    assert (model.metric.family, model.means) == (family, ((0.1, -1e-5), (1.0, 0.5)))
    assert (model.metric.rho == rho) == (rho == 1e-3)


def test_where_gaussians_win_that_is_said_and_the_shared_metric_is_left_alone(monkeypatch):
    chosen = Chosen(3, None, None, 10)
    monkeypatch.setattr(CHOICE, "result", lambda view: chosen)
    assert adopted(chosen) == {K: 3}
    assert "Gaussians win" in str(outcome(View({"sigma": "0.3"}), None))


@pytest.mark.parametrize("text", ["", "1", "0,0;1,1", "nan,0", "1e9,0", "0,0;1", "x,y"])
def test_impossible_starting_means_are_dropped(text):
    view = View({"means": text})
    assert view[MEANS] is None
    assert "one point near the data" in view.problems["means"]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(5571.2, 204.0, "5571 ± 200"), (0.78968, 0.00493, "0.7897 ± 0.0049")],
)
def test_a_sampled_normaliser_is_written_without_an_exponent(value, error, text):
    assert with_sampling_error({"normaliser": value, "standard_error": error}) == text
