"""Inputs for the benchmarks, drawn with seeds that the tests and defaults do not use."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.decomposition import PCA

from manifold_core import load_example
from manifold_core.arrays import Floats
from manifold_core.data.examples.generated import SIZE_RANGE


def points(shape: str, size: int, seed: int = 11) -> Floats:
    """A generated example as an array, of any size."""
    if size > SIZE_RANGE[1]:
        return np.vstack([points(shape, size // 10, seed + 100 * part) for part in range(10)])
    return np.ascontiguousarray(load_example(shape, size=size, seed=seed).features)


def components(example: str, dimension: int, size: int) -> Floats:
    """The leading principal components of a published example, with a mean variance of 1."""
    scores = PCA(dimension, random_state=0).fit_transform(load_example(example).features[:size])
    return scores / np.sqrt(scores.var(axis=0).mean())


def bent_sheet(size: int, dimension: int) -> Floats:
    """The arc, with noise along the other axes."""
    noise = np.random.default_rng(11).normal(0, 0.1, (size, dimension - 2))
    return np.hstack([points("arc", size), noise])


def write_cells(file: Path, count: int) -> Path:
    """An AnnData file of one trajectory: 2,000 sparse genes, 10 components, a map and a stage."""
    scores, random = bent_sheet(count, 10), np.random.default_rng(11)
    genes = scipy.sparse.random_array((count, 2000), density=0.02, format="csr", rng=random)
    # anndata cannot write pandas' own string arrays.
    with pd.option_context("future.infer_string", False):
        cells = anndata.AnnData(genes, obsm={"X_pca": scores, "X_umap": 10 * scores[:, :2]})
        cells.obs["stage"] = pd.cut(scores[:, 0], 3, labels=["stem", "young", "ripe"])
        cells.obs["rising"] = random.normal(scores[:, 0])
        cells.var_names = [f"gene{number}" for number in range(2000)]
        cells.write_h5ad(file)
    return file
