import pytest

from manifold_core.data.readers import read_text
from tests.data.tables import notes

TEXT = "name,x,y,z,kind\np,0.5,1.5,,a\nq,1.5,inf,2.5,\nr,2.5,3.5,4.5,a\ns,1e300,0.5,1.5,b\n"


def test_only_gaps_in_chosen_columns_drop_rows():
    table = read_text(TEXT)
    assert table.row_ids.tolist() == ["r", "s"]
    assert "a missing value in “z” or an infinity in “y”: data rows 1 and 2." in notes(table)
    other = table.with_features(["x", "z"])
    assert other.row_ids.tolist() == ["q", "r", "s"]
    assert other.features["x"].tolist() == [1.5, 2.5, 1e300]
    assert list(other.metadata) == ["name", "y", "kind"]


def test_rows_without_ids_are_numbered_as_they_came():
    assert read_text("x,y\n0.5,1\n,2\n1.5,7\n").row_ids.tolist() == [1, 3]


@pytest.mark.parametrize(("name", "cause"), [("kind", "cannot be"), ("w", "no column named")])
def test_only_a_numeric_column_can_be_chosen(name, cause):
    with pytest.raises(ValueError, match=cause):
        read_text(TEXT).with_features(["x", name])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n", "Only one row"),
        ("id,x\n1,2.5\n2,3.5\n", "Only “x” is a coordinate"),
        ("x,y\n" + "1,2\n" * 9, "All 9 points are identical"),
    ],
)
def test_too_little_data_is_explained(text, cause):
    assert cause in notes(read_text(text))
