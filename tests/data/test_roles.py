import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine

from manifold_core.data.readers import read_table, read_text
from tests.data.tables import saved

ROWS = 120
RANDOM = np.random.default_rng(0)
SIZES = pd.DataFrame(RANDOM.normal(size=(ROWS, 2)), columns=["width", "depth"])


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("body_mass", RANDOM.integers(1950, 2050, ROWS), "feature"),
        ("eggs", RANDOM.poisson(3, ROWS), "feature"),
        ("cell_count", RANDOM.integers(0, 3, ROWS), "feature"),
        ("cluster_size", RANDOM.integers(5, 50, ROWS), "feature"),
        ("age_years", RANDOM.integers(18, 80, ROWS), "feature"),
        ("NO", RANDOM.integers(0, 90, ROWS), "feature"),
        ("index", RANDOM.normal(size=ROWS), "feature"),
        ("year", RANDOM.integers(2007, 2010, ROWS), "label"),
        ("seurat_clusters", RANDOM.poisson(3, ROWS), "label"),
        ("smoker", RANDOM.random(ROWS) < 0.1, "label"),
        ("k", RANDOM.integers(1, 4, ROWS), "label"),
        ("patientId", RANDOM.choice(10**6, ROWS, replace=False), "id"),
        ("obs#", RANDOM.permutation(ROWS), "id"),
        ("timestamp", 1.7e9 + RANDOM.random(ROWS), "other"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_whole_numbers_are_measurements_unless_they_are_ids_years_or_classes(name, values, role):
    table = read_text(SIZES.assign(**{name: 1 * values}).to_csv(index=False))
    assert [column.role for column in table.columns] == ["feature", "feature", role]


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.poisson(2, (ROWS, 6)),
        RANDOM.integers(1, 6, (ROWS, 8)),
        RANDOM.integers(0, 2, (ROWS, 30)),
        RANDOM.integers(0, 256, (ROWS, 2)),
        np.indices((8, 8)).reshape(2, -1).T,
        np.arange(50)[:, None] * [1, 2],
    ],
    ids=["counts", "ratings", "bits", "pixels", "grid", "line"],
)
def test_a_table_of_whole_numbers_keeps_every_column(values):
    np.testing.assert_array_equal(read_table(saved(np.savetxt, values, fmt="%d")).features, values)


@pytest.mark.parametrize("load", [load_digits, load_iris, load_wine])
def test_an_unnamed_class_is_found_first_or_last(load):
    data, target = load(return_X_y=True)
    for values in [np.c_[data, target], np.c_[target, data], data]:
        np.testing.assert_array_equal(read_table(saved(np.save, values)).features, data)


@pytest.mark.parametrize("names", ["xyz", "XYZ"])
def test_heights_on_a_lattice_keep_all_three_axes(names):
    values = np.c_[np.indices((12, 10)).reshape(2, -1).T, SIZES["width"]]
    table = read_text(pd.DataFrame(values, columns=list(names)).to_csv(index=False))
    np.testing.assert_array_equal(table.features, values)


def test_row_names_that_r_has_read_back_are_an_id_after_filtering_too():
    frame = SIZES.assign(X=3 * np.arange(ROWS) + 1)[["X", "width", "depth"]]
    assert list(read_text(frame.to_csv()).features) == ["width", "depth"]


def test_a_mostly_empty_column_costs_no_rows_unless_it_is_needed():
    frame = SIZES.assign(mean=SIZES.mean().reset_index(drop=True))
    table = read_text(frame.to_csv(index=False))
    np.testing.assert_array_equal(table.features, SIZES)
    assert "Not a coordinate: “mean” (mostly empty)." in table.notes
    assert read_text(frame[["width", "mean"]].to_csv(index=False)).features.shape == (2, 2)
