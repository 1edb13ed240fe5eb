"""The time of a whole analysis, of scoring new rows, and of saving and opening it."""

from collections.abc import Iterator
from functools import partial

from sklearn.datasets import make_blobs

from benchmarks.harness import Row, measure
from manifold_core.analysis import analyse, load_analysis


def rows() -> Iterator[Row]:
    X = make_blobs(200_000, 10, centers=5, cluster_std=3, random_state=0)[0]
    for size, goal in ((1000, 300), (100_000, 1500)):
        yield measure(f"Analyse {size:,} × 10", partial(analyse, X[:size]), goal, repeats=1)
    analysis = analyse(X[:100_000])
    yield measure("Score 100,000 new rows", partial(analysis.score, X[100_000:]), repeats=1)
    yield measure("Save and open it", lambda: load_analysis(analysis.to_bytes()))
