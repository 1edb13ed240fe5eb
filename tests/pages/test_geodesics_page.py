import base64
import io

import numpy as np
import pytest
from PIL import Image

from manifold_core.backend.grid import Grid
from manifold_core.backend.paths.metric_pictures import Picture
from pages.common.settings import View
from pages.figures.geodesics import geodesic_traces, metric_figure
from pages.geodesics import exports
from pages.geodesics.scene import GeodesicsScene
from tests.exported import assert_script_gives

VIEWS = [
    {"a": "-0.5,0.5", "contours": "1", "ellipses": "1"},
    {"curves": "many", "count": "7", "dataset": "moons"},
    {"curves": "many", "pattern": "random", "count": "5", "draw": "3"},
    {"curves": "sigmas", "sigmas": "0.05,0.5"},
    {"dataset": "mnist_1", "dimensions": "3", "across": "3"},
]


@pytest.mark.parametrize("address", VIEWS)
def test_the_script_and_the_tables_give_the_numbers_of_the_plot(address, tmp_path):
    view = View(address)
    paths = GeodesicsScene(view).work.paths
    distances, curves = exports.lengths_table(view), exports.curves_table(view)
    assert view.problems == {}
    first = distances[: len(paths.length)]
    expected = {"paths.length": first["geodesic length"], "straight": first["straight length"]}
    assert_script_gives(exports.script(view), tmp_path, expected | {"paths.points": paths.points})
    assert set(curves["curve"]) == set(distances["curve"])
    np.testing.assert_array_equal(curves[curves["curve"] == 1].iloc[:, 2:], paths.points[0])


@pytest.mark.parametrize("address", VIEWS)
def test_every_frame_of_a_sweep_has_the_same_traces(address):
    """The legend of an animation must hold still."""
    figures = [exports.sweep_frame(View(address), at)[1] for at in (0, 1)]
    first, last = ([(trace["type"], trace.get("mode")) for trace in f["data"]] for f in figures)
    assert first == last
    assert figures[0]["layout"]["images"] != figures[1]["layout"]["images"]


def test_the_heatmap_lies_where_its_values_do():
    xs, ys = np.linspace(0, 4, 5), np.linspace(10, 12, 3)
    values = np.ones((3, 5))
    values[2, 1] = 0
    figure = metric_figure(
        Picture(Grid(xs, ys), values), [], np.array([[0, 10], [4, 12]]), "xy", ""
    )
    [image] = figure["layout"]["images"]
    pixels = Image.open(io.BytesIO(base64.b64decode(image["source"].split(",")[1])))
    [[row, column]] = np.argwhere(np.array(pixels.convert("RGBA"))[..., 3])
    assert image["x"] + (column + 0.5) * image["sizex"] / 5 == 1
    assert image["y"] - (row + 0.5) * image["sizey"] / 3 == 12


def test_a_curve_that_did_not_converge_is_dotted_and_said_so():
    scene = GeodesicsScene(View({"curves": "many", "count": "4"}))
    assert "converge" not in str(scene.caption())
    scene.work.paths.converged[2] = False
    assert "1 of 4 did not converge" in str(scene.caption())
    _, doubtful = geodesic_traces(scene.work.paths.points, scene.work.paths.converged)
    assert doubtful["showlegend"]
    assert doubtful["line"]["dash"] == "dot"
    assert "not converged" in doubtful["name"]
