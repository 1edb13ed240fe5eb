import pytest
from hypothesis import given
from hypothesis import strategies as st

from pages.common import settings
from pages.common.address import read_query
from pages.common.settings import Choice, Choices, Integer, Number, Switch, View


@pytest.fixture(autouse=True)
def no_other_settings(monkeypatch):
    monkeypatch.setattr(settings, "SETTINGS", {})


@pytest.mark.parametrize("text", ["", "abc", "nan", "inf", "-1", "0", "1e999", "10.5", "0x10"])
def test_an_impossible_number_gives_the_default_and_says_why(text):
    width = Number("width", "Width", default=2.0, limits=(1, 10))
    view = View({"width": text})
    assert view[width] == 2.0
    assert "must be a number from 1 to 10" in view.problems["width"]


def test_a_typed_value_may_reach_past_the_slider():
    width = Number("width", "Width", default=2.0, limits=(1, 10), log=True, overshoot=100)
    assert View({"width": "1000"})[width] == 1000
    assert View({"width": "1001"})[width] == 2.0


def test_an_integer_is_whole():
    count = Integer("count", "Count", default=3, limits=(1, 9))
    assert View({"count": "4"})[count] == 4
    assert View({"count": "4.5"})[count] == 3


def test_a_follower_falls_back_with_its_leader():
    shape = Choice("shape", "Shape", default="a", options={"a": "A", "b": "B"}, group="data")
    scale = {"a": 1.0, "b": 5.0}
    width = Number(
        "width", "Width", default=lambda view: scale[view[shape]], limits=(0, 9), follows=("data",)
    )
    assert View({"shape": "b"})[width] == 5
    assert View({"shape": "b", "width": "7"})[width] == 7
    lost = View({"shape": "gone", "width": "7"})
    assert lost[width] == 1
    assert list(lost.problems) == ["shape"]


def test_a_name_is_declared_once():
    Switch("grid", "Grid", default=False)
    with pytest.raises(ValueError, match="Two settings"):
        Switch("grid", "Other", default=True)


def test_an_export_never_falls_back_in_silence():
    grid = Switch("grid", "Grid", default=False)
    assert read_query("grid=1&unknown=2")[grid] is True
    with pytest.raises(ValueError, match="no longer hold"):
        read_query("grid=maybe")


def test_whatever_the_browser_sends_gives_a_value_within_limits():
    count = Integer("count", "Count", default=3, limits=(1, 9))
    columns = Choices("columns", "Columns", default=("x",), options={"x": "", "y": ""}, fewest=1)
    leaves = st.none() | st.booleans() | st.floats() | st.text() | st.sampled_from(['["y"]', "[]"])
    values = st.recursive(leaves, st.lists, max_leaves=4)

    @given(values | st.dictionaries(st.sampled_from(["count", "columns", "other"]), values))
    def check(address):
        view = View(address)
        assert view[count] in range(1, 10)
        assert view[columns]
        assert set(view[columns]) <= {"x", "y"}

    check()


def test_any_column_names_survive_the_address():
    columns = Choices("columns", "Columns", default=(), options={})

    @given(st.lists(st.text(), unique=True))
    def check(names):
        columns.options = dict.fromkeys(names, "")
        assert View({"columns": columns.format(tuple(names))})[columns] == tuple(names)

    check()
