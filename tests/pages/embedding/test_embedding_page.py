import numpy as np
import pandas as pd
import pytest

from manifold_core.backend.embeddings import embedding_shapes as shapes
from manifold_core.backend.embeddings.embedding import as_table, fit
from manifold_core.backend.embeddings.embedding_studies import comparison, sweep
from manifold_core.backend.storage import uploads
from manifold_core.baselines.scores import neighbor_error
from manifold_core.data import as_table as table_from
from manifold_core.data import prepare
from pages.common.settings import View
from pages.embedding import edges, exports, fitted, studies
from pages.embedding.settings import ADDED, NEIGHBOURS, REMOVED, first_graph, recipe
from pages.figures.embedding import data_figure, embedding_figure
from pages.figures.theme import untyped
from pages.shared.data import current_data, data_spec
from pages.shared.fitting import signed
from tests.exported import assert_script_gives
from tests.lllvm.samples import half_pipe

pytestmark = pytest.mark.filterwarnings("ignore::manifold_core.lllvm.EmbeddingWarning")

SMALL = {"dataset": "s_curve", "size": "60"}


def stored(frame):
    return uploads.store_table(table_from(frame), "table", "a" * 32)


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
        "model.lower_bounds_": exports.bounds_table(view)["ELBO"].dropna(),
        "model.suspicion_": exports.edges_table(view)["short-circuit score"].dropna(),
        "[trial.gain for trial in trials]": exports.sweep_table(view)["over the null model"],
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
    data, _, embedding, *_ = fitted.draw(view, None)
    names = {trace["name"] for trace in data["data"] + embedding["data"]}
    assert {"Edges", "Relative uncertainty"} <= names
    has_room = picture == "3" or (picture, latent) == ("2", "1")
    assert bool(names & {"Tangents", "Tangent planes"}) == has_room
    assert ("scene" in embedding["layout"]) == (latent == "3")


def test_an_edit_is_judged_by_full_runs_and_before_is_the_elbo_that_fit_shows():
    moons = {"dataset": "moons", "size": "120", "noise": "0.1", "latent": "1"}
    view, result = fitted_view(**moons, add_edges="1-40", part="edges")
    before, full_runs = result.edits.before, result.edits.full_runs
    assert before.stopped_early_
    assert not any(model.stopped_early_ for model in full_runs)
    assert full_runs[0].lower_bound_ > before.lower_bound_ + 1
    shown = f"Strong('{signed(before.lower_bound_, 1)}')"
    assert shown in str(fitted.draw(fitted_view(**moons)[0], None)[5])
    assert f"'Before', ' ', {shown}" in str(fitted.draw(view, None)[5])


def test_edits_that_change_nothing_say_so_and_report_no_change():
    clean = fitted_view()[1]
    present, absent = tuple(clean.model.edges_[0].tolist()), clean.short_circuit
    texts = {"add_edges": ADDED.format([present]), "remove_edges": ADDED.format([absent])}
    view, _ = fitted_view(part="edges", **texts)
    *_, caption, panel = map(str, fitted.draw(view, None))
    assert "Change" not in caption
    assert f"adding changes nothing: {texts['add_edges']}." in panel
    assert f"removing changes nothing: {texts['remove_edges']}." in panel
    assert edges.toggled(view, *present) == {ADDED: None, REMOVED: tuple(sorted([present, absent]))}


def test_edits_outlast_a_change_of_k():
    assert NEIGHBOURS not in ADDED.leaders() + REMOVED.leaders()
    edge = fitted_view()[1].short_circuit
    _, result = fitted_view(neighbours="6", add_edges=ADDED.format([edge]))
    assert list(edge) in result.model.edges_.tolist()


def test_the_neighbour_error_is_for_the_label_that_colours_the_points():
    data, truth = half_pipe(50)
    labels = {"side": np.where(truth[:, 0] > 1.5, "left", "right"), "coin": ["head", "tail"] * 25}
    key = stored(pd.DataFrame(data, columns=list("uvw")).assign(**labels))
    for colour, name in [("coin", "coin"), ("side", "side"), ("u", "side")]:
        view = View({"dataset": key, "colour": colour})
        model = fit(data_spec(view), recipe(view)).model
        comparison(data_spec(view), recipe(view))
        figure, _, table = studies.draw_comparison(view, None)
        error = neighbor_error(model.embedding_, labels[name])
        assert f"{error:.1%} ({name})" in figure["layout"]["annotations"][0]["text"]
        assert f"1-NN error for {name}" in str(table)
        assert exports.scores_table(view)["neighbor_error"][0] == error
        assert f"data.column({name!r})" in exports.comparison_script(view).replace('"', "'")


@pytest.mark.parametrize(
    ("names", "units"),
    [(["mass", "width", "age"], [900, 0.1, 1]), (["PC1", "PC2", "PC3", "PC4"], 1)],
)
def test_the_data_is_drawn_in_its_own_columns_and_units_with_its_ids(names, units):
    values = np.random.default_rng(0).normal(size=(40, len(names))) * units + 5
    frame = pd.DataFrame(values, columns=names).assign(id=[f"cell {n}" for n in range(40)])
    view = View({"dataset": stored(frame), "picture": "3", "colour": ""})
    fit(data_spec(view), recipe(view))
    data, _, embedding, *_ = fitted.draw(view, None)
    points = data["data"][-1]
    drawn = np.column_stack([untyped(points[axis]) for axis in "xyz"])
    np.testing.assert_allclose(drawn, values[:, :3], rtol=1e-5)
    assert points["hovertext"] == embedding["data"][-1]["hovertext"] == frame["id"].tolist()
    sides = list(data["layout"]["scene"]["aspectratio"].values())
    assert max(sides) < 2 * min(sides)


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
    points = np.random.default_rng(0).normal(size=(50, 3)) * [300, 200, 900]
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
