import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manifold_core.data import Table, load_example, prepare, read_table, read_text
from manifold_core.data.drawing import drawn_table
from manifold_core.data.table import Column


def table(values, names=None):
    values = np.asarray(values, dtype=float)
    names = names or [f"c{n}" for n in range(values.shape[1])]
    return Table(pd.DataFrame(values, columns=names), tuple(Column(n, "feature") for n in names))


def cloud(rows=200, columns=4, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, columns)) @ random.normal(size=(columns, columns))


@pytest.mark.parametrize("shape", [(200, 6), (30, 400), (150, 1100), (1510, 1520)])
def test_principal_components_match_a_singular_value_decomposition(shape):
    values = cloud(*shape) + 1e7
    data = prepare(table(values), method="pca", n_dimensions=4, scaling="none")
    left, singular, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    assert np.allclose(np.abs(data.points), np.abs(left * singular)[:, :4], atol=1e-6)
    assert np.allclose(data.explained_variance, (singular**2 / (singular**2).sum())[:10])


@settings(max_examples=30)
@given(
    seed=st.integers(0, 1000),
    method=st.sampled_from(["columns", "pca"]),
    scaling=st.sampled_from(["none", "standardize", "common"]),
    n_dimensions=st.integers(2, 4),
)
def test_the_original_rows_transform_to_their_own_points(seed, method, scaling, n_dimensions):
    source = table(cloud(40, 5, seed) * [1, 2, 3, 40, 5] + 100)
    data = prepare(source, method=method, scaling=scaling, n_dimensions=n_dimensions)
    assert np.allclose(data.transform(source.frame.iloc[:, ::-1]), data.points)
    assert np.allclose(data.all_columns * data.scale + data.centre, source.frame)


@settings(max_examples=30)
@given(exponents=st.lists(st.integers(-20, 20), min_size=4, max_size=4))
def test_standardised_points_do_not_depend_on_units(exponents):
    plain = prepare(table(cloud()), scaling="standardize")
    other = prepare(table((cloud() + 50) * 10.0 ** np.array(exponents)), scaling="standardize")
    assert np.allclose(other.points, plain.points, atol=1e-8)


def test_two_columns_of_like_scale_are_used_exactly_as_they_are():
    values = load_example("moons").features.to_numpy() + 1e6
    data = prepare(table(values))
    assert np.array_equal(data.points, values)
    assert data.axis_names == ("c0", "c1")


@pytest.mark.parametrize("scales", [[1, 30], [1, 1, 1, 500], [1000, 1000, 1]])
def test_very_different_scales_are_standardised_and_that_is_said(scales):
    data = prepare(table(np.random.default_rng(0).normal(size=(200, len(scales))) * scales))
    assert np.allclose(data.all_columns.std(axis=0), 1)
    assert any("standardised" in note for note in data.notes)


def test_uploaded_pixels_are_not_standardised():
    assert prepare(table(load_example("mnist_0_to_4").features)).scaling == "none"


def test_exported_components_are_not_rotated_again():
    scores = np.linalg.svd(cloud(200, 10) - cloud(200, 10).mean(axis=0), full_matrices=False)[0]
    assert np.array_equal(prepare(table(scores)).points, scores[:, :2])
    named = table(scores[:50], [f"PC{n + 1}" for n in range(10)])
    assert np.array_equal(prepare(named).points, scores[:50, :2])


def test_a_gap_loses_a_row_only_in_a_column_that_is_used():
    values = cloud(50, 3)
    values[4, 2], values[9, 0] = np.nan, np.inf
    drawn = prepare(table(values), method="columns")
    assert set(range(1, 51)) - set(drawn.row_ids) == {10}
    assert "Not embedded, for gaps: “c2”." in drawn.notes
    rotated = prepare(table(values), method="pca")
    assert set(range(1, 51)) - set(rotated.row_ids) == {5, 10}
    assert any("Left out 2 of 50 rows" in note for note in rotated.notes)


def test_a_far_outlier_is_named_kept_and_can_be_left_out():
    values = load_example("arc").features.to_numpy().copy()
    values[16, 0] = 9999
    kept, trimmed = prepare(table(values)), prepare(table(values), trim=True)
    assert np.array_equal(kept.points, values)
    assert np.array_equal(trimmed.points, np.delete(values, 16, axis=0))
    assert "row 17" in kept.notes[-1]
    assert "Left out 1 far outlier: data row 17" in trimmed.notes[-1]


def test_more_components_than_the_data_has_are_lowered_with_a_note():
    flat = cloud(100, 3) @ np.random.default_rng(1).normal(size=(3, 8))
    data = prepare(table(flat), n_dimensions=6)
    assert data.n_dimensions == 3
    assert "only 3 dimensions" in data.notes[-1]


LINE = np.linspace(0, 1, 50)[:, None]


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        ([[1.5, 2.5]], {}, "only one row"),
        (LINE, {}, "Only one column, “c0”"),
        (np.full((20, 3), 0.1), {}, "identical"),
        (LINE * [1, 3] + 7, {}, "collinear"),
        (np.round(LINE * [1, 3.3, -2], 6), {}, "collinear"),
        (LINE * [1, 0], {}, "same value in “c1”"),
        (LINE * [1, np.nan], {}, "there are 0.*“c1”, with 50 missing"),
        (cloud(20, 2) * 1e200, {}, "too large"),
        (np.vstack([cloud(50, 2), [1e12, 1e12]]), {}, "outliers.*row 51"),
        (np.c_[LINE, LINE**2, 2 * LINE], {"method": "columns", "n_dimensions": 3}, "span only 2"),
        (cloud(), {"n_dimensions": 51}, "from 2 to 50"),
        (cloud(), {"scaling": "log"}, "scaling must be"),
        (cloud(), {"columns": ["c0", "height"]}, "no column named “height”"),
    ],
)
def test_data_with_no_shape_gets_its_cause_named(values, options, cause):
    with pytest.raises(ValueError, match=cause):
        prepare(table(values), **options)


def test_a_position_gives_back_the_image_that_lies_there():
    data = prepare(load_example("mnist_1"), n_dimensions=10)
    pixels = data.table.features.to_numpy()
    assert np.allclose(data.images.reshape(500, -1), pixels / 255)
    centred = pixels - pixels.mean(axis=0)
    directions = np.linalg.svd(centred, full_matrices=False)[2][:10]
    projected = (centred[:5] @ directions.T @ directions + pixels.mean(axis=0)).clip(0, 255)
    assert np.allclose(data.images_at(data.points[:5]).reshape(5, -1), projected / 255)


def test_new_rows_are_matched_by_name_or_without_a_header_by_position():
    data = prepare(table(cloud(50, 3)), columns=["c2", "c0", "c1"])
    expected = data.transform([[3.5, 1.5, 2.5], [6.5, 4.25, 0.5]])
    for text in ["c1,c2,c0\n2.5,3.5,1.5\n0.5,6.5,4.25", "1.5,2.5,3.5\n4.25,0.5,6.5"]:
        assert np.allclose(data.transform(read_text(text)), expected)
    with pytest.raises(ValueError, match="no column “c2”"):
        data.transform(read_text("c0,c1,d\n1.5,2.5,3.5\n4.25,0.5,6.5"))


@pytest.mark.parametrize(
    ("name", "rows", "method", "scaling"),
    [
        ("spiral.txt", 312, "columns", "none"),
        ("s1.txt", 5000, "columns", "none"),
        ("faithful_R_write_csv2.csv", 272, "columns", "standardize"),
        ("small_plink.eigenvec", 33, "columns", "none"),
        ("winequality-red.csv", 1599, "pca", "standardize"),
        ("projector_vecs.tsv", 999, "pca", "none"),
        ("datasets.xlsx", 32, "pca", "standardize"),
        ("ecoli.arff", 336, "pca", "none"),
        ("penguins.csv", 342, "pca", "standardize"),
    ],
)
def test_real_uploads_give_a_balanced_picture_by_default(shared, name, rows, method, scaling):
    data = prepare(read_table(shared / "data" / "uploads" / name))
    assert (len(data.points), data.method, data.scaling) == (rows, method, scaling)
    assert np.divide(*np.sort(data.points.std(axis=0))) > 1 / 3


def test_a_drawing_keeps_its_proportions_and_classes():
    data = prepare(drawn_table([[0, 0, 0], [1, 0, 0], [0.5, 1, 2]]))
    assert data.points.tolist() == [[-1.5, -1], [1.5, -1], [0, 1]]
    assert (list(data.labels), data.n_components) == (["1", "1", "3"], 2)


@pytest.mark.parametrize(
    "marks",
    [None, [], [[0, 0]], [[0, 2, 0]], [[0, 0, 9]], [[0, None, 0]], [{}], [[0, 0, 0]] * 20_001],
)
def test_a_malformed_drawing_is_refused(marks):
    with pytest.raises(ValueError, match=r"drawing|sheet"):
        drawn_table(marks)


@pytest.mark.parametrize("method", ["columns", "pca"])
@pytest.mark.parametrize("scaling", ["none", "standardize", "common"])
def test_points_go_back_to_the_columns_own_units(method, scaling):
    values = cloud(40, 3) * [1, 20, 300] + 100
    data = prepare(table(values), method=method, scaling=scaling, n_dimensions=3)
    assert np.allclose(data.inverse_transform(data.points), values)
    assert np.allclose(data.to_frame(data.points, reconstruct=True)[["c0", "c1", "c2"]], values)
    flat = prepare(table(values), method=method, scaling=scaling)
    assert np.allclose(flat.transform(flat.inverse_transform(flat.points)), flat.points)
    with pytest.raises(ValueError, match="2 coordinates, and got 3"):
        flat.inverse_transform(values)


def test_fifty_components_can_be_kept():
    data = prepare(table(cloud(200, 80)), n_dimensions=50)
    assert np.allclose(np.corrcoef(data.points.T), np.eye(50))
    assert len(data.axis_names) == 50
