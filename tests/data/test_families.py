"""Components, layouts, maps and constant columns, from the text of a file to its points."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA

from manifold_core.data import Table, as_table, prepare, read_table, read_text
from manifold_core.data.table import Column

RANDOM = np.random.default_rng(0)
SCORES = PCA().fit_transform(load_iris().data).round(4)
AGE = RANDOM.uniform(18, 90, 150).round(1)
SIZES = pd.DataFrame(RANDOM.normal(size=(150, 3)) @ RANDOM.random((3, 3)), columns=list("abc"))


def opened(frame, **options):
    return prepare(read_text(frame.to_csv(index=False)), **options)


@pytest.mark.parametrize(
    "pattern",
    [
        "PC{}",
        "pc_{}",
        "Comp.{}",
        "X_pca_{}",
        "Axis {} (9%)",
        "PCoA{}",
        "genoPC{}",
        "MDS{}",
        "PC{}_AVG",
    ],
)
def test_named_components_are_used_as_they_are_and_the_rest_annotates(pattern):
    # One species only: these scores are neither centred nor uncorrelated.
    frame = pd.DataFrame(SCORES[:50], columns=[pattern.format(n) for n in range(1, 5)])
    data = opened(frame.assign(age=AGE[:50]).iloc[:, ::-1])
    assert np.array_equal(data.points, SCORES[:50, :2])
    assert np.allclose(data.all_columns + data.centre, SCORES[:50])
    assert data.annotations == ("age",)
    assert np.array_equal(data.numbers["age"], AGE[:50])


def test_components_without_the_first_are_still_components():
    frame = pd.DataFrame(SCORES[:50, 1:], columns=["LSI_2", "LSI_3", "LSI_4"])
    data = opened(frame.assign(age=AGE[:50]))
    assert np.array_equal(data.points, SCORES[:50, 1:3])
    assert data.annotations == ("age",)


@pytest.mark.parametrize("names", [["t1", "t2", "t3", "t4"], ["first", "second", "third", "last"]])
def test_scores_under_any_name_are_known_by_their_values(names):
    assert np.array_equal(opened(pd.DataFrame(SCORES, columns=names)).points, SCORES[:, :2])


def test_independent_measurements_and_similar_names_are_not_taken_for_components_or_maps():
    frame = pd.DataFrame(RANDOM.normal(size=(20_000, 2)) * [1000, 1], columns=["x1", "x2"])
    assert opened(frame).scaling == "standardize"
    for names in (["PC 34:1", "PC 36:2", "SM 18:1"], ["lat_accel", "long_accel", "speed"]):
        assert len(opened(SIZES.set_axis(names, axis=1)).columns) == 3


def test_a_table_stored_with_every_number_as_a_feature_opens_on_its_components():
    frame = pd.DataFrame({"age": AGE, "PC1": SCORES[:, 0], "PC2": SCORES[:, 1]})
    table = Table(frame, tuple(Column(name, "feature") for name in frame))
    assert np.array_equal(prepare(table).points, SCORES[:, :2])
    assert prepare(table, columns=["age", "PC1", "PC2"]).scaling == "standardize"
    chosen = read_text(frame.to_csv(index=False)).with_features(list(frame))
    assert prepare(chosen).columns == ("age", "PC1", "PC2")


def test_a_column_that_is_only_embedded_cannot_drown_the_drawn_ones():
    data = opened(SIZES.assign(c=1000 * SIZES["c"]), method="columns")
    assert np.allclose(data.all_columns.std(axis=0), 1)


@pytest.mark.parametrize(
    ("across", "up"),
    [("long", "lat"), ("decimalLongitude", "decimalLatitude"), ("Lon (°E)", "Lat (°N)")],
)
def test_longitude_and_latitude_open_as_a_map(across, up):
    places = RANDOM.normal([170, -20], [20, 2], (150, 2))
    data = opened(pd.DataFrame({up: places[:, 1], "depth": AGE, across: places[:, 0]}))
    assert np.allclose(data.points, places)
    assert data.annotations == ("depth",)


@pytest.mark.parametrize(
    ("title", "names"),
    [("UMAP", ["UMAP_1", "UMAP_2"]), ("UMAP", ["umap_x", "umap_y"]), ("t-SNE", ["tSNE1", "tSNE2"])],
)
def test_a_layout_is_no_coordinate_unless_there_is_nothing_else(title, names):
    layout = pd.DataFrame(RANDOM.normal(size=(150, 2)) * [9, 1], columns=names)
    data = opened(SIZES.join(layout))
    assert (data.columns, data.annotations) == (("a", "b", "c"), ())
    assert np.allclose(data.layouts[title], layout)
    assert np.allclose(opened(layout.assign(age=AGE)).points, layout)


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize(
    "constant",
    [
        np.full(150, 0.1),
        np.where(np.arange(150) % 9, 1e6 + 0.3, np.nan),
        1 + 2.2e-16 * RANDOM.integers(-1, 2, 150),
        1 + 6e-8 * RANDOM.integers(-2, 3, 150),
        1.1e-16 * RANDOM.integers(-2, 3, 150),
    ],
    ids=["decimal", "gaps", "double", "single", "zero"],
)
def test_a_constant_column_changes_nothing(constant, width):
    frame = SIZES.iloc[:, :width]
    padded = frame.assign(dose=constant).iloc[:, [width, *range(width)]]
    assert np.allclose(opened(padded).points, opened(frame).points)
    assert np.allclose(opened(padded, columns=list(padded)).points, opened(frame).points)
    assert any("“dose”" in note for note in opened(padded).notes)


def test_new_rows_keep_their_own_ids_and_are_matched_in_any_order_and_case():
    data = prepare(as_table(SIZES), scaling="standardize")
    new = SIZES.iloc[:3, ::-1].rename(columns=str.upper).set_axis(["p", "q", "r"])
    new.loc["q", "A"] = np.nan
    placed = data.for_rows(new)
    assert (list(placed.row_ids), placed.row_of("r")) == (["p", "r"], 1)
    assert np.allclose(placed.points, data.points[[0, 2]])
    assert np.allclose(data.for_rows(SIZES.to_numpy()).points, data.points)
    with pytest.raises(ValueError, match="No point has the id “q”"):
        placed.row_of("q")


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("misread/iris_pca.csv", 4),
        ("misread/pca_age.csv", 5),
        ("misread/equal_variance.eigenvec", 2),
        ("misread/near_constant.csv", 2),
        ("uploads/pbmc_pca.csv", 30),
    ],
)
def test_real_files_open_as_they_are(shared, name, columns):
    data = prepare(read_table(shared / "data" / name))
    assert (data.method, data.scaling, len(data.columns)) == ("columns", "none", columns)


def test_an_array_is_placed_with_or_without_the_columns_that_were_left_out():
    values = np.insert(SIZES.to_numpy(), 1, 0, axis=1)
    data = prepare(as_table(values), columns=[f"column {n}" for n in (4, 2, 1, 3)])
    for rows in (values[:, [3, 1, 0, 2]], values[:, [3, 0, 2]]):
        assert np.allclose(data.transform(rows), data.points)
    assert np.allclose(data.for_rows(values[:, [3, 0, 2]]).points, data.points)


def test_ratings_named_like_components_are_measurements():
    ratings = pd.DataFrame(RANDOM.integers(1, 6, (150, 4)), columns=["comp1", "comp2", "q1", "q2"])
    assert len(opened(ratings).columns) == 4
