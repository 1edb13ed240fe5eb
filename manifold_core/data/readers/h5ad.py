"""AnnData files: an `obsm` entry as coordinates, with `obs` and chosen genes as annotations.

`anndata.read_h5ad` would load every layer and graph, so each element is read by itself.
"""

import difflib
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from manifold_core.data import limits
from manifold_core.data.readers.arrays import dense
from manifold_core.data.readers.contents import Contents, quoted, quoted_list, remark_on_part
from manifold_core.data.readers.records import plain_contents
from manifold_core.data.table import Column, Facts, Part, Reading, TableError

_AXES = {"pca": "PC", "umap": "UMAP", "tsne": "tSNE", "diffmap": "DC"}
_BLOCK_CELLS = 5_000_000


def read_h5ad(file: BinaryIO, options: Reading) -> Contents:
    import h5py  # With anndata it takes a second to import, which other formats need not pay.

    with h5py.File(file, "r") as root:
        root.visititems_links(lambda name, link: _check_local(root, name, link))
        if not all("_index" in root.get(key, root).attrs for key in ("obs", "var")):
            raise TableError("This HDF5 file is not an .h5ad file of anndata 0.7 or later.")
        arrays = {**root.get("obsm", {}), "X": root.get("X")}
        shapes = {name: _shape(array) for name, array in arrays.items() if array is not None}
        parts = tuple(Part(name, *shape) for name, shape in shapes.items() if len(shape) == 2)
        if not parts:
            raise TableError("The AnnData file has no X and nothing in obsm. Run a PCA first.")
        name = options.part or max(parts, key=_merit).name
        remarks = remark_on_part(parts, name, "array")
        maps = [part.name for part in parts if part.columns <= 3 and part.name not in (name, "X")]
        genes, (rows, width) = options.genes or (), shapes[name]
        limits.check_shape(rows, width + len(root["obs"]) + 3 * len(maps) + len(genes))

        obs = _read(root["obs"])
        contents = plain_contents({"barcode": obs.index})
        numeric = contents.frame["barcode"].dtype == np.float64
        contents.known = {"barcode": Column("barcode", "id", "the names of the cells", numeric)}
        contents.annotate(_coordinates(root, name), "", role="feature")
        for other in maps:
            contents.annotate(_coordinates(root, other), "another embedding", role="other")
        if len(obs.columns):
            contents.annotate(plain_contents(dict(obs.items())).frame, "from obs")
        if genes:
            contents.annotate(_expression(root, genes), "a gene", role="other")
    contents.remarks, contents.reading = remarks, Reading(part=name, parts=parts, genes=genes)
    if name != "X":
        contents.facts = Facts(preparation={"method": "columns", "scaling": "none"})
    return contents


def _check_local(root: Any, name: str, link: Any) -> None:
    """HDF5 can draw on other files by their paths, which an upload must not."""
    node = None if hasattr(link, "filename") else root[name]
    if node is None or getattr(node, "external", None) or getattr(node, "is_virtual", False):
        raise TableError(f"{quoted(name)} in this HDF5 file refers to another file.")


def _shape(node: Any) -> tuple[int, ...]:
    if "_index" in node.attrs:  # a data frame, whose rows are those of obs
        return len(_read(node)), len(node.attrs["column-order"])
    return tuple(map(int, getattr(node, "shape", None) or node.attrs.get("shape", ())))


def _merit(part: Part) -> tuple[int, ...]:
    """PCA, then any other latent space, then a map in 2-D or 3-D, and last the genes."""
    return part.name == "X_pca", "pca" in part.name.lower(), part.name != "X", part.columns > 3


def _read(node: Any) -> Any:
    """An element, once its declared size has been checked."""
    from anndata.io import read_elem

    sizes = [getattr(node, "nbytes", 0)]
    if hasattr(node, "visititems"):
        node.visititems(lambda _, inner: sizes.append(getattr(inner, "nbytes", 0)))
    limits.check_unpacked(sum(sizes))
    return read_elem(node)


def _coordinates(root: Any, name: str) -> pd.DataFrame:
    stored = _read(root["X" if name == "X" else f"obsm/{name}"])
    values, stem = dense(stored).astype(np.float64), name.removeprefix("X_")
    stem = _AXES.get(stem.lower(), "PC" if "pca" in stem.lower() and values.shape[1] > 3 else stem)
    names = [f"{stem}{axis}" for axis in range(1, values.shape[1] + 1)]
    names = _read(root["var"]).index if name == "X" else getattr(stored, "columns", names)
    return pd.DataFrame(values, columns=names, copy=False)


def _expression(root: Any, genes: Sequence[str]) -> pd.DataFrame:
    """The genes' values, from `raw` where there is one, as in scanpy's plots."""
    from anndata.io import sparse_dataset

    group = next((root[key] for key in ("raw", "/") if f"{key}/X" in root), None)
    if group is None:
        raise TableError("The AnnData file has no X to take genes from.")
    var = _read(group["var"])
    spellings = [var.index, *(var[key] for key in var if "symbol" in key or "name" in key)]
    known = {str(name): j for names in spellings[::-1] for j, name in enumerate(names)}
    known = {name.upper(): j for name, j in known.items()} | known
    for gene in genes:
        if gene not in known and gene.upper() not in known:
            close = difflib.get_close_matches(gene.upper(), known)
            advice = f" The nearest names are {quoted_list(close)}." * bool(close)
            raise TableError(f"There is no gene named {quoted(gene)}.{advice}")
    columns = [known[gene if gene in known else gene.upper()] for gene in genes]
    kind, (rows, width) = group["X"].attrs.get("encoding-type"), _shape(group["X"])
    X = sparse_dataset(group["X"]) if kind in ("csr_matrix", "csc_matrix") else group["X"]
    if kind == "csc_matrix":
        values = np.hstack([dense(X[:, j : j + 1]) for j in columns])
    else:
        step = 1 + _BLOCK_CELLS // width
        values = np.vstack([dense(X[i : i + step][:, columns]) for i in range(0, rows, step)])
    return pd.DataFrame(values.astype(np.float64), columns=list(genes))
