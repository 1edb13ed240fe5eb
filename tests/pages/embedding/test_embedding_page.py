import numpy as np
import pytest

from manifold_core.backend import embedding_shapes as shapes
from manifold_core.backend.embedding import as_table, fit
from manifold_core.backend.embedding_studies import comparison, sweep
from manifold_core.data import prepare
from pages.common.data import current_data, data_spec
from pages.common.settings import View
from pages.embedding import exports, fitted, studies
from pages.embedding.settings import ADDED, first_graph, recipe
from pages.figures.embedding import data_figure, embedding_figure
from tests.exported import assert_script_gives

pytestmark = pytest.mark.filterwarnings("ignore::manifold_core.lllvm.EmbeddingWarning")

SMALL = {"dataset": "s_curve", "size": "60"}


def fitted_view(**address):
    view = View(SMALL | address)
    return view, fit(data_spec(view), recipe(view))


def test_scripts_give_the_numbers_in_the_tables(tmp_path):
    view, _ = fitted_view(add_edges="1-40")
    sweep(data_spec(view), recipe(view))
    comparison(data_spec(view), recipe(view))
    coordinates = exports.embedding_table(view)[["LL-LVM 1", "LL-LVM 2"]].to_numpy()
    expected = {
        "model.embedding_": coordinates,
        "model.lower_bounds_": exports.bounds_table(view)["lower bound"].dropna(),
        "model.suspicion_": exports.edges_table(view)["suspicion"].dropna(),
        "[trial.gain for trial in trials]": exports.sweep_table(view)["gain"],
    }
    assert_script_gives(exports.sweep_script(view), tmp_path, expected)
    expected = {
        "[each.r_squared for each in scores.values()]": exports.scores_table(view)["r_squared"],
        "embeddings['PCA'][:, 0]": exports.methods_table(view)["PCA 1"],
    }
    assert_script_gives(exports.comparison_script(view), tmp_path, expected)


@pytest.mark.parametrize("latent", ["1", "2", "3"])
@pytest.mark.parametrize("picture", ["2", "3", "truth"])
def test_every_dimension_draws_with_every_layer(latent, picture):
    view, _ = fitted_view(latent=latent, picture=picture, uncertainty="1")
    _, data, _, embedding, *_ = fitted.draw(view, None, None)
    names = {trace["name"] for trace in data["data"] + embedding["data"]}
    assert {"Edges", "Relative uncertainty"} <= names
    has_room = picture == "3" or (picture, latent) == ("2", "1")
    assert bool(names & {"Tangents", "Tangent planes"}) == has_room
    assert ("scene" in embedding["layout"]) == (latent == "3")


def test_an_edit_is_judged_by_full_runs_even_if_the_fit_stopped_early():
    _, result = fitted_view(dataset="moons", size="120", noise="0.1", latent="1", add_edges="1-40")
    assert result.before.stopped_early_
    assert not any(model.stopped_early_ for model in result.compared)
    assert result.compared[0].lower_bound_ > result.before.lower_bound_


def test_ellipses_have_the_shapes_of_the_covariances():
    model = fitted_view()[1].model
    rows, outlines = shapes.ellipses(model)
    offsets = outlines - model.embedding_[rows, None]
    precisions = np.linalg.inv(model.embedding_covariances_[rows])
    distances = np.einsum("npr,nrs,nps->np", offsets, precisions, offsets)
    np.testing.assert_allclose(distances, distances[0, 0])


def test_an_adopted_embedding_keeps_its_rows():
    view, result = fitted_view()
    adopted = prepare(as_table(data_spec(view), result.model))
    np.testing.assert_allclose(adopted.points, result.model.embedding_, atol=1e-12)
    np.testing.assert_array_equal(adopted.true_coordinates, current_data(view).true_coordinates)


@pytest.mark.parametrize("text", ["0-3", "3-3", "1-61", "1-2-3", "<b>", "1.5-2"])
def test_impossible_edges_are_refused(text):
    view = View(SMALL | {"add_edges": text})
    assert view[ADDED] == ()
    assert "from 1 to 60" in view.problems["add_edges"]


def test_a_scene_has_one_scale_on_all_three_axes():
    points = np.random.default_rng(0).normal(size=(50, 3)) * [300, 100, 900]
    scene = data_figure(shapes.DataView(points, ("a", "b", "c")))["layout"]["scene"]
    scales = [scene["aspectratio"][axis] for axis in "xyz"] / np.ptp(points, axis=0)
    np.testing.assert_allclose(scales, scales[0])


def test_long_names_go_in_a_key_beside_a_scene():
    names = ("Mean fluorescence (a.u.)", "<b>", "Membrane capacitance")
    layout = data_figure(shapes.DataView(np.eye(3), names))["layout"]
    assert [layout["scene"][f"{axis}axis"]["title"]["text"] for axis in "xyz"] == list("xyz")
    (key,) = layout["annotations"]
    assert key["text"] == "x: Mean fluorescence (a.u.)<br>y: &lt;b&gt;<br>z: Membrane capacitance"


def test_points_shrink_to_show_their_outlines():
    model = fitted_view()[1].model
    plain, outlined = (
        embedding_figure(model.embedding_, ellipses=ellipses)["data"][-1]["marker"]["size"]
        for ellipses in (None, shapes.ellipses(model))
    )
    assert outlined <= plain / 2


@pytest.mark.parametrize("edits", [{}, {"add_edges": "1-40"}])
def test_the_studies_say_when_they_use_an_edited_graph(edits):
    view, _ = fitted_view(**edits)
    comparison(data_spec(view), recipe(view))
    for caption in (studies.draw_sweeps(view, None)[2], studies.draw_comparison(view, None)[1]):
        assert ("edited graph" in str(caption)) == bool(edits)


@pytest.mark.parametrize("dimension", [3, 4])
def test_a_click_opens_only_a_dimension_that_can_be_drawn(dimension, monkeypatch):
    changes, notices = [], []
    monkeypatch.setattr(studies, "change_settings", changes.append)
    monkeypatch.setattr(studies, "notify", notices.append)
    studies.choose_dimension({"points": [{"x": dimension}]})
    assert (len(changes), len(notices)) == (dimension == 3, dimension == 4)


def test_an_edge_to_a_point_that_is_no_landmark_is_refused_by_its_number():
    large = {"dataset": "s_curve", "size": "800"}
    absent = np.setdiff1d(np.arange(799), first_graph(View(large)).rows)[0] + 1
    view = View(large | {"add_edges": f"{absent}-800"})
    assert view[ADDED] == ()
    assert f"point {absent} is not among" in view.problems["add_edges"]
