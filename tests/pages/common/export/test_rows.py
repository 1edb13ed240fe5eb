import io

import numpy as np
import pandas as pd
import pytest

from manifold_core.data import prepare, read_table
from pages.common.export import coordinates_table, rows_table
from pages.common.export.spreadsheet import to_csv


@pytest.mark.parametrize("has_ids", [True, False])
def test_results_paste_beside_their_source(has_ids, tmp_path):
    source = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
    source["cluster"] = ["ant", "bee"] * 20
    source.loc[[0, 7, 39], "y"] = np.nan
    if has_ids:
        source.insert(0, "id", [f"sample {n}" for n in range(40)])
    source.to_csv(tmp_path / "source.csv", index=False)
    data = prepare(read_table(tmp_path / "source.csv"), method="columns", scaling="none")
    points = np.arange(len(data.points))[:0:-1]
    results = pd.DataFrame({"x": data.points[points, 0], "cluster": 2, "far": False, "one": 1.0})

    written = to_csv(rows_table(data, results, points))
    table = pd.read_csv(io.BytesIO(written), dtype=str)
    first = "id" if has_ids else "row"
    assert list(table) == [first, "cluster (source)", "x", "cluster", "far", "one"]
    assert list(table[first]) == list(source["id"] if has_ids else map(str, range(1, 41)))
    assert list(table["cluster (source)"]) == list(source["cluster"])
    left_out = [0, 1, 7, 39]
    assert table.loc[left_out, list(results)].isna().all(axis=None)
    kept = table.drop(index=left_out)
    np.testing.assert_allclose(kept["x"].astype(float), source["x"].drop(index=left_out))
    assert set(map(tuple, kept[["cluster", "far", "one"]].to_numpy())) == {("2", "False", "1.0")}


def test_coordinates_come_in_the_columns_units_and_in_the_models(tmp_path):
    source = pd.DataFrame(np.random.default_rng(0).normal([40, 4000], [5, 800], (30, 2)))
    source.set_axis(["bill", "mass"], axis=1).to_csv(tmp_path / "source.csv", index=False)
    table = read_table(tmp_path / "source.csv")
    data = prepare(table, method="columns", scaling="standardize")
    coordinates = coordinates_table(data, data.points)
    np.testing.assert_allclose(coordinates[["bill", "mass"]], source)
    np.testing.assert_array_equal(coordinates[list(data.axis_names)], data.points)
    data = prepare(table, method="columns", scaling="none")
    assert list(coordinates_table(data, data.points)) == ["bill", "mass"]
