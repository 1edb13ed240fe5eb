"""AnnData files: an `obsm` entry as coordinates, with `obs` and chosen genes as annotations.

`anndata.read_h5ad` would load every layer and graph, so each element is read by itself.
"""

import difflib
from collections.abc import Sequence
from typing import Any, BinaryIO

import h5py
import numpy as np
import pandas as pd

from manifold_core.data import limits
from manifold_core.data.readers.arrays import dense
from manifold_core.data.readers.contents import Contents, quoted, quoted_list, remark_on_part
from manifold_core.data.readers.records import plain_contents
from manifold_core.data.table import Facts, Part, Reading, TableError

_AXES = {"pca": "PC", "umap": "UMAP", "tsne": "tSNE", "diffmap": "DC"}


def read_h5ad(file: BinaryIO, options: Reading) -> Contents:
    with h5py.File(file, "r") as root:
        if name := root.visititems_links(lambda name, link: _if_external(root, name, link)):
            raise TableError(f"{quoted(name)} in this HDF5 file refers to another file.")
        if not all("_index" in root.get(key, root).attrs for key in ("obs", "var")):
            raise TableError("This HDF5 file is not an .h5ad file of anndata 0.7 or later.")
        arrays = dict(root.get("obsm", {})) | {key: root[key] for key in root if key == "X"}
        shapes = {name: shape for name in arrays if len(shape := _shape(arrays[name])) == 2}
        if not (parts := tuple(Part(name, *shape) for name, shape in shapes.items())):
            raise TableError("The AnnData file has no X and nothing in obsm. Run a PCA first.")
        name, genes = options.part or max(parts, key=_merit).name, options.genes or ()
        remarks = remark_on_part(parts, name, "array")
        maps = [
            part.name for part in parts if 0 < part.columns <= 3 and part.name not in (name, "X")
        ]
        limits.check_shape(shapes[name][0], shapes[name][1] + len(root["obs"]) + len(genes))

        obs = _read(root["obs"])
        contents = Contents(pd.DataFrame(), Reading(part=name, parts=parts, genes=genes), remarks)
        contents.annotate(pd.DataFrame({"barcode": obs.index.astype("str")}), "obs_names", "id")
        contents.annotate(_coordinates(root, name, arrays[name]), "", "feature")
        for other in maps:
            contents.annotate(_coordinates(root, other, arrays[other]), "from obsm", "other")
        if len(obs.columns):
            contents.annotate(plain_contents(dict(obs.items())).frame, "from obs")
        if genes:
            contents.annotate(_expression(root, genes), "a gene", "other")
    if name != "X":
        contents.facts = Facts(preparation={"method": "columns", "scaling": "none"})
    return contents


def _if_external(root: h5py.File, name: str, link: object) -> str | None:
    """HDF5 can draw on other files by their paths, which an upload must not."""
    node = root[name] if isinstance(link, h5py.HardLink) else None
    is_outside = isinstance(node, h5py.Dataset) and (node.external or node.is_virtual)
    return name if is_outside or isinstance(link, h5py.ExternalLink) else None


def _shape(node: Any) -> tuple[int, ...]:
    if "column-order" in node.attrs:
        return _read(node).select_dtypes("number").shape
    return tuple(map(int, getattr(node, "shape", None) or node.attrs.get("shape", ())))


def _merit(part: Part) -> tuple[int, ...]:
    """PCA, then any other latent space, then a map in 2-D or 3-D, and last the genes."""
    return part.name == "X_pca", "pca" in part.name.lower(), part.name != "X", part.columns > 3


def _read(node: Any) -> Any:
    """An element, once its declared size has been checked."""
    from anndata.io import read_elem  # It takes a second to import.

    sizes = [getattr(node, "nbytes", 0)]
    if isinstance(node, h5py.Group):
        node.visititems(lambda _, inner: sizes.append(getattr(inner, "nbytes", 0)))
    limits.check_unpacked(sum(sizes))
    return read_elem(node)


def _coordinates(root: h5py.File, name: str, node: Any) -> pd.DataFrame:
    stored, stem = _read(node), name.removeprefix("X_")
    stored = stored.select_dtypes("number") if isinstance(stored, pd.DataFrame) else stored
    values = dense(stored).astype(np.float64)
    names = [f"{_AXES.get(stem.lower(), stem + ' ')}{j + 1}" for j in range(values.shape[1])]
    names = _read(root["var"]).index if name == "X" else getattr(stored, "columns", names)
    return pd.DataFrame(values, columns=names, copy=False)


def _expression(root: h5py.File, genes: Sequence[str]) -> pd.DataFrame:
    """The genes' values, from `raw` where there is one, as in scanpy's plots."""
    group = root["raw"] if "raw/X" in root else root
    var = _read(group["var"]) if "X" in group else pd.DataFrame()
    spellings = [*(var[key] for key in var if "symbol" in key or "name" in key), var.index]
    known = {str(name): j for names in spellings for j, name in enumerate(names)}
    known = {name.upper(): j for name, j in known.items()} | known
    for gene in genes:
        if gene.upper() not in known:
            close = difflib.get_close_matches(gene.upper(), known)
            advice = f" The nearest names are {quoted_list(close)}." * bool(close)
            raise TableError(f"There is no gene named {quoted(gene)}.{advice}")
    wanted = [known.get(gene, known[gene.upper()]) for gene in genes]
    columns, order = np.unique(wanted, return_inverse=True)
    X = group["X"]
    values = X[:, columns] if isinstance(X, h5py.Dataset) else _sparse_columns(X, columns)
    return pd.DataFrame(values[:, order].astype(np.float64), columns=list(genes))


def _sparse_columns(X: h5py.Group, columns: np.ndarray) -> np.ndarray:
    """A block of entries at a time. anndata 0.12.6's own slicing fails under SciPy 1.17."""
    values, starts = np.zeros((_shape(X)[0], len(columns))), X["indptr"][: max(_shape(X)) + 1]
    for first in range(0, len(X["data"]), limits.BLOCK_CELLS):
        block = slice(first, first + limits.BLOCK_CELLS)
        inner = X["indices"][block]
        outer = np.searchsorted(starts, first + np.arange(len(inner)), side="right") - 1
        i, j = (inner, outer) if X.attrs["encoding-type"] == "csc_matrix" else (outer, inner)
        found = np.isin(j, columns)
        np.add.at(values, (i[found], np.searchsorted(columns, j[found])), X["data"][block][found])
    return values
