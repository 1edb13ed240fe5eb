"""What a notebook draws must be what the models hold."""

import base64
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from manifold_core import (
    LAND,
    LLLVM,
    CustomMetric,
    LocalMetric,
    PullbackMetric,
    as_table,
    geodesic_bundle,
    learn_metric,
    load_example,
    path_profile,
    prepare,
    sigma_curve,
)
from manifold_explorer.notebook import (
    plot_density,
    plot_embedding,
    plot_geodesics,
    plot_likelihood,
    plot_metric,
    plot_profile,
    progress_bar,
)
from pages.figures.theme import untyped
from tests.servers import ROOT

ARC = load_example("arc", size=120).features.to_numpy()
HALF_PLANE = CustomMetric(lambda p: np.eye(2) / p[:, 1, None, None] ** 2, [(-2, 2), (0.2, 2)])


def drawn(figure, name):
    """The finite places of the trace with this name."""
    [trace] = [trace for trace in figure.to_dict()["data"] if trace.get("name") == name]
    places = np.column_stack([untyped(trace["x"]), untyped(trace["y"])])
    return places[np.isfinite(places).all(axis=1)]


def shading(figure, places):
    """The opacity of the figure's field at some places, from 0 to 1."""
    image = figure.layout.images[0]
    pixels = Image.open(io.BytesIO(base64.b64decode(image.source.partition(",")[2])))
    alpha = np.asarray(pixels.convert("RGBA"))[..., 3] / 255
    shares = (np.asarray(places) - [image.x, image.y]) / [image.sizex, -image.sizey]
    columns, rows = (shares * pixels.size).astype(int).T
    return alpha[rows, columns]


def test_importing_it_does_not_import_dash():
    check = "import sys, manifold_explorer.notebook; sys.exit('dash' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)


def test_the_half_plane_is_drawn_on_its_domain_with_a_circle_for_a_geodesic():
    figure = plot_geodesics(HALF_PLANE, [-1, 0.5], [1, 0.5])
    assert (figure.layout.xaxis.range, figure.layout.yaxis.range) == ((-2, 2), (0.2, 2))
    assert np.hypot(*drawn(figure, "Geodesic").T) == pytest.approx(np.hypot(1, 0.5), rel=0.01)
    # √det M = 1 / y².
    scale = figure.data[0].marker
    assert (scale.cmin, scale.cmax) == pytest.approx(-2 * np.log10([2, 0.2]), abs=0.01)
    assert (np.diff(shading(figure, [(0, 0.3), (0, 1), (0, 1.9)])) > 0).all()


def test_a_learned_metric_brings_its_rows_and_swapped_axes_swap_everything():
    figure = plot_metric(LocalMetric(ARC, 0.1), axes=(1, 0))
    assert drawn(figure, "Data") == pytest.approx(ARC[:, ::-1], abs=1e-6)
    on_the_arc, in_the_gap = shading(figure, [(1, 0), (0.1, 0)])
    assert on_the_arc > in_the_gap + 0.2


def test_a_prepared_table_is_drawn_in_its_own_units_with_its_ids():
    frame = pd.DataFrame(ARC * [1, 1000] + [5, 0], columns=["mm", "<b>g"]).rename("row {}".format)
    data = prepare(as_table(frame), scaling="standardize")
    figure = plot_geodesics(learn_metric(data.points), data.points[0], data.points[1], data)
    assert drawn(figure, "Geodesic")[[0, -1]] == pytest.approx(frame.to_numpy()[:2], rel=1e-4)
    assert figure.layout.yaxis.title.text == "&lt;b&gt;g"
    assert next(figure.select_traces({"name": "Data"})).hovertext[3] == "row 3"


def test_curves_above_2d_are_projected_on_the_chosen_axes():
    flat = PullbackMetric(lambda z: z * [1, 2, 3], [(0, 1), (0, 2), (0, 3)])
    figure = plot_geodesics(flat, [0.1, 1, 0.3], [[0.9, 1, 2.7], [0.5, 2, 1.5]], axes=(0, 2))
    across, up = drawn(figure, "Geodesics").T
    assert up == pytest.approx(3 * across, abs=0.01)


def test_resampled_curves_share_their_ends_and_differ_between():
    pair = LocalMetric(ARC, 0.12), [-1, 0], [1, 0]
    figure = plot_geodesics(*pair, bundle=geodesic_bundle(*pair, 6))
    curves = drawn(figure, "Resampled").reshape(6, -1, 2)
    spread = curves.std(axis=0).max(axis=1)
    assert spread[[0, -1]].max() < 1e-6 < 0.01 < spread.max()


def test_a_density_is_fitted_once_and_shaded_where_it_is_high():
    land = LAND(sigma=0.12, rho=1e-3)
    figure = plot_density(land, ARC)
    assert drawn(figure, "Mean") == pytest.approx(land.means_, abs=1e-5)
    assert np.corrcoef(shading(figure, ARC), np.exp(land.score_samples(ARC)))[0, 1] > 0.9
    assert drawn(plot_density(land, ARC[:30]), "Mean") == pytest.approx(drawn(figure, "Mean"))


def test_a_likelihood_curve_is_drawn_as_it_was_scored():
    curve = sigma_curve(ARC, sigmas=[0.1, 1], folds=2)
    assert drawn(plot_likelihood(curve), "Held-out") == pytest.approx(
        curve[["sigma", "held_out"]].to_numpy()
    )


def test_an_embedding_is_fitted_and_coloured_by_a_column():
    data, model = prepare(load_example("s_curve", size=150)), LLLVM(init="isomap", max_iter=8)
    figure = plot_embedding(model, data, colour="height")
    assert drawn(figure, "Data") == pytest.approx(model.embedding_, rel=1e-4, abs=1e-4)
    colours = figure.to_dict()["data"][-1]["marker"]["color"]
    assert untyped(colours) == pytest.approx(data.column("height").to_numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: plot_metric(ARC), "must be a Metric"),
        (lambda: plot_metric(HALF_PLANE, np.ones((5, 3))), r"shape \(n, 2\)"),
        (lambda: plot_metric(HALF_PLANE, axes=(0, 2)), "two different ones"),
        (lambda: plot_metric(HALF_PLANE, ARC, colour=[1, 2]), "each of the 120 rows"),
        (lambda: plot_metric(HALF_PLANE, ARC, colour="age"), "no column “age”"),
        (lambda: plot_metric(HALF_PLANE, quantity="area"), "quantity must be"),
        (lambda: plot_embedding(LLLVM(4), ARC), "At most 3"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_the_bar_follows_both_kinds_of_fit_and_quick_work_shows_none(capsys):
    with progress_bar("Density", delay=0) as progress:
        LAND(sigma=0.12, rho=1e-3).fit(ARC, progress=progress)
    assert "Density: 100%" in capsys.readouterr().err
    with progress_bar(delay=0) as progress:
        model = LLLVM(1, init="pca", prune=False, max_iter=3).fit(ARC, progress=progress)
    assert f"iteration {model.n_iter_}," in capsys.readouterr().err
    with progress_bar(delay=600) as progress:
        progress(0.5)
    assert capsys.readouterr().err == ""


def test_a_failed_fit_does_not_fill_the_bar(capsys):
    with pytest.raises(ValueError, match="NaN"), progress_bar(delay=0) as progress:
        LAND().fit(ARC * np.nan, progress=progress)
    assert "100%" not in capsys.readouterr().err


def test_a_class_has_one_colour_in_a_profile_and_in_the_picture_of_its_rows():
    x = np.linspace(0, 3, 90, endpoint=False)
    kinds = np.array(["a", "b", "c"])[x.astype(int)]
    data = prepare(as_table(pd.DataFrame({"x": x, "y": np.sin(x), "kind": kinds})))
    profile = path_profile(data.points, data.points[[40, 85]], labels=data.labels)
    rows, passed = (
        {trace.name: trace.marker.color for trace in figure.data if trace.name in ("b", "c")}
        for figure in (
            plot_metric(LocalMetric(data.points), data),
            plot_profile(profile, data=data),
        )
    )
    assert len(rows) == 2
    assert passed == rows
