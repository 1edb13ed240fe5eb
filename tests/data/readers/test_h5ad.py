import tracemalloc

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from manifold_core.backend import table_files
from manifold_core.data import prepare, read_table
from tests.data.tables import CLASSES, saved

# anndata 0.12 warns of pandas options that it uses, and of the large file's bare arrays.
pytestmark = pytest.mark.filterwarnings("ignore:The '.*' option", "ignore:Element .* metadata")

random = np.random.default_rng(0)
COUNTS = random.poisson(0.7, (40, 12)).astype(np.float32)
OBSM = {
    "X_umap": random.normal(size=(40, 2)),
    "X_pca": random.normal(size=(40, 5)) * [99, 1, 1, 1, 1],
}
OBSM |= {
    "X_scvi": random.normal(size=(40, 4)) * [99, 1, 1, 1],
    "X_tsne": random.normal(size=(40, 2)),
}
BARCODES = [f"AAC{i}-1" for i in range(40)]


def write(path, kind=scipy.sparse.csr_matrix, obsm=OBSM, raw=False):
    # anndata 0.12 cannot write the strings of pandas 3.
    with pd.option_context("future.infer_string", False):
        obs = {"type": pd.Categorical(np.array(["B", "T", "NK"])[CLASSES]), "n_genes": range(40)}
        obs |= {"leiden": pd.Categorical(CLASSES.astype(str)), "kept": CLASSES > 0}
        obs |= {"well": [f"w{i}" for i in range(40)]}
        var = pd.DataFrame({"symbol": [f"Cd{j}" for j in range(12)]}).rename(index="ENS{}".format)
        data = anndata.AnnData(kind(COUNTS), pd.DataFrame(obs, index=BARCODES), var, obsm=obsm)
        if obsm:
            data.obsm["notes"] = pd.DataFrame({"who": "a", "score": 0.5}, index=BARCODES)
        if raw:
            data.raw = data
            data = data[:, :3].copy()
        data.write_h5ad(path)
    return path


def test_pca_gives_the_points_and_the_rest_describes_them(tmp_path):
    table = read_table(write(tmp_path / "cells.h5ad").read_bytes())
    data = prepare(table)
    np.testing.assert_array_equal(table.features, OBSM["X_pca"])
    np.testing.assert_array_equal(data.points, OBSM["X_pca"][:, :2])
    np.testing.assert_array_equal(data.layouts["UMAP"], OBSM["X_umap"])
    np.testing.assert_array_equal(data.layouts["t-SNE"], OBSM["X_tsne"])
    assert table.row_ids.tolist() == BARCODES
    assert table.names("label") == ["type", "leiden", "kept"]
    assert table.frame["type"][:3].tolist() == ["B", "T", "NK"]


def test_another_entry_or_the_genes_can_be_the_coordinates(tmp_path):
    path = write(tmp_path / "cells.h5ad")
    np.testing.assert_array_equal(
        prepare(read_table(path, part="X_scvi")).points, OBSM["X_scvi"][:, :2]
    )
    assert list(read_table(path, part="X_umap").features) == ["UMAP1", "UMAP2"]
    bare = read_table(write(tmp_path / "bare.h5ad", obsm={}))
    np.testing.assert_array_equal(bare.features, COUNTS)
    assert bare.features.columns[0] == "ENS0"


@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("raw", [False, True])
def test_chosen_genes_are_annotations(tmp_path, kind, raw):
    table = read_table(write(tmp_path / "cells.h5ad", kind, raw=raw), genes=["ENS9", "CD2"])
    np.testing.assert_array_equal(table.metadata[["ENS9", "CD2"]], COUNTS[:, [9, 2]])
    assert table_files.unpack(*table_files.pack(table), "", "").reading == table.reading


def test_an_unknown_gene_gets_the_nearest_names(tmp_path):
    with pytest.raises(ValueError, match=r"no gene named “Cd111”.*11”"):
        read_table(write(tmp_path / "cells.h5ad"), genes=["Cd111"])


def test_a_large_matrix_is_never_whole_in_memory(tmp_path):
    rows, genes = 10_000, 10_000
    with (
        h5py.File(tmp_path / "large.h5ad", "w") as root,
        pd.option_context("future.infer_string", False),
    ):
        for key, count in [("obs", rows), ("var", genes)]:
            anndata.io.write_elem(root, key, pd.DataFrame(index=[f"n{i}" for i in range(count)]))
        root["obsm/X_pca"] = random.normal(size=(rows, 4))
        root.create_dataset("X", (rows, genes), "f4", fillvalue=2)[-1, -1] = 7
    tracemalloc.start()
    table = read_table(tmp_path / "large.h5ad", genes=[f"n{genes - 1}"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.frame.iloc[-2:, -1].tolist() == [2, 7]
    assert peak < rows * genes


def test_other_hdf5_files_and_references_to_other_files_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"not an \.h5ad"):
        read_table(saved(lambda file: h5py.File(file, "w").close()))
    (tmp_path / "other").write_bytes(bytes(640))
    with h5py.File(path := write(tmp_path / "cells.h5ad"), "a") as root:
        root.create_dataset("obsm/x", (40, 2), "f8", external=[(str(tmp_path / "other"), 0, 640)])
    with pytest.raises(ValueError, match="refers to another file"):
        read_table(path)
