"""The Geodesics page on a file of cells, and its limits on the work of a request."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from manifold_core.backend.paths import geodesics
from manifold_core.backend.storage import uploads
from manifold_core.metrics.base import BaseMetric
from pages.common.settings import View
from pages.figures.theme import untyped
from pages.geodesics import LIVE, PROFILE_LIVE, exports
from pages.geodesics.ends import describe, row_of
from pages.geodesics.scene import GeodesicsScene
from pages.geodesics.settings import END, START
from pages.geodesics.work import Work
from tests.cells import CELLS, TIME
from tests.exported import assert_script_gives

CONTENT = CELLS.to_csv(index=False).encode()


@pytest.fixture
def address():
    key = uploads.store_file(CONTENT, "cells.csv", "owner")
    return {"dataset": key, "dimensions": "5", "a": "stage=stem", "b": "stage=<b>ripe</b>"}


def test_an_end_is_found_by_id_class_search_or_place(address):
    def found(text):
        view = View(address | {"a": text})
        row = row_of(view, view[START])
        return view.problems.get("a", row)

    assert found("cell-17") == found("CELL-17") == found("point:18") == 17
    assert found("ll-199") == 199
    assert CELLS["stage"][found("STEM")] == "stem"
    assert found("{},{},UMAP".format(*CELLS.loc[5, ["UMAP1", "UMAP2"]])) == 5
    assert "several rows" in found("cell-")
    assert "no row has that id" in found("nobody")
    assert "200 points" in found("point:201")
    assert list(START.suggestions("ste", View(address))) == ["stage=stem"]
    assert START.suggestions("l-199", View(address)) == {"cell-199": CELLS["stage"][199]}


def test_a_place_in_parentheses_is_in_the_columns_own_units():
    view = View({"scaling": "standardize", "a": "(-0.5, 0.75)"})
    assert describe(view, view[START]) == START.text(view) == "(-0.5, 0.75)"
    assert view[START] != pytest.approx((-0.5, 0.75), abs=0.1)


def test_the_profile_and_its_script_follow_the_genes_through_the_stages(address, tmp_path):
    view = View(address)
    table, changes = exports.profile_table(view), exports.changes_table(view).set_index("column")
    assert list(table["stage"].unique()) == ["stem", "young", "<b>ripe</b>"]
    assert table["to"][0].endswith("(the medoid of stage <b>ripe</b>)")
    assert changes.loc["rising", "change in standard deviations"] > 2
    assert abs(changes.loc["steady", "change in standard deviations"]) < 1.5
    expected = {"profile.values['rising']": table["rising"]}
    assert_script_gives(exports.profile_script(view), tmp_path, expected, {"cells.csv": CONTENT})
    frame = PROFILE_LIVE.answer({"address": address})
    assert json.loads(frame)["failure"] is None
    assert "Classes passed" in frame


def test_the_distance_from_a_root_orders_the_rows_and_is_keyed_by_id(address):
    table = exports.row_distances_table(View(address | {"a": f"cell-{TIME.argmin()}"}))
    assert list(table["barcode"]) == list(CELLS["barcode"])
    assert spearmanr(table["distance from A"], TIME).statistic > 0.97


def test_over_a_layout_the_path_runs_between_its_ends_along_the_rows(address):
    view = View(address)
    figure = GeodesicsScene(view).figure()
    [curve] = (trace for trace in figure["data"] if trace.get("name") == "Geodesic")
    x, y = (untyped(curve[axis])[:-1] for axis in "xy")
    ends = CELLS.loc[[row_of(view, view[end]) for end in (START, END)], ["UMAP1", "UMAP2"]]
    np.testing.assert_allclose(np.column_stack([x, y])[[0, -1]], ends, rtol=1e-5)
    np.testing.assert_allclose(y, x**2 / 10, atol=0.5)


def test_the_caption_tells_of_a_gap_and_of_a_flat_metric():
    def caption(**address):
        return str(GeodesicsScene(View(address)).caption())

    assert "empty space" not in caption()
    assert "crosses empty space" in caption(dataset="clusters")
    assert "The metric is flat" in caption(metric="density", rho=1e3)


def test_the_curvature_layer_is_the_curvature_of_the_volume_layer():
    """For a conformal metric whose volume is e^(2u), K = −Δu / e^(2u)."""
    address = {"metric": "density", "sigma": 0.3, "rho": 0.1}
    volume, curvature = (
        Work(View(address | {"layer": layer})).backdrop.field for layer in ("volume", "curvature")
    )
    u, (dx, dy) = volume.values * np.log(10) / 2, volume.grid.steps
    laplacian = np.diff(u, 2, axis=1)[1:-1] / dx**2 + np.diff(u, 2, axis=0)[:, 1:-1] / dy**2
    expected = -laplacian / np.exp(2 * u[1:-1, 1:-1])
    np.testing.assert_allclose(curvature.values[1:-1, 1:-1], expected, atol=0.03 * np.ptp(expected))


@pytest.mark.parametrize(
    "slow",
    [
        {"metric": "local", "curves": "many", "pattern": "random", "count": 200},
        {"metric": "local", "distances": 1},
        {"metric": "density", "sigma": 1e-3},
    ],
)
def test_no_request_solves_what_is_slow(slow, monkeypatch):
    address = {"dataset": "swiss_roll", "size": 200_000, "dimensions": 3, "a": "1", "b": "2"} | slow
    for method in ("geodesics", "distance_field", "straight_length"):
        monkeypatch.setattr(BaseMetric, method, None)
    for live in (LIVE, PROFILE_LIVE):
        assert json.loads(live.answer({"address": address | {"profile": 1}}))["failure"] is None
    view = View(address)
    assert Work(view).slow_call is not None
    for export in (exports.lengths_table, exports.row_distances_table, exports.matrix_table):
        with pytest.raises(ValueError, match=r"(?i)wait|limited"):
            export(view)
    assert "geodesics(starts, ends)" in exports.script(view)


def test_an_animation_is_refused_where_a_frame_would_need_a_job():
    address = {"dataset": "swiss_roll", "size": 200_000, "dimensions": 3, "metric": "local"}
    with pytest.raises(ValueError, match="too slow to animate"):
        exports.sweep_frame(View(address), 0)


def test_what_a_job_solves_is_what_a_request_would_have(monkeypatch):
    view = View({"curves": "sigmas", "sigmas": "0.3", "distances": 1, "size": 77})
    expected = exports.lengths_table(view), GeodesicsScene(view).figure()
    monkeypatch.setattr("pages.geodesics.work.MAX_REQUEST_COST", 0)
    assert Work(view).paths is None
    Work(view).slow_call.compute()
    monkeypatch.setattr(geodesics, "metric_of", None)
    pd.testing.assert_frame_equal(exports.lengths_table(view), expected[0])
    assert GeodesicsScene(view).figure() == expected[1]


def test_resampling_gives_the_tables_their_intervals_and_the_script_repeats_it(tmp_path):
    view = View({"size": 120, "resample": 1, "distances": 1})
    with pytest.raises(ValueError, match="not ready"):
        exports.row_distances_table(view)
    call = Work(view).resampling_call
    call.function(*call.arguments)
    rows, paths = exports.row_distances_table(view), exports.bundle_table(view)
    far = rows[rows["distance from A"] > 0]
    assert (far["distance (5%)"] < far["distance (95%)"]).all()
    assert paths["curve"].nunique() == 100
    profile = exports.profile_table(view)
    assert (profile["x (5%)"] < profile["x (95%)"]).all()
    interval = exports.lengths_table(view).loc[0, ["length (5%)", "length (95%)"]].astype(float)
    expected = {"bundle.interval()": interval, "profile.low['x']": profile["x (5%)"]}
    assert_script_gives(exports.profile_script(view), tmp_path, expected)
