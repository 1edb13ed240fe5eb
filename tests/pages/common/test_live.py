import json

import pytest
from dash import Input, Output, no_update

from pages.common.live import Live
from pages.common.settings import View
from pages.figures.theme import figure
from pages.geodesics import LIVE
from pages.geodesics.scene import GeodesicsScene
from pages.shared.model import SIGMA

TRIAL = Live("trial", SIGMA)


@TRIAL.callback(Output("plot", "figure"), Output("text", "children"), Input("store", "data"))
def draw(view, stored):
    if stored == "refuse":
        raise ValueError("Not these.")
    return figure([{"x": [1]}, {"x": [view[SIGMA]]}]), stored or no_update


def answer(live=TRIAL, **request):
    return json.loads(live.answer(request))


def test_a_frame_of_a_drag_carries_the_curves_but_not_the_points():
    first = answer(LIVE, address={"sigma": "0.1", "curves": "many"})
    address = {"sigma": "0.2", "curves": "many"}
    second = answer(LIVE, address=address, known=list(first["parts"]))
    assert any("customdata" in text for text in first["parts"].values())
    assert not any("customdata" in text for text in second["parts"].values())

    parts, drawn = first["parts"] | second["parts"], second["outputs"][0]
    assert {
        "data": [json.loads(parts[name]) for name in drawn["data"]],
        "layout": {key: json.loads(parts[name]) for key, name in drawn["layout"].items()},
    } == json.loads(json.dumps(GeodesicsScene(View(address)).figure()))


def test_a_frame_leaves_out_what_is_not_updated_and_names_what_went_wrong():
    assert [output["id"] for output in answer()["outputs"]] == ["plot"]
    assert answer(values=["refuse"])["failure"] == "Not these."
    assert answer(address={"sigma": "x"})["rejected"]["sigma"][0] == "x"


@pytest.mark.parametrize("value", [None, 3, "text", [[], {}], {"sigma": [1]}])
def test_a_request_of_the_wrong_shape_gets_the_default_frame(value):
    frame = answer(address=value, changed=value, values=value, known=value)
    assert frame["failure"] is None
    assert frame["outputs"] == answer()["outputs"]


def test_the_largest_sigma_that_is_accepted_can_be_drawn():
    largest = str(View().given(SIGMA.limits)[1] * SIGMA.overshoot)
    frame = answer(LIVE, address={"sigma": largest})
    assert (frame["failure"], frame["rejected"]) == (None, {})
    assert largest[:2] in answer(LIVE, address={"sigma": "1e6"})["rejected"]["sigma"][1]
