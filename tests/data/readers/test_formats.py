import gzip
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse

from manifold_core.data.readers import read_table
from manifold_core.data.table import Part
from tests.data.tables import CLASSES, CSV, FRAME, POINTS, lines, notes, saved, workbook

WORDS = [f"w{i}" for i in range(len(POINTS))]
ARFF = (
    "% Points\n@RELATION r\n@ATTRIBUTE 'my id' string\n@attribute a numeric\n@attribute b real\n"
    "@attribute c real\n@attribute kind {0,1}\n@data\n% Rows\n" + lines("'é, {i}', {a},{b},{c},1")
)


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("points.csv", CSV)


def tensors(file, shape):
    column = pa.FixedShapeTensorArray.from_numpy_ndarray(POINTS.reshape(shape))
    pyarrow.parquet.write_table(pa.table({"word": WORDS, "x": column}), file)


FILES = {
    "Parquet with tensors": saved(tensors, (40, 3)),
    "Parquet with tensors of two axes": saved(tensors, (40, 1, 3)),
    "Parquet with nested lists": pd.DataFrame({"x": POINTS[:, None].tolist()}).to_parquet(),
    "npy with a vector in a field": saved(np.save, POINTS.view([("x", "f8", 3)])),
    "xlsx": saved(FRAME.to_excel),
    "xlsx away from the corner": saved(FRAME.to_excel, startrow=3, startcol=2),
    "xlsx with numbers as text": saved(FRAME.astype(str).to_excel),
    "xlsx with a title, units and notes": workbook(
        About=[["Collected in", 2024]],
        Data=[["Scores"], [], ["a", "b", "c"], ["mm", "mm", "g"], *POINTS.tolist(), [], ["n", 40]],
    ),
    "npy": saved(np.save, POINTS),
    "npy on its side": saved(np.save, POINTS.T.astype(">f8")),
    "npy with fields": saved(np.save, FRAME.to_records()),
    "npz": saved(np.savez_compressed, y=CLASSES, X=POINTS, seed=3),
    "npz of vectors": saved(np.savez, **FRAME, label=CLASSES),
    "mat": saved(scipy.io.savemat, {"Y": POINTS.T, "id": np.array(WORDS, dtype=object)}),
    "mat with a struct": saved(scipy.io.savemat, {"s": {"X": POINTS, "y": CLASSES}}),
    "sparse mat": saved(scipy.io.savemat, {"X": scipy.sparse.csc_array(POINTS)}),
    "Parquet": FRAME.assign(kind=pd.Categorical(WORDS), day=pd.Timestamp("2024")).to_parquet(),
    "Parquet with an index": FRAME.set_index(POINTS[:, 0]).to_parquet(),
    "Parquet with vectors": pd.DataFrame({"word": WORDS, "vector": list(POINTS)}).to_parquet(),
    "JSON lines": FRAME.to_json(orient="records", lines=True).encode(),
    "JSON vectors": json.dumps(dict(zip(WORDS, POINTS.tolist(), strict=True))).encode(),
    "JSON nested": json.dumps([{"at": row} for row in FRAME.to_dict("records")]).encode(),
    **{
        f"JSON {orient}": FRAME.to_json(orient=orient).encode()
        for orient in ["records", "columns", "index", "split", "values", "table"]
    },
    "ARFF": ARFF.encode(),
    "gzip": gzip.compress(CSV.encode()),
    "zip": saved(zipped),
}


@pytest.mark.parametrize("form", FILES)
def test_every_format_gives_the_same_points_whatever_its_name(form):
    np.testing.assert_array_equal(read_table(FILES[form], name="data.csv").features, POINTS)


@pytest.mark.parametrize("form", ["xlsx", "npy", "npz", "mat", "Parquet", "JSON records", "gzip"])
def test_a_file_cut_short_is_refused(form):
    with pytest.raises(ValueError, match=r"cut short|broken"):
        read_table(FILES[form][: len(FILES[form]) // 4])


def test_sheets_are_listed_and_can_be_chosen():
    data = workbook(First=POINTS, Second=[[], ["x", "y"], [1, 2], [3, "lost"], [5, 6]])
    assert read_table(data).reading.parts == (Part("First", 40, 3), Part("Second", 4, 2))
    assert "“lost” in row 4 is not a number" in notes(read_table(data, part="Second"))
    with pytest.raises(ValueError, match=r"no sheet named “Third”.*“First” and “Second”"):
        read_table(data, part="Third")


def test_arrays_can_be_chosen_and_transposed_and_bring_their_labels():
    data = saved(np.savez, X=POINTS, other=POINTS[:5], y=CLASSES)
    assert read_table(data).metadata["y"].tolist() == CLASSES.tolist()
    turned = read_table(data, part="other", transpose=True)
    np.testing.assert_array_equal(turned.features, POINTS[:5].T)


def test_a_stack_of_images_is_flattened():
    images = np.random.default_rng(0).integers(0, 256, (30, 4, 5))
    table = read_table(saved(np.save, images))
    np.testing.assert_array_equal(table.features, images.reshape(30, 20))
    assert table.facts.image_shape == (4, 5)


def test_nothing_is_unpickled(tmp_path):
    class Trace:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    objects = np.array([Trace(), 1], dtype=object)
    for data in [pickle.dumps(Trace()), saved(np.save, objects), saved(np.savez, X=objects)]:
        with pytest.raises(ValueError, match="pickle"):
            read_table(data)
    assert "pickled" in notes(read_table(saved(np.savez, X=POINTS, names=objects)))
    assert not (tmp_path / "unpickled").exists()


def test_bytes_are_utf8_labels():
    towns = np.array(["Zürich".encode(), "Łódź".encode()] * 20)
    table = read_table(saved(np.savez, X=POINTS, town=towns))
    assert table.metadata["town"][:3].tolist() == ["Zürich", "Łódź", "Zürich"]


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("stem", ["gene", "ген"])
def test_a_wide_structured_array(stem):
    frame = pd.DataFrame(np.tile(POINTS, 300)).add_prefix(stem)
    table = read_table(saved(np.save, frame.to_records(index=False)))
    pd.testing.assert_frame_equal(table.features, frame)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"a,b\n", "no rows"),
        (b"[]", "no rows"),
        (b"cat\ndog\nhen\n", "no numbers"),
        (b"a,b\n1,2\n<3,4\n5,x\n6,7\n", "“<3” in line 3 is not a number"),
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "a picture"),
        (np.random.default_rng(0).bytes(999), "binary"),
        (saved(np.save, 1j * POINTS), "complex"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_a_table_is_refused_with_the_cause(data, cause):
    with pytest.raises(ValueError, match=cause):
        read_table(data)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"Cannot open .*absent\.csv"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("name", "shape", "unused"),
    [
        ("spiral.txt", (312, 2), ["column 3"]),
        ("s1.txt", (5000, 2), []),
        ("faithful_R_write_csv2.csv", (272, 2), ["column 1"]),
        ("small_plink.eigenvec", (33, 3), ["column 1", "column 2"]),
        ("winequality-red.csv", (1599, 11), ["quality"]),
        ("projector_vecs.tsv", (999, 16), []),
        ("ecoli.arff", (336, 7), ["class"]),
        ("penguins.csv", (342, 4), ["species", "island", "sex", "year"]),
    ],
)
def test_real_uploads(shared, name, shape, unused):
    table = read_table((shared / "data/uploads" / name).read_bytes())
    assert table.features.shape == shape
    assert list(table.metadata) == unused


def test_real_workbook_and_projector_files(shared):
    folder = shared / "data/uploads"
    sheets = read_table(folder / "datasets.xlsx").reading.parts
    sizes = [len(read_table(folder / "datasets.xlsx", part=s.name).features) for s in sheets]
    assert sizes == [32, 71, 1000]
    table = read_table(folder / "projector_vecs.tsv", labels=folder / "projector_meta.tsv")
    assert table.metadata["label"][:3].tolist() == ["<OOV>", "s", "said"]
    with pytest.raises(ValueError, match="no numbers"):
        read_table(folder / "projector_meta.tsv")
