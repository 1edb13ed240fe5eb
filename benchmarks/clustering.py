"""Adjusted Rand index of GeodesicClustering and its peers on labelled shapes, and its speed.

`python -m benchmarks.clustering [FOLDER]` prints a table with a line for each CSV file in FOLDER,
whose last column is the class (0 for noise, which is not scored). Genie needs `genieclust`.
"""

import argparse
import importlib.util
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, KMeans, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from benchmarks.harness import Row, measure
from manifold_core.statistics.clustering import GeodesicClustering, cluster_stability

_SHAPES = Path(__file__).parents[2] / "shared" / "data" / "shapes"


def methods() -> dict[str, Callable[[int], Any]]:
    """Each method, made from the true number of clusters. The last two are not told it."""
    given: dict[str, Callable[[int], Any]] = {
        "Geodesic": GeodesicClustering,
        "k-means": partial(KMeans, n_init=10, random_state=0),
        "Gaussian mixture": partial(GaussianMixture, n_init=3, random_state=0),
        "Spectral": partial(SpectralClustering, affinity="nearest_neighbors", random_state=0),
    }
    if importlib.util.find_spec("genieclust"):
        given["Genie"] = importlib.import_module("genieclust").Genie
    return given | {
        "Geodesic, K found": lambda _: GeodesicClustering(),
        "HDBSCAN, K found": lambda _: HDBSCAN(copy=True),
    }


def scores(X: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    """Each method's index. The rows that it calls noise count as one more cluster."""
    scored = classes > 0
    count = len(np.unique(classes[scored]))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Graph is not fully connected")
        found = {name: make(count).fit_predict(X) for name, make in methods().items()}
    return {name: adjusted_rand_score(classes[scored], found[name][scored]) for name in found}


def score_folder(folder: Path) -> pd.DataFrame:
    tables = {path.stem: pd.read_csv(path).to_numpy() for path in sorted(folder.glob("*.csv"))}
    return pd.DataFrame({name: scores(t[:, :-1], t[:, -1]) for name, t in tables.items()}).T


def means(table: pd.DataFrame) -> pd.DataFrame:
    """The method was developed on every second file, and the others were held out."""
    parts = {"development": table.iloc[::2], "held out": table.iloc[1::2], "all": table}
    return pd.DataFrame({f"Mean, {name}": part.mean() for name, part in parts.items()}).T


def rows() -> Iterator[Row]:
    for size, dimension in ((1000, 2), (1000, 10), (100_000, 2), (100_000, 10), (100_000, 50)):
        X = make_blobs(size, dimension, centers=5, random_state=0)[0]
        yield measure(f"Cluster {size:,} × {dimension}", partial(GeodesicClustering().fit, X))
    for size in (500, 5000):
        X = make_blobs(size, 10, centers=5, random_state=0)[0]
        work = partial(cluster_stability, GeodesicClustering().fit(X), X, 10)
        yield measure(f"Stability of the clusters of {size:,} × 10, 10 resamples", work, repeats=1)
    if not _SHAPES.is_dir():
        yield Row("Adjusted Rand index", note="skipped: no folder of shapes")
        return
    for name, values in means(score_folder(_SHAPES)).iterrows():
        note = "; ".join(f"{method} {value:.2f}" for method, value in values.items())
        yield Row(f"Adjusted Rand index: {str(name).lower()}", note=note)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.clustering", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=_SHAPES)
    folder = parser.parse_args().folder
    table = score_folder(folder)
    if table.empty:
        print(f"Skipped: no CSV files in {folder}.")
        return
    print("| Set | " + " | ".join(table.columns) + " |\n" + "| --- " * (table.shape[1] + 1) + "|")
    for name, values in pd.concat([table, means(table)]).iterrows():
        print(f"| {name} | " + " | ".join(f"{value:.3f}" for value in values) + " |")


if __name__ == "__main__":
    main()
