import pytest
from hypothesis import given
from hypothesis import strategies as st

from manifold_core.backend.datasets import DataSpec
from manifold_core.backend.storage import uploads
from manifold_core.data import load_example
from pages.common.export.spreadsheet import to_csv
from pages.common.settings import View
from pages.shared.data import COLUMNS, current_data, data_script, data_spec
from tests.exported import assert_script_gives


@given(st.lists(st.integers(0, 30), min_size=1, unique=True).map(tuple))
def test_any_order_of_columns_survives_the_address(positions):
    view = View({"dataset": "mnist_1", "columns": COLUMNS.format(positions)})
    assert (view[COLUMNS], view.problems) == (positions, {})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dataset", "0" * 32 + ".0"),
        ("dataset", "../../etc"),
        ("size", "1e9"),
        ("noise", "nan"),
        ("columns", "1-999999"),
        ("columns", "0,1"),
        ("dimensions", "51"),
        ("method", "tsne"),
        ("scaling", "log"),
    ],
)
def test_an_impossible_value_is_named_and_gives_way(name, text):
    view = View({name: text})
    assert data_spec(view).content_digest == DataSpec().content_digest
    assert list(view.problems) == [name]


@pytest.mark.parametrize(
    "address",
    [
        {"dataset": "swiss_roll", "size": "50", "seed": "4", "noise": "0.1", "columns": "3,1-2"},
        {"dataset": "mnist_1", "dimensions": "3"},
    ],
)
def test_the_script_rebuilds_an_example(address, tmp_path):
    view = View(address)
    assert_script_gives(data_script(view), tmp_path, {"X": current_data(view).points})


def test_the_script_rebuilds_an_upload_with_its_reading(tmp_path):
    frame = load_example("swiss_roll", size=30).features.set_axis(["a'$x", 'b"', "c\\"], axis=1)
    files = {"it's $1.csv": frame.to_csv(index=False).encode(), "kinds.txt": b"p\nq\n" * 15}
    key = uploads.store_file(files["it's $1.csv"], "it's $1.csv", "ann")
    key = uploads.reread(key, "ann", {"skip_rows": 0}, ("kinds.txt", files["kinds.txt"]))
    view = View({"dataset": key, "columns": "3,1-2", "scaling": "standardize"})
    assert_script_gives(data_script(view), tmp_path, {"X": current_data(view).points}, files=files)


def test_the_script_rebuilds_a_derived_table_from_its_export(tmp_path):
    table = load_example("swiss_roll", size=30)
    view = View({"dataset": uploads.store_table(table, "Drawn", "ann")})
    files = {"table.csv": to_csv(table.frame)}
    assert_script_gives(data_script(view), tmp_path, {"X": current_data(view).points}, files=files)
