import base64
import html

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageColor
from scipy.spatial.distance import pdist

from pages.figures.points import point_traces, sample_note, shown_rows
from pages.figures.theme import CATEGORIES, GREY, INK, figure, plain, typed

POINTS = np.random.default_rng(0).normal(size=(60, 2))


def decoded(array):
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])


@given(st.integers(-50, 50), st.floats(-1e9, 1e9))
def test_typed_arrays_keep_the_picture_in_any_unit_and_at_any_offset(power, offset):
    values = (POINTS[:, 0] + offset) * 10.0**power
    assert np.abs(decoded(typed(values)) - values).max() <= 1e-5 * np.ptp(values)


@given(st.text("<>&%{}$ab/;#"))
def test_plain_text_holds_no_markup_and_reads_as_typed(text):
    assert not any(mark in plain(text) for mark in ("<", "%{", "$"))
    assert html.unescape(plain(text)) == text


@pytest.mark.parametrize(
    "values",
    [
        ["a", "b", None] * 20,
        [f"word {n}" for n in range(60)],
        [1.0, 2.0, np.nan] * 20,
        np.linspace(0, 1, 60),
        [True, False] * 30,
        [np.nan] * 60,
    ],
)
def test_every_point_is_drawn_once_whatever_colours_it(values):
    traces = point_traces(POINTS, pd.Series(values, index=range(100, 160), name="colour"))
    rows = np.concatenate([trace["customdata"] for trace in traces])
    assert sorted(rows) == list(range(60))
    drawn = np.concatenate([decoded(trace["x"]) for trace in traces])
    np.testing.assert_allclose(drawn, POINTS[rows, 0], rtol=1e-6)
    assert len(go.Figure(figure(traces)).data) == len(traces)


def test_a_large_table_is_sampled_from_end_to_end_and_says_so():
    rows = shown_rows(100_000)
    assert np.array_equal(rows, shown_rows(100_000))
    assert np.histogram(rows, 10, (0, 100_000))[0].min() > 0.07 * len(rows)
    assert "3,000 of the 100,000" in sample_note(100_000)
    assert sample_note(300) == ""


def test_the_lowest_colour_of_a_quantity_is_not_lost_on_a_dark_page():
    [trace] = point_traces(POINTS, pd.Series(POINTS[:, 0], name="x"))
    _, lowest = go.Scatter(trace).marker.colorscale[0]
    assert ImageColor.getcolor(lowest, "L") > 2 * ImageColor.getcolor(INK, "L")


def test_a_long_column_name_keeps_its_unit_on_the_colour_bar():
    colour = pd.Series([0.5, 1.5], name="Mean fluorescence intensity (<i>)")
    (trace,) = point_traces(np.eye(2), colour)
    title = trace["marker"]["colorbar"]["title"]["text"]
    assert title == "Mean fluorescence intensity<br>(&lt;i&gt;)"


def legend(values):
    traces = point_traces(POINTS[: len(values)], pd.Series(values, name="kind"))
    return {trace["name"]: trace["marker"]["color"] for trace in traces}


def test_ten_classes_get_ten_colours_that_lie_apart():
    colours = [ImageColor.getrgb(colour) for colour in legend(list("abcdefghij")).values()]
    assert pdist([*colours, ImageColor.getrgb(GREY)]).min() > 60


def test_class_names_stay_distinct():
    stem = "CD4+/CD45RA+/CD25- naive T cells of the donor "
    for names in ([stem + "1", stem + "2"], [f"{stem}{n} {stem}" for n in (1, 2)]):
        assert len(legend(names)) == 2
    assert list(legend([20240101.0, 20240102.0])) == ["20240101", "20240102"]


def test_a_missing_label_is_grey_and_no_class():
    assert legend(["male", "NA", None]) == {"missing": GREY, "male": CATEGORIES[0]}
    assert legend([0.5, np.nan, 1.5])["missing"] == GREY
    assert list(legend(["EU", "NA", "AS"])) == ["AS", "EU", "NA"]


def test_drawn_classes_keep_the_colours_of_their_pens():
    assert legend(["2", "5"]) == {"2": CATEGORIES[1], "5": CATEGORIES[4]}
