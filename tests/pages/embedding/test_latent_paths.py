import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from manifold_core.backend.embeddings.embedding import fit
from manifold_core.backend.storage import uploads
from manifold_core.data.table import Column, Table
from pages.common.settings import View
from pages.embedding import exports, paths
from pages.embedding.settings import END, START, recipe
from pages.figures.theme import untyped
from pages.lessons.embeddings import EDGE_EXHIBIT
from pages.lessons.latent_paths import LATENT_PATH
from pages.shared.data import current_data, data_spec
from tests.exported import assert_script_gives
from tests.lllvm.samples import half_pipe

pytestmark = pytest.mark.filterwarnings("ignore::manifold_core.lllvm.EmbeddingWarning")


def fitted(view):
    fit(data_spec(view), recipe(view))
    return view


def curve(figure, name):
    (trace,) = (trace for trace in figure["data"] if trace.get("name") == name)
    points = np.column_stack([untyped(trace[axis]) for axis in "xyz" if axis in trace])
    return points[np.isfinite(points).all(axis=1)]


def uploaded(**address):
    frame = pd.DataFrame(half_pipe(60)[0] * [1000, 1, 1] + 50, columns=["mass", "u", "v"])
    frame["id"] = [500, 500, *range(502, 560)]
    table = Table(frame, tuple(Column(name, "id" if name == "id" else "feature") for name in frame))
    return fitted(View({"dataset": uploads.store_table(table, "t", "a" * 32), **address}))


@pytest.mark.parametrize("latent", ["1", "2", "3"])
def test_both_paths_are_drawn_between_the_chosen_rows(latent):
    view = uploaded(latent=latent, path_a="507", path_b="#2")
    figure, _, _, caption, profiles, _ = paths.draw(view, None)
    places = fit(data_spec(view), recipe(view)).model.embedding_[[7, 1]]
    for name in ("Geodesic", "Straight line"):
        np.testing.assert_allclose(curve(figure, name)[[0, -1], : int(latent)], places, atol=1e-4)
    assert bool(figure["layout"].get("images")) == (latent == "2")
    assert caption[0].startswith("A is id 507 and B is id 500.")
    assert [note["text"] for note in profiles["layout"]["annotations"]] == ["mass", "u", "v"]


def test_the_table_is_in_own_units_and_the_script_reproduces_it(tmp_path):
    view = uploaded(path_a="507")
    numbers = current_data(view).numbers
    first = exports.paths_table(view).iloc[0]
    assert first["A"] == 507
    assert (abs(first[numbers.columns] - numbers.iloc[7]) < 0.3 * numbers.std()).all()

    view = fitted(View({"dataset": "s_curve", "size": "60"}))
    table = exports.paths_table(view)
    decoded = table[list(current_data(view).columns)]
    expected = {"np.vstack(decoded)": decoded, "geodesic.length": table["length"][:1]}
    assert_script_gives(exports.paths_script(view), tmp_path, expected)


def test_ends_are_named_by_id_unless_it_repeats_and_bad_ones_are_refused():
    view = uploaded(path_a="nobody")
    assert paths.picked(view, 5, 1) == {START: "505", END: "#2"}
    assert view[START] == ""
    assert "no point has that id" in view.problems["path_a"]
    with pytest.raises(ValueError, match="same point"):
        paths.draw(View(view.address | {"path_a": "505", "path_b": "#6"}), None)


def test_the_lesson_on_latent_paths_shows_what_its_text_claims():
    def shown(**address):
        view = fitted(LATENT_PATH.exhibit.view(View(address)))
        latent, dome = (panel.draw(view)[0] for panel in LATENT_PATH.exhibit.panels)
        return (
            paths.current_paths(view),
            latent,
            curve(dome, "Geodesic"),
            curve(dome, "Straight line"),
        )

    found, latent, geodesic, straight = shown()
    points = KDTree(curve(latent, "Data"))
    gaps = [points.query(curve(latent, name))[0].max() for name in ("Geodesic", "Straight line")]
    assert gaps[1] > 2 * gaps[0]
    assert found.lengths[1] > 1.5 * found.lengths[0]
    dome = KDTree(current_data(View({"dataset": "dome"})).numbers.to_numpy())
    assert dome.query(straight)[0].max() > 2 * dome.query(geodesic)[0].max()
    assert np.abs(np.linalg.norm(geodesic, axis=1) - 1).max() < 0.06

    assert geodesic[:, 1].mean() > 0.3
    assert shown(lesson_longitude="190")[2][:, 1].mean() < -0.3

    found, _, _, straight = shown(lesson_longitude="100")
    # The hole begins at a height of 0.8.
    assert straight[:, 2].max() < 0.8
    assert found.lengths[0] <= found.lengths[1] < 1.03 * found.lengths[0]


def test_the_lessons_harmless_edge_can_be_seen_and_does_no_harm():
    view = EDGE_EXHIBIT.view(View({"lesson_edge": "harmless"}))
    found = EDGE_EXHIBIT.work(view).function(data_spec(view), recipe(view).unedited)
    figure = EDGE_EXHIBIT.panels[0].draw(view)[0]
    extent = np.ptp(curve(figure, "Data"), axis=0).max()
    assert np.linalg.norm(np.diff(curve(figure, "Added"), axis=0)) > 0.1 * extent
    assert found["harmless"].r_squared > 0.99
    assert abs(found["harmless"].change) < 0.1 * -found["short"].change
