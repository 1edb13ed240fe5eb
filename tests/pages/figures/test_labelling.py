import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from manifold_core.data import as_table, prepare
from pages.figures.labelling import labelled
from pages.figures.scatter import scatter_figure
from pages.figures.theme import figure, untyped

VALUES = np.random.default_rng(0).normal([40, 4000, 7], [5, 800, 1], (50, 3))
BIRDS = as_table(
    pd.DataFrame(VALUES, [f"<bird {n}>" for n in range(50)], ["bill", "mass", "toe"]).assign(
        kind=["a", "b"] * 25
    )
)


@pytest.mark.parametrize("n_dimensions", [2, 3])
def test_points_show_their_ids_and_their_own_values(n_dimensions):
    data = prepare(BIRDS, method="columns", scaling="standardize", n_dimensions=n_dimensions)
    drawn = scatter_figure(data, data.labels, "")
    for trace in drawn["data"]:
        rows = trace["customdata"]
        assert trace["hovertext"] == [f"&lt;bird {row}&gt;" for row in rows]
        places = np.column_stack([untyped(trace[axis]) for axis in "xyz"[:n_dimensions]])
        np.testing.assert_allclose(places, VALUES[rows, :n_dimensions], rtol=1e-5)
    layout = go.Figure(drawn).layout
    assert (layout.scene if n_dimensions == 3 else layout).yaxis.title.text == "mass"


def test_everything_on_the_axes_moves_together_and_keeps_its_shape():
    data = prepare(BIRDS, columns=["bill", "mass"])
    (x, y), (dx, dy) = VALUES.mean(axis=0)[:2], VALUES.std(axis=0)[:2]
    plain = figure(
        [{"type": "contour", "x0": 0, "dx": 1, "y0": 1, "dy": 2, "z": [[7]]}],
        yaxis={"range": [-1, 1]},
        images=[{"xref": "x", "yref": "y", "x": 1, "y": 0, "sizex": 1, "sizey": 2}],
        annotations=[{"xref": "x domain", "yref": "paper", "x": 0.5, "y": 1}],
        meta={"handles": [{"place": [1, 1]}], "bounds": [[0, 0], [1, 1]]},
    )
    moved = labelled(plain, data, (0, 1))
    [field], layout = moved["data"], moved["layout"]
    assert [field[key] for key in ("x0", "dx", "y0", "dy")] == pytest.approx(
        [x, dx, y + dy, 2 * dy]
    )
    assert (layout["images"][0]["x"], layout["images"][0]["sizey"]) == pytest.approx(
        (x + dx, 2 * dy)
    )
    assert layout["yaxis"]["range"] == pytest.approx([y - dy, y + dy])
    assert layout["yaxis"]["scaleratio"] == pytest.approx(dx / dy)
    assert layout["meta"]["handles"][0]["place"] == pytest.approx([x + dx, y + dy])
    assert (field["z"], layout["annotations"]) == ([[7]], plain["layout"]["annotations"])


def test_unscaled_columns_in_different_units_do_not_collapse_into_a_line():
    data = prepare(BIRDS, columns=["bill", "mass"], scaling="none")
    assert scatter_figure(data, None, "")["layout"]["yaxis"]["scaleanchor"] is False
